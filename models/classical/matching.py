"""Recognition by eigenfaces (report, section 3): is this a face, and is it a known one?

Faces are compared by the cosine between their weights. Each weight is first divided by the root of its mode's
deviation, since the largest modes are mostly lighting. What lies outside face space counts as a middling mode.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Picture
from ..training.pca import principal_modes
from .appearance import Appearance

MAX_DISTANCE = 1.2  # from face space: what is left unexplained is then stronger than the mean face itself
STRANGERS_NAMED = 0.02  # the share that the threshold is set to let through, at most
MIN_THRESHOLD = 0.53
ADDED_THRESHOLD = 0.8  # faces from outside the training set have their camera in common, and seem more alike
MAX_THRESHOLD = 0.95
FOLDS = 20
MIN_PEOPLE_TO_CALIBRATE = 4  # people


@dataclass(frozen=True)
class KnownFaces:
    names: tuple[str, ...]
    weights: Floats
    residuals: Floats  # of the last few, which were added after the eigenfaces were made
    threshold: float  # the least similarity that counts as a match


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


def enrol(model: Appearance, names: Sequence[str], people: Sequence[str], parameters: Floats) -> KnownFaces:
    """The training faces, with a threshold that few strangers reach."""
    weights, threshold = _unit(parameters * _scales(model.texture.variances)), _threshold(parameters, people)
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
    similarities, needed = known.weights @ face.weights, np.full(len(known.names), known.threshold)
    added = slice(len(known.names) - len(known.residuals), None)
    similarities[added] += known.residuals @ face.residual
    unexplained = 1 - np.square(known.weights[added]).sum(axis=1)  # and all the more so, the less the model spans them
    needed[added] = np.clip(unexplained, ADDED_THRESHOLD, MAX_THRESHOLD)
    enough = similarities >= needed
    best = int((similarities + 2 * enough).argmax())
    return Match(face.distance, True, known.names[best], float(similarities[best]), bool(enough[best]))


def with_face(known: KnownFaces, name: str, face: Probe) -> KnownFaces:
    weights = np.vstack([known.weights, face.weights])
    residuals = np.vstack([known.residuals, face.residual.astype(np.float16)])
    return replace(known, names=(*known.names, name), weights=weights, residuals=residuals)


def _threshold(parameters: Floats, people: Sequence[str]) -> float:
    """The similarity that a new person is unlikely to reach, going by how near each known one comes to the others.

    A few people cannot show how alike strangers may be, and their few modes tell faces apart less well. So there is a
    floor that falls as they grow in number; it was fitted to galleries drawn from the IMM database.
    """
    from scipy.stats import t

    names, person = np.unique(people, return_inverse=True)
    count = len(names)
    floor = float(np.clip(0.46 + 0.7 / max(count, 1), MIN_THRESHOLD, ADDED_THRESHOLD))
    floor += 0.02 * float(np.log2(max(len(people), 1) / max(count, 1)))  # each further photo is another chance
    if count < MIN_PEOPLE_TO_CALIBRATE:
        return floor
    folds = [person % FOLDS == fold for fold in range(min(count, FOLDS))]
    nearest = np.concatenate([_as_strangers(parameters[fold], parameters[~fold]) for fold in folds])
    scores = np.arctanh(np.minimum(nearest, 0.999))  # Fisher's transform makes them about normal
    margin = t.ppf(1 - STRANGERS_NAMED, count - 1) * np.sqrt(1 + 1 / count)  # of a prediction interval
    return float(np.clip(np.tanh(scores.mean() + margin * scores.std(ddof=1)), floor, MAX_THRESHOLD))


def _as_strangers(faces: Floats, gallery: Floats) -> Floats:
    """Each face's best similarity in a face space that is made without it. In their own, faces seem too unlike."""
    mean = gallery.mean(axis=0)
    faces, gallery = faces - mean, gallery - mean
    vectors, variances = principal_modes(gallery, len(gallery) - 1)
    if not len(variances):
        return np.zeros(len(faces))
    scales, inside = _scales(variances), faces @ vectors.T
    outside = np.linalg.norm(faces - inside @ vectors, axis=1) * np.median(scales)
    probes = _unit(np.column_stack([inside * scales, outside]))[:, :-1]
    return np.asarray((probes @ _unit(gallery @ vectors.T * scales).T).max(axis=1))


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9))


def _scales(variances: Floats) -> Floats:
    return np.asarray(variances**-0.25, np.float32)
