"""Recognition by eigenfaces (report, section 3): is this a face, and is it a known one?

Faces are compared by the cosine between their weights. Each weight is first divided by the root of its mode's
deviation, since the largest modes are mostly lighting. What lies outside face space counts as a middling mode.
A face is compared with the mean of each person's photos, in which their poses and lights cancel.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..arrays import Floats, Integers, Picture
from ..training.pca import principal_modes
from ..training.photos import person_of
from .appearance import Appearance

MAX_DISTANCE = 1.2  # from face space: what is left unexplained is then stronger than the mean face itself
STRANGERS_NAMED = 0.02  # the share that the threshold is set to let through, at most
PHOTO_THRESHOLD = 0.8  # against a single photo, with which a stranger may share the pose, the light and the camera
MAX_THRESHOLD = 0.95
FOLDS = 20
MIN_PEOPLE_TO_CALIBRATE = 4


@dataclass(frozen=True)
class KnownFaces:
    names: tuple[str, ...]
    weights: Floats
    residuals: Floats  # of the last few, which were added after the eigenfaces were made
    threshold: float  # the least similarity with a person's mean that counts as a match

    @cached_property
    def class_means(self) -> Floats:
        """For each face that the eigenfaces were made from, the mean of its person's."""
        count = len(self.names) - len(self.residuals)
        person = _people(self.names[:count])
        return _class_means(self.weights[:count], person)[person]


@dataclass(frozen=True)
class Probe:
    weights: Floats  # with the residual, of unit length
    residual: Floats
    distance: float  # from face space, root mean square, where the mean face's own contrast is 1


@dataclass(frozen=True)
class Match:
    distance: float
    is_face: bool
    nearest: str | None
    similarity: float | None
    known: bool


def enrol(model: Appearance, names: Sequence[str], parameters: Floats) -> KnownFaces:
    """The training faces, named by their paths in the folder, with a threshold that few strangers reach."""
    weights, threshold = _unit(parameters * _scales(model.texture.variances)), _threshold(parameters, _people(names))
    return KnownFaces(tuple(names), weights, np.zeros((0, model.frame.length), np.float16), threshold)


def probe(model: Appearance, picture: Picture, landmarks: Floats) -> Probe:
    face, scales = model.analyse(picture, landmarks), _scales(model.texture.variances)
    residual = (model.frame.sample(picture, landmarks) - face.offset) / face.gain - model.texture.rebuild(face.texture)
    weights, outside = face.texture * scales, residual * np.median(scales)
    length = max(float(np.sqrt(weights @ weights + outside @ outside)), 1e-9)
    return Probe(weights / length, outside / length, float(np.sqrt(np.square(residual).mean())))


def match(known: KnownFaces, face: Probe, detected: bool = True) -> Match:
    is_face = detected and face.distance < MAX_DISTANCE
    if not (is_face and known.names):
        return Match(face.distance, is_face, None, None, False)
    to_photos, to_means = known.weights @ face.weights, known.class_means @ face.weights
    trained, added = slice(len(to_means)), slice(len(to_means), None)
    to_photos[added] += known.residuals @ face.residual
    # Added faces seem all the more alike, the less the model spans them.
    needed = np.clip(1 - np.square(known.weights).sum(axis=1), PHOTO_THRESHOLD, MAX_THRESHOLD)
    enough, similarities = to_photos >= needed, to_photos.copy()
    similarities[trained] = np.where(enough[trained], to_photos[trained], to_means)
    enough[trained] |= to_means >= known.threshold
    best = int(np.lexsort((to_photos, similarities.round(4), enough))[-1])
    return Match(face.distance, True, known.names[best], float(similarities[best]), bool(enough[best]))


def with_face(known: KnownFaces, name: str, face: Probe) -> KnownFaces:
    weights = np.vstack([known.weights, face.weights])
    residuals = np.vstack([known.residuals, face.residual.astype(np.float16)])
    return replace(known, names=(*known.names, name), weights=weights, residuals=residuals)


def _people(names: Sequence[str]) -> Integers:
    return np.unique([person_of(Path(name), Path()) for name in names], return_inverse=True)[1]


def _class_means(weights: Floats, person: Integers) -> Floats:
    sums = np.zeros((person.max(initial=-1) + 1, weights.shape[1]), np.float32)
    np.add.at(sums, person, weights)
    return _unit(sums)


def _threshold(parameters: Floats, person: Integers) -> float:
    """The similarity that a new person is unlikely to reach, going by how near each known one comes to the others.

    A few people cannot show how alike strangers may be, and the mean of a few photos keeps much of their pose. So there
    is a floor that falls as both grow in number; it was fitted to galleries drawn from the IMM database.
    """
    from scipy.stats import t

    count = len(np.unique(person))
    if count < 2:
        return PHOTO_THRESHOLD
    floor = 0.33 + 0.2 * count / len(person) + 0.5 / count
    if count < MIN_PEOPLE_TO_CALIBRATE:
        return floor
    folds = [person % FOLDS == fold for fold in range(min(count, FOLDS))]
    nearest = np.concatenate([_as_strangers(parameters[fold], parameters[~fold], person[~fold]) for fold in folds])
    scores = np.arctanh(np.minimum(nearest, 0.999))  # Fisher's transform makes them about normal
    margin = t.ppf(1 - STRANGERS_NAMED, count - 1) * np.sqrt(1 + 1 / count)  # of a prediction interval
    return float(np.clip(np.tanh(scores.mean() + margin * scores.std(ddof=1)), floor, MAX_THRESHOLD))


def _as_strangers(faces: Floats, gallery: Floats, person: Integers) -> Floats:
    """Each face's best similarity in a face space that is made without it. In their own, faces seem too unlike."""
    mean = gallery.mean(axis=0)
    faces, gallery = faces - mean, gallery - mean
    vectors, variances = principal_modes(gallery, len(gallery) - 1)
    if not len(variances):
        return np.zeros(len(faces))
    scales, inside = _scales(variances), faces @ vectors.T
    outside = np.linalg.norm(faces - inside @ vectors, axis=1) * np.median(scales)
    probes = _unit(np.column_stack([inside * scales, outside]))[:, :-1]
    return np.asarray((probes @ _class_means(_unit(gallery @ vectors.T * scales), person).T).max(axis=1))


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9))


def _scales(variances: Floats) -> Floats:
    return np.asarray(variances**-0.25, np.float32)
