"""Who a decoded face looks like, to dlib's face recogniser. It is for measuring only, never for training."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ..models.arrays import Floats, Picture
from ..models.samples import packaged_file
from .subjects import Subject

CHIP_SIDE = 150
CHIP_PADDING = 0.25


def describe(subject: Subject, picture: Picture) -> list[float]:
    """The recogniser's 128 numbers for a copy of the subject's photo, aligned as the original is."""
    dlib, aligner, recogniser = _recogniser()
    corners = np.concatenate([subject.landmarks[0].min(axis=0), subject.landmarks[0].max(axis=0)])
    points = aligner(subject.frames[0], dlib.rectangle(*corners.astype(int).tolist()))
    chip = dlib.get_face_chip(np.ascontiguousarray(picture), points, CHIP_SIDE, CHIP_PADDING)
    return list(recogniser.compute_face_descriptor(chip))


@dataclass(frozen=True)
class Gallery:
    """The descriptions of the original photos and who is in each, by file name. People may be unknown."""

    descriptions: dict[str, Floats]
    people: dict[str, str]

    def match(self, name: str, description: Sequence[float]) -> dict[str, float]:
        """The distance to the original, and whether the nearest other photo shows the same person, if any does."""
        apart = {other: float(np.linalg.norm(known - description)) for other, known in self.descriptions.items()}
        figures = {"identity": apart.pop(name)}
        person = self.people.get(name)
        if person is not None and any(self.people.get(other) == person for other in apart):
            figures["matched"] = float(self.people.get(min(apart, key=apart.__getitem__)) == person)
        return figures


def people_named(subjects: Sequence[Subject], pattern: re.Pattern[str] | None) -> dict[str, str]:
    """Who is in each photo: the part of its name that the pattern matches."""
    return {subject.name: found[0] for subject in subjects if pattern and (found := pattern.search(subject.name))}


@cache
def _recogniser() -> tuple[Any, Any, Any]:
    try:
        import dlib
    except ImportError:
        raise ValueError("identity needs the package's identity extra: dlib-bin and face_recognition_models") from None
    aligner, recogniser = (
        str(packaged_file("face_recognition_models", f"{name}.dat"))
        for name in ("shape_predictor_5_face_landmarks", "dlib_face_recognition_resnet_model_v1")
    )
    return dlib, dlib.shape_predictor(aligner), dlib.face_recognition_model_v1(recogniser)
