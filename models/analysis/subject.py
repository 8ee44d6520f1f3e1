"""A face cut from a picture at about the frame's resolution, and the texture that would repaint it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..appearance.canvas import Canvas
from ..appearance.filling import fill, weighted
from ..appearance.frame import ShapeFreeFrame, resample
from ..appearance.layout import mesh_points, outline_mask
from ..appearance.mesh import radius_of, signed_areas
from ..appearance.shape import to_complex, to_points
from ..arrays import Array, Floats, Picture
from ..colour import to_planes
from ..tracking.window import Window, cut, portrait_window

CUT = 200  # the portrait window is cut to this many pixels, which makes the face as large as the frame
BORDER = 0.15  # of the face's size, kept on each side for the mesh to move in
NATIVE = (0.6, 1.06)  # between these magnifications the picture keeps its own pixels
RIM_WIDTH, RIM_OUTLIER = 20.0, 75.0  # frame pixels, and levels
OUTLINE_DOUBT = 0.35  # how much the pixels just outside the outline count


@dataclass(frozen=True, eq=False)
class Subject:
    planes: Floats
    inside: Array  # 1 within the face's outline
    points: Array  # the mesh's points as found, complex, in the units of `Geometry`
    centre: complex  # of the whole picture, in the pixels of `planes`
    unit: float  # the whole picture's longer side, likewise

    def pixels(self, vertices: Array) -> Array:
        return self.centre + self.unit * vertices

    @cached_property
    def care(self) -> Floats:
        """How much each pixel matters."""
        widened = cv2.dilate(self.inside, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
        return np.asarray(np.maximum(self.inside, widened * np.float32(OUTLINE_DOUBT)), np.float32)

    @cached_property
    def guide(self) -> Floats:
        """The luma's slope along x and along y, and the care. Four planes are resampled sooner than three."""
        luma = cv2.extractChannel(self.planes, 0)
        slopes = [cv2.Scharr(luma, cv2.CV_32F, *axis, scale=1 / 32) for axis in ((1, 0), (0, 1))]
        return np.asarray(cv2.merge([*slopes, self.care, self.care]), np.float32)


def take_subject(frame: ShapeFreeFrame, picture: Picture, landmarks: Floats) -> Subject:
    points = to_complex(mesh_points(landmarks))
    height, width = picture.shape[:2]
    low, high = landmarks.min(axis=0), landmarks.max(axis=0)
    border = BORDER * (high - low).max() + 2
    left, top = np.clip(low - border, 0, (width, height)).astype(int)
    right, bottom = np.clip(high + border, 0, (width, height)).astype(int)
    magnification = radius_of(points) / frame.radius
    if min(right - left, bottom - top) < 6 or magnification < 0.02:
        raise ValueError("the landmarks mark no face inside the picture")
    patch, zoom = picture[top:bottom, left:right], 1.0
    if not NATIVE[0] <= magnification <= NATIVE[1]:
        zoom = 1 / magnification
        method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        patch = np.asarray(cv2.resize(patch, None, fx=zoom, fy=zoom, interpolation=method), np.uint8)

    def to_patch(point: Array | complex) -> Array:
        return np.asarray((point - complex(left - 0.5, top - 0.5)) * zoom - (0.5 + 0.5j))

    inside = outline_mask(to_points(to_patch(to_complex(landmarks))), patch.shape)
    centre, side = complex(width - 1, height - 1) / 2, max(height, width)
    return Subject(to_planes(patch), inside, (points - centre) / side, complex(to_patch(centre)), side * zoom)


def cut_portrait(picture: Picture, landmarks: Floats, window: Window | None = None) -> tuple[Picture, Floats]:
    """The portrait window's part of the picture, and the landmarks in it."""
    window = window or portrait_window(landmarks)
    return cut(picture, window, CUT), window.to_cut(landmarks, CUT)


def importance(frame: ShapeFreeFrame, subject: Subject, vertices: Array) -> Floats:
    """Per frame pixel, the area of the face that it paints, in frame pixels."""
    placed = subject.pixels(vertices)
    stretch = signed_areas(to_points(placed), frame.triangles) / frame.areas
    stretch = np.maximum(stretch / frame.magnification(placed) ** 2, 0).astype(np.float32)
    care = resample(subject.care, frame.positions(placed), cv2.INTER_LINEAR)
    return care * stretch.take(frame.owners).reshape(frame.shape)


def take_texture(frame: ShapeFreeFrame, subject: Subject, vertices: Array) -> Floats:
    """The face warped to the reference shape, continued smoothly beyond its outline."""
    where = frame.positions(subject.pixels(vertices))
    texture = fill(resample(subject.planes, where), resample(subject.care, where, cv2.INTER_LINEAR))
    return texture + texture_error(frame, subject, vertices, texture)  # undoes the blur of resampling twice


def texture_error(frame: ShapeFreeFrame, subject: Subject, vertices: Array, texture: Floats) -> Floats:
    """What the texture, once painted, still lacks, carried back to the frame; zero where nothing matters."""
    placed = subject.pixels(vertices)
    error = subject.planes - frame.paint(texture, placed, subject.planes)
    return resample(weighted(error, subject.care), frame.positions(placed))


def wanted_vector(
    frame: ShapeFreeFrame, canvas: Canvas, subject: Subject, vertices: Array, vector: Floats, is_coarse: bool = False
) -> Floats:
    """The vector plus what it lacks once painted. What does not show is left as it is, and so costs nothing.

    Coarse steps leave out what intrudes at the rim, such as a hat's brim: it would ring all over the face.
    """
    pull = np.minimum(importance(frame, subject, vertices) / canvas.importance, 1)
    error = texture_error(frame, subject, vertices, canvas.unpack(vector))
    if is_coarse:
        pull /= 1 + np.square(np.square(error[..., 0] / RIM_OUTLIER)) * np.clip(1 + frame.margin / RIM_WIDTH, 0, 1)
    return vector + canvas.pack(weighted(error, pull))
