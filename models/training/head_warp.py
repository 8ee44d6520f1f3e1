"""Learning how heads and shoulders move with faces, from the optical flow between frames of one clip."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ..appearance.filling import fill
from ..appearance.layout import mesh_points
from ..appearance.shape import to_complex
from ..arrays import Array, Floats, Picture, Progress
from ..entropy.context_model import sizes_of
from ..inter.head_warp import GRID, GRID_REACH, HEAD_REACH, LAYER_SCALE, HeadWarp, pixel_places
from ..tracking.segmenter import segment
from .pca import eigenmodes
from .progress import counted
from .shapes import mirror_order
from .stills import Example

FEATURES, MODES = 10, 32
VIEWS = 16  # frames of a clip; each is paired with the next few of them
PAIRS = (1, 3, 7)
MOVES = (0.03, 0.4)  # face radii; smaller ones are mostly noise, and larger ones defeat the flow
NEUTRAL = 150  # the grey that replaces the background, whose stillness would bleed into the person's flow
SMOOTH_SHARE, SMOOTH_REACH = 0.3, 0.8  # of the residual's variance, and radii: stands in for the heads that clips lack
USUAL_RADIUS = 0.19 * LAYER_SCALE


def train_head_warp(clips: Sequence[Sequence[Example]], progress: Progress | None = None) -> HeadWarp:
    samples = [sample for clip in counted(clips, "Following heads", progress) for sample in _samples(clip)]
    if not samples:
        raise ValueError("no head moves in these clips")
    moves, flows, seen = (np.array(column) for column in zip(*samples, strict=True))
    order = mirror_order(mesh_points(np.mean([clip[0].landmarks for clip in clips], axis=0)) - LAYER_SCALE / 2)
    if order is not None:
        moves, flows = np.r_[moves, moves[:, order] * (-1, 1)], np.r_[flows, flows[:, :, ::-1] * (-1, 1)]
        seen = np.r_[seen, seen[:, :, ::-1]]
    moves, flows, seen = moves.reshape(len(moves), -1), flows.reshape(len(moves), -1, 2), seen.reshape(len(moves), -1)

    evenness = 1 / (np.sqrt(np.mean(moves**2, axis=1)) + 0.03)  # quality is a mean of decibels
    features = np.linalg.svd(moves * evenness[:, None], full_matrices=False)[2][:FEATURES]
    known = moves @ features.T
    weighted = known.T * ((seen.T + 0.05) * evenness**2)[:, None]  # per node; the filled flow counts a little
    gram = weighted @ known
    gram += np.eye(len(features)) * gram[:, :1, :1] * 1e-3
    usual = np.linalg.solve(gram, weighted @ flows.swapaxes(0, 1)).swapaxes(0, 1)
    modes, stds = _residual_modes(flows - np.tensordot(known, usual, 1), seen)
    return HeadWarp(
        features.reshape(len(features), -1, 2).astype(np.float32),
        usual.reshape(-1, GRID, GRID, 2).astype(np.float32),
        modes.reshape(-1, GRID, GRID, 2).astype(np.float32),
        sizes_of(stds),
    )


def _residual_modes(residuals: Floats, seen: Floats) -> tuple[Floats, Floats]:
    """Each mode moves what shows by about a pixel."""
    nodes = (to_complex(pixel_places((GRID, GRID))).ravel() - (GRID - 1) / 2 * (1 + 1j)) * 2 * GRID_REACH / GRID
    care = (seen.mean(axis=0) + 0.01) * np.where(np.abs(nodes) < HEAD_REACH, 1, 0.25)
    care = np.repeat(np.sqrt(care / care.sum()), 2)
    residuals = residuals.reshape(len(residuals), -1) * USUAL_RADIUS
    residuals /= np.linalg.norm(residuals * care, axis=1, keepdims=True) + 0.5
    near = np.exp(-((np.abs(nodes[:, None] - nodes) / SMOOTH_REACH) ** 2) / 2)
    covariance = residuals.T @ residuals / len(residuals)
    covariance += np.kron(near, np.eye(2)) * SMOOTH_SHARE * (np.diag(covariance) @ care**2) / 2
    directions, variances = eigenmodes(covariance * care * care[:, None], MODES)
    modes = directions * care @ covariance / variances[:, None]  # continued to where little shows
    return modes / USUAL_RADIUS, np.sqrt(variances / variances[0])


def _samples(clip: Sequence[Example]) -> Iterator[tuple[Floats, Floats, Floats]]:
    """For pairs of frames: how the face's points moved, the flow on the grid, and how much each node has seen."""
    chosen = [clip[index] for index in np.unique(np.linspace(0, len(clip) - 1, VIEWS).astype(int))]
    points = [mesh_points(example.landmarks) for example in chosen]
    radius = float(np.std(to_complex(points[0])))
    pairs = [(now, (now + lag) % len(chosen)) for now in range(len(chosen)) for lag in PAIRS]
    pairs = [
        (now, then) for now, then in pairs if MOVES[0] < np.abs(points[then] - points[now]).mean() / radius < MOVES[1]
    ]
    views = {index: _view(chosen[index].picture, points[index]) for index in {i for pair in pairs for i in pair}}
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    finder.setFinestScale(0)
    for now, then in pairs:
        (grey, known), move = views[now], points[then] - points[now]
        flow = finder.calc(grey, views[then][0], np.full((*grey.shape, 2), move.mean(axis=0) * 0.6, np.float32))
        seen = _on_grid(known, points[now])
        coarse = _on_grid(flow * known[..., None], points[now]) / (seen[..., None] + np.float32(1e-6))
        yield move / radius, fill(coarse, np.minimum(seen * 3, 1)) / radius, seen


def _view(picture: Picture, points: Floats) -> tuple[Array, Floats]:
    """The person on plain grey, and where their flow means something: not on the face, nor where edge pixels repeat."""
    face = np.zeros(picture.shape[:2], np.float32)
    cv2.fillConvexPoly(face, cv2.convexHull(points.astype(np.int32)), 1)
    person, grey = segment(picture, face), cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    rows, columns = (np.abs(np.gradient(grey, axis=axis)).max(axis=1 - axis) > 1 for axis in (0, 1))
    return (person * (grey - NEUTRAL) + NEUTRAL).astype(np.uint8), person * (1 - face) * np.outer(rows, columns)


def _on_grid(planes: Floats, points: Floats) -> Floats:
    fine = 4 * GRID
    scale = 2 * GRID_REACH * float(np.std(to_complex(points))) / fine
    matrix = np.column_stack([np.eye(2) * scale, points.mean(axis=0) - scale * (fine - 1) / 2])
    warped = cv2.warpAffine(planes, matrix, (fine, fine), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return np.asarray(cv2.resize(warped, (GRID, GRID), interpolation=cv2.INTER_AREA), np.float32)
