"""Video's rate control: how many bits may be spent by when, and the qp that spends them evenly."""

from dataclasses import dataclass
from math import inf, log2

MAX_LEAD = 2.0  # seconds
REPAYMENT = 0.25  # seconds of lead given back per second
BACKLOG = 0.25  # seconds beyond the usual lead
HORIZON = 3.5  # seconds over which a surplus or a debt is evened out
OCTAVES_PER_QP = 0.25  # of bits
KEPT_SHARE = 0.35  # of a frame's bits, kept for each of a clip's last frames so that they still move
CLOSING_BITS = 40
AGILITY = 0.12
STEADINESS = 1.0  # qps by which the one in use may miss
MIN_QP, MAX_QP = 0, 43


@dataclass(frozen=True)
class Lead:
    """Seconds ahead of the rate."""

    most: float
    usual: float
    saved: float  # behind it: time on a link cannot be saved up, so neither can more than a moment's bits
    early_seconds: float  # until when it may run further ahead, to show a face at once
    repaid_seconds: float  # by when it should be back at the usual lead


PLAIN_LEAD = Lead(1.0, 0.6, 0.5, 5.0, 5.0)
LOSSY_LEAD = Lead(1.0, 0.3, 0.25, 5.0, 3.0)
CALL_LEAD = Lead(0.2, 0.1, 0.0, 0.0, 0.0)


class RateController:
    def __init__(self, bitrate: int, fps: int, frame_count: int | None, lead: Lead, least_bits: float) -> None:
        """`least_bits` is what a frame costs that shows nothing."""
        self._rate, self._fps, self._frames, self._lead, self._least = bitrate, fps, frame_count, lead, least_bits
        self._spent = 0.0
        self.frame = 0

    @property
    def is_finite(self) -> bool:
        return bool(self._frames)

    @property
    def frames_left(self) -> float:
        return self._frames - self.frame if self._frames else inf

    @property
    def seconds_left(self) -> float:
        return self.frames_left / self._fps

    def spend(self, bits: float) -> None:
        self._spent += bits

    def next_frame(self, is_saving: bool) -> None:
        """`is_saving`: for an intra frame, which may be larger than any lead."""
        self.frame += 1
        if not is_saving:
            self._spent = max(self._spent, self._rate * (self.frame / self._fps - self._lead.saved))

    def most(self, prepaid: float = 0, reserve: float = 0) -> float:
        """What this frame may take, leaving a `reserve` and enough to keep the timeline going to the clip's end.

        Bits `prepaid` for later frames of the same packet do not count as lead: they leave no sooner than those.
        """
        time, lead = self.frame / self._fps, self._lead
        limit = self._rate * (time + min(MAX_LEAD, lead.most + max(lead.early_seconds - time, 0) * 2 * REPAYMENT))
        limit += prepaid
        if self._frames:
            kept = self._least + (KEPT_SHARE * (self._rate / self._fps - self._least) if self.frame else 0)
            limit = min(limit, self._rate * self._frames / self._fps // 8 * 8 - (self.frames_left - 1) * kept - reserve)
        return limit - self._spent

    def has_backlog(self, prepaid: float) -> bool:
        """Whether the stream is well past its usual lead."""
        time, lead = (self.frame + 1) / self._fps, self._lead
        usual = lead.usual + max(lead.repaid_seconds - time, 0) * REPAYMENT
        return self._spent - prepaid > self._rate * (time + usual + BACKLOG)

    def fair(self, prepaid: float) -> float:
        """What each frame from this one on should take, all overheads included. Some of theirs are `prepaid`."""
        left, frames = self.frames_left, max(min(HORIZON * self._fps, self.frames_left), 1)
        then = (self.frame + frames) / self._fps
        early = max(self._lead.repaid_seconds - then, 0) * REPAYMENT
        lead = min(self._lead.usual + early, (left - frames) / self._fps * REPAYMENT)
        return (self._rate * (then + lead) - self._spent + prepaid - CLOSING_BITS) / frames


class StepController:
    """Keeps the qp as steady as the rate controller allows: even quality looks best, and costs least."""

    def __init__(self, qp: int) -> None:
        self.qp = min(max(qp, MIN_QP), MAX_QP)
        self._effort: float | None = None  # the bits that a recent frame would take at qp 0
        self._seen = 1

    def choose(self, fair: float) -> int:
        if self._effort is not None:
            miss = log2(self._effort / max(fair, 1)) / OCTAVES_PER_QP - self.qp
            if abs(miss) > STEADINESS:
                move = 1 if abs(miss) < 6 else 3
                self.qp = min(max(self.qp + (move if miss > 0 else -move), MIN_QP), MAX_QP)
        return self.qp

    def note(self, qp: int, bits: float, fair: float) -> None:
        if self._effort is None:
            self._effort = max(fair, 1) * 2 ** (OCTAVES_PER_QP * self.qp)
        self._seen += 1
        self._effort += max(AGILITY, 1 / (self._seen + 1)) * (bits * 2 ** (OCTAVES_PER_QP * qp) - self._effort)
