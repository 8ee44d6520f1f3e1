"""The options that face-link's commands share."""

import functools
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...channel.profile import Profile
from ...channel.profiles import DEFAULT_PROFILE, load_profile
from ...channel.transports import Notice, Route
from ..common.options import FILE, PATH, Number, together
from ..common.printing import say

if TYPE_CHECKING:
    from ...channel.endpoint import Endpoint

_LINK_HELP = f"One of `face-link profiles`, or a TOML file (default {DEFAULT_PROFILE}"
_settings = click.option("--set", "settings", multiple=True, metavar="FIGURE=VALUE", help="Change one of its figures.")
_sending = together(
    click.option("--to", metavar="[HOST:]PORT", help="Send UDP packets here."),
    click.option("--link", metavar="PROFILE", help=f"{_LINK_HELP}, or a mesh radio's own)."),
    _settings,
    click.option("--node", metavar="ID", help="Send direct messages to this mesh node, and not to the channel."),
)
_listening = together(
    click.option("--listen", metavar="[HOST:]PORT", help="Take UDP packets here; HOST defaults to loopback."),
    click.option("--replay-log", type=PATH, metavar="FILE", help="What a key has accepted (KEY_FILE.seen)."),
)
_either = together(
    click.option("--kiss", metavar="ADDRESS", help="Use a KISS TNC: /dev/ttyUSB0, COM3 or HOST:PORT."),
    click.option("--meshtastic", metavar="ADDRESS", help="Use a Meshtastic node: a serial port, or HOST[:PORT]."),
    click.option("--meshcore", metavar="ADDRESS", help="Use a MeshCore companion node, likewise."),
    click.option("--baud", type=click.IntRange(1), metavar="N", help="Serial speed (a TNC's 9600, a node's 115200)."),
    click.option("--channel", type=click.IntRange(0, 254), metavar="N", help="A node's channel (send on 0, hear all)."),
    click.option("--callsign", metavar="NAME", help="Who you are; needed to transmit through a TNC."),
    click.option("--key-file", type=FILE, help="Encrypt and authenticate with a key from `face-link key`."),
)
profile = together(
    click.option("--link", default=DEFAULT_PROFILE, metavar="PROFILE", help=f"{_LINK_HELP})."), _settings
)
impairments = together(
    click.option("--loss", type=Number(0, 1), metavar="P", help="Lose this share of packets, not the profile's."),
    click.option("--outage", type=Number(0), nargs=2, metavar="START SECONDS", help="Cut the link for a while."),
    click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Seeds the losses and bit errors."),
)
page = together(
    click.option("--headless", is_flag=True, help="Serve no page."),
    click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="The page's port on loopback."),
)


@dataclass(frozen=True)
class EndpointOptions:
    route: Route
    profile: Profile
    callsign: str | None
    key_file: Path | None
    replay_log: Path | None

    def open(self, *, transmits: bool = True, on_notice: Notice = say) -> AbstractContextManager["Endpoint"]:
        from ...channel.endpoint import open_endpoint
        from ...channel.sealing import read_key

        return open_endpoint(
            self.route,
            self.profile,
            callsign=self.callsign,
            key=read_key(self.key_file) if self.key_file else None,
            replay_log=self.replay_log,
            transmits=transmits,
            on_notice=on_notice,
        )


def endpoint(*, to: bool = False, listen: bool = False) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds the options of every way out, and hands them to the command as one `endpoint`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @together(*[_sending] * to, *[_listening] * listen, _either)
        @functools.wraps(command)
        def gathered(callsign: str | None, key_file: Path | None, **given: Any) -> None:
            try:
                route = Route(**{field.name: given.pop(field.name, None) for field in fields(Route)})
            except ValueError as error:
                raise click.UsageError(f"{error}.") from None
            link = chosen_profile(given.pop("link", None) or route.default_profile.name, given.pop("settings", ()))
            log = given.pop("replay_log", None) or (Path(f"{key_file}.seen") if key_file and listen else None)
            command(endpoint=EndpointOptions(route, link, callsign, key_file, log), **given)

        return gathered

    return decorate


def chosen_profile(link: str, settings: Iterable[str], loss: float | None = None) -> Profile:
    return load_profile(link, settings if loss is None else [*settings, f"loss={loss}"])
