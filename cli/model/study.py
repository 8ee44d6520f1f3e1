"""The face-model commands that study a model: inspect, modes, sweep, curve, fit and match."""

from dataclasses import asdict, astuple
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...models.folders import PHOTO_SUFFIXES
from ..common import files, options
from ..common.batch import use_one_thread
from ..common.progress import progress_bars
from .output import save_drawing, show, show_json, show_table

if TYPE_CHECKING:
    from ...models.classical.study import Study

PARTS = ("shape", "texture", "combined")
LISTED_MODES = 20
ERROR_HEADS = ("texture MSE", "MSE in photo", "shape ME")


def _photos(ctx: click.Context, param: click.Parameter, paths: tuple[Path, ...]) -> tuple[Path, ...]:
    return tuple(files.expand_folders(paths, PHOTO_SUFFIXES, "photos"))


model_argument = click.argument("model_path", metavar="[FILE]", type=options.FILE, required=False)
photos_argument = click.argument(
    "paths", metavar="PHOTO...", type=click.Path(exists=True, path_type=Path), callback=_photos, nargs=-1, required=True
)
landmarks_option = click.option(
    "--landmarks",
    type=options.FILE,
    help="The photo's landmark file (default: one beside it, or else search for them).",
)
most_option = click.option("-k", type=click.IntRange(0), metavar="N", help="Stop at N parameters (default: all).")
drawing_option = click.option("-o", "--output", type=options.PATH, metavar="OUT", help="A picture or a video to draw.")


@click.command()
@model_argument
@options.as_json
def inspect(model_path: Path | None, as_json: bool) -> None:
    """Print a model's variance per mode and its size. Without FILE, the shipped model's."""
    from ...models.classical.study import SHARES
    from ...models.model import SHIPPED

    summary = _study(model_path).summary()
    summary["file_bytes"] = (model_path or SHIPPED).stat().st_size
    if as_json:
        show_json(summary)
        return
    show(
        "{landmarks} landmarks; a face of {face_size[0]}x{face_size[1]}, {pixels} pixels in {colour}; warp: {warp}; "
        "{known_faces} known faces".format(colour="grey" if summary["grey"] else "colour", **summary)
    )
    show("The codec has {shape} shape and {texture} texture modes".format(**summary["codec_modes"]))
    show(f"The file takes {summary['file_bytes']:,} bytes")
    if summary["base_bytes"] is None:
        show("It holds no classical models: the variances below follow from the priors of the codec's first modes")
    show("")
    listed = zip_longest(*(summary[part][:LISTED_MODES] for part in PARTS))
    show_table(["mode", *(f"{part} %" for part in PARTS)], [[number, *row] for number, row in enumerate(listed, 1)])
    show("")
    rows = [[f"modes for {share}%", *(summary["modes_needed"][part][share] for part in PARTS)] for share in SHARES]
    rows.append(["modes kept", *(len(summary[part]) for part in PARTS)])
    if summary["base_bytes"]:
        rows.append(["base data, bytes", *(f"{summary['base_bytes'][part]:,}" for part in PARTS)])
    show_table(["", *PARTS], rows)


@click.command()
@model_argument
@drawing_option
@click.option("--part", type=click.Choice(PARTS), default="combined", help="Whose modes to draw (default combined).")
@click.option("--count", type=click.IntRange(1, 60), default=4, metavar="N", help="How many modes (default 4).")
@options.force
def modes(model_path: Path | None, output: Path | None, part: str, count: int, force: bool) -> None:
    """Draw each mode from -3 to +3 standard deviations, as a sheet (by default modes.png) or a video."""
    from ...models.classical import sheets

    output = _target(output or Path("modes.png"), force, model_path)
    model = _study(model_path).appearance
    count = min(count, len(getattr(model, part).variances))
    save_drawing(
        output, force, lambda: sheets.modes_sheet(model, part, count), sheets.modes_video(model, part, count), 15
    )


@click.command()
@photos_argument
@options.model
@landmarks_option
@options.face
@most_option
@drawing_option
@options.as_json
@options.force
def sweep(
    paths: tuple[Path, ...],
    model_path: Path | None,
    landmarks: Path | None,
    face: int | None,
    k: int | None,
    output: Path | None,
    as_json: bool,
    force: bool,
) -> None:
    """Rebuild a face from ever more parameters, and print the errors; -o draws it.

    With several photos, print each one's errors at the last step; `curve` gives their mean at every step.
    """
    from ...models.classical import sheets, statistics

    _one_photo(paths, {"-o": output, "--landmarks": landmarks})
    if output:
        _target(output, force, model_path, *paths)
    study, measured = _study(model_path), []
    model = study.appearance
    for path in paths:
        photo = study.located(path, landmarks, face)
        swept = statistics.sweep_photo(model, photo, k, only_last=len(paths) > 1)
        measured += [(str(path), count, errors) for count, errors in swept.errors.items()]
    if output:
        picture = photo.load()
        frames = sheets.sweep_video(model, swept.faces, picture)
        save_drawing(output, force, lambda: sheets.sweep_sheet(model, swept.faces, swept.errors, picture), frames, 2)
    rows = [{"photo": name, "k": count, **asdict(errors)} for name, count, errors in measured]
    table = [list(row.values()) for row in rows]
    for name in statistics.STATISTICS if len(paths) > 1 else ():
        table.append([name, None, *astuple(statistics.statistic(name, [errors for *_, errors in measured]))])
    _report(output, as_json, rows, ["photo", "k", *ERROR_HEADS], table)


