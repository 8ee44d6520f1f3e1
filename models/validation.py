"""Checks that a model file's arrays fit together, so that a bad one is refused and not tripped over later."""

import numpy as np

from .appearance.frame import ShapeFreeFrame
from .appearance.geometry import POSE, Geometry
from .appearance.head_filter import HeadFilter, head_filter_shapes
from .appearance.layer import LIGHTING, Layer
from .appearance.mesh import signed_areas
from .appearance.post_filter import PostFilter, post_filter_shapes
from .appearance.roster import Roster
from .arrays import Array
from .entropy.context_model import (
    CLASS_STARTS,
    FEATURES,
    OCTAVE,
    TABLE_COUNT,
    TOTAL_BITS,
    ContextModel,
    ScalePredictor,
    Tables,
)
from .entropy.mean_predictor import MeanPredictor
from .inter.context import INTER_FEATURES
from .inter.head_warp import GRID, HeadWarp
from .inter.motion import Motion

MAX_SIDE = 512
MAX_VERTICES = 2000
MAX_SHAPE_MODES = 256
MAX_MODES = 15000
MAX_PEOPLE = 65535
MAX_WIDTH = 256
LARGE = 1e6
SIZES = (-12 * OCTAVE, 20 * OCTAVE)


def check_frame(frame: ShapeFreeFrame) -> None:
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


def check_geometry(geometry: Geometry, frame: ShapeFreeFrame) -> None:
    _fits("mean shape", geometry.mean, "f", frame.reference.shape, -10, 10)
    _require("mean shape", np.ptp(geometry.mean[: frame.points], axis=0).min() > 0.01)
    _fits("shape modes", geometry.modes, "f", (range(1, MAX_SHAPE_MODES), *frame.reference.shape), -10, 10)
    _fits("pose units", geometry.pose_units, "f", (POSE,), 1e-9, 1)
    _fits("shape sizes", geometry.sizes, "i", (geometry.count,), *SIZES)


def check_tables(tables: Tables, quantisers: int) -> None:
    _fits("tables", tables.frequencies, "i", (quantisers, TABLE_COUNT, len(CLASS_STARTS)), 1, 1 << TOTAL_BITS)
    _require("tables", (tables.frequencies.sum(axis=-1) == 1 << TOTAL_BITS).all())


def check_layer(layer: Layer, shape: tuple[int, int], leads: int | range) -> None:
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
    _check_context_model(layer.context_model, layer.count, 0)


def check_backdrop(backdrop: Layer, geometry: Geometry) -> None:
    _fits("backdrop", backdrop.canvas.size, "i", (2,), 8, MAX_SIDE)
    side, placement = backdrop.canvas.shape[0], geometry.count - 2
    _require("backdrop", side % 4 == 0)
    check_layer(backdrop, (side, side), range(placement, placement + MAX_WIDTH))


def check_post_filter(post_filter: PostFilter, frame: ShapeFreeFrame) -> None:
    for name, shape in post_filter_shapes(frame.shape).items():
        _require("post-filter", name in post_filter.weights)
        _fits("post-filter", post_filter.weights[name], "f", shape, -1e3, 1e3)


def check_head_filter(head_filter: HeadFilter) -> None:
    shapes = head_filter_shapes()
    _require("head filter", head_filter.weights.keys() == head_filter.units.keys() == shapes.keys())
    for name, shape in shapes.items():
        _fits("head filter", head_filter.weights[name], "i", shape, -127, 127)
        _fits("head filter", head_filter.units[name], "f", shape[-1:], 0, 1)


def check_head_warp(warp: HeadWarp, frame: ShapeFreeFrame) -> None:
    _fits("head warp", warp.features, "f", (range(1, 65), frame.points, 2), -100, 100)
    _fits("head warp", warp.flows, "f", (len(warp.features), GRID, GRID, 2), -100, 100)
    _fits("head warp", warp.modes, "f", (range(1, 65), GRID, GRID, 2), -100, 100)
    _fits("head warp", warp.sizes, "i", (len(warp.modes),), -10 * OCTAVE, 10 * OCTAVE)


def check_mean_predictor(predictor: MeanPredictor, layer: Layer | None) -> None:
    _require("mean predictor", layer)
    assert layer
    gates, outputs = predictor.gates, predictor.outputs
    inputs = 1 + len(layer.leads) + (outputs.shape[-1] if outputs.ndim else 0)
    _fits("mean predictor", gates, "i", (2, range(inputs + 1), range(MAX_MODES)), -128, 127)
    _fits("mean predictor", outputs, "i", (inputs + gates.shape[2], range(layer.count + 1)), -128, 127)


def check_scale_predictor(predictor: ScalePredictor, inputs: int) -> None:
    for matrix in (predictor.first, predictor.second, predictor.last):
        _fits("scale predictor", matrix, "i", (inputs + 1, range(1, MAX_WIDTH)), -(1 << 24), 1 << 24)
        inputs = matrix.shape[1]
    check_tables(predictor.tables, 2)


def check_motion(motion: Motion, frame: ShapeFreeFrame, face: Layer) -> None:
    check_geometry(motion.geometry, frame)
    _check_modes(motion, len(face.canvas.places))
    count = range(LIGHTING + 1, MAX_MODES + 1)
    _fits("order of modes", motion.order, "i", (count,), 0, len(motion.modes) + face.count - 1)
    _check_context_model(motion.context_model, len(motion.order), INTER_FEATURES)
    _fits("momentum", motion.momentum, "f", (motion.geometry.count,), -0.9, 0.9)
    _fits("regions", motion.regions, "f", (range(1, MAX_WIDTH), len(face.canvas.places)), 0, 1)
    _require("regions", motion.regions.dtype == np.float32)


def check_roster(roster: Roster, face: Layer) -> None:
    _fits("roster", roster.coefficients, "f", (range(1, MAX_PEOPLE + 1), range(1, face.count + 1)))


def _check_modes(holder: Layer | Motion, entries: int) -> None:
    modes = holder.modes
    _require("modes", modes.dtype == np.int8 and modes.shape[1:] == (entries,) and len(modes) <= MAX_MODES)
    _fits("modes", holder.units, "f", (len(modes),), 0, 1)
    _fits("modes", holder.parities, "u", (len(modes),), 0, 1)


def _check_context_model(context_model: ContextModel, count: int, extra_features: int) -> None:
    _fits("sizes", context_model.sizes, "i", (count,), *SIZES)
    _fits("stages", context_model.stage_ends, "i", (range(1, MAX_WIDTH),), 1, count)
    _require("stages", (np.diff(context_model.stage_ends) > 0).all() and context_model.stage_ends[-1] == count)
    _fits("neighbours", context_model.neighbours, "i", (count, range(1, MAX_WIDTH)), 0, count - 1)
    _fits("pools", context_model.pools, "u", (count, 3, context_model.neighbours.shape[1]), 0, 255)
    _fits("traits", context_model.traits, "i", (count, 5), -(1 << 15), 1 << 15)
    check_scale_predictor(context_model.scale_predictor, FEATURES + extra_features)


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
