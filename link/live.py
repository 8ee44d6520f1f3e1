"""Senders and the receiver on the wall clock, over a transport."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from ..channel.packets import Framing
from ..channel.profile import Profile
from ..channel.senders import FileSender, LiveSender, Sender
from ..channel.transports import Transport
from ..codec import VideoEncoder, describe
from ..models.arrays import Picture
from ..models.clips import Clip
from ..models.media.sound import Samples
from ..models.model import Model
from .events import Event
from .receiver import Receiver

MAX_BACKLOG = 2.5  # seconds; just above what the encoder spends ahead on its first picture
_MAX_LATE = 0.3
_TICK = 0.01
_LISTEN_TICK = 0.1

Shot = tuple[Picture, Samples | None]  # a frame, and the sound that plays during it


def file_sender(
    data: bytes, profile: Profile, framing: Framing, *, expect_loss: float | None = None, model: Model | None = None
) -> FileSender:
    facts = describe(data, model=model)  # spend no airtime on what nobody could decode
    is_still, is_shipped = facts["kind"] == "still", facts["model"] != "own"
    # A receiver without the sender's own model could not tell a tag from the still.
    return FileSender(data, profile, framing, expect_loss=expect_loss, checks_itself=is_still, tagged=is_shipped)


def transmit(sender: Sender, transport: Transport, stopped: Callable[[], bool] = lambda: False) -> None:
    """Send until the sender is done. `stopped` is asked after each step, and may report progress too."""
    while not sender.done and not stopped():
        if data := sender.poll(time.monotonic()):
            transport.send(data)
        elif answer := transport.receive(until(sender.wake_time, _TICK)):
            sender.hear(answer.data)


def shots_of(clip: Clip) -> Iterator[Shot]:
    """With sound, if the clip was opened for it."""
    return clip.with_sound() if clip.sound else ((picture, None) for picture in clip)


def send_call(
    shots: Iterable[Shot],
    fps: int,
    encoder: VideoEncoder,
    sender: LiveSender,
    transport: Transport,
    *,
    perishable: bool,
    on_frame: Callable[[int, Picture, float], None] = lambda index, picture, captured: None,
    stopped: Callable[[], bool] = lambda: False,
) -> None:
    """Code and send frames in real time, and tell `on_frame` of each picture first. `stopped` cuts the call off.

    When the machine or the link falls behind, a camera's `perishable` pictures are skipped, and a clip's wait.
    """
    abandoned = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        pump = pool.submit(transmit, sender, transport, lambda: abandoned.is_set() or stopped())
        try:
            try:
                for index, ((picture, sound), captured) in enumerate(_paced(shots, fps, sender, perishable)):
                    if pump.done():
                        break
                    if captured is not None:
                        on_frame(index, picture, captured)
                    for packet in encoder.push(None if captured is None else picture, sound):
                        sender.offer(packet)
                for packet in encoder.finish():
                    sender.offer(packet)
            finally:  # also after Ctrl-C, so that the receiver can close its recording
                sender.finish()
                pump.result()
        finally:
            abandoned.set()


def _paced(shots: Iterable[Shot], fps: int, sender: Sender, perishable: bool) -> Iterator[tuple[Shot, float | None]]:
    """Each shot at its time, with that time; None for one whose picture is to be skipped."""
    due = None
    for shot in shots:
        now = time.monotonic()
        due = now if due is None else due + 1 / fps
        excess = sender.backlog - MAX_BACKLOG
        if now - due > _MAX_LATE or excess > 0:
            if perishable:
                yield shot, None
                continue
            due = now + max(excess, 0)
        time.sleep(until(due, math.inf))
        yield shot, min(due, now) if perishable else due


def listen(
    receiver: Receiver,
    transport: Transport,
    *,
    ack: bool = False,
    idle: float = math.inf,
    stopped: Callable[[], bool] = lambda: False,
) -> Iterator[Event]:
    """The receiver's events, until it has accepted nothing for `idle` seconds. Junk counts as silence."""
    heard = time.monotonic()
    while not stopped() and time.monotonic() < heard + idle:
        datagram, accepted = transport.receive(until(receiver.wake_time, _LISTEN_TICK)), receiver.accepted
        answer = datagram and receiver.push(datagram.data, time.monotonic(), datagram.origin)
        yield from receiver.poll(time.monotonic())
        if datagram and answer and ack:  # only now that the caller has saved the file
            transport.answer(datagram, answer)
        if receiver.accepted > accepted:
            heard = time.monotonic()


def until(moment: float, most: float) -> float:
    """The seconds to wait for a moment of the monotonic clock."""
    return min(max(moment - time.monotonic(), 0.0), most)
