"""A speaker's habit: the head warp's modes that go with each feature of their face's movement."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats, Integers
from ..entropy.context_model import OCTAVE, table_index
from .head_warp import HeadWarp

HABIT_QPS = range(-12, 12)


@dataclass(frozen=True, eq=False)
class Habit:
    """A change to it, with a row for each feature."""

    qps: Integers
    values: Integers  # (features, modes)

    @property
    def change(self) -> Floats:
        return np.asarray(self.values * habit_step(self.qps)[:, None])


def habit_step(qp: int | Array) -> Floats:
    return np.asarray(np.exp2(qp / 2))


def habit_table_indexes(model: HeadWarp) -> Integers:
    return table_index(model.sizes.astype(np.int64) + OCTAVE)
