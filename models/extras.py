"""A model file's extras: arrays on which no stream's decoding depends. What is read back is checked."""

from collections.abc import Mapping

import numpy as np

from .arrays import Array

Extras = Mapping[str, Array]
MAX_VALUE = 1e12
MIN_POINTS, MAX_POINTS = 3, 1000


def in_single_precision(arrays: Extras) -> dict[str, Array]:
    return {name: array.astype(np.float32) if array.dtype == float else array for name, array in arrays.items()}


def is_shape(points: Array) -> bool:
    variances = np.linalg.eigvalsh(np.cov(points.T)) if MIN_POINTS <= len(points) <= MAX_POINTS else np.zeros(2)
    return bool(variances[0] > 1e-4 * variances[1] > 0)


def take(extras: Extras, name: str, *shape: int | None) -> Array:
    require(name in extras and extras[name].ndim == len(shape), name)
    array = extras[name]
    require(all(wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)), name)
    require(bool(np.isfinite(array).all() if array.dtype == np.float16 else (np.abs(array) < MAX_VALUE).all()), name)
    return array


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"the model file is damaged ({what})")
