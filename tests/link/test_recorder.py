import io
import json
from datetime import UTC, datetime

import av
import numpy as np
import pytest
from made_streams import as_file, call, call_packets, feed, file_packets, frame_count, still
from PIL import Image

from facewire.channel.packets import Framing
from facewire.codec import VideoDecoder, VideoEncoder, decode
from facewire.link.receiver import Receiver
from facewire.link.recorder import Recorder
from facewire.models.pictures import read_picture

SIZE = 48


def record(output, packets, **options):
    with Recorder(output, size=SIZE, **options) as recorder:
        receiver = Receiver(size=SIZE, numbers=recorder.numbers)
        for event in feed(receiver, packets, origin="!a1b2c3d4") + receiver.close():
            recorder.take(event)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def logged(folder):
    lines = (folder / "log.jsonl").read_text("utf-8").splitlines()
    return sorted(map(json.loads, lines), key=lambda entry: entry["number"])


def test_a_folder_is_made_and_holds_each_stream_its_picture_and_a_log(tmp_path):
    folder, before = tmp_path / "new/inbox", datetime.now(UTC).replace(microsecond=0)
    photo, talk = still(caption="Zoë, 7"), call(voice=True, caption="Base")
    packets = file_packets(photo, Framing(callsign="N0CALL")) + call_packets(talk, end=True)
    record(folder, packets + file_packets(as_file(call())))
    files = [
        [f"face-000{number}.face", f"face-000{number}.{kind}"] for number, kind in enumerate(("png", "mp4", "mp4"), 1)
    ]
    assert names(folder) == [*files[0], *files[1], *files[2], "log.jsonl"]
    assert [(folder / pair[0]).read_bytes() for pair in files] == [photo, as_file(talk), as_file(call())]
    assert np.array_equal(read_picture(folder / "face-0001.png"), decode(photo, SIZE))
    assert "Zoë, 7" in Image.open(folder / "face-0001.png").info.values()
    assert frame_count(folder / "face-0002.mp4") == frame_count(folder / "face-0003.mp4") == 40
    with av.open(folder / "face-0002.mp4") as clip:
        assert (clip.metadata["title"], len(clip.streams.audio)) == ("Base", 1)
    assert [[entry[key] for key in ("sender", "caption", "kind", "outcome", "files")] for entry in logged(folder)] == [
        ["N0CALL", "Zoë, 7", "photo", "whole", files[0]],
        ["!a1b2c3d4", "Base", "call", "ended", files[1]],
        ["!a1b2c3d4", None, "recording", "whole", files[2]],
    ]
    assert all(before <= datetime.fromisoformat(entry["time"]) <= datetime.now(UTC) for entry in logged(folder))


def test_a_call_is_decoded_once(tmp_path, monkeypatch):
    monkeypatch.setattr("facewire.link.recorder.decode_video", lambda *_, **__: pytest.fail("decoded again"))
    record(tmp_path / "call.mkv", call_packets(call()))
    assert frame_count(tmp_path / "call.mkv") == 40


def test_a_call_is_on_disk_and_in_the_log_before_it_ends(tmp_path):
    with Recorder(tmp_path) as recorder:
        for event in feed(Receiver(size=SIZE, numbers=recorder.numbers), call_packets(call())):
            recorder.take(event)
        assert (tmp_path / "face-0001.face").read_bytes() == as_file(call())
        assert [entry["outcome"] for entry in logged(tmp_path)] == ["receiving"]


def test_what_cannot_be_decoded_here_is_kept(tmp_path):
    later, later_call = b"\xc1" + still()[1:], [(time, b"\xc9" + packet[1:]) for time, packet in call()]
    record(tmp_path / "inbox", file_packets(later) + call_packets(later_call))
    assert [entry["outcome"] for entry in logged(tmp_path / "inbox")] == ["unreadable"] * 2
    record(tmp_path / "a.mp4", file_packets(later) + call_packets(later_call))
    for first, second in (("inbox/face-0001.face", "inbox/face-0002.face"), ("a.face", "a-2.face")):
        assert ((tmp_path / first).read_bytes(), (tmp_path / second).read_bytes()) == (later, as_file(later_call))


