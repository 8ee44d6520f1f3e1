import io
import itertools
import os
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from facewire.models import clips
from facewire.models.clips import open_camera, open_clip


def save(path, times, *, codec="libx264", pixels="yuv420p", size=(64, 48), prepare=lambda container, stream: None):
    """A clip whose frame n is shown from times[n] milliseconds on, at level 8n + 16, with a white top left corner."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25)
        encoder = stream.codec_context
        (encoder.width, encoder.height), encoder.pix_fmt = size, pixels
        stream.time_base = encoder.time_base = Fraction(1, 1000)
        prepare(container, stream)
        for number, milliseconds in enumerate(times):
            picture = np.full((size[1], size[0], 3), 8 * number + 16, np.uint8)
            picture[:8, :8] = 255
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, frame.time_base = milliseconds, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def read(source, fps=10):
    with open_clip(source, fps) as clip:
        frames = list(clip)
        assert clip.frame_count in (None, len(frames))
        return frames


def numbers(frames):
    return [round((np.median(frame) - 16) / 8) for frame in frames]


ONE_SECOND = range(0, 1000, 40)
AT_TEN = [0, 2, 5, 7, 10, 12, 15, 17, 20, 22]


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.mp4", {}),
        ("a.mkv", {}),
        ("a.ts", {}),
        ("ten-bit.mp4", {"pixels": "yuv420p10le"}),
        ("odd.mkv", {"codec": "ffv1", "pixels": "yuv444p", "size": (63, 47)}),
        ("http:odd name.mp4", {}),
    ],
)
def test_each_tick_gets_the_frame_on_screen(tmp_path, name, form):
    assert numbers(read(save(tmp_path / name, ONE_SECOND, **form))) == AT_TEN


def test_own_rate_gives_every_frame(talk_path):
    with open_clip(talk_path) as clip:
        assert (round(clip.fps, 2), clip.frame_count, len(list(clip))) == (29.97, 120, 120)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_variable_rate_keeps_its_duration(tmp_path, name):
    frames = read(save(tmp_path / name, [0, 40, 80, 500, 540, 900, 940, 980]))
    assert numbers(frames) == [0, 2, 2, 2, 2, 3, 4, 4, 4, 5]


def test_gif_keeps_each_delay(tmp_path):
    first, *rest = (Image.new("L", (33, 21), 8 * number + 16) for number in range(3))
    first.save(tmp_path / "a.gif", append_images=rest, duration=[100, 300, 200])
    assert numbers(read(tmp_path / "a.gif")) == [0, 1, 1, 1, 2, 2]


@pytest.mark.parametrize(("degrees", "corner"), [(90, (-2, 2)), (180, (-2, -2)), (-90, (2, -2))])
def test_rotation_is_applied(tmp_path, degrees, corner):
    path = save(tmp_path / "a.mp4", ONE_SECOND, prepare=lambda _, stream: stream.set_display_rotation(degrees))
    frame = read(path)[0]
    assert frame.shape[:2] == ((48, 64) if degrees == 180 else (64, 48))
    assert frame[corner].min() > 230


def test_pixels_are_made_square(tmp_path):
    def widen(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    assert read(save(tmp_path / "a.mp4", ONE_SECOND, prepare=widen))[0].shape == (48, 96, 3)


def test_a_title_in_an_old_encoding_does_no_harm(tmp_path):
    path = save(tmp_path / "a.mp4", ONE_SECOND, prepare=lambda container, _: container.metadata.update(title="Cafe!"))
    assert numbers(read(io.BytesIO(path.read_bytes().replace(b"Cafe!", "Café!".encode("latin-1"))))) == AT_TEN


def test_joined_recordings_play_in_turn_at_one_size(tmp_path):
    first, second = save(tmp_path / "a.ts", ONE_SECOND), save(tmp_path / "b.ts", ONE_SECOND, size=(96, 72))
    frames = read(io.BytesIO(first.read_bytes() + second.read_bytes()))
    assert numbers(frames) == AT_TEN * 2
    assert {frame.shape for frame in frames} == {(48, 64, 3)}


def test_a_cut_recording_is_as_long_as_what_is_left(tmp_path):
    data = save(tmp_path / "a.mkv", ONE_SECOND, codec="ffv1").read_bytes()
    frames = read(io.BytesIO(data[: len(data) * 2 // 3]))
    assert 3 <= len(frames) <= 7
    assert numbers(frames) == AT_TEN[: len(frames)]


def test_a_pipe_gives_each_frame_before_the_next_is_written():
    def frame(number):
        return b"FRAME\n" + bytes([8 * number + 16]) * 4096

    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as source, os.fdopen(writing, "wb", buffering=0) as sink:
        sink.write(b"YUV4MPEG2 W64 H64 F10:1 Cmono XCOLORRANGE=FULL\n" + frame(0))
        with open_clip(source, 10) as clip:
            assert clip.frame_count is None
            for number in range(3):
                assert numbers([next(clip.frames)]) == [number]
                sink.write(frame(number + 1))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.mp4", b"", "not a picture or a video"),
        ("notes.txt", b"Dear diary,\n" * 200, "not a picture or a video"),
        ("list.m3u8", b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n", "not a picture or a"),
        ("bare.y4m", b"YUV4MPEG2 W16 H16 F10:1\n", "the video has no frames"),
        ("huge.y4m", b"YUV4MPEG2 W9000 H9000 F10:1\nFRAME\n", "more than the limit of 8192x8192"),
        ("slow.y4m", b"YUV4MPEG2 W2 H2 F1:9999 Cmono\nFRAME\n0000", "jump by more than 10 minutes"),
    ],
)
def test_refusals(tmp_path, name, content, message):
    save(tmp_path / "a.ts", ONE_SECOND)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / name)


class FakeCamera:
    """Gives 12 blue-channel shots, numbered from 0, and then is unplugged."""

    def __init__(self, index):
        self.shots = (np.full((4, 4, 3), (number, 0, 0), np.uint8) for number in range(12))
        self.isOpened = lambda: index == 0
        self.set = self.release = lambda *_: None

    def read(self):
        shot = next(self.shots, None)
        return shot is not None, shot


def test_a_camera_is_paced_by_the_clock(monkeypatch):
    clock = itertools.count(50, 1 / 30)
    monkeypatch.setattr(clips.cv2, "VideoCapture", FakeCamera)
    monkeypatch.setattr(clips, "monotonic", lambda: next(clock))
    with open_camera(0, 10) as clip:
        assert [frame[0, 0, 2] for frame in itertools.islice(clip, 4)] == [0, 3, 6, 9]
        with pytest.raises(OSError, match="camera 0 stopped giving pictures"):
            next(clip.frames)
    with pytest.raises(OSError, match="camera 1 cannot be opened"), open_camera(1, 10):
        pass
