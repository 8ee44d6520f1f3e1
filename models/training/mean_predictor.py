"""Training the network that predicts a still's parameters from those before. Needs PyTorch."""

import numpy as np
import torch
from torch import Tensor

from ..appearance.geometry import POSE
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
    """`coefficients` are what each face's shape parameters leave to be sent."""
    torch.manual_seed(0)
    shape, wanted = (torch.tensor(part, dtype=torch.float32) for part in _with_mirrors(model, shapes, coefficients))
    stds = torch.tensor(model.face.stds[:PREDICTED_MODES])

    # Masks keep each stage from seeing itself, so that one pass trains them all.
    stages = np.searchsorted(model.face.context_model.stage_ends, np.arange(PREDICTED_MODES), side="right")
    known_from = np.r_[np.zeros(1 + shape.shape[1]), stages + 1]
    heeded = 1 + shape.shape[1] + HEEDED_MODES
    ready_from = np.arange(known_from[heeded - 1] + 1).repeat(UNITS_PER_STAGE)
    gate_mask = torch.tensor(known_from[:heeded, None] <= ready_from)
    output_mask = torch.tensor(np.r_[known_from, ready_from][:, None] <= stages)
    gates = (torch.randn(2, *gate_mask.shape) * 0.08).requires_grad_()
    outputs = torch.zeros(output_mask.shape, requires_grad=True)

    def bits(shape: Tensor, wanted: Tensor) -> Tensor:
        step = step_size(QPS[0]) * step_size(1) ** torch.randint(QPS[1] - QPS[0], (len(wanted), 1)) / stds
        sent = (wanted + (2 * torch.rand_like(wanted) - 1) * step) * (wanted.abs() > step)  # much as the trellis does
        inputs = torch.cat([torch.ones(len(shape), 1), shape, torch.from_numpy(softened(sent.numpy()))], dim=1)
        gate, value = inputs[:, :heeded] @ (gates * gate_mask)
        hidden = torch.nn.functional.dropout(torch.relu(gate) * value, DROPOUT)
        missed = wanted - torch.cat([inputs, hidden], dim=1) @ (outputs * output_mask)
        magnitude = 0.7 * wanted[:, 16:128].square().mean(dim=1, keepdim=True).sqrt() + 0.3
        return torch.log(1 + missed**2 / (3 * magnitude**2 + 4 * step**2)).sum(dim=1).mean()  # Student's t

    optimiser = torch.optim.AdamW([gates, outputs], weight_decay=DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.003, total_steps=UPDATES, pct_start=0.1)
    for _ in range(UPDATES):
        rows = torch.randint(len(wanted), (BATCH,))
        optimiser.zero_grad()
        torch.autograd.backward(bits(shape[rows], wanted[rows]))
        optimiser.step()
        schedule.step()
    weights = (gates * gate_mask, outputs * output_mask)
    return MeanPredictor(
        *((weight / WEIGHT_UNIT).round().clamp(-127, 127).to(torch.int8).numpy() for weight in weights)
    )


def _with_mirrors(model: Model, shapes: Floats, coefficients: Floats) -> tuple[Floats, Floats]:
    """The faces and their mirror images: softened shapes, and coefficients in standard deviations."""
    face, first = model.face, slice(PREDICTED_MODES)
    mirrored = shapes @ mirror_matrix(model.frame, model.geometry)
    signs, leads = np.where(face.parities[first], -1, 1), face.leads[:, first]
    coefficients = np.concatenate(
        [coefficients[:, first], (coefficients[:, first] + shapes @ leads) * signs - mirrored @ leads]
    )
    return softened(np.concatenate([shapes, mirrored]) / model.geometry.stds[:-POSE]), coefficients / face.stds[first]
