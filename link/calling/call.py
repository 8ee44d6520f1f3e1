"""One end of a two-way call. It reads no clock: the caller passes the time, real or virtual."""

import math
from collections import deque
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from ...channel.packets import Framing, Kind, Packet
from ...channel.profile import Profile
from ...channel.senders import LiveSender
from ...codec import VideoEncoder
from ...models.arrays import Picture
from ...models.media.sound import Samples, first_sample
from ...models.model import Model
from ...models.pictures import read_picture
from ...models.samples import sample_portrait
from ..events import Event, FrameShown, PacketArrived
from ..plan import REPORT_SECONDS, plan_call
from ..receiver import Receiver
from ..stream import Stream

MAX_BACKLOG = 1.5  # seconds of unsent packets, beyond which only the voice goes on
QUIET_PACKETS = 3.5  # the far end has gone quiet after the time of this many: one or two may be lost
WINDOW = 5.0  # seconds over which rates and loss are measured
_WARM_UP_FRAMES = 8

Channel = Literal["ours", "theirs", "free"]


@dataclass(frozen=True)
class CallState:
    """`far_status` is idle until a call is heard, and then its stream's status; or over, between turns; or, under a
    key, unconfirmed until they have answered a packet of ours, and replayed if their clock says that it is old."""

    sending: bool
    channel: Channel | None  # None on a full-duplex link
    far: Stream | None
    far_status: str
    heard_back: bool  # whether their reports say that we arrive
    bitrate_out: float
    bitrate_in: float
    loss: float | None


@dataclass(frozen=True)
class _Arrival:
    time: float
    size: int
    lost: int  # by then, of the far end's stream


