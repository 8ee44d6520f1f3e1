"""The model that both ends hold."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from os import PathLike
from pathlib import Path

from .appearance.frame import Frame
from .appearance.geometry import POSE, Geometry
from .appearance.layer import Layer
from .appearance.post_filter import Restorer
from .appearance.roster import Roster
from .archive import archive_bytes, flatten, read_archive, unflatten
from .arrays import Array, Floats
from .entropy.context_model import Tables
from .entropy.mean_predictor import Forecast, Foresight
from .inter.motion import Motion
from .validation import check_model

SHIPPED = Path(__file__).with_name("shipped.fwm")
OWN_MODEL = 0  # the number that every user's model has in a stream
SHIPPED_MODELS = {1: SHIPPED}  # by number; one that was released stays here, so that its streams go on opening
NEWEST_MODEL = max(SHIPPED_MODELS)


@dataclass(frozen=True, eq=False)
class Model:
    frame: Frame
    geometry: Geometry
    plain: Tables  # for shape and pose
    face: Layer
    grey: bool = False
    backdrop: Layer | None = None
    restorer: Restorer | None = None
    forecast: Forecast | None = None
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
    def change(self) -> Layer:
        """The layer in which a video's texture changes."""
        assert self.motion
        return self.motion.change_layer(self.face)

    def foresight(self, shape: Floats) -> Foresight | None:
        """For a face with these shape parameters."""
        return self.forecast.given(shape / self.geometry.spreads[:-POSE], self.face.spreads) if self.forecast else None

    def with_extras(self, extras: Mapping[str, Array]) -> "Model":
        return replace(self, extras=extras)


def model_bytes(model: Model) -> bytes:
    return archive_bytes(flatten(model))


def load_model(path: str | PathLike[str] | None = None) -> Model:
    """The model in a file or, with no path, the newest one that is shipped."""
    if path is None:
        return shipped_model(NEWEST_MODEL)
    with Path(path).open("rb") as file:
        try:
            model = unflatten(Model, read_archive(file))
            check_model(model)
        except ValueError as fault:
            raise ValueError(f"{path}: {fault}") from None
    return model


@cache
def shipped_model(number: int) -> Model:
    model = load_model(SHIPPED_MODELS[number])
    object.__setattr__(model, "number", number)  # not a field to copy: a changed model is the user's own
    return model
