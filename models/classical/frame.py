"""The shape-free frame: textures sampled from photos into the mean shape, and painted back out of it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..analysis.pyramid import MARGIN, SURROUNDINGS, close_up
from ..analysis.spline import pixels_of
from ..appearance.mesh import cover, triangulate, warp_map
from ..arrays import Array, Floats, Integers, Picture
from .warps import WARPS, Resampler, Size, sample

MAX_FACE_SIDE = 256  # pixels along the mean shape's longer side
GRID_CELLS = 48


@dataclass(frozen=True)
class TextureFrame:
    reference: Floats  # the mean shape, in the frame's pixels
    triangles: Integers
    channels: int
    warp: str

    @cached_property
    def size(self) -> Size:
        width, height = np.ceil(self.reference.max(axis=0)).astype(int) + MARGIN + 1
        return int(height), int(width)

    @cached_property
    def mask(self) -> Array:
        return np.asarray(cover(self.reference, self.triangles, self.size) >= 0)

    @cached_property
    def length(self) -> int:
        """The number of values in a texture."""
        return int(self.mask.sum()) * self.channels

    def sample(self, picture: Picture, landmarks: Floats) -> Floats:
        """The shape-free texture of a face, as a vector of levels from 0 to 255."""
        patch, landmarks = close_up(picture, landmarks, self.reference)
        warped = self._resample(self.levels(patch), landmarks)
        return np.asarray(warped.reshape(-1, self.channels)[self.mask.ravel()].ravel())

    def paint(self, texture: Floats, landmarks: Floats, size: Size) -> Floats:
        """A texture warped to the landmarks, (height, width, channels). Beyond them, the face's rim carries on."""
        flat = _spread(texture.astype(np.float32).reshape(-1, self.channels), self.mask)
        mesh = (landmarks, self.reference, self.triangles) if self.warp == "affine" else self._grid(landmarks)
        places, inside = warp_map(*mesh, size)
        painted = np.atleast_3d(sample(flat, places))
        return _spread(painted[inside], inside) if inside.any() else painted

    def covered(self, landmarks: Floats, size: Size) -> Array:
        return np.asarray(cover(landmarks, self.triangles, size) >= 0)

    def levels(self, picture: Picture) -> Floats:
        """A picture in this frame's channels."""
        levels = picture.astype(np.float32)
        return levels if self.channels == 3 else np.atleast_3d(cv2.cvtColor(levels, cv2.COLOR_RGB2GRAY))

    def _grid(self, landmarks: Floats) -> tuple[Floats, Floats, Integers]:
        """A fine mesh as the warp places it in a photo and in the frame, and its triangles.

        Swapping the landmarks of a smooth warp does not invert it, but swapping this mesh does.
        """
        reach = SURROUNDINGS * np.ptp(landmarks, axis=0).max()
        corner = landmarks.min(axis=0) - reach
        width, height = np.minimum(np.ptp(landmarks, axis=0) + 2 * reach + 2, 8 * MAX_FACE_SIDE).astype(int)
        positions = pixels_of((height, width)).reshape(height, width, 2).astype(np.float32)
        knots, triangles = self._knots
        places = self._resample(positions, landmarks - corner)[knots[:, 1], knots[:, 0]]
        return places + corner, knots.astype(float), triangles

    @cached_property
    def _knots(self) -> tuple[Integers, Integers]:
        step = 1 + max(self.size) // GRID_CELLS
        knots = np.unique(
            np.vstack([np.argwhere(self.mask[::step, ::step])[:, ::-1] * step, self.reference.round().astype(int)]),
            axis=0,
        )
        return knots, triangulate(knots.astype(float))

    @cached_property
    def _resample(self) -> Resampler:
        return WARPS[self.warp](self.reference, self.triangles, self.size)


def _spread(values: Floats, mask: Array) -> Floats:
    """A picture with the values in the mask's pixels, and the nearest of them everywhere else."""
    outside = (~mask).astype(np.uint8)
    labels = cv2.distanceTransformWithLabels(outside, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
    return values.take(np.asarray(labels - 1, int), axis=0)
