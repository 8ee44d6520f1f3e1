"""From parameters to a picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...models.appearance.backdrop import joined
from ...models.appearance.canvas import from_cells, mirrored
from ...models.appearance.frame import FADE, TIGHT_FADE, Fade
from ...models.appearance.head_filter import Composite
from ...models.appearance.wavelet import synthesise
from ...models.appearance.working import MIN_MAGNIFICATION, WORKING_SIDE, over, stretched, working_face, working_shape
from ...models.arrays import Array, Floats, Picture
from ...models.colour import to_picture
from ...models.entropy.context_model import step_size
from ...models.model import Model
from ..bitstream.aspect import picture_shape
from ..bitstream.intra import IntraFrame
from .dequantise import backdrop_vector, face_vector, placement_of

PLAIN_GREY = 118.0
MAX_PAINTED = 1024  # a larger picture holds no more detail


@dataclass(frozen=True, eq=False)
class Scene:
    """All that a picture is painted from."""

    aspect: int
    vertices: Array
    texture: Floats
    backdrop: Floats | None


def still_texture(model: Model, intra: IntraFrame, quick: bool = False) -> Floats:
    """The post-filter's output is averaged with that for the mirror image, unless a `quick` one will do."""
    cells = model.face.canvas.cells(face_vector(model, intra))
    if post_filter := model.post_filter:
        filtered = post_filter.apply(cells, intra.qp)
        cells = filtered if quick else (filtered + mirrored(post_filter.apply(mirrored(cells), intra.qp))) / 2
    return toned(from_cells(cells), intra.grey)


def backdrop_of(model: Model, vector: Floats | None, grey: bool) -> Floats | None:
    return toned(model.backdrop.canvas.unpack(vector), grey) if model.backdrop and vector is not None else None


def scene_of(model: Model, intra: IntraFrame) -> Scene:
    return Scene(
        intra.aspect,
        model.geometry.vertices(placement_of(intra)),
        still_texture(model, intra),
        backdrop_of(model, backdrop_vector(model, intra), intra.grey),
    )


def paint_intra(model: Model, intra: IntraFrame, size: int) -> Picture:
    """A still's picture. With a head filter, all but the face is made in the working picture and then stretched."""
    scene = scene_of(model, intra)
    if not model.head_filter or scene.backdrop is None:
        return paint(model, scene, size)
    behind, composite = working_picture(model, intra, scene)
    planes, correction = composite.planes, np.zeros_like(behind)
    if intra.filtered:
        correction = toned(model.head_filter.repaint(composite).correction, intra.grey)
    shape = picture_shape(scene.aspect, size)
    if shape == planes.shape[:2] and shape[0] == shape[1] and zoom_for(model, scene, size) == 1:
        return to_picture(planes + correction)  # the same picture, sooner
    zoom = max(zoom_for(model, scene, size), -(-WORKING_SIDE // size))
    planes = with_face(model, scene, stretched(behind, (shape[0] * zoom, shape[1] * zoom)), TIGHT_FADE)
    return finished(planes + stretched(correction, planes.shape), shape)


def working_picture(model: Model, intra: IntraFrame, scene: Scene) -> tuple[Floats, Composite]:
    """All that is behind the face, and what the head filter is given."""
    assert scene.backdrop is not None
    behind = stretched(scene.backdrop, working_shape(intra.proportions))
    if intra.detail_offset is not None:
        behind += toned(synthesise(intra.detail * step_size(intra.detail_qp), behind.shape), intra.grey)
    face, opacity = working_face(model.frame, scene.texture, scene.vertices, intra.proportions, TIGHT_FADE)
    return behind, Composite(over(face, opacity, behind), opacity, intra.qp, intra.backdrop_qp, intra.plain)


def paint(model: Model, scene: Scene, size: int) -> Picture:
    shape, zoom = picture_shape(scene.aspect, size), zoom_for(model, scene, size)
    height, width = (side * zoom for side in shape)
    if scene.backdrop is None:
        planes: Array = np.zeros((height, width, 3), np.float32)
        planes[..., 0] = PLAIN_GREY
    else:
        planes = stretched(joined(scene.backdrop, model.frame, scene.texture, scene.vertices, shape), (height, width))
    return finished(with_face(model, scene, planes, FADE), shape)


def toned(planes: Floats, grey: bool) -> Floats:
    if grey:
        planes[..., 1:] = 0
    return planes


def zoom_for(model: Model, scene: Scene, size: int) -> int:
    """A small face is painted large and shrunk, or it would alias."""
    magnification = model.frame.magnification(scene.vertices * size)
    return max(1, min(int(np.ceil(MIN_MAGNIFICATION / (magnification + 1e-6))), MAX_PAINTED // size))


def with_face(model: Model, scene: Scene, planes: Floats, fade: Fade) -> Floats:
    height, width, _ = planes.shape
    vertices = complex(width - 1, height - 1) / 2 + scene.vertices * max(height, width)
    return model.frame.paint(scene.texture, vertices, planes, fade)


def finished(planes: Array, shape: tuple[int, int]) -> Picture:
    return to_picture(cv2.resize(planes, shape[::-1], interpolation=cv2.INTER_AREA))
