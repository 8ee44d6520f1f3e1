"""A small network that predicts a still's next texture parameters from its shape and the parameters before.

Only what is added to the parameters depends on it, and never their parsing, so floating point is safe here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Integers
from .context_model import Priors, step_size

WEIGHT_UNIT = 1 / 128

Foresight = Callable[[slice, Floats], Floats]  # a stage, and the amounts before it, to the amounts expected in it


@dataclass(frozen=True, eq=False)
class Forecast:
    """Its inputs are a one, the shape parameters and the first modes' amounts, all in spreads and softened."""

    gates: Integers  # (2, first inputs, hidden units): a unit is its first sum, rectified, times its second
    outputs: Integers  # (inputs, then hidden units; first modes)

    @cached_property
    def _weights(self) -> tuple[Floats, Floats]:
        return self.gates * np.float32(WEIGHT_UNIT), np.ascontiguousarray(self.outputs.T) * np.float32(WEIGHT_UNIT)

    def given(self, shape: Floats, spreads: Floats) -> Foresight:
        """`shape` is in spreads, and `spreads` are the face layer's."""
        gates, outputs = self._weights
        head, spreads = np.r_[1, softened(shape)], spreads[: len(outputs)]

        def foresee(stage: slice, known: Floats) -> Floats:
            expected = np.zeros(stage.stop - stage.start)
            if stage.start < len(outputs):
                inputs = np.concatenate([head, softened(known[: len(spreads)] / spreads)], dtype=np.float32)
                gate, value = inputs[: gates.shape[1]] @ gates
                foreseen = outputs[stage] @ np.concatenate([inputs, np.maximum(gate, 0) * value]) * spreads[stage]
                expected[: len(foreseen)] = foreseen
            return expected

        return foresee


def softened(amounts: Floats) -> Floats:
    """An unusual face must not be extrapolated from."""
    return np.asarray(2 * np.tanh(amounts / 2))


def foreseen_amounts(priors: Priors, values: Integers, step: int, foresee: Foresight | None) -> Floats:
    """The amounts that a layer's parameters stand for."""
    if not foresee:
        return np.asarray(values * step_size(step))
    amounts = np.zeros(len(priors.sizes))
    for stage in priors.stages(len(values)):
        amounts[stage] = foresee(stage, amounts) + values[stage] * step_size(step)
    return amounts[: len(values)]
