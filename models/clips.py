"""Clips, pipes and cameras as upright RGB frames at a steady rate."""

import io
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from types import SimpleNamespace
from typing import Any, BinaryIO, TypeVar

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageOps

from .arrays import Picture

MAX_FRAME_PIXELS = 8192 * 8192
MAX_GAP = 600  # seconds that one frame may stay on screen; more is a broken timestamp
MAX_STRETCH = 4  # of non-square pixels
_SLACK = 0.002  # seconds; Matroska rounds timestamps to a millisecond
_NO_CLIP = "not a picture or a video in any format that we read"
# PyAV 18 stops at a title that is not UTF-8 unless told otherwise; PyAV 19 has dropped that option.
_LENIENT: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}

T = TypeVar("T")


@dataclass(frozen=True)
class Clip:
    """Frames that can be iterated once. There are exactly `frame_count`, which is None for a pipe or a camera."""

    frames: Iterator[Picture]
    fps: float
    frame_count: int | None = None
    has_audio: bool = False

    def __iter__(self) -> Iterator[Picture]:
        return self.frames


@contextmanager
def open_clip(source: str | Path | BinaryIO, fps: float | None = None) -> Iterator[Clip]:
    """Open whatever FFmpeg reads, at `fps` or at its own rate. From a pipe, each frame is given as it arrives."""
    with ExitStack() as stack:
        file = stack.enter_context(Path(source).open("rb")) if isinstance(source, str | Path) else source
        duration = None
        if file.seekable():
            start = file.tell()
            with _container(file) as container:
                duration = _duration(container)
            file.seek(start)
        container = stack.enter_context(_container(file))
        stream = _video_stream(container)
        fps = fps or _own_rate(stream)
        count = None if duration is None else max(1, math.floor((duration + _SLACK) * fps))
        if count is not None:
            stream.codec_context.thread_type = "AUTO"  # faster, but it holds frames back
        frames = _steady(_timed(container), fps, _converter(stream), count)
        yield Clip(frames, fps, count, bool(container.streams.audio))


