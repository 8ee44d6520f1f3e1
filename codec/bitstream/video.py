"""What a video packet's payload says. Each function both writes and reads."""

from dataclasses import dataclass
from enum import IntEnum

from ...models.inter.motion import BACKDROP_CALM, BLENDS, Borrowing, Change, History, Motion
from ...models.model import Model
from ..errors import StreamError
from .intra import (
    BACKDROP_OFFSETS,
    STEPS,
    Portrait,
    code_aspect,
    code_choice,
    code_k,
    code_optional,
    code_portrait,
    sized,
)
from .range_coder import Coder, bounds_of
from .symbols import code_layer, code_plain

FRAME_RATES = range(1, 31)
MAX_FRAMES = 32  # in a packet
REFINEMENTS = range(8)
STEP_MOVES = (0, -1, 1)  # any other step is spelt out
STEP_MOVE_BOUNDS = bounds_of(28, 10, 10, 1)
BORROWING_BOUNDS = bounds_of(12, 8, 6, 4, 2, 1, 1)


class Cue(IntEnum):
    """What the next frame is."""

    CHANGE = 0
    HOLD = 1  # the last one again
    ABSENT = 2  # no face is in view
    WAITING = 3  # a face is, and its likeness cannot be afforded yet
    LIKENESS = 4
    END = 5  # of the packet
    FINISH = 6  # of the packet and the stream


class Load(IntEnum):
    """What a packet for a lossy link carries."""

    FRAMES = 0
    LIKENESS = 1
    REFINEMENT = 2


# By the frame's cue before: whatever is going on is likely to go on.
CUE_BOUNDS = [
    bounds_of(220, 2, 1, 1, 1, 30, 1),
    bounds_of(30, 200, 6, 1, 1, 17, 1),
    bounds_of(2, 1, 230, 2, 2, 18, 1),
    bounds_of(1, 1, 2, 220, 13, 18, 1),
    bounds_of(150, 10, 2, 2, 2, 89, 1),
]


@dataclass(frozen=True)
class Settings:
    fps: int = 1
    aspect: int = 0
    k: int | None = None


@dataclass(frozen=True, eq=False)
class Entry:
    """One frame."""

    cue: Cue
    portrait: Portrait | None = None
    change: Change | None = None


def motion_of(model: Model) -> Motion:
    if model.motion is None:
        raise StreamError("the model has no motion modes, so it cannot code video")
    return model.motion


def code_video_settings(coder: Coder, settings: Settings) -> Settings:
    return Settings(
        code_choice(coder, FRAME_RATES, settings.fps), code_aspect(coder, settings.aspect), code_k(coder, settings.k)
    )


class Script:
    """The frames of a stream in order, and the history that their parsing depends on."""

    def __init__(self, model: Model, k: int | None, lossy: bool) -> None:
        self._model, self._k, self._lossy = model, k, lossy
        self._last = Cue.CHANGE
        self.history = History(motion_of(model), True, k) if lossy else None

    def code(self, coder: Coder, entry: Entry) -> Entry:
        """Nothing is remembered until `note`, so a writer may try several entries."""
        cue = Cue(coder.symbol(CUE_BOUNDS[self._last], entry.cue))
        if cue == Cue.LIKENESS and not self._lossy:
            portrait = entry.portrait or Portrait()
            code_portrait(coder, self._model, portrait)
            return Entry(cue, portrait)
        if cue == Cue.CHANGE and self.history:
            change = entry.change or Change()
            code_change(coder, self._model, self.history, change)
            return Entry(cue, change=change)
        if cue in (Cue.LIKENESS, Cue.CHANGE):
            raise StreamError("the stream is not sound: a frame is out of place")
        return Entry(cue)

    def note(self, entry: Entry) -> None:
        self._last = entry.cue
        if entry.portrait:
            self.history = History(motion_of(self._model), False, self._k)
        elif entry.cue == Cue.WAITING and not self._lossy:
            self.history = None
        elif entry.change and self.history:
            self.history.note(entry.change)

    def read_packet(self, coder: Coder) -> tuple[list[Entry], bool]:
        """A packet's frames, and whether it finishes the stream."""
        entries: list[Entry] = []
        while (entry := self.code(coder, Entry(Cue.END))).cue < Cue.END:
            if len(entries) == MAX_FRAMES:
                raise StreamError(f"the stream is not sound: a packet has more than {MAX_FRAMES} frames")
            self.note(entry)
            entries.append(entry)
        return entries, entry.cue == Cue.FINISH


def code_change(coder: Coder, model: Model, history: History, change: Change) -> None:
    motion = motion_of(model)
    move = change.step - history.step
    kind = STEP_MOVES.index(move) if move in STEP_MOVES else len(STEP_MOVES)
    kind = coder.symbol(STEP_MOVE_BOUNDS, kind) if history.age else len(STEP_MOVES)
    if kind < len(STEP_MOVES):
        change.step = min(max(history.step + STEP_MOVES[kind], STEPS[0]), STEPS[-1])
    else:
        change.step = code_choice(coder, STEPS, change.step)

    levels = history.motion_levels(change.step)
    change.motion = code_plain(coder, model.plain, levels, sized(change.motion, len(levels)))
    count = coder.symbol(BORROWING_BOUNDS, len(change.borrowings))
    change.borrowings = [
        Borrowing(
            coder.number(len(motion.regions), given.region),
            coder.number(history.remembered, given.slot),
            coder.number(BLENDS, given.quarters - 1) + 1,
        )
        for given in change.borrowings or [Borrowing()] * count
    ]
    _code_residuals(coder, model, history, change)


def code_refinement(coder: Coder, model: Model, k: int | None, number: int, change: Change) -> int:
    """A change to the likeness itself, with no motion. Returns its number."""
    number = code_choice(coder, REFINEMENTS, number)
    change.step = code_choice(coder, STEPS, change.step)
    _code_residuals(coder, model, History(motion_of(model), True, k), change)
    return number


def _code_residuals(coder: Coder, model: Model, history: History, change: Change) -> None:
    if not coder.flag(8, not len(change.texture)):
        values, clues = sized(change.texture, history.audible(change.step)), history.clues(change.step, change.motion)
        change.texture = code_layer(coder, motion_of(model).priors, change.step, values, clues)
    if model.backdrop:
        change.backdrop_offset = code_optional(coder, 16, BACKDROP_OFFSETS, change.backdrop_offset)
        if change.backdrop_offset is not None:
            priors, judged = model.backdrop.priors, change.step + change.backdrop_offset + BACKDROP_CALM
            change.backdrop = code_layer(coder, priors, judged, sized(change.backdrop, priors.audible(judged)))
