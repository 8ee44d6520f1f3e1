"""Building the shape, texture and combined models from photos (thesis, chapter 4)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..analysis.pyramid import placed
from ..appearance.mesh import triangulate
from ..appearance.shape import align, procrustes, similarity, to_complex, to_points
from ..arrays import Floats, Progress
from ..training.pca import principal_modes
from ..training.photos import Photo
from ..training.progress import counted
from .appearance import Appearance, Modes, lighting_of
from .frame import MAX_FACE_SIDE, TextureFrame
from .robust import mend_outliers

MIN_PHOTOS = 3
MIN_FACE_SIDE = 8
MAX_TEXTURE_MODES = 400  # bounds the model file; the thesis's largest model has 294
LIGHTING_ROUNDS = 50
DISPLACED_PHOTOS = 12
MIN_SHAPE_VARIANCE = 1e-6  # square pixels


@dataclass(frozen=True)
class Recipe:
    grey: bool = False
    level: int = 1  # of the Gaussian pyramid
    variance: float = 100  # the percentage that each model keeps
    warp: str = "affine"
    robust: bool = False
    weights: str = "variance"  # or "displacement"


def build_appearance(
    photos: Sequence[Photo], recipe: Recipe, progress: Progress | None = None
) -> tuple[Appearance, Floats]:
    """The models, and each photo's texture parameters."""
    if len(photos) < MIN_PHOTOS:
        raise ValueError(f"a model needs at least {MIN_PHOTOS} photos of faces, and there are {len(photos)}")
    shapes = np.array([photo.landmarks for photo in photos], float)
    frame = _frame(shapes, recipe)
    aligned = align(shapes, frame.reference).reshape(len(photos), -1)
    if aligned.var(axis=0).sum() < MIN_SHAPE_VARIANCE:
        raise ValueError("the landmarks have the same shape in every photo, so there is nothing to model")
    shape, shape_scores = analysed(aligned, recipe.variance)

    textures = np.empty((len(photos), frame.length), np.float32)
    for row, photo in enumerate(counted(photos, "Warping textures", progress)):
        textures[row] = frame.sample(photo.load(), photo.landmarks)
    lighting = normalise_lighting(textures)
    if recipe.robust:
        mend_outliers(textures)
    texture, texture_scores = analysed(textures, recipe.variance, MAX_TEXTURE_MODES)
    del textures
    if not len(texture.variances):
        raise ValueError("the face looks the same in every photo, so there is nothing to model")

    if recipe.weights == "displacement" or recipe.warp == "none":  # unwarped, shape moves nothing and weighs nothing
        weights = _displacement_weights(photos, frame, shape, texture)
    else:  # the thesis prints the ratio of the variances; it is its root that makes them equal
        weights = np.full(len(shape.variances), np.sqrt(texture.total / shape.total))
    combined, _ = analysed(np.hstack([shape_scores * weights, texture_scores]), recipe.variance)
    texture = replace(texture, vectors=texture.vectors.astype(np.float16))
    return Appearance(frame, shape, texture, combined, weights, lighting), texture_scores


def normalise_lighting(textures: Floats) -> Floats:
    """Take out each texture's gain and offset, in place, until their mean is stable. Returns the median of each."""
    mean = textures.mean(axis=0)
    for _ in range(LIGHTING_ROUNDS):
        gains, offsets = lighting_of(textures, mean)
        previous, mean = mean, (1 / gains) @ textures / len(textures) - np.mean(offsets / gains)
        if np.abs(mean - previous).max() < 1e-3:
            break
    textures -= offsets[:, None]
    textures /= gains[:, None]
    return np.median([gains, offsets], axis=1)


def _frame(shapes: Floats, recipe: Recipe) -> TextureFrame:
    mean, _ = procrustes(shapes)
    typical_side = np.ptp(mean, axis=0).max() * np.abs(similarity(mean, shapes)[0]).mean()
    side = min(typical_side, MAX_FACE_SIDE) / 2 ** (recipe.level - 1)
    if side < MIN_FACE_SIDE:
        raise ValueError(f"on pyramid level {recipe.level} the faces are under {MIN_FACE_SIDE} pixels across")
    reference = placed(mean, side).astype(np.float32)
    if np.linalg.eigvalsh(np.cov(reference.T))[0] < 0.1:
        raise ValueError("the landmarks average to a line: they must come in the same order in every file")
    return TextureFrame(reference, triangulate(reference), 1 if recipe.grey else 3, recipe.warp)


def analysed(samples: Floats, percent: float, most: int | None = None) -> tuple[Modes, Floats]:
    """The samples' modes, and their parameters. The samples are centred in place."""
    mean = samples.mean(axis=0)
    samples -= mean
    total = float(np.einsum("ij,ij->i", samples, samples).sum(dtype=float)) / (len(samples) - 1)
    vectors, variances = principal_modes(samples, min(most or len(samples), len(samples) - 1))
    modes = Modes(mean.astype(np.float32), vectors.astype(np.float32, copy=False), variances, total)
    if percent < 100:
        modes = modes.first(modes.needed_for(percent))
    return modes, samples @ modes.vectors.T


def _displacement_weights(photos: Sequence[Photo], frame: TextureFrame, shape: Modes, texture: Modes) -> Floats:
    """How far the texture moves per unit of each shape parameter, root mean square over some photos (4.5.2)."""
    chosen = photos[:: -(-len(photos) // DISPLACED_PHOTOS)]
    changes = np.zeros(len(shape.vectors))
    step = np.sqrt(len(frame.reference)) / 2  # half a pixel per landmark
    for photo in chosen:
        picture, turn = photo.load(), similarity(frame.reference, photo.landmarks)[0]
        still = frame.sample(picture, photo.landmarks)
        gain, _ = lighting_of(still, texture.mean)
        for index, vector in enumerate(shape.vectors):
            moved = photo.landmarks + to_points(turn * step * to_complex(vector.reshape(-1, 2)))
            changes[index] += np.square((frame.sample(picture, moved) - still) / (gain * step)).sum()
    return np.sqrt(np.maximum(changes / len(chosen), 1e-6))
