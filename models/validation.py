"""Checks that a model file's arrays fit together, so that a bad one is refused and not tripped over later."""

from typing import TYPE_CHECKING

import numpy as np

from .appearance.backdrop import FACE_CLUES, SIDE
from .appearance.frame import Frame
from .appearance.geometry import POSE, Geometry
from .appearance.layer import LIGHTING, Layer
from .appearance.mesh import signed_areas
from .appearance.post_filter import weight_shapes
from .arrays import Array
from .entropy.context_model import CLASS_STARTS, CLUES, LEVELS, OCTAVE, TOTAL_BITS, Priors, Tables
from .inter.motion import HISTORY_CLUES, Motion

if TYPE_CHECKING:
    from .model import Model

MAX_SIDE = 512
MAX_VERTICES = 2000
MAX_SHAPE_MODES = 256
MAX_MODES = 15000
MAX_PEOPLE = 65535
MAX_WIDTH = 256
LARGE = 1e6
SIZES = (-12 * OCTAVE, 20 * OCTAVE)


def check_model(model: "Model") -> None:
    frame, geometry, face, motion = model.frame, model.geometry, model.face, model.motion
    _check_frame(frame)
    _check_geometry(geometry, frame)
    _check_tables(model.plain, 1)
    _check_layer(face, frame.shape, len(geometry.modes))
    if model.backdrop:
        _check_layer(model.backdrop, (SIDE, SIDE), FACE_CLUES + geometry.count - 2)
    if restorer := model.restorer:
        for name, shape in weight_shapes(frame.shape).items():
            _require("restorer", name in restorer.weights)
            _fits("restorer", restorer.weights[name], "f", shape, -1e3, 1e3)
    if forecast := model.forecast:
        modes = forecast.outputs.shape[-1] if forecast.outputs.ndim else 0
        inputs = 1 + len(geometry.modes) + modes
        _fits("forecast", forecast.gates, "i", (2, range(inputs + 1), range(MAX_MODES)), -128, 127)
        _fits("forecast", forecast.outputs, "i", (inputs + forecast.gates.shape[2], range(face.count + 1)), -128, 127)
    if motion:
        _check_geometry(motion.geometry, frame)
        _check_modes(motion, len(face.canvas.places))
        count = range(LIGHTING + 1, MAX_MODES + 1)
        _fits("order of modes", motion.order, "i", (count,), 0, len(motion.modes) + face.count - 1)
        _check_priors(motion.priors, len(motion.order), HISTORY_CLUES)
        _fits("momentum", motion.momentum, "f", (motion.geometry.count,), -0.9, 0.9)
        _fits("regions", motion.regions, "f", (range(1, MAX_WIDTH), len(face.canvas.places)), 0, 1)
        _require("regions", motion.regions.dtype == np.float32)
    if roster := model.roster:
        _fits("roster", roster.amounts, "f", (range(1, MAX_PEOPLE + 1), range(1, face.count + 1)))


