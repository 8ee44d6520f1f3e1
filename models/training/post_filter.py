"""Training the post-filter on textures that the real quantiser has been through. Needs PyTorch."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..analysis.quantiser import quantise
from ..appearance.canvas import mirrored
from ..appearance.post_filter import PostFilter, prepare, wiring
from ..arrays import Array, Floats, Progress
from ..model import Model
from .network import Network, Optimiser

BATCH = 8
DRAWN_AT_ONCE = 256  # enough for one matrix product to synthesise them efficiently
QPS = (6, 29)


@dataclass(frozen=True, eq=False)
class Lessons:
    vectors: Array  # (faces, 2, entries)
    shapes: Floats  # (faces, shape modes)
    expected: Floats  # (faces, modes): the coefficients that the shape leads to
    coefficients: Floats  # (faces, modes): what is left to send
    importance: Array  # (faces, rows, columns) of cells


def train_post_filter(model: Model, lessons: Lessons, updates: int, progress: Progress | None) -> PostFilter:
    torch.manual_seed(0)
    network = Network()
    batches = _batches(model, lessons)
    _loss(network, *next(batches))
    optimiser = Optimiser(network)
    for update in range(updates):
        optimiser.step(_loss(network, *next(batches)), update, updates)
        if progress:
            progress("Training the restoring network", update + 1, updates)
    return PostFilter(network.weights())


def _loss(network: Network, inputs: Tensor, coarseness: Tensor, wanted: Tensor, importance: Tensor) -> Tensor:
    """The change in weighted PSNR, negated and in nepers."""
    network.coarseness = coarseness

    def errors(missing: Tensor) -> Tensor:
        sums = (missing * missing * importance).sum(dim=(2, 3))
        return torch.log(torch.cat([sums[:, :4].sum(dim=1, keepdim=True), sums[:, 4:]], dim=1) + 20)

    change = errors(wanted - wiring(network, inputs.bfloat16())) - errors(wanted)
    return (change @ torch.tensor([0.75, 0.125, 0.125])).mean()


def _batches(model: Model, lessons: Lessons) -> Iterator[tuple[Tensor, ...]]:
    random, face = np.random.default_rng(0), model.face
    halves = [np.flatnonzero(face.parities == parity) for parity in (0, 1)]
    modes = [face.modes[half] * face.units[half, None] for half in halves]
    while True:
        chosen, qps = (
            random.integers(len(lessons.coefficients), size=DRAWN_AT_ONCE),
            random.integers(*QPS, DRAWN_AT_ONCE),
        )
        contrasts = 2 ** random.uniform(-0.25, 0.25, DRAWN_AT_ONCE)  # also makes every quantisation a new one
        decoded = lessons.expected[chosen]
        for row, (index, qp, contrast) in enumerate(zip(chosen, qps, contrasts, strict=True)):
            count = face.context_model.coded_count(qp)
            coefficients, predict = (
                lessons.coefficients[index, :count] * contrast,
                model.stage_means(lessons.shapes[index]),
            )
            decoded[row, :count] += quantise(face.context_model, coefficients, qp, predict=predict).coefficients
        vectors = np.stack([decoded[:, half] @ matrix for half, matrix in zip(halves, modes, strict=True)], axis=1)
        expected = np.stack(
            [lessons.expected[chosen][:, half[:300]] @ m[:300] for half, m in zip(halves, modes, strict=True)], axis=1
        )
        rows = []
        for row, (index, qp, contrast) in enumerate(zip(chosen, qps, contrasts, strict=True)):
            truth = (lessons.vectors[index] - face.mean - expected[row]) * np.float32(contrast) + expected[row]
            cells, wanted = face.canvas.cells(face.mean + vectors[row]), face.canvas.cells(truth - vectors[row])
            importance = lessons.importance[index, :, :, None].astype(np.float32)
            inputs, coarseness, scale = prepare(cells, qp)
            condition, wanted = np.full((1, 1, 1), coarseness), wanted / scale
            rows.append((inputs, condition, wanted, importance))
            rows.append((prepare(mirrored(cells), qp)[0], condition, mirrored(wanted), importance[:, ::-1]))
        for batch in random.permutation(len(rows)).reshape(-1, BATCH):
            columns = zip(*(rows[index] for index in batch), strict=True)
            yield tuple(torch.from_numpy(np.array(column, np.float32)).permute(0, 3, 1, 2) for column in columns)
