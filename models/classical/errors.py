"""How well a model rebuilds a face (thesis, 5.3.3.1)."""

from dataclasses import dataclass

import numpy as np

from ..analysis.pyramid import close_up, halvings
from ..arrays import Array, Floats, Picture
from .appearance import Appearance, FaceParameters

SWEEP = (0, 1, 2, 5, 10, 20, 30, 40, 50, 75, 100, 150, 200, 300)


@dataclass(frozen=True)
class Errors:
    texture_mse: float  # between the shape-free textures
    photo_mse: float  # in the photo, within its own landmarks, so that misplaced features count too
    shape_me: float  # in the photo's pixels


def mean_error(landmarks: Floats, truth: Floats) -> float:
    return float(np.linalg.norm(landmarks - truth, axis=1).mean())


def errors_of(model: Appearance, face: FaceParameters, picture: Picture, truth: Floats) -> Errors:
    squares, inside = photo_errors(model, face, picture, truth)
    texture_mse = np.square(model.texture_of(face) - model.frame.sample(picture, truth)).mean()
    return Errors(float(texture_mse), float(squares[inside].mean()), mean_error(model.landmarks_of(face), truth))


def photo_errors(model: Appearance, face: FaceParameters, picture: Picture, truth: Floats) -> tuple[Floats, Array]:
    """The squared errors of the rebuilt face in a close-up of the photo, and which pixels the true face covers."""
    frame = model.frame
    patch, near_truth = close_up(picture, truth, frame.reference)
    near = near_truth + (model.landmarks_of(face) - truth) / 2 ** halvings(truth, frame.reference)
    painted = frame.paint(model.texture_of(face), near, patch.shape[:2])
    return np.square(painted - frame.levels(patch)), frame.covered(near_truth, patch.shape[:2])


def sweep(model: Appearance, face: FaceParameters, most: int | None = None) -> dict[int, FaceParameters]:
    """The face as rebuilt from ever more of the combined model's parameters."""
    parameters = model.parameters(face)[:most]
    counts = [k for k in SWEEP if k < len(parameters)] + [len(parameters)]
    return {k: model.with_parameters(face, parameters[:k]) for k in counts}
