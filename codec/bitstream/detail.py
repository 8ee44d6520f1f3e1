"""The syntax of a detail layer: the wavelet coefficients of a picture, or of what one lacks."""

import numpy as np

from ...models.appearance.wavelet import coefficient_count
from ...models.arrays import Integers
from ...models.entropy.context_model import ScalePredictor, Tables
from ...models.entropy.detail_context import LONE_TABLE, count_table, golomb_divisor, segments
from .range_coder import RangeCoder
from .symbols import code_trellis, code_unsigned


def code_detail(
    coder: RangeCoder,
    predictor: ScalePredictor,
    shape: tuple[int, ...],
    qp: int,
    values: Integers | None = None,
    earlier: Integers | None = None,
) -> Integers:
    """Write the values that `quantise_detail` chose for planes of this height and width or, given none, read them."""
    coded, last_count = np.zeros(coefficient_count(shape), np.int64), 0
    values = np.zeros_like(coded) if values is None or not len(values) else values
    for segment in segments(shape[:2]):
        if not coder.flag(2, bool(values[segment.span].any())):
            continue
        state = 0
        for run in segment.passes(qp, coded, earlier):
            if len(run.awake):
                table_indexes = predictor.table_indexes(run.features)
                coded[run.awake], state = code_trellis(coder, predictor.tables, table_indexes, values[run.awake], state)
            if len(run.asleep):
                coded[run.asleep] = lone = _code_lone(coder, predictor.tables, values[run.asleep], last_count)
                last_count = int(np.count_nonzero(lone))
    return coded


def _code_lone(coder: RangeCoder, tables: Tables, values: Integers, last_count: int) -> Integers:
    """Even values that are nearly all zero: how many are not, and each of those after its gap in a Golomb code."""
    coded, places, start = np.zeros_like(values), np.flatnonzero(values).tolist(), 0
    count = min(code_unsigned(coder, tables.cdf[0][count_table(last_count)], len(places)), len(values))
    for left in range(count, 0, -1):
        place, room = places[-left] if places else start, len(values) - start - left
        divisor = golomb_divisor(room, left)
        while room >= divisor and coder.flag(2, place - start >= divisor):
            start, room = start + divisor, room - divisor
        place = start + coder.number(min(divisor, room + 1), place - start)
        value = int(values[place])
        magnitude = 2 + 2 * code_unsigned(coder, tables.cdf[0][LONE_TABLE], max(abs(value) // 2 - 1, 0))
        coded[place] = -magnitude if coder.flag(2, value < 0) else magnitude
        start = place + 1
    return coded
