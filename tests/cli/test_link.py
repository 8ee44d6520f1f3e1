"""face-link as users run it, over real sockets on loopback."""

import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest

from facewire.channel.packets import Framing, Kind
from facewire.channel.transports.kiss import KissReader, read_ui
from facewire.codec import decode, encode
from facewire.models.clips import open_clip
from facewire.models.pictures import read_picture

FAST = ("--set", "bitrate=200000", "--set", "half_duplex=false")


@pytest.fixture
def start(tmp_path):
    """Start a command that listens, and give its process and its port."""
    with ExitStack() as stack:

        def started(*arguments):
            command = [sys.executable, "-c", "from facewire.cli.link import main; main()", *map(str, arguments)]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            return process, int(re.search(r"127\.0\.0\.1:(\d+)", process.stderr.readline())[1])

        yield started


@pytest.fixture
def ear():
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(10)
        yield udp


@pytest.fixture(scope="module")
def still(portrait):
    return encode(portrait, 1000)


def wait_for(process, text):
    return next(line for line in process.stderr if text in line)


def interrupt(process):
    process.send_signal(signal.SIGINT)
    return process.wait(30), process.stderr.read()


def frame_count(path):
    with open_clip(path) as clip:
        return sum(1 for _ in clip)


def test_a_photo_fills_one_packet(run, ear, portrait_path):
    result = run("face-link", "send", portrait_path, "--to", ear.getsockname()[1], "--link", "lora-longfast",
                 "--expect-loss", 0)  # fmt: skip
    packet = ear.recv(999)
    assert 226 <= len(packet) <= 233
    assert " bytes in 1 packet: 2 s on lora-longfast\nsending in the clear" in result.stderr


def test_each_stream_gets_its_own_file_through_the_simulator(run, start, tmp_path, still, talk_path):
    (tmp_path / "inbox").mkdir()
    (tmp_path / "inbox/face-0001.png").write_text("kept")
    (tmp_path / "a.face").write_bytes(still)
    receiver, port = start("receive", "--listen", 0, "-o", "inbox", "--ack")
    radio, port = start("simulate", "--listen", 0, "--to", port, "--link", "vhf-9600", "--loss", 0)
    link = ("--to", port, "--link", "vhf-9600")
    assert "the receiver has it, after" in run("face-link", "send", "a.face", *link, "--expect-loss", 0.5).stderr
    assert run("face-link", "send", talk_path, *link, "--fps", 5).exit_code == 0
    wait_for(receiver, ".mp4")
    assert interrupt(receiver)[0] == interrupt(radio)[0] == 0
    assert (tmp_path / "inbox/face-0001.png").read_text() == "kept"
    assert np.array_equal(read_picture(tmp_path / "inbox/face-0002.png"), decode(still))
    assert frame_count(tmp_path / "inbox/face-0003.mp4") == 20


def test_a_recording_travels_as_a_file_also_from_a_pipe(run, start, tmp_path, talk_path):
    recording = run("face-encode", talk_path, "--fps", 3, "-o", "-").stdout_bytes
    receiver, port = start("receive", "--listen", 0, "-o", "got.face", "--headless")
    for _ in range(2):
        assert run("face-link", "send", "-", "--to", port, *FAST, input=recording).exit_code == 0
        wait_for(receiver, "saved")
    assert interrupt(receiver)[0] == 0
    assert (tmp_path / "got.face").read_bytes() == (tmp_path / "got-2.face").read_bytes() == recording


def test_ctrl_c_in_the_middle_of_a_call_keeps_what_came(run, start, tmp_path, ear, talk_path):
    run("face-link", "send", talk_path, "--to", ear.getsockname()[1], "--fps", 5)
    receiver, port = start("receive", "--listen", 0, "-o", "call.mp4", "--headless")
    likeness = Framing().unpack(ear.recv(999, socket.MSG_PEEK)).payload  # alone, it is a call without a frame
    while Framing().unpack(packet := ear.recv(999)).kind == Kind.LIVE:
        ear.sendto(packet, ("127.0.0.1", port))
    assert Framing().unpack(ear.recv(999)).kind == Kind.END
    ear.sendto(Framing(Framing().unpack(packet).stream ^ 1).pack(Kind.LIVE, likeness), ("127.0.0.1", port))
    ear.sendto(Framing().pack(Kind.LATER, b""), ("127.0.0.1", port))
    wait_for(receiver, "upgrade")
    assert interrupt(receiver)[0] == 0
    assert [path.name for path in tmp_path.iterdir()] == ["call.mp4"]
    assert frame_count(tmp_path / "call.mp4") == 20
    ear.setblocking(False)
    with pytest.raises(BlockingIOError):  # without --ack it never transmits
        ear.recv(999)


