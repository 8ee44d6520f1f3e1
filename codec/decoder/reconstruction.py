"""One likeness's pictures: its intra frame, the parts that add to it, and the inter frames that move it."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from ...models.appearance.canvas import from_cells
from ...models.appearance.frame import TIGHT_FADE, Fade, ShapeFreeFrame, resample
from ...models.appearance.head_filter import Composite, HeadFilter
from ...models.appearance.shape import to_points
from ...models.appearance.working import over
from ...models.arrays import Array, Floats, Picture
from ...models.colour import to_planes
from ...models.entropy.context_model import step_size
from ...models.inter.animation import Animation, Likeness
from ...models.inter.frame import FaceUpdate, InterFrame, Outline, warp_steps
from ...models.inter.head_warp import LAYER_CENTRE, LAYER_SCALE, LAYER_SHAPE, Warp, pixel_places
from ...models.inter.layers import Layers, LayerUpdate, first_layers
from ...models.model import Model
from ..bitstream.aspect import picture_shape
from ..bitstream.intra import IntraFrame
from ..bitstream.parts import PartSyntax, surround_tools
from ..bitstream.range_coder import RangeDecoder
from .dequantise import face_vector, placement_of
from .rendering import Scene, finished, paint, paint_intra, toned, with_face, zoom_for

FILTER_FACE_QP, FILTER_LEAD = 14, 4  # what the head filter is told of the face, and a layer's qp less a backdrop's
VIDEO_FADE: Fade = (-0.5, 3.5)  # the person's layer carries on from the face's very edge


@dataclass(frozen=True, eq=False)
class VideoScene:
    model: Model
    face: Scene
    surround: tuple[Layers, Warp] | None

    def paint(self, size: int) -> Picture:
        if not self.surround:
            return paint(self.model, self.face, size)
        (layers, warp), shape = self.surround, picture_shape(self.face.aspect, size)
        zoom = max(zoom_for(self.model, self.face, size), round(LAYER_SCALE / size))
        behind = layers.paint(warp, (shape[0] * zoom, shape[1] * zoom))
        return finished(with_face(self.model, self.face, behind, VIDEO_FADE), shape)

    def toward(self, later: "VideoScene", share: float) -> "VideoScene":
        def mixed(start: Array | complex, end: Array | complex) -> Array:
            return start + (end - start) * share  # type: ignore[return-value]

        face, surround = self.face, self.surround
        face = replace(face, vertices=mixed(face.vertices, later.face.vertices))
        face = replace(face, texture=mixed(face.texture, later.face.texture))
        if surround and later.surround:
            pairs = zip(vars(surround[1]).values(), vars(later.surround[1]).values(), strict=True)
            surround = surround[0], Warp(*(mixed(*pair) for pair in pairs))  # type: ignore[arg-type]
        return VideoScene(self.model, face, surround)


class Reconstruction:
    """The encoder holds one too, in step with a receiver that has lost nothing."""

    def __init__(self, model: Model, intra: IntraFrame, k: int | None, lossy: bool) -> None:
        self.model, self.intra, self._lossy = model, intra, lossy
        self.head_warp, self.part_syntax = surround_tools(model)[0], PartSyntax(model, k)
        self.likeness = likeness_of(model, intra)
        self.lasting_layers: Layers | None = None  # on a lossy link, without the patches of the present packet
        self.layers: Layers | None = None
        self._filtered: dict[object, Layers] = {}  # the last update, which an encoder tries before it sends it
        self.restart()
        self.first_points, self._first_vertices = self.points, self.animation.vertices
        if intra.backdrop_offset is not None:
            planes = to_planes(paint_intra(model, intra, LAYER_SCALE))
            face = face_cover(model, self.animation.vertices, planes.shape[:2])
            self.layers = self.lasting_layers = first_layers(planes, face, self.points)

    @property
    def points(self) -> Array:
        return self.animation.vertices[: self.model.frame.points]

    def add_part(self, payload: bytes) -> None:
        """Parts come in order. On a lossy link `restart` follows."""
        part = self.part_syntax.code(RangeDecoder(payload))
        self.part_syntax.note(part)
        if isinstance(part, FaceUpdate):
            before, self.likeness = self.likeness, replace(self.likeness, texture=self.updated_texture(part))
            if not self._lossy:
                self.animation.shift(self.likeness.texture - before.texture)
        elif layers := self.lasting_layers:
            layers = layers.outlined(part.corners) if isinstance(part, Outline) else self.updated_layers(part)
            self.layers = self.lasting_layers = layers

    def updated_texture(self, update: FaceUpdate) -> Floats:
        model = self.model
        texture = self.likeness.texture + model.inter_layer.combine(update.values * step_size(update.qp))
        if update.filtered and model.post_filter:
            canvas = model.face.canvas
            cells = canvas.cells(texture)
            texture += canvas.pack(
                toned(from_cells(model.post_filter.apply(cells, update.qp) - cells), self.intra.grey)
            )
        return np.asarray(texture)

    def updated_layers(self, update: LayerUpdate) -> Layers:
        assert self.lasting_layers
        if not update.filtered or not self.model.head_filter:
            return self.lasting_layers.updated(update)
        contents = update.layer, update.qp, update.softened.tobytes(), update.values.tobytes()
        if (key := (self.lasting_layers, self.likeness, contents)) not in self._filtered:
            self._filtered = {key: self._filter(self.model.head_filter, self.lasting_layers.updated(update), update)}
        return self._filtered[key]

    def _filter(self, head_filter: HeadFilter, layers: Layers, update: LayerUpdate) -> Layers:
        texture = video_texture(self.model, self.likeness.texture, self.intra.grey)
        places = self._first_vertices * LAYER_SCALE + LAYER_CENTRE
        face, opacity = self.model.frame.alone(texture, places, LAYER_SHAPE, TIGHT_FADE)

        def correction(planes: Floats) -> Floats:
            composite = Composite(
                over(face, opacity, planes), opacity, FILTER_FACE_QP, update.qp - FILTER_LEAD, self.intra.plain
            )
            return toned(head_filter.correction(composite) * (1 - opacity[..., None]), self.intra.grey)

        return layers.filtered(update.layer, correction)

    def restart(self) -> None:
        """Go back to the likeness, as each packet for a lossy link does."""
        self.animation = Animation(self.model, self.likeness)
        self.layers, self.warp_parameters = self.lasting_layers, np.zeros(self.head_warp.count)

    def apply(self, inter: InterFrame) -> None:
        self.animation.apply(inter)
        if self.layers and len(inter.warp):
            self.warp_parameters = self.warp_parameters + inter.warp * warp_steps(inter.qp, len(inter.warp))
            for patch in inter.patches:
                self.layers = self.layers.updated(patch)
            if not self._lossy:
                self.lasting_layers = self.layers

    def scene(self) -> VideoScene:
        texture = video_texture(self.model, self.animation.texture, self.intra.grey)
        if self.layers:
            texture = resample(texture, _drawn_in(self.model.frame), cv2.INTER_LINEAR)
        face = Scene(self.intra.aspect, self.animation.vertices, texture, None)
        if not self.layers:
            return VideoScene(self.model, face, None)
        warp = self.head_warp.warp(self.first_points, self.points, self.warp_parameters)
        return VideoScene(self.model, face, (self.layers, warp))


def likeness_of(model: Model, intra: IntraFrame) -> Likeness:
    placement, geometry = placement_of(intra), model.geometry
    return Likeness(geometry.shape(placement), geometry.pose(placement), face_vector(model, intra))


def video_texture(model: Model, vector: Floats, grey: bool) -> Floats:
    """Without the post-filter, which would double a frame's time and gain little."""
    return toned(model.face.canvas.unpack(vector), grey)


def face_cover(model: Model, vertices: Array, shape: tuple[int, ...]) -> Floats:
    """1 inside the face's outline, in a picture of this height and width."""
    outline = to_points(vertices[model.frame.outline] * max(shape) + complex(shape[1] - 1, shape[0] - 1) / 2)
    cover = np.zeros(shape, np.float32)
    cv2.fillPoly(cover, [np.round(np.clip(outline, -1e4, 1e4) * 16).astype(np.int32)], 1, shift=4)
    return cover


@lru_cache(maxsize=4)
def _drawn_in(frame: ShapeFreeFrame) -> Floats:
    """A map that gives each pixel outside the outline the nearest within it: nothing holds those to the picture."""
    outward = np.moveaxis(np.array(np.gradient(frame.margin))[::-1], 0, -1)
    return np.ascontiguousarray(
        pixel_places(frame.shape) - outward * np.maximum(frame.margin, 0)[..., None], np.float32
    )
