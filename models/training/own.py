"""Building a user's own model: quickly, and without PyTorch or clips."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from ..analysis.fitting import match_points
from ..analysis.subject import cut_portrait
from ..arrays import Progress
from ..model import Model, load_model
from .layers import plain_tables
from .stills import Example, first_textures, learn_backdrop, learn_face, subject_of, take_backdrops, visible_geometry

FACE_MODES = (900, 3000)  # the fewest and the most; between them, two for each face
BACKDROP_MODES = 400
FITTED = 24
MIN_FACES = 2


def train_model(examples: Iterable[Example], *, grey: bool = False, progress: Progress | None = None) -> Model:
    """The scale predictors are the shipped model's: their features do not depend on whose faces they are."""
    portraits = [portrait_of(example, grey) for example in examples]
    if len(portraits) < MIN_FACES:
        raise ValueError(f"a model needs at least {MIN_FACES} faces")
    if len({portrait.landmarks.shape for portrait in portraits}) > 1:
        raise ValueError("all faces must have the same number of landmarks")
    shipped = load_model()
    assert shipped.backdrop
    frame, generous, textures = first_textures(portraits, progress)
    face = learn_face(
        textures, int(np.clip(2 * len(portraits), *FACE_MODES)), shipped.face.context_model.scale_predictor
    )
    fitted = portraits[:: 1 + len(portraits) // FITTED]
    geometry = visible_geometry(frame, generous, face, fitted)

    # The textures stand; only what the shape says of them has to be put in terms of the new shape modes.
    before, after = (shapes.modes.reshape(len(shapes.modes), -1).T for shapes in (generous, geometry))
    in_generous = np.linalg.lstsq(before, after)[0]
    face = replace(face, leads=(in_generous.T @ face.leads).astype(np.float32))
    placements = np.array([match_points(frame, geometry, subject_of(frame, portrait).points) for portrait in portraits])
    backdrops = take_backdrops(frame, geometry, face, portraits, replace(textures, placements=placements))
    backdrop = learn_backdrop(*backdrops, BACKDROP_MODES, shipped.backdrop.context_model.scale_predictor)
    return Model(frame, geometry, plain_tables(), face, grey, backdrop)


def portrait_of(example: Example, grey: bool = False) -> Example:
    """The example as the encoder would frame it."""
    picture, landmarks = cut_portrait(example.picture, example.landmarks)
    if grey:
        picture = np.asarray(cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), np.uint8)
    return Example(picture, landmarks)
