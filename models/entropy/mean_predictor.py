"""A small network that predicts a still's next texture parameters from its shape and the parameters before.

Only what is added to the parameters depends on it, and never their parsing, so floating point is safe here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Integers
from .context_model import ContextModel, step_size

WEIGHT_UNIT = 1 / 128

StageMeans = Callable[
    [slice, Floats], Floats
]  # a stage, and the coefficients before it, to the coefficients expected in it


@dataclass(frozen=True, eq=False)
class MeanPredictor:
    """Its inputs are a one, and the shape parameters and first coefficients, softened, in standard deviations."""

    gates: Integers  # (2, first inputs, hidden units): a unit is its first sum, rectified, times its second
    outputs: Integers  # (inputs, then hidden units; first modes)

    @cached_property
    def _weights(self) -> tuple[Floats, Floats]:
        return self.gates * np.float32(WEIGHT_UNIT), np.ascontiguousarray(self.outputs.T) * np.float32(WEIGHT_UNIT)

    def given(self, shape: Floats, stds: Floats) -> StageMeans:
        """`shape` is in standard deviations, and `standard deviations` are the face layer's."""
        gates, outputs = self._weights
        head, stds = np.r_[1, softened(shape)], stds[: len(outputs)]

        def predict(stage: slice, known: Floats) -> Floats:
            expected = np.zeros(stage.stop - stage.start)
            if stage.start < len(outputs):
                inputs = np.concatenate([head, softened(known[: len(stds)] / stds)], dtype=np.float32)
                gate, value = inputs[: gates.shape[1]] @ gates
                predicted = outputs[stage] @ np.concatenate([inputs, np.maximum(gate, 0) * value]) * stds[stage]
                expected[: len(predicted)] = predicted
            return expected

        return predict


def softened(coefficients: Floats) -> Floats:
    """An unusual face must not be extrapolated from."""
    return np.asarray(2 * np.tanh(coefficients / 2))


def dequantised(context_model: ContextModel, values: Integers, qp: int, predict: StageMeans | None) -> Floats:
    """The coefficients that a layer's parameters stand for."""
    if not predict:
        return np.asarray(values * step_size(qp))
    coefficients = np.zeros(len(context_model.sizes))
    for stage in context_model.stages(len(values)):
        coefficients[stage] = predict(stage, coefficients) + values[stage] * step_size(qp)
    return coefficients[: len(values)]
