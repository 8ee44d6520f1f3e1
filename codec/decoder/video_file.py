"""Decoding a whole recording, at its own frame rate or another."""

import io
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import BinaryIO

import numpy as np

from ...models.media.sound import first_sample
from ..arguments import ModelOrPath, StreamData, own_model, stream_bytes
from ..likeness_store import Folder
from .moment import Moment
from .recording import Recording
from .video import Frame, Painter

OUTPUT_RATES = range(1, 121)


class DecodedVideo:
    """Iterate over it once for the frames; after that, `problems` says what was missing."""

    def __init__(self, recording: Recording, painter: Painter, fps: int | None) -> None:
        self._recording, self._painter = recording, painter
        self.fps = fps or recording.fps
        self.problems = recording.problems
        self.has_voice = recording.depacketiser.has_voice

    @property
    def caption(self) -> str | None:
        """Known from the start, unless the recording joined a call late."""
        return self._recording.depacketiser.caption

    def __iter__(self) -> Iterator[Frame]:
        moments: Iterable[Moment] = self._recording.moments
        if self.fps != self._recording.fps:
            moments = _retimed(moments, self._recording.fps, self.fps)
        return (self._painter.frame(self._recording.depacketiser, moment) for moment in moments)


def decode_video(
    stream: BinaryIO | StreamData,
    size: int = 256,
    *,
    fps: int | None = None,
    model: ModelOrPath = None,
    remember: Folder | None = None,
) -> DecodedVideo:
    """The frames of a video file. With `fps`, parameters are interpolated to that rate."""
    if fps is not None and fps not in OUTPUT_RATES:
        raise ValueError(f"the frame rate must be from {OUTPUT_RATES[0]} to {OUTPUT_RATES[-1]}, not {fps}")
    painter = Painter(size)
    if isinstance(stream, io.TextIOBase):
        raise ValueError("a video's file must be opened in binary mode")
    file = stream if hasattr(stream, "read") else io.BytesIO(stream_bytes(stream))
    return DecodedVideo(Recording(file, own_model(model), remember=remember), painter, fps)  # type: ignore[arg-type]


def _retimed(moments: Iterable[Moment], given: int, wanted: int) -> Iterator[Moment]:
    """Never between two likenesses, which would be a face that was not sent. The sound is only cut anew."""
    index, before = 0, None
    waiting, samples = deque[Moment](), np.zeros(0, np.int16)
    for count, after in enumerate(chain(moments, [None])):
        while before and index * given < count * wanted:
            share, scene = index * given / wanted - (count - 1), before.scene
            if share and scene and after and after.follows and after.scene:
                scene = scene.toward(after.scene, share)
            waiting.append(replace(before, index=index, scene=scene))
            index += 1
        if after and after.sound is not None:
            samples = np.concatenate([samples, after.sound])
        while waiting:
            length = first_sample(waiting[0].index + 1, wanted) - first_sample(waiting[0].index, wanted)
            if waiting[0].sound is None:
                yield waiting.popleft()
            elif after and len(samples) < length:
                break
            else:
                sound, samples = samples[:length], samples[length:]
                yield replace(waiting.popleft(), sound=np.pad(sound, (0, length - len(sound))))
        before = after
