"""What all the commands share: their options, and how they end when something goes wrong."""

import atexit
import errno
import gc
import math
import os
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from ...models.model import Model

INTERRUPTED = 130  # as a shell reports Ctrl-C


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
        if str(value).endswith(("/", os.sep)) and not Path(value).is_dir():  # Path would drop the slash
            self.fail(f"the folder {value} does not exist.", param, ctx)
        return Path(value)


PATH = Location()

output = click.option("-o", "--output", type=PATH, metavar="OUT", help="A file, an existing folder, or - for a pipe.")
budget = click.option(
    "--bytes", "budget", type=click.IntRange(24, 4000), metavar="N", help="A photo's most bytes (default 233)."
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
    type=click.Choice(["portrait", "face"]),
    default="portrait",
    help="portrait (default) adds hair, neck and background; face spends nothing outside the face.",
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
size = click.option(
    "--size", type=click.IntRange(16, 4096), default=256, metavar="N", help="The longer side in pixels (default 256)."
)
model = click.option(
    "--model",
    "model_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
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


def printable(text: str) -> str:
    """Text, such as a file's name, that cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def say(text: str) -> None:
    """Print a line on standard error, which leaves standard output to data."""
    print(printable(text), file=sys.stderr, flush=True)  # click.echo would write through a progress bar


def explain(error: Exception) -> str:
    """An error as one line, without Python's "[Errno 2]"."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(str(error).splitlines())


def ending_at_ctrl_c(live: bool) -> AbstractContextManager[None]:
    """Ctrl-C is how a live recording ends, so there it only ends the block."""
    return suppress(KeyboardInterrupt) if live else nullcontext()


class Command(click.Command):
    """A command that ends in one line and a non-zero exit, never in a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        # Sweeping Numba's objects for cycles, on import and again on exit, would take a sixth of a photo's time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        # Being terminated then unwinds like Ctrl-C, which removes unfinished files.
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except (ValueError, OSError) as error:
            if isinstance(error, OSError) and error.errno == errno.EPIPE:
                raise  # the reader has gone, and click ends quietly
            say(f"{self.name}: {explain(error)}")
            ctx.exit(1)
        finally:
            signal.signal(signal.SIGTERM, previous)


class Group(Command, click.Group):
    """The same for a command with subcommands."""


def command(name: str) -> Callable[[Callable[..., None]], Command]:
    return lambda function: click.command(name, Command, context_settings=_SETTINGS)(_version(function))


def group(name: str) -> Callable[[Callable[..., None]], Group]:
    return lambda function: click.group(name, Group, context_settings=_SETTINGS)(_version(function))


_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 120}
_version = click.version_option(package_name="facewire", message="facewire %(version)s")
