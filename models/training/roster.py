"""Teaching a model a group of people, so that new photos of them cost fewer bytes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..analysis.placing import fit_still
from ..analysis.subject import cut_portrait, take_subject, take_texture
from ..appearance.geometry import POSE
from ..appearance.roster import Roster
from ..arrays import Floats, Progress
from ..model import Model
from .photos import Photo, person_of
from .progress import counted

MODES = 1024  # finer ones hardly recur from photo to photo
BAND_EDGES = (0, 4, 16, 64, 256)  # modes within a band are taken to be equally personal
USUAL_SHARE = 0.3  # of a mode's variance that is the person's own, where no two photos of anyone tell


def people_of(photos: Sequence[Photo], folder: Path) -> dict[str, list[Photo]]:
    people: dict[str, list[Photo]] = {}
    for photo in photos:
        people.setdefault(person_of(photo.path, folder), []).append(photo)
    return people


def extended(model: Model, people: Mapping[str, Sequence[Photo]], progress: Progress | None = None) -> Model:
    """The model with a starting texture for each person: their photos' mean, as far as it is likely to recur."""
    if not people:
        raise ValueError("none of the photos shows a face")
    groups = [
        np.array([_residual(model, photo) for photo in photos])
        for photos in counted(list(people.values()), "Learning people", progress)
    ]
    share = _personal_share([group / model.face.stds[:MODES] for group in groups])
    starts = [group.mean(axis=0) * share / (share + (1 - share) / len(group)) for group in groups]
    return replace(model, roster=Roster(np.array(starts, np.float32)))


def _residual(model: Model, photo: Photo) -> Floats:
    """The coefficients that the encoder would have to send: those of the texture, less what the shape foretells."""
    frame, layer = model.frame, model.face
    subject = take_subject(frame, *cut_portrait(photo.load(), photo.landmarks))
    placement = fit_still(frame, model.geometry, layer, subject).parameters
    vector = layer.canvas.pack(take_texture(frame, subject, model.geometry.vertices(placement))) - layer.mean
    return (layer.analyse(vector, layer.count) - layer.expected(placement[:-POSE], layer.count))[:MODES]


def _personal_share(groups: Sequence[Floats]) -> Floats:
    """Per mode, the correlation between two photos of one person."""
    share = np.full(groups[0].shape[1], USUAL_SHARE)
    if several := [group for group in groups if len(group) > 1]:
        power = np.mean([np.square(group).mean(axis=0) for group in several], axis=0)
        common = power - np.mean([group.var(axis=0, ddof=1) for group in several], axis=0)
        for start, stop in pairwise([edge for edge in BAND_EDGES if edge < len(share)] + [len(share)]):
            share[start:stop] = np.clip(common[start:stop].sum() / (power[start:stop].sum() + 1e-9), 0.02, 0.9)
    return share