def test_a_replay_shows_nothing_after_the_receiver_restarts(run, start, tmp_path, ear, still):
    (tmp_path / "a.face").write_bytes(still)
    run("face-link", "key", "k")
    sent = run("face-link", "send", "a.face", "--to", ear.getsockname()[1], "--key-file", "k", *FAST).stderr
    assert "clear" not in sent
    packets = [ear.recv(999) for _ in range(int(re.search(r"in (\d+) packets", sent)[1]))]
    for name, exit_code in (("first.face", 0), ("second.face", 1)):
        receiver, port = start("receive", "--listen", 0, "-o", name, "--key-file", "k", "--idle", 1, "--headless")
        for packet in packets:
            ear.sendto(packet, ("127.0.0.1", port))
        assert receiver.wait(30) == exit_code
    assert f"no face came: 0 packets taken, {len(packets)} dropped" in receiver.stderr.read()
    assert (tmp_path / "first.face").read_bytes() == still
    assert not (tmp_path / "second.face").exists()


def test_through_a_kiss_tnc(run, start, tmp_path, still):
    (tmp_path / "a.face").write_bytes(still)
    with socket.create_server(("127.0.0.1", 0)) as tnc:
        url = f"socket://127.0.0.1:{tnc.getsockname()[1]}"
        run("face-link", "send", "a.face", "--kiss", url, "--callsign", "N0CALL-1", "--link", "ax25-9600", *FAST)
        with tnc.accept()[0] as sending, sending.makefile("rb") as file:
            on_air = file.read()
        assert {read_ui(frame)[1] for frame in KissReader().feed(on_air)} == {"N0CALL-1"}
        receiver, _ = start("receive", "--kiss", url, "-o", "b.face", "--idle", 1, "--headless")
        with tnc.accept()[0] as receiving:
            receiving.sendall(on_air)
            assert receiver.wait(30) == 0
    assert (tmp_path / "b.face").read_bytes() == still


def test_the_headless_demo_ends_by_itself(run, tmp_path):
    arguments = "--headless --seconds 3 --link satcom-2400 --loss 0 --record both.mp4 --json"
    summary = json.loads(run("face-link", "demo", *arguments.split()).stdout)
    assert summary["frames_shown"] > 0 == summary["packets_lost"]
    assert frame_count(tmp_path / "both.mp4") >= 30


def test_the_demo_sends_a_photo_where_video_does_not_fit(run):
    summary = json.loads(run("face-link", "demo", "--headless", "--seconds", 1, "--link", "lora-longfast", "--loss", 0,
                             "--set", "spreading_factor=10", "--json").stdout)  # fmt: skip
    assert (summary["photos_shown"], summary["frames_sent"]) == (1, 0)


def test_refusals_take_one_line(run, tmp_path, ear, talk_path, still):
    port = ear.getsockname()[1]
    (tmp_path / "cut.face").write_bytes(still[:500])
    for arguments, message in [
        (("send", talk_path, "--to", port, "--link", "lora-longfast"), "lora-longfast cannot carry video"),
        (("send", talk_path, "--to", port, "--bytes", 99), "--bytes does not apply to a video"),
        (("send", "cut.face", "--to", port), "damaged"),
        (("receive", "--listen", port), f"cannot listen on 127.0.0.1:{port}: "),
        (("simulate", "--listen", port, "--to", port), f"cannot listen on 127.0.0.1:{port}: "),
        (("receive", "--listen", 0, "-o", "cut.face"), "cut.face exists; -f replaces it"),
        (("receive", "--listen", 0, "-o", "inbox"), "inbox is no existing folder"),
        (("receive", "--listen", 0, "--idle", 0, "-q", "--headless"), "no face came: 0 packets taken"),
        (("key", "cut.face"), "cut.face: File exists"),
    ]:
        result = run("face-link", *arguments)
        assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
        assert message in result.stderr
    assert "needs your --callsign" in run("face-link", "send", talk_path, "--kiss", "loop://").stderr


def test_profiles_are_listed_with_rate_and_video(run):
    lines = run("face-link", "profiles").stdout.splitlines()
    assert len(lines) == 13
    assert re.match(r"hf-2400 \(default\) +2363 .* yes ", lines[3])
    assert json.loads(run("face-link", "profiles", "--json").stdout)[7]["video"] is False
