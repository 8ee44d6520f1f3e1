"""face-info: what a face stream holds."""

import json
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from .common import commands, options
from .common.batch import use_one_thread
from .common.streams import MAX_HELD_BYTES, open_stream, read_whole

WIDTH = 100
LABEL_WIDTH = 22
MAX_LISTED = 48


@commands.command("face-info")
@click.argument("source", metavar="FILE", type=options.PATH)
@options.as_json
@options.model
def main(source: Path, as_json: bool, model_path: Path | None) -> None:
    """Print a stream's pose, lighting and appearance parameters, and where its bytes went."""
    use_one_thread()
    from ..codec import describe

    model = options.chosen_model(model_path)
    try:
        with open_stream(source) as stream:
            facts = describe(read_whole(stream, MAX_HELD_BYTES), model=model)
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from error
    click.echo(json.dumps(facts) if as_json else "\n".join(_lines(facts)))


def _lines(facts: Mapping[str, object], indent: str = "") -> Iterator[str]:
    for key, value in facts.items():
        label = indent + key.replace("_", " ")
        if isinstance(value, Mapping):
            yield label
            yield from _lines(value, indent + "  ")
        else:
            first, rest = f"{label} ".ljust(LABEL_WIDTH), " " * LABEL_WIDTH
            yield textwrap.fill(_shown(value), WIDTH, initial_indent=first, subsequent_indent=rest)


def _shown(value: object) -> str:
    if isinstance(value, list):
        more = f" and {len(value) - MAX_LISTED} more (--json has all)" if len(value) > MAX_LISTED else ""
        return (" ".join(map(_shown, value[:MAX_LISTED])) or "none") + more
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{round(value, 3) + 0.0:g}" if isinstance(value, float) else str(value)
