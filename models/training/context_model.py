"""Training the network that picks each parameter's frequency table. Needs PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d

from ..analysis.quantiser import CLASSES, quantise
from ..arrays import Array, Floats, Integers
from ..entropy.context_model import CLASS_STARTS, LEVELS, OCTAVE, WEIGHT_ONE, Judge, Priors
from ..entropy.mean_predictor import Foresight
from .layers import heavy_tailed, tables_from

WIDTH = 24
ROWS = 1_500_000
BATCH = 4096


@dataclass(frozen=True, eq=False)
class Case:
    """Amounts as an encoder met them."""

    amounts: Floats
    step: int
    extra: Array | None = None
    foresee: Foresight | None = None


def train_judge(priors: Priors, cases: Sequence[Case], updates: int = 3000) -> Priors:
    """Quantise with the present judge, learn to predict the outcome, and repeat: each shapes the other."""
    for share in (0.3, 1.0):
        clues, _, quantisers, indices = _observe(priors, cases[: int(len(cases) * share)])
        judge = _fit_network(clues, quantisers, indices, priors.judge, int(updates * share))
        priors = replace(priors, judge=_recounted(judge, judge.levels(clues.astype(float)), quantisers, indices))
    return replace(priors, judge=_recounted(priors.judge, *_observe(priors, cases)[1:]))


def _observe(priors: Priors, cases: Sequence[Case]) -> tuple[Array, Integers, Integers, Integers]:
    """Equally many rows from each case, so that small streams count as much as large ones."""
    random, kept = np.random.default_rng(0), []
    for case in cases:
        seen: list[tuple[Array, ...]] = []
        quantise(
            priors,
            case.amounts,
            case.step,
            extra=case.extra,
            foresee=case.foresee,
            watch=lambda *stage, seen=seen: seen.append(stage),
        )
        rows = random.permutation(len(case.amounts))[: ROWS // len(cases)]
        kept.append([np.concatenate(column)[rows].astype(np.int16) for column in zip(*seen, strict=True)])
    clues, levels, quantisers, indices = (np.concatenate(column) for column in zip(*kept, strict=True))
    return clues, levels, quantisers, indices


def _fit_network(clues: Array, quantisers: Integers, indices: Integers, start: Judge, updates: int) -> Judge:
    torch.manual_seed(0)
    centre, scale = clues.mean(axis=0), clues.std(axis=0) + OCTAVE / 4
    inputs = torch.tensor((clues - centre) / scale, dtype=torch.float32)
    middles = np.maximum(2.0 * indices - quantisers, 0)
    zero_edge = 1.2 - 0.3 * quantisers
    lows = torch.tensor(np.where(indices == 0, -zero_edge, np.where(indices == 1, zero_edge, middles - 1)))
    highs = torch.tensor(np.where(indices == 0, zero_edge, middles + 1))
    layers = [torch.nn.Linear(clues.shape[1], WIDTH), torch.nn.Linear(WIDTH, WIDTH), torch.nn.Linear(WIDTH, 1)]
    network = torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1], torch.nn.ReLU(), layers[2])
    optimiser = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=updates, pct_start=0.1)
    for _ in range(updates):
        rows = torch.randint(len(inputs), (BATCH,))
        width = 0.55 * 2 ** network(inputs[rows])[:, 0].clamp(-6, 10)  # of a logistic with that spread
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
    return Judge(first, second, last, start.tables)


def _recounted(judge: Judge, levels: Integers, quantisers: Integers, indices: Integers) -> Judge:
    counts = np.zeros((2, LEVELS, len(CLASS_STARTS)))
    np.add.at(counts, (quantisers, levels, CLASSES[indices]), 1)
    smooth = np.stack([heavy_tailed(2, 0.2, 6), heavy_tailed(2, -0.1, 6)])
    expected = smooth * counts.sum(axis=2, keepdims=True)
    # Neighbouring levels stray from the smooth shape alike, so they pool their evidence.
    ratios = (gaussian_filter1d(counts, 1.5, axis=1) + 3) / (gaussian_filter1d(expected, 1.5, axis=1) + 3)
    shares = smooth * ratios
    return replace(judge, tables=tables_from(shares / shares.sum(axis=2, keepdims=True) * 1000 + counts))
