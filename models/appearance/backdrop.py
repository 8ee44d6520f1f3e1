"""The coarse layer behind the face: hair, neck and background, stretched over the whole picture."""

import cv2
import numpy as np

from ..arrays import Array, Floats
from .frame import ShapeFreeFrame, resample
from .geometry import POSE, Geometry
from .layer import Layer
from .mesh import FARTHEST, SUBPIXEL_BITS
from .shape import similarity, to_points

SIDE = 64  # in model 1 and in users' own
FACE_FEATURES = 24  # the face's first parameters hint at the colour of the neck and the light on the hair
FEATURE_LIMIT = 3.0  # standard deviations; an unusual pose must not be extrapolated from
JOIN_STRENGTHS = ((0.7, 0.9), (0.3, 0.9))  # heights on the face, from chin to top, and how fully it is met there
JOIN_REACH = 0.17  # in the mesh's root-mean-square radius
SWAY_REACH = (2.0, 4.2)  # in the mesh's root-mean-square radius: what moves fully with the head, and not at all
_PLACES = np.dstack(np.meshgrid(np.arange(SIDE), np.arange(SIDE))).astype(np.float32)


def backdrop_features(
    geometry: Geometry, placement: Floats, face: Layer, coefficients: Floats, modes: int = FACE_FEATURES
) -> Floats:
    """What is known when the backdrop is sent: the face's first `modes` coefficients, its shape, scale and roll."""
    known = np.zeros(modes)
    count = min(modes, len(coefficients))
    known[:count] = coefficients[:count] / face.stds[:count]
    return np.asarray(np.clip(np.r_[known, (placement / geometry.stds)[: 2 - POSE]], -FEATURE_LIMIT, FEATURE_LIMIT))


def shrink(planes: Floats) -> Floats:
    return np.asarray(cv2.resize(planes, (SIDE, SIDE), interpolation=cv2.INTER_AREA), np.float32)


def uncovered(frame: ShapeFreeFrame, vertices: Array, shape: tuple[int, ...]) -> Floats:
    """Per backdrop pixel, the share that the face leaves in view, in a picture of this height and width."""
    fine = 3 * SIDE
    outline = to_points(vertices[frame.outline]) * max(shape[:2]) / shape[1::-1] * fine + (fine - 1) / 2
    corners = np.round(np.clip(outline, -FARTHEST, FARTHEST) * 2**SUBPIXEL_BITS).astype(np.int32)
    seen = np.ones((fine, fine), np.float32)
    cv2.fillPoly(seen, [corners], 0, shift=SUBPIXEL_BITS)
    return shrink(seen)


def joined(planes: Floats, frame: ShapeFreeFrame, texture: Floats, vertices: Array, shape: tuple[int, ...]) -> Floats:
    """The backdrop, tinted to meet the face where skin goes on beyond the outline, as on the forehead."""
    side, outline = len(planes), frame.reference[frame.outline]
    places = to_points(vertices[frame.outline]) * max(shape[:2]) / shape[1::-1] * side + (side - 1) / 2
    face = resample(np.asarray(cv2.blur(texture, (5, 5))), outline[None].astype(np.float32), cv2.INTER_LINEAR)[0]
    behind = resample(planes, np.clip(places, -1, side)[None].astype(np.float32), cv2.INTER_LINEAR)[0]
    height = (outline[:, 1].max() - outline[:, 1]) / np.ptp(outline[:, 1])
    tints = (face - behind) * np.interp(height, *JOIN_STRENGTHS)[:, None]
    reach = JOIN_REACH * np.std(vertices) * max(shape[:2]) / np.array(shape[1::-1]) * side + 1e-3
    across, down = np.exp(-(((np.arange(side)[:, None, None] - places) / reach) ** 2) / 2).transpose(2, 0, 1)
    tint = down @ (across.T[:, :, None] * tints[:, None]).reshape(len(outline), -1)
    return np.asarray(planes + tint.reshape(side, side, 3) / np.hypot(down @ across.T, 1)[..., None], np.float32)


def sway(first: Array, now: Array, shape: tuple[int, ...]) -> Floats:
    """Per backdrop pixel, the offset to where it was when the mesh was at `first`: hair and neck go with the head,
    and the far background stays. The picture has this height and width."""
    per_pixel = np.array(shape[1::-1]) / max(shape[:2]) / SIDE
    across = np.arange(SIDE) - (SIDE - 1) / 2
    places = across * per_pixel[0] + 1j * per_pixel[1] * across[:, None]
    turn, shift = similarity(to_points(now), to_points(first))
    distances = np.abs(places - now.mean()) / (np.std(now) + 1e-6)
    share = np.clip((SWAY_REACH[1] - distances) / (SWAY_REACH[1] - SWAY_REACH[0]), 0, 1)
    return np.asarray(np.clip(to_points(((turn - 1) * places + shift) * share) / per_pixel, -SIDE, SIDE), np.float32)


def swayed(planes: Floats, offsets: Floats) -> Floats:
    return resample(planes, _PLACES + offsets)
