"""Sender, simulated radio and receiver in one process, joined by real UDP sockets on loopback."""

import itertools
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

from ..channel.packets import Framing
from ..channel.profile import Profile
from ..channel.radio import Radio
from ..channel.relay import Relay
from ..channel.senders import LiveSender
from ..channel.transports import LOOPBACK, Udp
from ..codec import Region, VideoEncoder, encode
from ..models.arrays import Picture
from ..models.clips import Clip
from ..models.media.sound import Samples
from ..models.model import Model
from .events import FileArrived, FrameShown
from .live import file_sender, listen, send_call, shots_of, transmit
from .meter import SETTLING, Meter
from .plan import carries_video, carries_voice, plan_video, still_budget
from .receiver import Receiver
from .stream import Stream

_TICK = 0.05
_BETWEEN_PHOTOS = 3.0
_SLOW_SECONDS = 1.0

Watcher = Callable[["Session | None", Picture, Samples | None], object]  # gets None for a picture that is being sent


@dataclass(frozen=True)
class Source:
    open: Callable[..., AbstractContextManager[Clip]]  # at a frame rate, and with sound=True if it has sound
    photo: bool = False
    camera: bool = False
    has_sound: bool = False
    repeat: bool = False


class Session:
    """All that belongs to one choice of link, so that nothing of the last one is left in a picture or a figure."""

    def __init__(self, number: int, profile: Profile, source: Source, seed: int, model: Model | None) -> None:
        self.number, self.profile = number, profile  # as the sender knows it; the radio's has the present loss
        self.radio, self.receiver, self.meter = Radio(profile, seed), Receiver(model=model), Meter()
        self.sends_photos = source.photo or not carries_video(profile)
        self.has_voice = source.has_sound and not self.sends_photos and carries_voice(profile)
        self.stream: Stream | None = None  # the one that last put something on the screen
        self.note = "starting"
        self.chosen = time.monotonic()
        self.photo_sent = self.next_photo = math.inf


