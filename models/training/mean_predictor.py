"""Training the network that predicts a still's parameters from those before. Needs PyTorch."""

import numpy as np
import torch
from torch import Tensor

from ..appearance.geometry import POSE
from ..appearance.layer import Layer
from ..arrays import Floats
from ..entropy.context_model import step_size
from ..entropy.mean_predictor import WEIGHT_UNIT, MeanPredictor, softened
from ..model import Model
from .shapes import mirror_matrix

PREDICTED_MODES, HEEDED_MODES = 500, 138  # the hidden units see only the first
UNITS_PER_STAGE = 40
QPS = (14, 27)
UPDATES, BATCH = 3000, 256
DROPOUT, DECAY = 0.2, 0.5


def train_mean_predictor(model: Model, shapes: Floats, coefficients: Floats) -> MeanPredictor:
    """For the face layer. `coefficients` are what each face's shape parameters leave to be sent."""
    mirrored, stds = shapes @ mirror_matrix(model.frame, model.geometry), model.geometry.stds[:-POSE]
    return train_layer_means(model.face, (shapes, mirrored), stds, coefficients, QPS)


def train_layer_means(
    layer: Layer,
    features: tuple[Floats, Floats],
    feature_stds: Floats | float,
    coefficients: Floats,
    qps: tuple[int, int],
    updates: int = UPDATES,
) -> MeanPredictor:
    """`features` are known before the layer: those of the pictures, and of their mirror images."""
    torch.manual_seed(0)
    first = slice(predicted := min(PREDICTED_MODES, layer.leads.shape[1]))
    signs, leads = np.where(layer.parities[first], -1, 1), layer.leads[:, first]
    mirrored = (coefficients[:, first] + features[0] @ leads) * signs - features[1] @ leads
    stds = torch.tensor(layer.stds[first])
    shape = torch.tensor(softened(np.concatenate(features) / feature_stds), dtype=torch.float32)
    wanted = torch.tensor(np.concatenate([coefficients[:, first], mirrored]), dtype=torch.float32) / stds

    # Masks keep each stage from seeing itself, so that one pass trains them all.
    stages = np.searchsorted(layer.context_model.stage_ends, np.arange(predicted), side="right")
    known_from = np.r_[np.zeros(1 + shape.shape[1]), stages + 1]
    heeded = 1 + shape.shape[1] + min(HEEDED_MODES, predicted)
    ready_from = np.arange(known_from[heeded - 1] + 1).repeat(UNITS_PER_STAGE)
    gate_mask = torch.tensor(known_from[:heeded, None] <= ready_from)
    output_mask = torch.tensor(np.r_[known_from, ready_from][:, None] <= stages)
    gates = (torch.randn(2, *gate_mask.shape) * 0.08).requires_grad_()
    outputs = torch.zeros(output_mask.shape, requires_grad=True)

    def bits(shape: Tensor, wanted: Tensor) -> Tensor:
        step = step_size(qps[0]) * step_size(1) ** torch.randint(qps[1] - qps[0], (len(wanted), 1)) / stds
        sent = (wanted + (2 * torch.rand_like(wanted) - 1) * step) * (wanted.abs() > step)  # much as the trellis does
        inputs = torch.cat([torch.ones(len(shape), 1), shape, torch.from_numpy(softened(sent.numpy()))], dim=1)
        gate, value = inputs[:, :heeded] @ (gates * gate_mask)
        hidden = torch.nn.functional.dropout(torch.relu(gate) * value, DROPOUT)
        missed = wanted - torch.cat([inputs, hidden], dim=1) @ (outputs * output_mask)
        magnitude = 0.7 * wanted[:, 16:128].square().mean(dim=1, keepdim=True).sqrt() + 0.3
        return torch.log(1 + missed**2 / (3 * magnitude**2 + 4 * step**2)).sum(dim=1).mean()  # Student's t

    optimiser = torch.optim.AdamW([gates, outputs], weight_decay=DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.003, total_steps=updates, pct_start=0.1)
    for _ in range(updates):
        rows = torch.randint(len(wanted), (BATCH,))
        optimiser.zero_grad()
        torch.autograd.backward(bits(shape[rows], wanted[rows]))
        optimiser.step()
        schedule.step()
    weights = (gates * gate_mask, outputs * output_mask)
    return MeanPredictor(
        *((weight / WEIGHT_UNIT).round().clamp(-127, 127).to(torch.int8).numpy() for weight in weights)
    )
