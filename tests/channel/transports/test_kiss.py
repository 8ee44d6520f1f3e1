import os
import queue
import re
import shutil
import socket
import subprocess
import wave
from contextlib import closing

import numpy as np
import pytest

from facewire.channel.packets import Framing, Kind
from facewire.channel.profiles import PROFILES
from facewire.channel.repair import Assembly, plan_layout, split
from facewire.channel.transports import Kiss, equipment
from facewire.channel.transports.kiss import KissReader, pack_kiss, pack_ui, read_ui


def test_frames_survive_any_splitting_of_the_stream():
    frames = [bytes(range(256)), b"\xdb\xdc\xc0\xdb\xdd"]
    stream = b"\xc0\xc0\x01\x1e\xc0" + b"".join(map(pack_kiss, frames))  # after a TXDELAY command
    for size in (1, 2, 7, 1000):
        reader = KissReader()
        assert [found for at in range(0, len(stream), size) for found in reader.feed(stream[at : at + size])] == frames


def test_an_endless_frame_is_dropped():
    reader = KissReader()
    assert not any(reader.feed(bytes(4096)) for _ in range(100))
    assert reader.feed(pack_kiss(b"next")) == [b"next"]


def test_a_digipeated_frame_is_read_and_other_traffic_is_not():
    frame = pack_ui(b"data", "n0call-7")
    assert read_ui(frame) == (b"data", "N0CALL-7")
    via = frame[:13] + bytes([frame[13] & 0xFE]) + bytes(letter << 1 for letter in b"WIDE1 ") + b"\xe3" + frame[14:]
    assert read_ui(via) == (b"data", "N0CALL-7")
    assert read_ui(bytes(letter << 1 for letter in b"APRS  ") + frame[6:]) is None
    assert read_ui(frame[:14] + b"\x3f" + frame[15:]) is None
    assert not any(read_ui(frame[:size]) for size in range(16))


@pytest.mark.parametrize("callsign", ["", "TOOLONG1", "N0CALL-16", "N0/CAL"])
def test_a_bad_callsign_is_refused(callsign):
    with pytest.raises(ValueError, match="a callsign is 1 to 6 letters and digits"):
        pack_ui(b"", callsign)


def test_both_ways_through_a_tnc_on_tcp():
    with socket.create_server(("127.0.0.1", 0)) as server:
        kiss = Kiss(f"socket://127.0.0.1:{server.getsockname()[1]}", "N0CALL")
        with closing(kiss), server.accept()[0] as tnc:
            kiss.send(b"\xc0out")
            assert tnc.recv(100) == pack_kiss(pack_ui(b"\xc0out", "N0CALL"))
            assert kiss.receive(0.01) is None
            tnc.sendall(pack_kiss(b"noise") + pack_kiss(pack_ui(b"in", "N1CALL-2")))
            assert kiss.receive(5)[:2] == (b"in", "N1CALL-2")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_both_ways_through_a_serial_port():
    tnc, port = os.openpty()
    frame = pack_kiss(pack_ui(bytes(range(256)), "N0CALL"))
    with os.fdopen(tnc, "r+b", 0) as wire, os.fdopen(port), closing(Kiss(os.ttyname(port), "N0CALL")) as kiss:
        kiss.send(bytes(range(256)))
        assert wire.read(999) == frame
        wire.write(frame)
        assert kiss.receive(5)[:2] == (bytes(range(256)), "N0CALL")


def test_a_tnc_that_drops_the_connection_is_reconnected_and_sending_waits_for_it():
    notices = queue.Queue()
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"localhost:{server.getsockname()[1]}"
        with closing(Kiss(address, "N0CALL", on_notice=notices.put)) as kiss:
            with server.accept()[0] as tnc:
                tnc.sendall(pack_kiss(pack_ui(b"cut off", "N1CALL"))[:-3])
            assert notices.get(timeout=30) == f"lost the TNC at {address} (it closed the connection): reconnecting"
            kiss.send(b"out")
            assert notices.get(timeout=30) == f"reconnected to the TNC at {address}"
            with server.accept()[0] as tnc:
                assert tnc.recv(100) == pack_kiss(pack_ui(b"out", "N0CALL"))
                tnc.sendall(pack_kiss(pack_ui(b"in", "N1CALL")))
                assert kiss.receive(30).data == b"in"


