"""From an intra frame's whole numbers to its placement and its layers' vectors."""

from ...models.appearance.geometry import POSE, shape_qp
from ...models.arrays import Floats
from ...models.entropy.context_model import step_size
from ...models.entropy.mean_predictor import StageMeans, dequantised
from ...models.model import Model
from ..bitstream.intra import IntraFrame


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


def backdrop_prior(model: Model, intra: IntraFrame) -> tuple[Floats, StageMeans | None]:
    return model.backdrop_prior(placement_of(intra), face_coefficients(model, intra, model.face_features))


def backdrop_vector(model: Model, intra: IntraFrame) -> Floats | None:
    if not model.backdrop or intra.backdrop_offset is None:
        return None
    coefficients, means = backdrop_prior(model, intra)
    own = dequantised(model.backdrop.context_model, intra.backdrop, intra.backdrop_qp, means)
    coefficients[: len(own)] += own
    return model.backdrop.mean + model.backdrop.combine(coefficients)
