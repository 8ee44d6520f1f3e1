"""Decoding a whole recording, as far as it is sound, at its own frame rate or another."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import BinaryIO

from ...models.model import Model
from ..bitstream.records import read_records
from ..errors import StreamError
from ..formats import start_depacketiser
from .moment import Moment
from .video import Frame, Painter

OUTPUT_RATES = range(1, 121)
MAX_BAD_PACKETS = 1000  # in a row; past this the rest of the file is taken to be junk


class Recording:
    """A video file's moments, read as they are asked for. `problems` says what was missing."""

    def __init__(self, stream: BinaryIO, model: Model | None, scenes: bool = True) -> None:
        self.depacketiser = start_depacketiser(stream.read(1), model, scenes)
        self.problems: list[str] = []
        self.packets = self.frames = 0
        moments = self._read(stream)
        first = next(moments, None)
        if first is None:
            raise StreamError("the video is damaged, cut short before its first frame, or made with another model")
        self.fps = self.depacketiser.fps
        self.moments = chain([first], moments)

    def _read(self, stream: BinaryIO) -> Iterator[Moment]:
        damaged = in_a_row = 0
        try:
            for packet in read_records(stream):
                try:
                    moments = self.depacketiser.push(packet)
                except StreamError:
                    damaged, in_a_row = damaged + 1, in_a_row + 1
                    if not self.depacketiser.is_lossy or in_a_row > MAX_BAD_PACKETS:
                        raise StreamError("the recording is damaged") from None
                    continue
                self.packets, self.frames, in_a_row = self.packets + 1, self.frames + len(moments), 0
                yield from moments
            if self.depacketiser.unfinished:
                raise StreamError("the recording is cut short")
        except StreamError as fault:
            self.problems.append(f"{fault}: all after {self._seconds(self.frames)} is missing")
        else:
            if damaged:
                frozen = self._seconds(self.depacketiser.lost)
                self.problems.append(f"the recording is damaged: {frozen} is frozen, and its end may be missing")

    def _seconds(self, frames: int) -> str:
        return f"{frames / (self.depacketiser.fps or 1):.1f} s"


class DecodedVideo:
    """Iterate over it once for the frames; after that, `problems` says what was missing."""

    def __init__(self, recording: Recording, painter: Painter, fps: int | None) -> None:
        self._recording, self._painter = recording, painter
        self.fps = fps or recording.fps
        self.problems = recording.problems

    def __iter__(self) -> Iterator[Frame]:
        moments: Iterable[Moment] = self._recording.moments
        if self.fps != self._recording.fps:
            moments = _retimed(moments, self._recording.fps, self.fps)
        return (self._painter.frame(self._recording.depacketiser, moment) for moment in moments)


def decode_video(
    stream: BinaryIO, size: int = 256, *, fps: int | None = None, model: Model | None = None
) -> DecodedVideo:
    """The frames of a video file. With `fps`, parameters are interpolated to that rate."""
    if fps is not None and fps not in OUTPUT_RATES:
        raise ValueError(f"the frame rate must be from {OUTPUT_RATES[0]} to {OUTPUT_RATES[-1]}, not {fps}")
    painter = Painter(size)
    return DecodedVideo(Recording(stream, model), painter, fps)


def _retimed(moments: Iterable[Moment], given: int, wanted: int) -> Iterator[Moment]:
    """Never between two likenesses, which would be a face that was not sent."""
    index, before = 0, None
    for count, after in enumerate(chain(moments, [None])):
        while before and index * given < count * wanted:
            share, scene = index * given / wanted - (count - 1), before.scene
            if share and scene and after and after.follows and after.scene:
                scene = scene.toward(after.scene, share)
            yield replace(before, index=index, scene=scene)
            index += 1
        before = after
