"""Follow one person's face through a clip, and say whenever it may have become someone else's."""

from collections import deque
from dataclasses import dataclass, replace

from ..appearance.layout import mesh_points
from ..arrays import Floats, Picture
from ..finder import MIN_PRESENCE, QUARTER_TURN, SAME_PLACE, SURE_PRESENCE, Face, faces_within, tiles
from .completeness import cut_off
from .cuts import is_cut
from .networks import Square, face_box, locate
from .parts import parts_of, portrait_planes
from .person import Change, Person
from .resemblance import Glimpse, differences, glimpse

MIN_FOLLOWED_PRESENCE = 2.0
REFIT_MOVE = 0.04  # of the face's size: beyond this the network saw it off centre, and a second look is truer
NEARBY = 3.0  # face sizes
SWEEP_TILES = 5  # searched in each frame besides the whole, which bounds the time of a frame with no face
MAX_CANDIDATES = 3  # faces examined in one view, which bounds the time in a crowd
MAX_ROLL = 0.75  # quarter turns; a face that leans further shows that the camera has been turned
MAX_LEAP = 0.8  # no head turns further between two frames: the landmarks have gone over to another
RETURN_SECONDS = 0.6  # a face that comes back may still be half hidden, so it has this long to be recognised
FADE_SECONDS = 2.5  # the longest wait for a dissolve to end: a likeness of the blend would be nobody's
PATIENCE_SECONDS = 5.0  # how long a bystander waits for the subject to come back
COVERED_SECONDS = 2.5  # and how long a covered face does
SAME_BYSTANDER = 0.7  # see `differences`


@dataclass(frozen=True, eq=False)
class Sighting:
    """`continuous` is false at the first sighting and whenever this may not be the person of the one before."""

    landmarks: Floats
    continuous: bool


@dataclass(frozen=True, eq=False)
class _Subject:
    """The person being followed, as they were last seen."""

    person: Person
    frame: Picture
    landmarks: Floats
    time: float

    def change(self, frame: Picture, seen: Glimpse, time: float) -> Change:
        """For a face that follows on from theirs in the frame before."""
        return self.person.follow(seen, time, self.is_cut_to(frame, seen))

    def is_cut_to(self, frame: Picture, seen: Glimpse) -> bool:
        if not self.person.is_unfamiliar(seen):
            return False
        turn = differences(self.person.last, seen)[1]
        return bool(turn > MAX_LEAP) or is_cut(self.frame, frame, face_box(self.landmarks))

    def had_beside(self, face: Face, frame: Picture) -> bool:
        """Whether this face was already in view, in another place, when the subject was last seen."""
        if face.box.apart(face_box(self.landmarks)) < SAME_PLACE:
            return False
        earlier, presence = locate(self.frame, face.landmarks)
        if presence < MIN_PRESENCE:
            return False
        return bool(differences(glimpse(self.frame, earlier), glimpse(frame, face.landmarks))[0] < SAME_BYSTANDER)


