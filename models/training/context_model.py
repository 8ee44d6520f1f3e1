"""Training the network that picks each parameter's frequency table. Needs PyTorch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d

from ..analysis.quantiser import CLASSES, LAMBDA, Watch, quantise
from ..arrays import Array, Floats, Integers
from ..entropy.context_model import CLASS_STARTS, OCTAVE, TABLE_COUNT, WEIGHT_ONE, ContextModel, ScalePredictor
from ..entropy.mean_predictor import StageMeans
from .layers import heavy_tailed, tables_from

Item = TypeVar("Item")

WIDTH = 24
ROWS = 1_500_000
BATCH = 4096


@dataclass(frozen=True, eq=False)
class Case:
    """Coefficients as an encoder met them."""

    coefficients: Floats
    qp: int
    extra: Array | None = None
    predict: StageMeans | None = None
    weights: Floats | None = None


def train_context_model(context_model: ContextModel, cases: Sequence[Case], updates: int = 3000) -> ContextModel:
    """The same context model, with a scale predictor that has learnt from these cases."""

    def show(predictor: ScalePredictor, case: Case, watch: Watch) -> None:
        trial = replace(context_model, scale_predictor=predictor)
        quantise(trial, case.coefficients, case.qp, LAMBDA, case.extra, case.predict, watch, case.weights)

    return replace(
        context_model, scale_predictor=train_scale_predictor(context_model.scale_predictor, cases, show, updates)
    )


def train_scale_predictor(
    predictor: ScalePredictor, cases: Sequence[Item], show: Callable[[ScalePredictor, Item, Watch], None], updates: int
) -> ScalePredictor:
    """Quantise with the present scale predictor, learn to predict the outcome, and repeat: each shapes the other."""

    def observe(some: Sequence[Item]) -> list[Array]:
        """Equally many rows from each case, so that small streams count as much as large ones."""
        random, kept = np.random.default_rng(0), []
        for case in some:
            seen: list[tuple[Array, ...]] = []
            show(predictor, case, lambda *stage, seen=seen: seen.append(stage))
            if columns := [np.concatenate(column) for column in zip(*seen, strict=True)]:
                rows = random.permutation(len(columns[0]))[: ROWS // len(some)]
                kept.append([column[rows].astype(np.int16) for column in columns])
        return [np.concatenate(column) for column in zip(*kept, strict=True)]

    for share in (0.3, 1.0):
        features, _, quantisers, indices = observe(cases[: int(len(cases) * share)])
        predictor = _fit_network(features, quantisers, indices, predictor, int(updates * share))
        predictor = _recounted(predictor, predictor.table_indexes(features.astype(float)), quantisers, indices)
    return _recounted(predictor, *observe(cases)[1:])


def _fit_network(
    features: Array, quantisers: Integers, indices: Integers, start: ScalePredictor, updates: int
) -> ScalePredictor:
    torch.manual_seed(0)
    centre, scale = features.mean(axis=0), features.std(axis=0) + OCTAVE / 4
    inputs = torch.tensor((features - centre) / scale, dtype=torch.float32)
    middles = np.maximum(2.0 * indices - quantisers, 0)
    zero_edge = 1.2 - 0.3 * quantisers
    lows = torch.tensor(np.where(indices == 0, -zero_edge, np.where(indices == 1, zero_edge, middles - 1)))
    highs = torch.tensor(np.where(indices == 0, zero_edge, middles + 1))
    layers = [torch.nn.Linear(features.shape[1], WIDTH), torch.nn.Linear(WIDTH, WIDTH), torch.nn.Linear(WIDTH, 1)]
    network = torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1], torch.nn.ReLU(), layers[2])
    optimiser = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=updates, pct_start=0.1)
    for _ in range(updates):
        rows = torch.randint(len(inputs), (BATCH,))
        width = 0.55 * 2 ** network(inputs[rows])[:, 0].clamp(-6, 10)  # of a logistic with that standard deviation
        likelihood = torch.sigmoid(-lows[rows] / width) - torch.sigmoid(-highs[rows] / width)
        outlier = 1e-4 / (1 + highs[rows]) ** 2
        optimiser.zero_grad()
        torch.autograd.backward(-torch.log(likelihood + outlier * torch.clamp(width.detach(), max=1) ** 3).mean())
        optimiser.step()
        schedule.step()

    # In fixed point, every value between layers is OCTAVE times what it was here.
    matrices = [np.vstack([layer.weight.detach().numpy().T, layer.bias.detach().numpy() * OCTAVE]) for layer in layers]
    matrices[0][:-1] = np.round(matrices[0][:-1] * (OCTAVE / scale)[:, None] * WEIGHT_ONE) / WEIGHT_ONE
    matrices[0][-1] -= centre @ matrices[0][:-1]
    first, second, last = (np.round(matrix * WEIGHT_ONE).astype(np.int32) for matrix in matrices)
    return ScalePredictor(first, second, last, start.tables)


def _recounted(
    scale_predictor: ScalePredictor, table_indexes: Integers, quantisers: Integers, indices: Integers
) -> ScalePredictor:
    counts = np.zeros((2, TABLE_COUNT, len(CLASS_STARTS)))
    np.add.at(counts, (quantisers, table_indexes, CLASSES[indices]), 1)
    smooth = np.stack([heavy_tailed(2, 0.2, 6), heavy_tailed(2, -0.1, 6)])
    expected = smooth * counts.sum(axis=2, keepdims=True)
    # Neighbouring tables stray from the smooth shape alike, so they pool their evidence.
    ratios = (gaussian_filter1d(counts, 1.5, axis=1) + 3) / (gaussian_filter1d(expected, 1.5, axis=1) + 3)
    shares = smooth * ratios
    return replace(scale_predictor, tables=tables_from(shares / shares.sum(axis=2, keepdims=True) * 1000 + counts))
