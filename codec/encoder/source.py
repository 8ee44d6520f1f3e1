"""A picture made ready for coding: framed, with its face and its surroundings taken apart."""

from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import cv2
import numpy as np

from ...models.analysis.landmark_search import find_landmarks
from ...models.analysis.subject import Subject, cut_portrait, take_subject
from ...models.analysis.surround import Surround, cut_out, take_surround
from ...models.appearance.layout import MESH, TRACKER_POINTS, mesh_points, outline_mask
from ...models.appearance.shape import to_points
from ...models.appearance.working import WORKING_SIDE, working_places, working_shape
from ...models.arrays import Array, Floats, Picture
from ...models.colour import is_grey, psnr, to_planes
from ...models.model import Model
from ...models.tracking.segmenter import alone, segment
from ...models.tracking.window import Window
from ..bitstream.aspect import ASPECT_ONE, aspect_of, picture_shape
from ..bitstream.intra import Region

REGIONS = get_args(Region)


@dataclass(frozen=True, eq=False)
class SourcePicture:
    model: Model
    picture: Picture
    subject: Subject
    region: Region
    photographed: Floats | float = 1.0  # per working pixel: 0 where the window reaches past the picture

    @property
    def aspect(self) -> int:
        return aspect_of(*self.picture.shape[:2])

    @property
    def proportions(self) -> tuple[int, int]:
        return picture_shape(self.aspect, ASPECT_ONE)

    @cached_property
    def working(self) -> Picture:
        """The picture at the size at which its surround is coded."""
        return _resized(self.picture, working_shape(self.proportions))

    @cached_property
    def inside(self) -> Array:
        """Per working pixel, 1 within the face's outline."""
        return outline_mask(to_points(working_places(self.subject.points, self.proportions)), self.working.shape)

    @cached_property
    def person(self) -> Floats:
        """Per working pixel, how surely it shows the face's owner."""
        return segment(self.working, self.inside)

    @cached_property
    def surround(self) -> Surround:
        return take_surround(to_planes(self.working), self.inside, self.person, self.photographed)

    @cached_property
    def grey(self) -> bool:
        return self.model.grey or is_grey(self.subject.planes if self.region == "face" else to_planes(self.working))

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
        raise ValueError(f"the region must be portrait, head or face, not {region!r}")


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
    is_trackers = len(landmarks) == TRACKER_POINTS
    if (len(MESH) if is_trackers else len(landmarks)) == model.frame.points and not (is_trackers and model.extras):
        return landmarks
    if is_trackers:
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
        left, top, right, bottom = window.to_cut(np.array([(0, 0), picture.shape[1::-1]]) - 0.5, WORKING_SIDE).ravel()
        places = np.arange(WORKING_SIDE, dtype=np.float32)
        photographed = np.outer(
            *(
                np.clip(np.minimum(places - low, high - places) + 0.5, 0, 1)
                for low, high in ((top, bottom), (left, right))
            )
        )
        picture, landmarks = cut_portrait(picture, landmarks, window)
    if model.grey:
        picture = np.asarray(cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), np.uint8)
    source = SourcePicture(model, picture, take_subject(model.frame, picture, landmarks), region, photographed)
    if region != "head":
        return source
    # The surroundings go before anything is measured, so that no parameter can depend on them.
    picture = cut_out(picture, alone(source.working, source.inside, source.person))
    return SourcePicture(model, picture, take_subject(model.frame, picture, landmarks), region)


def _resized(picture: Picture, shape: tuple[int, int]) -> Picture:
    method = cv2.INTER_AREA if max(picture.shape[:2]) > 1.2 * max(shape) else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(picture, shape[::-1], interpolation=method), np.uint8)
