"""face-link receive."""

import math
from contextlib import ExitStack, closing
from pathlib import Path

import click

from ...channel.packets import Framing
from ..common import options
from ..common.printing import say
from . import link_options
from .station import Station, ending_at_signals
from .station import output as output_option


@click.command()
@click.option("--listen", "address", metavar="[HOST:]PORT", help="Take UDP packets here; HOST defaults to loopback.")
@link_options.equipment
@click.option("--replay-log", type=options.PATH, metavar="FILE", help="What a key has accepted (KEY_FILE.seen).")
@output_option
@click.option("--idle", type=options.Number(0), default=math.inf, metavar="SECONDS", help="End after such a silence.")
@click.option("--ack", is_flag=True, help="Transmit when a file is whole, which ends its repair early.")
@link_options.page
@options.size
@click.option("--fps", type=click.IntRange(1, 60), metavar="N", help="Interpolate saved video to this rate.")
@options.model
@options.force
@options.quiet
def receive(
    address: str | None,
    kiss: str | None,
    baud: int,
    callsign: str | None,
    key_file: Path | None,
    replay_log: Path | None,
    output: str | None,
    idle: float,
    ack: bool,
    headless: bool,
    port: int,
    size: int,
    fps: int | None,
    model_path: Path | None,
    force: bool,
    quiet: bool,
) -> None:
    """Show the faces that arrive in a local page, and save them to OUT: a clip, a picture, a .face file or a folder."""
    from ...channel.sealing import ReplayLog, SealedFraming, read_key
    from ...channel.transports import Udp
    from ...link.live import listen
    from .page import receiver_page

    with ExitStack() as stack:
        ended = stack.enter_context(ending_at_signals())
        transport = link_options.open_transport(address, kiss, baud, callsign, listen=True, transmits=ack)
        stack.callback(transport.close)
        framing = Framing()
        if key_file:
            key = read_key(key_file)
            log = stack.enter_context(closing(ReplayLog(replay_log or Path(f"{key_file}.seen"))))
            framing = SealedFraming(key, log)
        model = options.chosen_model(model_path)
        station = Station(output, framing, size, fps=fps, model=model, force=force, quiet=quiet)
        receiver = stack.enter_context(closing(station)).receiver
        page = "" if headless else f"; watch at {stack.enter_context(receiver_page(receiver, port))}"
        if not quiet:
            place = "{}:{}".format(*transport.address) if isinstance(transport, Udp) else kiss
            say(f"listening on {place}{page}")
        for event in listen(receiver, transport, ack=ack, idle=idle, stopped=ended.is_set):
            station.take(event)

    dropped = f"{receiver.rejected} dropped as damaged, foreign, replayed, or for another key or model"
    counts = f"{receiver.accepted} packets taken" + f", {dropped}" * bool(receiver.rejected)
    if not station.faces:
        raise ValueError(f"no face came: {counts}")
    if not quiet:
        say(counts)
