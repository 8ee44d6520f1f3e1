"""How the person and the background have usually looked: running means of the frames, warped into the two layers."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..appearance.frame import resample
from ..appearance.mesh import radius_of
from ..arrays import Array, Floats, Integers
from ..inter.head_warp import LAYER_SHAPE, LAYER_SIDE, Camera, Warp, pixel_places, to_layer
from ..inter.layers import LayerName, Layers, opacity_of

SHOULDERS = 0.3  # how much a pixel of them matters, against one of the head
SEAM = 3.0  # more, beside the face, where a step would show
HEAD_ZONE = 2.2  # in the mesh's radius
RIM = 3.0  # and one of the background beside the head, against any other
SURPRISE = 25.0  # levels of luma; a place that is this far from its mean soon forgets it
OUTLINE_GROWTH = 1.0  # pixels: a fringe of wall on the person shows less than a clipped ear
MASK_MEMORY = 0.75
FARTHEST_FLOW = 6.0  # pixels
BELIEVED = 2.0  # frames


@dataclass(frozen=True, eq=False)
class SeenFrame:
    planes: Floats
    uncovered: Floats  # 0 under the face
    vertices: Array


@dataclass(frozen=True, eq=False)
class View:
    """A picture in one layer's place."""

    planes: Floats
    weights: Array  # how much each pixel matters
    seen: Array  # how clearly the picture shows it


class RunningMean:
    def __init__(self, planes: Floats) -> None:
        self.planes, self.known = planes, np.zeros(LAYER_SHAPE, np.float32)  # in frames
        self.weights, self._count = np.zeros(LAYER_SHAPE, np.float32), 0.0

    def add(self, view: View, memory: float, moves: bool = True) -> None:
        """`moves` is False for a view that is sure to be in line with the mean."""
        planes, weights, seen = view.planes, view.weights, view.seen
        if self._count and moves:
            places = self._places_in(view)
            planes, seen = resample(planes, places), resample(seen, places, cv2.INTER_LINEAR)
        missed = cv2.blur(np.abs(planes[..., 0] - self.planes[..., 0]) * seen, (9, 9)) / SURPRISE
        self.known *= (1 - seen * np.float32(1 / memory)) / (1 + np.square(np.square(missed)))
        self.planes = np.asarray(cv2.blendLinear(self.planes, planes, self.known + 1e-2, seen), np.float32)
        self.known += seen
        self._count = min(self._count + 1, memory)
        self.weights += (weights - self.weights) / np.float32(self._count)

    def _places_in(self, view: View) -> Floats:
        """By dense optical flow. What the warp leaves out of line would blur the mean, and keep it from settling."""
        own = cv2.extractChannel(self.planes, 0)
        other = own + (cv2.extractChannel(view.planes, 0) - own) * np.minimum(np.minimum(view.seen, self.known), 1)
        finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        finder.setFinestScale(1)
        finder.setVariationalRefinementIterations(0)
        flow = finder.calc(
            cv2.convertScaleAbs(own), cv2.convertScaleAbs(other), np.zeros((*LAYER_SHAPE, 2), np.float32)
        )
        return np.asarray(flow.clip(-FARTHEST_FLOW, FARTHEST_FLOW) + pixel_places(LAYER_SHAPE))


