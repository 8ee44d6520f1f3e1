"""face-info: what a face stream holds."""

import json
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from .common import commands, files, options
from .common.batch import Outcome, end_batch, report, use_one_thread
from .common.printing import explain, printable
from .common.streams import MAX_HELD_BYTES, STREAM_SUFFIXES, open_stream, read_whole

WIDTH = 100
LABEL_WIDTH = 22
MAX_LISTED = 48


@commands.command("face-info")
@options.inputs("FILE...")
@options.as_json
@options.model
def main(inputs: tuple[Path, ...], as_json: bool, model_path: Path | None) -> None:
    """Print each stream's caption, pose, lighting and appearance parameters, and where its bytes went.

    A FILE may be a folder, or - for a pipe. With --json, each stream has one line.
    """
    use_one_thread()
    from ..codec import describe

    model = options.chosen_model(model_path)
    sources, failures = files.expand_folders(inputs, STREAM_SUFFIXES, ".face files"), 0
    named = len(sources) > 1 or sources != list(inputs)
    for source in sources:
        name = {"input": str(source)} if named else {}
        try:
            with open_stream(source) as stream:
                facts = name | describe(read_whole(stream, MAX_HELD_BYTES), model=model)
        except (ValueError, OSError) as error:
            report(Outcome(None, faults=[explain(error)]), source, source, quiet=False, as_json=as_json and named)
            failures += 1
        else:
            click.echo(json.dumps(facts) if as_json else "\n".join([*_lines(facts), *[""] * named]))
    end_batch(failures, len(sources))


def _lines(facts: Mapping[str, object], indent: str = "") -> Iterator[str]:
    for key, value in facts.items():
        label = indent + key.replace("_", " ")
        if isinstance(value, Mapping):
            yield label
            yield from _lines(value, indent + "  ")
        else:
            first, rest = f"{label} ".ljust(LABEL_WIDTH), " " * LABEL_WIDTH
            if isinstance(value, list):
                yield textwrap.fill(_shown(value), WIDTH, initial_indent=first, subsequent_indent=rest)
            else:
                yield first + printable(_shown(value))


def _shown(value: object) -> str:
    if isinstance(value, list):
        more = f" and {len(value) - MAX_LISTED} more (--json has all)" if len(value) > MAX_LISTED else ""
        return (" ".join(map(_shown, value[:MAX_LISTED])) or "none") + more
    if value is None:
        return "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{round(value, 3) + 0.0:g}" if isinstance(value, float) else str(value)
