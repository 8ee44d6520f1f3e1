"""From an intra frame's whole numbers to its placement and its layers' vectors."""

from ...models.appearance.backdrop import FACE_FEATURES, backdrop_features
from ...models.appearance.geometry import POSE, shape_qp
from ...models.arrays import Floats
from ...models.entropy.context_model import step_size
from ...models.entropy.mean_predictor import StageMeans, dequantised
from ...models.model import Model
from .intra import IntraFrame


def placement_of(intra: IntraFrame) -> Floats:
    return intra.placement * step_size(shape_qp(intra.qp))


def expected_face(model: Model, intra: IntraFrame, count: int) -> Floats:
    """The face layer's coefficients before its own parameters are added."""
    coefficients = model.face.expected(placement_of(intra)[:-POSE], count)
    if model.roster and intra.person is not None:
        known = model.roster.coefficients[intra.person, :count]
        coefficients[: len(known)] += known
    return coefficients


def stage_means(model: Model, intra: IntraFrame) -> StageMeans | None:
    """The mean predictor knows faces, not how they differ from a roster's."""
    return model.stage_means(placement_of(intra)[:-POSE]) if intra.person is None else None


def face_coefficients(model: Model, intra: IntraFrame, count: int | None = None) -> Floats:
    """Of the first `count` modes, or of all that were sent."""
    own = dequantised(model.face.context_model, intra.face[:count], intra.qp, stage_means(model, intra))
    return expected_face(model, intra, len(own)) + own


def face_vector(model: Model, intra: IntraFrame) -> Floats:
    return model.face.mean + model.face.combine(face_coefficients(model, intra))


def expected_backdrop(model: Model, intra: IntraFrame) -> Floats:
    assert model.backdrop
    coefficients = face_coefficients(model, intra, FACE_FEATURES)
    features = backdrop_features(model.geometry, placement_of(intra), model.face, coefficients)
    return model.backdrop.expected(features, model.backdrop.count)


def backdrop_vector(model: Model, intra: IntraFrame) -> Floats | None:
    if not model.backdrop or intra.backdrop_offset is None:
        return None
    coefficients = expected_backdrop(model, intra)
    coefficients[: len(intra.backdrop)] += intra.backdrop * step_size(intra.qp + intra.backdrop_offset)
    return model.backdrop.mean + model.backdrop.combine(coefficients)
