"""What a carrier charges for a packet, and how long packets are."""

from dataclasses import dataclass
from math import ceil

from ..bitstream.records import MAX_PACKET, SHORT
from ..bitstream.video import MAX_FRAMES


@dataclass(frozen=True)
class Carrier:
    bitrate: int
    max_packet: int | None
    packet_overhead: int | None  # None for a file, which puts a length before each packet

    def cost(self, size: int) -> int:
        return 8 * (size + (1 + (size >= SHORT) if self.packet_overhead is None else self.packet_overhead))

    @property
    def largest(self) -> int:
        return min(self.max_packet or MAX_PACKET, MAX_PACKET)


@dataclass(frozen=True)
class PacketPlan:
    carrier: Carrier
    seconds: float  # that a packet spans, unless it is full sooner
    fps: int
    header_bytes: int  # about, of a packet that says nothing
    is_hurried: bool  # whether no packet may span longer

    @property
    def frames(self) -> int:
        return min(max(round(self.seconds * self.fps), 1), MAX_FRAMES)

    @property
    def max_frames(self) -> int:
        """Behind a backlog a packet would only wait, so it may as well take more frames and save a header."""
        return self.frames if self.is_hurried else min(2 * self.frames, MAX_FRAMES)

    @property
    def empty_bits(self) -> int:
        return self.carrier.cost(self.header_bytes)

    @property
    def idle_bits(self) -> float:
        """About the most that a frame costs when it says nothing."""
        return 0.5 + ceil(self.empty_bits / self.frames)
