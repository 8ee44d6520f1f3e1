"""What every way out offers."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from ..profile import Profile

Notice = Callable[[str], None]  # told, from another thread, of what the user should know


class Datagram(NamedTuple):
    data: bytes
    origin: str  # a host, a callsign or a mesh node, as the sender claims
    address: Any = None  # the transport's own note of where an answer goes


class Transport(Protocol):
    """One thread may send while another receives."""

    name: str
    names_sender: bool  # whether its own header carries the callsign
    connected: bool

    def fit(self, profile: Profile) -> Profile:
        """The link that is left through this equipment. Raises ValueError if it cannot transmit on it."""

    def send(self, data: bytes) -> None:
        """Waits while the equipment is away or full, and raises OSError if that lasts."""

    def answer(self, datagram: Datagram, data: bytes) -> None:
        """Send to where a datagram came from, if that can be done soon."""

    def receive(self, timeout: float) -> Datagram | None: ...

    def close(self) -> None: ...
