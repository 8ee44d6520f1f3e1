"""One likeness's pictures: its intra frame, the parts that add to it, and the inter frames that move it."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from ...models.appearance.canvas import from_cells
from ...models.appearance.frame import TIGHT_FADE, Fade, ShapeFreeFrame, resample
from ...models.appearance.head_filter import Composite, HeadFilter
from ...models.appearance.shape import to_points
from ...models.appearance.working import over, stretched
from ...models.arrays import Array, Floats, Picture
from ...models.colour import to_planes
from ...models.entropy.context_model import step_size
from ...models.inter.animation import Animation, Likeness
from ...models.inter.frame import CAMERA_STEP, FaceUpdate, InterFrame, Outline, warp_step
from ...models.inter.habit import Habit
from ...models.inter.head_warp import CAMERA, LAYER_CENTRE, LAYER_SCALE, LAYER_SHAPE, Camera, camera_of, pixel_places
from ...models.inter.layers import Layers, LayerUpdate, Parted, Plate, layers_of
from ...models.model import Model
from ..bitstream.aspect import picture_shape
from ..bitstream.intra import IntraFrame
from ..bitstream.parts import PartSyntax, surround_tools
from ..bitstream.range_coder import RangeDecoder
from .dequantise import backdrop_vector, face_vector, placement_of
from .rendering import Scene, backdrop_of, finished, paint, scene_of, toned, with_face, working_picture, zoom_for

FILTER_FACE_QP, FILTER_LEAD = 14, 4  # what the head filter is told of the face, and a layer's qp less a backdrop's
VIDEO_FADE: Fade = (-0.5, 3.5)  # the person's layer carries on from the face's very edge


@dataclass(frozen=True, eq=False)
class VideoScene:
    model: Model
    face: Scene
    surround: tuple[Layers, Floats] | None  # with the warp's parameters

    def paint(self, size: int) -> Picture:
        if not self.surround:
            return paint(self.model, self.face, size)
        (layers, parameters), shape = self.surround, picture_shape(self.face.aspect, size)
        warp = surround_tools(self.model)[0].warp(layers.vertices, self.face.vertices, parameters)
        zoom = max(zoom_for(self.model, self.face, size), round(LAYER_SCALE / size))
        behind = layers.paint(warp, (shape[0] * zoom, shape[1] * zoom))
        return finished(with_face(self.model, self.face, behind, VIDEO_FADE), shape)

    def toward(self, later: "VideoScene", share: float) -> "VideoScene":
        start, end, surround = self.face, later.face, None
        face = replace(start, vertices=mixed(start.vertices, end.vertices, share))
        face = replace(face, texture=mixed(start.texture, end.texture, share))
        if self.surround and later.surround:
            (layers, parameters), (later_layers, later_parameters) = self.surround, later.surround
            if later_layers.vertices is not layers.vertices:  # after a plate the modes mean something else
                later_parameters = np.concatenate([later_parameters[:CAMERA], parameters[CAMERA:]])
            surround = layers, mixed(parameters, later_parameters, share)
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
        self.habit: Floats = np.zeros(self.head_warp.habit_shape)
        self.restart()
        self._first_vertices = self.animation.vertices
        if intra.backdrop_offset is not None:
            self.layers = self.lasting_layers = layers_of(self._parted(intra, scene_of(model, intra)), Camera())

    def add_part(self, payload: bytes) -> None:
        """Parts come in order. On a lossy link `restart` follows."""
        part = self.part_syntax.code(RangeDecoder(payload))
        self.part_syntax.note(part)
        if isinstance(part, FaceUpdate):
            before, self.likeness = self.likeness, replace(self.likeness, texture=self.updated_texture(part))
            if not self._lossy:
                self.animation.shift(self.likeness.texture - before.texture)
        elif isinstance(part, Habit):
            self.habit = self.habit + part.change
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

    def updated_layers(self, update: LayerUpdate | Plate) -> Layers:
        assert self.lasting_layers
        if isinstance(update, Plate):
            return self._plated(self.lasting_layers, update, self.likeness.texture, self._first_vertices, Camera())
        if not update.filtered or not self.model.head_filter:
            return self.lasting_layers.updated(update)
        contents = update.layer, update.qp, update.softened.tobytes(), update.values.tobytes()
        if (key := (self.lasting_layers, self.likeness, contents)) not in self._filtered:
            self._filtered = {key: self._filter(self.model.head_filter, self.lasting_layers.updated(update), update)}
        return self._filtered[key]

    def _filter(self, head_filter: HeadFilter, layers: Layers, update: LayerUpdate) -> Layers:
        texture = video_texture(self.model, self.likeness.texture, self.intra.grey)
        places = layers.vertices * LAYER_SCALE + LAYER_CENTRE
        face, opacity = self.model.frame.alone(texture, places, LAYER_SHAPE, TIGHT_FADE)

        def correction(planes: Floats) -> Floats:
            composite = Composite(
                over(face, opacity, planes), opacity, FILTER_FACE_QP, update.qp - FILTER_LEAD, self.intra.plain
            )
            return toned(head_filter.repaint(composite).correction * (1 - opacity[..., None]), self.intra.grey)

        return layers.filtered(update.layer, correction)

    def _plated(self, layers: Layers, plate: Plate, texture: Floats, vertices: Array, camera: Camera) -> Layers:
        model, intra = self.model, self.intra
        intra = replace(intra, backdrop_offset=plate.qp - intra.qp, backdrop=plate.values, detail_offset=None)
        backdrop = backdrop_of(model, backdrop_vector(model, intra), intra.grey)
        scene = Scene(intra.aspect, vertices, video_texture(model, texture, intra.grey), backdrop)
        return layers.plated(self._parted(intra, scene), camera, plate.keeps_background)

    def _parted(self, intra: IntraFrame, scene: Scene) -> Parted:
        model, shape = self.model, picture_shape(scene.aspect, LAYER_SCALE)
        face = face_cover(model, scene.vertices, shape)
        if not model.head_filter:
            return Parted(to_planes(paint(model, scene, LAYER_SCALE)), face, None, scene.vertices)
        repainting = model.head_filter.repaint(composite := working_picture(model, intra, scene)[1])
        planes = composite.planes + toned(repainting.correction, intra.grey) * intra.filtered
        return Parted(stretched(planes, shape), face, stretched(repainting.person, shape), scene.vertices)

    def restart(self) -> None:
        """Go back to the likeness, as each packet for a lossy link does."""
        self.animation = Animation(self.model, self.likeness)
        self.layers, self.warp_parameters = self.lasting_layers, np.zeros(self.head_warp.count)
        self._features: Floats = np.zeros(len(self.habit))

    def features(self, vertices: Array, camera: Floats) -> Floats:
        assert self.layers
        return self.head_warp.features_of(self.layers.vertices, camera_of(camera).seen(vertices))

    def expected_modes(self, features: Floats) -> Floats:
        return np.asarray(self.warp_parameters[CAMERA:] + (features - self._features) @ self.habit)

    def apply(self, inter: InterFrame) -> None:
        self.animation.apply(inter)
        if self.layers and len(inter.warp):
            steps = np.where(np.arange(len(inter.warp)) < CAMERA, CAMERA_STEP, warp_step(inter.qp))
            parameters = self.warp_parameters + inter.warp * steps
            features = self.features(self.animation.vertices, parameters)
            parameters[CAMERA:] += (features - self._features) @ self.habit
            self.warp_parameters, self._features = parameters, features
            if inter.plate:
                camera, animation = camera_of(self.warp_parameters), self.animation
                self.layers = self._plated(self.layers, inter.plate, animation.texture, animation.vertices, camera)
                self.warp_parameters[CAMERA:] = self._features[:-1] = 0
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
        return VideoScene(self.model, face, (self.layers, self.warp_parameters))


def mixed(start: Array, end: Array, share: float) -> Array:
    return np.asarray(start + (end - start) * share)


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
