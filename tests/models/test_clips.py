import io
import itertools
import os
import re
from fractions import Fraction

import av
import numpy as np
import pytest
from made_media import as_hdr, piped
from PIL import Image

from facewire.models import clips
from facewire.models.clips import open_camera, open_clip
from facewire.models.media.tone_mapping import HLG, PQ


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


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_a_display_matrix_may_mirror(tmp_path, degrees):
    def shown(name, **flip):
        return read(save(tmp_path / name, [0], prepare=lambda _, s: s.set_display_rotation(degrees, **flip)))[0]

    assert np.array_equal(shown("mirrored.mp4", hflip=True), shown("plain.mp4")[:, ::-1])


def restamped(path, target, change):
    """The same packets, the nth of them moved by change(n) seconds."""
    with av.open(str(path)) as source, av.open(str(target), "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for number, packet in enumerate(packet for packet in source.demux() if packet.size):
            shift = round(change(number) / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
            copy.mux(packet)
    return target


@pytest.mark.parametrize(("name", "leap"), [("b.ts", 12), ("b.ts", 5000), ("b.mp4", 5000)])
def test_a_clock_that_leaps_ahead_is_mended(tmp_path, name, leap):
    path = restamped(save(tmp_path / "a.mp4", ONE_SECOND), tmp_path / name, lambda n: leap * (n >= 13))
    assert numbers(read(path)) == AT_TEN


def test_joined_matroska_recordings_play_in_turn(tmp_path):
    data = restamped(save(tmp_path / "a.mp4", ONE_SECOND), tmp_path / "a.mkv", lambda n: 0).read_bytes()
    assert numbers(read(io.BytesIO(data * 2))) == AT_TEN * 2


def test_the_name_does_not_matter(tmp_path):
    with (tmp_path / "a.jpg").open("wb") as file:
        for number in range(25):
            Image.new("L", (64, 48), 8 * number + 16).save(file, "JPEG")
    assert numbers(read(tmp_path / "a.jpg")) == AT_TEN


def test_matroska_keeps_a_pause_but_not_a_leap(tmp_path):
    whole = save(tmp_path / "a.mp4", ONE_SECOND)
    assert len(read(restamped(whole, tmp_path / "b.mkv", lambda n: 20 * (n >= 13)))) == 210
    assert len(read(restamped(whole, tmp_path / "c.mkv", lambda n: 5000 * (n >= 13)))) in range(8, 12)


@pytest.mark.parametrize("step", [0.3, 3, 100, 5000])
@pytest.mark.parametrize("through", [io.BytesIO, piped])
def test_a_clock_that_steps_back_is_mended(tmp_path, step, through):
    whole = save(tmp_path / "a.mp4", ONE_SECOND)
    first = restamped(whole, tmp_path / "a.ts", lambda n: 6000)
    second = restamped(whole, tmp_path / "b.ts", lambda n: 6001 - step)
    assert numbers(read(through(first.read_bytes() + second.read_bytes()))) == AT_TEN * 2


@pytest.mark.parametrize("stamps", [{7: 8, 8: 7, 12: 13, 13: 12}, {4: 6, 6: 4}, {24: 23, 23: 24}])
def test_swapped_timestamps_go_back_to_their_frames(tmp_path, stamps):
    data = save(tmp_path / "a.mkv", ONE_SECOND, codec="mjpeg", pixels="yuvj420p").read_bytes()
    # A Matroska block starts with its track's number, its time and its flags.
    block = re.compile(rb"\x81(..)(?=\x80\xff\xd8)", re.DOTALL)
    moves = (40 * (stamps.get(number, number) - number) for number in itertools.count())
    swapped = block.sub(lambda at: b"\x81" + (int.from_bytes(at[1]) + next(moves)).to_bytes(2, signed=True), data)
    assert swapped != data
    assert numbers(read(io.BytesIO(swapped))) == AT_TEN


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_the_default_track_is_read_and_not_a_picture_before_it(tmp_path, name):
    with av.open(str(save(tmp_path / "film.mp4", ONE_SECOND))) as film, av.open(str(tmp_path / name), "w") as both:
        cover = both.add_stream("mjpeg", 25, width=128, height=96, pix_fmt="yuvj420p")
        track = both.add_stream_from_template(film.streams.video[0])
        track.disposition = av.stream.Disposition.default
        both.mux(cover.encode(av.VideoFrame(128, 96, "yuvj420p")) + cover.encode())
        for packet in film.demux():
            if packet.size:
                packet.stream = track
                both.mux(packet)
    assert numbers(read(tmp_path / name)) == AT_TEN


def filmed(path, planes, pixels, **tags):
    with av.open(str(path), "w") as container:
        frame = av.VideoFrame.from_ndarray(planes, pixels)
        stream = container.add_stream("ffv1", 10, width=frame.width, height=frame.height, pix_fmt=pixels)
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
            setattr(frame, name, value)
        container.mux(stream.encode(frame) + stream.encode())
    return path


@pytest.mark.parametrize(
    ("shape", "levels", "tags"),
    [
        ((720, 1280), (132, 106, 164), {}),
        ((1280, 720), (132, 106, 164), {}),
        ((480, 640), (137, 103, 165), {}),
        ((720, 1280), (137, 103, 165), {"colorspace": 6}),
    ],
)
def test_untagged_hd_is_bt709_and_the_rest_bt601(tmp_path, shape, levels, tags):
    planes = np.stack([np.full(shape, level, np.uint8) for level in levels])
    (frame,) = read(filmed(tmp_path / "a.mkv", planes, "yuv444p", **tags))
    assert np.abs(frame[9, 9] - np.array([200, 120, 90])).max() <= 2


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_hdr_has_the_colours_of_the_ordinary_picture(tmp_path, portrait, transfer):
    picture = portrait[100:300, 150:350]
    red, green, blue = np.moveaxis(as_hdr(picture, transfer), 2, 0)
    luma = 0.2627 * red + 0.678 * green + 0.0593 * blue
    planes = np.dstack([64 + 876 * luma, 512 + 896 * (blue - luma) / 1.8814, 512 + 896 * (red - luma) / 1.4746])
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer, "color_range": 1}
    (frame,) = read(filmed(tmp_path / "a.mkv", (planes * 64).round().astype(np.uint16), "yuv444p16le", **tags))
    assert np.abs(frame.astype(int) - picture).mean() < 1.5


def test_large_frames_are_shrunk_on_request(tmp_path):
    with open_clip(save(tmp_path / "a.mp4", ONE_SECOND), 10, enough=20) as clip:
        assert {frame.shape for frame in clip} == {(24, 32, 3)}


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
        ("a.ras", b"\x59\xa6\x6a\x95" + bytes(100), "SUNRAST is not read"),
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
