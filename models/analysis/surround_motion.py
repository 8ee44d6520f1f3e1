"""Finding the camera's movement and the head warp's parameters, by Gauss-Newton on a half-size picture."""

from functools import lru_cache

import cv2
import numpy as np

from ..appearance.frame import resample
from ..appearance.shape import similarity, to_points
from ..arrays import Array, Floats
from ..entropy.context_model import stds_of
from ..inter.head_warp import (
    CAMERA,
    CAMERA_UNITS,
    GRID,
    HeadWarp,
    Warp,
    affine,
    camera_of,
    pixel_places,
)
from ..inter.layers import Layers
from .fitting import Fit
from .usual_surround import SHOULDERS, SeenFrame, UsualSurround, head_zone

OUTLIER = 20.0  # levels of luma; larger errors are mostly what no movement explains
CAMERA_DAMPING, MODE_DAMPING = 2000.0, 25.0
MODE_PULL = 0.8  # toward zero, times the mean squared error: a soft layer would be wrung out of shape to fit
CAMERA_ROUNDS, SHARP_ROUNDS = 3, 2
JUMP = 0.02  # of the picture's side
STRIDE = 1.6  # the slopes overrate the curvature, and the pull of a large error is damped
WORSE = 1.1  # a round that raises the cost by more is undone
BROAD = (12, 12)
SETTLED = 0.15  # pixels


class SurroundTracker:
    """The camera is followed against the encoder's own sharp background. The warp's modes are fitted to the layers as
    sent, since that is what shows."""

    def __init__(self, model: HeadWarp, vertices: Array) -> None:
        self._model, self._vertices = model, vertices
        self.camera = Fit(np.zeros(CAMERA), np.eye(CAMERA))
        self._camera_speed: Floats = np.zeros(CAMERA)
        self.broad_error: Array = np.zeros(BROAD)  # of the last fit's luma
        self._opacity: Array | None = None  # of the person, in the last frame
        self._usual: tuple[Floats, list[Floats]] | None = None

    def refer_to(self, usual: UsualSurround) -> None:
        person, background = ([mean.planes[..., 0], np.minimum(mean.known * 2, 1)] for mean in usual.means)
        self._usual = (
            _smooth(cv2.merge([person[0], usual.opacity, person[1], person[1]])),
            [_smooth(plane) for plane in background],
        )

    def take(self, frame: SeenFrame) -> None:
        """The next frame: find its camera, where the last one showed the background."""
        before, self._vertices, camera = self._vertices, frame.vertices, self.camera.parameters
        self._luma, uncovered = half_size(cv2.extractChannel(frame.planes, 0)), half_size(frame.uncovered)
        self._weights = uncovered * (SHOULDERS + (1 - SHOULDERS) * head_zone(frame.vertices, uncovered.shape))
        if not self._usual or self._opacity is None:
            return
        starts = [camera, *([camera + self._camera_speed] if np.abs(self._camera_speed).max() > SETTLED else [])]
        if abs(frame.vertices.mean() - before.mean()) > JUMP:
            starts.append(_carried(camera, frame.vertices, before))
        weights = uncovered * (1 - cv2.dilate(self._opacity, np.ones((7, 7), np.uint8)))
        found = fit_camera(self._luma, weights, self._usual[1], starts)
        self._camera_speed, self.camera = found.parameters - camera, _at_full_size(found)

    def fit_sent(self, layers: Layers, camera: Floats, start: Floats, rounds: int) -> Fit:
        """The modes under which these layers come nearest to the frame."""
        return self._fit(layers, *_references(layers), camera, start, rounds)

    def sharp_warp(self, layers: Layers, start: Floats) -> Warp:
        """The one that lays the frame on the means. It starts from what is sent, so they cannot drift from that."""
        camera, usual = self.camera.parameters, self._usual
        modes = self._fit(layers, usual[0], usual[1][0], camera, start, SHARP_ROUNDS).parameters if usual else start
        return self.warp(layers, camera, modes)

    def warp(self, layers: Layers, camera: Floats, modes: Floats) -> Warp:
        return self._model.warp(layers.vertices, self._vertices, np.concatenate([camera, modes]))

    def _fit(
        self, layers: Layers, person: Floats, background: Floats, camera: Floats, start: Floats, rounds: int
    ) -> Fit:
        shape, vertices, start = self._luma.shape, (layers.vertices, self._vertices), np.concatenate([camera, start])
        behind = affine(background, camera_of(camera).to_background(shape), shape, cv2.INTER_LINEAR)
        fit, self._opacity, error = fit_modes(
            self._model, self._luma, self._weights, (person, behind), vertices, start, rounds
        )
        self.broad_error = cv2.resize(error * (self._weights > 0), BROAD, interpolation=cv2.INTER_AREA)
        return _at_full_size(fit)


