"""A classical view of a model that holds only what the codec needs, such as the shipped one."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..appearance.geometry import POSE
from ..appearance.shape import align
from ..arrays import Floats
from ..colour import TO_RGB
from ..training.pca import principal_modes
from .appearance import Appearance, Modes
from .frame import TextureFrame

if TYPE_CHECKING:
    from ..model import Model

TEXTURE_MODES = 300
GAIN_AND_OFFSET = 2  # the face layer's first modes, which a classical model keeps apart


def appearance_from_codec(model: "Model") -> Appearance:
    """The codec's modes are local and scaled for coding: weighted by their priors, they give principal modes again."""
    count, triangles, layer = model.frame.points, model.frame.triangles, model.face
    frame = TextureFrame(model.frame.reference[:count], triangles[(triangles < count).all(axis=1)], 3, "affine")

    geometry = model.geometry
    middle = align(geometry.mean[:count], frame.reference)
    steps = geometry.modes[:, :count] * geometry.stds[:-POSE, None, None]
    moves = (align(geometry.mean[:count] + steps, middle) - align(geometry.mean[:count] - steps, middle)) / 2
    shape = _modes(middle.ravel(), moves.reshape(len(moves), -1))

    pixels = np.ravel_multi_index(np.nonzero(frame.mask), layer.canvas.shape, mode="clip")

    def as_texture(vector: Floats) -> Floats:
        return np.asarray((layer.canvas.unpack(vector).reshape(-1, 3)[pixels] @ TO_RGB.T).ravel())

    mean = as_texture(layer.mean)
    gain, offset = float(mean.std()), float(mean.mean())
    chosen = range(GAIN_AND_OFFSET, min(layer.count, GAIN_AND_OFFSET + TEXTURE_MODES))
    coefficients = (layer.stds * (np.arange(layer.count) == index) / gain for index in chosen)
    texture = _modes((mean - offset) / gain, np.array([as_texture(layer.combine(each)) for each in coefficients]))
    energies = np.square(layer.stds)
    texture = replace(texture, total=texture.total * energies[GAIN_AND_OFFSET:].sum() / energies[chosen].sum())

    weight = np.sqrt(texture.total / shape.total)
    stds = np.sqrt(np.concatenate([shape.variances * weight**2, texture.variances]))
    combined = replace(_modes(np.zeros(len(stds)), np.diag(stds)), total=2 * texture.total)
    return Appearance(frame, shape, texture, combined, np.full(len(shape.variances), weight), np.array([gain, offset]))


def _modes(mean: Floats, deviations: Floats) -> Modes:
    """The model in which each row varies independently, by one standard deviation."""
    vectors, variances = principal_modes(deviations.astype(np.float32))
    variances = variances * max(len(deviations) - 1, 1)
    return Modes(mean.astype(np.float32), vectors, variances, float(variances.sum()))