@click.command()
@photos_argument
@options.model
@most_option
@click.option("-o", "--output", type=options.PATH, metavar="OUT", help="A picture to plot it in.")
@options.as_json
@options.force
def curve(
    paths: tuple[Path, ...], model_path: Path | None, k: int | None, output: Path | None, as_json: bool, force: bool
) -> None:
    """Print the photos' mean errors against k, and the bytes that a stream of k parameters takes."""
    use_one_thread()
    from ...bench.k_curve import measure_curve
    from ...models.classical.sheets import curve_sheet
    from ...models.pictures import SUFFIXES, picture_bytes

    suffix = output.suffix.lower() if output and output != files.STANDARD else ".png"
    if suffix not in SUFFIXES:
        raise click.UsageError(f"The plot cannot be saved as '{suffix}': use .png.")
    if output:
        _target(output, force, model_path, *paths)
    with progress_bars() as progress:
        points = measure_curve(paths, model_path, k, progress)
    if output:
        sheet = curve_sheet({point.k: point.errors for point in points}, [point.bytes for point in points])
        files.write_file(output, picture_bytes(sheet, suffix), force)
    rows = [{"k": each.k, **asdict(each.errors), "bytes": each.bytes, "quality": each.quality} for each in points]
    _report(output, as_json, rows, ["k", *ERROR_HEADS, "bytes", "stream's dB"], [list(row.values()) for row in rows])


@click.command()
@photos_argument
@options.model
@options.face
@click.option("-o", "--output", type=options.PATH, metavar="OUT", help="A .pts file, a picture, or a folder for .pts.")
@options.as_json
@options.force
def fit(
    paths: tuple[Path, ...], model_path: Path | None, face: int | None, output: Path | None, as_json: bool, force: bool
) -> None:
    """Find the model's own landmarks in photos. A landmark file beside a photo serves only to print the error."""
    from ...models.classical.annotations import pts_text
    from ...models.classical.sheets import marked
    from ...models.classical.statistics import landmark_errors, median_errors
    from ...models.pictures import picture_bytes
    from ...models.training.photos import load_picture

    targets = files.output_paths(paths, output, lambda path: f"{path.stem}.pts") if output else []
    for target in targets:
        _target(target, force, model_path)
    study, rows, found, distances = _study(model_path), [], [], []
    for path in paths:
        points, error = study.fitted(path, face).landmarks_in_file(), None
        if (misses := landmark_errors(points, study.annotated(path))) is not None:
            distances.append(misses)
            error = float(misses.mean())
        found.append(points)
        rows.append({"photo": str(path), "mean_error": error, "landmarks": points.astype(float).round(3).tolist()})
    for path, points, target in zip(paths, found, targets, strict=False):
        if target == files.STANDARD or target.suffix.lower() == ".pts":
            files.write_file(target, pts_text(points).encode(), force)
        else:
            files.write_file(target, picture_bytes(marked(load_picture(path), points), target.suffix), force)
    table = [[row["photo"], len(points), row["mean_error"]] for row, points in zip(rows, found, strict=True)]
    if len(distances) > 1:
        of_photos, of_landmarks = median_errors(distances)
        table += [["median photo", None, of_photos], ["median landmark", None, of_landmarks]]
    _report(output, as_json, rows, ["photo", "landmarks", "error, px"], table)


@click.command()
@photos_argument
@options.model
@landmarks_option
@options.face
@click.option("--add", "name", metavar="NAME", help="Add each unknown face to the known ones, under this name.")
@click.option("-o", "--output", type=options.PATH, metavar="FILE", help="Where --add saves (default: over --model).")
@options.as_json
@options.force
def match(
    paths: tuple[Path, ...],
    model_path: Path | None,
    landmarks: Path | None,
    face: int | None,
    name: str | None,
    output: Path | None,
    as_json: bool,
    force: bool,
) -> None:
    """Print each picture's distance from face space, and the nearest known face or "unknown"."""
    from ...models.classical import matching
    from ...models.model import model_bytes

    _one_photo(paths, {"--landmarks": landmarks})
    target = _target(output, force, *paths) if output else model_path
    if name is None and output:
        raise click.UsageError("-o is for --add.")
    if name is not None and not (name.strip() and target):
        raise click.UsageError("--add needs a name, and -o FILE unless there is a --model to add to.")
    study, rows, table = _study(model_path), [], []
    known = study.known
    for path in paths:
        probe, result = study.recognised(path, known, landmarks, face)
        verdict = result.nearest if result.known else "unknown" if result.is_face else "not a face"
        added = bool(name) and result.is_face and not result.known
        if name and added:
            known, verdict = matching.with_face(known, name, probe), f"unknown, added as {name}"
        rows.append({"photo": str(path), **asdict(result), "added": added})
        table.append([path, result.distance, result.similarity, verdict])
    if target and (output or known is not study.known):
        files.write_file(target, model_bytes(study.knowing(known)), force or not output)
    _report(output, as_json, rows, ["photo", "from face space", "similarity", "match"], table)


def _study(model_path: Path | None) -> "Study":
    from ...models.classical.study import Study
    from ...models.model import load_model

    return Study(load_model(model_path))


def _one_photo(paths: tuple[Path, ...], given: dict[str, Path | None]) -> None:
    for option, value in given.items():
        if value and len(paths) > 1:
            raise click.UsageError(f"{option} takes one photo.")


def _target(output: Path, force: bool, *inputs: Path | None) -> Path:
    if any(path and output.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"{output} is an input, and would be replaced by an output")
    files.check_output(output, force)
    return output


def _report(output: Path | None, as_json: bool, rows: object, heads: list[str], table: list[list[Any]]) -> None:
    if output == files.STANDARD:
        return
    if as_json:
        show_json(rows)
    else:
        show_table(heads, table)
