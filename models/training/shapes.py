"""Learning the frame and the shape model from landmarks."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.linalg import eigh
from scipy.optimize import linear_sum_assignment

from ..appearance.frame import FADE, ShapeFreeFrame
from ..appearance.geometry import POSE, Geometry
from ..appearance.layout import INNER_LIPS, OVAL, TRACKER_POINTS, hull, mesh_points
from ..appearance.mesh import triangulate
from ..appearance.shape import procrustes, similarity, to_complex, to_points
from ..arrays import Floats, Integers
from ..entropy.context_model import sizes_of
from ..tracking import window
from .pca import eigenmodes

FACE_HEIGHT = 106  # frame pixels
SPAN = FACE_HEIGHT / window.FACE_HEIGHT  # the portrait window's side, in frame pixels
BELOW_CENTRE = window.FACE_BELOW_CENTRE * SPAN
RING = FADE[1] + 1  # frame pixels from the outline to the edge of the mesh
PLAY = ((0.7, 14.0), (0.5, 5.0))  # standard deviation and reach, in frame pixels, of the movement that landmarks miss
POSE_STDS = (1.2, 4.0, 1.5, 1.5)  # frame pixels, in a portrait window
SYMMETRY_TOLERANCE = 0.03  # of the height


def learn_shapes(landmarks: Floats, modes: int) -> tuple[ShapeFreeFrame, Geometry]:
    """The frame, and a shape model whose units are one frame pixel of root-mean-square movement."""
    points = np.array([mesh_points(marks) for marks in landmarks])
    if np.linalg.svd(points - points.mean(axis=1, keepdims=True), compute_uv=False)[:, 1].min() < 1e-3:
        raise ValueError("the landmarks of a face lie on one line")
    mean, shapes = procrustes(points)
    mirror = mirror_order(mean)
    if mirror is not None:
        mean, shapes = procrustes(np.concatenate([points, points[:, mirror] * (-1, 1)]))
    reference = mean
    if landmarks.shape[1] == TRACKER_POINTS:
        outline: Integers = np.arange(len(OVAL))
        gaps = np.linalg.norm(shapes[:, INNER_LIPS[0]] - shapes[:, INNER_LIPS[1]], axis=1)
        reference = shapes[gaps >= np.quantile(gaps, 0.65)].mean(axis=0)  # an open mouth leaves room for teeth
    else:
        outline = hull(mean)
    frame, ring = _frame(_boxed(reference), outline)

    shapes = _boxed(shapes)
    mean = shapes.mean(axis=0)
    offsets, poses = (shapes - mean).reshape(len(shapes), -1), _poses(mean)
    # A tracker's shapes are too regular: leave room for each feature to move where its texture says.
    distances = np.abs(to_complex(mean)[:, None] - to_complex(mean))
    play = sum(std**2 * np.exp(-((distances / reach) ** 2) / 2) for std, reach in PLAY)
    poseless = np.eye(len(poses)) - poses
    covariance = offsets.T @ offsets / len(offsets) + np.kron(play, np.eye(2))
    basis, variances = eigenmodes(poseless @ covariance @ poseless, modes)
    basis, variances = basis[variances > 1e-3], variances[variances > 1e-3]
    # Each mode carries the pose that usually goes with it in a portrait window, such as a turned head's shift.
    basis = basis + (offsets @ basis.T).T @ offsets @ poses / (len(offsets) + 50) / variances[:, None]
    basis = basis.reshape(len(basis), len(mean), 2) * np.sqrt(len(mean))
    geometry = Geometry(
        mean=(np.concatenate([mean, mean[outline] + ring]) + np.array([0, BELOW_CENTRE])) / SPAN,
        modes=np.concatenate([basis, basis[:, outline]], axis=1) / SPAN,
        pose_units=np.array([1 / np.std(to_complex(mean))] * 2 + [1 / SPAN] * 2),
        sizes=sizes_of(np.r_[np.sqrt(variances / len(mean)), POSE_STDS]),
    )
    return frame, geometry


def most_visible(geometry: Geometry, covariance: Floats, curvature: Floats, modes: int) -> Geometry:
    """The modes that change the texture most, given the shape parameters' covariance and the fits' mean
    curvature. They are scaled so that missing any parameter by 1 adds about 1 to the squared error."""
    shape, pose = slice(0, -POSE), slice(-POSE, None)
    metric = np.linalg.inv(np.linalg.inv(curvature)[shape, shape])  # the pose is left free to make up for the shape
    variances, mixes = eigh(metric @ covariance @ metric, metric)
    variances, mixes = variances[::-1][:modes], mixes.T[::-1][:modes]
    units = np.diag(np.linalg.inv(curvature[pose, pose])) ** 0.5
    return replace(
        geometry,
        modes=np.tensordot(mixes, geometry.modes, 1),
        pose_units=geometry.pose_units * units,
        sizes=sizes_of(np.r_[np.sqrt(np.maximum(variances, 0)), POSE_STDS / units]),
    )


def mirror_matrix(frame: ShapeFreeFrame, geometry: Geometry) -> Floats:
    """Takes shape parameters to about those of the face's mirror image."""
    modes = geometry.modes[:, : frame.points]
    mirrored = modes[:, mirror_order(geometry.mean[: frame.points])] * (-1, 1)
    return np.asarray(np.linalg.lstsq(modes.reshape(len(modes), -1).T, mirrored.reshape(len(modes), -1).T)[0].T)


