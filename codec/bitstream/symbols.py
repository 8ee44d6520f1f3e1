"""How whole numbers and runs of parameters become symbols. Each function both writes and reads."""

from bisect import bisect_right
from functools import cache
from itertools import count

import numpy as np

from ...models.arrays import Array, Integers
from ...models.entropy.context_model import CLASS_BITS, CLASS_STARTS, ContextModel, Tables
from ...models.entropy.trellis import NEXT_STATE
from .range_coder import RangeCoder

_CLASS_STARTS = list(CLASS_STARTS)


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


def code_plain(coder: RangeCoder, tables: Tables, table_indexes: Integers, values: Integers) -> Integers:
    """Evenly quantised parameters, each with a known table."""
    cdf = tables.cdf[0]
    pairs = zip(table_indexes.tolist(), values.tolist(), strict=True)
    return np.array([code_signed(coder, cdf[table], value) for table, value in pairs], np.int64)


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
    cdf, zero, state = context_model.scale_predictor.tables.cdf, coder.zero, 0
    coded, magnitudes = np.zeros(len(values), np.int64), np.zeros(len(context_model.sizes))
    for stage in context_model.stages(len(values)):
        table_indexes = (
            context_model.scale_predictor.table_indexes(context_model.features(magnitudes, stage, qp, extra))
            if tables is None
            else tables[stage]
        )
        for place, table, value in zip(count(stage.start), table_indexes.tolist(), values[stage].tolist()):
            odd = state & 1
            if zero(cdf[odd][table], value):
                state = NEXT_STATE[state][0]
                continue
            index = code_signed(coder, cdf[odd][table], (value + odd) // 2 if value > 0 else value // 2)
            coded[place] = 2 * index - odd if index > 0 else 2 * index + odd
            state = NEXT_STATE[state][index & 1]
        magnitudes[stage] = np.abs(coded[stage])
    return coded
