"""The options that several commands share."""

import math
import os
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from ...models.model import Model

MIN_SIZE = 16

Function = TypeVar("Function", bound=Callable[..., Any])


class Number(click.FloatRange):
    """A range that also refuses "nan", which passes every comparison."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


class Location(click.Path):
    """A path or "-". It is not checked here, so that one bad file does not stop a batch."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        will_be_made = ctx is not None and any(path.is_dir() for path in ctx.params.get("inputs", ()))
        if str(value).endswith(("/", os.sep)) and not (Path(value).is_dir() or will_be_made):  # Path drops the slash
            self.fail(f"the folder {value} does not exist.", param, ctx)
        return Path(value)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    """Several options as one decorator."""

    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _output_rate(ctx: click.Context, param: click.Parameter, fps: int | None) -> int | None:
    if fps is None:
        return None
    from ...codec.decoder.video_file import OUTPUT_RATES

    return int(click.IntRange(OUTPUT_RATES[0], OUTPUT_RATES[-1]).convert(fps, param, ctx))


PATH = Location()
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def inputs(metavar: str, required: bool = True) -> Callable[[Function], Function]:
    """Files, folders or "-". They are parsed first, since -o may name a new folder only if they hold one."""
    return click.argument("inputs", metavar=metavar, nargs=-1, required=required, type=PATH, is_eager=True)


output = click.option("-o", "--output", type=PATH, metavar="OUT", help="A file, an existing folder, or - for a pipe.")
budget = click.option(
    "--bytes", "budget", type=click.IntRange(24, 4000), metavar="N", help="A photo's most bytes (default 231)."
)
bitrate = click.option(
    "--bitrate", type=click.IntRange(100, 64000), metavar="N", help="A video's most bit/s (default 2400)."
)
k = click.option("-k", type=click.IntRange(0), metavar="N", help="Send at most N appearance parameters.")
fps = click.option("--fps", type=click.IntRange(1, 30), metavar="N", help="Frames per second to send (default 10).")
expect_loss = click.option(
    "--expect-loss", type=Number(0, 0.9), metavar="P", help="Make video for a link that loses this share of packets."
)
region = click.option(
    "--region",
    type=click.Choice(["portrait", "head", "face"]),
    default="portrait",
    help="portrait (default) is the whole picture; head spends nothing on the background, face nothing on the hair.",
)
voice = click.option("--voice", is_flag=True, help="Send the sound too, as speech.")
caption = click.option("--caption", metavar="TEXT", help="Up to 80 bytes of text, such as a name, inside the budget.")
remember = click.option(
    "--remember",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Keep likenesses here, so that the next call between the same two ends starts sharp.",
)
crop = click.option("--no-crop", "crop", flag_value=False, default=True, help="Keep the input's own framing.")
face = click.option("--face", type=click.IntRange(1), metavar="N", help="Which face of a group photo to code.")
camera = click.option(
    "--camera",
    type=click.IntRange(0, 99),
    is_flag=False,
    flag_value=0,
    metavar="[N]",
    help="Take video from a camera (the first, or number N) until Ctrl-C.",
)
output_fps = click.option(
    "--fps", type=int, callback=_output_rate, metavar="N", help="Interpolate video to this many frames a second."
)
size = click.option(
    "--size",
    type=click.IntRange(MIN_SIZE, 4096),
    default=256,
    metavar="N",
    help="The longer side in pixels (default 256).",
)
model = click.option(
    "--model",
    "model_path",
    type=FILE,
    help="A model from `face-model build`, in place of the shipped one.",
)
text = click.option("--text", is_flag=True, help="The stream is Base64, for chat and QR codes.")
force = click.option("-f", "--force", is_flag=True, help="Replace existing files.")
quiet = click.option("-q", "--quiet", is_flag=True, help="Print only what went wrong.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def chosen_model(path: Path | None) -> "Model | None":
    """The model that --model names, read once per process. None leaves the codec to pick among the shipped ones."""
    return _read_model(path.resolve(), path.stat().st_mtime_ns) if path else None


@lru_cache(maxsize=1)
def _read_model(path: Path, _changed_at: int) -> "Model":
    from ...models.model import load_model

    return load_model(path)


def refuse(given: Mapping[str, object], kind: str) -> None:
    """Refuse any of these options that was given, since they mean nothing for this kind of input."""
    sized_by = {"photo": "--bytes", "video": "--bitrate"}
    for name, value in given.items():
        if value is not None:
            hint = f"; its size is set by {sized_by[kind]}" if kind in sized_by and name in sized_by.values() else ""
            raise ValueError(f"{name} does not apply to a {kind}{hint}")
