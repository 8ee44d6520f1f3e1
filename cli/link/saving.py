"""Reports what a receiver hears, and gives each stream a file of its own."""

import io
import itertools
import os
from collections.abc import Container, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...codec import record
from ...link.receiver import MAX_STREAMS, CallEnded, Event, FileArrived, PacketArrived, Problem, Stream
from ...models.arrays import Picture
from ...models.clip_writer import CLIP_SUFFIXES
from ...models.pictures import RECONSTRUCTION, SUFFIXES, picture_bytes
from ..common import files
from ..common.printing import say
from ..decode import Settings, decode_clip

_CODED = ".face"


@dataclass
class _Call:
    target: Path | None
    pipe: io.BufferedWriter | None = None  # to the thread that writes its file
    picture: Picture | None = None


class Saver:
    """Video is written by threads, so that a slow disk or encoder never holds up the link."""

    def __init__(self, output: Path | None, settings: Settings, quiet: bool) -> None:
        if output and not output.is_dir():
            files.check_output(output, settings.force)
            if not files.is_stream(output) and output.suffix.lower() not in (_CODED, *SUFFIXES, *CLIP_SUFFIXES):
                raise ValueError(
                    f"{output} is no existing folder, and not named like a picture, a clip or a .face file"
                )
        self.faces = 0
        self._output, self._settings, self._quiet = output, settings, quiet
        self._taken: set[Path] = set()
        self._calls: dict[Stream, _Call] = {}
        self._pool = ThreadPoolExecutor(2 * MAX_STREAMS)
        self._jobs: list[Future[None]] = []

    def take(self, event: Event) -> None:
        self._collect(job for job in list(self._jobs) if job.done())
        match event:
            case FileArrived(stream, data, picture):
                self.faces += 1
                self._tell(f"{_name(stream)}: a {'recording' if picture is None else 'photo'} of {len(data)} bytes")
                self._save_file(data, picture)
            case PacketArrived(stream, decoder, packet, frames):
                chunk = record(packet)
                if stream not in self._calls:
                    self._tell(f"{_name(stream)}: video at {decoder.fps} frames/s")
                    self._calls[stream], chunk = self._start_call(), decoder.header + chunk
                call = self._calls[stream]
                if live := [frame.picture for frame in frames if frame.status == "live"]:
                    self.faces += call.picture is None
                    call.picture = live[-1]
                if call.pipe:
                    with suppress(BrokenPipeError):  # its thread has failed, and will say why
                        call.pipe.write(chunk)
                        call.pipe.flush()
            case CallEnded(stream) if stream in self._calls:
                self._tell(f"{_name(stream)}: ended, with {stream.sequencer.lost} packets lost")
                self._end_call(self._calls.pop(stream))
            case Problem(stream, text):
                say(f"{_name(stream)}: {text}")

    def close(self) -> None:
        with ExitStack() as stack:  # one file that fails must not leave the others unfinished
            stack.callback(self._pool.shutdown)
            for call in self._calls.values():
                stack.callback(self._end_call, call)
        self._collect(list(self._jobs))

    def _collect(self, jobs: Iterable[Future[None]]) -> None:
        for job in jobs:
            self._jobs.remove(job)
            job.result()

    def _save_file(self, data: bytes, picture: Picture | None) -> None:
        target = self._next_target(".mp4", CLIP_SUFFIXES) if picture is None else self._next_target(".png", SUFFIXES)
        if target is None:
            return
        if picture is None or target.suffix.lower() == _CODED:
            self._jobs.append(self._pool.submit(self._write_stream, io.BufferedReader(io.BytesIO(data)), target))
        else:
            self._write_picture(picture, target)

    def _start_call(self) -> _Call:
        target = self._next_target(".mp4", (*CLIP_SUFFIXES, *SUFFIXES))
        if target is None or target.suffix.lower() in SUFFIXES:
            return _Call(target)
        reading, writing = os.pipe()
        self._jobs.append(self._pool.submit(self._write_stream, os.fdopen(reading, "rb"), target))
        return _Call(target, os.fdopen(writing, "wb"))

    def _end_call(self, call: _Call) -> None:
        if call.pipe:
            with suppress(BrokenPipeError):
                call.pipe.close()
        elif call.target and call.picture is not None:
            self._write_picture(call.picture, call.target)

    def _write_picture(self, picture: Picture, target: Path) -> None:
        data = picture_bytes(picture, target.suffix or ".png", RECONSTRUCTION)
        files.write_file(target, data, self._settings_for(target).force)
        self._tell(f"saved {target}")

    def _write_stream(self, stream: io.BufferedReader, target: Path) -> None:
        settings = self._settings_for(target)
        with stream:
            if target.suffix.lower() == _CODED:
                files.write_live(target, iter(stream.read1, b""), settings.force)
                self._tell(f"saved {target}")
                return
            try:
                self._tell(f"saved {decode_clip(settings, stream, target, lambda *progress: None).summary}")
            except ValueError as error:  # such as a call that broke off before its first frame; others go on
                say(f"{target} is not saved: {error}")

    def _settings_for(self, target: Path) -> Settings:
        return replace(self._settings, force=self._settings.force and target == self._output)

    def _next_target(self, usual: str, fitting: Container[str]) -> Path | None:
        """OUT for the first stream, if its format fits; then a free name beside it, or in it if it is a folder."""
        output = self._output
        if output is None:
            return None
        if output.is_dir():
            used = {path.stem for path in (*output.iterdir(), *self._taken)}
            stems = (f"face-{number:04}" for number in itertools.count(1))
            names = (output / f"{stem}{usual}" for stem in stems if stem not in used)
        elif files.is_stream(output):
            if self._taken:
                say("this stream is not saved: a pipe takes only one, and a folder takes all")
                return None
            self._taken.add(output)
            return output
        else:
            fits = output.suffix.lower() == _CODED or output.suffix.lower() in fitting
            first = output if fits else output.with_suffix(usual)
            later = (first.with_stem(f"{first.stem}-{number}") for number in itertools.count(2))
            names = (name for name in itertools.chain([first], later))
        target = next(name for name in names if name not in self._taken and (name == output or not name.exists()))
        self._taken.add(target)
        return target

    def _tell(self, text: str) -> None:
        if not self._quiet:
            say(text)


def _name(stream: Stream) -> str:
    return f"stream {stream.number} from {stream.origin}"
