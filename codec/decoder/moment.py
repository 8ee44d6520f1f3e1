"""What every format's video decodes to, before it is painted."""

from dataclasses import dataclass
from typing import Literal, Protocol, Self

from ...models.arrays import Picture
from ..bitstream.header import Header, StreamKind

Status = Literal["live", "frozen", "absent", "waiting"]


class Paintable(Protocol):
    """One frame's picture, at any size. It never changes once it has been given out."""

    def paint(self, size: int) -> Picture: ...

    def toward(self, later: Self, share: float) -> Self:
        """The picture a share of the way to the next frame of the same likeness."""


@dataclass(frozen=True, eq=False)
class Moment:
    index: int
    status: Status
    scene: Paintable | None = None  # None unless live or frozen
    follows: bool = False  # the moment before is live and of the same likeness


class Depacketiser:
    """One stream's packets to moments. Without `scenes` the frames are only counted."""

    def __init__(self, header: Header, scenes: bool) -> None:
        self.header, self.model, self._scenes = header, header.model, scenes
        self.fps = self.aspect = 0  # until a packet has been accepted
        self.unfinished = False  # the stream has promised an end that has not come
        self.likenesses = self.lost = 0

    @property
    def is_lossy(self) -> bool:
        return self.header.kind == StreamKind.LOSSY_VIDEO

    def push(self, packet: bytes) -> list[Moment]:
        """Raises `StreamError`, and changes nothing, if the packet is damaged or foreign."""
        raise NotImplementedError
