"""The piecewise-affine warp between two placings of one triangle mesh."""

from math import sqrt

import cv2
import numpy as np

from ..arrays import Array, Floats, Integers

SUBPIXEL_BITS = 4
THINNEST = 1e-3  # twice the area, in square pixels, below which a triangle is not drawn
FARTHEST = 1 << 14  # keeps wild vertices within what the rasteriser takes


def triangulate(points: Floats) -> Integers:
    """The Delaunay triangles, as rows of three indices, each wound so that its signed area is positive."""
    from scipy.spatial import Delaunay

    triangles = Delaunay(points).simplices
    return np.asarray(np.where(signed_areas(points, triangles)[:, None] < 0, triangles[:, ::-1], triangles))


def radius_of(points: Array) -> float:
    """The root-mean-square distance of complex points from their centre."""
    centred = points - points.sum() / len(points)
    return sqrt(np.vdot(centred, centred).real / len(points))


def signed_areas(points: Floats, triangles: Integers) -> Floats:
    """Negative where the mesh has folded over."""
    _, first, second = _edges(points, triangles)
    return np.asarray((first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2)


def cover(points: Floats, triangles: Integers, size: tuple[int, int]) -> Integers:
    """The triangle that each pixel of a (height, width) picture lies in, or -1.

    Folded triangles go underneath, then larger ones over smaller: a pixel on an edge is safest with the larger.
    """
    areas = signed_areas(points, triangles)
    corners = np.round(np.clip(points, -FARTHEST, FARTHEST) * (1 << SUBPIXEL_BITS)).astype(np.int32)[triangles]
    owners = np.full(size, -1, np.int16)
    order = np.argsort(areas, kind="stable")
    order = order[np.abs(areas[order]) * 2 > THINNEST]
    for index, triangle in zip(order.tolist(), corners[order], strict=True):
        cv2.fillConvexPoly(owners, triangle, index, cv2.LINE_8, SUBPIXEL_BITS)
    return owners


def affine_maps(points: Floats, values: Floats, triangles: Integers) -> Floats:
    """Per triangle, the 3-by-d matrix that takes (x, y, 1) to the values interpolated from its corners."""
    (origin, first, second), (base, along_first, along_second) = _edges(points, triangles), _edges(values, triangles)
    doubled = 2 * signed_areas(points, triangles)[:, None]
    doubled[np.abs(doubled) <= THINNEST] = np.inf
    per_x = (along_first * second[:, 1:] - along_second * first[:, 1:]) / doubled
    per_y = (along_second * first[:, :1] - along_first * second[:, :1]) / doubled
    return np.stack([per_x, per_y, base - per_x * origin[:, :1] - per_y * origin[:, 1:]], axis=1)


def warp_map(
    target: Floats, source: Floats, triangles: Integers, size: tuple[int, int], elsewhere: int = -1
) -> tuple[Array, Array]:
    """Where in the source each pixel of a (height, width) target comes from, and which pixels the mesh covers.

    The map, (height, width, 2) of x and y, is ready for `cv2.remap`; it is `elsewhere` where the mesh is not.
    """
    owners = cover(target, triangles, size).astype(np.intp)
    nowhere = [[[0, 0], [0, 0], [elsewhere, elsewhere]]]
    maps = np.concatenate([affine_maps(target, source, triangles), nowhere]).astype(np.float32)
    # As complex numbers, x and y travel together through one lookup each.
    where, per_y, offset = (row.take(owners).view(np.float32) for row in maps.view(np.complex64)[..., 0].T.copy())
    where *= np.arange(size[1], dtype=np.float32).repeat(2)
    per_y *= np.arange(size[0], dtype=np.float32)[:, None]
    where += per_y
    where += offset
    return where.reshape(*size, 2), owners >= 0


def _edges(points: Floats, triangles: Integers) -> tuple[Floats, Floats, Floats]:
    """Each triangle's first corner, and the ways from it to the other two."""
    origin, first, second = points.take(triangles.T, axis=0)
    return origin, first - origin, second - origin
