"""The photos of a folder, each with its landmarks. A folder may be larger than memory."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import numpy as np

from .. import pictures
from ..arrays import Floats, Picture, Progress
from ..classical import annotations
from ..finder import find_subject, turned_back
from ..folders import PHOTO_SUFFIXES, files_in
from .progress import counted

MAX_PHOTOS = 10_000
MAX_HELD_BYTES = 256 << 20  # of pixels; further photos are read again for each pass
UNREAD_ANNOTATIONS = (".xml", ".json", ".ljson", ".csv", ".txt", ".npy", ".npz", ".tps", ".tem", ".lm2")

Note = Callable[[str], None]


@dataclass(frozen=True)
class Photo:
    path: Path
    landmarks: Floats
    load: Callable[[], Picture]
    turns: int = 0  # the quarter turns anticlockwise that `load` gives the file
    has_face: bool = True

    def landmarks_in_file(self) -> Floats:
        return turned_back(self.landmarks, self.load(), -self.turns % 4) if self.turns else self.landmarks


def gather(
    folder: Path,
    *,
    only: Sequence[str] = (),
    leave_out: Sequence[str] = (),
    use_annotations: bool = True,
    note: Note = lambda text: None,
    progress: Progress | None = None,
) -> list[Photo]:
    """The photos in a folder and below it. Where any has a landmark file, those that have none are left out."""
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is not a folder")
    files = files_in(folder)
    paths = [path for path in files if path.suffix.lower() in PHOTO_SUFFIXES]
    marks = _paired(paths, [path for path in files if use_annotations and path.suffix.lower() in annotations.SUFFIXES])
    for pattern in (*only, *leave_out):
        if not any(matches(path, folder, [pattern]) for path in paths):
            raise ValueError(f"no photo in {folder} matches {pattern!r}")
    paths = [path for path in paths if matches(path, folder, only or ["*"]) and not matches(path, folder, leave_out)]
    if not paths:
        raise ValueError(f"{folder} holds no photos to use")
    if len(paths) > MAX_PHOTOS:
        raise ValueError(f"{folder} holds {len(paths):,} photos, and a model takes {MAX_PHOTOS:,} at most")

    if use_annotations and not marks and (unread := [f for f in files if f.suffix.lower() in UNREAD_ANNOTATIONS]):
        others = f", nor {len(unread) - 1} more like it" if len(unread) > 1 else ""
        note(f"{unread[0]} is not read{others}: landmark files are ASF, PTS or MAT, so the landmarks are searched for")

    photos: list[Photo] = []
    held = 0
    for path in counted(paths, "Reading photos", progress):
        if marks and path not in marks:
            note(f"left out {path}: it has no landmark file, and other photos do")
            continue
        picture = load_picture(path)
        held += picture.nbytes
        load = picture.copy if held <= MAX_HELD_BYTES else partial(load_picture, path)
        if marks:
            photos.append(Photo(path, annotations.read_landmarks(marks[path], picture.shape), load))
            count, first = len(photos[-1].landmarks), photos[0]
            if count != len(first.landmarks):
                raise ValueError(f"{marks[path]}: {count} points, where {marks[first.path]} has {len(first.landmarks)}")
        else:
            try:
                photos.append(_tracked(path, picture, load))
            except ValueError as error:
                note(f"left out {error}")
    return photos


def annotated_photo(path: Path, annotation: Path) -> Photo:
    picture = load_picture(path)
    return Photo(path, annotations.read_landmarks(annotation, picture.shape), picture.copy)


def tracked_photo(path: Path, face: int | None = None) -> Photo:
    """A photo turned upright, with the tracker's landmarks on its subject."""
    picture = load_picture(path)
    return _tracked(path, picture, picture.copy, face)


def annotation_beside(path: Path) -> Path | None:
    """The landmark file that is named like a photo."""
    suffixes = [spelling for suffix in annotations.SUFFIXES for spelling in (suffix, suffix.upper())]
    names = (path.with_name(stem + suffix) for stem in (path.stem, path.name) for suffix in suffixes)
    return next((name for name in names if name.is_file()), None)


def load_picture(path: Path) -> Picture:
    try:
        return pictures.read_picture(path)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def matches(path: Path, folder: Path, patterns: Sequence[str]) -> bool:
    """Whether a shell-style pattern fits the photo's name, with or without its extension, or its path in the folder."""
    names = (path.name, path.stem, path.relative_to(folder).as_posix())
    return any(fnmatchcase(name.lower(), pattern.lower()) for name in names for pattern in patterns)


def person_of(path: Path, folder: Path) -> str:
    """Whom a photo shows: its folder's name, or its own name up to a number (ann-2.jpg, ann (2).jpg, 07-3m.jpg)."""
    if path.parent != folder:
        return path.parent.relative_to(folder).as_posix()
    return re.split(r"(?<=.)[-_ (]+\d|(?<=[^\W\d])\d+$", path.stem)[0]


def _tracked(path: Path, picture: Picture, load: Callable[[], Picture], face: int | None = None) -> Photo:
    try:
        upright, landmarks = find_subject(picture, face)
    except ValueError as error:
        raise type(error)(f"{path}: {error}") from None
    turns = next(turns for turns in range(4) if np.array_equal(np.rot90(picture, turns), upright))
    return Photo(path, landmarks, lambda: np.ascontiguousarray(np.rot90(load(), turns)), turns)


def _paired(paths: list[Path], marks: list[Path]) -> dict[Path, Path]:
    """Each landmark file's photo: the one named like it, or else the one that it names, under any extension."""
    named: dict[tuple[Path, str], list[Path]] = {}
    for path in paths:
        for name in (path.stem, path.name):
            named.setdefault((path.parent, name.casefold()), []).append(path)
    pairs: dict[Path, Path] = {}
    for mark in marks:
        found = named.get((mark.parent, mark.stem.casefold()), [])
        if len(found) != 1:
            host = annotations.read_annotation(mark).host.casefold()
            exact, alike = (named.get((mark.parent, name), []) for name in (host, Path(host).stem))
            found = [path for path in found if path in exact] or found or exact or alike
        if not found:
            raise ValueError(f"{mark}: its photo is not beside it")
        if len(found) > 1:
            raise ValueError(f"{mark}: it could belong to {found[0].name} or {found[1].name}")
        if found[0] in pairs:
            raise ValueError(f"{found[0]} has two landmark files, {pairs[found[0]].name} and {mark.name}")
        pairs[found[0]] = mark
    return pairs
