"""Principal component analysis, and the rotation that makes its modes local. Modes are rows."""

import numpy as np

from ..arrays import Floats

NEGLIGIBLE = 1e-7  # of the largest variance: below this a mode is rounding error


def eigenmodes(covariance: Floats, count: int | None = None) -> tuple[Floats, Floats]:
    """The leading eigenvectors of a symmetric matrix and their eigenvalues, largest first."""
    from scipy.linalg import eigh  # unlike NumPy's, it stays in single precision

    variances, vectors = eigh(covariance, driver="evd", check_finite=False)
    return _signed(vectors.T[::-1][:count]), variances[::-1][:count]


def principal_modes(centred: Floats, count: int | None = None) -> tuple[Floats, Floats]:
    """The orthonormal modes of samples (rows, mean already removed) and their variances, largest first."""
    samples, dimensions = centred.shape
    few = samples < dimensions  # then the samples' Gram matrix is the smaller problem (Turk and Pentland)
    modes, energies = eigenmodes(centred @ centred.T if few else centred.T @ centred, count)
    real = energies > max(energies[0], 0) * NEGLIGIBLE
    modes, energies = modes[real], energies[real]
    if few:
        modes = _signed(modes @ centred / np.sqrt(energies)[:, None])
    return modes, energies / max(samples - 1, 1)


def varimax(modes: Floats, rounds: int = 12) -> Floats:
    """Orthonormal modes with the same span, each as concentrated as can be (Kaiser's criterion)."""
    from scipy.linalg import qr

    # Starting from the best-separated columns (Damle, Lin and Ying's SCDM) saves most of the rounds.
    scouted = np.argsort(-np.einsum("ij,ij->j", modes, modes), kind="stable")[: 8 * len(modes)]
    columns = scouted[qr(modes[:, scouted], mode="r", pivoting=True, check_finite=False)[1][: len(modes)]]
    rotated = _nearest_rotation(modes[:, columns].T) @ modes
    for _ in range(rounds):
        rotated = _nearest_rotation((rotated * rotated * rotated) @ rotated.T) @ rotated
    return _signed(rotated)


def _nearest_rotation(matrix: Floats) -> Floats:
    from scipy.linalg import svd

    left, _, right = svd(matrix, check_finite=False)
    return np.asarray(left @ right)


def _signed(modes: Floats) -> Floats:
    """Each mode with its largest entry positive, so that a build does not depend on the solver's whim."""
    peaks = modes[np.arange(len(modes)), np.abs(modes).argmax(axis=1)]
    return np.asarray(modes * np.where(peaks < 0, -1, 1).astype(modes.dtype)[:, None])
