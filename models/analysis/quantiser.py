"""Choosing a layer's parameters for the least error plus lambda times their bits."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats, Integers
from ..entropy.context_model import CLASS_STARTS, LARGEST, ContextModel, Tables, step_size
from ..entropy.mean_predictor import StageMeans
from ..entropy.trellis import NEXT_STATE
from .compiling import compiled

LAMBDA = 0.3  # squared steps of error that one bit is worth

CLASSES = (np.searchsorted(CLASS_STARTS, np.arange(LARGEST + 1), side="right") - 1).astype(np.uint8)
_NEXT_STATE = np.array(NEXT_STATE)

Watch = Callable[[Array, Integers, Integers, Integers], None]


@dataclass(frozen=True, eq=False)
class Quantised:
    values: Integers  # in steps
    bits: float
    gain: float  # the squared error that sending them removes
    coefficients: Floats  # what the decoder makes of them
    tables: Integers  # each value's table index


def quantise(
    context_model: ContextModel,
    coefficients: Floats,
    qp: int,
    lambda_: float = LAMBDA,
    extra: Array | None = None,
    predict: StageMeans | None = None,
    watch: Watch | None = None,
    weights: Floats | None = None,
    revise: StageMeans | None = None,
) -> Quantised:
    """`weights` say how much each squared error counts. `revise` gives a stage's coefficients anew, in the light of
    what was sent before it.

    `watch` is for training: it is shown each stage's features, table indexes, quantisers and indices.
    """
    weights = np.ones(len(coefficients)) if weights is None else weights.astype(float)
    size, state, bits = step_size(qp), 0, 0.0
    values, magnitudes, sent = np.zeros((3, len(context_model.sizes)))
    tables = np.empty(len(coefficients), np.intp)
    for stage in context_model.stages(len(coefficients)):
        if revise:
            coefficients[stage] = revise(stage, sent)
        if predict:
            sent[stage] = predict(stage, sent)
        wanted, features = (
            (coefficients[stage] - sent[stage]) / size,
            context_model.features(magnitudes, stage, qp, extra),
        )
        table_indexes = tables[stage] = context_model.scale_predictor.table_indexes(features)
        indices, quantisers, state, spent = search_trellis(
            wanted, weights[stage], table_indexes, context_model.scale_predictor.tables, lambda_, state
        )
        magnitudes[stage] = np.maximum(2 * indices - quantisers, 0)
        values[stage] = np.copysign(magnitudes[stage], wanted)
        sent[stage] += values[stage] * size
        bits += spent
        if watch:
            watch(features, table_indexes, quantisers, indices)
    values, sent = values[: len(coefficients)], sent[: len(coefficients)]
    return Quantised(values.astype(np.int64), bits, float(weights * sent @ (2 * coefficients - sent)), sent, tables)


def search_trellis(
    wanted: Floats, weights: Floats, table_indexes: Integers, tables: Tables, lambda_: float, state: int
) -> tuple[Integers, Integers, int, float]:
    """The best path for a run of values in steps: its indices and quantisers, its last state, and its bits."""
    return _viterbi(np.abs(wanted), weights, table_indexes, tables.costs, lambda_, state, _NEXT_STATE, CLASSES)


@compiled(nogil=True)
def _viterbi(
    wanted: Array,
    weights: Array,
    table_indexes: Array,
    costs: Array,
    lambda_: float,
    state: int,
    next_state: Array,
    classes: Array,
) -> tuple[Array, Array, int, float]:
    count, states = len(wanted), len(next_state)
    totals, after = np.full(states, np.inf), np.empty(states)
    totals[state] = 0
    came_from = np.zeros((count, states), np.int64)  # twice the state before, plus the parity
    best = np.zeros((count, 2, 2), np.int64)  # per quantiser and parity, the best index
    cheapest = np.empty((2, 2))
    for position in range(count):
        target = min(wanted[position], 2.0 * (len(classes) - 3))
        cheapest[:] = np.inf
        for quantiser in range(2):
            below = int((target + quantiser) / 2)
            for index in (0, max(below - 1, 0), below, below + 1):
                error = target - max(2 * index - quantiser, 0)
                cost = (
                    weights[position] * error * error
                    + lambda_ * costs[quantiser, table_indexes[position], classes[index]]
                )
                if cost < cheapest[quantiser, index & 1]:
                    cheapest[quantiser, index & 1], best[position, quantiser, index & 1] = cost, index
        after[:] = np.inf
        for before in range(states):
            for parity in range(2):
                total, following = totals[before] + cheapest[before & 1, parity], next_state[before, parity]
                if total < after[following]:
                    after[following], came_from[position, following] = total, 2 * before + parity
        totals, after = after, totals
    last = state = int(np.argmin(totals))
    indices, quantisers, bits = np.empty(count, np.int64), np.empty(count, np.int64), 0.0
    for position in range(count - 1, -1, -1):
        state, parity = divmod(came_from[position, state], 2)
        quantisers[position], indices[position] = state & 1, best[position, state & 1, parity]
        bits += costs[state & 1, table_indexes[position], classes[indices[position]]]
    return indices, quantisers, last, bits
