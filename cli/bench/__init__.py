"""face-bench: measure the codec beside its peers, and write the report."""

import re
import time
from collections.abc import Callable
from typing import Any

import click

from ..common import commands, options
from ..common.batch import use_one_thread
from ..common.printing import say
from ..common.signals import ending_at_ctrl_c
from .modems import modems
from .run import Run, common, compared
from .studies import drift, fidelity, loss, voice

QUICK_PHOTOS = 3
RATED_PHOTOS = 6


def _pattern(_context: click.Context, _option: click.Parameter, text: str | None) -> re.Pattern[str] | None:
    try:
        return None if text is None else re.compile(text)
    except re.error as error:
        raise click.BadParameter(f"{error}.") from None


def _curves(unit: str, rates: click.IntRange) -> Callable[[options.Function], options.Function]:
    return options.together(
        common,
        compared,
        click.option("--at", multiple=True, type=rates, metavar="N", help=f"Only at N {unit}; may be repeated."),
        click.option("--dists", is_flag=True, help="Add DISTS, a measure of looks (needs the dists extra)."),
        options.force,
    )


@commands.group("face-bench")
def main() -> None:
    """Measure facewire beside other codecs, on the photos or clips in DIR or else on the demo's samples.

    stills, video, calls, link, speed and rate write an HTML report with JSON and CSV beside it.
    A run that was stopped resumes.
    """
    use_one_thread()


for command in (drift, fidelity, loss, modems, voice):
    main.add_command(command)


@main.command()
@_curves("bytes", click.IntRange(24, 4000))
@click.option("--identity", is_flag=True, help="Add a face recogniser's distance (needs the identity extra).")
@click.option(
    "--person",
    callback=_pattern,
    metavar="REGEX",
    help="Also match people across photos: the part of a name that says who it shows, such as '^[0-9]+'.",
)
def stills(at: tuple[int, ...], identity: bool, person: re.Pattern[str] | None, **shared: Any) -> None:
    """Photos from 24 to 2000 bytes, and a sweep over k."""
    from ...bench.compression import STILLS, compare, describe_originals
    from ...bench.subjects import load_photos

    run = Run(**shared)
    with run.running() as runner:
        photos = load_photos(run.folder, runner.progress, QUICK_PHOTOS if run.quick else None, run.every)
        known = load_photos(run.folder, runner.progress) if person else photos
        gallery = describe_originals(known.usable, person, runner) if identity or person else None
        report = compare(STILLS.at(at), photos, run.contest, runner, gallery)
    run.deliver(report)


@main.command()
@_curves("bit/s", click.IntRange(100, 64000))
def video(at: tuple[int, ...], **shared: Any) -> None:
    """Clips from 300 to 9600 bit/s, every codec in low delay."""
    from ...bench.compression import VIDEO, compare
    from ...bench.subjects import load_clips

    run = Run(**shared)
    with run.running() as runner:
        clips = load_clips(run.folder, runner.progress, run.quick, run.every)
        report = compare(VIDEO.at(at), clips, run.contest, runner)
    run.deliver(report)


@main.command()
@_curves("bit/s", click.IntRange(100, 64000))
def calls(at: tuple[int, ...], **shared: Any) -> None:
    """The same for longer clips, every codec made to bear loss."""
    from ...bench.compression import CALLS, compare
    from ...bench.subjects import CALL_SECONDS, load_clips

    run = Run(**shared)
    with run.running() as runner:
        clips = load_clips(run.folder, runner.progress, run.quick, run.every, seconds=CALL_SECONDS)
        report = compare(CALLS.at(at), clips, run.contest, runner)
    run.deliver(report)


@main.command()
@common
@compared
@click.option(
    "--link", "links", multiple=True, metavar="PROFILE", help="Only this profile or TOML file; may be repeated."
)
@options.force
def link(links: tuple[str, ...], **shared: Any) -> None:
    """Calls with and without voice over each simulated radio, at 0 to 30% loss."""
    from ...bench.calls import compare_calls
    from ...bench.subjects import load_clips
    from ...channel.profiles import load_profile

    run, profiles = Run(**shared), [load_profile(name) for name in links]
    with run.running() as runner:
        clips = load_clips(run.folder, runner.progress, run.quick, run.every)
        report = compare_calls(clips, profiles, run.contest, runner)
    run.deliver(report)


@main.command()
@common
@options.force
def speed(**shared: Any) -> None:
    """Time and memory of the commands and the API. DIR needs photos and a clip."""
    from ...bench.speed import BATCH, time_everything
    from ...bench.subjects import load_clips, load_photos

    run = Run(**shared)
    with run.running() as runner:
        photos, clips = (
            load_photos(run.folder, runner.progress, BATCH),
            load_clips(run.folder, runner.progress, run.quick, max_count=1),
        )
        report = time_everything(photos, clips, run.quick, runner.progress)
    run.deliver(report)


@main.command()
@common
@compared
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="The page's port (default: any).")
@click.option("--rater", metavar="NAME", help="Who rates (default: whoever stopped halfway, or else a new rater).")
def rate(port: int, rater: str | None, **shared: Any) -> None:
    """Rate decoded photos on a local page, blind.

    Ratings are added to ratings.csv, and the report sums up all that it holds. Ctrl-C ends a sitting early, and the
    same command resumes it.
    """
    from ...bench.opinion import Sitting, make_pairs, summarise
    from ...bench.subjects import load_photos
    from ..common.local_page import json_reply, packaged, serve_page

    run = Run(**shared)
    with run.running() as runner:
        photos = load_photos(run.folder, runner.progress, 1 if run.quick else RATED_PHOTOS, run.every)
        pairs, notes = make_pairs(photos, run.contest, runner)
    ratings = run.output / "ratings.csv"
    sitting = Sitting(pairs, ratings, rater)
    views = {"/": packaged(__package__, "rating.html"), "/state": lambda: json_reply(sitting.state())}
    with serve_page(views, {"/answer": lambda request: json_reply(sitting.answer(request))}, port) as url:
        say(f"open {url} to rate {len(pairs) - sitting.state()['done']} pairs as {sitting.rater}")
        with ending_at_ctrl_c(True):
            while not sitting.is_over:
                time.sleep(0.2)
    run.deliver(summarise(ratings, pairs, notes))
