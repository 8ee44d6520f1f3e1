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
from .fitting import Fit
from .usual_surround import SHOULDERS, UsualSurround, head_zone

OUTLIER = 20.0  # levels of luma; larger errors are mostly what no movement explains
CAMERA_DAMPING, MODE_DAMPING = 2000.0, 60.0
MODE_PULL = 30.0  # toward zero, where the picture says nothing
CAMERA_ROUNDS, MODE_ROUNDS = 3, 3
JUMP = 0.02  # of the picture's side
WORSE = 1.1  # a round that raises the cost by more is undone
SETTLED = 0.15  # pixels


class SurroundTracker:
    """Follows the frames against the encoder's own sharp means, and not against the layers as sent."""

    def __init__(self, model: HeadWarp, first_points: Array) -> None:
        self._model, self._first_points, self._points = model, first_points, first_points
        self.parameters: Floats = np.zeros(model.count)
        self.curvatures: tuple[Floats, Floats] = np.eye(len(model.modes)), np.eye(CAMERA)  # of each layer's error
        self._camera_speed: Floats = np.zeros(CAMERA)
        self._references: tuple[Floats, list[Floats]] | None = None

    def refer_to(self, usual: UsualSurround) -> None:
        person, background = ([mean.planes[..., 0], np.minimum(mean.known * 2, 1)] for mean in usual.means)
        self._references = (
            np.asarray(cv2.GaussianBlur(cv2.merge([person[0], usual.opacity, person[1], person[1]]), (3, 3), 0)),
            [np.asarray(cv2.GaussianBlur(plane, (3, 3), 0)) for plane in background],
        )

    def warp(self, points: Array) -> Warp:
        return self._model.warp(self._first_points, points, self.parameters)

    def fit(self, planes: Floats, uncovered: Floats, points: Array) -> None:
        before, self._points = self._points, points
        if not self._references:
            return
        (person, background), camera = self._references, self.parameters[:CAMERA].copy()
        luma, uncovered = half_size(cv2.extractChannel(planes, 0)), half_size(uncovered)
        warp, shape = self.warp(points), luma.shape
        opacity = resample(person, warp.to_person(shape), cv2.INTER_LINEAR)[..., 1]
        starts = [camera, *([camera + self._camera_speed] if np.abs(self._camera_speed).max() > SETTLED else [])]
        if abs(points.mean() - before.mean()) > JUMP:
            starts.append(_carried(camera, points, before))
        weights = uncovered * (1 - cv2.dilate(opacity, np.ones((5, 5), np.uint8)))
        found = fit_camera(luma, weights, background, starts)
        self._camera_speed, self.parameters[:CAMERA] = found.parameters - camera, found.parameters
        behind = affine(background[0], _to_background(found.parameters, shape), shape, cv2.INTER_LINEAR)
        weights = uncovered * (SHOULDERS + (1 - SHOULDERS) * head_zone(warp, shape))
        modes = fit_modes(self._model, luma, weights, person, behind, (self._first_points, points), self.parameters)
        self.parameters[CAMERA:] = modes.parameters
        self.curvatures = modes.curvature * 4, found.curvature * 4  # four pixels to each of these


def _carried(camera: Floats, points: Array, before: Array) -> Floats:
    """The camera's parameters if it alone has moved the face."""
    (turn, shift), (further, more) = camera_of(camera), similarity(to_points(points), to_points(before))
    turn, shift = turn * further.item(), turn * more.item() + shift
    return np.asarray(np.array([np.log(abs(turn)), np.angle(turn), shift.real, shift.imag]) / CAMERA_UNITS)


def _to_background(camera: Floats, shape: tuple[int, int]) -> Floats:
    return Warp(*camera_of(camera), 0, 1, camera).to_background(shape)


def half_size(planes: Array) -> Floats:
    return np.asarray(cv2.resize(planes, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.float32)


def fit_camera(luma: Floats, weights: Floats, background: list[Floats], starts: list[Floats]) -> Fit:
    """`background` is the layer's luma and how well each pixel of it is known. Goes on from the best start."""
    shape = luma.shape
    points = (pixel_places(shape).view(np.complex64)[..., 0] - complex(shape[1] - 1, shape[0] - 1) / 2) / max(shape)

    def compared(parameters: Floats) -> tuple[float, Array, Array, Array]:
        matrix = _to_background(parameters, shape)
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
    person: Floats,
    behind: Floats,
    points: tuple[Array, Array],
    start: Floats,
) -> Fit:
    """`person` is the layer's luma, its opacity and how well it is known; `behind` is the background in this frame.

    `points` are the face's, first and now. `start` holds the camera's parameters too, which stay as they are.
    """
    shape, count = luma.shape, len(model.modes)
    modes, behind_slopes = _planar_modes(model), _slopes(behind)
    flat = modes.reshape(count, -1)
    stiffness = stds_of(model.sizes) ** -2.0

    def compared(parameters: Floats) -> tuple[float, Warp, Array, Array, Array, Array]:
        warp = model.warp(*points, parameters)
        front, opacity, known = cv2.split(resample(person, warp.to_person(shape), cv2.INTER_LINEAR))[:3]
        added = opacity * (front - behind)
        error = luma - behind - added
        trust = weights * (1 - opacity * (1 - known)) / (1 + (error / OUTLIER) ** 2)
        cost = float(np.vdot(trust * error, error) + MODE_PULL * stiffness @ parameters[CAMERA:] ** 2)
        return cost, warp, added, opacity, error, trust

    parameters, state = start, compared(start)
    for round_ in range(MODE_ROUNDS):
        cost, warp, added, opacity, error, trust = state
        x, y = (own + other * opacity for own, other in zip(_slopes(added), behind_slopes, strict=True))
        trusted_x, trusted_y, pixels = trust * x, trust * y, warp.radius * max(shape)  # to a unit of flow
        if round_ == 0:
            products = _on_grid([trusted_x * x, trusted_x * y, trusted_y * y], warp)
            pushed = modes[:, :1] * products[:2] + modes[:, 1:] * products[1:]
            curvature = pushed.reshape(count, -1) @ flat.T * pixels**2
        forces = _on_grid([trusted_x * error, trusted_y * error], warp).ravel()
        slope = flat @ forces * pixels - MODE_PULL * stiffness * parameters[CAMERA:]
        move = np.linalg.solve(curvature + np.diag(stiffness * (MODE_DAMPING + MODE_PULL)), slope)
        moved = parameters + np.concatenate([np.zeros(CAMERA), move])
        if round_ + 1 == MODE_ROUNDS or np.linalg.norm(move) < SETTLED:
            return Fit(moved[CAMERA:], curvature)
        if (state := compared(moved))[0] > cost * WORSE:
            break
        parameters = moved
    return Fit(parameters[CAMERA:], curvature)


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
