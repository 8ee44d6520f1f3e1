"""face-link call."""

import math
import sys
import time
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...common import options
from ...common.printing import say
from .. import link_options
from ..station import Station, ending_at_signals
from ..station import output as output_option

if TYPE_CHECKING:
    from ....link.calling.call import Call
    from ....link.live import Shot


@click.command()
@click.argument("path", metavar="[INPUT]", required=False, type=options.PATH)
@link_options.endpoint(to=True, listen=True)
@output_option
@link_options.page
@click.option("--seconds", type=options.Number(0), default=math.inf, metavar="N", help="Hang up after this long.")
@click.option("--bitrate", type=click.IntRange(100), metavar="N", help="Use less of the link than all.")
@click.option("--fps", type=click.IntRange(5, 30), metavar="N", help="Frames per second (10 or 15, by the link).")
@click.option("--expect-loss", type=options.Number(0, 0.9), metavar="P", help="Plan for this loss, not the profile's.")
@options.region
@options.crop
@options.caption
@options.remember
@options.size
@options.model
@options.force
@options.quiet
def call(
    path: Path | None,
    endpoint: link_options.EndpointOptions,
    output: str | None,
    headless: bool,
    port: int,
    seconds: float,
    remember: Path | None,
    size: int,
    model_path: Path | None,
    force: bool,
    quiet: bool,
    **coding: Any,
) -> None:
    """Talk both ways, with face and voice. A local page is camera, microphone and speaker.

    Nothing is sent until you press its button. An INPUT clip stands in for camera and microphone, and with --headless
    it starts at once. OUT records the far end.
    """
    from ....link.calling.call import Call
    from ....link.calling.live import run_live
    from ....link.calling.sources import ClipSource, LiveSource

    if headless and path is None:
        raise click.UsageError("--headless needs an INPUT clip: the page is the camera and the microphone.")
    if path is None and not coding["crop"]:
        raise click.UsageError("--no-crop goes with an INPUT clip.")
    if (endpoint.route.to is None) != (endpoint.route.listen is None):
        raise click.UsageError("A call over UDP needs both --listen and --to.")
    model = options.chosen_model(model_path)
    with ExitStack() as stack:
        ended = stack.enter_context(ending_at_signals())
        end = stack.enter_context(endpoint.open())
        station = Station(output, end.framing, size, model=model, remember=remember, force=force, quiet=quiet)
        stack.enter_context(closing(station))
        ours = Call(end.profile, end.framing, station.receiver, model=model, remember=remember, **coding)
        shots = stack.enter_context(_clip(path, ours.plan.fps)) if path else None
        source = ClipSource(shots, takes_turns=headless) if shots else LiveSource()
        ours.warm_up()
        page, place = None, f"listening on {end.transport.name}, for a call over {end.profile.name}"
        if not headless:
            from .page import CallPage

            page = CallPage(ours, source, end.transport, ended.set)
            url = stack.enter_context(page.served(port))
            say(f"{place}; open {url} and press its button to talk")
            if sys.stderr.isatty():
                webbrowser.open(url)
        elif not quiet:
            say(place)
        if end.framing.allows_bare:
            say("sending in the clear: anyone who hears it can decode face and voice; --key-file encrypts")
        deadline = time.monotonic() + seconds
        for event in run_live(
            ours,
            source,
            end.transport,
            hung_up=lambda: ended.is_set() or time.monotonic() >= deadline,
            stays=not headless or seconds < math.inf,
        ):
            station.take(event)
            if page:
                page.take(event)
    _sum_up(ours, station, quiet, must_hear=headless)


@contextmanager
def _clip(path: Path, fps: int) -> Iterator[Iterator["Shot"]]:
    from ....link.live import shots_of
    from ....models.clips import open_clip
    from ...common.media import ENOUGH_VIDEO_PIXELS, open_media

    with open_media(path) as (file, is_photo):
        if is_photo:
            raise ValueError(f"{path} is a photo, and a call needs a clip: send it with face-link send")
        has_sound = True  # a pipe cannot be looked into first
        if file.seekable():
            with open_clip(file, fps) as clip:
                has_sound = clip.has_audio
            file.seek(0)
        if not has_sound:
            say(f"{path} has no sound track: sending its pictures, and silence")
        with open_clip(file, fps, sound=has_sound, enough=ENOUGH_VIDEO_PIXELS) as clip:
            yield shots_of(clip)


def _sum_up(ours: "Call", station: Station, quiet: bool, must_hear: bool) -> None:
    receiver = station.receiver
    counts = f"sent {ours.sender.packets_sent} packets, {ours.sender.bytes_sent} bytes; took {receiver.accepted}"
    if receiver.rejected:
        counts += f", and dropped {receiver.rejected} as damaged, foreign, replayed, or for another key or model"
    if must_hear and not station.faces:
        raise ValueError(f"nobody answered: {counts}")
    if not quiet:
        say(counts)
