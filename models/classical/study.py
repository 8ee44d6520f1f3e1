"""Whole model files: building one from a folder's photos, and opening one for study."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.landmark_search import find_landmarks, search_arrays
from ..appearance.layout import TRACKER_POINTS, mesh_points
from ..arrays import Progress
from ..finder import NoFaceError
from ..model import Model
from ..training.photos import Photo, annotated_photo, annotation_beside, load_picture, tracked_photo
from . import storage
from .appearance import PARTS, Appearance
from .building import Recipe, build_appearance
from .from_codec import appearance_from_codec
from .matching import KnownFaces, Match, Probe, enrol, match, probe

SHARES = (25, 50, 80, 98)


def build_model(photos: Sequence[Photo], folder: Path, recipe: Recipe, progress: Progress | None = None) -> Model:
    """What the codec needs, with the classical models, the known faces and any search as its extras."""
    from ..training import Example, train_model
    from .search_training import train_search

    appearance, parameters = build_appearance([meshed(photo) for photo in photos], recipe, progress)
    names = [photo.path.relative_to(folder).as_posix() for photo in photos]
    known = enrol(appearance, names, parameters)
    extras = storage.appearance_arrays(appearance) | storage.known_arrays(known)
    del appearance
    if len(photos[0].landmarks) != TRACKER_POINTS:
        extras |= search_arrays(train_search(photos, progress))
    examples = (Example(photo.load(), photo.landmarks) for photo in photos)
    return train_model(examples, grey=recipe.grey, progress=progress).with_extras(extras)


def meshed(photo: Photo) -> Photo:
    return replace(photo, landmarks=mesh_points(photo.landmarks))


@dataclass(frozen=True)
class Study:
    """A model file, seen as the papers see it."""

    model: Model

    @cached_property
    def appearance(self) -> Appearance:
        return storage.stored_appearance(self.model.extras) or appearance_from_codec(self.model)

    @cached_property
    def known(self) -> KnownFaces:
        nobody = np.zeros((0, len(self.appearance.texture.vectors)))
        return storage.stored_known(self.model.extras, self.appearance) or enrol(self.appearance, [], nobody)

    def knowing(self, known: KnownFaces) -> Model:
        return self.model.with_extras({**self.model.extras, **storage.known_arrays(known)})

    def fitted(self, path: Path, face: int | None = None) -> Photo:
        """A photo with the model's own landmarks, as the search finds them."""
        photo = tracked_photo(path, face)
        return replace(photo, landmarks=find_landmarks(self.model, photo.load(), photo.landmarks))

    def annotated(self, path: Path) -> Photo | None:
        """A photo with the landmarks of the file beside it, if there is one in the model's layout."""
        annotation = annotation_beside(path)
        photo = annotation and annotated_photo(path, annotation)
        return photo if photo and len(mesh_points(photo.landmarks)) == self.model.frame.points else None

    def located(self, path: Path, annotation: Path | None = None, face: int | None = None) -> Photo:
        """A photo with the mesh's landmarks: from `annotation`, from a file beside it, or else from the search."""
        if annotation:
            return meshed(annotated_photo(path, annotation))
        return meshed((face is None and self.annotated(path)) or self.fitted(path, face))

    def recognised(
        self, path: Path, known: KnownFaces, annotation: Path | None = None, face: int | None = None
    ) -> tuple[Probe, Match]:
        """Any picture's place in face space, and the nearest of the known faces."""
        try:
            photo = self.located(path, annotation, face)
        except NoFaceError:
            photo = self._whole(path)
        place = probe(self.appearance, photo.load(), photo.landmarks)
        return place, match(known, place, photo.has_face)

    def _whole(self, path: Path) -> Photo:
        """A picture in which no face was found, with the mean shape stretched over it."""
        picture, reference = load_picture(path), self.appearance.frame.reference
        landmarks = reference / reference.max(axis=0) * picture.shape[1::-1]
        return Photo(path, landmarks, lambda: picture, has_face=False)

    def summary(self) -> dict[str, Any]:
        appearance = self.appearance
        frame, parts = appearance.frame, {part: getattr(appearance, part) for part in PARTS}
        stored = "frame.reference" in self.model.extras
        return {
            **{part: modes.percentages.round(4).tolist() for part, modes in parts.items()},
            "modes_needed": {
                part: {share: modes.needed_for(share) for share in SHARES} for part, modes in parts.items()
            },
            "base_bytes": {
                part: sum(array.nbytes for name, array in self.model.extras.items() if name.startswith(f"{part}."))
                for part in PARTS
            }
            if stored
            else None,
            "landmarks": len(frame.reference),
            "face_size": np.ptp(frame.reference, axis=0).round().astype(int).tolist(),
            "pixels": frame.length // frame.channels,
            "grey": self.model.grey,
            "warp": frame.warp,
            "known_faces": len(self.known.names),
            "codec_modes": {"shape": len(self.model.geometry.modes), "texture": self.model.face.count},
        }
