"""Likenesses kept from one call to the next, so that they are paid for once."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..models.model import Model
from .bitstream.fountain import MAX_SYMBOLS, SYMBOL

Folder = str | os.PathLike[str]

MAX_LIKENESSES = 64  # sent, and as many heard
MAX_FILE_BYTES = 2 * SYMBOL * MAX_SYMBOLS
DIGEST_BYTES = 16
RECALLED_QUARTERS = (4, 3, 2)  # of the string; a receiver may have missed the last call's end
RECALL_CHECK_BYTES = 3


@dataclass(frozen=True)
class StoredLikeness:
    base: bytes  # the intra frame's payload
    string: bytes  # its parts, in whole symbols


class LikenessStore:
    """One end's files. Those that are damaged, or of another model or other `settings`, count as absent."""

    def __init__(self, folder: Folder, role: str, model: Model, settings: str) -> None:
        self._folder, self._role = Path(folder), role
        self._key = hashlib.blake2s(settings.encode(), key=model.digest).digest()

    def newest(self) -> Iterator[StoredLikeness]:
        return filter(None, map(self._read, self._paths()))

    def find(self, base: bytes) -> StoredLikeness | None:
        return self._read(self._path(base))

    def save(self, likeness: StoredLikeness) -> None:
        """A call goes on even if its likeness cannot be kept."""
        contents = len(likeness.base).to_bytes(2) + likeness.base + likeness.string
        with suppress(OSError):
            handle, temporary = tempfile.mkstemp(".partial", dir=self._folder)
            try:
                with os.fdopen(handle, "wb") as file:
                    file.write(self._digest(contents) + contents)
                Path(temporary).replace(self._path(likeness.base))
            finally:
                Path(temporary).unlink(missing_ok=True)
            for path in self._paths()[MAX_LIKENESSES:]:
                path.unlink()

    def _digest(self, data: bytes) -> bytes:
        return hashlib.blake2s(data, digest_size=DIGEST_BYTES, key=self._key).digest()

    def _path(self, base: bytes) -> Path:
        return self._folder / f"{self._role}-{self._digest(base).hex()}.likeness"

    def _paths(self) -> list[Path]:
        """Newest first."""
        with suppress(OSError):
            return sorted(self._folder.glob(f"{self._role}-*.likeness"), key=os.path.getmtime, reverse=True)
        return []

    def _read(self, path: Path) -> StoredLikeness | None:
        with suppress(OSError), path.open("rb") as file:
            digest, contents = file.read(DIGEST_BYTES), file.read(MAX_FILE_BYTES)
            if digest == self._digest(contents):
                end = 2 + int.from_bytes(contents[:2])
                return StoredLikeness(contents[2:end], contents[end:])
        return None


def prepare_folder(folder: Folder) -> None:
    try:
        Path(folder).mkdir(0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ValueError(f"{folder}: likenesses cannot be kept there: {error.strerror}") from None


def recall_of(likeness: StoredLikeness) -> bytes:
    """The optional part by which a sender says that it goes on from this likeness."""
    symbols = len(likeness.string) // SYMBOL
    return symbols.to_bytes(2) + b"".join(check for _, check in _starts(likeness, symbols))


def recalled(likeness: StoredLikeness, recall: bytes) -> bytes:
    """The longest start of the stored string that the sender's recall vouches for."""
    checks = [recall[start : start + RECALL_CHECK_BYTES] for start in range(2, len(recall), RECALL_CHECK_BYTES)]
    starts = _starts(likeness, int.from_bytes(recall[:2]))
    return next((start for (start, check), given in zip(starts, checks, strict=False) if check == given), b"")


def _starts(likeness: StoredLikeness, symbols: int) -> Iterator[tuple[bytes, bytes]]:
    for quarters in RECALLED_QUARTERS:
        start = likeness.string[: symbols * quarters // 4 * SYMBOL]
        yield start, hashlib.blake2s(likeness.base + start, digest_size=RECALL_CHECK_BYTES).digest()
