"""What one person has looked like in a clip, and whether the next glimpse is still of them."""

from collections import deque
from enum import Enum, auto

import numpy as np

from .resemblance import Glimpse, bands_apart, differences, features_apart, foreignness

# Bounds on how unlike two glimpses are. They follow the person's own habits: a calm speaker is held to more.
CUTS = ((0.35, 1.7, 0.8), (0.5, 1.0, 0.6))  # from one frame to the next, for calm and lively: least, per step, per turn
STEP_TURN = 0.8  # the share of a turn that is left out of a recent step
DRIFT, DRIFT_SLACK, MAX_DRIFT = 0.3, 1.6, 0.71  # from everything remembered: the least, per usual drift, the most
TURN, MAX_TURN = 1.3, 0.8  # the drift that a turn of the head excuses, and the largest turn that counts
NATIVE = 0.27  # the foreignness that is no drift; a turn lessens the rest, but never excuses it
UNFAMILIAR = 0.5  # features this far from all that are remembered
KNOWN = 0.2  # so little drift is the same person, however suddenly it came
RECOGNISED = 0.5  # after a gap
FADING = 1.08  # a difference that grows by this factor within FADING_SECONDS is of a dissolve that has not ended
NOISE, DEBT = 0.05, 4.0  # a young memory adds this many times its own drift above the noise: it may be a blend

STEP_SECONDS = 0.8  # over which steps count as recent
DRIFT_SECONDS = 0.25  # how long a drift must last
FADING_SECONDS = 0.55
USUAL_SECONDS = (2.5, 10.0)  # the ages of the drifts that count as usual
FIRST_SECONDS = 1.2  # whose drifts count as usual sooner
MEMORY_SECONDS = 0.3  # between memories
YOUNG_SECONDS = (0.6, 4.0)  # a memory is first unused, then in debt, and then trusted
MEMORIES = 48


class Change(Enum):
    NONE = auto()
    SUDDEN = auto()
    GRADUAL = auto()


class Person:
    def __init__(self, first: Glimpse, time: float) -> None:
        self.last, self._born = first, time
        self._memories = Glimpse(*(np.repeat(part[None], MEMORIES, axis=0) for part in vars(first).values()))
        self._times, self._debts = np.full(MEMORIES, -np.inf), np.zeros(MEMORIES)
        self._steps: deque[tuple[float, float]] = deque()
        self._drifts: deque[tuple[float, float]] = deque()
        self._strangers: deque[tuple[float, float]] = deque()  # how far off the refused faces were
        self._remembered = self._settled = time
        self._was_cut = False  # then no turn excuses unfamiliar features

    def follow(self, seen: Glimpse, time: float, is_cut: bool) -> Change:
        """For the face that follows on from theirs in the frame before. Unless it has changed, it is remembered."""
        unlike, turn = differences(self.last, seen, one_half=np.inf)  # a cut changes both
        step, drift = float(unlike - STEP_TURN * turn), self._drift(seen, time)
        recent = max((size for when, size in self._steps if time - when <= STEP_SECONDS), default=KNOWN)
        bound = min(least + slack * max(recent, 0) + excuse * turn for least, slack, excuse in CUTS)
        self._was_cut = is_cut
        if is_cut or (unlike > bound and drift > KNOWN):
            was_drifting = self._drifts and self._drifts[-1][0] > self._settled  # in a dissolve, the landmarks leap
            return Change.GRADUAL if was_drifting else Change.SUDDEN
        if drift > self._max_drift(time):
            if time - self._settled > DRIFT_SECONDS:
                return Change.GRADUAL
        else:
            self._settled = time
        _log(self._steps, time, step, STEP_SECONDS)
        _log(self._drifts, time, drift, USUAL_SECONDS[1])
        self._remember(seen, time, drift)
        return Change.NONE

    def returns(self, seen: Glimpse, time: float) -> bool:
        """Whether a face that does not follow on from theirs is theirs; if so, it is followed from now on."""
        has_drifted = self._drift(seen, time) > min(RECOGNISED, self._max_drift(time))
        if has_drifted or (self._was_cut and self.is_unfamiliar(seen)):
            _log(self._strangers, time, float(bands_apart(self.last, seen)), FADING_SECONDS)
            return False
        self.last, self._settled = seen, time
        return True

    def is_unfamiliar(self, seen: Glimpse) -> bool:
        return all(features_apart(known, seen, np.inf).min() > UNFAMILIAR for known in (self.last, self._memories))

    @property
    def is_fading(self) -> bool:
        """Whether the face that `returns` last refused is still growing less like theirs."""
        return bool(self._strangers) and self._strangers[-1][1] > FADING * self._strangers[0][1]

    def _drift(self, seen: Glimpse, time: float) -> float:
        unlike, turn = differences(self._memories, seen)
        foreign, ages = foreignness(self._memories, seen) / (1 + turn) - NATIVE, time - self._times
        drifts = np.maximum(unlike - TURN * np.minimum(turn, MAX_TURN), foreign)
        drifts = np.where(ages < YOUNG_SECONDS[1], np.maximum(drifts, 0) + self._debts, drifts)
        return float(drifts[ages >= YOUNG_SECONDS[0]].min())

    def _max_drift(self, time: float) -> float:
        if time - self._born <= FIRST_SECONDS:
            return MAX_DRIFT
        until = max(time - USUAL_SECONDS[0], min(time - STEP_SECONDS, self._born + FIRST_SECONDS))
        usual = max((size for when, size in self._drifts if when < until), default=MAX_DRIFT)
        return min(DRIFT + DRIFT_SLACK * max(usual, 0), MAX_DRIFT)

    def _remember(self, seen: Glimpse, time: float, drift: float) -> None:
        self.last = seen
        if time - self._remembered < MEMORY_SECONDS - 1e-6:
            return
        # Copies of the first glimpse give way first, and then the trusted memory that is most like its neighbour.
        vectors = self._memories.vectors.reshape(MEMORIES, -1)
        trusted = np.flatnonzero(time - self._times >= YOUNG_SECONDS[1])
        place = trusted[np.tril(vectors[trusted] @ vectors[trusted].T, -1).max(axis=1).argmax()]
        for stack, part in zip(vars(self._memories).values(), vars(seen).values(), strict=True):
            stack[place] = part
        self._times[place], self._debts[place], self._remembered = time, DEBT * max(drift - NOISE, 0), time


def _log(entries: deque[tuple[float, float]], time: float, size: float, seconds: float) -> None:
    entries.append((time, size))
    while time - entries[0][0] > seconds:
        entries.popleft()
