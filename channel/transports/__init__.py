"""Packets to and from real equipment: one file for each way out, and `open_transport` for any."""

from dataclasses import dataclass

from ..profile import Profile
from ..profiles import DEFAULT_PROFILE, PROFILES
from .interface import Datagram, Notice, Transport
from .kiss import Kiss
from .meshcore import MeshCore
from .udp import LOOPBACK, Udp, parse_address

__all__ = ["LOOPBACK", "Datagram", "Kiss", "Notice", "Route", "Transport", "Udp", "open_transport", "parse_address"]


@dataclass(frozen=True)
class Route:
    """A way out, as face-link's options of the same names give it."""

    to: str | None = None
    listen: str | None = None
    kiss: str | None = None
    meshtastic: str | None = None
    meshcore: str | None = None
    baud: int | None = None
    channel: int | None = None
    node: str | None = None

    def __post_init__(self) -> None:
        ways = [self.to or self.listen, self.kiss, self.meshtastic, self.meshcore]
        if sum(map(bool, ways)) != 1:
            raise ValueError("give one way out: a UDP address (--to, --listen), --kiss, --meshtastic or --meshcore")
        if not (self.meshtastic or self.meshcore) and (self.channel is not None or self.node is not None):
            raise ValueError("--channel and --node go with --meshtastic or --meshcore")

    @property
    def default_profile(self) -> Profile:
        return PROFILES["lora-longfast" if self.meshtastic else "meshcore" if self.meshcore else DEFAULT_PROFILE]


def open_transport(route: Route, callsign: str | None = None, on_notice: Notice | None = None) -> Transport:
    if route.kiss:
        return Kiss(route.kiss, callsign, route.baud, on_notice)
    if route.meshtastic:
        from .meshtastic import Meshtastic  # its message classes take a while to build

        return Meshtastic(route.meshtastic, route.channel, route.node, route.baud, on_notice)
    if route.meshcore:
        return MeshCore(route.meshcore, route.channel, route.node, route.baud, on_notice)
    if route.listen:
        return Udp(parse_address(route.listen), listen=True, peer=parse_address(route.to) if route.to else None)
    return Udp(parse_address(route.to or ""), listen=False)