def _check_frame(frame: Frame) -> None:
    _fits("frame size", frame.size, "i", (2,), 8, MAX_SIDE)
    _require("frame size", not (frame.size % 8).any())
    _fits("reference shape", frame.reference, "f", (range(6, MAX_VERTICES), 2), -1, MAX_SIDE)
    vertices = len(frame.reference)
    _fits("outline", frame.outline, "i", (range(3, vertices // 2 + 1),), 0, vertices - frame.outline.size - 1)
    _fits("triangles", frame.triangles, "i", (range(1, 2 * vertices), 3), 0, vertices - 1)
    _require("triangles", signed_areas(frame.reference, frame.triangles).min() > 0)
    _require("reference shape", np.ptp(frame.reference[: frame.points], axis=0).min() > 1)
    _require("reference shape", (frame.reference <= frame.size[::-1]).all())
    _fits("margin", frame.margin, "f", frame.shape)


def _check_geometry(geometry: Geometry, frame: Frame) -> None:
    _fits("mean shape", geometry.mean, "f", frame.reference.shape, -10, 10)
    _require("mean shape", np.ptp(geometry.mean[: frame.points], axis=0).min() > 0.01)
    _fits("shape modes", geometry.modes, "f", (range(1, MAX_SHAPE_MODES), *frame.reference.shape), -10, 10)
    _fits("pose units", geometry.pose_units, "f", (POSE,), 1e-9, 1)
    _fits("shape sizes", geometry.sizes, "i", (geometry.count,), *SIZES)


def _check_tables(tables: Tables, quantisers: int) -> None:
    _fits("tables", tables.frequencies, "i", (quantisers, LEVELS, len(CLASS_STARTS)), 1, 1 << TOTAL_BITS)
    _require("tables", (tables.frequencies.sum(axis=-1) == 1 << TOTAL_BITS).all())


def _check_layer(layer: Layer, shape: tuple[int, int], leads: int) -> None:
    canvas = layer.canvas
    sheet = shape[0] * shape[1] * 3 // 4
    _fits("canvas", canvas.size, "i", (2,))
    _fits("canvas", canvas.places, "i", (range(1, sheet + 1),), 0, sheet - 1)
    _require("canvas", canvas.shape == shape and (np.diff(canvas.places) > 0).all() and canvas.luma_entries > 0)
    entries = len(canvas.places)
    _fits("canvas", canvas.gains, "f", (entries,), 1e-3, 1e3)
    _fits("canvas", canvas.sources, "i", (sheet,), 0, entries - 1)
    _fits("mean texture", layer.mean, "f", (2, entries))
    _check_modes(layer, entries)
    _require("modes", layer.count > LIGHTING and layer.mean.dtype == canvas.gains.dtype == np.float32)
    _fits("leads", layer.leads, "f", (leads, range(layer.count + 1)))
    _check_priors(layer.priors, layer.count, 0)


def _check_modes(holder: Layer | Motion, entries: int) -> None:
    modes = holder.modes
    _require("modes", modes.dtype == np.int8 and modes.shape[1:] == (entries,) and len(modes) <= MAX_MODES)
    _fits("modes", holder.units, "f", (len(modes),), 0, 1)
    _fits("modes", holder.parities, "u", (len(modes),), 0, 1)


def _check_priors(priors: Priors, count: int, extra_clues: int) -> None:
    judge = priors.judge
    _fits("sizes", priors.sizes, "i", (count,), *SIZES)
    _fits("stages", priors.stage_ends, "i", (range(1, MAX_WIDTH),), 1, count)
    _require("stages", (np.diff(priors.stage_ends) > 0).all() and priors.stage_ends[-1] == count)
    _fits("neighbours", priors.neighbours, "i", (count, range(1, MAX_WIDTH)), 0, count - 1)
    _fits("pools", priors.pools, "u", (count, 3, priors.neighbours.shape[1]), 0, 255)
    _fits("traits", priors.traits, "i", (count, 5), -(1 << 15), 1 << 15)
    inputs = CLUES + extra_clues
    for matrix in (judge.first, judge.second, judge.last):
        _fits("judge", matrix, "i", (inputs + 1, range(1, MAX_WIDTH)), -(1 << 24), 1 << 24)
        inputs = matrix.shape[1]
    _check_tables(judge.tables, 2)


def _fits(
    name: str, array: Array, kind: str, shape: tuple[int | range, ...], low: float = -LARGE, high: float = LARGE
) -> None:
    _require(name, array.dtype.kind == kind and array.ndim == len(shape))
    _require(
        name, all(n == want if isinstance(want, int) else n in want for n, want in zip(array.shape, shape, strict=True))
    )
    _require(name, not array.size or low <= float(array.min()) <= float(array.max()) <= high)


def _require(name: str, condition: object) -> None:
    if not condition:
        raise ValueError(f"the model file is not sound: see its {name}")
