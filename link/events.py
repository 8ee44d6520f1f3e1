"""What a receiver tells its caller."""

from dataclasses import dataclass

from ..codec import Frame
from ..models.arrays import Picture
from .stream import Stream


@dataclass(frozen=True)
class FileArrived:
    stream: Stream
    data: bytes
    picture: Picture | None  # None for a recording, and for what cannot be decoded here


@dataclass(frozen=True)
class PacketArrived:
    """A call's next packet, as soon as it is in order. One that cannot be decoded here has no frames."""

    stream: Stream
    packet: bytes
    frames: list[Frame]


@dataclass(frozen=True)
class FrameShown:
    """A frame whose time has come: show its picture and play its sound."""

    stream: Stream
    frame: Frame
    time: float


@dataclass(frozen=True)
class StreamEnded:
    """Nothing more will arrive. `stream.outcome` says why."""

    stream: Stream


@dataclass(frozen=True)
class Problem:
    stream: Stream
    text: str


Event = FileArrived | PacketArrived | FrameShown | StreamEnded | Problem