def test_sending_gives_up_on_a_tnc_that_stays_away(monkeypatch):
    monkeypatch.setattr(equipment, "PATIENCE", 0.1)
    notices = queue.Queue()
    with socket.create_server(("127.0.0.1", 0)) as server:
        kiss = Kiss(str(server.getsockname()[1]), "N0CALL", on_notice=notices.put)
    with closing(kiss), pytest.raises(OSError, match="has taken no packet for"):
        notices.get(timeout=30)
        kiss.send(b"out")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_serial_port_has_one_user_and_must_be_fast_enough():
    tnc, port = os.openpty()
    with os.fdopen(tnc), os.fdopen(port), closing(Kiss(os.ttyname(port), "N0CALL")) as kiss:
        with pytest.raises(OSError, match="cannot use the TNC at /dev/.*: another program is using it"):
            Kiss(os.ttyname(port), "N0CALL")
        with pytest.raises(ValueError, match="9600 baud cannot carry ax25-9600, which needs 11786: raise it"):
            kiss.fit(PROFILES["ax25-9600"])
        assert kiss.fit(PROFILES["ax25-1200"]) == PROFILES["ax25-1200"]


def test_the_ax25_header_comes_out_of_a_modems_frame():
    with closing(Kiss("loop://", "N0CALL")) as kiss:
        fitted = kiss.fit(PROFILES["freedv-datac3"])
    assert len(pack_ui(bytes(fitted.max_packet), "N0CALL")) == 126
    assert fitted.airtime(1) == pytest.approx(3.41)


@pytest.mark.skipif(not shutil.which("atest"), reason="needs Dire Wolf")
def test_a_file_crosses_a_real_modem_in_noise(tmp_path):
    data, framing = np.random.default_rng(0).bytes(300), Framing(1)
    layout = plan_layout(len(data), 51)  # gen_packets reads lines of 400 letters, six to a byte
    packets = [framing.pack(Kind.PIECE, piece) for piece in split(data, layout, 16)]
    sounds = []
    for packet in packets:  # one a run, since gen_packets would send a line end too
        text = "N0CALL-7>FACE:" + "".join(f"<0x{byte:02x}>" for byte in packet)
        subprocess.run(["gen_packets", "-o", tmp_path / "one.wav", "-"], input=text.encode(), capture_output=True)
        with wave.open(str(tmp_path / "one.wav")) as file:
            form = file.getparams()
            sounds.append(np.frombuffer(file.readframes(form.nframes), np.int16))
    sound = np.concatenate(sounds).astype(float)
    noise = np.random.default_rng(1).normal(0, 1.2 * sound.std(), len(sound))
    with wave.open(str(tmp_path / "noisy.wav"), "wb") as file:
        file.setparams(form)
        file.writeframes(((sound + noise) / 2).astype(np.int16).tobytes())

    printed = subprocess.run(["atest", "-h", tmp_path / "noisy.wav"], capture_output=True).stdout.decode("latin-1")
    dumps = re.findall(r"  ([0-9a-f]{3}):  ((?:[0-9a-f]{2} ){1,16})", printed)
    frames = [bytes.fromhex(text) for text in "".join("|" * (at == "000") + row for at, row in dumps).split("|")[1:]]
    assert layout.source_pieces <= len(frames) < len(packets)
    # Dire Wolf built these frames itself. It sets the source's command bit too, as AX.25 before 2.0 did.
    assert {frame[:13] + bytes([frame[13] & 0x7F]) + frame[14:] for frame in frames} <= {
        pack_ui(packet, "N0CALL-7") for packet in packets
    }
    assembly = Assembly(layout)
    assert data in [assembly.add(framing.unpack(read_ui(frame)[0])) for frame in frames]
