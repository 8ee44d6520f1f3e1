"""From parameters to a picture."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...models.appearance.backdrop import joined, sway, swayed
from ...models.appearance.canvas import from_cells
from ...models.arrays import Array, Floats, Picture
from ...models.colour import to_picture
from ...models.model import Model
from ..bitstream.aspect import ASPECT_ONE, picture_shape
from .animation import Animation, Likeness
from .dequantise import backdrop_vector, face_vector, placement_of
from .intra import IntraFrame

PLAIN_GREY = 118.0
MIN_MAGNIFICATION = 0.75  # a face smaller than this is painted large and shrunk, or it would alias
MAX_PAINTED = 1024


@dataclass(frozen=True, eq=False)
class Scene:
    """All that a picture is painted from."""

    model: Model
    aspect: int
    vertices: Array
    texture: Floats
    backdrop: Floats | None

    def paint(self, size: int) -> Picture:
        return paint(self.model, self, size)

    def toward(self, later: "Scene", share: float) -> "Scene":
        def mixed(start: Array, end: Array) -> Array:
            return np.asarray(start + (end - start) * share)

        backdrop = None if self.backdrop is None or later.backdrop is None else mixed(self.backdrop, later.backdrop)
        vertices, texture = mixed(self.vertices, later.vertices), mixed(self.texture, later.texture)
        return replace(self, vertices=vertices, texture=texture, backdrop=backdrop)


def still_texture(model: Model, intra: IntraFrame) -> Floats:
    cells = model.face.canvas.cells(face_vector(model, intra))
    return _toned(from_cells(model.post_filter.apply(cells, intra.qp) if model.post_filter else cells), intra.grey)


def video_texture(model: Model, vector: Floats, grey: bool) -> Floats:
    """Without the post-filter, which would double a frame's time and gain little."""
    return _toned(model.face.canvas.unpack(vector), grey)


def backdrop_of(model: Model, vector: Floats | None, grey: bool) -> Floats | None:
    return _toned(model.backdrop.canvas.unpack(vector), grey) if model.backdrop and vector is not None else None


def scene_of(model: Model, intra: IntraFrame) -> Scene:
    return Scene(
        model,
        intra.aspect,
        model.geometry.vertices(placement_of(intra)),
        still_texture(model, intra),
        backdrop_of(model, backdrop_vector(model, intra), intra.grey),
    )


def likeness_of(model: Model, intra: IntraFrame) -> Likeness:
    placement, geometry = placement_of(intra), model.geometry
    return Likeness(
        geometry.shape(placement),
        geometry.pose(placement),
        face_vector(model, intra),
        backdrop_vector(model, intra),
    )


def animated_scene(animation: Animation, aspect: int, grey: bool) -> Scene:
    model = animation.model
    vertices, backdrop = animation.vertices, backdrop_of(model, animation.backdrop, grey)
    if backdrop is not None:
        backdrop = swayed(backdrop, sway(animation.first_vertices, vertices, picture_shape(aspect, ASPECT_ONE)))
    return Scene(model, aspect, vertices, video_texture(model, animation.texture, grey), backdrop)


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


def _toned(planes: Floats, grey: bool) -> Floats:
    if grey:
        planes[..., 1:] = 0
    return planes