class Call:
    """Sends only what it is given with `capture`. `options` are `VideoEncoder`'s, such as `caption` and `remember`.

    One thread may capture, a second transmit, and a third push and poll; any may ask for the state.
    """

    def __init__(
        self,
        profile: Profile,
        framing: Framing,
        receiver: Receiver,
        *,
        bitrate: int | None = None,
        fps: int | None = None,
        expect_loss: float | None = None,
        model: Model | None = None,
        **options: Any,
    ) -> None:
        self.profile, self.receiver = profile, receiver
        self.plan = plan_call(profile, framing, bitrate=bitrate, fps=fps, expect_loss=expect_loss)
        self.sender = LiveSender(profile, framing)
        self.far: Stream | None = None  # the call that is shown, of all that may be heard
        self.muted = False
        self.frames_sent = 0
        self.in_turn = False
        self.heard_at = -math.inf  # of the last packet of any call
        self._encoder = VideoEncoder(**asdict(self.plan), model=model, **options)
        self._model = model
        self._quiet_after = QUIET_PACKETS * self.plan.packet_seconds
        self._far_is_over = self._hung_up = False
        self._report: bytes | None = None
        self._reported_at = self._heard_back_at = -math.inf
        self._their_reports: deque[bytes] = deque(maxlen=1)
        self._arrivals: deque[_Arrival] = deque(maxlen=256)
        self._departures: deque[tuple[float, int]] = deque(maxlen=256)

    def warm_up(self) -> None:
        """Load the tracker and the compiled code now, which can take seconds, and not during the first word."""
        encoder, portrait = VideoEncoder(**asdict(self.plan), model=self._model), read_picture(sample_portrait())
        for _ in range(_WARM_UP_FRAMES):
            encoder.push(portrait)

    def may_talk(self, now: float) -> bool:
        return self.in_turn or self._channel(now) != "theirs"

    def capture(self, picture: Picture | None, sound: Samples | None, now: float) -> None:
        """Send one frame's time of sound, and the picture from its start: None holds the face, and None is silence.

        Nothing is sent while the far end holds a half-duplex channel.
        """
        if not self.may_talk(now):
            return
        self.in_turn = True
        while self._their_reports:
            self._encoder.hear(self._their_reports.popleft())
        count = first_sample(self.frames_sent + 1, self.plan.fps) - first_sample(self.frames_sent, self.plan.fps)
        # Frames may differ by a sample in length, and the source does not know which of its frames were sent.
        sound = None if sound is None or self.muted else np.append(sound, sound[-1:])[:count]
        for payload in self._encoder.push(None if self.sender.backlog > MAX_BACKLOG else picture, sound):
            self._offer(payload, now)
        self.frames_sent += 1

    def pause(self, now: float) -> None:
        """End a turn: send what is left, and then an empty packet, which says "over". The likeness is kept."""
        if self.in_turn:
            self._reported_at = -math.inf
            for payload in self._encoder.flush():
                self._offer(payload, now)
            self.sender.offer(b"")
            self.in_turn = False

    def hang_up(self, now: float) -> None:
        if self.frames_sent and not self._hung_up:
            for payload in self._encoder.finish():
                self._offer(payload, now)
            self.sender.finish()
        self.in_turn, self._hung_up = False, True

    def transmit(self, now: float) -> bytes | None:
        """The packet to send now, if one is due. `sender.wake_time` says when."""
        if data := self.sender.poll(now):
            self._departures.append((now, len(data)))
        return data

    def push(self, data: bytes, now: float, origin: str = "") -> None:
        """Take whatever the link delivered."""
        framing = self.sender.framing
        packet = framing.unpack(data)
        if packet is None:
            self.receiver.push(data, now, origin)
        elif not packet.sealed or packet.stream != framing.stream:  # our own, sent back, would pass the key
            self.receiver.take(packet, now, origin)
            if packet.kind in (Kind.LIVE, Kind.END):
                self._note(packet, len(data), now)

    def poll(self, now: float) -> list[Event]:
        """The receiver's events. Of its frames, only the far end's are shown, and none that may be a playback."""
        events = self.receiver.poll(now)
        for event in events:
            if isinstance(event, PacketArrived) and event.stream.decoder:
                if self._prefers(event.stream, now):
                    self.far = event.stream
                    self._arrivals.clear()
                if event.stream is self.far and event.stream.fps:
                    self._report = event.stream.decoder.report()
        shown = self.far if self.far and self.far.transmission.liveness != "late" else None
        return [event for event in events if not isinstance(event, FrameShown) or event.stream is shown]

    def state(self, now: float) -> CallState:
        far, arrivals = self.far, [each for each in self._arrivals.copy() if each.time > now - WINDOW]
        lost = far.transmission.lost - arrivals[0].lost if far and arrivals else 0
        return CallState(
            sending=self._is_sending(now),
            channel=self._channel(now),
            far=far,
            far_status=self._status_of(far, now) if far else "idle",
            heard_back=now - self._heard_back_at < 3 * REPORT_SECONDS,
            bitrate_out=8 * sum(size for time, size in self._departures.copy() if time > now - WINDOW) / WINDOW,
            bitrate_in=8 * sum(each.size for each in arrivals) / WINDOW,
            loss=lost / (lost + len(arrivals)) if arrivals else None,
        )

    def _offer(self, payload: bytes, now: float) -> None:
        # On a full-duplex link, reports must stop when the far end's packets do: that makes it repeat again.
        is_current = self.profile.half_duplex or now - self.heard_at < REPORT_SECONDS
        report = self._report if is_current and now - self._reported_at >= REPORT_SECONDS else None
        if report:
            self._reported_at = now
        self.sender.offer(payload, report=report or None)

    def _note(self, packet: Packet, size: int, now: float) -> None:
        if packet.liveness != "late":
            self.heard_at, self._far_is_over = now, not packet.payload and not packet.report
        if self.far and self.far.transmission.id == packet.stream:
            self._arrivals.append(_Arrival(now, size, self.far.transmission.lost))
            if packet.report and packet.liveness in (None, "answered"):
                self._their_reports.append(packet.report)
                self._heard_back_at = now

    def _prefers(self, stream: Stream, now: float) -> bool:
        """Another call takes the far end's place only once that is quiet, or if it alone is proved live."""
        far = self.far
        if far is None or stream is far:
            return far is None
        ours, theirs = far.transmission.liveness, stream.transmission.liveness
        is_quiet = bool(far.transmission.ending) or now - far.transmission.heard > self._quiet_after
        return is_quiet or (theirs == "answered" and ours != "answered")

    def _status_of(self, far: Stream, now: float) -> str:
        status, liveness = far.status(now), far.transmission.liveness
        if liveness == "late":
            return "replayed"
        if status == "stale" and (self._far_is_over or (self.profile.half_duplex and self.in_turn)):
            return "over"
        is_doubtful = liveness not in (None, "answered")
        return "unconfirmed" if is_doubtful and status in ("live", "unproved", "absent") else status

    def _is_sending(self, now: float) -> bool:
        return self.in_turn or self.sender.wake_time < math.inf or now < self.sender.free_at

    def _channel(self, now: float) -> Channel | None:
        if not self.profile.half_duplex:
            return None
        if self._is_sending(now):
            return "ours"
        return "theirs" if now - self.heard_at < self._quiet_after and not self._far_is_over else "free"
