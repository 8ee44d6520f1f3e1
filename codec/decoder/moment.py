"""What every format's video decodes to, before it is painted."""

from dataclasses import dataclass
from typing import Literal, Protocol, Self

from ...models.arrays import Picture
from ...models.media.sound import Samples
from ..bitstream.header import Header, StreamKind
from ..likeness_store import Folder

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
    is_covered: bool = False  # why it is absent
    sound: Samples | None = None


class Depacketiser:
    """One stream's packets to moments. Without `scenes` the frames are only counted."""

    def __init__(self, header: Header, scenes: bool, remember: Folder | None = None) -> None:
        self.header, self.model, self._scenes, self._remember = header, header.model, scenes, remember
        self.fps = self.aspect = 0  # until a packet has been accepted
        self.unfinished = False  # the stream has promised an end that has not come
        self.likenesses = self.lost = 0
        self.caption: str | None = None
        self.has_voice = self.ended = False
        self.voice_mode: int | None = None  # until somebody has spoken
        self.speech_bits = 0.0

    @property
    def is_lossy(self) -> bool:
        return self.header.kind == StreamKind.LOSSY_VIDEO

    def push(self, packet: bytes) -> list[Moment]:
        """Raises `StreamError`, and changes nothing, if the packet is damaged or foreign."""
        raise NotImplementedError

    def report(self) -> bytes:
        return b""
