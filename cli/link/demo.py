"""face-link demo."""

import itertools
import json
import math
import sys
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..common import files, options
from ..common.printing import say
from . import link_options

if TYPE_CHECKING:
    from ...codec import Region
    from ...link.demo import Demo, Source

HEADLESS_SECONDS = 20
RECORDING_FPS = 10


@click.command()
@click.argument("path", metavar="[INPUT]", required=False, type=click.Path(True, dir_okay=False, path_type=Path))
@options.camera
@link_options.profile
@link_options.impairments
@click.option("--seconds", type=options.Number(0), metavar="N", help="Send for this long, looping INPUT if need be.")
@link_options.page
@click.option("--record", type=click.Path(path_type=Path), metavar="CLIP", help="Save both pictures side by side.")
@click.option("--mute", is_flag=True, help="Send no voice, even if INPUT has sound.")
@options.region
@options.model
@options.as_json
@options.force
def demo(
    path: Path | None,
    camera: int | None,
    link: str,
    settings: tuple[str, ...],
    loss: float | None,
    outage: tuple[float, float] | None,
    seed: int,
    seconds: float | None,
    headless: bool,
    port: int,
    record: Path | None,
    mute: bool,
    region: "Region",
    model_path: Path | None,
    as_json: bool,
    force: bool,
) -> None:
    """Run sender, simulated radio and receiver over UDP on loopback, and show both ends in a local page.

    With no INPUT it loops a sample clip. It runs until Ctrl-C; with --headless, for 20 s or the length of INPUT.
    """
    from ...link.demo import Demo

    if path and camera is not None:
        raise click.UsageError("Give INPUT or --camera, not both.")
    if record and path:
        files.output_paths([path], record, str)  # refuses to record over the input
    if seconds is None and headless and not path:
        seconds = HEADLESS_SECONDS
    source = _source(path, camera, mute, repeat=seconds is not None or not headless)
    run = Demo(
        source, link_options.chosen_profile(link, settings, loss), seed, region, options.chosen_model(model_path)
    )
    with ExitStack() as stack:
        append = url = None
        if record:
            from .side_by_side import recording

            file = stack.enter_context(files.open_output(record, force))
            append = stack.enter_context(recording(run, file, record.suffix, RECORDING_FPS))
        if not headless:
            from .demo_page import demo_page

            url = stack.enter_context(demo_page(run, port))
        stack.enter_context(run.running())
        if url:
            say(f"watch at {url} and end with Ctrl-C")
            if sys.stderr.isatty():
                webbrowser.open(url)
        _watch(run, math.inf if seconds is None else seconds, outage, append or (lambda: None))
    summary = run.summary()
    click.echo(json.dumps(summary, indent=2) if as_json else _in_words(summary))
    if record:
        say(f"saved {record}")


def _watch(run: "Demo", seconds: float, outage: tuple[float, float] | None, on_tick: Callable[[], object]) -> None:
    while run.started is None and not run.is_over():
        time.sleep(0.01)
    started = run.started or time.monotonic()
    if outage:
        run.add_outage(started + outage[0], outage[1])
    with suppress(KeyboardInterrupt):
        for tick in itertools.count(1):
            over = run.is_over()
            on_tick()
            if over:
                return
            time.sleep(max(started + tick / RECORDING_FPS - time.monotonic(), 0))
            if time.monotonic() >= started + seconds:
                run.hang_up()


def _source(path: Path | None, camera: int | None, mute: bool, repeat: bool) -> "Source":
    from ...link.demo import Source
    from ...models.clips import Clip, open_camera, open_clip
    from ...models.pictures import is_still_picture, read_picture
    from ...models.samples import sample_clip
    from ..common.media import ENOUGH_PIXELS, ENOUGH_VIDEO_PIXELS

    if camera is not None:
        return Source(partial(open_camera, camera), camera=True, repeat=repeat)
    if path and is_still_picture(path):
        picture = read_picture(path, enough=ENOUGH_PIXELS)
        return Source(lambda fps: nullcontext(Clip(iter([picture]), fps)), photo=True, repeat=repeat)
    if path:
        with open_clip(path) as clip:
            has_sound = clip.has_audio and not mute
        return Source(partial(open_clip, path, enough=ENOUGH_VIDEO_PIXELS), has_sound=has_sound, repeat=repeat)
    sample = sample_clip()

    @contextmanager
    def back_and_forth(fps: int) -> Iterator[Clip]:
        """A jump back to the start would look like a cut to another person."""
        with open_clip(sample, fps) as clip:
            frames = list(clip)
        yield Clip(itertools.cycle(frames + frames[-2:0:-1]), fps)

    return Source(back_and_forth, repeat=repeat)


def _in_words(summary: dict[str, Any]) -> str:
    forms = {
        "packets": "{link}: {seconds} s at {bitrate} bit/s; {packets_lost} of {packets} packets lost",
        "frames_sent": "{frames_shown} of {frames_sent} frames shown" + ", with voice" * summary["voice"],
        "photos_shown": "photos shown: {photos_shown}",
        "delay_p95": "delay {delay_median:.1f} s; 95% are within {added_delay_p95:.1f} s of the link's own",
        "outage_recovery": "moving again {outage_recovery[0]:.1f} s after the outage",
    }
    return "\n".join(form.format(**summary) for key, form in forms.items() if summary[key])
