"""Commands that end in one line and a non-zero exit, never in a traceback."""

import atexit
import errno
import gc
from collections.abc import Callable
from typing import Any

import click

from .printing import explain, say
from .signals import INTERRUPTED, unwinding_at_any_ending

FAILED = 1
DAMAGED = 3  # the output was written, but part of the input was lost


class Command(click.Command):
    def invoke(self, ctx: click.Context) -> Any:
        # Sweeping Numba's objects for cycles, on import and again on exit, would take a sixth of a photo's time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        try:
            with unwinding_at_any_ending():
                return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except (ValueError, OSError) as error:
            if isinstance(error, OSError) and error.errno == errno.EPIPE:
                raise  # the reader has gone, and click ends quietly
            say(f"{self.name}: {explain(error)}")
            ctx.exit(FAILED)


class Group(Command, click.Group):
    """The same for a command with subcommands."""


def command(name: str) -> Callable[[Callable[..., None]], Command]:
    return lambda function: click.command(name, Command, context_settings=_SETTINGS)(_version(function))


def group(name: str) -> Callable[[Callable[..., None]], Group]:
    return lambda function: click.group(name, Group, context_settings=_SETTINGS)(_version(function))


_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 120}
_version = click.version_option(package_name="facewire", message="facewire %(version)s")
