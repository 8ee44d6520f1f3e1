"""The decoder's networks in PyTorch, and the optimiser that trains them."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..arrays import Floats

MATRIX_RATE, OTHER_RATE = 0.006, 0.002
DECAY = 0.02


class Network:
    """The wiring's operations in PyTorch, in bfloat16. Each weight is made when the wiring first asks for it."""

    def __init__(self) -> None:
        self.matrices: dict[str, Tensor] = {}
        self.others: dict[str, Tensor] = {}
        self.coarseness = torch.zeros(1, 1, 1, 1)

    def convolve(self, name: str, features: Tensor, width: int, side: int, biased: bool = False) -> Tensor:
        inputs = features.shape[1] * side * side
        if name not in self.matrices:
            std = 0.0 if name == "exit" else (0.3 if name.endswith("_out") else 1.0) / inputs**0.5
            self.matrices[name] = (torch.randn(width, inputs) * std).requires_grad_()
        kernel = self.matrices[name].bfloat16().view(width, side, side, -1).permute(0, 3, 1, 2)
        if biased and f"{name}_bias" not in self.others:
            self.others[f"{name}_bias"] = torch.zeros(width, requires_grad=True)
        bias = self.others[f"{name}_bias"].bfloat16() if biased else None
        return functional.conv2d(features, kernel, bias, padding=side // 2)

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

    def gate(self, features: Tensor, control: Tensor) -> Tensor:
        return torch.relu_(features) * torch.sigmoid_(control)

    def pixel_unshuffle(self, features: Tensor) -> Tensor:
        count, _, rows, columns = features.shape
        cells = features.permute(0, 2, 3, 1).reshape(count, rows // 2, 2, columns // 2, -1).transpose(2, 3)
        return cells.reshape(count, rows // 2, columns // 2, -1).permute(0, 3, 1, 2)

    def pixel_shuffle(self, features: Tensor) -> Tensor:
        count, _, rows, columns = features.shape
        cells = features.permute(0, 2, 3, 1).reshape(count, rows, columns, 2, -1).transpose(2, 3)
        return cells.reshape(count, rows * 2, columns * 2, -1).permute(0, 3, 1, 2)

    def weights(self) -> dict[str, Floats]:
        weights = {name: matrix.T for name, matrix in self.matrices.items()} | self.others
        return {name: weight.detach().half().contiguous().numpy() for name, weight in weights.items()}


class Optimiser:
    """Muon for a network's matrices, and Adam for the rest. The network must have run once."""

    def __init__(self, network: Network) -> None:
        self._network = network
        others = [*network.others.values(), network.matrices["exit"]]
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=DECAY, foreach=True)
        self._momenta = {name: torch.zeros_like(matrix) for name, matrix in network.matrices.items() if name != "exit"}

    def step(self, loss: Tensor, update: int, updates: int) -> None:
        pace = min((update + 1) / 100, 1, (updates - update) / (0.8 * updates))
        torch.autograd.backward(loss)
        self._adam.param_groups[0]["lr"] = OTHER_RATE * pace
        self._adam.step()
        self._adam.zero_grad()
        for name, momentum in self._momenta.items():
            _muon_step(self._network.matrices[name], momentum, MATRIX_RATE * pace)

    def state(self) -> dict[str, Any]:
        """All that training needs to go on, the network's weights included."""
        weights = self._network.matrices | self._network.others
        return {"weights": weights, "momenta": self._momenta, "adam": self._adam.state_dict()}

    def restore(self, state: dict[str, Any]) -> None:
        for name, weight in (self._network.matrices | self._network.others).items():
            weight.data.copy_(state["weights"][name])
        self._momenta = state["momenta"]
        self._adam.load_state_dict(state["adam"])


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
