"""Follow one person's face through a clip, and say whenever it may have become someone else's."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Picture
from ..finder import MIN_PRESENCE, SAME_PLACE, Face, faces_within, tiles
from .networks import Square, face_box, locate
from .resemblance import Glimpse, glimpse, strangeness, unchanged_share

MIN_FOLLOWED_PRESENCE = 2.0
REFIT_MOVE = 0.04  # of the face's size: beyond this the network saw it off centre, and a second look is truer
NEARBY = 3.0  # face sizes
SWEEP_SECONDS = 0.6  # the search of a whole frame for small faces is spread over this long
MIN_IN_FRAME = 0.65  # of the landmarks; with less, the rest of the face would be made up
RETURN_SECONDS = 0.6  # a face that comes back may still be half hidden, so it has this long to be recognised
PATIENCE_SECONDS = 5.0  # how long a bystander waits for the subject to come back

# Bounds on `strangeness`.
SURELY_SAME = -3.0  # strangers score more, but for about one pair in 500 from the same studio
MAX_WHILE_MOVING = 3.0  # allowed only while the picture has lately been changing fast
MAX_JUMP = 9.0  # over the worst of the last frames
MAX_DRIFT = 7.0  # from every older glimpse, which catches a dissolve
RECENT_FRAMES = 5
MEMORY_SECONDS = 0.5  # between remembered glimpses
MEMORY_GLIMPSES = 12
DRIFT_GLIMPSES = 2  # the newest ones, which a dissolve may have reached already
MIN_UNCHANGED = 0.1  # strangers in the same place share under 0.02


@dataclass(frozen=True, eq=False)
class Sighting:
    """`continuous` is false at the first sighting and whenever this may not be the person of the one before."""

    landmarks: Floats
    continuous: bool


class _Subject:
    """The person being followed: how they were last seen, and a few earlier glimpses."""

    def __init__(self, frame: Picture, landmarks: Floats, seen: Glimpse, time: float) -> None:
        self.frame, self.landmarks, self.seen, self.time = frame.copy(), landmarks, seen, time
        self._memory = deque([seen], MEMORY_GLIMPSES)
        self._remembered = time
        self._recent: deque[float] = deque(maxlen=RECENT_FRAMES)

    def accept(self, frame: Picture, landmarks: Floats, time: float, unbroken: bool) -> bool:
        """Move on to this face if it is the same person's. `unbroken`: they were in view in the frame before."""
        seen = glimpse(frame, landmarks)
        if not (unbroken and self._follows_on(frame, seen)) and not self._is_remembered(seen):
            return False
        if time - self._remembered >= MEMORY_SECONDS:
            older = list(self._memory)[:-DRIFT_GLIMPSES]
            if older and all(strangeness(old, seen) > MAX_DRIFT for old in reversed(older)):
                return False
            self._memory.append(seen)
            self._remembered = time
        self.frame, self.landmarks, self.seen, self.time = frame.copy(), landmarks, seen, time
        return True

    def had_beside(self, face: Face, frame: Picture) -> bool:
        """Whether this face was already in view, in another place, when the subject was last seen."""
        if face.box.apart(face_box(self.landmarks)) < SAME_PLACE:
            return False
        earlier, presence = locate(self.frame, face.landmarks)
        if presence < MIN_PRESENCE:
            return False
        return strangeness(glimpse(self.frame, earlier), glimpse(frame, face.landmarks)) < MAX_DRIFT

    def _follows_on(self, frame: Picture, seen: Glimpse) -> bool:
        score = strangeness(self.seen, seen)
        bound = np.clip(max(self._recent, default=np.inf) + MAX_JUMP, SURELY_SAME, MAX_WHILE_MOVING)
        if score < bound:
            self._recent.append(score)
            return True
        return unchanged_share(self.seen, frame) > MIN_UNCHANGED

    def _is_remembered(self, seen: Glimpse) -> bool:
        return any(strangeness(old, seen) < SURELY_SAME for old in (self.seen, *reversed(self._memory)))


class Tracker:
    """Takes the frames of one clip in order, `fps` to the second."""

    def __init__(self, fps: float) -> None:
        self._fps = fps
        self._count = 0
        self._subject: _Subject | None = None
        self._in_view = self._unbroken = False
        self._doubted = 0  # frames with an unrecognised face, since the subject was last seen

    def track(self, frame: Picture) -> Sighting | None:
        """The subject's face in the next frame, or None while it is out of view."""
        sighting = self._sight(frame, self._count / self._fps)
        self._in_view = sighting is not None
        self._count += 1
        if not sighting:
            return None
        self._doubted = 0
        landmarks, self._unbroken = sighting.landmarks, self._unbroken and sighting.continuous
        if ((landmarks >= 0) & (landmarks < frame.shape[1::-1])).all(axis=1).mean() < MIN_IN_FRAME:
            return None
        continuous, self._unbroken = self._unbroken, True
        return Sighting(landmarks, continuous)

    def _sight(self, frame: Picture, time: float) -> Sighting | None:
        subject = self._subject
        if subject and self._in_view:
            landmarks = _follow(frame, subject.landmarks)
            if landmarks is not None and subject.accept(frame, landmarks, time, unbroken=True):
                return Sighting(landmarks, continuous=True)
        faces = self._search(frame)
        if subject:
            for face in faces:
                is_near = face.box.apart(face_box(subject.landmarks)) < 1
                if subject.accept(frame, face.landmarks, time, unbroken=self._in_view and is_near):
                    return Sighting(face.landmarks, continuous=True)
            if time - subject.time < PATIENCE_SECONDS:
                faces = [face for face in faces if not subject.had_beside(face, frame)]
        if not faces:
            return None
        if subject and not self._in_view and time - subject.time < PATIENCE_SECONDS:
            self._doubted += 1
            if self._doubted <= RETURN_SECONDS * self._fps:
                return None
        landmarks = faces[0].landmarks
        self._subject = _Subject(frame, landmarks, glimpse(frame, landmarks), time)
        return Sighting(landmarks, continuous=False)

    def _search(self, frame: Picture) -> list[Face]:
        """Look at the whole frame and the subject's last place, and at this frame's share of the other tiles."""
        whole, *others = tiles(frame)
        turns = max(1, int(SWEEP_SECONDS * self._fps))
        squares = [whole, *others[self._count % turns :: turns]] if self._count else [whole, *others]
        if self._subject:
            box = face_box(self._subject.landmarks)
            squares.insert(0, Square(box.x, box.y, NEARBY * box.side, box.angle))
        faces: list[Face] = []
        for square in squares:
            faces = faces_within(frame, square, faces)
        return faces


def _follow(frame: Picture, earlier: Floats) -> Floats | None:
    landmarks, presence = locate(frame, earlier)
    before, after = face_box(earlier), face_box(landmarks)
    if max(before.apart(after), abs(after.side / before.side - 1)) > REFIT_MOVE:
        landmarks, presence = locate(frame, landmarks)
    return landmarks if presence > MIN_FOLLOWED_PRESENCE else None
