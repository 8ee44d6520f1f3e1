"""Training the head filter, on portraits that the surround's coder has been through. Needs PyTorch."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..appearance.head_filter import (
    CELL_PLANES,
    CORRECTIONS,
    Composite,
    HeadFilter,
    mask_cells,
    prepare,
    to_cells,
    wiring,
)
from ..arrays import Array, Floats, Progress
from ..colour import PLANE_SHARES
from ..model import Model
from .network import Network, Optimiser
from .surround import Decoded, decode_lesson

BATCH = 8
DRAWN_AT_ONCE, SHOWINGS = 240, 8  # coding a surround takes as long as learning from it, so each is shown in many guises
ZONE_SHARES = (0.4, 0.5, 0.1)  # face, head, the rest. The face has less to gain than its share of the quality says
PERSON_SHARE = 0.7  # of the loss, for the cross entropy of the person's mask
_PLANES = torch.tensor(np.eye(3, dtype=np.float32)[CELL_PLANES])
_SHARES = torch.tensor(np.outer(ZONE_SHARES, PLANE_SHARES), dtype=torch.float32)


def train_head_filter(
    model: Model, lessons: Array, updates: int, checkpoint: Path, progress: Progress | None = None
) -> HeadFilter:
    """Goes on from the checkpoint if there is one, and renews it after each draw of lessons."""
    torch.manual_seed(0)
    network = Network()
    errors(network, *_batch([decode_lesson(model, lessons[0], np.random.default_rng(0))]))
    optimiser, update = Optimiser(network), 0
    if checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True)
        optimiser.restore(state)
        update = state["update"]
    while update < updates:
        for batch in _batches(model, lessons, update, updates - update):
            left, doubt = errors(network, *batch)
            optimiser.step((left * _SHARES).sum() / BATCH + PERSON_SHARE * doubt, update, updates)
            update += 1
        torch.save(optimiser.state() | {"update": update}, checkpoint.with_suffix(".partial"))
        checkpoint.with_suffix(".partial").replace(checkpoint)
        if progress:
            progress("Training the head filter", update, updates)
    return HeadFilter.rounded(network.weights())


def errors(
    network: Network, inputs: Tensor, scale: Tensor, wanted: Tensor, zones: Tensor, person: Tensor
) -> tuple[Tensor, Tensor]:
    """The logarithms of the mean squared errors that remain, (pictures, zones, planes), and the mask's error."""
    outputs = wiring(network, inputs.permute(0, 3, 1, 2).bfloat16()).permute(0, 2, 3, 1)
    missing = wanted - outputs[..., :CORRECTIONS] * scale
    doubt = functional.binary_cross_entropy_with_logits(outputs[..., CORRECTIONS:].float(), person)
    sums = (zones * missing.square()[:, None]).sum(dim=(2, 3)) @ _PLANES
    return torch.log(sums / (zones.sum(dim=(2, 3)) @ _PLANES + 1) + 1), doubt


def _batches(model: Model, lessons: Array, seed: int, most: int) -> Iterator[list[Tensor]]:
    random = np.random.default_rng(seed)
    chosen = random.integers(len(lessons), size=min(DRAWN_AT_ONCE, most * BATCH))
    drawn = [decode_lesson(model, lessons[index], random) for index in chosen]
    for showing in range(min(SHOWINGS, most * BATCH // len(drawn))):
        for batch in random.permutation(len(drawn)).reshape(-1, BATCH):
            yield _batch([_disguised(drawn[index], (index + showing) % 2 == 1, random) for index in batch])


def _disguised(decoded: Decoded, mirrored: bool, random: np.random.Generator) -> Decoded:
    """In other light and colour, and perhaps mirrored."""
    composite, strength = decoded.composite, 0 if decoded.composite.plain else 1
    gain, saturation = np.exp(random.normal(0, 0.1 * strength, 2))
    hue = gain * saturation * np.exp(1j * random.normal(0, 0.15 * strength))
    offsets = random.normal(0, strength, 3) * (7, 2.5, 2.5) + ((1 - gain) * 100, 0, 0)
    matrix = np.column_stack([[[gain, 0, 0], [0, hue.real, -hue.imag], [0, hue.imag, hue.real]], offsets])

    def turned(planes: Array) -> Array:
        return np.asarray(cv2.flip(planes, 1)) if mirrored else planes

    def recoloured(planes: Floats) -> Floats:
        return np.asarray(cv2.transform(turned(planes), matrix), np.float32)

    shift = 4 * float(np.log2(gain))
    qps = composite.face_qp + shift, composite.backdrop_qp + shift
    composite = Composite(recoloured(composite.planes), turned(composite.opacity), *qps, composite.plain)
    return Decoded(composite, recoloured(decoded.truth), turned(decoded.zones), turned(decoded.person))


def _batch(pictures: list[Decoded]) -> list[Tensor]:
    rows = [
        (
            *prepare(picture.composite),
            to_cells(picture.truth - picture.composite.planes),
            [to_cells(cv2.merge([zone] * 3)) for zone in cv2.split(picture.zones)],
            mask_cells(picture.person),
        )
        for picture in pictures
    ]
    return [torch.from_numpy(np.array(column, np.float32)) for column in zip(*rows, strict=True)]
