"""The model that both ends hold."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from . import validation
from .appearance.backdrop import backdrop_features
from .appearance.frame import ShapeFreeFrame
from .appearance.geometry import POSE, Geometry
from .appearance.head_filter import HeadFilter
from .appearance.layer import Layer
from .appearance.post_filter import PostFilter
from .appearance.roster import Roster
from .archive import archive_bytes, flatten, read_archive, unflatten
from .arrays import Array, Floats, stored_as
from .entropy.context_model import ScalePredictor, Tables
from .entropy.detail_context import DETAIL_FEATURES
from .entropy.mean_predictor import MeanPredictor, StageMeans
from .inter.head_warp import HeadWarp
from .inter.motion import Motion

SHIPPED = Path(__file__).with_name("shipped.fwm")
OWN_MODEL = 0  # the number that every user's model has in a stream
SHIPPED_MODELS = {1: SHIPPED, 2: SHIPPED.with_name("shipped-2.fwm")}  # one that was released stays, for its streams
BASE = "base"  # the array that names the shipped model whose other sections a file shares
NEWEST_MODEL = max(SHIPPED_MODELS)


@dataclass(frozen=True, eq=False)
class Model:
    frame: ShapeFreeFrame
    geometry: Geometry
    geometry_tables: Tables = field(metadata=stored_as("plain"))
    face: Layer
    grey: bool = False
    backdrop: Layer | None = None
    post_filter: PostFilter | None = field(default=None, metadata=stored_as("restorer"))
    mean_predictor: MeanPredictor | None = field(default=None, metadata=stored_as("forecast"))
    backdrop_means: MeanPredictor | None = None
    detail: ScalePredictor | None = None  # of the wavelet layer over the backdrop
    head_filter: HeadFilter | None = None
    head_warp: HeadWarp | None = None
    motion: Motion | None = None
    roster: Roster | None = None
    extras: Mapping[str, Array] = field(default_factory=dict)  # for `face-model`; no stream depends on them
    number: int = field(default=OWN_MODEL, init=False)

    @cached_property
    def digest(self) -> bytes:
        """SHA-256 of everything that a stream depends on."""
        digest = hashlib.sha256()
        for name, array in sorted(flatten(self.with_extras({})).items()):
            digest.update(f"{name} {array.dtype.str} {list(array.shape)}\n".encode())
            digest.update(array.data)
        return digest.digest()

    @cached_property
    def inter_layer(self) -> Layer:
        """The layer in which a video's texture changes."""
        assert self.motion
        return self.motion.inter_layer(self.face)

    def stage_means(self, shape: Floats) -> StageMeans | None:
        """For a face with these shape parameters."""
        return (
            self.mean_predictor.given(shape / self.geometry.stds[:-POSE], self.face.stds)
            if self.mean_predictor
            else None
        )

    @property
    def face_features(self) -> int:
        """How many of the face's coefficients the backdrop is predicted from."""
        return len(self.backdrop.leads) - self.geometry.count + 2 if self.backdrop else 0

    def backdrop_prior(self, placement: Floats, face: Floats) -> tuple[Floats, StageMeans | None]:
        """Behind a face with these coefficients: the backdrop's to expect, and what each stage adds to that."""
        assert self.backdrop
        features = backdrop_features(self.geometry, placement, self.face, face, self.face_features)
        means = self.backdrop_means.given(features, self.backdrop.stds) if self.backdrop_means else None
        return self.backdrop.expected(features, self.backdrop.count), means

    def with_extras(self, extras: Mapping[str, Array]) -> "Model":
        return replace(self, extras=extras)


def model_bytes(model: Model, base: int | None = None) -> bytes:
    """With a shipped model's number as its `base`, the file holds only the sections that differ from that one's."""
    arrays = flatten(model)
    if base is None:
        return archive_bytes(arrays)
    shared = flatten(shipped_model(base))
    changed = {
        _section(name) for name in arrays | shared if not np.array_equal(arrays.get(name, ()), shared.get(name, ()))
    }
    return archive_bytes({BASE: np.array(base, "u1")} | {n: a for n, a in arrays.items() if _section(n) in changed})


def load_model(path: str | PathLike[str] | None = None) -> Model:
    """The model in a file or, with no path, the newest one that is shipped."""
    if path is None:
        return shipped_model(NEWEST_MODEL)
    with Path(path).open("rb") as file:
        try:
            arrays = _with_base(read_archive(file))
            model = unflatten(Model, arrays)
            if unknown := sorted(arrays.keys() - flatten(model).keys()):
                raise ValueError(f"the model file has a section {unknown[0]!r} of a later version: upgrade facewire")
            _validate(model)
        except ValueError as fault:
            raise ValueError(f"{path}: {fault}") from None
    return model


@cache
def shipped_model(number: int) -> Model:
    model = load_model(SHIPPED_MODELS[number])
    object.__setattr__(model, "number", number)  # not a field to copy: a changed model is the user's own
    return model


def _with_base(arrays: dict[str, Array]) -> dict[str, Array]:
    if (base := arrays.pop(BASE, None)) is None:
        return arrays
    if base.shape or base.item() not in SHIPPED_MODELS:
        raise ValueError("the model file builds on a model of a later version: upgrade facewire")
    with SHIPPED_MODELS[base.item()].open("rb") as file:
        shared, replaced = _with_base(read_archive(file)), set(map(_section, arrays))
    return {name: array for name, array in shared.items() if _section(name) not in replaced} | arrays


def _section(name: str) -> str:
    return name.partition("/")[0]


def _validate(model: Model) -> None:
    frame, geometry, face = model.frame, model.geometry, model.face
    validation.check_frame(frame)
    validation.check_geometry(geometry, frame)
    validation.check_tables(model.geometry_tables, 1)
    validation.check_layer(face, frame.shape, len(geometry.modes))
    if model.backdrop:
        validation.check_backdrop(model.backdrop, geometry)
    if model.post_filter:
        validation.check_post_filter(model.post_filter, frame)
    if model.mean_predictor:
        validation.check_mean_predictor(model.mean_predictor, face)
    if model.backdrop_means:
        validation.check_mean_predictor(model.backdrop_means, model.backdrop)
    if model.detail:
        validation.check_scale_predictor(model.detail, DETAIL_FEATURES)
    if model.head_filter:
        validation.check_head_filter(model.head_filter)
    if model.motion:
        validation.check_motion(model.motion, frame, face)
    if model.head_warp:
        validation.check_head_warp(model.head_warp, frame)
    if model.roster:
        validation.check_roster(model.roster, face)