@contextmanager
def open_camera(index: int, fps: float) -> Iterator[Clip]:
    """Open a camera. Frames keep to the wall clock: where the camera is slower than `fps`, one is repeated."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    camera = cv2.VideoCapture(index)

    def shots() -> Iterator[tuple[float, float, Picture]]:
        start = None
        while True:
            taken, shot = camera.read()
            if not taken:
                raise OSError(f"camera {index} stopped giving pictures")
            now = monotonic()
            start = now if start is None else start
            yield now - start, now - start + 2 * _SLACK, np.asarray(shot, np.uint8)

    try:
        if not camera.isOpened():
            raise OSError(f"camera {index} cannot be opened: there is none, it is in use, or access was denied")
        camera.set(cv2.CAP_PROP_BUFFERSIZE, 1)
        yield Clip(_steady(shots(), fps, lambda shot: np.asarray(cv2.cvtColor(shot, cv2.COLOR_BGR2RGB), np.uint8)), fps)
    finally:
        camera.release()


@contextmanager
def _container(file: BinaryIO) -> Iterator[InputContainer]:
    options = {"protocol_whitelist": "none"}  # a playlist must not make us open other files or the network
    reader: Any = file
    if isinstance(file, io.BufferedReader) and not file.seekable():
        reader = SimpleNamespace(read=file.read1)  # read() would wait to fill FFmpeg's buffer
        options |= {"analyzeduration": "500000", "fpsprobesize": "0"}
    try:
        container = av.open(reader, "r", options=options, **_LENIENT)
    except (av.FFmpegError, OSError):
        raise ValueError(f"{_NO_CLIP}, or one that is cut short") from None
    with container:
        yield container


def _video_stream(container: InputContainer) -> av.VideoStream:
    films = [stream for stream in container.streams.video if not stream.disposition & stream.disposition.attached_pic]
    if container.format.name == "tty":  # FFmpeg would draw a text file as a film
        raise ValueError(_NO_CLIP)
    if container.format.name == "webp_pipe":
        raise ValueError("FFmpeg does not read animated WebP: save it as GIF or MP4")
    if not films:
        raise ValueError("the file holds no video")
    stream = max(films, key=lambda film: film.frames > 1)  # an animated AVIF has a still as its first stream
    decoder = stream.codec_context
    if decoder is None:
        raise ValueError("FFmpeg has no decoder for this video's codec")
    if decoder.width * decoder.height > MAX_FRAME_PIXELS:
        raise ValueError(f"frames of {decoder.width}x{decoder.height} are more than the limit of 8192x8192")
    decoder.options = {"max_pixels": str(2 * MAX_FRAME_PIXELS)}  # for a size that changes midway
    return stream


def _own_rate(stream: av.VideoStream) -> float:
    return float(stream.guessed_rate or stream.average_rate or 25)


def _packets(container: InputContainer) -> Iterator["av.Packet[av.VideoStream]"]:
    try:
        yield from container.demux(_video_stream(container))
    except (av.InvalidDataError, av.EOFError):
        return  # a recording that broke off is as long as its sound part


def _span(item: "av.Packet[av.VideoStream] | av.VideoFrame", stream: av.VideoStream, at: float) -> tuple[float, float]:
    """When a frame comes on and goes off. `at` stands in for a missing timestamp."""
    unit = float(stream.time_base or 0)
    start = at if item.pts is None else item.pts * unit
    usual = 1 / _own_rate(stream)
    length = (item.duration or 0) * unit or usual
    # Where frames are stored out of order, a stated duration may be another frame's.
    return start, start + (min(length, usual) if stream.codec_context.has_b_frames else length)


def _duration(container: InputContainer) -> float:
    """Seconds of video, from the packets: headers are missing or wrong in recordings that were cut or joined."""
    stream = _video_stream(container)
    total, first, last, clock = 0.0, math.inf, 0.0, -math.inf
    for packet in _packets(container):
        if packet.size == 0 or packet.is_discard:
            continue
        if packet.dts is not None:
            if packet.dts < clock:  # another recording, joined to the last
                total, first = total + last - first, math.inf
            clock = packet.dts
        start, end = _span(packet, stream, last)
        last = end if first == math.inf else _extend(last, end)
        first = min(first, start)
        _extend(start, end)
    if first == math.inf:
        raise ValueError("the video has no frames")
    return total + last - first


def _extend(last: float, end: float) -> float:
    if end - last > MAX_GAP:
        raise ValueError(f"the video's timestamps jump by more than {MAX_GAP // 60} minutes")
    return max(last, end)


def _timed(container: InputContainer) -> Iterator[tuple[float, float, av.VideoFrame]]:
    """Each frame that decodes, with its start and end on a clock that starts at zero and never runs backwards."""
    stream = _video_stream(container)
    offset, previous, end = 0.0, math.inf, 0.0
    for packet in _packets(container):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            continue  # the frame before stays up, as in a player
        for frame in frames:
            start, until = _span(frame, stream, end - offset)
            if start < previous - 0.5:  # another recording, joined to the last
                offset = end - start
            previous, end = start, _extend(end, until + offset)
            yield start + offset, until + offset, frame


def _steady(
    timed: Iterable[tuple[float, float, T]], fps: float, convert: Callable[[T], Picture], count: int | None = None
) -> Iterator[Picture]:
    """The frame that is on screen at each tick, without looking ahead. Frames that no tick meets are not converted."""

    def ticks() -> Iterator[T]:
        tick, shown = 0, None
        for start, end, frame in timed:
            while tick / fps < end - _SLACK or shown is None:
                early = tick / fps < start - _SLACK
                shown = shown if early and shown is not None else frame
                yield shown
                tick += 1
            shown = frame
        if shown is None:
            raise ValueError("no frame of the video can be decoded")
        if count is not None:
            yield from itertools.repeat(shown)

    for _, repeats in itertools.groupby(itertools.islice(ticks(), count), key=id):
        picture = None
        for frame in repeats:
            picture = convert(frame) if picture is None else picture
            yield picture


def _converter(stream: av.VideoStream) -> Callable[[av.VideoFrame], Picture]:
    """Frames to upright RGB with square pixels, all of the first one's shape."""
    reformatter = VideoReformatter()
    stretch = float(np.clip(float(stream.sample_aspect_ratio or 1), 1 / MAX_STRETCH, MAX_STRETCH))
    size: tuple[int, int] | None = None

    def convert(frame: av.VideoFrame) -> Picture:
        nonlocal size
        width, height = round(frame.width * max(stretch, 1)), round(frame.height / min(stretch, 1))
        rgb = reformatter.reformat(frame, width, height, "rgb24", threads=1).to_ndarray()
        picture = np.ascontiguousarray(np.rot90(rgb, round(frame.rotation / 90)), np.uint8)
        size = size or (picture.shape[1], picture.shape[0])
        return picture if picture.shape[1::-1] == size else np.array(ImageOps.pad(Image.fromarray(picture), size))

    return convert
