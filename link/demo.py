"""Sender, simulated radio and receiver in one process, joined by real UDP sockets on loopback."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

from ..channel.packets import Framing
from ..channel.profile import Profile
from ..channel.radio import Radio
from ..channel.relay import Relay
from ..channel.senders import FileSender, LiveSender
from ..channel.transports import LOOPBACK, Udp
from ..codec import Region, VideoEncoder, encode
from ..models.arrays import Picture
from ..models.clips import Clip
from ..models.model import Model
from .events import FileArrived, FrameShown
from .live import listen, send_call, transmit
from .meter import SETTLING, Meter
from .plan import carries_video, plan_video, still_budget
from .receiver import Receiver
from .stream import Stream

_TICK = 0.05
_BETWEEN_PHOTOS = 3.0


@dataclass(frozen=True)
class Source:
    open: Callable[[int], AbstractContextManager[Clip]]  # at a frame rate
    photo: bool = False
    camera: bool = False
    repeat: bool = False


class Demo:
    """On a link that cannot carry video, it sends one frame after another as a photo."""

    def __init__(self, source: Source, profile: Profile, seed: int, region: Region, model: Model | None = None) -> None:
        self.profile = profile  # set it to change the link
        self.radio = Radio(profile, seed)
        self.meter = Meter()
        self.sent: Picture | None = None
        self.stream: Stream | None = None  # the one that last put something on the screen
        self.note = ""
        self.started: float | None = None  # when the first packet was coded
        self._source, self._seed, self._region, self._model = source, seed, region, model
        self._receiver = Receiver(model=model)
        self._ending = threading.Event()
        self._closing = threading.Event()
        self._ended = math.inf
        self._jobs: list[Future[None]] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as stack:
            ear = stack.enter_context(closing(Udp((LOOPBACK, 0), listen=True)))
            relay = stack.enter_context(closing(Relay(self.radio, (LOOPBACK, 0), ear.address)))
            mouth = stack.enter_context(closing(Udp(relay.address, listen=False)))
            pool = stack.enter_context(ThreadPoolExecutor(3))
            stack.callback(self._closing.set)
            stack.callback(self.hang_up)
            self._jobs = [pool.submit(self._send, mouth), pool.submit(self._relay, relay), pool.submit(self._show, ear)]
            yield

    def hang_up(self) -> None:
        """Stop sending. What is on its way still arrives."""
        self._ending.set()

    def set_loss(self, loss: float) -> None:
        """The sender goes on as it is: on a one-way link it would not know."""
        self.profile, self.radio.profile = replace(self.profile, loss=loss), replace(self.radio.profile, loss=loss)

    def add_outage(self, start: float, seconds: float) -> None:
        self.radio.add_outage(start, seconds)
        self.meter.outage_ends(start + seconds)

    def is_over(self) -> bool:
        """Whether all is sent and shown. Raises what went wrong in any thread."""
        for job in self._jobs:
            if job.done():
                job.result()
        quiet = self.radio.wake_time == self._receiver.wake_time == math.inf
        return quiet and time.monotonic() > self._ended + 2 * _TICK

    def summary(self) -> dict[str, Any]:
        ended = min(self._ended, time.monotonic())
        return {"link": self.radio.profile.name, **self.meter.summary(max(ended - (self.started or ended), _TICK))}

    def _relay(self, relay: Relay) -> None:
        while not self._closing.is_set():
            relay.radio = self.radio
            for transit in relay.step(_TICK):
                self.meter.carried(transit)

    def _show(self, udp: Udp) -> None:
        for event in listen(self._receiver, udp, ack=True, stopped=self._closing.is_set):
            if isinstance(event, FileArrived):
                self.stream = event.stream
                self.meter.photo_shown()
            elif isinstance(event, FrameShown):
                self.stream = event.stream
                if event.frame.status != "waiting":
                    self.meter.shown(event.stream.transmission.id, event.frame.index, event.time)

    def _send(self, udp: Udp) -> None:
        while not self._ending.is_set():
            profile = self.profile
            if profile.name != self.radio.profile.name:
                self.radio = Radio(profile, self._seed)  # the old link's queue must not delay the new one
                time.sleep(2 * _TICK)  # for the relay to take it up
            if self._source.photo or not carries_video(profile):
                self._send_photo(profile, udp)
            else:
                self._send_call(profile, udp)
            if not self._source.repeat:
                break
        self._ended = time.monotonic()

    def _is_outdated(self, profile: Profile) -> bool:
        return self._ending.is_set() or self.profile.name != profile.name

    def _send_call(self, profile: Profile, udp: Udp) -> None:
        plan, sender, indices = plan_video(profile), LiveSender(profile, Framing()), itertools.count()
        encoder = VideoEncoder(**asdict(plan), region=self._region, model=self._model)
        own_delay = profile.latency + profile.airtime(plan.max_packet + sender.framing.overhead)
        self.note = f"video at {plan.fps} frames/s"

        def on_frame(picture: Picture, captured: float) -> None:
            index, self.sent = next(indices), picture
            if index == 1:  # the first frame may have waited for the compiler
                self.started = self.started or captured - 1 / plan.fps
            self.meter.captured(
                sender.framing.stream, index, captured, own_delay if index >= SETTLING * plan.fps else None
            )

        with self._source.open(plan.fps) as clip:
            frames = itertools.takewhile(lambda _: not self._is_outdated(profile), clip)
            send_call(frames, plan.fps, encoder, sender, udp, perishable=self._source.camera, on_frame=on_frame)

    def _send_photo(self, profile: Profile, udp: Udp) -> None:
        framing, resume = Framing(), time.monotonic() + _BETWEEN_PHOTOS
        with self._source.open(1) as clip:
            self.sent = picture = next(iter(clip))
        try:
            data = encode(picture, still_budget(profile, framing), region=self._region, model=self._model)
        except ValueError as error:
            if self._source.photo or not self._source.repeat:
                raise
            self.note = str(error)
        else:
            sender = FileSender(data, profile, framing, checks_itself=True)
            self.note = f"a photo of {len(data)} bytes, sent up to {sender.count} times in {sender.seconds:.0f} s"
            self.started = self.started or time.monotonic()
            transmit(sender, udp, lambda: self._is_outdated(profile))
            resume = max(resume, sender.free_at)
        while self._source.repeat and time.monotonic() < resume and not self._is_outdated(profile):
            time.sleep(_TICK)
