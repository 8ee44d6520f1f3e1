"""face-link as users run it, over real sockets on loopback."""

import json
import re
import signal
import socket
import time
from contextlib import suppress
from urllib.request import urlopen

import av
import numpy as np
import pytest
from made_streams import SPEECH, as_file, call, call_packets, file_packets, frame_count, still
from mesh_nodes import meshtastic_mesh

from facewire.channel.packets import Framing, Kind
from facewire.channel.profiles import PROFILES
from facewire.channel.transports.kiss import KissReader, read_ui
from facewire.codec import decode
from facewire.models.clip_writer import clip_writer
from facewire.models.clips import open_clip
from facewire.models.pictures import read_picture

FAST = ("--set", "bitrate=200000", "--set", "half_duplex=false")


@pytest.fixture(scope="module")
def voiced_path(talk_path, tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / "voiced.mkv"
    with open_clip(talk_path, 10) as clip, path.open("wb") as file, clip_writer(file, ".mkv", 10, sound=True) as write:
        for index, picture in enumerate(clip):
            write(picture, SPEECH[index])
    return path


def deliver(ear, receiver, packets):
    for packet in packets:
        ear.sendto(packet, ("127.0.0.1", receiver.port))


def deliver_and_wait(ear, receiver, packets):
    """Until the receiver has dealt with them all, which a complaint about one more shows."""
    deliver(ear, receiver, [*packets, Framing().pack(Kind.LATER, b"")])
    receiver.wait_for("upgrade")


def loudness(path):
    with av.open(path) as clip:
        return max(np.abs(frame.to_ndarray().astype(float)).max() for frame in clip.decode(audio=0))


def test_a_photo_fills_one_packet(run, ear, portrait_path):
    link = ("--to", ear.getsockname()[1], "--link", "lora-longfast", "--expect-loss", 0)
    result = run("face-link", "send", portrait_path, *link)
    assert 224 <= len(ear.recv(999)) <= 231
    assert " bytes in 1 packet: 2 s on lora-longfast\nsending in the clear" in result.stderr


def test_each_stream_gets_its_own_files_through_the_simulator(run, start, tmp_path, voiced_path):
    (tmp_path / "a.face").write_bytes(still(1000))
    receiver = start("receive", "--listen", 0, "-o", "inbox", "--ack", "--headless")
    radio = start("simulate", "--listen", 0, "--to", receiver.port, "--link", "vhf-9600", "--loss", 0)
    link = ("--to", radio.port, "--link", "vhf-9600", "--callsign", "N0CALL")
    assert "the receiver has it, after" in run("face-link", "send", "a.face", *link, "--expect-loss", 0.7).stderr
    assert run("face-link", "send", voiced_path, *link, "--fps", 5, "--voice", "--caption", "Base").exit_code == 0
    assert re.fullmatch(
        r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d stream 2 from N0CALL \(claimed\) via 127.0.0.1: "
        r'video at 5 frames/s with voice, captioned "Base"\n',
        receiver.wait_for("Base"),
    )
    receiver.wait_for("face-0002.mp4")
    assert receiver.stop() == radio.stop() == 0
    assert np.array_equal(read_picture(tmp_path / "inbox/face-0001.png"), decode(still(1000)))
    assert frame_count(tmp_path / "inbox/face-0002.mp4") == 20
    assert loudness(tmp_path / "inbox/face-0002.mp4") > 0.02


def test_a_recording_travels_as_a_file_also_from_a_pipe(run, start, tmp_path):
    recording = as_file(call())
    receiver = start("receive", "--listen", 0, "-o", "got.face", "--headless")
    for _ in range(2):
        assert run("face-link", "send", "-", "--to", receiver.port, *FAST, input=recording).exit_code == 0
        receiver.wait_for("saved")
    assert receiver.stop() == 0
    assert (tmp_path / "got.face").read_bytes() == (tmp_path / "got-2.face").read_bytes() == recording


@pytest.mark.parametrize("ending", [name for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)])
def test_being_told_to_stop_finishes_a_running_call(start, tmp_path, ear, ending):
    receiver = start("receive", "--listen", 0, "-o", "call.mp4", "--headless")
    deliver_and_wait(ear, receiver, call_packets(call()))
    assert receiver.stop(getattr(signal, ending)) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["call.mp4"]
    assert frame_count(tmp_path / "call.mp4") == 40


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
@pytest.mark.parametrize(("output", "clip"), [("inbox", "inbox/face-0001.mp4"), ("call.mp4",) * 2, ("call.webm",) * 2])
def test_a_call_survives_being_killed(start, tmp_path, ear, output, clip):
    def written():
        with suppress(ValueError, OSError):
            return frame_count(tmp_path / clip)
        return 0

    receiver = start("receive", "--listen", 0, "-o", output, "--headless")
    deliver_and_wait(ear, receiver, call_packets(call()))
    for _ in range(1200):
        if written() >= 30:
            break
        time.sleep(0.1)
    receiver.stop(signal.SIGKILL)
    assert written() >= 30
    if output == "inbox":
        assert (tmp_path / "inbox/face-0001.face").read_bytes() == as_file(call())
        assert '"files": ["face-0001.face", "face-0001.mp4"]' in (tmp_path / "inbox/log.jsonl").read_text()


