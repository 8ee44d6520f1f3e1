"""Finding the shape and pose to send for a still face."""

import numpy as np

from ..appearance.frame import ShapeFreeFrame
from ..appearance.geometry import Geometry
from ..appearance.layer import Layer
from ..arrays import Integers
from ..entropy.context_model import Tables, step_size
from .fitting import Fit, Pull, expectation, fit_geometry, match_points
from .rounding import LAMBDA, round_parameters
from .subject import Subject

PULL = Pull(220, 20)
ROUNDS = 3
FITTED_MODES = 224  # of each parity
NOISE = 250.0  # a mode whose variance is above this is cheaper to send than to get wrong
COARSE_QP, COARSE_NOISE = 17, 3000.0


def noise_at(qp: int) -> float:
    """A small stream cannot mend fine texture, so its shape must not count on that."""
    return COARSE_NOISE if qp >= COARSE_QP else NOISE


def fit_still(frame: ShapeFreeFrame, geometry: Geometry, face: Layer, subject: Subject, noise: float = NOISE) -> Fit:
    start = match_points(frame, geometry, subject.points)
    return fit_geometry(
        frame, geometry, subject, expectation(face, FITTED_MODES, face.mean, noise), start, PULL, ROUNDS
    )


def round_fit(geometry: Geometry, fit: Fit, qp: int, tables: Tables, modes: int | None = None) -> Integers:
    """The fit in whole steps, with no shape modes beyond the first `modes`."""
    size = step_size(qp)
    sent = geometry.sent(modes)
    curvature = fit.curvature[np.ix_(sent, sent)]
    wanted = np.linalg.solve(curvature, fit.curvature[sent] @ fit.parameters) / size
    values = np.zeros(geometry.count, np.int64)
    values[sent] = round_parameters(wanted, curvature, geometry.table_indexes(qp)[sent], tables, LAMBDA)
    return values
