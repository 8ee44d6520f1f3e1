"""What a TNC and a mesh node share: a thread that alone talks to the port, and opens it again when it is lost."""

import queue
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any

from .interface import Datagram, Notice
from .ports import Place

PATIENCE = 60.0  # seconds for which `send` waits
ANSWER_SECONDS = 15.0  # for equipment to reply; a node may restart when its serial port is opened
RECONNECT_SECONDS = 0.5
_MAX_UNREAD = 4096
_MAX_ANSWERS = 16


def shown(text: bytes) -> str:
    """A stranger's words, safe for a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text.decode(errors="replace")).strip()


def node_label(node: str, name: bytes | None) -> str:
    return f"{shown(name)} ({node})" if name else node


class Equipment(ABC):
    names_sender = False

    def __init__(self, kind: str, place: Place, on_notice: Notice | None) -> None:
        self.name = place.text
        self.connected = False
        self._title = f"the {kind} at {place.text}"
        self._place = place
        self._notice: Notice = on_notice or (lambda text: None)
        self._heard: queue.Queue[Datagram] = queue.Queue(_MAX_UNREAD)
        self._outbox: deque[tuple[bytes, Any, Future[None]]] = deque()
        self._closing = threading.Event()
        try:
            self._connect()
        except OSError as error:
            raise OSError(f"cannot use {self._title}: {error.strerror or error}") from None
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def send(self, data: bytes) -> None:
        taken: Future[None] = Future()
        self._outbox.append((data, None, taken))
        try:
            taken.result(PATIENCE)
        except TimeoutError:
            raise OSError(f"{self._title} has taken no packet for {PATIENCE:.0f} s") from None
        finally:
            taken.cancel()

    def answer(self, datagram: Datagram, data: bytes) -> None:
        if self.connected and len(self._outbox) < _MAX_ANSWERS:
            self._outbox.append((data, datagram.address, Future()))

    def receive(self, timeout: float) -> Datagram | None:
        with suppress(queue.Empty):
            return self._heard.get(timeout=timeout)
        return None

    def close(self) -> None:
        self._closing.set()
        self._thread.join(1.0)  # it may be stuck on a host that does not answer

    @abstractmethod
    def _greet(self) -> None:
        """Start afresh on a port that has just been opened."""

    @abstractmethod
    def _take(self, chunk: bytes) -> None:
        """Read what has come from the port. It is called often, also with nothing."""

    @abstractmethod
    def _transmit(self, data: bytes, address: Any) -> bool:
        """Whether the equipment had room for the packet. Raises ValueError if it will never take it."""

    def _tend(self) -> None:  # noqa: B027
        """Do what the equipment needs between packets."""

    def _deliver(self, datagram: Datagram) -> None:
        with suppress(queue.Full):
            self._heard.put_nowait(datagram)

    def _read_until(self, done: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not done() and time.monotonic() < deadline and not self._closing.is_set():
            self._take(self._port.read())
        return bool(done())

    def _connect(self) -> None:
        self._port = self._place.open()
        try:
            self._greet()
        except BaseException:
            self._port.close()
            raise
        self.connected = True

    def _serve(self) -> None:
        while self.connected:
            try:
                while not self._closing.is_set():
                    self._take(self._port.read())
                    self._empty_outbox()
                    self._tend()
                self._empty_outbox()
            except OSError as error:
                if not self._closing.is_set():
                    self._notice(f"lost {self._title} ({error.strerror or error}): reconnecting")
            self.connected = False
            with suppress(OSError):
                self._port.close()
            while not self.connected and not self._closing.wait(RECONNECT_SECONDS):
                with suppress(OSError, ValueError):
                    self._connect()
                    self._notice(f"reconnected to {self._title}")

    def _empty_outbox(self) -> None:
        while self._outbox:
            data, address, taken = self._outbox[0]
            refusal = None
            try:
                if not taken.cancelled() and not self._transmit(data, address):
                    return
            except ValueError as error:
                refusal = error
            self._outbox.popleft()
            with suppress(InvalidStateError):  # its sender has given up
                if refusal:
                    taken.set_exception(refusal)
                else:
                    taken.set_result(None)
