"""Analysis through synthesis: the shape under which a face's texture is cheapest to send."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..appearance.canvas import HALF_ROOT, Canvas
from ..appearance.frame import ShapeFreeFrame, resample
from ..appearance.geometry import POSE, Geometry
from ..appearance.shape import similarity, to_complex, to_points
from ..arrays import Array, Floats
from .kernels import luma_jacobian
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
    shares: Floats  # (2, modes): how much of an error along each is cheaper to send than to suffer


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
    per_pixel = np.std(to_complex(frame.reference[:count])) / np.std(points)
    prior = np.diag(np.r_[geometry.stds[:-POSE] ** -2.0 * 0.1, np.zeros(POSE)])
    for _ in range(2):
        moves = geometry.jacobian(parameters)[:, :count] * per_pixel
        miss = (points - geometry.vertices(parameters)[:count]) * per_pixel
        parameters += np.linalg.solve(
            (moves @ moves.conj().T).real + prior, (moves @ miss.conj()).real - prior @ parameters
        )
    return parameters


def fit_geometry(
    frame: ShapeFreeFrame,
    geometry: Geometry,
    subject: Subject,
    expected: Expectation,
    start: Floats,
    pull: Pull,
    rounds: int,
) -> Fit:
    """Gauss-Newton on the texture's cost."""
    canvas, count = expected.canvas, frame.points
    entries, pixels = canvas.luma_entries, canvas.luma_pixels
    edge = subject.points[frame.outline]
    normals = np.exp(1j * np.angle(np.roll(edge, -1) - np.roll(edge, 1))) * 1j
    per_pixel = np.std(to_complex(frame.reference[:count])) / np.std(subject.points)
    parameters, estimate, counted = start.copy(), expected.vector, np.ones(pixels.shape, np.float32)
    for round_ in range(rounds):
        vertices, moves = geometry.vertices(parameters), geometry.jacobian(parameters)
        where = frame.positions(subject.pixels(vertices))
        care = resample(subject.care, where, cv2.INTER_LINEAR)
        texture = resample(subject.planes, where)
        # Beyond the outline the texture may be anything, so it is taken to be what the model expects.
        vector = canvas.pack(cv2.blendLinear(texture, canvas.unpack(estimate), care, 1 - care))
        coefficients = (expected.modes @ (vector - expected.vector)[..., None])[..., 0] * expected.shares
        estimate = expected.vector + (coefficients[:, None] @ expected.modes)[:, 0]

        slopes = resample(subject.slopes, where, cv2.INTER_LINEAR).reshape(-1, 2).take(pixels, axis=0)
        counted = np.minimum(counted, care.take(pixels))  # an edge that comes into view later is not in the curvature
        slopes *= (counted * (canvas.gains[:entries] * HALF_ROOT))[..., None]
        in_pixels = np.ascontiguousarray(to_points(moves * subject.unit).T, np.float32)
        jacobian = luma_jacobian(pixels, *frame.barycentric, slopes, in_pixels)
        flat = jacobian.reshape(2 * entries, -1)
        moves, miss = moves[:, :count] * per_pixel, (vertices[:count] - subject.points) * per_pixel
        pulled, missed = (
            np.concatenate(
                [points.real, points.imag, (points[..., frame.outline] / normals).real * pull.outline**0.5], -1
            )
            for points in (moves, miss)
        )
        if round_ == 0:
            strength = pull.points * (float(np.vdot(vector - expected.vector, vector - estimate)) / USUAL_COST + 0.05)
            cheap = (expected.modes[..., :entries] @ jacobian * np.sqrt(expected.shares)[..., None]).reshape(
                -1, len(moves)
            )
            curvature = (flat.T @ flat - cheap.T @ cheap) / OVERSHOOT + strength * pulled @ pulled.T
            curvature += np.eye(len(moves)) * 1e-6 * np.trace(curvature) / len(moves)
        slope = (vector - estimate)[:, :entries].ravel() @ flat + strength * pulled @ missed
        move = np.linalg.solve(curvature, slope)
        parameters -= move * min(1, LONGEST_MOVE / (np.abs(move @ moves).max() + 1e-9))
    return Fit(parameters, curvature)
