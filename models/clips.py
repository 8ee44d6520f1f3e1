"""Clips, pipes and cameras as upright RGB frames at a steady rate, with their sound."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import BinaryIO, TypeVar

import cv2
import numpy as np

from .arrays import Picture
from .media import containers, timeline
from .media.demuxer import Demuxer
from .media.frames import FrameConverter
from .media.sound import Samples, first_sample

_SLACK = 0.002  # seconds; Matroska rounds timestamps to a millisecond

T = TypeVar("T")


@dataclass(frozen=True)
class Clip:
    """Frames that can be iterated once. There are exactly `frame_count`, which is None for a pipe or a camera."""

    frames: Iterator[Picture]
    fps: float
    frame_count: int | None = None
    has_audio: bool = False
    sound: Callable[[int, int], Samples] | None = None  # from one sample up to another

    def __iter__(self) -> Iterator[Picture]:
        return self.frames

    def with_sound(self) -> Iterator[tuple[Picture, Samples]]:
        """Each frame with the sound that plays during it: mono, 16 bits, 8000 samples a second."""
        sound = self.sound
        if sound is None:
            raise ValueError("open the clip with sound=True" if self.has_audio else "the clip has no sound track")
        return (
            (picture, sound(first_sample(number, self.fps), first_sample(number + 1, self.fps)))
            for number, picture in enumerate(self.frames)
        )


@contextmanager
def open_clip(
    source: str | Path | BinaryIO, fps: float | None = None, *, sound: bool = False, enough: int | None = None
) -> Iterator[Clip]:
    """Open whatever FFmpeg reads, at `fps` or at its own rate. From a pipe, each frame is given as it arrives.

    `sound` makes `Clip.with_sound` work, and refuses a clip that has none. With `enough`, large frames are shrunk by
    a whole factor that keeps their shorter side at least that long.
    """
    with ExitStack() as stack:
        file = stack.enter_context(Path(source).open("rb")) if isinstance(source, str | Path) else source
        seconds = _duration(file) if file.seekable() else None
        container = stack.enter_context(containers.open_container(file))
        video = containers.video_track(container)
        fps = fps or containers.own_rate(video)
        count = None if seconds is None else max(1, math.floor((seconds + _SLACK) * fps))
        if count is not None:
            video.codec_context.thread_type = "AUTO"  # faster, but it holds frames back
        demuxer = Demuxer(container, video, containers.sound_track(container) if sound else None, live=count is None)
        frames = _steady(demuxer.frames(), fps, FrameConverter(video, enough), count)
        yield Clip(frames, fps, count, bool(container.streams.audio), demuxer.sound if sound else None)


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


def _duration(file: BinaryIO) -> float:
    start = file.tell()
    with containers.open_container(file) as container:
        seconds = timeline.duration(container, containers.video_track(container))
    file.seek(start)
    return seconds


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
