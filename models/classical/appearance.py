"""The shape, texture and combined models, and the way between a face and its parameters (thesis, 4.3 to 4.5)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..appearance.shape import similarity, to_complex, to_points
from ..arrays import Array, Floats, Picture
from .frame import TextureFrame

PARTS = ("shape", "texture", "combined")
MIN_AGREEMENT = 0.2  # a texture unlike the mean would otherwise be divided by a gain near zero


@dataclass(frozen=True)
class Modes:
    """A linear model: the mean plus a weighted sum of orthonormal rows."""

    mean: Floats
    vectors: Floats
    variances: Floats
    total: float  # the training set's variance, with that of any modes that were dropped

    @property
    def percentages(self) -> Floats:
        return np.asarray(100 * self.variances.astype(float) / self.total)

    def needed_for(self, percent: float) -> int | None:
        """How many modes explain this much of the variance, or None if those that were kept do not."""
        count = int(np.searchsorted(np.cumsum(self.percentages), percent - 1e-3)) + 1
        return count if count <= len(self.variances) else None

    def first(self, count: int | None) -> "Modes":
        return replace(self, vectors=self.vectors[:count], variances=self.variances[:count])

    def project(self, samples: Floats) -> Floats:
        return np.asarray((samples - self.mean).astype(np.float32) @ self._single.T)

    def rebuild(self, parameters: Floats) -> Floats:
        """From the first parameters; the rest count as zero."""
        return np.asarray(self.mean + parameters.astype(np.float32) @ self._single[: len(parameters)])

    @cached_property
    def _single(self) -> Floats:
        return np.asarray(self.vectors, np.float32)  # they are stored in half precision, which BLAS does not take


@dataclass(frozen=True)
class FaceParameters:
    """All that describes one face to a model (thesis, appendix D)."""

    shape: Floats
    texture: Floats
    gain: float
    offset: float
    turn: complex = 1  # the pose: the photo's landmarks are turn * (the frame's) + shift
    shift: complex = 0


@dataclass(frozen=True)
class Appearance:
    frame: TextureFrame
    shape: Modes
    texture: Modes
    combined: Modes
    shape_weights: Floats
    lighting: Floats  # the training set's typical gain and offset

    def analyse(self, picture: Picture, landmarks: Floats) -> FaceParameters:
        if len(landmarks) != len(self.frame.reference):
            raise ValueError(f"{len(landmarks)} landmarks were given, and the model has {len(self.frame.reference)}")
        turn, shift = (part.item() for part in similarity(landmarks, self.frame.reference))
        aligned = to_points(turn * to_complex(landmarks) + shift)
        texture = self.frame.sample(picture, landmarks)
        gain, offset = (float(part) for part in lighting_of(texture, self.texture.mean))
        parameters = self.shape.project(aligned.ravel()), self.texture.project((texture - offset) / gain)
        return FaceParameters(*parameters, gain, offset, 1 / turn, -shift / turn)

    def parameters(self, face: FaceParameters) -> Floats:
        """The combined model's parameters."""
        return self.combined.project(np.concatenate([face.shape * self.shape_weights, face.texture]))

    def with_parameters(self, face: FaceParameters, parameters: Floats) -> FaceParameters:
        """A face in the same pose and light, described by the first few of the combined model's parameters."""
        shape, texture = np.split(self.combined.rebuild(parameters), [len(self.shape_weights)])
        return replace(face, shape=shape / self.shape_weights, texture=texture)

    def along_mode(self, part: str, index: int, deviations: float) -> FaceParameters:
        """The mean face, moved along one mode of the shape, texture or combined model."""
        parameters = np.zeros(index + 1)
        parameters[index] = deviations * np.sqrt(getattr(self, part).variances[index])
        mean = FaceParameters(np.zeros(0), np.zeros(0), *self.lighting)
        if part == "combined":
            return self.with_parameters(mean, parameters)
        return replace(mean, shape=parameters) if part == "shape" else replace(mean, texture=parameters)

    def landmarks_of(self, face: FaceParameters) -> Floats:
        return to_points(face.turn * to_complex(self.shape.rebuild(face.shape).reshape(-1, 2)) + face.shift)

    def texture_of(self, face: FaceParameters) -> Floats:
        return np.asarray(np.clip(self.texture.rebuild(face.texture) * face.gain + face.offset, 0, 255))


def lighting_of(textures: Floats, mean: Floats) -> tuple[Array, Array]:
    """The gain and offset that take each texture nearest to the standardised mean (thesis, 4.4.2.4)."""
    standard = (mean - mean.mean()) / max(float(mean.std()), 1e-6)
    gains = textures @ standard / len(standard)
    offsets = textures.mean(axis=-1)
    power = np.einsum("...i,...i", textures, textures) / len(standard)
    return np.maximum(gains, MIN_AGREEMENT * np.sqrt(np.maximum(power - offsets**2, 1))), offsets
