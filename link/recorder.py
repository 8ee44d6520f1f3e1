"""Saves what a receiver hears, so that all that has come is kept however the program ends."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
from PIL import Image, ImageOps

from ..codec import DecodedVideo, Frame, StreamError, decode_video, record
from ..models.arrays import Picture
from ..models.clip_writer import Write, clip_writer
from ..models.model import Model
from ..models.pictures import RECONSTRUCTION, SUFFIXES, picture_bytes
from .destinations import CODED, Destination, destination_of
from .events import Event, FileArrived, PacketArrived, StreamEnded
from .log import Entry, entry_of
from .stream import Stream

_MAX_WAITING = 256  # packets whose frames wait for the disk; past this the link waits too
_POSTER_SECONDS = 5  # of a clip's face, by when its likeness is good enough to stand for the clip

OnSaved = Callable[[Stream, list[Path]], object]


class Recorder:
    """Give it every event of a Receiver. Unless that takes its `numbers`, a folder gives each stream a new number.

    `output` is a folder, the name of a picture, a clip or a .face file, or an open binary file. `size`, `model`
    and `remember` are the receiver's: they serve recordings, and calls that are interpolated to `fps`. `on_saved` gets
    each stream's finished files.
    """

    def __init__(
        self,
        output: str | os.PathLike[str] | BinaryIO | None,
        *,
        force: bool = False,
        size: int = 256,
        fps: int | None = None,
        model: Model | None = None,
        remember: Path | None = None,
        on_saved: OnSaved = lambda stream, files: None,
    ) -> None:
        self.destination = destination_of(output, force)
        self.numbers = self.destination.numbers()
        self._fps, self._on_saved = fps, on_saved
        self._decode = partial(decode_video, size=size, fps=fps, model=model, remember=remember)
        self._open: dict[Stream, _Files] = {}
        self._jobs: set[Future[None]] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def take(self, event: Event) -> None:
        """Raises what went wrong in saving an earlier event."""
        match event:
            case FileArrived(stream, data, _):
                self._save_file(self._files(stream), data)
            case PacketArrived(stream, packet, frames):
                self._save_packet(self._files(stream), packet, frames)
            case StreamEnded(stream):
                self._end(self._files(stream))
        done, self._jobs = wait(self._jobs, None if len(self._jobs) > _MAX_WAITING else 0, FIRST_COMPLETED)
        for job in done:
            job.result()

    def close(self) -> None:
        with ExitStack() as stack:  # one file that fails must not leave the others unfinished
            for files in list(self._open.values()):
                self._end(files)
            while self._jobs:
                stack.callback(self._jobs.pop().result)

    def _files(self, stream: Stream) -> "_Files":
        if stream not in self._open:
            self.destination.adopt(stream)
            self._open[stream] = _Files(stream, self.destination)
        return self._open[stream]

    def _later(self, files: "_Files", job: Callable[[], None]) -> None:
        self._jobs.add(files.worker.submit(job))

    def _save_file(self, files: "_Files", data: bytes) -> None:
        stream = files.stream
        files.write_coded(data)
        if stream.photo is not None:
            files.write_picture(stream.photo)
        elif stream.kind == "recording" and self.destination.format_for(stream):
            files.note()
            self._later(files, lambda: files.append_video(self._decode(data)))

    def _save_packet(self, files: "_Files", packet: bytes, frames: list[Frame]) -> None:
        stream = files.stream
        files.append_coded(packet)
        if stream.fps and (suffix := self.destination.format_for(stream)):
            if suffix in SUFFIXES:
                self._later(files, partial(files.keep_last_face, frames))
            elif self._fps in (None, stream.fps):
                self._later(files, partial(files.append_frames, frames, stream.fps))
            else:
                self._interpolate(files, packet)
        files.note()

    def _interpolate(self, files: "_Files", packet: bytes) -> None:
        """Frames between those that were sent come from parameters, so they need a decoder of their own."""

        def follow(reading: int) -> None:
            with os.fdopen(reading, "rb") as pipe, suppress(StreamError):  # a call that ends before its first frame
                files.append_video(self._decode(pipe))

        if not files.pipe:
            reading, writing = os.pipe()
            files.pipe = os.fdopen(writing, "wb", buffering=0)
            files.pipe.write(packet[:1])
            self._later(files, partial(follow, reading))
        with suppress(BrokenPipeError):  # its thread has failed, and will say why
            files.pipe.write(record(packet))

    def _end(self, files: "_Files") -> None:
        def finish() -> None:
            files.close()
            self._on_saved(files.stream, files.paths)

        del self._open[files.stream]
        if files.pipe:
            files.pipe.close()
        if files.stream.fps:
            self._later(files, finish)
        else:
            finish()
        files.worker.shutdown(wait=False)


class _Files:
    """One stream's files. Its clip is written by `worker`, so that a slow disk or encoder never holds up the link."""

    def __init__(self, stream: Stream, destination: Destination) -> None:
        self.stream, self.worker = stream, ThreadPoolExecutor(1)
        self.paths: list[Path] = []
        self.pipe: BinaryIO | None = None  # to the decoder that interpolates
        self._destination, self._stack = destination, ExitStack()
        self._coded: BinaryIO | None = None
        self._picture: Path | None = None
        self._append: Write | None = None
        self._size: tuple[int, int] | None = None
        self._seconds = self._face_seconds = 0.0
        self._poster: float | None = None
        self._noted: object = None
        self._noting = threading.Lock()

    def write_coded(self, data: bytes) -> None:
        if self._destination.keeps_coded(self.stream):
            self._destination.write(self._reserve(CODED), data)

    def append_coded(self, packet: bytes) -> None:
        if not self._coded and self._destination.keeps_coded(self.stream):
            self._coded = self._stack.enter_context(self._destination.open(self._reserve(CODED)))
            self._coded.write(packet[:1])
            self._destination.release(self.stream)
        if self._coded:
            self._coded.write(record(packet))
            self._coded.flush()

    def write_picture(self, picture: Picture) -> None:
        if suffix := self._destination.format_for(self.stream):
            data = picture_bytes(picture, suffix, RECONSTRUCTION, caption=self.stream.caption)
            self._picture = self._picture or self._reserve(suffix)
            self._destination.write(self._picture, data)

    def keep_last_face(self, frames: list[Frame]) -> None:
        if faces := [frame.picture for frame in frames if frame.status == "live"]:
            self.write_picture(faces[-1])

    def append_video(self, video: DecodedVideo) -> None:
        self.append_frames(video, video.fps)
        if self.stream.kind == "recording":  # only now is all of it known
            self.stream.caption, self.stream.problem = video.caption, "; ".join(video.problems) or None

    def append_frames(self, frames: Iterable[Frame], fps: int) -> None:
        for frame in frames:
            self._append = self._append or self._open_clip(fps)
            self._size = self._size or (frame.picture.shape[1], frame.picture.shape[0])
            self._append(_fitted(frame.picture, self._size), frame.sound)
            if frame.status == "live" and self._face_seconds < _POSTER_SECONDS:
                self._poster, self._face_seconds = round(self._seconds, 2), self._face_seconds + 1 / fps
            self._seconds += 1 / fps

    def note(self) -> None:
        """Log an unfinished stream, again whenever more is known of it."""
        with self._noting:
            known = self.stream.sender, self.stream.caption, len(self.paths), self._poster is None
            if self._destination.log and known != self._noted:
                self._noted = known
                self._destination.log.write(self._entry() | {"outcome": "receiving"}, final=False)

    def close(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._destination.release, self.stream)
            if log := self._destination.log:
                stack.callback(lambda: log.write(self._entry(), final=True))
            self._stack.close()

    def _entry(self) -> Entry:
        clip = {"seconds": round(self._seconds, 1), "face_at": self._poster} if self.stream.fps else {}
        return entry_of(self.stream, self.paths, **clip)

    def _reserve(self, suffix: str) -> Path:
        path = self._destination.reserve(self.stream, suffix)
        self.paths.append(path)
        return path

    def _open_clip(self, fps: int) -> Write:
        suffix = self._destination.format_for(self.stream)
        assert suffix
        file = self._stack.enter_context(self._destination.open(self._reserve(suffix)))
        self.note()
        sound, caption = self.stream.has_voice, self.stream.caption
        return self._stack.enter_context(
            clip_writer(file, suffix, fps, RECONSTRUCTION, sound=sound, caption=caption, live=True)
        )


def _fitted(picture: Picture, size: tuple[int, int]) -> Picture:
    """A clip has one size, though a sender that starts again may have another."""
    return picture if picture.shape[1::-1] == size else np.asarray(ImageOps.pad(Image.fromarray(picture), size))
