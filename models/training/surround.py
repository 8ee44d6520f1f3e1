"""Learning the backdrop that is weighted toward the head, from lessons."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..analysis.layer_fit import LayerFit, Prior
from ..analysis.quantiser import Watch
from ..analysis.surround import (
    CHROMA_WEIGHT,
    Surround,
    backdrop_planes,
    cut_out,
    detail_aim,
    first_guess,
    fit_backdrop,
    shrunk,
    take_surround,
)
from ..appearance import wavelet
from ..appearance.backdrop import backdrop_features
from ..appearance.geometry import POSE
from ..appearance.head_filter import Composite
from ..appearance.layer import Layer
from ..appearance.working import DETAIL_OFFSET, MAX_DETAILED_QP, over
from ..arrays import Array, Floats
from ..colour import to_planes
from ..entropy.context_model import ScalePredictor, step_size
from ..model import Model
from .context_model import train_scale_predictor
from .layers import layer_coefficients
from .mean_predictor import train_layer_means
from .modes import make_canvas
from .shapes import mirror_matrix
from .stills import SURVEY, learn_backdrop

_Case = tuple[LayerFit, Prior, int]  # what to quantise, its prior, and the qp

ROUNDING = 0.04, 8.0  # coarse, for a small file: the encoder makes up for it
MIN_IMPORTANCE = 0.03  # even the face's usual place shows when a head strays
PREDICTED_QPS = (16, 32)
QP_OFFSET = (3.0, 2.5)  # the mean and deviation of the backdrop's qp, less the face's
PLAIN_SHARE = 0.08
DEAD_ZONE = 3.2  # in squared steps: about where the trellis starts to send a lone coefficient


def surround_of(lesson: Array, plain: bool = False) -> Surround:
    picture, person = lesson["picture"], lesson["person"] / np.float32(255)
    return take_surround(to_planes(cut_out(picture, person) if plain else picture), lesson["inside"], person)


def with_head_backdrop(model: Model, lessons: Array, side: int, count: int, updates: int) -> Model:
    """The model with a new backdrop of `count` modes, and a mean predictor for it."""
    assert model.backdrop
    importance = np.mean([shrunk(surround_of(lesson).weights()[..., 0], side) for lesson in lessons[:SURVEY]], axis=0)
    canvas = make_canvas(np.maximum(importance, MIN_IMPORTANCE), CHROMA_WEIGHT)
    vectors = np.array([canvas.pack(surround_of(lesson).softened(side)) for lesson in lessons])
    placements, faces = lessons["placement"], lessons["coefficients"]
    mirrored = np.hstack(
        [placements[:, :-POSE] @ mirror_matrix(model.frame, model.geometry), placements[:, -POSE:] * (1, -1, -1, 1)]
    )
    features, mirror_features = (
        np.array(
            [backdrop_features(model.geometry, at, model.face, face, len(face)) for at, face in zip(*both, strict=True)]
        )
        for both in ((placements, faces), (mirrored, faces * np.where(model.face.parities[: faces.shape[1]], -1, 1)))
    )
    layer = learn_backdrop(canvas, vectors, features, count, model.backdrop.context_model.scale_predictor, ROUNDING)
    led = slice(layer.leads.shape[1])
    left = layer_coefficients(layer, vectors, led) - features @ layer.leads
    means = train_layer_means(layer, (features, mirror_features), 1.0, left, PREDICTED_QPS, updates)
    return replace(model, backdrop=layer, backdrop_means=means)


def with_backdrop_tables(model: Model, lessons: Array, updates: int) -> Model:
    """The model with its backdrop's scale predictor trained on what the encoder really asks of it."""
    assert model.backdrop
    layer, random = model.backdrop, np.random.default_rng(0)

    def judged_by(predictor: ScalePredictor) -> Layer:
        return replace(layer, context_model=replace(layer.context_model, scale_predictor=predictor))

    def show(predictor: ScalePredictor, case: _Case, watch: Watch) -> None:
        replace(case[0], layer=judged_by(predictor)).quantise(*case[1:], watch=watch)

    cases = [_backdrop_case(model, lesson, surround_of(lesson), random) for lesson in lessons]
    predictor = train_scale_predictor(layer.context_model.scale_predictor, cases, show, updates)
    return replace(model, backdrop=judged_by(predictor))


@dataclass(frozen=True, eq=False)
class Decoded:
    composite: Composite
    truth: Floats
    zones: Floats  # (height, width, 3): the face, the head, the rest
    person: Floats


def decode_lesson(model: Model, lesson: Array, random: np.random.Generator, detailed: bool = True) -> Decoded:
    """Its surround coded much as the encoder would, at a qp drawn by chance. The detail is rounded, with no trellis."""
    plain = random.random() < PLAIN_SHARE
    surround, opacity = surround_of(lesson, plain), lesson["opacity"] / np.float32(255)
    face, shown = lesson["face"].astype(np.float32), cv2.merge([1 - opacity] * 3)
    fit, prior, qp = _backdrop_case(model, lesson, surround, random)
    sent = fit.quantise(prior, qp).coefficients
    sent = prior[0] + np.pad(sent, (0, fit.layer.count - len(sent)))
    planes = over(face, opacity, backdrop_planes(fit.layer, sent, opacity.shape))
    if detailed and qp < MAX_DETAILED_QP:
        weights, size = surround.weights(surround.errors(planes)) * shown**2, step_size(qp + DETAIL_OFFSET)
        aim = detail_aim(np.ascontiguousarray(weights[..., 0]), surround.planes - planes)
        steps = np.round(aim.coefficients / size)
        steps[aim.weights * aim.coefficients**2 < DEAD_ZONE * size**2] = 0
        planes += shown * wavelet.synthesise(steps * size, opacity.shape)
    zones = np.dstack([lesson["inside"], surround.zones])
    return Decoded(
        Composite(planes, opacity, int(lesson["qp"]), qp, plain),
        surround.planes,
        zones,
        lesson["person"] / np.float32(255),
    )


def _backdrop_case(model: Model, lesson: Array, surround: Surround, random: np.random.Generator) -> _Case:
    assert model.backdrop
    guess, opacity = first_guess(model.backdrop, surround), lesson["opacity"] / np.float32(255)
    shown = cv2.merge([1 - opacity] * 3)
    planes = over(lesson["face"].astype(np.float32), opacity, backdrop_planes(model.backdrop, guess, opacity.shape))
    weights = surround.weights() * shown
    return (
        fit_backdrop(model.backdrop, guess, weights * shown, weights * (surround.planes - planes)),
        model.backdrop_prior(lesson["placement"], lesson["coefficients"]),
        int(lesson["qp"] + np.clip(random.normal(*QP_OFFSET), -4, 11)),
    )
