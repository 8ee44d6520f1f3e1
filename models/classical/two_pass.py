"""Smythe's two-pass spline mesh warp with Fant's resampling (warped-eigenfaces report, 4.1)."""

import numpy as np
from scipy.interpolate import PchipInterpolator

from ..arrays import Array, Floats

MIN_GAP = 0.05  # pixels between neighbouring lines of the mesh; the method allows no fold


def mesh_warp(picture: Array, source: Floats, columns: Floats, rows: Floats, size: tuple[int, int]) -> Floats:
    """The (height, width) picture in which the mesh `source`, (rows, columns, 2), has become a straight grid.

    The first pass straightens the mesh's columns by stretching each row of pixels; the second straightens its rows.
    """
    height, width = size
    source_x, source_y = _unfolded(source[..., 0], axis=1), _unfolded(source[..., 1], axis=0)
    top = int(np.clip(source_y.min() - 1, 0, len(picture) - 1))
    band = picture[top : max(top + 1, int(source_y.max()) + 2)]
    scanlines = np.arange(top, top + len(band))
    crossings = [
        PchipInterpolator(y, x)(np.clip(scanlines, y[0], y[-1])) for x, y in zip(source_x.T, source_y.T, strict=True)
    ]
    upright = fant_resample(band, PchipInterpolator(columns, crossings)(np.arange(width + 1) - 0.5).T)
    heights = PchipInterpolator(columns, source_y - top, axis=1)(np.arange(width))
    edges = PchipInterpolator(rows, heights)(np.arange(height + 1) - 0.5).T
    return fant_resample(upright.swapaxes(0, 1), edges).swapaxes(0, 1)


def fant_resample(lines: Array, edges: Floats) -> Floats:
    """Each output pixel as the mean of the stretch of input between two edges. `lines` is (count, length, channels).

    A stretch is widened to one pixel at least, which makes enlarging a linear interpolation, as in Fant's method.
    """
    length = lines.shape[1]
    reach = np.clip(np.diff(edges), 1, length) / 2
    middle = np.clip((edges[:, 1:] + edges[:, :-1]) / 2 + 0.5, reach, length - reach)
    sums = np.cumsum(lines, axis=1, dtype=np.float32)
    line = np.arange(len(lines))[:, None]

    def sum_up_to(position: Floats) -> Floats:
        pixel = np.minimum(position.astype(int), length - 1)
        return np.asarray(sums[line, pixel] - lines[line, pixel] * (pixel + 1 - position)[..., None])

    return ((sum_up_to(middle + reach) - sum_up_to(middle - reach)) / (2 * reach[..., None])).astype(np.float32)


def _unfolded(positions: Floats, axis: int) -> Floats:
    ramp = np.expand_dims(np.arange(positions.shape[axis]) * MIN_GAP, 1 - axis)
    return np.asarray(np.maximum.accumulate(positions - ramp, axis=axis) + ramp)
