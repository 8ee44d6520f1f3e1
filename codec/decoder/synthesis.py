"""From parameters to a picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...models.appearance.backdrop import FACE_CLUES, backdrop_clues, joined, sway, swayed
from ...models.appearance.canvas import from_cells
from ...models.appearance.geometry import POSE, shape_step
from ...models.arrays import Array, Floats, Picture
from ...models.colour import to_picture
from ...models.entropy.context_model import step_size
from ...models.entropy.mean_predictor import Foresight, foreseen_amounts
from ...models.inter.animation import Animation, Likeness
from ...models.model import Model
from ..bitstream.intra import ASPECT_ONE, Portrait, picture_shape

SIZES = range(16, 4097)
PLAIN_GREY = 118.0
NOTICE_GREY = 40
MIN_MAGNIFICATION = 0.75  # a face smaller than this is painted large and shrunk, or it would alias
MAX_PAINTED = 1024


@dataclass(frozen=True, eq=False)
class Scene:
    """All that a picture is painted from."""

    aspect: int
    vertices: Array
    texture: Floats
    backdrop: Floats | None


def placement_of(portrait: Portrait) -> Floats:
    return portrait.placement * step_size(shape_step(portrait.step))


def expected_face(model: Model, portrait: Portrait, count: int) -> Floats:
    """The face layer's amounts before its own parameters are added."""
    amounts = model.face.expected(placement_of(portrait)[:-POSE], count)
    if model.roster and portrait.person is not None:
        known = model.roster.amounts[portrait.person, :count]
        amounts[: len(known)] += known
    return amounts


def foresight(model: Model, portrait: Portrait) -> Foresight | None:
    """The forecast knows faces, not how they differ from a roster's."""
    return model.foresight(placement_of(portrait)[:-POSE]) if portrait.person is None else None


def face_amounts(model: Model, portrait: Portrait, count: int | None = None) -> Floats:
    """Of the first `count` modes, or of all that were sent."""
    own = foreseen_amounts(model.face.priors, portrait.face[:count], portrait.step, foresight(model, portrait))
    return expected_face(model, portrait, len(own)) + own


def face_vector(model: Model, portrait: Portrait) -> Floats:
    return model.face.mean + model.face.combine(face_amounts(model, portrait))


def expected_backdrop(model: Model, portrait: Portrait) -> Floats:
    assert model.backdrop
    amounts = face_amounts(model, portrait, FACE_CLUES)
    clues = backdrop_clues(model.geometry, placement_of(portrait), model.face, amounts)
    return model.backdrop.expected(clues, model.backdrop.count)


def backdrop_vector(model: Model, portrait: Portrait) -> Floats | None:
    if not model.backdrop or portrait.backdrop_offset is None:
        return None
    amounts = expected_backdrop(model, portrait)
    amounts[: len(portrait.backdrop)] += portrait.backdrop * step_size(portrait.step + portrait.backdrop_offset)
    return model.backdrop.mean + model.backdrop.combine(amounts)


def still_texture(model: Model, portrait: Portrait) -> Floats:
    cells = model.face.canvas.cells(face_vector(model, portrait))
    return _toned(from_cells(model.restorer.restore(cells, portrait.step) if model.restorer else cells), portrait.grey)


def video_texture(model: Model, vector: Floats, grey: bool) -> Floats:
    """Without the restorer, which would double a frame's time and gain little."""
    return _toned(model.face.canvas.unpack(vector), grey)


def backdrop_of(model: Model, vector: Floats | None, grey: bool) -> Floats | None:
    return _toned(model.backdrop.canvas.unpack(vector), grey) if model.backdrop and vector is not None else None


def scene_of(model: Model, portrait: Portrait) -> Scene:
    return Scene(
        portrait.aspect,
        model.geometry.vertices(placement_of(portrait)),
        still_texture(model, portrait),
        backdrop_of(model, backdrop_vector(model, portrait), portrait.grey),
    )


def likeness_of(model: Model, portrait: Portrait) -> Likeness:
    placement, geometry = placement_of(portrait), model.geometry
    return Likeness(
        geometry.shape(placement),
        geometry.pose(placement),
        face_vector(model, portrait),
        backdrop_vector(model, portrait),
    )


def animated_scene(animation: Animation, aspect: int, grey: bool) -> Scene:
    model = animation.model
    vertices, backdrop = animation.vertices, backdrop_of(model, animation.backdrop, grey)
    if backdrop is not None:
        backdrop = swayed(backdrop, sway(animation.first_vertices, vertices, picture_shape(aspect, ASPECT_ONE)))
    return Scene(aspect, vertices, video_texture(model, animation.texture, grey), backdrop)


def between(first: Scene, second: Scene, share: float) -> Scene:
    """The scene a share of the way from one frame to the next of the same likeness."""

    def mixed(start: Array, end: Array) -> Array:
        return np.asarray(start + (end - start) * share)

    backdrop = None if first.backdrop is None or second.backdrop is None else mixed(first.backdrop, second.backdrop)
    return Scene(first.aspect, mixed(first.vertices, second.vertices), mixed(first.texture, second.texture), backdrop)


def notice(text: str, aspect: int, size: int) -> Picture:
    """What is shown in place of a face."""
    height, width = picture_shape(aspect, size)
    picture, scale = np.full((height, width, 3), NOTICE_GREY, np.uint8), width / 300
    (wide, high), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    corner = ((width - wide) // 2, (height + high) // 2)
    cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, (220, 220, 220), 1, cv2.LINE_AA)
    return picture


def paint(model: Model, scene: Scene, size: int) -> Picture:
    shape = picture_shape(scene.aspect, size)
    magnification = model.frame.magnification(scene.vertices * size)
    zoom = max(1, min(int(np.ceil(MIN_MAGNIFICATION / (magnification + 1e-6))), MAX_PAINTED // size))
    height, width = (side * zoom for side in shape)
    if scene.backdrop is None:
        planes: Array = np.zeros((height, width, 3), np.float32)
        planes[..., 0] = PLAIN_GREY
    else:
        planes = cv2.resize(
            joined(scene.backdrop, model.frame, scene.texture, scene.vertices, shape),
            (width, height),
            interpolation=cv2.INTER_CUBIC,
        )
    vertices = complex(width - 1, height - 1) / 2 + scene.vertices * (size * zoom)
    planes = model.frame.paint(scene.texture, vertices, planes)
    return to_picture(cv2.resize(planes, shape[::-1], interpolation=cv2.INTER_AREA) if zoom > 1 else planes)


def check_size(size: int) -> None:
    if size not in SIZES:
        raise ValueError(f"the size must be from {SIZES[0]} to {SIZES[-1]} pixels, not {size}")


def _toned(planes: Floats, grey: bool) -> Floats:
    if grey:
        planes[..., 1:] = 0
    return planes
