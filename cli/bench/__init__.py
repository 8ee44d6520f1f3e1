"""face-bench: measure the codec beside its peers, and write the report."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files as package_files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...models.workers import MAX_WORKERS, core_count
from ..common import commands, options
from ..common.batch import use_one_thread
from ..common.files import check_output, write_file
from ..common.printing import say
from ..common.progress import progress_bars
from ..common.signals import ending_at_ctrl_c
from .modems import modems

if TYPE_CHECKING:
    from ...bench.compression import Settings
    from ...bench.jobs import Runner
    from ...bench.report import Report

QUICK_PHOTOS = 3
RATED_PHOTOS = 6
REPORT_SUFFIXES = (".html", ".json", ".csv")

Callback = Callable[..., None]


def _pattern(_context: click.Context, _option: click.Parameter, text: str | None) -> re.Pattern[str] | None:
    try:
        return None if text is None else re.compile(text)
    except re.error as error:
        raise click.BadParameter(f"{error}.") from None


_common = options.together(
    click.argument(
        "folder", metavar="[DIR]", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path)
    ),
    click.option(
        "-o",
        "--output",
        type=click.Path(file_okay=False, path_type=Path),
        default="face-bench",
        metavar="DIR",
        help="The folder for the report (default face-bench).",
    ),
    click.option("--quick", is_flag=True, help="Fewer faces and settings: under two minutes."),
    options.quiet,
)
_compared = options.together(
    options.region,
    options.model,
    click.option("--peer", "peers", multiple=True, metavar="NAME", help="Only this peer; may be repeated."),
    click.option("--every", type=click.IntRange(1), default=1, metavar="N", help="Take only every Nth file."),
    click.option(
        "--jobs", type=click.IntRange(1, MAX_WORKERS), metavar="N", help="Processes to use (default: one a core)."
    ),
)


@dataclass(frozen=True)
class _Run:
    """The options that the subcommands share."""

    folder: Path | None
    output: Path
    quick: bool
    quiet: bool
    force: bool = True
    region: Any = "portrait"
    model_path: Path | None = None
    peers: tuple[str, ...] = ()
    every: int = 1
    jobs: int | None = None

    @property
    def settings(self) -> "Settings":
        from ...bench.compression import Settings
        from ...bench.points import Ours

        return Settings(Ours(self.model_path), self.region, self.quick, self.peers)

    @contextmanager
    def running(self) -> Iterator["Runner"]:
        from ...bench.jobs import Runner

        for suffix in REPORT_SUFFIXES if self.output.is_dir() else ():
            check_output(self._path(suffix), self.force)
        with progress_bars(self.quiet) as progress:
            yield Runner(self.output / "cache", self.jobs or core_count(), progress)

    def deliver(self, report: "Report") -> None:
        from rich.console import Console
        from rich.table import Column, Table

        self.output.mkdir(parents=True, exist_ok=True)
        for suffix, data in report.files().items():
            write_file(self._path(suffix), data, self.force)
        if self.quiet:
            return
        for table in report.headline:
            columns = (Column(str(column), justify="right") for column in table.columns)
            printed = Table(table.corner, *columns, box=None)
            for name, row in table.rows.items():
                printed.add_row(name, *map(table.text, row))
            Console(markup=False, highlight=False).print(table.title, printed, "")
        for note in (*report.notes, f"wrote {self._path('.html')}, with .json and .csv beside it"):
            say(note)

    def _path(self, suffix: str) -> Path:
        return self.output / f"{click.get_current_context().command.name}{suffix}"


@commands.group("face-bench")
def main() -> None:
    """Measure facewire beside other codecs, on the photos or clips in DIR or else on the demo's samples.

    Each command writes an HTML report with JSON and CSV beside it. A run that was stopped resumes.
    """
    use_one_thread()


main.add_command(modems)


@main.command()
@_common
@_compared
@click.option("--identity", is_flag=True, help="Add a face recogniser's distance (needs the identity extra).")
@click.option(
    "--person",
    callback=_pattern,
    metavar="REGEX",
    help="Also match people across photos: the part of a name that says who it shows, such as '^[0-9]+'.",
)
@options.force
def stills(identity: bool, person: re.Pattern[str] | None, **shared: Any) -> None:
    """Photos from 24 to 2000 bytes, and a sweep over k."""
    from ...bench.compression import STILLS, compare, describe_originals
    from ...bench.subjects import load_photos

    run = _Run(**shared)
    with run.running() as runner:
        photos = load_photos(run.folder, runner.progress, QUICK_PHOTOS if run.quick else None, run.every)
        known = load_photos(run.folder, runner.progress) if person else photos
        gallery = describe_originals(known.usable, person, runner) if identity or person else None
        report = compare(STILLS, photos, run.settings, runner, gallery)
    run.deliver(report)


@main.command()
@_common
@_compared
@options.force
def video(**shared: Any) -> None:
    """Clips from 300 to 9600 bit/s, every codec in low delay."""
    from ...bench.compression import VIDEO, compare
    from ...bench.subjects import load_clips

    run = _Run(**shared)
    with run.running() as runner:
        report = compare(VIDEO, load_clips(run.folder, runner.progress, run.quick, run.every), run.settings, runner)
    run.deliver(report)


@main.command()
@_common
@_compared
@click.option(
    "--link", "links", multiple=True, metavar="PROFILE", help="Only this profile or TOML file; may be repeated."
)
@options.force
def link(links: tuple[str, ...], **shared: Any) -> None:
    """Calls over each simulated radio, at 0 to 30% loss."""
    from ...bench.calls import compare_calls
    from ...bench.subjects import load_clips
    from ...channel.profiles import load_profile

    run, profiles = _Run(**shared), [load_profile(name) for name in links]
    with run.running() as runner:
        clips = load_clips(run.folder, runner.progress, run.quick, run.every)
        report = compare_calls(clips, profiles, run.settings, runner)
    run.deliver(report)


@main.command()
@_common
@options.force
def speed(**shared: Any) -> None:
    """Time and memory of the commands and the API. DIR needs photos and a clip."""
    from ...bench.speed import BATCH, time_everything
    from ...bench.subjects import load_clips, load_photos

    run = _Run(**shared)
    with run.running() as runner:
        photos, clips = (
            load_photos(run.folder, runner.progress, BATCH),
            load_clips(run.folder, runner.progress, run.quick, most=1),
        )
        report = time_everything(photos, clips, run.quick, runner.progress)
    run.deliver(report)


@main.command()
@_common
@_compared
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="The page's port (default: any).")
def rate(port: int, **shared: Any) -> None:
    """Rate decoded photos on a local page, blind.

    Ratings are added to ratings.csv, and the report sums up all that it holds. Ctrl-C ends a sitting early.
    """
    from ...bench.opinion import Sitting, make_pairs, summarise
    from ...bench.subjects import load_photos
    from ..common.local_page import Reply, json_reply, serve_page

    run = _Run(**shared)
    with run.running() as runner:
        photos = load_photos(run.folder, runner.progress, 1 if run.quick else RATED_PHOTOS, run.every)
        pairs, notes = make_pairs(photos, run.settings, runner)
    ratings = run.output / "ratings.csv"
    sitting = Sitting(pairs, ratings)
    page = package_files(__package__).joinpath("rating.html").read_bytes()
    views = {"/": lambda: Reply(page), "/state": lambda: json_reply(sitting.state())}
    with serve_page(views, {"/rate": lambda request: json_reply(sitting.rate(request))}, port) as url:
        say(f"open {url} to rate {len(pairs)} pairs")
        with ending_at_ctrl_c(True):
            while not sitting.is_over:
                time.sleep(0.2)
    run.deliver(summarise(ratings, notes))
