"""Where a recorder's files go, and what they are called: a folder, a named file with its siblings, or a pipe."""

import glob
import itertools
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from ..models.clip_writer import CLIP_SUFFIXES, SOUND_SUFFIXES
from ..models.pictures import SUFFIXES
from .log import Log
from .stream import Stream

CODED = ".face"


class Destination:
    """Keeps nothing."""

    log: Log | None = None

    def numbers(self) -> Iterator[int]:
        return itertools.count(1)

    def adopt(self, stream: Stream) -> None:
        """Before the stream's first file."""

    def keeps_coded(self, stream: Stream) -> bool:
        return False

    def format_for(self, stream: Stream) -> str | None:
        """The suffix of the stream's picture or clip; None if it gets none."""
        return None

    def reserve(self, stream: Stream, suffix: str) -> Path:
        """A name that nobody else will take."""
        raise NotImplementedError

    def open(self, path: Path) -> AbstractContextManager[BinaryIO]:
        """For a file that is of use whenever it stops."""
        return path.open("wb")

    def write(self, path: Path, data: bytes) -> None:
        """For a file that must be whole or not be there."""
        target = path.resolve()
        partial = target.with_name(f".{os.urandom(6).hex()}.partial")
        try:
            with partial.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def release(self, stream: Stream) -> None:
        """The stream's number needs no more holding: a file has it, or none will."""


class Folder(Destination):
    """Each stream as it came, its picture or clip, and a log. Receivers that share a folder never share a number."""

    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)
        if not os.access(path, os.W_OK):
            raise PermissionError(f"the folder {path} cannot be written to")
        self.path, self.log = path, Log(path)
        self._unused: set[int] = set()  # claimed for a receiver, whose stream has not come here yet

    def numbers(self) -> Iterator[int]:
        number = 0
        while True:
            number = max(number, self._highest()) + 1
            try:
                self._claim(number).touch(exist_ok=False)
            except FileExistsError:
                continue
            if self._highest() < number:  # or another receiver has claimed, used and released it since we looked
                self._unused.add(number)
                yield number
            else:
                self._claim(number).unlink()

    def adopt(self, stream: Stream) -> None:
        """A receiver that counts for itself would name files that are there already."""
        if stream.number not in self._unused:
            stream.number = next(self.numbers())
        self._unused.remove(stream.number)

    def keeps_coded(self, stream: Stream) -> bool:
        return True

    def format_for(self, stream: Stream) -> str:
        return _usual_format(stream)

    def reserve(self, stream: Stream, suffix: str) -> Path:
        return self.path / f"face-{stream.number:04}{suffix}"

    def release(self, stream: Stream) -> None:
        self._claim(stream.number).unlink(missing_ok=True)

    def _claim(self, number: int) -> Path:
        return self.path / f".face-{number:04}.claim"

    def _highest(self) -> int:
        """The log counts too: a number is not used again after its files are moved away."""
        assert self.log
        self.path.mkdir(parents=True, exist_ok=True)
        named = (re.match(r"face-(\d+)\.", name, re.ASCII) for name in os.listdir(self.path))  # noqa: PTH208
        return max([self.log.highest_number(), *(int(match[1]) for match in named if match)])


class NamedFile(Destination):
    """The first stream that fits gets the name, and the others get their number after it."""

    def __init__(self, path: Path, force: bool) -> None:
        if path.suffix.lower() not in (CODED, *SUFFIXES, *CLIP_SUFFIXES, *SOUND_SUFFIXES):
            raise ValueError(f"{path} is not named like a picture, a clip or a .face file; for a folder, write {path}/")
        if path.exists() and not force:
            raise FileExistsError(f"{path} exists; -f replaces it")
        if not path.parent.is_dir():
            raise FileNotFoundError(f"the folder {path.parent} does not exist")
        self._path, self._may_replace = path, force

    def numbers(self) -> Iterator[int]:
        stem = glob.escape(self._path.stem)
        return (number for number in itertools.count(1) if not any(self._path.parent.glob(f"{stem}-{number}.*")))

    def keeps_coded(self, stream: Stream) -> bool:
        return self._path.suffix.lower() == CODED or stream.outcome == "unreadable"

    def format_for(self, stream: Stream) -> str | None:
        suffix = self._path.suffix.lower()
        if suffix == CODED:
            return None
        keeps_last_face = stream.kind == "call" and suffix in SUFFIXES
        return suffix if keeps_last_face or _fits(suffix, stream) else _usual_format(stream)

    def reserve(self, stream: Stream, suffix: str) -> Path:
        first = self._path if suffix == self._path.suffix.lower() else self._path.with_suffix(suffix)
        if first == self._path and self._may_replace:
            self._may_replace = False
            return first
        later = (first.with_stem(f"{first.stem}-{number}") for number in itertools.count(stream.number))
        return next(name for name in itertools.chain([first], later) if _create(name))


class Pipe(Destination):
    """A pipe or a device, which takes one stream."""

    def __init__(self, target: Path | BinaryIO) -> None:
        self._target = target
        self._name = target if isinstance(target, Path) else Path("-")
        self._suffix = self._name.suffix.lower()
        self._taker: Stream | None = None

    def keeps_coded(self, stream: Stream) -> bool:
        return self._suffix == CODED and self._takes(stream)

    def format_for(self, stream: Stream) -> str | None:
        if self._suffix == CODED or not self._takes(stream):
            return None
        return self._suffix if _fits(self._suffix, stream) else ".png" if stream.kind == "photo" else ".y4m"

    def reserve(self, stream: Stream, suffix: str) -> Path:
        return self._name

    def open(self, path: Path) -> AbstractContextManager[BinaryIO]:
        return self._target.open("wb") if isinstance(self._target, Path) else nullcontext(self._target)

    def write(self, path: Path, data: bytes) -> None:
        with self.open(path) as file:
            file.write(data)
            file.flush()

    def _takes(self, stream: Stream) -> bool:
        self._taker = self._taker or stream
        return stream is self._taker


def destination_of(output: str | os.PathLike[str] | BinaryIO | None, force: bool) -> Destination:
    """A name with no extension, or with a slash at its end, is a folder, and is made."""
    if output is None:
        return Destination()
    if not isinstance(output, str | os.PathLike):
        return Pipe(output)
    path = Path(output)
    if path.exists() and not path.is_file() and not path.is_dir():
        return Pipe(path)
    if path.is_dir() or not path.suffix or os.fspath(output).endswith(("/", os.sep)):
        if path.is_file():
            raise NotADirectoryError(f"{path} is a file, not a folder")
        return Folder(path)
    return NamedFile(path, force)


def _fits(suffix: str, stream: Stream) -> bool:
    if stream.kind == "photo":
        return suffix in SUFFIXES
    return suffix in CLIP_SUFFIXES or (stream.has_voice and suffix in SOUND_SUFFIXES)


def _usual_format(stream: Stream) -> str:
    return ".png" if stream.kind == "photo" else ".mp4"


def _create(path: Path) -> bool:
    with suppress(FileExistsError):
        path.touch(exist_ok=False)
        return True
    return False
