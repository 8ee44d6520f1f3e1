"""Smooth interpolation between landmarks."""

import numpy as np

from ..arrays import Floats

SMOOTHING = 0.02  # lets neighbouring landmarks cross, as on a turned head, without tearing the picture
GAUSSIAN_REACH = 0.6  # of the landmarks' root-mean-square radius


def spline_weights(target: Floats, places: Floats, kernel: str = "thin_plate_spline") -> Floats:
    """How much each landmark counts at each place."""
    from scipy.interpolate import RBFInterpolator

    epsilon = 1 / (GAUSSIAN_REACH * np.sqrt(target.var(axis=0).sum()))
    spline = RBFInterpolator(target, np.eye(len(target)), kernel=kernel, epsilon=epsilon, degree=1, smoothing=SMOOTHING)
    return np.asarray(spline(places), np.float32)


def pixels_of(size: tuple[int, int]) -> Floats:
    return np.indices(size, float)[::-1].reshape(2, -1).T