class Demo:
    """On a link that cannot carry video, it sends one frame after another as a photo."""

    def __init__(self, source: Source, profile: Profile, seed: int, region: Region, model: Model | None = None) -> None:
        self.session = Session(0, profile, source, seed, model)
        self.sent: Picture | None = None
        self.started: float | None = None  # when the first packet was coded
        self.watchers: list[Watcher] = []
        self._source, self._seed, self._region, self._model = source, seed, region, model
        self._outage = math.inf, 0.0
        self._photo_second = 0
        self._ending = threading.Event()
        self._closing = threading.Event()
        self._ended = math.inf
        self._jobs: list[Future[None]] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        with ThreadPoolExecutor(1) as pool:
            self._jobs.append(pool.submit(self._run))
            try:
                yield
            finally:
                self._closing.set()

    def hang_up(self) -> None:
        """Stop sending. What is on its way still arrives."""
        self._ending.set()

    def set_link(self, profile: Profile) -> None:
        self.session = Session(self.session.number + 1, profile, self._source, self._seed, self._model)
        if self.outage_left(time.monotonic()):
            self.add_outage(*self._outage)

    def set_loss(self, loss: float) -> None:
        """The sender goes on as it is: on a one-way link it would not know."""
        session = self.session
        session.radio.profile = replace(session.profile, loss=loss)
        session.meter.link_changed(time.monotonic())

    def add_outage(self, start: float, seconds: float) -> None:
        self._outage = start, seconds
        self.session.radio.add_outage(start, seconds)
        self.session.meter.outage_ends(start + seconds)

    def outage_left(self, now: float) -> float:
        start, seconds = self._outage
        return max(start + seconds - now, 0.0) if now >= start else 0.0

    def is_over(self) -> bool:
        """Whether all is sent and shown. Raises what went wrong in any thread."""
        for job in self._jobs.copy():
            if job.done():
                job.result()
        quiet = self.session.radio.wake_time == self.session.receiver.wake_time == math.inf
        return quiet and time.monotonic() > self._ended + 2 * _TICK

    def summary(self) -> dict[str, Any]:
        """Of the present link."""
        ended, session = min(self._ended, time.monotonic()), self.session
        figures = session.meter.summary(max(ended - max(self.started or ended, session.chosen), _TICK))
        return {"link": session.profile.name, "voice": session.has_voice, **figures}

    def _run(self) -> None:
        while not self._closing.is_set():
            self._run_session(self.session)

    def _run_session(self, session: Session) -> None:
        failed = threading.Event()

        def is_left() -> bool:
            return self._closing.is_set() or self.session is not session or failed.is_set()

        with ExitStack() as stack:
            ear = stack.enter_context(closing(Udp((LOOPBACK, 0), listen=True)))
            relay = stack.enter_context(closing(Relay(session.radio, (LOOPBACK, 0), ear.address)))
            mouth = stack.enter_context(closing(Udp(relay.address, listen=False)))
            pool = stack.enter_context(ThreadPoolExecutor(2))
            stack.callback(failed.set)
            self._jobs[1:] = (
                pool.submit(_relay, session, relay, is_left),
                pool.submit(self._show, session, ear, is_left),
            )
            send = self._send_photo if session.sends_photos else self._send_call
            while not is_left() and not self._ending.is_set():
                send(session, mouth, is_left)
                if not self._source.repeat:
                    self.hang_up()
            if self._ending.is_set():
                self._ended = min(self._ended, time.monotonic())
            while not is_left():
                time.sleep(_TICK)

    def _show(self, session: Session, udp: Udp, is_left: Callable[[], bool]) -> None:
        for event in listen(session.receiver, udp, ack=True, stopped=is_left):
            match event:
                case FileArrived(stream, _, picture) if picture is not None:
                    session.stream = stream
                    session.meter.photo_shown(time.monotonic() - session.photo_sent)
                    self._tell(session, picture)
                case FrameShown(stream, frame, shown_at):
                    session.stream = stream
                    if frame.status != "waiting":
                        session.meter.shown(stream.transmission.id, frame.index, shown_at)
                    self._tell(session, frame.picture, frame.sound)

    def _tell(self, session: Session | None, picture: Picture, sound: Samples | None = None) -> None:
        if session is None:
            self.sent = picture
        for watcher in self.watchers:
            watcher(session, picture, sound)

    def _send_call(self, session: Session, udp: Udp, is_left: Callable[[], bool]) -> None:
        profile, voice = session.profile, session.has_voice
        plan, sender = plan_video(profile), LiveSender(profile, Framing())
        encoder = VideoEncoder(**asdict(plan), voice=voice, region=self._region, model=self._model)
        own_delay = profile.latency + profile.airtime(plan.max_packet + sender.framing.overhead)
        sound = ", with voice" if voice else "; too slow for voice" * self._source.has_sound
        note = session.note = f"video at {plan.fps} frames/s{sound}"
        recent: deque[float] = deque(maxlen=2 * plan.fps)

        def on_frame(index: int, picture: Picture, captured: float) -> None:
            self._tell(None, picture)
            if index:  # the first frame may have waited for the compiler
                recent.append(captured)
                is_slow = captured - recent[0] > len(recent) / plan.fps + _SLOW_SECONDS
                session.note = note + "; this machine is not keeping up" * is_slow
                self.started = self.started or captured - 1 / plan.fps
            settled = index >= SETTLING * plan.fps
            session.meter.captured(sender.framing.stream, index, captured, own_delay if settled else None)

        with self._source.open(plan.fps, sound=True) if voice else self._source.open(plan.fps) as clip:
            shots = itertools.takewhile(lambda _: not self._ending.is_set(), shots_of(clip))
            perishable = self._source.camera
            send_call(shots, plan.fps, encoder, sender, udp, perishable=perishable, on_frame=on_frame, stopped=is_left)

    def _send_photo(self, session: Session, udp: Udp, is_left: Callable[[], bool]) -> None:
        def stopped() -> bool:
            return is_left() or self._ending.is_set()

        framing, session.next_photo = Framing(), math.inf
        if not (data := self._code_photo(session, still_budget(session.profile, framing), stopped)):
            return
        sender = file_sender(data, session.profile, framing, model=self._model)
        session.note = f"a photo of {len(data)} bytes" + f", sent up to {sender.count} times" * (sender.count > 1)
        session.photo_sent = time.monotonic()
        self.started = self.started or session.photo_sent
        transmit(sender, udp, stopped)
        session.next_photo = max(time.monotonic() + _BETWEEN_PHOTOS, sender.free_at)
        while self._source.repeat and time.monotonic() < session.next_photo and not stopped():
            time.sleep(_TICK)

    def _code_photo(self, session: Session, budget: int, stopped: Callable[[], bool]) -> bytes | None:
        """The next second of the source that has a face. None at the end of a clip, which then starts again."""
        first, refusal = 0 if self._source.camera else self._photo_second, None
        with self._source.open(1) as clip:
            for self._photo_second, picture in enumerate(itertools.islice(clip, first, None), first + 1):
                self._tell(None, picture)
                try:
                    return encode(picture, budget, region=self._region, model=self._model)
                except ValueError as error:
                    refusal, session.note = error, str(error)
                if stopped():
                    return None
        if refusal and not first:
            if self.started is None:
                raise refusal
            time.sleep(1)  # another link may yet be picked
        self._photo_second = 0
        return None


def _relay(session: Session, relay: Relay, is_left: Callable[[], bool]) -> None:
    while not is_left():
        for transit in relay.step(_TICK):
            session.meter.carried(transit)
