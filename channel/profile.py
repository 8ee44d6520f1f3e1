"""The figures that describe a radio link, and the airtime that follows from them."""

import math
from dataclasses import dataclass, field, fields, replace
from typing import Any


def _figure(default: float, lowest: float, highest: float) -> Any:
    return field(default=default, metadata={"range": (lowest, highest)})


@dataclass(frozen=True)
class Profile:
    """Times are in seconds and sizes in bytes. The defaults describe a perfect wire."""

    name: str = "custom"
    source: str = "the user's own figures"
    bitrate: float = _figure(2400.0, 1, 1e8)
    max_packet: int = _figure(256, 16, 65000)
    overhead: int = _figure(0, 0, 1000)  # the radio's own framing around each packet
    ax25: bool = False  # the two figures above allow for an AX.25 header already
    fixed_frames: bool = False  # every packet is padded with zeros to max_packet
    packet_time: float = _figure(0.0, 0, 3600)  # paid for each packet, whatever its size
    channel_access: float = _figure(0.0, 0, 60)  # the mean wait for a turn, before each transmission
    key_up: float = _figure(0.0, 0, 60)  # key-up and preamble, paid once per transmission
    tail: float = _figure(0.0, 0, 60)  # the transmitter stays keyed this long after its last packet
    bundle: int = _figure(0, 0, 256)  # if set, a transmission takes only packets that wait as it starts: this many
    interleaver: float = _figure(0.0, 0, 60)
    propagation: float = _figure(0.0, 0, 3600)
    half_duplex: bool = False
    turnaround: float = _figure(0.0, 0, 60)
    duty_cycle: float = _figure(1.0, 0.001, 1)
    queue: int = _figure(32, 1, 10000)  # packets that may wait
    loss: float = _figure(0.0, 0, 1)
    burst: float = _figure(2.0, 1, 1000)  # mean number of packets lost in a row
    bit_error_rate: float = _figure(0.0, 0, 0.5)
    spreading_factor: int = _figure(0, 0, 12)  # makes it LoRa, where the next three take the place of bitrate
    bandwidth: float = _figure(125000.0, 1000, 2e6)
    coding_rate: int = _figure(5, 5, 8)  # 4/5 to 4/8
    preamble_symbols: int = _figure(8, 6, 65535)

    def __post_init__(self) -> None:
        for figure in fields(self):
            value, kind = getattr(self, figure.name), type(figure.default)
            if type(value) is not kind and (kind, type(value)) != (float, int):
                wanted = {str: "text", bool: "true or false", int: "a whole number", float: "a number"}[kind]
                raise ValueError(f"{figure.name} must be {wanted}, not {value!r}")
            if (limits := figure.metadata.get("range")) and not limits[0] <= value <= limits[1]:
                raise ValueError(f"{figure.name} must be from {limits[0]:g} to {limits[1]:g}, not {value}")
        if 0 < self.spreading_factor < 7:
            raise ValueError(f"spreading_factor must be from 7 to 12, not {self.spreading_factor}")

    @property
    def latency(self) -> float:
        """What the link adds to the airtime of a transmission's first packet."""
        return self.channel_access + self.key_up + self.interleaver + self.propagation

    def airtime(self, size: int) -> float:
        """How long a packet occupies a transmitter that is already keyed."""
        framed = (self.max_packet if self.fixed_frames else size) + self.overhead
        return self.packet_time + (self._lora_airtime(framed) if self.spreading_factor else 8 * framed / self.bitrate)

    def spacing(self, size: int) -> float:
        """The shortest time from one packet to the next that the link sustains."""
        keying = self.channel_access + self.key_up + self.tail
        if self.duty_cycle < 1:
            return (keying + self.airtime(size)) / self.duty_cycle
        return self.airtime(size) + (keying / self.bundle if self.bundle else 0)

    def with_header(self, size: int) -> "Profile":
        """The link as it is left when equipment puts a header of its own into each packet."""
        return replace(self, max_packet=self.max_packet - size, overhead=self.overhead + size)

    def capped(self, max_packet: int) -> "Profile":
        return replace(self, max_packet=min(self.max_packet, max_packet))

    @property
    def net_rate(self) -> float:
        """Bit/s that full packets carry in the long run."""
        return 8 * self.max_packet / self.spacing(self.max_packet)

    def packet_loss(self, size: int) -> float:
        """The share of packets of this size that are lost or damaged."""
        return 1 - (1 - self.loss) * (1 - self.bit_error_rate) ** (8 * size)

    def _lora_airtime(self, size: int) -> float:
        """Semtech AN1200.13, with explicit header and CRC."""
        symbol = (1 << self.spreading_factor) / self.bandwidth
        low_rate = symbol > 0.016
        bits = 8 * size - 4 * self.spreading_factor + 28 + 16
        blocks = max(math.ceil(bits / (4 * (self.spreading_factor - 2 * low_rate))), 0)
        return symbol * (self.preamble_symbols + 4.25 + 8 + blocks * self.coding_rate)
