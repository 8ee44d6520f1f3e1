"""Recognition by eigenfaces (report, section 3): is this a face, and is it a known one?

Faces are compared by the cosine between their weights. Each weight is first divided by the root of its mode's
deviation, since the largest modes are mostly lighting. What lies outside face space counts as a middling mode.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Picture
from .appearance import Appearance

FARTHEST_FACE = 1.2  # from face space: what is left unexplained is then stronger than the mean face itself
MIN_THRESHOLD = 0.4
ADDED_THRESHOLD = 0.8  # faces from outside the training set have their camera in common, and seem more alike
MAX_THRESHOLD = 0.95
MAX_COMPARED = 1000  # known faces that the threshold is learnt from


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
    """The training faces, with a threshold that few of them reach against another person."""
    weights = parameters * _scales(model)
    weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-9)
    some, whose = weights[:MAX_COMPARED], np.array(people[:MAX_COMPARED])
    rivals = np.where(whose[:, None] != whose, some @ some.T, 0).max(axis=1, initial=0) if len(some) else [0]
    threshold = float(np.clip(np.percentile(rivals, 90), MIN_THRESHOLD, MAX_THRESHOLD))
    return KnownFaces(tuple(names), weights, np.zeros((0, model.frame.length), np.float16), threshold)


def probe(model: Appearance, picture: Picture, landmarks: Floats) -> Probe:
    face, scales = model.analyse(picture, landmarks), _scales(model)
    residual = (model.frame.sample(picture, landmarks) - face.offset) / face.gain - model.texture.rebuild(face.texture)
    weights, outside = face.texture * scales, residual * np.median(scales)
    length = max(float(np.sqrt(weights @ weights + outside @ outside)), 1e-9)
    return Probe(weights / length, outside / length, float(np.sqrt(np.square(residual).mean())))


def match(known: KnownFaces, face: Probe, detected: bool = True) -> Match:
    is_face = detected and face.distance < FARTHEST_FACE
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


def _scales(model: Appearance) -> Floats:
    return np.asarray(model.texture.variances**-0.25, np.float32)
