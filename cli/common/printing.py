"""Lines for the user. They go to standard error, which leaves standard output to data."""

import sys
import unicodedata
from contextlib import suppress

_JOINERS = "\u200c\u200d"  # which Persian and Indic names need


def printable(text: str) -> str:
    """Text, such as a file's name or a caption, that cannot steer the terminal."""
    return "".join(
        letter if letter.isprintable() or letter in _JOINERS or unicodedata.category(letter) == "Zs" else "?"
        for letter in text
    )


def say(text: str) -> None:
    with suppress(OSError):  # the terminal has closed, and there may be a recording to finish
        print(printable(text), file=sys.stderr, flush=True)  # click.echo would write through a progress bar


def explain(error: Exception) -> str:
    """An error as one line, without Python's "[Errno 2]"."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(str(error).splitlines())
