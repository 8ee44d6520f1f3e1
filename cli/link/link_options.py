"""The options that face-link's commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ...channel.profile import Profile
from ...channel.profiles import DEFAULT_PROFILE, load_profile
from ..common.options import Number

if TYPE_CHECKING:
    from ...channel.transports import Transport

Command = TypeVar("Command", bound=Callable[..., Any])


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


profile = _together(
    click.option(
        "--link",
        default=DEFAULT_PROFILE,
        metavar="PROFILE",
        help=f"One of `face-link profiles`, or a TOML file (default {DEFAULT_PROFILE}).",
    ),
    click.option("--set", "settings", multiple=True, metavar="FIGURE=VALUE", help="Change a figure of the profile."),
)
impairments = _together(
    click.option("--loss", type=Number(0, 1), metavar="P", help="Lose this share of packets, not the profile's."),
    click.option("--outage", type=Number(0), nargs=2, metavar="START SECONDS", help="Cut the link for a while."),
    click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Seeds the losses and bit errors."),
)
equipment = _together(
    click.option("--kiss", metavar="URL", help="Use a KISS TNC: /dev/ttyUSB0, COM3 or socket://HOST:PORT."),
    click.option("--baud", type=click.IntRange(1), default=9600, metavar="N", help="Its serial speed (default 9600)."),
    click.option("--callsign", metavar="CALL[-SSID]", help="Yours; needed to transmit through a TNC."),
    click.option(
        "--key-file",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Encrypt and authenticate with a key from `face-link key`.",
    ),
)
page = _together(
    click.option("--headless", is_flag=True, help="Serve no page."),
    click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="The page's port on loopback."),
)


def chosen_profile(link: str, settings: Iterable[str], loss: float | None = None) -> Profile:
    return load_profile(link, settings if loss is None else [*settings, f"loss={loss}"])


def open_transport(
    address: str | None, kiss: str | None, baud: int, callsign: str | None, *, listen: bool, transmits: bool
) -> "Transport":
    from ...channel.transports import Kiss, Udp, parse_address

    if address is not None and kiss is None:
        if callsign is not None:
            raise click.UsageError("--callsign goes with --kiss.")
        return Udp(parse_address(address), listen=listen)
    if kiss is None or address is not None:
        raise click.UsageError(f"Give either {'--listen' if listen else '--to'} or --kiss.")
    if transmits and callsign is None:
        raise click.UsageError("Transmitting through a TNC needs your --callsign.")
    return Kiss(kiss, callsign, baud)
