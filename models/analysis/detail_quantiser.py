"""Choosing a detail layer's values for the least weighted error plus lambda times their bits."""

from math import log2

import numpy as np

from ..arrays import Floats, Integers
from ..entropy.context_model import LARGEST, ScalePredictor, Tables, step_size
from ..entropy.detail_context import LONE_TABLE, Segment, count_table, golomb_divisor, segments
from .quantiser import CLASSES, LAMBDA, Quantised, Watch, search_trellis

FEWEST_BITS = 5  # a segment none of whose coefficients is worth this many is not tried
LONE_BITS = 3.0  # what a lone coefficient costs beyond the logarithm of its gap: sign, size, and those that it wakes


def quantise_detail(
    predictor: ScalePredictor,
    shape: tuple[int, ...],
    coefficients: Floats,
    qp: int,
    lambda_: float = LAMBDA,
    weights: Floats | None = None,
    earlier: Integers | None = None,
    watch: Watch | None = None,
) -> Quantised:
    """For planes of this height and width. `weights` are per coefficient, and `watch` is as in `quantise`.

    `earlier` holds the magnitudes of the layers that this one refines, summed.
    """
    size, bits, gain, last_count = step_size(qp), 0.0, 0.0, 0
    wanted = coefficients / np.float32(size)
    weights = np.ones_like(wanted) if weights is None else weights
    worth, values = weights * wanted * wanted, np.zeros(len(wanted), np.int64)

    def quantise_segment(segment: Segment, last_count: int) -> tuple[float, int]:
        state, bits = 0, 0.0
        for run in segment.passes(qp, values, earlier):
            if len(run.awake):
                aims, table_indexes = wanted.take(run.awake).astype(float), predictor.table_indexes(run.features)
                indices, quantisers, state, spent = search_trellis(
                    aims, weights.take(run.awake).astype(float), table_indexes, predictor.tables, lambda_, state
                )
                values[run.awake] = np.copysign(np.maximum(2 * indices - quantisers, 0), aims)
                bits += spent
                if watch:
                    watch(run.features, table_indexes, quantisers, indices)
            if len(run.asleep):
                lone, indices = _choose_lone(run.asleep, wanted, weights, worth, lambda_)
                values[run.asleep[lone]] = 2 * indices
                bits += _lone_bits(predictor.tables, len(run.asleep), lone, indices, last_count)
                last_count = len(lone)
        return bits, last_count

    for segment in segments(shape[:2]):
        bits += 1
        if worth[segment.span].max() > lambda_ * FEWEST_BITS:
            spent, count = quantise_segment(segment, last_count)
            sent = segment.span.start + np.flatnonzero(values[segment.span])
            gained = float(weights[sent] * values[sent] @ (2 * wanted[sent] - values[sent]))
            if len(sent) and gained > lambda_ * spent:
                bits, gain, last_count = bits + spent, gain + gained, count
            else:
                values[sent] = 0
    return Quantised(values, bits, gain * size**2, values.astype(np.float32) * np.float32(size), values[:0])


def _choose_lone(
    places: Integers, wanted: Floats, weights: Floats, worth: Floats, lambda_: float
) -> tuple[Integers, Integers]:
    """Which of the sleeping coefficients to send, and their signed indices. The more there are, the cheaper each is."""
    lone = np.flatnonzero(worth.take(places) > lambda_ * FEWEST_BITS)
    aims = wanted[places[lone]]
    indices = np.copysign(np.clip(np.abs(aims) / 2 + 0.4, 1, LARGEST // 2), aims).astype(np.int64)
    gains = weights[places[lone]] * 4 * indices * (aims - indices)
    kept = gains > 0
    for _ in range(3):
        kept = gains > lambda_ * (log2(len(places) / max(int(kept.sum()), 1)) + LONE_BITS)
    return lone[kept], indices[kept]


def _lone_bits(tables: Tables, places: int, lone: Integers, indices: Integers, last_count: int) -> float:
    def unsigned(table: int, number: int) -> float:
        return float(tables.costs[0, table, CLASSES[number]]) - (number > 0)

    bits, start = unsigned(count_table(last_count), len(lone)), 0
    for left, place, index in zip(range(len(lone), 0, -1), lone.tolist(), indices.tolist(), strict=True):
        room = places - start - left
        divisor = golomb_divisor(room, left)
        whole = (place - start) // divisor
        bits += whole + ((whole + 1) * divisor <= room) + log2(min(divisor, room + 1 - whole * divisor))
        bits += unsigned(LONE_TABLE, abs(index) - 1) + 1
        start = place + 1
    return bits
