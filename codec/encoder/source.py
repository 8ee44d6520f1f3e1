"""A picture made ready for coding: framed, with its face and its surroundings taken apart."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ...models.analysis.landmark_search import find_landmarks
from ...models.analysis.subject import Subject, cut_portrait, take_subject
from ...models.appearance.backdrop import SIDE, shrink, uncovered
from ...models.appearance.layout import TRACKER_POINTS, mesh_points
from ...models.arrays import Array, Floats, Picture
from ...models.colour import is_grey, psnr, to_planes
from ...models.model import Model
from ...models.tracking.window import Window
from ..bitstream.aspect import aspect_of
from ..bitstream.intra import Region

REGIONS = ("portrait", "face")


@dataclass(frozen=True, eq=False)
class Surroundings:
    planes: Floats  # at the backdrop's resolution
    seen: Floats  # the share of each pixel that the face leaves in view
    lost: float  # the squared error of that low resolution alone, in the same units


@dataclass(frozen=True, eq=False)
class SourcePicture:
    model: Model
    picture: Picture
    subject: Subject
    has_backdrop: bool
    photographed: Floats | float = 1.0  # per backdrop pixel: 0 where the window reaches past the picture

    @property
    def aspect(self) -> int:
        return aspect_of(*self.picture.shape[:2])

    @cached_property
    def _overview(self) -> Floats:
        small = cv2.resize(self.picture, (3 * SIDE, 3 * SIDE), interpolation=cv2.INTER_AREA)
        return to_planes(np.asarray(small, np.uint8))

    @cached_property
    def grey(self) -> bool:
        return self.model.grey or is_grey(self._overview if self.has_backdrop else self.subject.planes)

    @cached_property
    def surroundings(self) -> Surroundings:
        planes = shrink(self._overview)
        seen = uncovered(self.model.frame, self.subject.points, self.picture.shape) * self.photographed
        detail = self._overview - cv2.resize(planes, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
        return Surroundings(planes, seen, float((shrink(detail * detail)[..., 0] * seen).sum()))

    def quality(self, vertices: Array, texture: Floats) -> float:
        """The PSNR of the face, painted with this texture."""
        subject = self.subject
        behind = np.asarray(cv2.blur(subject.planes, (9, 9)), np.float32)
        painted = self.model.frame.paint(texture, subject.pixels(vertices), behind)
        return psnr(subject.planes, painted, subject.inside)


def check_options(k: int | None, region: Region) -> None:
    if k is not None and k < 0:
        raise ValueError(f"k must be 0 or more, not {k}")
    if region not in REGIONS:
        raise ValueError(f"the region must be portrait or face, not {region!r}")


def check_picture(picture: Picture) -> None:
    if (
        not isinstance(picture, np.ndarray)
        or picture.dtype != np.uint8
        or picture.shape[2:] != (3,)
        or not picture.size
    ):
        raise ValueError("a picture must be an RGB array of uint8, (height, width, 3)")


def own_landmarks(model: Model, picture: Picture, landmarks: Floats) -> Floats:
    """The tracker's landmarks, or the model's own if it was built with another layout."""
    if len(mesh_points(landmarks)) == model.frame.points and (len(landmarks) != TRACKER_POINTS or not model.extras):
        return landmarks
    if len(landmarks) == TRACKER_POINTS:
        landmarks = find_landmarks(model, picture, landmarks)
    if len(mesh_points(landmarks)) != model.frame.points:
        raise ValueError(f"the model was not built for a layout of {len(landmarks)} landmarks")
    return landmarks


def take_source(
    model: Model, picture: Picture, landmarks: Floats, region: Region, window: Window | None
) -> SourcePicture:
    """With no window the picture keeps its own framing."""
    photographed: Floats | float = 1.0
    if window:
        left, top, right, bottom = window.to_cut(np.array([(0, 0), picture.shape[1::-1]]) - 0.5, SIDE).ravel()
        places = np.arange(SIDE, dtype=np.float32)
        photographed = np.outer(
            *(
                np.clip(np.minimum(places - low, high - places) + 0.5, 0, 1)
                for low, high in ((top, bottom), (left, right))
            )
        )
        picture, landmarks = cut_portrait(picture, landmarks, window)
    if model.grey:
        picture = np.asarray(cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), np.uint8)
    subject = take_subject(model.frame, picture, landmarks)
    return SourcePicture(model, picture, subject, region == "portrait" and model.backdrop is not None, photographed)
