"""A receiver that records what it hears, and says so in the terminal."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..common.printing import say
from ..common.signals import ENDINGS

if TYPE_CHECKING:
    from ...channel.packets import Framing
    from ...link.events import Event
    from ...link.stream import Stream
    from ...models.model import Model

output = click.option(
    "-o", "--output", metavar="OUT", help="A folder, which is made; a clip, picture or .face file; or - for a pipe."
)


class Station:
    def __init__(
        self,
        output: str | None,
        framing: "Framing",
        size: int = 256,
        *,
        fps: int | None = None,
        model: "Model | None" = None,
        remember: Path | None = None,
        force: bool = False,
        quiet: bool = False,
    ) -> None:
        from ...link.receiver import Receiver
        from ...link.recorder import Recorder

        target = sys.stdout.buffer if output == "-" else output
        self.recorder = Recorder(
            target, force=force, size=size, fps=fps, model=model, remember=remember, on_saved=self._saved
        )
        self.receiver = Receiver(framing, size, model=model, remember=remember, numbers=self.recorder.numbers)
        self.faces = 0
        self._quiet, self.saves = quiet, output is not None
        self._announced: dict[Stream, tuple[str, str | None]] = {}

    def take(self, event: "Event") -> None:
        from ...link.events import FileArrived, PacketArrived, Problem, StreamEnded

        match event:
            case FileArrived(stream, data, _) if stream.kind != "file":
                self._tell(stream, f"a {stream.kind} of {len(data)} bytes{_quoted(stream)}")
            case PacketArrived(stream, _, _) if stream.fps:
                if self._announced.get(stream) != (known := (stream.sender, stream.caption)):
                    self._announced[stream] = known
                    voice = " with voice" * stream.has_voice
                    self._tell(stream, f"video at {stream.fps} frames/s{voice}{_quoted(stream)}")
            case StreamEnded(stream):
                self.faces += stream.has_face or stream.has_voice
                if self._announced.pop(stream, None):
                    self._tell(stream, f"{_ENDINGS[stream.outcome]}, with {stream.transmission.lost} packets lost")
            case Problem(stream, text):
                _say_of(stream, text)
        self.recorder.take(event)

    def close(self) -> None:
        with self.recorder:
            for event in self.receiver.close():
                self.take(event)

    def _saved(self, stream: "Stream", paths: list[Path]) -> None:
        if stream.kind == "recording" and stream.problem:
            _say_of(stream, stream.problem)
        if paths:
            self._tell(stream, f"saved {' and '.join(map(str, paths))}")
        elif self.saves and stream.has_face:
            _say_of(stream, "not saved: a pipe takes only one stream, and a folder takes all")

    def _tell(self, stream: "Stream", text: str) -> None:
        if not self._quiet:
            _say_of(stream, text)


_ENDINGS = {"ended": "ended", "lost": "fell silent", "interrupted": "still running when the receiver stopped"}


def say_timed(text: str) -> None:
    say(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}")


def _say_of(stream: "Stream", text: str) -> None:
    transmission = stream.transmission
    via = f" via {transmission.origin}" * (stream.sender != transmission.origin)
    trust = (" (under the key)" if transmission.keyed else " (claimed)") * bool(transmission.callsign)
    say_timed(f"stream {stream.number} from {stream.sender}{trust}{via}: {text}")


def _quoted(stream: "Stream") -> str:
    return f', captioned "{stream.caption}"' if stream.caption else ""


@contextmanager
def ending_at_signals() -> Iterator[threading.Event]:
    """Let a request to stop set an event, so that it never falls in the middle of writing a file.

    A second Ctrl-C interrupts as usual.
    """
    ended = threading.Event()

    def end(number: int, _: object) -> None:
        if number == signal.SIGINT and ended.is_set():
            raise KeyboardInterrupt
        ended.set()

    heeded = [each for each in (signal.SIGINT, *ENDINGS) if signal.getsignal(each) != signal.SIG_IGN]
    previous = {each: signal.signal(each, end) for each in heeded}
    try:
        yield ended
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)
