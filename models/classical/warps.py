"""The warps of both papers, behind one interface.

`WARPS[name](target, triangles, size)` does the work that depends only on where the landmarks should end up, and
returns a function that takes a picture and its own landmarks to a picture of that (height, width).
"""

from collections.abc import Callable

import cv2
import numpy as np

from ..analysis.spline import pixels_of, spline_weights
from ..appearance.mesh import warp_map
from ..appearance.shape import similarity, to_complex, to_points
from ..arrays import Array, Floats, Integers

Size = tuple[int, int]
Resampler = Callable[[Array, Floats], Array]
Warp = Callable[[Floats, Integers, Size], Resampler]

MESH_CELLS = 24  # across the longer side of the two-pass warp's mesh


def piecewise_affine(target: Floats, triangles: Integers, size: Size) -> Resampler:
    """Thesis, 4.4.2.2."""
    return lambda picture, source: sample(picture, warp_map(target, source, triangles, size)[0])


def thin_plate(target: Floats, triangles: Integers, size: Size) -> Resampler:
    """Bookstein's spline (thesis, 4.4.2.3)."""
    return _blend(spline_weights(target, pixels_of(size)), size)


def radial_basis(target: Floats, triangles: Integers, size: Size) -> Resampler:
    """Arad's warp: an affine map plus a Gaussian bump at each landmark (report, 2.1)."""
    return _blend(spline_weights(target, pixels_of(size), "gaussian"), size)


def field(target: Floats, triangles: Integers, size: Size) -> Resampler:
    """Beier and Neely's warp. Its lines are the landmarks' shortest spanning tree, which follows their contours."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    ends = to_complex(target).astype(np.complex64)
    first, second = minimum_spanning_tree(np.abs(ends - ends[:, None])).nonzero()
    lengths = np.abs(ends[second] - ends[first])
    offsets = to_complex(pixels_of(size)).astype(np.complex64)[:, None] - ends[first]
    offsets *= ((ends[second] - ends[first]) / lengths).conj()  # now along each line and across it
    distances = np.abs(offsets - np.clip(offsets.real, 0, lengths))
    pull = (np.sqrt(lengths) / (0.5 + distances)) ** 3
    pull /= pull.sum(axis=1, keepdims=True)
    along, across = pull * offsets.real / lengths, pull * offsets.imag

    def resample(picture: Array, source: Floats) -> Array:
        points = to_complex(source)
        lines = points[second] - points[first]
        # Distances across a line follow the scale of the whole face, which the original method assumes is 1.
        normals = 1j * np.exp(1j * np.angle(lines)) * np.abs(similarity(target, source)[0])
        terms = ((pull, points[first]), (along, lines), (across, normals))
        places = np.sum([weights @ to_points(vectors).astype(np.float32) for weights, vectors in terms], axis=0)
        return sample(picture, places.reshape(*size, 2))

    return resample


def two_pass(target: Floats, triangles: Integers, size: Size) -> Resampler:
    """Smythe's warp needs a rectangular mesh; a thin-plate spline carries one from the landmarks."""
    from .two_pass import mesh_warp

    rows, columns = (np.linspace(-0.5, side - 0.5, 2 + MESH_CELLS * side // max(size)) for side in size)
    weights = spline_weights(target, np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2))

    def resample(picture: Array, source: Floats) -> Array:
        # Scanline methods lose detail under rotation, so the picture is first turned upright at its own scale.
        turn = similarity(source, target)[0]
        turn /= np.abs(turn)
        mesh = to_points(to_complex(weights @ source) * turn)
        corner = np.floor(mesh.min(axis=0)) - 1
        width, height = np.minimum(mesh.max(axis=0) - corner + 2, 4 * max(*size, *picture.shape)).astype(int)
        places = to_points(to_complex(pixels_of((height, width)) + corner) / turn).reshape(height, width, 2)
        upright = np.atleast_3d(sample(picture, places))
        return mesh_warp(upright, (mesh - corner).reshape(len(rows), len(columns), 2), columns, rows, size)

    return resample


def rigid(target: Floats, triangles: Integers, size: Size) -> Resampler:
    """No warp, for plain eigenfaces: the face is only moved, turned and scaled."""
    pixels = to_complex(pixels_of(size)).reshape(size)

    def resample(picture: Array, source: Floats) -> Array:
        turn, shift = similarity(target, source)
        return sample(picture, to_points(turn * pixels + shift))

    return resample


WARPS: dict[str, Warp] = {
    "affine": piecewise_affine,
    "tps": thin_plate,
    "rbf": radial_basis,
    "field": field,
    "mesh": two_pass,
    "none": rigid,
}


def _blend(weights: Floats, size: Size) -> Resampler:
    return lambda picture, source: sample(picture, (weights @ source.astype(np.float32)).reshape(*size, 2))


def sample(picture: Array, places: Floats) -> Array:
    return cv2.remap(picture, places.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
