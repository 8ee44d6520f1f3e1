"""From modes and the training vectors to a finished layer: order, rounding, and what the entropy coder expects."""

from itertools import pairwise

import numpy as np
from scipy.special import stdtr

from ..appearance.canvas import Canvas
from ..appearance.layer import Layer
from ..arrays import Array, Floats, Integers
from ..entropy.context_model import (
    CLASS_BITS,
    CLASS_STARTS,
    FEATURES,
    OCTAVE,
    TABLE_COUNT,
    TABLE_RATIO,
    TOTAL_BITS,
    UNIT_TABLE,
    WEIGHT_ONE,
    ContextModel,
    ScalePredictor,
    Tables,
    sizes_of,
)

NEIGHBOURS = 32
FIRST_STAGE = 16
STAGE_GROWTH = 0.2
LED_MODES = 600

# The most error that rounding a mode may add: as a share of its own energy, and squared, to a typical face.
Rounding = tuple[float, float]
ROUNDING = 0.008, 0.2


def finish_layer(
    canvas: Canvas,
    mean: Floats,
    modes: Floats,
    parities: Integers,
    centred: Floats,
    features: Floats,
    scale_predictor: ScalePredictor,
    fixed: int,
    rounding: Rounding = ROUNDING,
) -> Layer:
    """`features` has a row per vector: what the decoder knows by then. The first `fixed` modes keep their places."""
    coefficients = coefficients_of(modes, parities, centred)
    gram = features.T @ features
    ridge = np.diag(np.diag(gram) * 200 / len(features) + 1e-6)  # a few hundred faces say little about correlation
    leads = np.linalg.solve(gram + ridge, features.T @ coefficients).astype(np.float32)
    coefficients -= features.astype(np.float32) @ leads

    stds = np.abs(coefficients).mean(axis=0) * 1.4
    order = np.r_[np.arange(fixed), fixed + np.argsort(-stds[fixed:], kind="stable")]
    # Modes learned from few faces fit those too well, so the later ones look more idle than they will be.
    stds = np.maximum(stds[order], 2500 / np.arange(1, len(order) + 1) ** 0.8 / (1 + len(centred) / 300))
    modes = modes[order]
    context_model = learn_context_model(coefficients[:, order], stds, np.abs(modes), scale_predictor)
    rounded, units = round_modes(modes, stds, *rounding)
    return Layer(canvas, mean, rounded, units, parities[order], leads[:, order[:LED_MODES]], context_model)


def coefficients_of(modes: Floats, parities: Integers, centred: Floats) -> Floats:
    coefficients = np.empty((len(centred), len(modes)), np.float32)
    for parity in (0, 1):
        coefficients[:, parities == parity] = centred[:, parity] @ modes[parities == parity].T
    return coefficients


def layer_coefficients(layer: Layer, vectors: Floats, which: slice = slice(None)) -> Floats:
    """For many vectors at once. The modes are rounded, so this solves and does not just project."""
    parities, rounded = layer.parities[which], layer.modes[which] * layer.units[which, None]
    coefficients = np.empty((len(vectors), len(parities)), np.float32)
    for parity in (0, 1):
        modes = rounded[parities == parity]
        centred = vectors[:, parity] - layer.mean[parity]
        coefficients[:, parities == parity] = np.linalg.solve(modes @ modes.T, modes @ centred.T).T
    return coefficients


def round_modes(modes: Floats, stds: Floats, roughest: float, noise: float = ROUNDING[1]) -> tuple[Integers, Floats]:
    """As 8-bit numbers and their units, no finer than their standard deviations call for, so that they compress."""
    share = np.minimum(noise / stds**2, roughest)
    units = np.maximum(np.abs(modes).max(axis=1) / 127, np.sqrt(12 * share / modes.shape[1])).astype(np.float32)
    rounded = np.round(modes / units[:, None])
    return rounded.astype(np.int8), (1 / np.linalg.norm(rounded, axis=1)).astype(np.float32)


