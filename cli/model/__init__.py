"""face-model: build appearance models, and study them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..common import commands, files, options
from ..common.printing import say
from ..common.progress import Report, progress_bars
from . import study
from .output import show, show_json, show_table

if TYPE_CHECKING:
    from ...models.model import Model

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
CLASSICAL = ("grey", "level", "variance", "warp", "robust", "weights", "no_annotations")

folder_argument = click.argument("folder", metavar="DIR", type=FOLDER)
grey_option = click.option("--grey", is_flag=True, help="Model grey levels, not colour.")
level_option = click.option(
    "--level", type=click.IntRange(1, 6), default=1, metavar="N", help="Gaussian pyramid level; each halves the size."
)


@commands.group("face-model")
def main() -> None:
    """Build appearance models from your own photos, and study them or the shipped one."""


for command in (study.inspect, study.modes, study.sweep, study.curve, study.fit, study.match):
    main.add_command(command)


@main.command()
@folder_argument
@click.option("-o", "--output", type=options.PATH, metavar="FILE", required=True, help="The model file to write.")
@grey_option
@level_option
@click.option(
    "--variance",
    type=options.Number(0, 100, min_open=True),
    default=100,
    metavar="P",
    help="The share of variance to keep, as 98 or 0.98 (default: all).",
)
@click.option(
    "--warp",
    type=click.Choice(["affine", "tps", "rbf", "field", "mesh", "none"]),
    default="affine",
    help="Piecewise affine (default), thin-plate, radial basis, Beier-Neely, Smythe's two-pass, or plain eigenfaces.",
)
@click.option("--robust", is_flag=True, help="Robust PCA: discount outlying pixels, such as glare or a hand.")
@click.option(
    "--weights",
    type=click.Choice(["variance", "displacement"]),
    default="variance",
    help="Weigh shape against texture by equal variance (default), or by each mode's effect on the texture.",
)
@click.option("--only", multiple=True, metavar="PATTERN", help="Use only photos with such names, as '*-1m'.")
@click.option("--leave-out", multiple=True, metavar="PATTERN", help="Leave out photos with such names.")
@click.option("--no-annotations", is_flag=True, help="Ignore landmark files, and find the landmarks.")
@click.option("--extend", is_flag=True, help="Teach the shipped model these people, who then cost fewer bytes.")
@click.option(
    "--resume", type=options.PATH, metavar="FOLDER", help="Run model 2's recipe, with its checkpoints in FOLDER."
)
@click.option(
    "--updates", type=click.IntRange(1), metavar="N", help="With --resume: train the head filter until update N."
)
@options.force
@options.quiet
def build(
    folder: Path,
    output: Path,
    extend: bool,
    resume: Path | None,
    updates: int | None,
    force: bool,
    quiet: bool,
    **chosen: Any,
) -> None:
    """Build a model from the photos in DIR, with their ASF, PTS or MAT landmarks if they have any.

    A DIR that holds portraits/ and clips/ is trained by model 1's own recipe, video included, or by model 2's.
    """
    files.check_output(output, force)
    full = not extend and (folder / "portraits").is_dir() and (folder / "clips").is_dir()
    if (resume and not full) or (updates and not resume):
        raise click.UsageError("--updates needs --resume, which needs a folder of portraits/ and clips/")
    if extend:
        _refuse(CLASSICAL, "--extend")
    elif full:
        _refuse((*CLASSICAL, "only", "leave_out"), "a folder of portraits/ and clips/")

    from ...models.model import model_bytes, shipped_model

    base = None
    with progress_bars(quiet) as progress:
        if resume:
            from ...models.training.head_recipe import BASE_MODEL, Effort, train_head_model

            effort, base = Effort(updates or Effort.filter_updates), BASE_MODEL
            model, account = (
                train_head_model(shipped_model(base), folder, resume, effort, progress),
                "portraits and clips",
            )
        elif full:
            from ...models.training.recipe import train_full_model

            model, account = train_full_model(folder, progress=progress), "portraits and clips"
        else:
            model, account = _from_photos(folder, extend, progress, **chosen)
    data = model_bytes(model, base)
    files.write_file(output, data, force)
    if not quiet:
        say(f"{output}: {len(data) / 1e6:.1f} MB from {account}")


def _from_photos(
    folder: Path,
    extend: bool,
    progress: Report,
    only: tuple[str, ...],
    leave_out: tuple[str, ...],
    no_annotations: bool,
    variance: float,
    **recipe: Any,
) -> tuple["Model", str]:
    from ...models.training.photos import gather

    annotations = not (extend or no_annotations)
    photos = gather(folder, only=only, leave_out=leave_out, use_annotations=annotations, note=say, progress=progress)
    if extend:
        from ...models.model import load_model
        from ...models.training.roster import extended, people_of

        people = people_of(photos, folder)
        listing = ", ".join(f"{name} ({len(theirs)})" for name, theirs in people.items())
        return extended(load_model(), people, progress), f"{len(photos)} photos of {len(people)} people: {listing}"

    from ...models.classical.building import Recipe
    from ...models.classical.study import build_model

    model = build_model(
        photos, folder, Recipe(variance=variance * 100 if variance <= 1 else variance, **recipe), progress
    )
    return model, f"{len(photos)} photos with {len(photos[0].landmarks)} landmarks"


def _refuse(names: tuple[str, ...], reason: str) -> None:
    context = click.get_current_context()
    for name in names:
        if context.get_parameter_source(name) != click.core.ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name.replace('_', '-')} does not apply to {reason}.")


@main.command()
@folder_argument
@click.option("--test", multiple=True, metavar="PATTERN", help="The photos to test on (default: every fifth).")
@grey_option
@level_option
@options.as_json
def warps(folder: Path, test: tuple[str, ...], grey: bool, level: int, as_json: bool) -> None:
    """Compare the warps' speed and error on the photos in DIR, some kept back from training."""
    from dataclasses import asdict

    from ...models.classical.building import Recipe
    from ...models.classical.comparison import COUNTS, compare_warps
    from ...models.classical.study import meshed
    from ...models.training.photos import gather, matches

    with progress_bars() as progress:
        photos = [meshed(photo) for photo in gather(folder, note=say, progress=progress)]
        tests = [photo for photo in photos if matches(photo.path, folder, test)] if test else photos[::5]
        if not tests:
            raise ValueError(f"no photo in {folder} is there to test on")
        kept_back = {photo.path for photo in tests}
        training = [photo for photo in photos if photo.path not in kept_back]
        results = compare_warps(training, tests, Recipe(grey=grey, level=level), progress)
    if as_json:
        show_json([asdict(result) for result in results])
        return
    show(f"Mean square errors in {len(tests)} photos, after training on {len(training)} others")
    heads = [f"{kind} k={k}" for kind in ("eigenfaces", "combined") for k in COUNTS]
    show_table(
        ["warp", "ms in", "ms out", "round trip", *heads],
        [
            [r.warp, r.sample_ms, r.paint_ms, r.round_trip, *r.eigenfaces.values(), *r.combined.values()]
            for r in results
        ],
    )


@main.command()
@folder_argument
@options.as_json
def roster(folder: Path, as_json: bool) -> None:
    """Measure what `build --extend` saves on the people in DIR, and what it does to strangers."""
    from dataclasses import asdict

    from ...bench.roster import measure_roster

    with progress_bars() as progress:
        result = measure_roster(folder, progress)
    if as_json:
        show_json(asdict(result))
        return
    show(f"The last photo of each of {result.people} people, face region, with and without a roster of their others")
    show_table(
        ["bytes", "recognised", "shipped dB", "roster dB", "bytes saved, %"],
        [[*asdict(row).values()] for row in result.savings],
    )
    show(f"Strangers' photos started from a member: {result.mistaken} of {result.stranger_photos}")
    without, with_roster = result.nearest_member
    show(
        f"A decoded stranger's identity distance to the nearest member: {without:.3f} shipped, {with_roster:.3f} roster"
    )