@pytest.mark.parametrize("ack", [False, True])
def test_a_receiver_transmits_only_with_ack(start, ear, ack):
    receiver = start("receive", "--listen", 0, "--headless", *["--ack"] * ack)
    deliver_and_wait(ear, receiver, file_packets(still()))
    assert receiver.stop() == 0
    ear.setblocking(False)
    answers = []
    with suppress(BlockingIOError):
        answers.append(Framing().unpack(ear.recv(999)).kind)
    assert answers == [Kind.ACK] * ack


def test_a_replay_shows_nothing_after_the_receiver_restarts(run, start, tmp_path, ear):
    (tmp_path / "a.face").write_bytes(still(1000))
    run("face-link", "key", "k")

    def send(*more):
        sent = run("face-link", "send", "a.face", "--to", ear.getsockname()[1], "--key-file", "k", *FAST, *more).stderr
        assert "clear" not in sent
        return [ear.recv(999) for _ in range(int(re.search(r"in (\d+) packets", sent)[1]))]

    first, second = send("--callsign", "First"), send("--callsign", "Second")
    for packets, name in ((first, "First"), (first + second, "Second")):
        receiver = start("receive", "--listen", 0, "-o", "inbox", "--key-file", "k", "--headless")
        deliver(ear, receiver, packets)
        assert f"from {name} (under the key)" in receiver.wait_for("saved")
        assert receiver.stop() == 0
    assert len((tmp_path / "inbox/log.jsonl").read_text().splitlines()) == 2


def test_through_a_kiss_tnc_that_drops_the_connection(run, start, tmp_path):
    (tmp_path / "a.face").write_bytes(still(1000))
    with socket.create_server(("127.0.0.1", 0)) as tnc:
        tnc.settimeout(120)
        url = f"socket://127.0.0.1:{tnc.getsockname()[1]}"
        run("face-link", "send", "a.face", "--kiss", url, "--callsign", "N0CALL-1", "--link", "ax25-9600", *FAST)
        with tnc.accept()[0] as sending, sending.makefile("rb") as file:
            on_air = file.read()
        assert {read_ui(frame)[1] for frame in KissReader().feed(on_air)} == {"N0CALL-1"}
        receiver = start("receive", "--kiss", url, "-o", "b.face", "--headless")
        tnc.accept()[0].close()
        receiver.wait_for("reconnecting")
        with tnc.accept()[0] as receiving:
            receiver.wait_for("reconnected")
            receiving.sendall(on_air)
            assert "from N0CALL-1" in receiver.wait_for("saved")
            assert receiver.stop() == 0
    assert (tmp_path / "b.face").read_bytes() == still(1000)


def test_a_photo_acknowledged_across_a_mesh_is_known_after_a_kill(run, start, tmp_path):
    (tmp_path / "a.face").write_bytes(still(caption="Grace, 79"))
    with meshtastic_mesh("Field", "Base") as (field, base):
        receiver = start("receive", "--meshtastic", base.address, "-o", "inbox", "--ack", "--headless")
        sent = run("face-link", "send", "a.face", "--meshtastic", field.address)
        assert "the receiver has it, after" in sent.stderr
        receiver.process.kill()
        receiver = start("receive", "--meshtastic", base.address, "-o", "inbox")
        (entry,) = json.load(urlopen(f"{receiver.url}history"))
        picture = urlopen(f"{receiver.url}pictures/1").read()
        receiver.stop()
    assert entry == json.loads((tmp_path / "inbox/log.jsonl").read_text())
    assert (entry["caption"], entry["kind"], "!a1b2c300" in entry["sender"]) == ("Grace, 79", "photo", True)
    assert picture == (tmp_path / "inbox/face-0001.png").read_bytes()


