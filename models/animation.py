"""A likeness, and the state that changes carry it through. Encoder and decoder each hold one, in step."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, Floats
from .geometry import POSE, Geometry
from .layer import Layer
from .motion import BLENDS, MEMORY, Borrowing, Change, Motion, motion_step
from .priors import step_size


@dataclass(frozen=True, eq=False)
class Likeness:
    """A person, as a still describes them."""

    shape: Array  # complex vertices, before the pose
    pose: tuple[complex, complex]
    texture: Floats  # the face layer's vector
    backdrop: Floats | None  # the backdrop layer's


class Animation:
    """Every update is a blend or a sum, so a difference in rounding between two machines never grows."""

    def __init__(self, motion: Motion, backdrop_layer: Layer | None, likeness: Likeness) -> None:
        self.motion, self.backdrop_layer = motion, backdrop_layer
        self.geometry: Geometry = motion.geometry.around(likeness.shape)
        self.parameters = np.zeros(self.geometry.count)
        self.parameters[-POSE:] = self.geometry.pose_parameters(*likeness.pose)
        self.first_vertices = self.vertices
        self.texture, self.backdrop = likeness.texture, likeness.backdrop
        self._speed: Floats | None = None
        self._memory = np.empty((MEMORY, *self.texture.shape), np.float32)
        self._memory[0], self._stored = self.texture, 1

    @property
    def vertices(self) -> Array:
        return self.geometry.vertices(self.parameters)

    @property
    def memory(self) -> Floats:
        """The likeness's own texture, then the latest ones, each new one replacing the oldest."""
        return self._memory[: min(self._stored, MEMORY)]

    def expected_parameters(self) -> Floats:
        return self.parameters if self._speed is None else self.parameters + self.motion.momentum * self._speed

    def moved(self, step: int, motion: Array) -> Floats:
        return np.asarray(self.expected_parameters() + motion * step_size(motion_step(step)))

    def borrowed(self, texture: Floats, borrowing: Borrowing) -> Floats:
        share = self.motion.regions[borrowing.region] * np.float32(borrowing.quarters / BLENDS)
        return np.asarray(texture + share * (self._memory[borrowing.slot] - texture))

    def apply(self, change: Change) -> None:
        parameters = self.moved(change.step, change.motion)
        # The first change may span any time, so it says nothing of speed.
        self._speed = parameters * 0 if self._speed is None else parameters - self.parameters
        self.parameters = parameters
        for borrowing in change.borrowings:
            self.texture = self.borrowed(self.texture, borrowing)
        self.texture, self.backdrop = refined(self.motion, self.backdrop_layer, self.texture, self.backdrop, change)
        if change.is_remembered:
            self.remember()

    def remember(self) -> None:
        self._memory[1 + (self._stored - 1) % (MEMORY - 1)] = self.texture
        self._stored += 1


def refined(
    motion: Motion, backdrop_layer: Layer | None, texture: Floats, backdrop: Floats | None, change: Change
) -> tuple[Floats, Floats | None]:
    """The two vectors, with the change's parameters added."""
    if len(change.texture):
        texture = texture + motion.change.combine(change.texture * step_size(change.step))
    if backdrop_layer and backdrop is not None and change.backdrop_offset is not None:
        backdrop = backdrop + backdrop_layer.combine(change.backdrop * step_size(change.step + change.backdrop_offset))
    return texture, backdrop
