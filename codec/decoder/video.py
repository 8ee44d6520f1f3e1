"""Packets to frames."""

from dataclasses import dataclass

from ...models.arrays import Picture
from ...models.model import Model
from ..arguments import check_size
from ..formats import start_depacketiser
from .moment import Depacketiser, Moment, Paintable, Status
from .notice import notice

NOTICES = {"absent": "no face in view", "waiting": "waiting for a face"}


@dataclass(frozen=True, eq=False)
class Frame:
    """`status` is live; frozen, if this frame's data is missing and the last is repeated; absent, if the sender
    sees no face; or waiting, if the likeness has not arrived. The last two show a notice and no face."""

    index: int
    picture: Picture
    status: Status


class Painter:
    """Paints moments; a run of the same picture is painted once, and shared."""

    def __init__(self, size: int) -> None:
        check_size(size)
        self._size = size
        self._shown: tuple[Paintable | Status, Picture] | None = None

    def frame(self, depacketiser: Depacketiser, moment: Moment) -> Frame:
        subject = moment.scene or moment.status
        if not self._shown or self._shown[0] != subject:
            if moment.scene:
                self._shown = subject, moment.scene.paint(self._size)
            else:
                self._shown = subject, notice(NOTICES[moment.status], depacketiser.aspect, self._size)
        return Frame(moment.index, self._shown[1], moment.status)


class VideoDecoder:
    """Give it one stream's packets. Those made with `expect_loss` may be lost, repeated or late."""

    def __init__(self, size: int = 256, *, model: Model | None = None) -> None:
        self._painter, self._model = Painter(size), model
        self._depacketiser: Depacketiser | None = None
        self.header = b""  # what a file of these packets starts with, once one has been accepted

    @property
    def fps(self) -> int:
        """0 until a packet has been accepted."""
        return self._depacketiser.fps if self._depacketiser else 0

    def push(self, packet: bytes) -> list[Frame]:
        """The frames that this packet completes. A damaged or foreign one raises `StreamError`."""
        packet = bytes(packet)
        depacketiser = self._depacketiser or start_depacketiser(packet, self._model)
        moments = depacketiser.push(packet)
        self._depacketiser, self.header = depacketiser, self.header or packet[:1]
        return [self._painter.frame(depacketiser, moment) for moment in moments]
