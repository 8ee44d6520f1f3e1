"""Learning the face and backdrop layers from portraits with landmarks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..analysis.fitting import match_points
from ..analysis.placing import fit_still
from ..analysis.subject import Subject, importance, take_subject, take_texture
from ..appearance.backdrop import backdrop_features, shrink, uncovered
from ..appearance.canvas import Canvas
from ..appearance.filling import fill
from ..appearance.frame import ShapeFreeFrame
from ..appearance.geometry import POSE, Geometry
from ..appearance.layer import LIGHTING, Layer
from ..arrays import Floats, Picture, Progress
from ..colour import to_planes
from ..entropy.context_model import ScalePredictor
from .layers import Rounding, finish_layer
from .modes import learn_modes, lighting_modes, make_canvas
from .progress import counted
from .shapes import learn_shapes, most_visible

CANDIDATE_SHAPE_MODES = 90
SHAPE_MODES = 40
BACKDROP_ROUNDING = 0.025, 0.2  # the backdrop is never sent finely
SURVEY = 300  # faces that are enough for an average


@dataclass(frozen=True, eq=False)
class Example:
    """A picture and its face's landmarks, (points, 2), in any layout that all the examples share."""

    picture: Picture
    landmarks: Floats


@dataclass(frozen=True, eq=False)
class Textures:
    """Faces as the encoder hands them to the face layer."""

    canvas: Canvas
    placements: Floats  # (faces, parameters)
    vectors: Floats  # (faces, 2, entries)


def subject_of(frame: ShapeFreeFrame, example: Example) -> Subject:
    return take_subject(frame, example.picture, example.landmarks)


def first_textures(
    portraits: Sequence[Example], progress: Progress | None
) -> tuple[ShapeFreeFrame, Geometry, Textures]:
    """The frame, a generous shape model, and the textures under the landmarks' own shapes."""
    frame, geometry = learn_shapes(np.array([portrait.landmarks for portrait in portraits]), CANDIDATE_SHAPE_MODES)

    def place(subject: Subject) -> Floats:
        return match_points(frame, geometry, subject.points)

    surveyed = [subject_of(frame, portrait) for portrait in portraits[:: 1 + len(portraits) // SURVEY]]
    canvas = make_canvas(
        np.mean([importance(frame, face, geometry.vertices(place(face))) for face in surveyed], axis=0)
    )
    return frame, geometry, take_textures(frame, geometry, canvas, portraits, place, progress)


def take_textures(
    frame: ShapeFreeFrame,
    geometry: Geometry,
    canvas: Canvas,
    portraits: Sequence[Example],
    place: Callable[[Subject], Floats],
    progress: Progress | None,
) -> Textures:
    placements = np.empty((len(portraits), geometry.count))
    vectors = np.empty((len(portraits), 2, len(canvas.places)), np.float32)
    for index, portrait in enumerate(counted(portraits, "Warping faces", progress)):
        subject = subject_of(frame, portrait)
        placements[index] = place(subject)
        vectors[index] = canvas.pack(take_texture(frame, subject, geometry.vertices(placements[index])))
    return Textures(canvas, placements, vectors)


def visible_geometry(frame: ShapeFreeFrame, geometry: Geometry, face: Layer, portraits: Sequence[Example]) -> Geometry:
    """The shape modes that matter most to these faces' textures."""
    fits = [fit_still(frame, geometry, face, subject_of(frame, portrait)) for portrait in portraits]
    shapes = np.array([fit.parameters[:-POSE] for fit in fits])
    trust = len(fits) / (len(fits) + geometry.count)
    covariance = trust * shapes.T @ shapes / len(fits) + (1 - trust) * np.diag(geometry.stds[:-POSE] ** 2)
    return most_visible(geometry, covariance, np.mean([fit.curvature for fit in fits], axis=0), SHAPE_MODES)


def learn_face(textures: Textures, count: int, scale_predictor: ScalePredictor) -> Layer:
    canvas, (mean, centred) = textures.canvas, _centred(textures.vectors)
    modes, parities = learn_modes(canvas, centred, count, lighting_modes(canvas, mean))
    return finish_layer(
        canvas, mean, modes, parities, centred, textures.placements[:, :-POSE], scale_predictor, LIGHTING
    )


def take_backdrops(
    frame: ShapeFreeFrame, geometry: Geometry, face: Layer, portraits: Sequence[Example], textures: Textures
) -> tuple[Canvas, Floats, Floats]:
    """A canvas for the backdrops, their vectors on it, and the features that their faces give."""

    def seen(index: int) -> Floats:
        return uncovered(frame, geometry.vertices(textures.placements[index]), portraits[index].picture.shape)

    everyone = range(len(portraits))
    canvas = make_canvas(np.maximum(np.mean([seen(index) for index in everyone[:SURVEY]], axis=0), 0.02))
    vectors = [canvas.pack(fill(shrink(to_planes(portraits[index].picture)), seen(index) ** 4)) for index in everyone]
    features = [
        backdrop_features(geometry, placement, face, face.measure(vector - face.mean, min(64, face.count)))
        for placement, vector in zip(textures.placements, textures.vectors, strict=True)
    ]
    return canvas, np.array(vectors), np.array(features)


def learn_backdrop(
    canvas: Canvas,
    vectors: Floats,
    features: Floats,
    count: int,
    scale_predictor: ScalePredictor,
    rounding: Rounding = BACKDROP_ROUNDING,
) -> Layer:
    mean, centred = _centred(vectors)
    modes, parities = learn_modes(canvas, centred, count, mean[:0])
    return finish_layer(canvas, mean, modes, parities, centred, features, scale_predictor, 0, rounding)


def _centred(vectors: Floats) -> tuple[Floats, Floats]:
    mean = vectors.mean(axis=0)
    mean[1] = 0  # as it would be with every face mirrored
    return mean, vectors - mean
