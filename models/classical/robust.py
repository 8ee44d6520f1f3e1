"""Robust PCA (thesis, 4.2.7), after De la Torre and Black: single pixels, not whole photos, are the outliers."""

import numpy as np

from ..arrays import Floats
from ..training.pca import principal_modes

ROUNDS = 8
MAX_MODES = 24
SAMPLES_PER_MODE = 8  # with more modes than this allows, one photo's blemish could be a mode of its own
SCALE = 6.0  # Geman and McClure's sigma, in standard deviations; their outliers begin at sigma / sqrt(3)
MAD_TO_DEVIATION = 1.4826
BLOCK = 4096  # pixels handled at a time


def mend_outliers(samples: Floats) -> None:
    """Replace outlying values, in place, by what a robustly fitted subspace expects there.

    Each round pulls the samples toward the last fit by their Geman-McClure weights and refits by plain PCA, which
    lowers the robust cost. Starting from the median and adding modes gradually keeps outliers from leading the fit.
    """
    count, length = samples.shape
    blocks = [slice(start, start + BLOCK) for start in range(0, length, BLOCK)]
    mean = np.concatenate([np.median(samples[:, block], axis=0) for block in blocks])
    scores: Floats = np.zeros((count, 0), np.float32)
    modes: Floats = np.zeros((0, length), np.float32)
    least_deviation = max(float(np.median(np.abs(samples[:, ::16] - mean[::16]))) / 2, 1e-6)

    def compare(block: slice) -> tuple[Floats, Floats, Floats]:
        expected = mean[block] + scores @ modes[:, block]
        errors = samples[:, block] - expected
        deviations = np.maximum(MAD_TO_DEVIATION * np.median(np.abs(errors), axis=0), least_deviation)
        return expected, errors, np.square(errors / (SCALE * deviations))

    pulled = np.empty_like(samples)
    for rank in np.linspace(1, np.clip(count // SAMPLES_PER_MODE, 1, MAX_MODES), ROUNDS).round():
        for block in blocks:
            expected, errors, excess = compare(block)
            pulled[:, block] = expected + errors / np.square(1 + excess)
        mean = pulled.mean(axis=0)
        pulled -= mean
        modes = principal_modes(pulled, int(rank))[0]
        scores = pulled @ modes.T
    for block in blocks:
        expected, _, excess = compare(block)
        np.copyto(samples[:, block], expected, where=excess > 1 / 3)
