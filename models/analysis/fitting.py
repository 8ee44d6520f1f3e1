"""Analysis through synthesis: the shape under which a face's texture is cheapest to send."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..appearance.canvas import HALF_ROOT, Canvas, fold
from ..appearance.frame import ShapeFreeFrame
from ..appearance.geometry import POSE, Geometry
from ..appearance.layer import Layer
from ..appearance.mesh import radius_of
from ..appearance.shape import similarity, to_points
from ..arrays import Array, Floats
from .kernels import vertex_curvature, vertex_products
from .sampling import Sample, sampler_of
from .subject import Subject

USUAL_COST = 4e5  # a costlier texture has more to gain by leaving part of the face out, so it is held harder
LONGEST_MOVE = 2.0  # frame pixels per round; the slopes say nothing of further
OVERSHOOT = 1.4  # Gauss-Newton overrates the curvature of fine texture, and would creep


@dataclass(frozen=True, eq=False)
class Expectation:
    """The texture that costs nothing, and the changes to it that cost little."""

    canvas: Canvas
    vector: Floats
    modes: Floats  # (2, modes, entries): even ones, odd ones
    luma_modes: Floats  # (luma entries, 2 * modes): the same, as columns
    shares: Floats  # (2, modes): how much of an error along each is cheaper to send than to suffer


def expectation(layer: Layer, count: int, vector: Floats, noise: float) -> Expectation:
    """Of the first `count` modes of each parity, those whose variance is above the noise are cheap."""
    modes, luma_modes, variances = _leading(layer, count)
    return Expectation(layer.canvas, vector, modes, luma_modes, variances / (variances + np.float32(noise)))


@dataclass(frozen=True)
class Pull:
    """How hard the mesh is held to the subject's points."""

    points: float  # per squared frame pixel
    outline: float  # times that, across the outline: the texture says little of it, and it must stay on the edge


@dataclass(frozen=True, eq=False)
class Fit:
    parameters: Floats
    curvature: Floats  # missing them by d adds d @ curvature @ d to the texture's squared error


def match_points(frame: ShapeFreeFrame, geometry: Geometry, points: Array, start: Floats | None = None) -> Floats:
    """The parameters that put the mesh's points nearest to these."""
    count = frame.points
    parameters = np.zeros(geometry.count) if start is None else start.copy()
    turn, shift = similarity(to_points(geometry.shape(parameters)[:count]), to_points(points))
    parameters[-POSE:] = geometry.pose_parameters(turn.item(), (shift / turn).item())
    per_pixel = frame.radius / radius_of(points)
    prior = np.diag(np.r_[geometry.stds[:-POSE] ** -2.0 * 0.1, np.zeros(POSE)])
    for _ in range(2 if start is None else 1):
        moves = (geometry.jacobian(parameters)[:, :count] * per_pixel).view(float)
        miss = ((points - geometry.vertices(parameters)[:count]) * per_pixel).view(float)
        parameters += np.linalg.solve(moves @ moves.T + prior, moves @ miss - prior @ parameters)
    return parameters


def fit_geometry(
    frame: ShapeFreeFrame,
    geometry: Geometry,
    subject: Subject,
    expected: Expectation,
    start: Floats,
    pull: Pull,
    rounds: int,
    sample: Sample | None = None,
) -> Fit:
    """Gauss-Newton on the texture's cost. `sample` is that at the start, if it is at hand."""
    canvas, count = expected.canvas, frame.points
    sampler, luma, per_pixel = (
        sampler_of(frame, canvas),
        slice(canvas.luma_entries),
        frame.radius / radius_of(subject.points),
    )
    edge = subject.points[frame.outline]
    normals = np.exp(1j * np.angle(np.roll(edge, -1) - np.roll(edge, 1))) * 1j
    parameters, estimate, counted = start.copy(), expected.vector, np.ones(1, np.float32)
    for round_ in range(rounds):
        vertices, moves = geometry.vertices(parameters), geometry.jacobian(parameters)
        if round_ or not sample:
            sample = sampler.sample(subject, vertices)
        vector = sample.vector(estimate)
        coefficients = (expected.modes @ (vector - expected.vector)[..., None])[..., 0] * expected.shares
        estimate = expected.vector + (coefficients[:, None] @ expected.modes)[:, 0]

        counted = np.minimum(
            counted, sample.care[:, luma]
        )  # an edge that comes into view later is not in the curvature
        slopes = sample.slopes.view(np.complex64)[..., 0] * (counted * canvas.gains[luma])
        sides = list(zip(sampler.corners, sampler.weights, slopes[..., None].view(np.float32), strict=True))
        in_pixels = (moves * subject.unit).view(float)
        moves, miss = moves[:, :count] * per_pixel, (vertices[:count] - subject.points) * per_pixel
        pulled, missed = (
            np.concatenate(
                [points.real, points.imag, (points[..., frame.outline] / normals).real * pull.outline**0.5], -1
            )
            for points in (moves, miss)
        )
        if round_ == 0:
            strength = pull.points * (float(np.vdot(vector - expected.vector, vector - estimate)) / USUAL_COST + 0.05)
            curvature = _texture_curvature(sides, expected, in_pixels) / OVERSHOOT + strength * pulled @ pulled.T
            curvature += np.eye(len(moves)) * 1e-6 * np.trace(curvature) / len(moves)
        errors = fold(*(vector - estimate)[:, luma])[..., None]
        forces = sum(vertex_products(*side, error, len(vertices)) for side, error in zip(sides, errors, strict=True))
        move = np.linalg.solve(curvature, (in_pixels @ forces)[:, 0] + strength * (pulled @ missed))
        parameters -= move * min(1, LONGEST_MOVE / (np.abs(move @ moves).max() + 1e-9))
    return Fit(parameters, curvature)


def _texture_curvature(sides: list[tuple[Array, Array, Array]], expected: Expectation, moves: Floats) -> Floats:
    """Less what the cheap modes would mend. It is summed for the vertices, as a sample depends on only three."""
    vertices = moves.shape[1] // 2
    whole = sum(vertex_curvature(*side, vertices) for side in sides)
    left, right = (vertex_products(*side, expected.luma_modes, vertices) for side in sides)
    right[:, right.shape[1] // 2 :] *= -1  # the odd modes
    cheap = moves @ ((left + right) * (np.sqrt(expected.shares.ravel()) * HALF_ROOT))
    return np.asarray(moves @ whole @ moves.T - cheap @ cheap.T)


@lru_cache(maxsize=4)
def _leading(layer: Layer, count: int) -> tuple[Floats, Floats, Floats]:
    modes, stds = layer.leading(count)
    return modes, np.ascontiguousarray(modes.reshape(-1, modes.shape[2])[:, : layer.canvas.luma_entries].T), stds**2
