"""face-link receive."""

import math
from contextlib import ExitStack, closing
from pathlib import Path

import click

from ..common import options
from ..common.printing import say
from . import link_options, station
from .station import Station, ending_at_signals, say_timed


@click.command()
@link_options.endpoint(listen=True)
@station.output
@click.option("--idle", type=options.Number(0), default=math.inf, metavar="SECONDS", help="End after such a silence.")
@click.option("--ack", is_flag=True, help="Transmit when a file is whole, which ends its repair early.")
@link_options.page
@options.size
@options.output_fps
@options.remember
@options.model
@options.force
@options.quiet
def receive(
    endpoint: link_options.EndpointOptions,
    output: str | None,
    idle: float,
    ack: bool,
    headless: bool,
    port: int,
    size: int,
    fps: int | None,
    remember: Path | None,
    model_path: Path | None,
    force: bool,
    quiet: bool,
) -> None:
    """Show the faces that arrive in a local page, and save them to OUT: a folder, a clip, a picture or a .face file."""
    from ...link.live import listen

    model = options.chosen_model(model_path)
    with ExitStack() as stack:
        end = stack.enter_context(endpoint.open(transmits=ack, on_notice=say_timed))
        ended = stack.enter_context(ending_at_signals())
        ours = Station(output, end.framing, size, fps=fps, model=model, remember=remember, force=force, quiet=quiet)
        receiver, takers, page = stack.enter_context(closing(ours)).receiver, [ours.take], ""
        if not headless:
            from .inbox import Inbox

            inbox = Inbox(ours, end)
            takers.append(inbox.take)
            page = f"; watch at {stack.enter_context(inbox.serve(port))}"
        if not quiet:
            say(f"listening on {end.transport.name}{page}")
        hinted = False

        def stopped() -> bool:
            nonlocal hinted
            if receiver.from_later_versions and not hinted:
                hinted = True
                say_timed("a packet is damaged, or a photo from a later version: if photos are missing, upgrade")
            return ended.is_set()

        for event in listen(receiver, end.transport, ack=ack, idle=idle, stopped=stopped):
            for take in takers:
                take(event)

    dropped = f"{receiver.rejected} dropped as damaged, foreign, replayed, or for another key or model"
    counts = f"{receiver.accepted} packets taken" + f", {dropped}" * bool(receiver.rejected)
    if not ours.faces:
        raise ValueError(f"no face came: {counts}")
    if not quiet:
        say(counts)