def _at_full_size(fit: Fit) -> Fit:
    return Fit(fit.parameters, fit.curvature * 4)


@lru_cache(maxsize=2)
def _references(layers: Layers) -> tuple[Floats, Floats]:
    luma, opacity = (cv2.extractChannel(layers.person, plane) for plane in (0, 3))
    known = np.ones_like(luma)
    return _smooth(cv2.merge([luma, opacity, known, known])), _smooth(cv2.extractChannel(layers.background, 0))


def _smooth(planes: Array) -> Floats:
    return np.asarray(cv2.GaussianBlur(planes, (3, 3), 0), np.float32)


def _carried(camera: Floats, points: Array, before: Array) -> Floats:
    """The camera's parameters if it alone has moved the face."""
    (turn, shift), (further, more) = camera_of(camera), similarity(to_points(points), to_points(before))
    turn, shift = turn * further.item(), turn * more.item() + shift
    return np.asarray(np.array([np.log(abs(turn)), np.angle(turn), shift.real, shift.imag]) / CAMERA_UNITS)


def half_size(planes: Array) -> Floats:
    return np.asarray(cv2.resize(planes, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.float32)


def fit_camera(luma: Floats, weights: Floats, background: list[Floats], starts: list[Floats]) -> Fit:
    """`background` is the layer's luma and how well each pixel of it is known. Goes on from the best start."""
    shape = luma.shape
    points = (pixel_places(shape).view(np.complex64)[..., 0] - complex(shape[1] - 1, shape[0] - 1) / 2) / max(shape)

    def compared(parameters: Floats) -> tuple[float, Array, Array, Array]:
        matrix = camera_of(parameters).to_background(shape)
        seen, known = (affine(plane, matrix, shape, cv2.INTER_LINEAR) for plane in background)
        error = luma - seen
        trust = weights * known / (1 + (error / OUTLIER) ** 2)
        cost = float(np.vdot(trust * error, error) + np.vdot(weights, 1 - known) * OUTLIER**2 / 2)
        return cost, seen, error, trust

    (cost, seen, error, trust), parameters = min(((compared(start), start) for start in starts), key=lambda c: c[0][0])
    for _ in range(CAMERA_ROUNDS):
        slopes = cv2.merge(_slopes(seen + error / 2)).view(np.complex64)[..., 0] * max(shape)
        about, along = slopes * points.conj(), slopes * (camera_of(parameters)[0].conjugate() ** -1)
        jacobian = np.array([about.real, about.imag, along.real, along.imag]).reshape(CAMERA, -1)
        weighted = jacobian * trust.ravel()
        curvature = weighted @ jacobian.T * np.outer(CAMERA_UNITS, CAMERA_UNITS)
        move = np.linalg.solve(curvature + np.eye(CAMERA) * CAMERA_DAMPING, weighted @ error.ravel() * CAMERA_UNITS)
        if np.abs(move).max() < SETTLED:
            return Fit(parameters + move, curvature)
        for stride in (2, 1):  # the slopes overrate the curvature of a sharp picture
            if (tried := compared(parameters + move * stride))[0] < cost:
                (cost, seen, error, trust), parameters = tried, parameters + move * stride
                break
        else:
            break
    return Fit(parameters, curvature)


def fit_modes(
    model: HeadWarp,
    luma: Floats,
    weights: Floats,
    pictures: tuple[Floats, Floats],
    vertices: tuple[Array, Array],
    start: Floats,
    rounds: int,
) -> tuple[Fit, Array, Array]:
    """Also gives the person's opacity, and the luma's error.

    `pictures` are their layer's luma, opacity and trust, and what is behind.
    `vertices` are the face's, in the layer and now. `start` holds the camera's parameters too, which stay as they are.
    """
    (person, behind), shape, count = pictures, luma.shape, len(model.modes)
    modes, behind_slopes = _planar_modes(model), _slopes(behind)
    flat = modes.reshape(count, -1)
    stiffness = stds_of(model.sizes) ** -2.0

    def compared(parameters: Floats) -> tuple[float, Warp, Array, Array, Array, Array]:
        warp = model.warp(*vertices, parameters)
        front, opacity, known = cv2.split(resample(person, warp.to_person(shape), cv2.INTER_LINEAR))[:3]
        added = opacity * (front - behind)
        error = luma - behind - added
        trust = weights * (1 - opacity * (1 - known)) / (1 + (error / OUTLIER) ** 2)
        cost = float(np.vdot(trust * error, error))
        return cost, warp, added, opacity, error, trust

    parameters, state = start, compared(start)
    for round_ in range(rounds):
        cost, warp, added, opacity, error, trust = state
        x, y = (own + other * opacity for own, other in zip(_slopes(added), behind_slopes, strict=True))
        trusted_x, trusted_y, pixels = trust * x, trust * y, warp.radius * max(shape)  # to a unit of flow
        if round_ == 0:
            products = _on_grid([trusted_x * x, trusted_x * y, trusted_y * y], warp)
            pushed = modes[:, :1] * products[:2] + modes[:, 1:] * products[1:]
            pull = MODE_PULL * float(np.vdot(weights * error, error) / (weights.sum() + 1))
            curvature = pushed.reshape(count, -1) @ flat.T * pixels**2
        forces = _on_grid([trusted_x * error, trusted_y * error], warp).ravel()
        slope = flat @ forces * pixels - pull * stiffness * parameters[CAMERA:]
        move = np.linalg.solve(curvature + np.diag(stiffness * (MODE_DAMPING + pull)), slope)
        moved = parameters + np.concatenate([np.zeros(CAMERA), move * STRIDE])
        if round_ + 1 == rounds or np.linalg.norm(move) < SETTLED:
            return Fit(moved[CAMERA:], curvature), opacity, error
        if (state := compared(moved))[0] > cost * WORSE:
            break
        parameters = moved
    return Fit(parameters[CAMERA:], curvature), opacity, error


@lru_cache(maxsize=2)
def _planar_modes(model: HeadWarp) -> Floats:
    """(modes, 2, nodes)"""
    return np.ascontiguousarray(model.modes.reshape(len(model.modes), -1, 2).swapaxes(1, 2), np.float32)


def _slopes(plane: Floats) -> list[Array]:
    return [cv2.Scharr(plane, cv2.CV_32F, *axis, scale=1 / 32) for axis in ((1, 0), (0, 1))]


def _on_grid(planes: list[Floats], warp: Warp) -> Floats:
    """Each plane summed over the cells of the flow's grid."""
    matrix = warp.to_grid(planes[0].shape) * 4
    matrix[:, 2] += 1.5
    area = float(16 / matrix[0, 0] ** 2)
    fine = (cv2.warpAffine(plane, matrix, (4 * GRID, 4 * GRID)) for plane in planes)
    return np.array([cv2.resize(plane, (GRID, GRID), interpolation=cv2.INTER_AREA).ravel() * area for plane in fine])