def test_both_ends_remember_a_likeness(run, start, tmp_path, talk_path):
    receiver = start("receive", "--listen", 0, "--headless", "--remember", "theirs")
    link = ("--to", receiver.port, "--link", "vhf-9600", "--fps", 5)
    assert run("face-link", "send", talk_path, *link, "--remember", "ours").exit_code == 0
    receiver.wait_for("ended")
    assert receiver.stop() == 0
    assert {path.parent.name for path in tmp_path.rglob("*") if path.is_file()} == {"ours", "theirs"}


def test_the_headless_demo_ends_with_its_clip_and_has_its_sound(run, tmp_path, voiced_path):
    arguments = "--headless --link satcom-2400 --loss 0 --record both.mp4 --json"
    summary = json.loads(run("face-link", "demo", voiced_path, *arguments.split()).stdout)
    assert (summary["frames_sent"], summary["packets_lost"], summary["voice"]) == (40, 0, True)
    assert summary["frames_shown"] > 20
    assert frame_count(tmp_path / "both.mp4") >= 40
    assert loudness(tmp_path / "both.mp4") > 0.02


def test_the_demo_sends_a_photo_of_the_first_face_where_video_does_not_fit(run, tmp_path, portrait):
    with (tmp_path / "late.mkv").open("wb") as file, clip_writer(file, ".mkv", 1) as write:
        for picture in (0 * portrait, portrait):
            write(picture)
    link = ("--link", "lora-longfast", "--loss", 0, "--set", "spreading_factor=10")
    summary = json.loads(run("face-link", "demo", "late.mkv", "--headless", *link, "--json").stdout)
    assert (summary["photos_shown"], summary["frames_sent"]) == (1, 0)


def test_refusals_take_one_line(run, tmp_path, ear, talk_path):
    port = ear.getsockname()[1]
    (tmp_path / "cut.face").write_bytes(still(1000)[:500])
    for arguments, message in [
        (("send", talk_path, "--to", port, "--link", "lora-longfast"), "lora-longfast cannot carry video"),
        (("send", talk_path, "--to", port, "--bytes", 99), "--bytes does not apply to a video"),
        (("send", "cut.face", "--to", port), "damaged"),
        (("receive", "--listen", port), f"cannot listen on 127.0.0.1:{port}: "),
        (("simulate", "--listen", port, "--to", port), f"cannot listen on 127.0.0.1:{port}: "),
        (("receive", "--listen", 0, "-o", "cut.face"), "cut.face exists; -f replaces it"),
        (("receive", "--listen", 0, "-o", "call.avi"), "call.avi is not named like a picture, a clip or a .face file"),
        (("send", talk_path, "--to", port, "--voice"), "the clip has no sound track"),
        (("send", "--camera", "--to", port, "--voice"), "--camera has no sound"),
        (("send", "cut.face", "--to", port, "--caption", "Ann"), "--caption does not apply to a .face file"),
        (("receive", "--listen", 0, "--idle", 0, "-q", "--headless"), "no face came: 0 packets taken"),
        (("receive", "--listen", 0, "--remember", "cut.face/below"), "likenesses cannot be kept there"),
        (("key", "cut.face"), "cut.face: File exists"),
    ]:
        result = run("face-link", *arguments)
        assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
        assert message in result.stderr
    assert "needs your --callsign" in run("face-link", "send", talk_path, "--kiss", "loop://").stderr


def test_profiles_are_listed_with_rate_and_video(run):
    lines = run("face-link", "profiles").stdout.splitlines()
    assert len(lines) == 1 + len(PROFILES)
    assert re.match(r"hf-2400 \(default\) +2363 .* yes ", lines[3])
    assert json.loads(run("face-link", "profiles", "--json").stdout)[7]["video"] is False
