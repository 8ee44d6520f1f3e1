"""What feeds a call with pictures and sound: a camera and microphone elsewhere, or a clip in their place."""

import math
import random
import threading
import time
from collections import deque
from collections.abc import Iterable
from typing import Protocol

from ...models.arrays import Picture
from ...models.media.sound import Samples
from ..live import until
from .call import Call

MAX_LATE_PICTURE = 0.15  # seconds; on a machine that cannot keep up, pictures go first, but never all
MAX_LATE_SOUND = 1.0
TURN_SECONDS = 8.0
_GONE_SECONDS = 1.5  # without a frame, after which a live source has paused
_TICK = 0.05
_TURNAROUND = 0.5  # for the far end to notice that a turn is over

Offer = tuple[Picture | None, Samples | None]  # as `Call.capture` takes them


class Source(Protocol):
    wake_time: float  # infinite once it is used up

    def feed(self, call: Call, now: float) -> None:
        """Give the call what is due by now."""

    def wait(self, most: float) -> None:
        """Sleep until more may be due, by the wall clock."""


class LiveSource:
    """Frames that another thread puts in as they are taken."""

    wake_time = -math.inf

    def __init__(self) -> None:
        self._waiting: deque[tuple[float, Picture | None, Samples | None] | None] = deque(maxlen=64)
        self._latest = -math.inf
        self._news = threading.Event()

    def put(self, picture: Picture | None, sound: Samples | None, now: float | None = None) -> None:
        """One frame's time of sound, and the picture from its start."""
        self._waiting.append((time.monotonic() if now is None else now, picture, sound))
        self._news.set()

    def pause(self) -> None:
        """End the turn, after the frames put so far."""
        self._waiting.append(None)
        self._news.set()

    def wait(self, most: float) -> None:
        if not self._waiting and self._news.wait(most):
            self._news.clear()

    def feed(self, call: Call, now: float) -> None:
        if not self._waiting:
            if now - self._latest > _GONE_SECONDS:
                call.pause(now)
        elif frame := self._waiting.popleft():
            self._latest, picture, sound = frame
            late = now - self._latest
            is_superseded = any(later and later[1] is not None for later in self._waiting.copy())
            if late <= MAX_LATE_SOUND or not is_superseded:
                call.capture(None if is_superseded and late > MAX_LATE_PICTURE else picture, sound, now)
        else:
            call.pause(now)


class ClipSource:
    """A clip at its own pace, which waits while it may not be sent.

    It plays while `playing` is set. With `takes_turns`, it leaves a half-duplex channel to the far end now and then.
    """

    def __init__(self, shots: Iterable[Offer], *, takes_turns: bool = True) -> None:
        self.playing = True
        self.picture: Picture | None = None
        self.wake_time = -math.inf
        self._shots, self._takes_turns = iter(shots), takes_turns
        self._turn_start = self._resume = -math.inf
        self._skipped = 0  # pictures in a row

    def wait(self, most: float) -> None:
        time.sleep(until(self.wake_time, most))

    def feed(self, call: Call, now: float) -> None:
        if now < self.wake_time:
            return
        if call.in_turn and self._takes_turns and call.profile.half_duplex:
            collided = call.heard_at > self._turn_start
            if collided or now - self._turn_start >= TURN_SECONDS:
                # Until an answer could be heard; and at random, so that two clips do not start together again.
                answer = 2 * (call.profile.latency + call.plan.packet_seconds) + call.sender.backlog + _TURNAROUND
                self._resume = now + answer * random.uniform(1.5, 2.5)
        if not self.playing or now < self._resume or not call.may_talk(now):
            call.pause(now)
            if not call.may_talk(now):
                self._resume = now
            self.wake_time = now + _TICK
            return
        if not call.in_turn:
            self._turn_start = self.wake_time = now
        if (shot := next(self._shots, None)) is None:
            call.hang_up(now)
            self.wake_time = math.inf
            return
        self.picture, sound = shot
        late = now - self.wake_time
        self._skipped = self._skipped + 1 if late > MAX_LATE_PICTURE and self._skipped < call.plan.fps else 0
        call.capture(None if self._skipped else self.picture, sound, now)
        self.wake_time = (self.wake_time if late <= MAX_LATE_SOUND else now) + 1 / call.plan.fps
