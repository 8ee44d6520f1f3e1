"""Rounding a fitted shape and pose, each parameter making up for the error of those before."""

import numpy as np

from ..arrays import Array, Floats, Integers
from ..entropy.adaptation import adapted_tables
from ..entropy.context_model import LARGEST, Tables, table_index
from .compiling import compiled
from .quantiser import CLASSES

LAMBDA = 0.2  # squared steps of error that one bit is worth
SURVIVORS = 8
PASSES = 2


def plain_bits(tables: Tables, table_indexes: Integers, values: Integers) -> Floats:
    """What each evenly quantised value takes."""
    return np.asarray(tables.costs[0, table_indexes, CLASSES[np.abs(values)]])


def round_parameters(
    wanted: Floats, curvature: Floats, table_indexes: Integers, tables: Tables, lambda_: float = LAMBDA
) -> Integers:
    """The whole numbers v with about the least (v - wanted) @ curvature @ (v - wanted) + lambda * bits."""
    costs = tables.costs[0, table_indexes]
    # Parameters still to come cannot make up for an error freely: they cost bits, here taken as a parabola.
    stiffness = lambda_ * np.minimum(costs[:, 1] - costs[:, 0] - 1, (costs[:, 4] - costs[:, 0] - 1) / 16).clip(0)
    stiffness /= 1 + stiffness * wanted**2 / (4 * lambda_)  # but the tables' tails are heavy
    stiff = curvature + np.diag(stiffness + 1e-9)
    factor = np.linalg.cholesky(stiff[::-1, ::-1]).T[::-1, ::-1].copy()  # lower triangular; factor.T @ factor = stiff
    return _search(np.linalg.solve(stiff, curvature @ wanted), factor, stiffness, costs * lambda_, CLASSES)


def round_adaptive(
    wanted: Floats, curvature: Floats, sizes: Integers, tables: Tables, lambda_: float
) -> tuple[Integers, float]:
    """The same under tables that adapt, and the bits. A first rounding shows about where they will go."""
    table_indexes = table_index(sizes)
    for _ in range(PASSES):
        values = round_parameters(wanted, curvature, table_indexes, tables, lambda_)
        table_indexes = np.array(adapted_tables(sizes, values))
    return values, float(plain_bits(tables, table_indexes, values).sum())


@compiled(nogil=True)
def _search(wanted: Array, factor: Array, stiffness: Array, costs: Array, classes: Array) -> Array:
    """Babai's nearest planes, keeping the best few candidates at each parameter."""
    chosen, totals = np.zeros((1, len(wanted)), np.int64), np.zeros(1)
    for position in range(len(wanted)):
        options, scores = np.zeros(3 * len(totals), np.int64), np.full(3 * len(totals), np.inf)
        for path in range(len(totals)):
            target = wanted[position]
            for before in range(position):
                target -= (
                    factor[position, before] * (chosen[path, before] - wanted[before]) / factor[position, position]
                )
            below = int(np.floor(min(max(target, -LARGEST), LARGEST - 1)))
            for option, value in enumerate((below, below + 1, 0)):
                if option < 2 or not -1 <= below <= 0:
                    error = (factor[position, position] * (value - target)) ** 2 - stiffness[position] * value**2
                    options[3 * path + option] = value
                    scores[3 * path + option] = totals[path] + error + costs[position, classes[abs(value)]]
        kept = np.zeros((min(SURVIVORS, 2 * len(totals)), len(wanted)), np.int64)
        totals = np.empty(len(kept))
        for path in range(len(kept)):
            best = np.argmin(scores)
            for before in range(position):
                kept[path, before] = chosen[best // 3, before]
            kept[path, position], totals[path], scores[best] = options[best], scores[best], np.inf
        chosen = kept
    return chosen[0]  # type: ignore[no-any-return]