def learn_context_model(
    coefficients: Floats, stds: Floats, footprints: Floats, scale_predictor: ScalePredictor
) -> ContextModel:
    count = len(stds)
    magnitude = np.sqrt(np.abs(coefficients) / stds.astype(np.float32))
    magnitude -= magnitude.mean(axis=1, keepdims=True) * 0.7  # a face's overall sharpness is a feature of its own
    magnitude = (magnitude - magnitude.mean(axis=0)) / (magnitude.std(axis=0) + 1e-6)
    trust = len(coefficients) / (len(coefficients) + 1000)
    overlap = footprints @ footprints.T
    kinship = magnitude.T @ magnitude * (trust / len(coefficients)) + overlap**4 * ((1 - trust) * 0.3)

    ends = [min(FIRST_STAGE, count)]
    while ends[-1] < count:
        ends.append(min(ends[-1] + max(FIRST_STAGE, int(ends[-1] * STAGE_GROWTH)), count))
    neighbours, weights = np.zeros((count, NEIGHBOURS), np.intp), np.zeros((count, 3, NEIGHBOURS))
    strengths = np.zeros(count)
    for start, end in pairwise(ends):
        near = np.argsort(-kinship[start:end, :start], axis=1, kind="stable")[:, :NEIGHBOURS]
        ties = np.maximum(np.take_along_axis(kinship[start:end], near, axis=1), 1e-3)
        among = kinship[near[:, :, None], near[:, None]] + np.eye(near.shape[1]) * (1.2 - trust)
        regression = np.maximum(np.linalg.solve(among, ties[..., None])[..., 0], 1e-6)
        closest = ties**2 * (np.arange(near.shape[1]) < 3)
        neighbours[start:end, : near.shape[1]] = near
        weights[start:end, :, : near.shape[1]] = (
            np.stack([closest, regression, np.ones_like(ties)], 1) / stds[near][:, None]
        )
        strengths[start:end] = np.sqrt((regression * ties).sum(axis=1))
    pools = np.round(weights / (weights.sum(axis=2, keepdims=True) + 1e-30) * (WEIGHT_ONE - 1)).astype(np.uint8)
    usual = (pools * stds[neighbours][:, None]).sum(axis=2) / WEIGHT_ONE / stds[:, None]
    traits = np.column_stack(
        [sizes_of(np.maximum(usual, 0.5)), strengths * 8 * OCTAVE, sizes_of(np.arange(count) + 1.0)]
    )
    return ContextModel(
        sizes_of(stds), np.array(ends), neighbours.astype(np.int16), pools, traits.astype(np.int16), scale_predictor
    )


def initial_scale_predictor(extra_features: int = 0) -> ScalePredictor:
    """A scale predictor that goes by each mode's own standard deviation alone: where training a better one starts."""
    first = np.zeros((FEATURES + extra_features + 1, 2), np.int32)
    first[0] = WEIGHT_ONE, -WEIGHT_ONE
    second, last = np.eye(3, 2, dtype=np.int32) * WEIGHT_ONE, np.array([[WEIGHT_ONE], [-WEIGHT_ONE], [0]], np.int32)
    return ScalePredictor(first, second, last, tables_from(np.stack([heavy_tailed(2, 0.2), heavy_tailed(2, -0.8)])))


def heavy_tailed(stride: float, shift: float, freedom: float = 4.0) -> Floats:
    """Per table, the share of each class under Student's t, if index i > 0 begins at stride * (i - 1/2) + shift."""
    starts = np.array([*CLASS_STARTS, CLASS_STARTS[-1] + (1 << CLASS_BITS[-1])])
    edges = np.where(starts > 0, np.maximum(stride * (starts - 0.5) + shift, stride * 0.45), 0)
    scales = 0.75 * 2 ** ((np.arange(TABLE_COUNT) + 0.5 - UNIT_TABLE) * TABLE_RATIO / OCTAVE)
    return np.asarray(-2 * np.diff(stdtr(freedom, -edges / scales[:, None]), axis=1))


def plain_tables() -> Tables:
    """For evenly quantised parameters."""
    return tables_from(heavy_tailed(1, 0.08, 5)[None])


def tables_from(shares: Array) -> Tables:
    total = 1 << TOTAL_BITS
    frequencies = (shares / shares.sum(axis=-1, keepdims=True) * (total - shares.shape[-1])).astype(np.int32) + 1
    frequencies[..., 0] += total - frequencies.sum(axis=-1)
    return Tables(frequencies)