class UsualSurround:
    def __init__(self, layers: Layers) -> None:
        self.means = [RunningMean(layers.planes(layer)) for layer in LayerName]
        self.start_person(layers)

    def start_person(self, layers: Layers) -> None:
        """Afresh, since their layer shows another pose now."""
        self.means[LayerName.PERSON] = RunningMean(layers.planes(LayerName.PERSON))
        self.opacity: Floats = np.ascontiguousarray(layers.person[..., 3])
        self._mask: Array = self.opacity
        self._mask_known = np.zeros(LAYER_SHAPE, np.float32)
        self.outline: Integers | None = None

    def believe(self, shape: tuple[int, int]) -> None:
        """Take an earlier call's layers for true, as far as a picture of this height and width reaches."""
        inside = to_layer(np.ones(shape, np.float32), Camera(), cv2.BORDER_CONSTANT, cv2.INTER_NEAREST)
        self.means[LayerName.PERSON].known += inside * BELIEVED
        self.means[LayerName.BACKGROUND].known += inside * (1 - self.opacity) * BELIEVED
        self._mask_known += inside * BELIEVED

    def add_mask(self, person: Floats, warp: Warp, tolerance: float) -> None:
        """`person` is the segmenter's map of a frame. The outline strays from the mean by `tolerance` pixels."""
        places = warp.from_person(person.shape)
        seen = _inside(places, person.shape) + np.float32(0.02)
        self._mask_known *= MASK_MEMORY
        self._mask = cv2.blendLinear(self._mask, resample(person, places, cv2.INTER_LINEAR), self._mask_known, seen)
        self._mask_known += seen
        if (outline := outline_of(self._mask, tolerance)) is not None:
            self.outline, self.opacity = outline, opacity_of(outline)

    def views(self, frame: SeenFrame, warp: Warp) -> list[View]:
        """The frame in each layer's place."""
        planes, uncovered, shape = frame.planes, frame.uncovered, frame.uncovered.shape
        opacity = resample(self.opacity, warp.to_person(shape), cv2.INTER_LINEAR)
        head = head_zone(frame.vertices, shape)
        clear = np.minimum(uncovered, 1 - opacity)
        rim = 1 + (RIM - 1) * head * np.minimum(cv2.blur(opacity, (9, 9)) * 4, 1)
        places = warp.from_person(shape)
        care = SHOULDERS + (1 - SHOULDERS) * head + SEAM * (1 - cv2.blur(uncovered, (13, 13)))
        person = cv2.merge([uncovered, uncovered * opacity * opacity * care])
        background = cv2.merge([cv2.erode(clear * clear, np.ones((3, 3), np.uint8)), clear * clear * rim])
        seen, weights = cv2.split(cv2.remap(person, places, None, cv2.INTER_LINEAR))
        views = [View(resample(planes, places), weights, seen)]
        seen, weights = cv2.split(to_layer(background, warp.camera, cv2.BORDER_CONSTANT, cv2.INTER_LINEAR))
        return [*views, View(to_layer(planes, warp.camera), weights, seen)]

    def usual(self, layer: LayerName) -> View:
        mean = self.means[layer]
        return View(mean.planes, mean.weights * np.minimum(mean.known, 1), mean.known)


def head_zone(vertices: Array, shape: tuple[int, ...]) -> Floats:
    """1 as far from the face with these vertices as hair and neck reach."""
    centre = vertices.mean() * max(shape) + complex(shape[1] - 1, shape[0] - 1) / 2
    distances = np.abs(pixel_places(shape).view(np.complex64)[..., 0] - np.complex64(centre))
    return np.asarray(
        np.clip((HEAD_ZONE - distances / np.float32(radius_of(vertices) * max(shape) + 1e-6)) * 4.5 + 0.5, 0, 1)
    )


def outline_of(mask: Array, tolerance: float) -> Integers | None:
    """The largest shape in the mask as a polygon of at most 130 corners, on the lines between pixels."""
    fine: Array = (cv2.resize(cv2.GaussianBlur(mask, (0, 0), 1), None, fx=2, fy=2) > 0.5).astype(np.uint8)
    reach = 2 * round(2 * OUTLINE_GROWTH) + 1
    fine = cv2.dilate(fine, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach)))
    contours = cv2.findContours(fine, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not contours:
        return None
    largest = max(contours, key=cv2.contourArea)
    while len(corners := cv2.approxPolyDP(largest, 2 * tolerance, closed=True)) > 130:
        tolerance *= 1.5
    return np.clip((corners[:, 0] + 1) // 2, 0, LAYER_SIDE).astype(np.int64) if len(corners) >= 3 else None


def _inside(places: Array, shape: tuple[int, ...]) -> Floats:
    return np.asarray(cv2.remap(np.ones(shape, np.float32), places, None, cv2.INTER_LINEAR), np.float32)
