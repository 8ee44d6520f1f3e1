"""The active appearance search (thesis, 6.2), which finds a model's own landmarks in a new photo.

It starts from a linear guess made from the tracker's landmarks. Each stage then samples the photo under the current
shape, takes what the texture model cannot explain, and multiplies that residual by a matrix learnt from displaced
training shapes to get a correction of pose and shape. The stages go from coarse to fine.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..appearance.shape import similarity, to_complex, to_points
from ..arrays import Array, Floats, Picture
from ..extras import Extras, in_single_precision, is_shape, require, take
from ..model import Model
from .pyramid import close_up, halved, halvings, placed
from .spline import pixels_of, spline_weights

STAGE_SIDES = (48, 80, 128)  # the face's size in each stage's pixels
CELL = 3  # edges are averaged over squares of this many pixels
RIM = 0.07  # of the face's size: how far beyond the outline a stage looks, so as to see the jaw's edge
GUIDES, GUIDE_COUNT = slice(0, 468, 2), 234  # the tracker's landmarks that the first guess is made from


@dataclass(frozen=True)
class Sampler:
    """Reads a face's edges in the mean shape. Unlike grey levels, they carry over to other people and other light."""

    reference: Floats
    side: int

    def textures(self, picture: Picture, shapes: Floats) -> Floats:
        """One texture for each of a stack of shapes, all on the same face."""
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        count = halvings(shapes[0], self.shape)
        levels = np.log(halved(np.asarray(grey, np.uint8), count) + np.float32(16))
        places = (self._weights @ (shapes / 2**count).astype(np.float32)).reshape(-1, self._size[1], 2)
        warped = cv2.remap(levels, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        down, right = np.gradient(warped.reshape(len(shapes), *self._size), axis=(1, 2))
        strength = np.sqrt(down * down + right * right)
        damping = 1 / (strength + strength.mean(axis=(1, 2), keepdims=True) + 1e-6)
        down, right = down * damping, right * damping
        edges = cv2.merge([part.reshape(warped.shape) for part in (down, right, np.abs(down), np.abs(right))])
        cells = cv2.resize(edges, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)
        return np.asarray(cells, np.float32).reshape(len(shapes), -1)

    @cached_property
    def shape(self) -> Floats:
        return placed(self.reference, self.side) + round(RIM * self.side)

    @cached_property
    def places(self) -> Floats:
        """Where in the mean face each value of a texture lies."""
        return np.repeat(pixels_of((self._size[0] // CELL, self._size[1] // CELL)) * CELL + (CELL - 1) / 2, 4, axis=0)

    @cached_property
    def _size(self) -> tuple[int, int]:
        width, height = np.ceil((self.shape.max(axis=0) + self.shape.min(axis=0)) / CELL).astype(int) * CELL
        return int(height), int(width)

    @cached_property
    def _weights(self) -> Floats:
        return spline_weights(self.shape, pixels_of(self._size))


@dataclass(frozen=True)
class Stage:
    sampler: Sampler
    mean: Floats
    matrix: Floats  # from a texture less the mean, by way of its residual, to the landmarks' moves in the mean face

    def corrected(self, shapes: Floats, textures: Floats) -> Floats:
        moves = ((textures - self.mean) @ self.matrix).reshape(shapes.shape)
        return shapes + to_points(similarity(self.sampler.reference, shapes)[0] * to_complex(moves))


@dataclass(frozen=True)
class Search:
    reference: Floats
    guide_mean: Floats
    guess_mean: Floats
    guess_matrix: Floats
    stages: Sequence[Stage]

    def first_guess(self, tracker_landmarks: Floats) -> Floats:
        guides = tracker_landmarks[GUIDES]
        turn, shift = similarity(guides, self.guide_mean)
        offsets = to_points(turn * to_complex(guides) + shift) - self.guide_mean
        guess = self.guess_mean + (offsets.ravel() @ self.guess_matrix).reshape(-1, 2)
        return to_points((to_complex(guess) - shift) / turn)

    def refine(self, picture: Picture, start: Floats) -> Floats:
        patch, near = close_up(picture, start, placed(self.reference, STAGE_SIDES[-1]))
        shapes = near[None]
        for stage in self.stages:
            shapes = stage.corrected(shapes, stage.sampler.textures(patch, shapes))
        turn, shift = similarity(near, start)
        return to_points(turn * to_complex(shapes[0]) + shift)


def search_arrays(search: Search) -> dict[str, Array]:
    arrays = {f"search.{name}": getattr(search, name) for name in Search.__dataclass_fields__ if name != "stages"}
    for number, stage in enumerate(search.stages):
        arrays |= {f"search.{number}.mean": stage.mean, f"search.{number}.matrix": stage.matrix}
    return in_single_precision(arrays)


def stored_search(extras: Extras) -> Search | None:
    if "search.reference" not in extras:
        return None
    reference, stages = take(extras, "search.reference", None, 2), []
    guide_mean = take(extras, "search.guide_mean", GUIDE_COUNT, 2)
    require(is_shape(reference) and is_shape(guide_mean), "search")
    for number, side in enumerate(STAGE_SIDES):
        sampler = Sampler(reference, side)
        mean = take(extras, f"search.{number}.mean", len(sampler.places))
        stages.append(Stage(sampler, mean, take(extras, f"search.{number}.matrix", len(mean), reference.size)))
    guess_mean = take(extras, "search.guess_mean", *reference.shape)
    require(is_shape(guess_mean), "search")
    return Search(
        reference, guide_mean, guess_mean, take(extras, "search.guess_matrix", guide_mean.size, reference.size), stages
    )


def find_landmarks(model: Model, picture: Picture, tracker_landmarks: Floats) -> Floats:
    """The face's landmarks in the model's own layout, which for most models is the tracker's."""
    search = stored_search(model.extras)
    return tracker_landmarks if search is None else search.refine(picture, search.first_guess(tracker_landmarks))
