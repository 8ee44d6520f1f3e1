"""The shape-free frame: taking a face's texture out of a picture, and painting it back."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..arrays import Array, Floats, Integers
from .mesh import affine_maps, cover, radius_of, signed_areas, warp_map
from .shape import to_complex, to_points

Fade = tuple[float, float]  # how far outside the outline, in frame pixels, the face starts to fade and is gone
FADE = (2.5, 5.5)
TIGHT_FADE = (1.0, 3.0)  # where a head filter mends the seam
QUICK_PLACE = 2  # where pixels that do not show are read from: OpenCV is slow within this of a border


@dataclass(frozen=True, eq=False)
class ShapeFreeFrame:
    """The mesh in its reference shape. Vertices are the model's points, then a ring around their outline."""

    size: Integers  # height, width
    reference: Floats  # (vertices, 2), in frame pixels
    triangles: Integers
    outline: Integers  # the points on the outline, in order; the ring has one vertex for each
    margin: Floats  # per pixel, how far outside the outline it lies

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.size[0]), int(self.size[1])

    @property
    def points(self) -> int:
        return len(self.reference) - len(self.outline)

    @cached_property
    def owners(self) -> Integers:
        """The triangle that moves each pixel: the one it lies in, or the nearest."""
        owners = cover(self.reference, self.triangles, self.shape)
        outside = (owners < 0).astype(np.uint8)
        _, nearest = cv2.distanceTransformWithLabels(outside, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
        return np.asarray(owners[owners >= 0][nearest.astype(np.intp) - 1], np.intp).ravel()

    @cached_property
    def radius(self) -> float:
        """Of the points, in frame pixels."""
        return radius_of(to_complex(self.reference[: self.points]))

    @cached_property
    def areas(self) -> Floats:
        return signed_areas(self.reference, self.triangles)

    def barycentric(self, rows: Array, columns: Array) -> tuple[Integers, Floats]:
        """For each of these places, its triangle's three vertices and its weights on them, along a last axis."""
        owners = self.owners.reshape(self.shape)[rows.astype(int), columns.astype(int)]
        maps = affine_maps(self.reference.astype(float), np.eye(len(self.reference)), self.triangles)
        per_x, per_y, offset = np.take_along_axis(maps, self.triangles[:, None], 2).swapaxes(0, 1).take(owners, axis=1)
        weights = per_x * columns[..., None] + per_y * rows[..., None] + offset
        return self.triangles[owners].astype(np.uint16), weights.astype(np.float32)

    def positions(self, vertices: Array) -> Floats:
        """Where each frame pixel lies in a picture whose mesh has these vertices, as a map for `cv2.remap`.

        Only the encoder needs this, and Numba for it.
        """
        from ..analysis.kernels import interpolate

        return np.asarray(
            interpolate(*self._pixel_barycentric, vertices.astype(np.complex64))[..., None].view(np.float32)
        )

    @cached_property
    def _pixel_barycentric(self) -> tuple[Integers, Floats]:
        return self.barycentric(*np.indices(self.shape))

    def paint(self, texture: Floats, vertices: Array, planes: Floats, fade: Fade = FADE) -> Floats:
        """A copy of the planes with the textured face over them."""
        painted = planes.copy()
        if warped := self._warped(texture, vertices, planes.shape, fade):
            box, face, opacity = warped
            painted[box] = cv2.blendLinear(face, painted[box], opacity, 1 - opacity)
        return painted

    def alone(self, texture: Floats, vertices: Array, shape: tuple[int, ...], fade: Fade) -> tuple[Floats, Floats]:
        """The face's planes in a picture of this height and width, and its opacity."""
        face, opacity = np.zeros((*shape[:2], 3), np.float32), np.zeros(shape[:2], np.float32)
        if warped := self._warped(texture, vertices, shape, fade):
            face[warped[0]], opacity[warped[0]] = warped[1:]
        return face, opacity

    def _warped(
        self, texture: Floats, vertices: Array, shape: tuple[int, ...], fade: Fade
    ) -> tuple[tuple[slice, slice], Floats, Floats] | None:
        """The box that the face reaches, and its planes and opacity there."""
        points, limit = to_points(vertices), shape[1::-1]
        bounds = np.array([np.floor(points.min(axis=0)), np.ceil(points.max(axis=0)) + 1])
        (left, top), (right, bottom) = bounds.clip(0, limit).astype(int).tolist()
        if left >= right or top >= bottom:
            return None
        size = bottom - top, right - left
        where, covered = warp_map(points - (left, top), self.reference, self.triangles, size, QUICK_PLACE)
        opacity = (fade[1] - resample(self.margin, where, cv2.INTER_LINEAR)) / (fade[1] - fade[0])
        opacity = opacity.clip(0, 1, out=opacity) * covered
        return (slice(top, bottom), slice(left, right)), resample(texture, where), opacity

    def magnification(self, vertices: Array) -> float:
        """Picture pixels per frame pixel."""
        return radius_of(vertices) / radius_of(to_complex(self.reference))


def resample(planes: Floats, where: Floats, interpolation: int = cv2.INTER_CUBIC) -> Floats:
    return np.asarray(cv2.remap(planes, where, None, interpolation, borderMode=cv2.BORDER_REPLICATE), np.float32)