def test_two_receivers_on_one_folder_never_share_a_number(tmp_path):
    with Recorder(tmp_path) as first, Recorder(tmp_path) as second:
        ends = [(recorder, Receiver(size=SIZE, numbers=recorder.numbers)) for recorder in (first, second)]
        for packet in file_packets(still(1000))[:2] + call_packets(call(), end=True) + file_packets(still()):
            for recorder, receiver in ends:
                for event in feed(receiver, [packet]):
                    recorder.take(event)
        for recorder, receiver in ends:
            for event in receiver.close():
                recorder.take(event)
    kinds = ["file", "file", "call", "call", "photo", "photo"]
    assert [(entry["number"], entry["kind"]) for entry in logged(tmp_path)] == list(enumerate(kinds, 1))
    assert frame_count(tmp_path / "face-0003.mp4") == frame_count(tmp_path / "face-0004.mp4") == 40
    assert not list(tmp_path.glob(".*"))


def test_numbers_go_on_after_a_restart_even_if_the_files_are_gone(tmp_path):
    (tmp_path / "face-0041.png").write_text("kept")
    record(tmp_path, file_packets(still()))
    for path in tmp_path.glob("face-*"):
        path.unlink()
    record(tmp_path, file_packets(still()))
    assert names(tmp_path) == ["face-0043.face", "face-0043.png", "log.jsonl"]


def test_a_receiver_that_counts_for_itself_replaces_nothing(tmp_path):
    for photo in (still(), still(54)):
        with Recorder(tmp_path) as recorder:
            for event in feed(Receiver(size=SIZE), file_packets(photo)):
                recorder.take(event)
    assert [path.read_bytes() for path in sorted(tmp_path.glob("*.face"))] == [still(), still(54)]


def test_a_caption_stays_text_and_a_torn_line_costs_no_other(tmp_path):
    (tmp_path / "log.jsonl").write_text('{"number": 1, "ti')
    caption = '../Zoë "x"\u202e\u2028\x9b2J'
    record(tmp_path, file_packets(still(caption=caption)))
    line = (tmp_path / "log.jsonl").read_text("utf-8").splitlines()[1]
    assert line.isprintable()
    assert "Zoë" in line
    assert json.loads(line)["files"] == ["face-0001.face", "face-0001.png"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a.mp4", ["a-3.mp4", "a.mp4", "a.png"]),
        ("a.jpg", ["a-2.jpg", "a-3.jpg", "a.jpg"]),
        ("a.face", ["a-2.face", "a-3.face", "a.face"]),
        ("a.wav", ["a.mp4", "a.png", "a.wav"]),
    ],
)
def test_a_named_file_takes_the_first_stream_that_fits(tmp_path, name, expected):
    calls = call_packets(call(), Framing(1), end=True) + call_packets(call(voice=True, caption="Base"), Framing(2))
    record(tmp_path / name, file_packets(still()) + calls)
    assert names(tmp_path) == expected


def test_force_replaces_only_the_file_that_was_named(tmp_path):
    for name in ("a.png", "a-2.png"):
        (tmp_path / name).write_text("old")
    with pytest.raises(FileExistsError):
        Recorder(tmp_path / "a.png")
    record(tmp_path / "a.png", file_packets(still()) + file_packets(still(54)), force=True)
    assert [(tmp_path / name).read_bytes()[1:4] for name in ("a.png", "a-2.png", "a-3.png")] == [b"PNG", b"ld", b"PNG"]


def test_a_call_can_be_interpolated(tmp_path):
    record(tmp_path / "a.mp4", call_packets(call()), fps=30)
    assert frame_count(tmp_path / "a.mp4") == 120


@pytest.mark.parametrize("name", ["a.mp4", "a.y4m"])
def test_a_sender_that_changes_its_shape_and_sound_midway_spoils_no_clip(tmp_path, portrait, name):
    encoder = VideoEncoder(2400, 10, expect_loss=0.1, crop=False)
    upright = [(0, packet) for _ in range(10) for packet in encoder.push(portrait[::2, ::2].copy())]
    record(tmp_path / name, call_packets(call(voice=True, caption="Base") + upright + call()))
    assert frame_count(tmp_path / name) > 80


def test_a_pipe_takes_the_first_stream():
    pipe = io.BytesIO()
    record(pipe, call_packets(call()) + file_packets(still()))
    assert pipe.getvalue().count(b"FRAME\n") == 40
    assert b"PNG" not in pipe.getvalue()[-5000:]


def test_a_call_without_a_frame_leaves_no_clip(tmp_path):
    decoder = VideoDecoder(SIZE)
    record(tmp_path / "a.mp4", call_packets([offer for offer in call()[:3] if not decoder.push(offer[1])][:1]))
    assert names(tmp_path) == []
