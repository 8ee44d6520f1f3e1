"""One end of a link, ready for use: its transport, its framing, and the profile that they leave."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .packets import Framing
from .profile import Profile
from .sealing import ReplayLog, SealedFraming
from .transports import Notice, Route, Transport, open_transport


@dataclass(frozen=True)
class Endpoint:
    transport: Transport
    framing: Framing
    profile: Profile


@contextmanager
def open_endpoint(
    route: Route,
    profile: Profile | None = None,
    *,
    callsign: str | None = None,
    key: bytes | None = None,
    replay_log: Path | None = None,
    transmits: bool = True,
    on_notice: Notice | None = None,
) -> Iterator[Endpoint]:
    """Without a `replay_log`, what a key has accepted is remembered only until this closes."""
    with ExitStack() as stack:
        log = stack.enter_context(closing(ReplayLog(replay_log))) if key else None
        transport = stack.enter_context(closing(open_transport(route, callsign, on_notice)))
        if key:  # the transport's own header is not under the key
            framing: Framing = SealedFraming(key, log, callsign=callsign)
        else:
            framing = Framing(callsign=None if transport.names_sender else callsign)
        profile = profile or route.default_profile
        yield Endpoint(transport, framing, transport.fit(profile) if transmits else profile)
