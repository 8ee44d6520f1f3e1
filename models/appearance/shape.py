"""Similarity transforms and Procrustes alignment of shapes, which are (n, 2) arrays of x and y."""

import numpy as np

from ..arrays import Array, Floats

PROCRUSTES_ROUNDS = 8  # the mean settles to rounding error in about four


def to_complex(points: Array) -> Array:
    return np.asarray(points[..., 0] + 1j * points[..., 1])


def to_points(numbers: Array) -> Floats:
    return np.stack([numbers.real, numbers.imag], axis=-1)


def similarity(source: Floats, target: Floats) -> tuple[Array, Array]:
    """The complex `turn` and `shift` for which turn * source + shift is nearest to target. Stacks broadcast."""
    start, end = to_complex(source), to_complex(target)
    start_centre, end_centre = start.mean(-1, keepdims=True), end.mean(-1, keepdims=True)
    start, end = start - start_centre, end - end_centre
    turn = (start.conj() * end).sum(-1, keepdims=True) / (np.abs(start) ** 2).sum(-1, keepdims=True)
    return turn, end_centre - turn * start_centre


def align(shapes: Floats, onto: Floats) -> Floats:
    """The shapes moved, turned and scaled to lie nearest to `onto`."""
    turn, shift = similarity(shapes, onto)
    return to_points(turn * to_complex(shapes) + shift)


def procrustes(shapes: Floats) -> tuple[Floats, Floats]:
    """The mean shape (centred, of unit norm, upright as the shapes are on average) and the shapes aligned to it."""
    upright = _normalised(_normalised(np.asarray(shapes, float)).mean(axis=0))
    mean = upright
    for _ in range(PROCRUSTES_ROUNDS):
        mean = _normalised(align(align(shapes, mean).mean(axis=0), upright))
    return mean, align(shapes, mean)


def _normalised(shapes: Floats) -> Floats:
    centred = shapes - shapes.mean(axis=-2, keepdims=True)
    return np.asarray(centred / np.linalg.norm(centred, axis=(-2, -1), keepdims=True))
