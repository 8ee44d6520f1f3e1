"""How whole numbers and runs of parameters become symbols. Each function both writes and reads."""

from bisect import bisect_right
from functools import cache, lru_cache

import numpy as np

from ...models.arrays import Array, Integers
from ...models.entropy.adaptation import Adaptation
from ...models.entropy.context_model import CLASS_BITS, CLASS_STARTS, ContextModel, Tables
from ...models.entropy.trellis import NEXT_STATE
from .range_coder import RangeCoder

_CLASS_STARTS = list(CLASS_STARTS)
_AFTER_ZERO = [following[0] for following in NEXT_STATE]


@cache
def class_of(magnitude: int) -> int:
    return bisect_right(_CLASS_STARTS, magnitude) - 1


def code_signed(coder: RangeCoder, cdf: list[int], value: int) -> int:
    """A magnitude class from a table, then its low bits and the sign as one evenly likely number."""
    kind = coder.symbol(cdf, class_of(abs(value)))
    if not kind:
        return 0
    rest = coder.number(2 << CLASS_BITS[kind], (abs(value) - CLASS_STARTS[kind]) * 2 + (value < 0))
    magnitude = CLASS_STARTS[kind] + (rest >> 1)
    return -magnitude if rest & 1 else magnitude


def code_unsigned(coder: RangeCoder, cdf: list[int], value: int) -> int:
    kind = coder.symbol(cdf, class_of(value))
    return CLASS_STARTS[kind] + coder.number(1 << CLASS_BITS[kind], value - CLASS_STARTS[kind])


def code_plain(coder: RangeCoder, tables: Tables, table_indexes: Integers, values: Integers) -> Integers:
    """Evenly quantised parameters, each with a known table."""
    cdf = tables.cdf[0]
    pairs = zip(table_indexes.tolist(), values.tolist(), strict=True)
    return np.array([code_signed(coder, cdf[table], value) for table, value in pairs], np.int64)


def code_adaptive(coder: RangeCoder, tables: Tables, sizes: Integers, values: Integers) -> Integers:
    """The same, with tables that start from these sizes and adapt."""
    adaptation, coded = Adaptation(), []
    for size, value in zip(sizes.tolist(), values.tolist(), strict=True):
        table = adaptation.table(size)
        coded.append(code_signed(coder, tables.cdf[0][table], value))
        adaptation.note(table, coded[-1])
    return np.array(coded, np.int64)


def code_layer(
    coder: RangeCoder,
    context_model: ContextModel,
    qp: int,
    values: Integers,
    extra: Array | None = None,
    tables: Integers | None = None,
) -> Integers:
    """A layer's trellis-coded parameters, in steps. A decoder passes as many zeros as there are to read.

    An encoder may pass the `tables` that its quantiser found, in place of the `extra` features.
    """
    predictor, state = context_model.scale_predictor, 0
    if tables is not None:
        return code_trellis(coder, predictor.tables, tables, values, state)[0]
    coded, magnitudes = np.zeros(len(values), np.int64), np.zeros(len(context_model.sizes))
    for stage in context_model.stages(len(values)):
        table_indexes = predictor.table_indexes(context_model.features(magnitudes, stage, qp, extra))
        coded[stage], state = code_trellis(coder, predictor.tables, table_indexes, values[stage], state)
        magnitudes[stage] = np.abs(coded[stage])
    return coded


def code_trellis(
    coder: RangeCoder, tables: Tables, table_indexes: Integers, values: Integers, state: int
) -> tuple[Integers, int]:
    """A run of trellis-coded values, each with a known table, and the state after them."""
    cdf, odds, indexes, count = tables.cdf, _zero_odds(tables), table_indexes.tolist(), len(values)
    places = values.nonzero()[0]
    given = zip(places.tolist(), values[places].tolist(), strict=True)
    coded, place = np.zeros(count, np.int64), 0
    while place < count:
        stop, value = next(given, (count, 0))
        place, state = coder.zeros(odds, _AFTER_ZERO, indexes, range(place, stop), state)
        if place < count:
            odd = state & 1
            index = code_signed(coder, cdf[odd][indexes[place]], (value + odd) // 2 if value > 0 else value // 2)
            coded[place] = 2 * index - odd if index > 0 else 2 * index + odd
            place, state = place + 1, NEXT_STATE[state][index & 1]
    return coded, state


@lru_cache(maxsize=16)
def _zero_odds(tables: Tables) -> list[list[int]]:
    """By trellis state and table."""
    return [tables.frequencies[state & 1, :, 0].tolist() for state in range(len(NEXT_STATE))]
