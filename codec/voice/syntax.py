"""One packet's speech. Each function both writes and reads."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import accumulate

from ..bitstream.range_coder import TOTAL, RangeCoder, RangeEncoder, cdf_of
from ..errors import StreamError
from .modes import MODES, Fields, Mode, Slot

MAX_SLOTS = 1024
MAX_REPEATED = 63
_SILENT, _SPOKEN, _END = range(3)
# By the slot before: silent, spoken, or none.
_KIND_CDFS = cdf_of(52, 11, 1), cdf_of(2, 58, 4), cdf_of(10, 32, 22)

CodeField = Callable[[str, int], int]  # a field's name and value, to the value


@dataclass(frozen=True)
class Speech:
    """Slots in a row. The first `repeated` lie before the packet's first frame. Silence at the end is left out."""

    slots: tuple[Slot, ...] = ()
    mode: Mode = MODES[0]
    repeated: int = 0

    @property
    def bits(self) -> float:
        encoder = RangeEncoder()
        code_speech(encoder, self)
        return encoder.bits


def code_speech(coder: RangeCoder, speech: Speech) -> Speech:
    """A decoder passes `Speech()`."""
    given, slots = iter(speech.slots), list[Slot]()
    mode, repeated, kind = None, 0, _END
    latest: dict[str, int] = {}

    def code_field(name: str, value: int) -> int:
        assert mode
        latest[name] = coder.symbol(_field_cdf(mode.rate, name, latest.get(name)), value)
        return latest[name]

    while True:
        slot = next(given, None)
        kind = coder.symbol(_KIND_CDFS[kind], _END if slot is None else _SPOKEN if slot else _SILENT)
        if kind == _END:
            return Speech(tuple(slots), mode or speech.mode, repeated)
        if len(slots) == MAX_SLOTS:
            raise StreamError(f"the stream is not sound: a packet has more than {MAX_SLOTS} slots of speech")
        if mode is None:
            mode = MODES[coder.symbol(cdf_of(5, 1, 1, 1), MODES.index(speech.mode))]
            if coder.flag(4, speech.repeated > 0):
                repeated = coder.number(MAX_REPEATED, speech.repeated - 1) + 1
        blank = ((0,) * len(mode.fields),) * mode.frames_per_slot * (kind == _SPOKEN)
        slots.append(tuple(code_frame(code_field, mode, frame) for frame in slot or blank))


def code_frame(code_field: CodeField, mode: Mode, frame: Fields) -> Fields:
    values = []
    for (name, _), value in zip(mode.fields, frame, strict=True):
        if name == "pitch_if_voiced":  # kept apart, so that a pitch is predicted across a consonant
            values.append(code_field("voiced", int(value > 0)) and code_field("pitch", value - 1) + 1)
        else:
            values.append(code_field(name, value))
    return tuple(values)


@cache
def _tables() -> dict[str, dict[str, dict[str, list[int]]]]:
    return dict(json.loads(files(str(__package__)).joinpath("tables.json").read_bytes()))


@cache
def _field_cdf(rate: int, name: str, latest: int | None) -> tuple[int, ...]:
    """A value is as likely as it is common, times as likely as a move of that size from the latest is."""
    table = _tables()[str(rate)][name]
    weights = table["first"]
    if latest is not None:
        moves = table["move"]
        weights = [
            weight * moves[min(abs(value - latest), len(moves) - 1)] for value, weight in enumerate(table["next"])
        ]
    spread, whole = TOTAL - len(weights), sum(weights)
    return tuple(value + spread * running // whole for value, running in enumerate(accumulate(weights, initial=0)))