def _poses(mean: Floats) -> Floats:
    """The projection onto the small changes of pose."""
    centred = to_complex(mean - mean.mean(axis=0))
    moves = np.stack([centred, centred * 1j, centred * 0 + 1, centred * 0 + 1j])
    pose = np.linalg.qr(to_points(moves).reshape(POSE, -1).T)[0]
    return np.asarray(pose @ pose.T)


def mirror_order(mean: Floats) -> Integers | None:
    """For each point, the one that it becomes in a mirror; None if the layout is lopsided."""
    points = to_complex(mean)
    mirrored = -points.conj()
    for _ in range(2):
        distances = np.abs(points[:, None] - mirrored)
        order = linear_sum_assignment(distances**2)[1]
        mirrored = mirrored * similarity(to_points(mirrored[order]), mean)[0]
    worst = distances[np.arange(len(order)), order].max()
    return np.asarray(order) if worst < SYMMETRY_TOLERANCE * np.ptp(mean[:, 1]) else None


def _boxed(shapes: Floats) -> Floats:
    """Shapes centred and scaled by their bounding box, as the portrait window is, so that pose has little to add."""
    low, high = shapes.min(axis=-2, keepdims=True), shapes.max(axis=-2, keepdims=True)
    return np.asarray((shapes - (low + high) / 2) * FACE_HEIGHT / (high - low).max(axis=-1, keepdims=True))


def _frame(points: Floats, outline: Integers) -> tuple[ShapeFreeFrame, Floats]:
    """The frame around a centred reference shape, and each ring vertex's offset from its point on the outline."""
    edge = to_complex(points[outline])
    normals = (np.roll(edge, -1) - np.roll(edge, 1)) * 1j
    normals *= np.sign((normals * (edge - edge.mean()).conj()).real) / np.abs(normals)
    ring = to_points(normals * RING)
    vertices = np.concatenate([points, points[outline] + ring])
    width, height = (np.ceil((np.abs(vertices).max(axis=0) * 2 - 1) / 8) * 8).astype(int)
    reference = (vertices + np.array([width - 1, height - 1]) / 2).astype(np.float32)
    polygon = cv2.convexHull(reference[outline])
    depth = np.array([[cv2.pointPolygonTest(polygon, (x, y), True) for x in range(width)] for y in range(height)])
    margin = -depth.astype(np.float32)
    margin[[0, -1]] = margin[:, [0, -1]] = RING  # what lies outside the mesh is looked up at the frame's edge
    frame = ShapeFreeFrame(np.array([height, width]), reference, triangulate(reference), np.asarray(outline), margin)
    return frame, ring
