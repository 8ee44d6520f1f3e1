"""face-link: faces over a radio link, real or simulated."""

import json
import os
import secrets
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path

import click

from ..common import commands, options
from ..common.batch import use_one_thread
from ..common.printing import say
from . import link_options
from .call import call
from .demo import demo
from .receive import receive
from .send import send


@commands.group("face-link")
def main() -> None:
    """Send and receive faces over a radio link, real or simulated."""
    use_one_thread()


for command in (send, receive, call, demo):
    main.add_command(command)


@main.command()
@click.option("--listen", required=True, metavar="[HOST:]PORT", help="Where senders reach the radio.")
@click.option("--to", required=True, metavar="[HOST:]PORT", help="Where it delivers.")
@link_options.profile
@link_options.impairments
@click.option("--seconds", type=options.Number(0), default=float("inf"), metavar="N", help="End after this long.")
@options.quiet
def simulate(
    listen: str,
    to: str,
    link: str,
    settings: tuple[str, ...],
    loss: float | None,
    outage: tuple[float, float] | None,
    seed: int,
    seconds: float,
    quiet: bool,
) -> None:
    """Relay any program's UDP packets through a simulated radio, both ways."""
    from ...channel.radio import Radio
    from ...channel.relay import Relay
    from ...channel.transports import parse_address

    radio = Radio(link_options.chosen_profile(link, settings, loss), seed)
    fates: Counter[str] = Counter()
    with closing(Relay(radio, parse_address(listen), parse_address(to))) as relay, suppress(KeyboardInterrupt):
        started = time.monotonic()
        if outage:
            radio.add_outage(started + outage[0], outage[1])
        if not quiet:
            say(f"{radio.profile.name} listens on {relay.address[0]}:{relay.address[1]} and delivers to {to}")
        while time.monotonic() < started + seconds:
            for transit in relay.step(0.1):
                fates[transit.fate] += 1
                if transit.fate == "oversize" and fates["oversize"] == 1:
                    say(f"dropping packets of more than {radio.profile.max_packet} bytes")
    if not quiet:
        say(", ".join(f"{count} {fate}" for fate, count in fates.items()) or "no packets came")


@main.command()
@options.as_json
def profiles(as_json: bool) -> None:
    """List the built-in links. --json gives every figure and its source."""
    from ...channel.profiles import DEFAULT_PROFILE, PROFILES
    from ...link.plan import carries_video

    if as_json:
        listed = [
            {**asdict(each), "net_rate": round(each.net_rate, 1), "video": carries_video(each)}
            for each in PROFILES.values()
        ]
        click.echo(json.dumps(listed, indent=2))
        return
    click.echo(f"{'profile':18}{'net bit/s':>10}{'packet':>8}{'delay':>9}{'loss':>6}  {'video':7}source")
    for name, each in PROFILES.items():
        click.echo(
            f"{name + ' (default)' * (name == DEFAULT_PROFILE):18}{each.net_rate:10.0f}{each.max_packet:6} B"
            f"{each.latency + each.airtime(each.max_packet):7.1f} s{each.loss:6.0%}  "
            f"{'yes' if carries_video(each) else 'no':7}{each.source}"
        )


@main.command()
@click.argument("path", metavar="FILE", type=click.Path(path_type=Path))
def key(path: Path) -> None:
    """Write a new random key for --key-file, which only you can read. Copy it to the other end."""
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(secrets.token_hex(32) + "\n")
