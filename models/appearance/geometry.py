"""From shape and pose parameters to the mesh's vertices."""

import cmath
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array, Floats, Integers
from ..entropy.context_model import QP_RATIO, stds_of, table_index

POSE = 4  # the last parameters: log scale, roll in radians, then x and y along the face's own axes
LARGEST_LOG_SCALE = 6.0


def shape_qp(qp: int) -> int:
    """A still's qp for shape and pose. It follows the texture's slowly, since texture makes up for a rough shape."""
    return 19 + (3 * qp + 6) // 8


@dataclass(frozen=True, eq=False)
class Geometry:
    """A linear shape model under a similarity. Points are complex, x + iy, in units of the picture's longer side
    from its centre; parameters of zero give the mean face where the portrait window puts it."""

    mean: Floats  # (vertices, 2)
    modes: Floats  # (modes, vertices, 2), each about as visible per unit as the others
    pose_units: Floats  # what one unit of each pose parameter is worth
    sizes: Integers  # per parameter, the logarithm of its standard deviation

    @property
    def count(self) -> int:
        return len(self.modes) + POSE

    @cached_property
    def stds(self) -> Floats:
        return stds_of(self.sizes)

    @cached_property
    def _basis(self) -> Array:
        return np.asarray(self.modes.astype(float) @ np.array([1, 1j]))

    @cached_property
    def _centre(self) -> Array:
        return np.asarray(self.mean.astype(float) @ np.array([1, 1j]))

    def table_indexes(self, qp: int) -> Integers:
        """Each parameter's frequency table at this quantiser qp."""
        return table_index(self.sizes.astype(int) - qp * QP_RATIO)

    def sent(self, modes: int | None = None) -> Integers:
        """Which parameters are sent when only the first shape modes are."""
        return np.asarray(np.r_[np.arange(len(self.modes))[:modes], np.arange(len(self.modes), self.count)])

    def shape(self, parameters: Floats) -> Array:
        return np.asarray(self._centre + (parameters[:-POSE] @ self._basis.view(float)).view(complex))

    def pose(self, parameters: Floats) -> tuple[complex, complex]:
        """The `turn` and `shift` in turn * (shape + shift)."""
        log_scale, roll, x, y = (parameters[-POSE:] * self.pose_units).tolist()
        return cmath.exp(complex(min(max(log_scale, -LARGEST_LOG_SCALE), LARGEST_LOG_SCALE), roll)), complex(x, y)

    def pose_parameters(self, turn: complex, shift: complex) -> Floats:
        return np.asarray(np.array([np.log(abs(turn)), np.angle(turn), shift.real, shift.imag]) / self.pose_units)

    def vertices(self, parameters: Floats) -> Array:
        turn, shift = self.pose(parameters)
        return turn * (self.shape(parameters) + shift)

    def jacobian(self, parameters: Floats) -> Array:
        """How each parameter (rows) moves each vertex."""
        turn, _ = self.pose(parameters)
        vertices = self.vertices(parameters)
        along = np.full_like(vertices, turn)
        pose = np.stack([vertices, 1j * vertices, along, 1j * along]) * self.pose_units[:, None]
        return np.concatenate([turn * self._basis, pose])

    def around(self, shape: Array) -> "Geometry":
        """The same modes about another shape."""
        return replace(self, mean=np.stack([shape.real, shape.imag], axis=-1))
