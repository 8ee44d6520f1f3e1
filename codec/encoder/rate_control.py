"""Video's rate control: how many bits may be spent by when, and the qp that spends them evenly."""

from math import inf, log2

EARLY_LEAD, EARLY_SECONDS = 2.0, 5.0  # the stream may run this far ahead of its rate, at first
REPAYMENT = 0.25  # seconds of lead given back per second
HORIZON = 2.0  # seconds over which a surplus or a debt is evened out
OCTAVES_PER_QP = 0.25  # of bits
KEPT_SHARE = 0.35  # of a frame's bits, kept for each of a clip's last frames so that they still move
CLOSING_BITS = 40
AGILITY = 0.12
MIN_QP, MAX_QP = 0, 43


class RateController:
    def __init__(self, bitrate: int, fps: int, frame_count: int | None, lead: float, idle_bits: float) -> None:
        """`lead` is the most seconds ahead of the rate from 5 s on. `idle_bits` is the least a frame can cost."""
        self._rate, self._fps, self._frames, self._lead, self._idle = bitrate, fps, frame_count, lead, idle_bits
        self._spent = self.savings = 0.0
        self.frame = 0

    @property
    def is_last_frame(self) -> bool:
        return self.frames_left == 1

    @property
    def frames_left(self) -> float:
        return self._frames - self.frame if self._frames else inf

    def save(self, bits: float, goal: float) -> None:
        """Count bits as spent ahead of a large packet. With none to save, the savings are free again."""
        bits = min(bits, goal - self.savings, max(self.most(2 * self._rate / self._fps), 0)) if bits else -self.savings
        self._spent, self.savings = self._spent + bits, self.savings + bits

    def withdraw(self, bits: float) -> None:
        bits = min(bits, self.savings)
        self._spent, self.savings = self._spent - bits, self.savings - bits

    def spend(self, bits: float) -> None:
        self._spent += bits

    def next_frame(self) -> None:
        self.frame += 1
        # Time on a link cannot be saved up, so neither can more than a moment's bits.
        self._spent = max(self._spent, self._rate * (self.frame / self._fps - self._lead / 2))

    def most(self, closing_bits: float) -> float:
        """What this frame may take, leaving enough to close its packet and to keep the timeline going."""
        time = self.frame / self._fps
        limit = self._rate * (time + min(EARLY_LEAD, self._lead + max(EARLY_SECONDS - time, 0) * 2 * REPAYMENT))
        if self._frames:
            kept = self._idle + (KEPT_SHARE * self._rate / self._fps if self.frame else 0)
            limit = min(limit, self._rate * self._frames / self._fps // 8 * 8 - (self._frames - self.frame - 1) * kept)
        return limit - self._spent - closing_bits

    def fair(self) -> float:
        """What each frame from this one on should take, all overheads included."""
        left = self.frames_left
        frames = max(min(HORIZON * self._fps, left), 1)
        then = (self.frame + frames) / self._fps
        lead = min(self._lead * 0.6 + max(EARLY_SECONDS - then, 0) * REPAYMENT, (left - frames) / self._fps * REPAYMENT)
        return (self._rate * (then + lead) - self._spent - CLOSING_BITS) / frames


class StepController:
    """Keeps the qp as steady as the rate controller allows: even quality looks best, and costs least."""

    def __init__(self, qp: int) -> None:
        self.qp = min(max(qp, MIN_QP), MAX_QP)
        self._effort: float | None = None  # the bits that a recent frame would take at qp 0
        self._seen = 1

    def choose(self, fair: float) -> int:
        if self._effort is not None:
            miss = log2(self._effort / max(fair, 1)) / OCTAVES_PER_QP - self.qp
            if abs(miss) > 0.6:
                move = 1 if abs(miss) < 6 else 3
                self.qp = min(max(self.qp + (move if miss > 0 else -move), MIN_QP), MAX_QP)
        return self.qp

    def note(self, qp: int, bits: float, fair: float) -> None:
        if self._effort is None:
            self._effort = max(fair, 1) * 2 ** (OCTAVES_PER_QP * self.qp)
        self._seen += 1
        self._effort += max(AGILITY, 1 / (self._seen + 1)) * (bits * 2 ** (OCTAVES_PER_QP * qp) - self._effort)
