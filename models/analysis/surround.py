"""All of a portrait but its face: how much each pixel matters, and the parameters that would come nearest to it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..appearance import wavelet
from ..appearance.filling import fill
from ..appearance.head_filter import PLAIN_LEVEL
from ..appearance.layer import Layer
from ..appearance.working import stretched
from ..arrays import Array, Floats, Picture
from ..colour import PLANE_SHARES
from .kernels import accumulate
from .layer_fit import LayerFit, fit_layer

HEAD_AXES, HEAD_RISE = (0.78, 0.86), 0.11  # in face heights: the ellipse that holds hair, ears and neck
EDGE_REACH = 0.045  # in face heights: an outline shows only if both its sides are right
SURE_REACH = 0.12  # the segmenter misses some veils and hats, so this much around the face always counts
ZONE_SHARES = np.array([0.25, 0.1])  # of a portrait's quality in decibels: the head, and the rest
CHROMA_WEIGHT = 2.5  # per pixel against luma, in a usual portrait
USUAL_WEIGHTS = np.outer([1, 0.2], [1, CHROMA_WEIGHT, CHROMA_WEIGHT])
WEIGHT_LIMITS = USUAL_WEIGHTS * [[0.4], [0.3]], USUAL_WEIGHTS * [[2.5], [5]]
NOISE_FLOOR = 2.0  # a squared error per pixel that is not worth lessening
BACKGROUND_DETAIL = 0.4  # the share of it that a first aim keeps
GUESSED_MODES = 600
MIN_DETAIL_WEIGHT = 0.05
MAX_EMPHASIS = 3.0  # a pixel's weight, against what the backdrop's modes were made for


@dataclass(frozen=True, eq=False)
class Aim:
    """Missing a coefficient by d costs about its weight times d squared."""

    coefficients: Floats
    weights: Floats


@dataclass(frozen=True, eq=False)
class Surround:
    planes: Floats
    zones: Floats  # (height, width, 2): how far each pixel belongs to the head, and to the rest; 0 in the face

    @cached_property
    def _floors(self) -> Floats:
        return np.asarray(NOISE_FLOOR * self.zones.reshape(-1, 2).sum(axis=0)[:, None] + 1)

    def errors(self, decoded: Floats) -> Floats:
        """The sums of squared error, by zone and plane."""
        return np.asarray(self.zones.reshape(-1, 2).T @ np.square(self.planes - decoded).reshape(-1, 3) + self._floors)

    def loss(self, decoded: Floats) -> float:
        """The surround's part of a portrait's quality in decibels, negated and less a constant."""
        return float(ZONE_SHARES @ (10 * np.log10(self.errors(decoded))) @ PLANE_SHARES)

    def weights(self, errors: Floats | None = None) -> Floats:
        """Per pixel and plane, what its squared error costs in decibels beside that of the head's luma."""
        slopes = USUAL_WEIGHTS if errors is None else np.outer(ZONE_SHARES, PLANE_SHARES) / errors
        relative = np.clip(slopes / slopes[0, 0], *WEIGHT_LIMITS).astype(np.float32)
        return np.asarray(self.zones.reshape(-1, 2) @ relative).reshape(self.planes.shape)

    def softened(self, side: int) -> Floats:
        """At the backdrop's size, continued smoothly under the face, and with the background out of focus."""
        planes, zones = (shrunk(part, side) for part in (self.planes, self.zones))
        head, rest = (np.ascontiguousarray(zones[..., zone]) for zone in (0, 1))
        blurred = cv2.GaussianBlur(fill(planes, rest**2), (0, 0), side / 24)
        return fill(planes + (blurred - planes) * (rest[..., None] * (1 - BACKGROUND_DETAIL)), (head + rest) ** 4)


def take_surround(planes: Floats, inside: Array, person: Floats, photographed: Floats | float = 1.0) -> Surround:
    """`inside` marks the face and `person` its owner. `photographed` is 0 where the window is past the picture."""
    left, top, width, height = cv2.boundingRect(inside)
    size = max(width, height, 1)
    across = (np.arange(inside.shape[1], dtype=np.float32) - left - width / 2) / (HEAD_AXES[0] * size)
    down = (np.arange(inside.shape[0], dtype=np.float32) - top - height / 2 + HEAD_RISE * size) / (HEAD_AXES[1] * size)
    near = np.clip((1 - np.hypot(across, down[:, None])) * 12 + 0.7, 0, 1)
    head = np.maximum(_reach(person > 0.5, EDGE_REACH * size) * near, _reach(inside > 0, SURE_REACH * size) / 2)
    seen = (1 - inside) * np.float32(photographed)
    return Surround(planes, np.asarray(cv2.merge([head * seen, (1 - head) * seen]), np.float32))


def cut_out(picture: Picture, person: Floats) -> Picture:
    """The person on a plain backdrop, from a map of any size. Where it is in doubt, nothing of the picture is kept."""
    kept = np.clip((cv2.resize(person, picture.shape[1::-1]) - 0.5) * 2.5, 0, 1, dtype=np.float32)
    return np.asarray(cv2.blendLinear(picture, np.full_like(picture, PLAIN_LEVEL), kept, 1 - kept), np.uint8)


def shrunk(planes: Floats, side: int) -> Floats:
    return np.asarray(cv2.resize(planes, (side, side), interpolation=cv2.INTER_AREA), np.float32)


def fit_backdrop(layer: Layer, start: Floats, weights: Floats, pull: Floats) -> LayerFit:
    """As `fit_layer`, from planes of the working picture."""
    weights, pull = (shrunk(planes, layer.canvas.shape[0]) for planes in (weights, pull))
    # Where a face usually is there are few modes, and forcing them onto a head that has strayed there rings all around.
    restraint = np.minimum(MAX_EMPHASIS * layer.canvas.importance / (weights[..., 0] + 1e-6), 1)[..., None]
    return fit_layer(layer, start, weights * restraint, pull * restraint)


def backdrop_planes(layer: Layer, coefficients: Floats, shape: tuple[int, ...]) -> Floats:
    """As the decoder makes them, but sooner."""
    vector = accumulate(layer.modes, layer.parities, (coefficients * layer.units).astype(np.float32))
    return stretched(layer.canvas.unpack(layer.mean + vector), shape)


def first_guess(layer: Layer, surround: Surround) -> Floats:
    return broad_modes(layer, surround.softened(layer.canvas.shape[0]))


def broad_modes(layer: Layer, planes: Floats) -> Floats:
    """Coefficients to start from: the broad modes' alone, as the fit soon finds the others."""
    vector = layer.canvas.pack(planes) - layer.mean
    return np.pad(layer.measure(vector, GUESSED_MODES), (0, layer.count))[: layer.count]


def detail_aim(weights: Floats, error: Floats) -> Aim:
    """The wavelet coefficients of a picture's error, where it counts for anything by these weights per pixel."""
    counted = error * np.minimum(weights / np.float32(MIN_DETAIL_WEIGHT), 1)[..., None]
    return Aim(wavelet.analyse(counted), wavelet.coefficient_weights(weights) + np.float32(MIN_DETAIL_WEIGHT / 2))


def _reach(mask: Array, pixels: float) -> Floats:
    """1 within so many pixels of the mask, and fading to 0 just beyond."""
    distances = cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3)
    return np.asarray(np.clip((pixels - np.minimum(distances, 1e4)) / 3 + 0.7, 0, 1), np.float32)
