"""Find the faces in a photo, whichever way up it is, and choose its subject."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from .arrays import Floats, Picture
from .tracking.completeness import covered, cut_off
from .tracking.networks import Square, detect, face_box, locate

MIN_PRESENCE = 6.0  # the landmark network's logit; 999 portraits in 1000 score more
SURE_PRESENCE = 15.0  # a face taken the wrong way up scores less
MIN_SIDE = 12.0  # pixels
SAME_PLACE = 0.4  # boxes less far apart than this hold one face
ABOUT_EQUAL = 0.8
OFF_CENTRE_COST = 0.4  # the share of its prominence that a face loses at the picture's edge
TILE_FACES = 6  # the detector sees faces down to this many to a tile's side
FINEST_TILE = 0.48  # of the picture's shorter side, which shows a face a twelfth of that side
MAX_TILES_ACROSS = 12  # bounds the work on a panorama
QUARTER_TURN = np.pi / 2
UPRIGHT_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


class NoFaceError(ValueError):
    """The picture shows no face."""


class PartialFaceError(NoFaceError):
    """The picture lacks much of the face."""


class WhichFaceError(ValueError):
    """The picture shows several faces and the caller must name one of them."""


@dataclass(frozen=True, eq=False)
class Face:
    """The 468 landmarks, the logit that they lie on a face, and its size in pixels less a cost for being off centre."""

    landmarks: Floats
    presence: float
    prominence: float

    @cached_property
    def box(self) -> Square:
        return face_box(self.landmarks)

    @property
    def turns(self) -> int:
        """How many quarter turns clockwise the face lies from upright."""
        return round(self.box.angle / QUARTER_TURN) % 4


def find_faces(picture: Picture) -> list[Face]:
    """Every face, the most prominent first."""
    return _search(picture, rivals_only=False)


def find_subject(picture: Picture, face: int | None = None) -> tuple[Picture, Floats]:
    """The picture turned upright, and the landmarks of its most prominent face or of the `face`th from the left."""
    faces = _search(picture, rivals_only=face is None)
    if not faces:
        raise NoFaceError("no face found")
    if face is None:
        if len(faces) > 1 and faces[1].prominence > ABOUT_EQUAL * faces[0].prominence:
            listing = _listing(picture, find_faces(picture))
            raise WhichFaceError(f"several faces are about equally prominent; choose one with --face N: {listing}")
        subject = faces[0]
    elif 1 <= face <= len(faces):
        subject = _from_the_left(picture, faces)[face - 1][0]
    else:
        raise WhichFaceError(f"there is no face {face}, only {_listing(picture, faces)}")
    picture, landmarks = upright(picture, subject.turns), turned_back(subject.landmarks, picture, subject.turns)
    if lack := cut_off(landmarks, picture.shape) or covered(picture, landmarks):
        raise PartialFaceError(f"{lack}, and would have to be made up: use a photo that shows the whole face")
    return picture, landmarks


def upright(picture: Picture, turns: int) -> Picture:
    """The picture after that many quarter turns anticlockwise."""
    return np.asarray(cv2.rotate(picture, UPRIGHT_ROTATIONS[turns]), np.uint8) if turns else picture


def faces_within(picture: Picture, tile: Square, known: list[Face], most: int | None = None) -> list[Face]:
    """The known faces and at `most` so many in the tile, by prominence. Of two in one place the surer is kept."""
    faces = list(known)
    for box in sorted(detect(picture, tile), key=lambda box: -_prominence(picture, box))[:most]:
        if any(face.presence >= SURE_PRESENCE and face.box.apart(box) < SAME_PLACE for face in faces):
            continue
        landmarks, presence = locate(picture, locate(picture, box)[0])
        box = face_box(landmarks)
        others = [face for face in faces if face.box.apart(box) >= SAME_PLACE]
        to_beat = max((face.presence for face in faces if face not in others), default=MIN_PRESENCE)
        if presence > to_beat and box.side >= MIN_SIDE:
            faces = [*others, Face(landmarks, presence, _prominence(picture, box))]
    return sorted(faces, key=lambda face: -face.prominence)


def tiles(picture: Picture, turns: int = 0) -> Iterator[Square]:
    """The whole picture, a wider view for a face that overflows it, then ever smaller overlapping squares."""
    height, width = picture.shape[:2]
    longer = max(height, width)
    for side in (longer, 1.8 * longer):
        yield Square((width - 1) / 2, (height - 1) / 2, side, turns * QUARTER_TURN)
    finest = max(FINEST_TILE * min(height, width), longer / MAX_TILES_ACROSS)
    levels = int(np.ceil(np.log(longer / finest) / np.log(2.2)))
    for side in np.geomspace(longer, finest, levels + 1)[1:].tolist():
        for y in _tile_centres(height, side):
            for x in _tile_centres(width, side):
                yield Square(x, y, side, turns * QUARTER_TURN)


def _tile_centres(length: int, side: float) -> list[float]:
    """Neighbours overlap by a third, so that a face too small for the level above is whole in one of them."""
    slack = max(length - side, 0) / 2
    steps = int(np.ceil(3 * slack / side))
    return [(length - 1) / 2 + float(offset) for offset in np.linspace(-slack, slack, steps + 1)]


def _search(picture: Picture, rivals_only: bool) -> list[Face]:
    """Look each way up until that is the way of a sure face. `rivals_only` skips faces too small to be the subject."""
    faces: list[Face] = []
    untried = [0, 1, 3, 2]
    while untried:
        searched = np.inf  # the side of the finest tiles so far
        for tile in tiles(picture, untried.pop(0)):
            is_next_level = not np.isclose(tile.side, searched)
            if rivals_only and is_next_level and _outshines(faces, searched / TILE_FACES):
                break
            faces = faces_within(picture, tile, faces)
            searched = tile.side
        if sure := [face for face in faces if face.presence >= SURE_PRESENCE]:
            untried = [turns for turns in untried if turns == sure[0].turns]
    return faces


def _outshines(faces: list[Face], side: float) -> bool:
    return bool(faces) and ABOUT_EQUAL * faces[0].prominence > side


def _prominence(picture: Picture, box: Square) -> float:
    height, width = picture.shape[:2]
    off_centre = min(float(np.hypot(2 * box.x / width - 1, 2 * box.y / height - 1)), 1.5)
    return box.side * (1 - OFF_CENTRE_COST * off_centre)


def turned_back(points: Floats, picture: Picture, turns: int) -> Floats:
    """Where the points lie once the picture is given that many quarter turns anticlockwise."""
    height, width = picture.shape[:2]
    for _ in range(turns):
        points = np.stack([points[..., 1], width - 1 - points[..., 0]], axis=-1)
        height, width = width, height
    return points


def _from_the_left(picture: Picture, faces: list[Face]) -> list[tuple[Face, Floats]]:
    """Each face with its centre in the upright picture, from left to right."""
    centres = [turned_back(face.landmarks.mean(axis=0), picture, faces[0].turns) for face in faces]
    return sorted(zip(faces, centres, strict=True), key=lambda placed: tuple(placed[1]))


def _listing(picture: Picture, faces: list[Face]) -> str:
    return ", ".join(
        f"{number} ({face.box.side:.0f} px at x={x:.0f} y={y:.0f})"
        for number, (face, (x, y)) in enumerate(_from_the_left(picture, faces), 1)
    )
