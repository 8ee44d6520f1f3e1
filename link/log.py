"""A folder's log.jsonl: one JSON object for each stream."""

import json
import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from .stream import Stream

Entry = dict[str, Any]

LOG_NAME = "log.jsonl"
_TAIL = 1 << 15
_ROOM = 800  # spaces after an unfinished stream's object: enough for its caption, files and problem


def entry_of(stream: Stream, files: Iterable[Path] = (), /, **more: object) -> Entry:
    transmission = stream.transmission
    return {
        "number": stream.number,
        "time": _iso(stream.time),
        "sender": stream.sender,
        "caption": stream.caption,
        "kind": stream.kind,
        "files": [path.name for path in files],
        "callsign": transmission.callsign,
        "origin": transmission.origin,
        "keyed": transmission.keyed,
        "liveness": transmission.liveness,
        "outcome": stream.outcome,
        "last_heard": _iso(stream.last_heard),
        "problem": stream.problem,
        **more,
    }


class Log:
    """Lines are only added, or changed where they stand, so several receivers and their readers need no lock."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / LOG_NAME
        self._unfinished: dict[int, tuple[int, bytes]] = {}  # where each one's line starts, and that line
        self._read: tuple[object, list[Entry]] = None, []

    def write(self, entry: Entry, *, final: bool) -> None:
        """Until an entry is final, a later one with its number takes its place."""
        line = _line(entry)
        start, old = self._unfinished.pop(entry["number"], (0, b""))
        if len(line) <= len(old) and self._replace(start, old, line.ljust(len(old))):
            line = line.ljust(len(old))
        else:
            line = line if final else line + b" " * _ROOM
            start = self._append(line)
        if not final:
            self._unfinished[entry["number"]] = start, line

    def entries(self) -> list[Entry]:
        """In the order of their numbers. Lines that are torn, or not ours, are passed over."""
        if (version := self.version()) != self._read[0]:
            lines = self.path.read_bytes().splitlines() if version else []
            found = {entry["number"]: entry for entry in map(_parsed, lines) if entry}
            self._read = version, [found[number] for number in sorted(found)]
        return self._read[1]

    def highest_number(self) -> int:
        """From the log's end, where it is however long the log has grown."""
        try:
            with self.path.open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - _TAIL, 0))
                return max((entry["number"] for entry in map(_parsed, file) if entry), default=0)
        except FileNotFoundError:
            return 0

    def version(self) -> tuple[int, int] | None:
        """Changes whenever the log does."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_mtime_ns, status.st_size

    def _append(self, line: bytes) -> int:
        with self.path.open("a+b", buffering=0) as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            after_a_torn_line = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * after_a_torn_line + line + b"\n")
            os.fsync(file.fileno())
            return file.tell() - len(line) - 1

    def _replace(self, start: int, old: bytes, new: bytes) -> bool:
        """False if someone has moved or edited the log meanwhile."""
        if not self.path.exists():
            return False
        with self.path.open("r+b", buffering=0) as file:
            file.seek(start)
            if file.read(len(old)) != old:
                return False
            file.seek(start)
            file.write(new)
        return True


def _iso(time: datetime) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def _line(entry: Entry) -> bytes:
    """Any script stays readable, and nothing in it can steer the terminal that shows the log."""
    text = json.dumps(entry, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in text).encode()


def _parsed(line: bytes) -> Entry | None:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    is_ours = isinstance(entry, dict) and type(entry.get("number")) is int and isinstance(entry.get("files"), list)
    return entry if is_ours else None
