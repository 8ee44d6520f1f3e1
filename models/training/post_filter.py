"""Training the post-filter on textures that the real quantiser has been through. Needs PyTorch."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..analysis.quantiser import quantise
from ..appearance.post_filter import PostFilter, prepare, wiring
from ..arrays import Array, Floats, Progress
from ..model import Model

BATCH = 8
DRAWN_AT_ONCE = 256  # enough for one matrix product to synthesise them efficiently
QPS = (6, 29)
MATRIX_RATE, OTHER_RATE = 0.006, 0.002
DECAY = 0.02
MIRRORED_CELL = [1, 0, 3, 2, 4, 5]


@dataclass(frozen=True, eq=False)
class Lessons:
    vectors: Array  # (faces, 2, entries)
    shapes: Floats  # (faces, shape modes)
    expected: Floats  # (faces, modes): the coefficients that the shape leads to
    coefficients: Floats  # (faces, modes): what is left to send
    importance: Array  # (faces, rows, columns) of cells


class Network:
    """The wiring's operations in PyTorch, in bfloat16. Each weight is made when the wiring first asks for it."""

    def __init__(self) -> None:
        self.matrices: dict[str, Tensor] = {}
        self.others: dict[str, Tensor] = {}
        self.coarseness = torch.zeros(1, 1, 1, 1)

    def convolve(self, name: str, features: Tensor, width: int, side: int) -> Tensor:
        inputs = features.shape[1] * side * side
        if name not in self.matrices:
            std = 0.0 if name == "exit" else (0.3 if name.endswith("_out") else 1.0) / inputs**0.5
            self.matrices[name] = (torch.randn(width, inputs) * std).requires_grad_()
        kernel = self.matrices[name].bfloat16().view(width, side, side, -1).permute(0, 3, 1, 2)
        return functional.conv2d(features, kernel, padding=side // 2)

    def condition(self, name: str, features: Tensor) -> Tensor:
        _, width, rows, columns = features.shape
        if f"{name}_by_step" not in self.others:
            self.others[f"{name}_by_step"] = torch.zeros(2, width, requires_grad=True)
            self.others[f"{name}_by_place"] = torch.zeros(rows, columns, width, requires_grad=True)
        gain, bias = (self.others[f"{name}_by_step"][:, None, :, None, None] * self.coarseness).bfloat16()
        by_place = self.others[f"{name}_by_place"].bfloat16().permute(2, 0, 1)[None]
        return torch.addcmul(bias, features + by_place, 1 + gain)

    def rectify(self, features: Tensor) -> Tensor:
        return torch.relu_(features)

    def pixel_unshuffle(self, features: Tensor) -> Tensor:
        count, _, rows, columns = features.shape
        cells = features.permute(0, 2, 3, 1).reshape(count, rows // 2, 2, columns // 2, -1).transpose(2, 3)
        return cells.reshape(count, rows // 2, columns // 2, -1).permute(0, 3, 1, 2)

    def pixel_shuffle(self, features: Tensor) -> Tensor:
        count, _, rows, columns = features.shape
        cells = features.permute(0, 2, 3, 1).reshape(count, rows, columns, 2, -1).transpose(2, 3)
        return cells.reshape(count, rows * 2, columns * 2, -1).permute(0, 3, 1, 2)

    def post_filter(self) -> PostFilter:
        weights = {name: matrix.T for name, matrix in self.matrices.items()} | self.others
        return PostFilter({name: weight.detach().half().contiguous().numpy() for name, weight in weights.items()})


def train_post_filter(model: Model, lessons: Lessons, updates: int, progress: Progress | None) -> PostFilter:
    torch.manual_seed(0)
    network = Network()
    batches = _batches(model, lessons)
    _loss(network, *next(batches))
    optimiser = torch.optim.AdamW(
        [*network.others.values(), network.matrices["exit"]], betas=(0.9, 0.99), weight_decay=DECAY
    )
    momenta = {name: torch.zeros_like(matrix) for name, matrix in network.matrices.items() if name != "exit"}
    for update in range(updates):
        pace = min((update + 1) / 100, 1, (updates - update) / (0.8 * updates))
        torch.autograd.backward(_loss(network, *next(batches)))
        optimiser.param_groups[0]["lr"] = OTHER_RATE * pace
        optimiser.step()
        optimiser.zero_grad()
        for name, momentum in momenta.items():
            _muon_step(network.matrices[name], momentum, MATRIX_RATE * pace)
        if progress:
            progress("Training the restoring network", update + 1, updates)
    return network.post_filter()


def _loss(network: Network, inputs: Tensor, coarseness: Tensor, wanted: Tensor, importance: Tensor) -> Tensor:
    """The change in weighted PSNR, negated and in nepers."""
    network.coarseness = coarseness

    def errors(missing: Tensor) -> Tensor:
        sums = (missing * missing * importance).sum(dim=(2, 3))
        return torch.log(torch.cat([sums[:, :4].sum(dim=1, keepdim=True), sums[:, 4:]], dim=1) + 20)

    change = errors(wanted - wiring(network, inputs.bfloat16())) - errors(wanted)
    return (change @ torch.tensor([0.75, 0.125, 0.125])).mean()


def _muon_step(matrix: Tensor, momentum: Tensor, rate: float) -> None:
    """Jordan's Muon: step along the momentum with its singular values brought near 1."""
    assert matrix.grad is not None
    with torch.no_grad():
        momentum.lerp_(matrix.grad, 0.05)
        direction = matrix.grad.lerp(momentum, 0.95)
        tall = len(direction) > direction.shape[1]
        direction = ((direction.T if tall else direction) / (direction.norm() + 1e-12)).bfloat16()
        for _ in range(4):
            gram = direction @ direction.T
            direction = torch.addmm(
                direction, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), direction, beta=3.4445
            )
        matrix.mul_(1 - rate * DECAY).sub_(direction.T if tall else direction, alpha=rate)
    matrix.grad = None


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
            mirrored = prepare(np.ascontiguousarray(cells[:, ::-1, MIRRORED_CELL]), qp)[0]
            condition, wanted = np.full((1, 1, 1), coarseness), wanted / scale
            rows.append((inputs, condition, wanted, importance))
            rows.append((mirrored, condition, wanted[:, ::-1, MIRRORED_CELL], importance[:, ::-1]))
        for batch in random.permutation(len(rows)).reshape(-1, BATCH):
            columns = zip(*(rows[index] for index in batch), strict=True)
            yield tuple(torch.from_numpy(np.array(column, np.float32)).permute(0, 3, 1, 2) for column in columns)
