"""Packets to frames."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...models.arrays import Picture
from ...models.media.sound import Samples
from ..arguments import ModelOrPath, check_bytes, check_size, own_model
from ..bitstream.aspect import picture_shape
from ..bitstream.header import is_video
from ..errors import StreamError
from ..formats import start_depacketiser
from ..likeness_store import Folder, prepare_folder
from .moment import Depacketiser, Moment, Paintable, Status
from .notice import notice

MAX_PAINTED = 1024  # a larger picture holds no more detail, so it is enlarged from this


@dataclass(frozen=True, eq=False)
class Frame:
    """`status` is live; frozen, if this frame's data is missing and the last is repeated; absent, if the sender
    sees no face, or a covered one; or waiting, if the likeness has not arrived. The last two show a notice and no face.
    `sound` is this frame's samples, mono at 8000 Hz, if the stream has voice."""

    index: int
    picture: Picture
    status: Status
    sound: Samples | None = None


class Painter:
    """Paints moments; a run of the same picture is painted once, and shared."""

    def __init__(self, size: int) -> None:
        check_size(size)
        self._size = size
        self._shown: tuple[Paintable | tuple[str, int], Picture] | None = None

    def frame(self, depacketiser: Depacketiser, moment: Moment) -> Frame:
        text = "face covered" if moment.is_covered else "no face in view"
        words = "waiting for a face" if moment.status == "waiting" else text, depacketiser.aspect
        subject = moment.scene or words
        if not self._shown or self._shown[0] != subject:
            self._shown = subject, self._paint(moment.scene, words[1]) if moment.scene else notice(*words, self._size)
        return Frame(moment.index, self._shown[1], moment.status, moment.sound)

    def _paint(self, scene: Paintable, aspect: int) -> Picture:
        if self._size <= MAX_PAINTED:
            return scene.paint(self._size)
        shape = picture_shape(aspect, self._size)[::-1]
        return np.asarray(cv2.resize(scene.paint(MAX_PAINTED), shape, interpolation=cv2.INTER_CUBIC), np.uint8)


class VideoDecoder:
    """Give it one sender's packets. Those made with `expect_loss` may be lost, repeated or late.

    With `remember`, likenesses are kept in that folder, for a sender that keeps them too.
    """

    def __init__(self, size: int = 256, *, model: ModelOrPath = None, remember: Folder | None = None) -> None:
        self._painter, self._model, self._remember = Painter(size), own_model(model), remember
        if remember is not None:
            prepare_folder(remember)
        self._depacketiser: Depacketiser | None = None
        self._first_packet = b""
        self._next = self._offset = 0

    @property
    def header(self) -> bytes:
        """What a file of these packets starts with, once one has been accepted."""
        return self._first_packet[:1]

    @property
    def fps(self) -> int:
        """0 until a packet has been accepted."""
        return self._depacketiser.fps if self._depacketiser else 0

    @property
    def caption(self) -> str | None:
        return self._depacketiser.caption if self._depacketiser else None

    @property
    def has_voice(self) -> bool:
        return bool(self._depacketiser and self._depacketiser.has_voice)

    @property
    def ended(self) -> bool:
        """Whether the sender has said that the stream is over."""
        return bool(self._depacketiser and self._depacketiser.ended)

    def report(self) -> bytes:
        """For the sender's `VideoEncoder.hear`, about every 2 s. Empty if there is nothing to tell."""
        return self._depacketiser.report() if self._depacketiser else b""

    def push(self, packet: bytes) -> list[Frame]:
        """The frames that this packet completes. A damaged or foreign one raises `StreamError`."""
        depacketiser, moments = self._accept(check_bytes(packet))
        moments = [replace(moment, index=moment.index + self._offset) for moment in moments]
        self._next = moments[-1].index + 1 if moments else self._next
        return [self._painter.frame(depacketiser, moment) for moment in moments]

    def _accept(self, packet: bytes) -> tuple[Depacketiser, list[Moment]]:
        """A packet that does not go on with the stream may start the next. The timeline then goes on."""
        if not self._depacketiser:
            return self._start(packet)
        try:
            return self._depacketiser, self._depacketiser.push(packet)
        except StreamError as fault:
            if not is_video(packet) or packet.rstrip(b"\0") == self._first_packet.rstrip(b"\0"):
                raise
            try:
                depacketiser, moments = self._start(packet)
            except StreamError:
                raise fault from None
        self._offset = self._next - (moments[0].index if moments else 0)
        return depacketiser, moments

    def _start(self, packet: bytes) -> tuple[Depacketiser, list[Moment]]:
        depacketiser = start_depacketiser(packet, self._model, remember=self._remember)
        moments = depacketiser.push(packet)
        self._depacketiser, self._first_packet = depacketiser, packet
        return depacketiser, moments
