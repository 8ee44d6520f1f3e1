"""The receiver's page: what is arriving, and under it all that has come."""

import mimetypes
import re
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from ...channel.endpoint import Endpoint
from ...codec import record
from ...link.destinations import CODED
from ...link.events import Event, FileArrived, FrameShown, PacketArrived, StreamEnded
from ...link.log import Entry, entry_of
from ...link.stream import Stream
from ...models.clips import open_clip
from ...models.pictures import RECONSTRUCTION, picture_bytes
from ..common.local_page import Reply, Views, json_reply, serve_page
from .feed import Feed, jpeg, page_files
from .station import Station

KEPT_STREAMS = 100  # in memory; a folder keeps all
_KEPT_BYTES = 2 << 20  # of each: two hours at 2400 bit/s
_SIGNAL_SECONDS = 2.0
_OUR_FILE = re.compile(r"face-\d+(\.face|\.png|\.mp4)")


@dataclass
class _Kept:
    stream: Stream
    coded: bytearray = field(default_factory=bytearray)


class Inbox:
    def __init__(self, station: Station, end: Endpoint, clock: Callable[[], float] = time.monotonic) -> None:
        self._receiver, self._log = station.receiver, station.recorder.destination.log
        self._end, self._saves, self._clock = end, station.saves, clock
        self._kept: dict[int, _Kept] = {}
        self._ended = 0
        self._feed = Feed(self._state)

    def serve(self, port: int) -> AbstractContextManager[str]:
        views: Views = {"/history": self._history, "/pictures/{number}": self._picture, "/files/{name}": self._file}
        return serve_page({**page_files("inbox.html"), **views}, port=port, sockets={"/feed": self._feed.talk})

    def take(self, event: Event) -> None:
        kept = self._kept.setdefault(event.stream.number, _Kept(event.stream))
        match event:
            case FileArrived(_, data, _):
                kept.coded += data
            case PacketArrived(_, packet, _) if len(kept.coded) < _KEPT_BYTES:
                kept.coded += (b"" if kept.coded else packet[:1]) + record(packet)
            case FrameShown(stream, frame, _):
                self._feed.show(stream.number, frame.picture, frame.sound)
            case StreamEnded():
                self._ended += 1
                over = [number for number, each in self._kept.items() if each.stream.transmission.ending]
                for number in over[:-KEPT_STREAMS]:
                    del self._kept[number]

    def _state(self) -> dict[str, Any]:
        now, receiver = self._clock(), self._receiver
        arriving = [stream for stream in receiver.streams if not stream.transmission.ending]
        arriving.sort(key=lambda stream: (stream.transmission.is_stalled(now), stream.kind != "call", -stream.number))
        return {
            "place": self._end.transport.name,
            "connected": self._end.transport.connected,
            "keyed": not self._end.framing.allows_bare,
            "saves": self._saves,
            "now": time.time(),
            "accepted": receiver.accepted,
            "rejected": receiver.rejected,
            "later": receiver.from_later_versions,
            "folder": self._log and str(self._log.path.parent),
            "history": [self._ended, self._log and str(self._log.version())],
            "arriving": [_arriving(stream, now) for stream in arriving],
        }

    def _history(self) -> Reply:
        kept = (each for each in self._kept.copy().values() if each.stream.transmission.ending)
        entries = {each.stream.number: _remembered(each) for each in kept}
        for entry in self._log.entries() if self._log else ():
            if entry.get("outcome") != "receiving" or entry["number"] not in entries:
                entries[entry["number"]] = {**entry, "files": _our_files(entry)}
        return json_reply([entries[number] for number in sorted(entries, reverse=True)])

    def _picture(self, number: str) -> Reply:
        """A photo, a running call's newest frame, or a frame that stands for a clip."""
        kept = self._kept.get(int(number))
        entry = next((each for each in (self._log.entries() if self._log else ()) if each["number"] == int(number)), {})
        if kept and kept.stream.picture is not None and not (kept.stream.transmission.ending and entry.get("face_at")):
            return Reply(jpeg(kept.stream.picture), "image/jpeg")
        for name in _our_files(entry):
            if name.endswith(".png"):
                return self._file(name)
            if name.endswith(".mp4") and self._log and isinstance(face_at := entry.get("face_at"), float):
                return Reply(_poster(self._log.path.with_name(name), face_at), "image/jpeg")
        raise FileNotFoundError

    def _file(self, name: str) -> Reply:
        if not (match := _OUR_FILE.fullmatch(name)):
            raise FileNotFoundError
        kept = self._kept.get(int(re.sub(r"\D", "", Path(name).stem)))
        if self._log and (path := self._log.path.with_name(name)).is_file():
            data = path.read_bytes()
        elif kept and match[1] == CODED:
            data = bytes(kept.coded)
        elif kept and match[1] == ".png" and kept.stream.picture is not None:
            data = picture_bytes(kept.stream.picture, ".png", RECONSTRUCTION, caption=kept.stream.caption)
        else:
            raise FileNotFoundError
        return Reply(data, mimetypes.guess_type(name)[0] or "application/octet-stream", download=name)


def _arriving(stream: Stream, now: float) -> Entry:
    transmission = stream.transmission
    figures = {"pieces": transmission.pieces, "packets": transmission.packets, "lost": transmission.lost}
    status = stream.status(now)
    if status == "stale" and now - transmission.heard < _SIGNAL_SECONDS:
        status = "frozen"
    return entry_of(stream, status=status, has_voice=stream.has_voice, **figures)


def _remembered(kept: _Kept) -> Entry:
    suffixes = [".png"] * (kept.stream.picture is not None) + [CODED] * bool(kept.coded)
    return entry_of(kept.stream, (Path(f"face-{kept.stream.number:04}{suffix}") for suffix in suffixes))


def _our_files(entry: Entry) -> list[str]:
    return [name for name in entry.get("files", ()) if isinstance(name, str) and _OUR_FILE.fullmatch(name)]


@lru_cache(maxsize=256)
def _poster(path: Path, second: float) -> bytes:
    with open_clip(path) as clip:
        (picture,) = deque(islice(clip, round(second * clip.fps) + 1), maxlen=1)
    return jpeg(picture)
