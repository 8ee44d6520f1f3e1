"""All of a video's picture but the face: the person as a layer that moves, over a background that stands still."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property

import cv2
import numpy as np

from ..appearance.filling import fill
from ..appearance.frame import resample
from ..appearance.wavelet import synthesise
from ..appearance.working import over, stretched
from ..arrays import Array, Floats, Integers
from ..entropy.context_model import step_size
from .head_warp import LAYER_CENTRE, LAYER_SCALE, LAYER_SHAPE, LAYER_SIDE, Camera, Warp, affine, pixel_places, to_layer

CELLS = 16  # across a layer; each can be softened
SOFTNESS = 4.0  # pixels of blur
EDGE_BLUR, EDGE_GAIN = 1.5, 1.5  # round the outline's corners, and then sharpen its edge again
PLANE_SCALES = np.array([1, 1.25, 1.25], np.float32)  # on top of the wavelet's own, as a wrong tint is soon seen
# In the mesh's radius: an ellipse's centre below the face's, and its half width and height.
USUAL_HEAD, USUAL_TORSO = (-0.26, 1.52, 1.87), (3.66, 2.87, 2.26)
USUAL_EDGE = 0.5
PERSON_EDGE = (0.15, 0.6)  # the head filter's beliefs at which the person's layer starts to show, and is opaque


class LayerName(IntEnum):
    PERSON = 0
    BACKGROUND = 1


@dataclass(frozen=True, eq=False)
class LayerUpdate:
    """Cells whose detail no longer holds are softened, and then wavelet coefficients are added."""

    layer: LayerName
    qp: int
    softened: Array  # (CELLS, CELLS) of booleans
    values: Integers
    filtered: bool = False  # by the head filter, afterwards; only in a part


@dataclass(frozen=True, eq=False)
class Plate:
    """The whole surround anew, as a still's backdrop. At few bits that is twice as good as wavelets."""

    qp: int
    values: Integers
    keeps_background: bool = False


@dataclass(frozen=True, eq=False)
class Parted:
    """An intra frame's picture, or a plate's."""

    planes: Floats
    face: Floats  # 1 where that covers it
    person: Floats | None  # how surely each pixel is theirs, if the model can tell
    vertices: Array  # the face's


@dataclass(frozen=True, eq=False)
class Layers:
    person: Floats  # Y, Cr, Cb and opacity
    background: Floats
    vertices: Array  # the face's, in the pose that the person's layer shows
    has_outline: bool = True  # or only the usual head's
    _shown: dict[object, Floats] = field(default_factory=dict)  # the background as last seen, for a camera at rest

    @cached_property
    def _enlarged_person(self) -> Floats:
        """Bilinear samples of this are as good as bicubic ones of the layer, and come five times as fast."""
        return stretched(self.person, (2 * LAYER_SIDE, 2 * LAYER_SIDE))

    def planes(self, layer: LayerName) -> Floats:
        return self.background if layer == LayerName.BACKGROUND else np.asarray(cv2.cvtColor(self.person, _DROP_FOURTH))

    def outlined(self, outline: Integers) -> "Layers":
        """In place of the usual head's, it parts the picture anew. Otherwise it only moves the edge."""
        if self.has_outline:
            return replace(self, person=np.dstack([self.person[..., :3], opacity_of(outline)]))
        return _parted(self.planes(LayerName.PERSON), opacity_of(outline), self.vertices)

    def plated(self, picture: Parted, camera: Camera, keeps_background: bool) -> "Layers":
        """With a new picture, which is of this camera."""
        new = layers_of(picture, camera)
        return replace(new, background=self.background, _shown=self._shown) if keeps_background else new

    def updated(self, update: LayerUpdate) -> "Layers":
        planes = self.background if update.layer == LayerName.BACKGROUND else self.person
        if update.softened.any():
            planes = softened(planes, update.softened)
        added = synthesise(update.values * np.float32(step_size(update.qp)), LAYER_SHAPE) / PLANE_SCALES
        return self._with(update.layer, planes, added)

    def filtered(self, layer: LayerName, correction_of: Callable[[Floats], Floats]) -> "Layers":
        """One layer takes its share of a correction to the picture that the two make, laid straight on each other."""
        opacity = np.clip(self.person[..., 3], 0, 1)
        correction = correction_of(over(self.planes(LayerName.PERSON), opacity, self.background))
        if layer == LayerName.BACKGROUND:
            return self._with(layer, self.background, correction * (1 - opacity[..., None]))
        return self._with(layer, self.person, correction * opacity[..., None])

    def _with(self, layer: LayerName, planes: Floats, added: Floats) -> "Layers":
        if layer == LayerName.BACKGROUND:
            return replace(self, background=planes + added, _shown={})
        return replace(self, person=planes + cv2.merge([added, np.zeros(LAYER_SHAPE, np.float32)]))

    def paint(self, warp: Warp, shape: tuple[int, int]) -> Floats:
        view = warp.camera, shape
        if (behind := self._shown.get(view)) is None:
            self._shown.clear()
            behind = self._shown[view] = affine(self.background, warp.camera.to_background(shape), shape)
        person = resample(self._enlarged_person, warp.to_person(shape) * 2 + 0.5, cv2.INTER_LINEAR)
        opacity = np.clip(person[..., 3], 0, 1)
        return over(np.asarray(cv2.cvtColor(person, _DROP_FOURTH)), opacity, behind)


