"""What a still says, in whole numbers, and its syntax."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ...models.appearance.geometry import POSE, shape_step
from ...models.appearance.layer import LIGHTING
from ...models.arrays import Integers
from ...models.inter.motion import nothing
from ...models.model import Model
from .range_coder import Coder
from .symbols import code_layer, code_plain

Region = Literal["portrait", "face"]

STEPS = range(-4, 44)
BACKDROP_OFFSETS = range(-2, 14)  # the backdrop's step, less the face's
ASPECT_ONE = 4096
MAX_K = 16383


@dataclass(eq=False)
class Portrait:
    aspect: int = 0  # 0 for a square; else the shorter side in 4096ths of the longer, negative if the picture is tall
    grey: bool = False
    step: int = 0
    k: int | None = None
    person: int | None = None  # of the model's roster
    backdrop_offset: int | None = None  # None if there is no backdrop
    placement: Integers = field(default_factory=nothing)  # shape, then pose
    face: Integers = field(default_factory=nothing)  # lighting, then texture
    backdrop: Integers = field(default_factory=nothing)


def aspect_of(height: int, width: int) -> int:
    shorter = max(round(min(height, width) / max(height, width) * ASPECT_ONE), 1) % ASPECT_ONE
    return -shorter if height > width else shorter


def picture_shape(aspect: int, size: int) -> tuple[int, int]:
    shorter = max((size * abs(aspect) + ASPECT_ONE // 2) // ASPECT_ONE, 1) if aspect else size
    return (size, shorter) if aspect < 0 else (shorter, size)


def parameter_counts(model: Model, step: int, k: int | None) -> tuple[int, int]:
    """How many shape modes and face modes are sent. The first k of both, by spread, are the appearance parameters."""
    shape, face = len(model.geometry.modes), max(model.face.priors.audible(step), LIGHTING)
    if k is None:
        return shape, face
    sizes = np.concatenate([model.geometry.sizes[:-POSE], model.face.priors.sizes[LIGHTING:]]).astype(int)
    shape = int(np.count_nonzero(np.argsort(-sizes, kind="stable")[:k] < shape))
    return shape, min(face, LIGHTING + k - shape)


def code_optional(coder: Coder, odds: int, options: range, value: int | None) -> int | None:
    if not coder.flag(odds, value is not None):
        return None
    return code_choice(coder, options, value)


def code_choice(coder: Coder, options: range, value: int | None) -> int:
    return options[coder.number(len(options), (options.start if value is None else value) - options.start)]


def code_aspect(coder: Coder, aspect: int) -> int:
    return code_optional(coder, 16, range(1 - ASPECT_ONE, ASPECT_ONE), aspect or None) or 0


def code_k(coder: Coder, k: int | None) -> int | None:
    return code_optional(coder, 32, range(MAX_K + 1), k)


def code_settings(coder: Coder, model: Model, portrait: Portrait) -> None:
    portrait.aspect = code_aspect(coder, portrait.aspect)
    portrait.grey = model.grey or coder.flag(32, portrait.grey)
    portrait.step = code_choice(coder, STEPS, portrait.step)
    portrait.k = code_k(coder, portrait.k)
    if model.roster:
        portrait.person = code_optional(coder, 2, range(len(model.roster.amounts)), portrait.person)
    if model.backdrop:
        portrait.backdrop_offset = code_optional(coder, 2, BACKDROP_OFFSETS, portrait.backdrop_offset)


def code_portrait(coder: Coder, model: Model, portrait: Portrait, done: Callable[[str], None] = lambda _: None) -> None:
    """Write the portrait, or read into an empty one. `done` is told the name of each part as it ends."""
    code_settings(coder, model, portrait)
    done("settings")
    shape_count, face_count = parameter_counts(model, portrait.step, portrait.k)
    sent, levels = model.geometry.sent(shape_count), model.geometry.levels(shape_step(portrait.step))
    portrait.placement = sized(portrait.placement, model.geometry.count)
    for name, part in (("shape", sent[:-POSE]), ("pose", sent[-POSE:])):
        portrait.placement[part] = code_plain(coder, model.plain, levels[part], portrait.placement[part])
        done(name)
    portrait.face = code_layer(coder, model.face.priors, portrait.step, sized(portrait.face, face_count))
    done("lighting and texture")
    if model.backdrop and portrait.backdrop_offset is not None:
        priors, step = model.backdrop.priors, portrait.step + portrait.backdrop_offset
        portrait.backdrop = code_layer(coder, priors, step, sized(portrait.backdrop, priors.audible(step)))
        done("backdrop")


def sized(values: Integers, count: int) -> Integers:
    """A writer's values, or the zeros that a reader starts from."""
    return values if len(values) else np.zeros(count, np.int64)
