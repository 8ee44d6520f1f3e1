"""Learning how one speaker's hair and shoulders follow their face, so that frames need not say it."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..entropy.context_model import Tables
from ..inter.habit import HABIT_QPS, Habit, habit_step, habit_table_indexes
from ..inter.head_warp import HeadWarp
from .fitting import Fit
from .rounding import plain_bits, round_parameters

STEP = 0.4  # pixels, at a feature's usual size
RIDGE = 0.02  # of each feature's own energy, and of the mean one's
ROW_BITS = 6


@dataclass(frozen=True, eq=False)
class HabitProposal:
    habit: Habit
    bits: float
    gain: float  # the weighted squared error that it would remove from a frame that sent no modes


class HabitFit:
    """Running moments of the face's features and the modes that were fitted beside them."""

    def __init__(self, model: HeadWarp, memory: float) -> None:
        self._model, self._memory, self.frames = model, memory, 0
        features, modes = model.habit_shape
        self._gram, self._cross = np.zeros((features, features)), np.zeros((features, modes))
        self._curvature = np.zeros((modes, modes))

    def add(self, features: Floats, modes: Fit) -> None:
        self.frames += 1
        pace = 1 / min(self.frames, self._memory)
        self._gram += (np.outer(features, features) - self._gram) * pace
        self._cross += (np.outer(features, modes.parameters) - self._cross) * pace
        self._curvature += (modes.curvature - self._curvature) * pace

    def propose(self, known: Floats, tables: Tables, lambda_: float) -> HabitProposal:
        """A change to the `known` habit. Each feature's row makes up for the rounding of those before."""
        energies = np.diag(self._gram)
        gram = self._gram + np.diag(RIDGE * (energies + energies[:-1].mean() / 10) + 1e-6)
        lacking = cross = self._cross - self._gram @ known
        qps, values = np.zeros(len(gram), np.int64), np.zeros(known.shape, np.int64)
        table_indexes, bits = habit_table_indexes(self._model), float(len(gram))
        for row in range(len(gram)):
            inverse = np.linalg.inv(gram[row:, row:])
            qp = int(np.clip(round(2 * np.log2(STEP * inverse[0, 0] ** 0.5)), HABIT_QPS[0], HABIT_QPS[-1]))
            wanted = inverse[0] @ lacking[row:] / habit_step(qp)
            curvature = self._curvature * habit_step(qp) ** 2 / inverse[0, 0] / lambda_
            found = round_parameters(wanted, curvature, table_indexes, tables, 1.0)
            spent = ROW_BITS + float(plain_bits(tables, table_indexes, found).sum())
            if found @ curvature @ (2 * wanted - found) > spent:
                qps[row], values[row], bits = qp, found, bits + spent
                lacking = lacking - np.outer(gram[:, row], found * habit_step(qp))
        change = (habit := Habit(qps, values)).change
        return HabitProposal(habit, bits, float(np.vdot(change @ self._curvature, 2 * cross - gram @ change)))