def layers_of(picture: Parted, camera: Camera) -> Layers:
    known = to_layer(1 - picture.face, camera, cv2.BORDER_CONSTANT, cv2.INTER_LINEAR)
    planes, vertices = fill(to_layer(picture.planes, camera), known), camera.seen(picture.vertices)
    if picture.person is None:
        return replace(_parted(planes, _usual_head(vertices), vertices), has_outline=False)
    opacity = (np.maximum(picture.person, picture.face) - PERSON_EDGE[0]) / (PERSON_EDGE[1] - PERSON_EDGE[0])
    return _parted(planes, np.clip(to_layer(opacity, camera), 0, 1), vertices)


def _usual_head(vertices: Array) -> Floats:
    places = pixel_places(LAYER_SHAPE).view(np.complex64)[..., 0]
    places = ((places - LAYER_CENTRE) / LAYER_SCALE - vertices.mean()) / (np.std(vertices) + 1e-6)
    distances = [np.hypot(places.real / x, (places.imag - below) / y) for below, x, y in (USUAL_HEAD, USUAL_TORSO)]
    return np.asarray(np.clip((1 - np.minimum(*distances)) * 2 / USUAL_EDGE + 0.8, 0, 1), np.float32)


def opacity_of(outline: Integers) -> Floats:
    """Of the polygon with these corners, which are x and y on the lines between the layer's pixels."""
    fine = np.zeros((4 * LAYER_SIDE, 4 * LAYER_SIDE), np.uint8)
    cv2.fillPoly(fine, [(outline * 8 - 1).astype(np.int32)], 255, shift=1)
    cover = cv2.resize(fine, LAYER_SHAPE, interpolation=cv2.INTER_AREA) / np.float32(255)
    return np.asarray(np.clip((cv2.GaussianBlur(cover, (0, 0), EDGE_BLUR) - 0.5) * EDGE_GAIN + 0.5, 0, 1), np.float32)


def blurred(planes: Floats) -> Floats:
    small = cv2.GaussianBlur(cv2.pyrDown(planes), (0, 0), SOFTNESS / 2)
    return np.asarray(cv2.resize(small, LAYER_SHAPE), np.float32)


def softened(planes: Floats, cells: Array) -> Floats:
    share = cv2.resize(
        cv2.resize(cells.astype(np.float32), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST), LAYER_SHAPE
    )
    return np.asarray(cv2.blendLinear(blurred(planes), planes, share, 1 - share), np.float32)


def _parted(picture: Floats, opacity: Floats, vertices: Array) -> Layers:
    """What the person hides is guessed from the background around them."""
    clear: Array = cv2.erode((opacity < 0.1).astype(np.float32), np.ones((5, 5), np.uint8))
    return Layers(np.dstack([picture, opacity]), fill(picture, clear) if clear.any() else picture, vertices)


_DROP_FOURTH = cv2.COLOR_RGBA2RGB
