"""Learning a layer's modes: PCA of a tapered covariance, then a rotation that makes them local."""

import cv2
import numpy as np
from scipy.linalg import qr

from ..appearance.canvas import Canvas
from ..arrays import Floats, Integers
from .pca import eigenmodes, varimax

MIN_IMPORTANCE = 0.08
CODED_IMPORTANCE = 0.01  # places that matter less than this have no entry
GLOBAL_MODES = 16  # per parity; later ones are made local, in bands that double in size
ROWS_AT_ONCE = 512

Taper = tuple[tuple[float, float], ...]  # shares of the covariance, each with the reach in pixels that it is cut to
BROAD_MODES = 64  # per parity; the samples pin these down, so they need little tapering
BROAD_TAPER: Taper = ((0.85, 1e4), (0.15, 15.0))
FINE_TAPER: Taper = ((0.15, 1e4), (0.6, 14.0), (0.25, 8.0))


def make_canvas(importance: Floats, chroma_weight: float = 1.0) -> Canvas:
    """A canvas whose pixels matter, on average, as much as this map says. Chroma's weight is per pixel."""
    height, width = importance.shape
    importance = (importance + importance[:, ::-1]).astype(np.float32) / 2
    halved = cv2.resize(importance, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
    places, gains, sources, start, entries = [], [], [], 0, 0
    for grid, weight in ((importance, 1.0), (halved, 4 * chroma_weight), (halved, 4 * chroma_weight)):
        half = grid[:, : grid.shape[1] // 2]
        coded = half >= CODED_IMPORTANCE
        _, nearest = cv2.distanceTransformWithLabels(
            (~coded).astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        places.append(start + np.flatnonzero(coded))
        gains.append(np.sqrt(np.maximum(half[coded], MIN_IMPORTANCE) * np.float32(weight)))
        sources.append(entries + nearest.ravel() - 1)
        start, entries = start + half.size, entries + int(coded.sum())
    return Canvas(np.array([height, width]), np.concatenate(places), np.concatenate(gains), np.concatenate(sources))


def lighting_modes(canvas: Canvas, mean: Floats) -> Floats:
    """Brightness, gain, Cr and Cb, as orthonormal even modes."""
    flat = [canvas.pack(np.ones((*canvas.shape, 3), np.float32) * plane)[0] for plane in np.eye(3, dtype=np.float32)]
    contrast = np.where(flat[0] > 0, mean[0], 0)
    basis, triangle = np.linalg.qr(np.stack([flat[0], contrast, flat[1], flat[2]], axis=1))
    return np.asarray((basis * np.where(np.diag(triangle) < 0, -1, 1)).T, np.float32)


def learn_modes(canvas: Canvas, centred: Floats, count: int, given: Floats) -> tuple[Floats, Integers]:
    """`count` modes of the (samples, 2, entries) vectors, the `given` even ones first, and their parities.

    Folding the vectors is as good as mirroring every face, and splits the problem into two of half the size.
    """
    broad_count = min(BROAD_MODES, len(centred) // 4)
    broad, fine = [], []
    for parity, known in enumerate((given, given[:0])):
        samples = centred[:, parity]
        broad.append(
            leading_eigenmodes(tapered_covariance(canvas, samples, BROAD_TAPER, known), 3 * BROAD_MODES)[0][
                :broad_count
            ]
        )
        known = np.concatenate([known, broad[-1]])
        fine.append(leading_eigenmodes(tapered_covariance(canvas, samples, FINE_TAPER, known), count * 9 // 16))
    ranked = np.sort(np.concatenate([variances for _, variances in fine]))[::-1]
    least = max(ranked[: count - len(given) - 2 * broad_count][-1], ranked[0] * 1e-7)
    even, odd = (
        localised(np.concatenate([first, modes[variances >= least]]))
        for first, (modes, variances) in zip(broad, fine, strict=True)
    )
    return np.concatenate([given, even, odd]), np.repeat(np.array([0, 1], np.uint8), [len(given) + len(even), len(odd)])


def tapered_covariance(canvas: Canvas, samples: Floats, taper: Taper, known: Floats) -> Floats:
    """The covariance beyond the known modes, with far-apart entries less correlated than the samples say.

    That removes chance correlations and makes it full rank, so there are more useful modes than samples.
    """
    samples = samples - samples @ known.T @ known
    energies = np.einsum("ij,ij->i", samples, samples)
    samples *= (energies / (energies.mean() + 1e-6) + 0.2)[:, None] ** -0.5  # quality is a mean of decibels
    covariance = samples.T @ samples
    height, width = canvas.shape
    rows, columns = _positions(canvas)
    distances = (np.arange(2 * height)[:, None] ** 2 + np.arange(width) ** 2) / 4
    shares = sum(share * np.exp(-distances / (2 * reach**2)) for share, reach in taper) / np.float32(len(samples))
    kernel = np.asarray(shares, np.float32).ravel()
    for start in range(0, len(covariance), ROWS_AT_ONCE):
        block = slice(start, start + ROWS_AT_ONCE)
        covariance[block] *= kernel.take(
            np.abs(rows[block, None] - rows) * width + np.abs(columns[block, None] - columns)
        )
    if len(known):
        along = known @ covariance
        along -= along @ known.T @ known / 2
        covariance -= np.concatenate([known, along]).T @ np.concatenate([along, known])
    return np.asarray(covariance)


def leading_eigenmodes(covariance: Floats, count: int) -> tuple[Floats, Floats]:
    if count > len(covariance) // 4:
        return eigenmodes(covariance, count)
    span = np.random.default_rng(0).standard_normal((len(covariance), count), np.float32)
    for _ in range(2):  # subspace iteration; the last modes come out rough, and are seldom kept
        span = qr(covariance @ span, mode="economic", check_finite=False)[0]
    mixes, variances = eigenmodes(span.T @ covariance @ span)
    return mixes @ span.T, variances


def _positions(canvas: Canvas) -> tuple[Integers, Integers]:
    """Each entry's row and column, in half pixels."""
    height, width = canvas.shape
    luma = np.indices((height, width // 2)).reshape(2, -1) * 2
    chroma = np.indices((height // 2, width // 4)).reshape(2, -1) * 4 + 1
    rows, columns = np.concatenate([luma, chroma, chroma], axis=1)[:, canvas.places].astype(np.int32)
    return rows, columns


def localised(modes: Floats) -> Floats:
    start = GLOBAL_MODES
    while start < len(modes) - 1:
        end = 2 * start if 2.5 * start < len(modes) else len(modes)
        modes[start:end] = varimax(modes[start:end])
        start = end
    return modes
