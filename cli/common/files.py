"""Opening inputs and writing outputs, so that nothing is lost or left half written."""

import errno
import io
import os
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from ...models.folders import files_in

STANDARD = Path("-")
DECODED = ".decoded"  # marks a picture or a clip that face-decode left beside its stream
SIGNATURE_BYTES = 16  # enough to tell every kind of input from the others


class _Pipe(io.RawIOBase):
    """A pipe whose first read holds a whole signature, however the writer splits it. Later reads wait for no more."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream = stream
        self._started = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read1(len(buffer)) if self._started else self._stream.read(SIGNATURE_BYTES)
        self._started = True
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._stream.close()
        super().close()


def open_input(path: Path) -> io.BufferedReader:
    """A file, a named pipe or standard input. `peek` shows at least its signature."""
    if path == STANDARD:
        return io.BufferedReader(_Pipe(cast(io.BufferedReader, sys.stdin.buffer)))
    stream = path.open("rb")
    return stream if stream.seekable() else io.BufferedReader(_Pipe(stream))


def expand_folders(inputs: Sequence[Path], suffixes: Collection[str], kind: str) -> list[Path]:
    """The inputs, with each folder replaced by the files of this kind in it and below it."""
    paths = []
    for path in inputs:
        if path == STANDARD or not path.is_dir():
            paths.append(path)
        elif found := [file for file in files_in(path, suffixes) if not file.stem.endswith(DECODED)]:
            paths += found
        else:
            raise ValueError(f"{path} holds no {kind}")
    return paths


def make_output_folder(inputs: Sequence[Path], output: Path | None) -> None:
    """A folder goes to a folder, however few files it holds."""
    if output and not (output.suffix or is_stream(output)) and any(path.is_dir() for path in inputs):
        output.mkdir(exist_ok=True)


def output_paths(inputs: Sequence[Path], output: Path | None, namer: Callable[[Path], str]) -> list[Path]:
    """Where each input goes. `namer` gives an output's file name where `output` is a folder or was not given."""
    if output is not None and (output == STANDARD or not output.is_dir()):
        if len(inputs) > 1:
            raise ValueError(f"with {len(inputs)} inputs, -o must be an existing folder, and {output} is none")
        paths = [output]
    elif STANDARD in inputs:
        if output is not None or len(inputs) > 1:
            raise ValueError("standard input has no name to give its output: pass it alone, with -o FILE or -o -")
        paths = [STANDARD]
    else:
        paths = [(output or path.parent) / namer(path) for path in inputs]
    _refuse_clashes(inputs, paths)
    return paths


def _refuse_clashes(inputs: Sequence[Path], outputs: Sequence[Path]) -> None:
    def identity(path: Path) -> str:
        return os.path.realpath(path).casefold()  # on many disks, A.face and a.face are one file

    sources = {identity(path) for path in inputs if path != STANDARD}
    taken: dict[str, Path] = {}
    for source, target in zip(inputs, outputs, strict=True):
        key = identity(target)
        if key in sources:
            raise ValueError(f"{target} is an input, and would be replaced by an output")
        if key in taken:
            raise ValueError(f"{taken[key]} and {source} would both be written to {target}")
        taken[key] = source


def check_output(path: Path, force: bool) -> None:
    """Refuse now what could not be written after the work."""
    if path == STANDARD:
        return
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder")
    if path.is_file() and not force:
        raise FileExistsError(f"{path} exists; -f replaces it")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"the folder {path.parent} does not exist")


@contextmanager
def open_output(path: Path, force: bool) -> Iterator[BinaryIO]:
    """A file that takes its name only when the block ends well. Pipes and devices are written as they are."""
    check_output(path, force)
    if path == STANDARD:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif is_stream(path):
        with _naming(path), path.open("wb") as file:
            yield file
    else:
        target = path.resolve()
        partial = target.with_name(f".{os.urandom(6).hex()}.partial")
        try:
            with _naming(path, partial), partial.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
            check_output(path, force)
            partial.replace(target)
        finally:
            if partial.exists():
                partial.unlink()


def write_file(path: Path, data: bytes, force: bool) -> None:
    with open_output(path, force) as file:
        file.write(data)


def write_live(path: Path, chunks: Iterable[bytes], force: bool) -> None:
    """Write each chunk as it comes, so that the file is of use whenever it stops. No file is made before the first."""
    chunks = iter(chunks)
    if is_stream(path):
        with open_output(path, force) as stream:
            _write_each(stream, chunks)
    elif (first := next(chunks, None)) is not None:
        write_file(path, first, force)
        with _naming(path), path.open("ab") as file:
            _write_each(file, chunks)


def _write_each(file: BinaryIO, chunks: Iterable[bytes]) -> None:
    for chunk in chunks:
        file.write(chunk)
        file.flush()


def is_stream(path: Path) -> bool:
    """Whether this is a pipe or a device, which has no extension to go by and cannot be replaced."""
    return path == STANDARD or (path.exists() and not path.is_file() and not path.is_dir())


@contextmanager
def _naming(path: Path, partial: Path | None = None) -> Iterator[None]:
    """Make a full disk, or a refusal of the hidden partial file, name the file that the user asked for."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EFBIG) or (partial and error.filename == str(partial)):
            raise OSError(error.errno, os.strerror(error.errno or 0), str(path)) from error
        raise
