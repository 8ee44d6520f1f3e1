"""The photos and clips of a folder, cut to the one framing that every codec is given."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..link.live import shots_of
from ..models.arrays import Array, Floats, Picture, Progress
from ..models.clips import open_clip
from ..models.finder import find_subject
from ..models.folders import PHOTO_SUFFIXES, VIDEO_SUFFIXES, files_in
from ..models.media.sound import Samples
from ..models.pictures import read_picture
from ..models.samples import sample_clip, sample_portrait
from ..models.tracking.tracker import Tracker
from ..models.tracking.window import WindowFollower, cut, portrait_window
from .parts import face_mask, head_mask

SIDE = 192
FPS = 10
CLIP_SECONDS = 10
CALL_SECONDS = 40
QUICK_SECONDS = 4
MIN_SECONDS = 2
MAX_LEAD_IN = 30  # seconds of a clip that are searched for its first face

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Subject:
    """The frames of one face and its landmarks in each. A photo has one frame and an `fps` of 0."""

    name: str
    frames: Array
    landmarks: Floats
    fps: int = 0
    sound: Samples | None = None

    @cached_property
    def faces(self) -> Array:
        """A mask for each frame, as are `heads` and `rests`. No pixel is in two of them."""
        return np.array([face_mask(landmarks, self.frames.shape[1:]) for landmarks in self.landmarks])

    @cached_property
    def heads(self) -> Array:
        return np.array(list(map(head_mask, self.frames, self.faces)))

    @cached_property
    def rests(self) -> Array:
        return np.asarray(~(self.faces | self.heads))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.frames.tobytes() + (b"" if self.sound is None else self.sound.tobytes())).hexdigest()

    def with_heads(self, heads: Array) -> "Subject":
        """A copy that need not run the segmenter, here or in a worker."""
        copy = replace(self)
        vars(copy)["heads"] = heads
        return copy

    def at(self, order: Array, fps: int) -> "Subject":
        """These frames of a clip, without sound."""
        taken = Subject(self.name, self.frames[order], self.landmarks[order], fps)
        return taken.with_heads(self.heads[order]) if "heads" in vars(self) else taken

    def looped(self, seconds: int, fps: int) -> "Subject":
        """A clip played forwards and backwards."""
        last = len(self.frames) - 1
        return self.at(last - np.abs(np.arange(seconds * fps) * self.fps // fps % (2 * last) - last), fps)

    def rate(self, size: float) -> float:
        """A size in bytes as the benchmarks count it: bytes for a photo, bit/s for a clip."""
        return 8 * size * self.fps / len(self.frames) if self.fps else size


@dataclass(frozen=True)
class Subjects:
    usable: list[Subject]
    left_out: list[str]  # a line for each file, with the reason


def load_photos(folder: Path | None, progress: Progress, max_count: int | None = None, every: int = 1) -> Subjects:
    paths = _files(folder, PHOTO_SUFFIXES, "photos") if folder else [sample_portrait()]
    return _load(_photo, folder, spread(paths[::every], max_count), progress)


def load_clips(
    folder: Path | None,
    progress: Progress,
    quick: bool = False,
    every: int = 1,
    max_count: int | None = None,
    seconds: int = CLIP_SECONDS,
) -> Subjects:
    """`quick` takes only the start of one clip."""
    paths = _files(folder, VIDEO_SUFFIXES, "clips") if folder else [sample_clip()]
    return _load(
        partial(_clip, seconds=QUICK_SECONDS if quick else seconds),
        folder,
        spread(paths[::every], 1 if quick else max_count),
        progress,
    )


def spread(items: Sequence[T], max_count: int | None) -> list[T]:
    """At most that many of the items, evenly spaced."""
    count = min(len(items), max_count or len(items))
    return [items[index * len(items) // count] for index in range(count)]


def _files(folder: Path, suffixes: frozenset[str], kind: str) -> list[Path]:
    paths = files_in(folder, suffixes)
    if not paths:
        raise ValueError(f"{folder} holds no {kind}")
    return paths


def _load(read: Callable[[Path, str], Subject], folder: Path | None, paths: list[Path], progress: Progress) -> Subjects:
    subjects = Subjects([], [])
    for done, path in enumerate(paths, 1):
        name = path.relative_to(folder or path.parent).as_posix().encode(errors="replace").decode()
        try:
            subjects.usable.append(read(path, name))
        except (ValueError, OSError) as error:
            subjects.left_out.append(f"{name}: {str(error).removeprefix(f'{path}: ')}")
        progress("finding faces", done, len(paths))
    if not subjects.usable:
        raise ValueError(f"nothing in {folder} can be used; {subjects.left_out[0]}")
    return subjects


def _photo(path: Path, name: str) -> Subject:
    picture, landmarks = find_subject(read_picture(path))
    if not _is_framed(picture):
        picture, landmarks = find_subject(cut(picture, portrait_window(landmarks), SIDE))
    return Subject(name, picture[None], landmarks[None])


def _clip(path: Path, name: str, seconds: int) -> Subject:
    """The first stretch that shows one person without a break."""
    tracker, follower = Tracker(FPS), WindowFollower(FPS)
    frames: list[Picture] = []
    landmarks: list[Floats] = []
    sounds: list[Samples | None] = []
    with open_clip(path, FPS) as clip:
        has_sound = clip.has_audio
    with open_clip(path, FPS, sound=has_sound) as clip:
        for frame, sound in islice(shots_of(clip), (MAX_LEAD_IN + seconds) * FPS):
            sighting = tracker.track(frame)
            if not (sighting and sighting.continuous):
                if len(frames) >= MIN_SECONDS * FPS:
                    break
                frames, landmarks, sounds, follower = [], [], [], WindowFollower(FPS)
            if sighting:
                window, framed = follower.follow(sighting.landmarks), _is_framed(frame)
                frames.append(frame if framed else cut(frame, window, SIDE))
                landmarks.append(sighting.landmarks if framed else window.to_cut(sighting.landmarks, SIDE))
                sounds.append(sound)
            if len(frames) == seconds * FPS:
                break
    if len(frames) < MIN_SECONDS * FPS:
        raise ValueError(f"no face stays in view for {MIN_SECONDS} s")
    heard = [sound for sound in sounds if sound is not None]
    return Subject(name, np.array(frames), np.array(landmarks), FPS, np.concatenate(heard) if heard else None)


def _is_framed(picture: Picture) -> bool:
    """A test set that is already cut to size is not resampled."""
    return picture.shape[:2] == (SIDE, SIDE)