class Tracker:
    """Takes the frames of one clip in order, `fps` to the second.

    `turns` is how many quarter turns clockwise the clip lies from upright. With `fixed_shape`, it stays odd or even
    from the first frame on.
    """

    def __init__(self, fps: float, fixed_shape: bool = False) -> None:
        self._fps, self._fixed_shape = fps, fixed_shape
        self.turns = self._count = 0
        self._subject: _Subject | None = None
        self._sweep: deque[Square] = deque()
        self._sweeps = 0
        self._in_view = self._unbroken = False
        self._doubted = 0  # frames with an unrecognised face, since the subject was last seen

    def track(self, frame: Picture) -> Sighting | None:
        """The subject's face in the next frame, or None while it is out of view."""
        sighting = self._sight(frame, self._count / self._fps)
        self._in_view, is_first = sighting is not None, not self._count
        self._count += 1
        if not sighting:
            return None
        self._doubted = 0
        landmarks, self._unbroken = sighting.landmarks, self._unbroken and sighting.continuous
        roll = (face_box(landmarks).angle / QUARTER_TURN - self.turns + 2) % 4 - 2
        if abs(roll) > MAX_ROLL and (is_first or not self._fixed_shape or round(roll) % 2 == 0):
            self.turns, self._unbroken = (self.turns + round(roll)) % 4, False
        if cut_off(landmarks, frame.shape):
            return None
        continuous, self._unbroken = self._unbroken, True
        return Sighting(landmarks, continuous)

    def _sight(self, frame: Picture, time: float) -> Sighting | None:
        subject, change = self._subject, None
        if subject and self._in_view and (followed := _follow(frame, subject.landmarks)) is not None:
            change = subject.change(frame, glimpse(frame, followed), time)
            if change is Change.NONE:
                return self._seen(subject.person, frame, followed, time)
        faces = self._search(frame)
        if subject:
            for face in faces:
                seen = glimpse(frame, face.landmarks)
                is_near = self._in_view and face.box.apart(face_box(subject.landmarks)) < 1
                if is_near and change is not Change.GRADUAL:
                    change = subject.change(frame, seen, time)
                elif self._in_view and subject.is_cut_to(frame, seen):
                    continue
                if change is Change.NONE if is_near else subject.person.returns(seen, time):
                    return self._seen(subject.person, frame, face.landmarks, time)
            if time - subject.time < COVERED_SECONDS:
                faces = [face for face in faces if not _is_covered(frame, face)]
            if time - subject.time < PATIENCE_SECONDS:
                faces = [face for face in faces if not subject.had_beside(face, frame)]
                # After a cut the next person is there at once. A dissolve must first come to its end.
                if faces and (change is Change.GRADUAL or not self._in_view):
                    self._doubted += 1
                    wait = FADE_SECONDS if subject.person.is_fading else RETURN_SECONDS
                    faces = faces if self._doubted > wait * self._fps else []
        if not faces:
            return None
        landmarks = _right_way_up(frame, faces[0]).landmarks
        return self._seen(Person(glimpse(frame, landmarks), time), frame, landmarks, time)

    def _seen(self, person: Person, frame: Picture, landmarks: Floats, time: float) -> Sighting:
        continuous = self._subject is not None and self._subject.person is person
        self._subject = _Subject(person, frame.copy(), landmarks, time)
        return Sighting(landmarks, continuous)

    def _search(self, frame: Picture) -> list[Face]:
        """Look at the subject's last place and the whole frame and, unless that settles it, at the next tiles."""
        squares = [_around(face_box(self._subject.landmarks))] if self._subject else []
        faces: list[Face] = []
        for square in (*squares, next(tiles(frame, self.turns))):
            faces = faces_within(frame, square, faces, MAX_CANDIDATES)
        for _ in range(SWEEP_TILES):
            if faces and (self._in_view or not self._subject):
                break
            self._sweep = self._sweep or self._next_sweep(frame)
            faces = faces_within(frame, self._sweep.popleft(), faces, 1)
        return faces

    def _next_sweep(self, frame: Picture) -> deque[Square]:
        """The whole frame the other ways up, then its tiles: upright in every second sweep, and else by turns."""
        turns = self.turns + (0, 2, 0, 1, 0, 3)[self._sweeps % 6]
        self._sweeps += 1
        return deque([*(next(tiles(frame, self.turns + other)) for other in (2, 1, 3)), *[*tiles(frame, turns)][1:]])


def _around(box: Square, turns: int = 0) -> Square:
    return replace(box, side=NEARBY * box.side, angle=box.angle + turns * QUARTER_TURN)


def _right_way_up(frame: Picture, face: Face) -> Face:
    """A face that is upside down also passes, less surely, for an upright one."""
    box = face.box
    for turns in (2, 1, 3):
        if face.presence < SURE_PRESENCE:
            found = faces_within(frame, _around(box, turns), [face], 1)
            face = min(found, key=lambda other: other.box.apart(box))
    return face


def _is_covered(frame: Picture, face: Face) -> bool:
    """It is then most likely the subject's, behind a hand."""
    planes, landmarks = portrait_planes(frame, face.landmarks)
    return bool(parts_of(planes, mesh_points(landmarks)).covered.any())


def _follow(frame: Picture, earlier: Floats) -> Floats | None:
    landmarks, presence = locate(frame, earlier)
    before, after = face_box(earlier), face_box(landmarks)
    if max(before.apart(after), abs(after.side / before.side - 1)) > REFIT_MOVE:
        landmarks, presence = locate(frame, landmarks)
    return landmarks if presence > MIN_FOLLOWED_PRESENCE else None
