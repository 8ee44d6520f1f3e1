"""DISTS (Ding, Ma, Wang and Simoncelli 2020): how different two pictures look. For measuring only, never for training.

The authors' package gives the weights. Its code needs torchvision and a copy of them in `sys.prefix`, so it is not run.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from ..models.arrays import Array, Picture
from ..models.samples import packaged_file

try:
    import torch
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open
except ImportError:
    raise ValueError(
        "DISTS needs the package's dists extra: torch, DISTS-pytorch, huggingface-hub, safetensors"
    ) from None

FRAMES = 8
VGG16 = "timm/vgg16.tv_in1k"
BLOCK_DEPTHS = (2, 2, 3, 3, 3)  # convolutions between poolings
IMAGENET = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]  # means and deviations
HANNING = torch.tensor([[1.0, 2, 1], [2, 4, 2], [1, 2, 1]]) / 16
STABILISER = 1e-6


def dists(originals: Array, copies: Array) -> float:
    """From 0 up. Of a clip, a mean over frames of its second half, when a likeness has had time to arrive."""
    indexes = sorted({int(index) for index in np.linspace(len(copies) // 2, len(copies) - 1, FRAMES)})
    return float(np.mean([_distance(originals[index], copies[index]) for index in indexes]))


def _distance(original: Picture, copy: Picture) -> float:
    textures, structures = [], []
    for maps in _feature_maps(torch.from_numpy(np.stack([original, copy])).permute(0, 3, 1, 2) / 255):
        means = maps.mean((2, 3))
        centred = maps - means[..., None, None]
        textures.append((2 * means.prod(0) + STABILISER) / (means.square().sum(0) + STABILISER))
        covariance, variances = centred.prod(0).mean((1, 2)), centred.square().mean((2, 3)).sum(0)
        structures.append((2 * covariance + STABILISER) / (variances + STABILISER))
    return 1 - float(torch.cat(textures + structures) @ _channel_weights())


def _feature_maps(maps: Any) -> Iterator[Any]:
    """The pixels, and then what each block of VGG-16 makes of them, with L2 pooling in place of the maximum."""
    yield maps
    maps, convolutions = (maps - IMAGENET[0]) / IMAGENET[1], iter(_convolutions())
    for depth in BLOCK_DEPTHS:
        for _ in range(depth):
            maps = torch.conv2d(maps, *next(convolutions), padding=1).relu()
        yield maps
        channels = maps.shape[1]
        maps = torch.conv2d(maps.square(), HANNING.expand(channels, 1, 3, 3), None, 2, 1, 1, channels).sqrt()


@cache
def _convolutions() -> list[tuple[Any, Any]]:
    opened: Any = safe_open
    with opened(hf_hub_download(VGG16, "model.safetensors"), "pt") as file:
        names = file.keys()
        layers = sorted({int(name.split(".")[1]) for name in names if name.startswith("features.")})
        return [(file.get_tensor(f"features.{at}.weight"), file.get_tensor(f"features.{at}.bias")) for at in layers]


@cache
def _channel_weights() -> Any:
    stored = torch.load(packaged_file("DISTS-pytorch", "weights.pt"), "cpu", weights_only=True)
    weights = torch.cat([stored["alpha"], stored["beta"]]).detach().flatten()
    return weights / weights.sum()
