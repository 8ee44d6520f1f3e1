"""What face-bench's reporting commands share: their options, their runner, and the writing of a report."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...models.workers import MAX_WORKERS, core_count
from ..common import options
from ..common.files import check_output, write_file
from ..common.printing import printable, say
from ..common.progress import progress_bars

if TYPE_CHECKING:
    from ...bench.contest import Contest
    from ...bench.jobs import Runner
    from ...bench.report import Report

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

every = click.option("--every", type=click.IntRange(1), default=1, metavar="N", help="Take only every Nth file.")
common = options.together(
    click.argument("folder", metavar="[DIR]", required=False, type=FOLDER),
    click.option(
        "-o",
        "--output",
        type=click.Path(file_okay=False, path_type=Path),
        default="face-bench",
        metavar="DIR",
        help="The folder for the report (default face-bench).",
    ),
    click.option("--quick", is_flag=True, help="Fewer faces and settings, for a first look."),
    options.quiet,
)
compared = options.together(
    options.region,
    options.model,
    click.option("--peer", "peers", multiple=True, metavar="NAME", help="Only this peer; may be repeated."),
    every,
    click.option(
        "--jobs", type=click.IntRange(1, MAX_WORKERS), metavar="N", help="Processes to use (default: one a core)."
    ),
)


@dataclass(frozen=True)
class Run:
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
    dists: bool = False

    @property
    def contest(self) -> "Contest":
        from ...bench.contest import Contest
        from ...bench.points import Conditions, Ours

        return Contest(Ours(self.model_path), Conditions(self.region, self.quick, self.dists), self.peers)

    @contextmanager
    def running(self) -> Iterator["Runner"]:
        from ...bench.jobs import Runner
        from ...bench.report import ENDINGS

        for ending in ENDINGS if self.output.is_dir() else ():
            check_output(self._path(ending), self.force)
        with progress_bars(self.quiet) as progress:
            yield Runner(self.output / "cache", self.jobs or core_count(), progress)

    def deliver(self, report: "Report") -> None:
        from rich.console import Console
        from rich.table import Column, Table

        self.output.mkdir(parents=True, exist_ok=True)
        for ending, data in report.files().items():
            write_file(self._path(ending), data, self.force)
        if self.quiet:
            return
        console = Console(markup=False, highlight=False)
        console.print(printable(report.verdict), end="\n\n", soft_wrap=True)
        for table in report.headline:
            columns = (Column(str(column), justify="right") for column in table.columns)
            printed = Table(table.corner, *columns, box=None)
            for name, row in table.rows.items():
                printed.add_row(printable(name), *map(table.text, row))
            console.print(printable(table.title), printed, "")
        for note in (*report.notes, f"wrote {self._path('.html')}, with .json and .csv beside it"):
            say(note)

    def _path(self, ending: str) -> Path:
        return self.output / f"{click.get_current_context().command.name}{ending}"
