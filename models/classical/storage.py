"""The classical models, the search and the known faces as a model file's extras. What is read back is checked."""

import json
from collections.abc import Mapping

import numpy as np

from ..arrays import Array
from .annotations import FEWEST_POINTS, MAX_POINTS
from .appearance import PARTS, Appearance, Modes
from .frame import LARGEST_FACE, MARGIN, Frame
from .matching import KnownFaces
from .search import GUIDE_COUNT, STAGE_SIDES, Sampler, Search, Stage
from .warps import WARPS

Extras = Mapping[str, Array]
LARGEST_VALUE = 1e12


def appearance_arrays(model: Appearance) -> dict[str, Array]:
    arrays = {
        "frame.reference": model.frame.reference,
        "frame.triangles": model.frame.triangles.astype(np.int16),
        "frame.kind": np.array([model.frame.channels, list(WARPS).index(model.frame.warp)], np.uint8),
        "combined.shape_weights": model.shape_weights,
        "texture.lighting": model.lighting,
    }
    for part in PARTS:
        modes: Modes = getattr(model, part)
        arrays |= {f"{part}.{name}": np.atleast_1d(getattr(modes, name)) for name in Modes.__dataclass_fields__}
    return _single(arrays)


def stored_appearance(extras: Extras) -> Appearance | None:
    if "frame.reference" not in extras:
        return None
    reference = _take(extras, "frame.reference", None, 2)
    triangles, (channels, warp) = _take(extras, "frame.triangles", None, 3), _take(extras, "frame.kind", 2).astype(int)
    _require(_is_shape(reference) and reference.min() >= 0 and reference.max() <= LARGEST_FACE + 2 * MARGIN, "frame")
    _require(
        0 < len(triangles) <= 2 * len(reference) and 0 <= triangles.min() <= triangles.max() < len(reference), "mesh"
    )
    _require(channels in (1, 3) and 0 <= warp < len(WARPS), "frame")
    frame = Frame(reference, triangles.astype(int), int(channels), list(WARPS)[warp])
    shape, texture = _modes(extras, "shape", reference.size), _modes(extras, "texture", frame.length)
    combined = _modes(extras, "combined", len(shape.vectors) + len(texture.vectors))
    weights = _take(extras, "combined.shape_weights", len(shape.vectors))
    _require(weights.min() > 0, "shape weights")
    return Appearance(frame, shape, texture, combined, weights, _take(extras, "texture.lighting", 2))


def search_arrays(search: Search) -> dict[str, Array]:
    arrays = {f"search.{name}": getattr(search, name) for name in Search.__dataclass_fields__ if name != "stages"}
    for number, stage in enumerate(search.stages):
        arrays |= {f"search.{number}.mean": stage.mean, f"search.{number}.matrix": stage.matrix}
    return _single(arrays)


def stored_search(extras: Extras) -> Search | None:
    if "search.reference" not in extras:
        return None
    reference, stages = _take(extras, "search.reference", None, 2), []
    guide_mean = _take(extras, "search.guide_mean", GUIDE_COUNT, 2)
    _require(_is_shape(reference) and _is_shape(guide_mean), "search")
    for number, side in enumerate(STAGE_SIDES):
        sampler = Sampler(reference, side)
        mean = _take(extras, f"search.{number}.mean", len(sampler.places))
        stages.append(Stage(sampler, mean, _take(extras, f"search.{number}.matrix", len(mean), reference.size)))
    guess_mean = _take(extras, "search.guess_mean", *reference.shape)
    _require(_is_shape(guess_mean), "search")
    return Search(
        reference, guide_mean, guess_mean, _take(extras, "search.guess_matrix", guide_mean.size, reference.size), stages
    )


def known_arrays(known: KnownFaces) -> dict[str, Array]:
    arrays = {f"known.{name}": np.atleast_1d(getattr(known, name)) for name in ("weights", "residuals", "threshold")}
    return _single(arrays) | {"known.names": np.frombuffer(json.dumps(known.names).encode(), np.uint8)}


def stored_known(extras: Extras, model: Appearance) -> KnownFaces | None:
    if "known.names" not in extras:
        return None
    try:
        names = json.loads(extras["known.names"].tobytes())
    except (ValueError, RecursionError):
        names = None
    _require(isinstance(names, list) and all(isinstance(name, str) for name in names), "names")
    weights = _take(extras, "known.weights", len(names), len(model.texture.vectors))
    residuals = _take(extras, "known.residuals", None, model.frame.length)
    _require(len(residuals) <= len(names), "known faces")
    return KnownFaces(tuple(names), weights, residuals, float(_take(extras, "known.threshold", 1)[0]))


def _modes(extras: Extras, part: str, length: int) -> Modes:
    vectors = _take(extras, f"{part}.vectors", None, length)
    variances, (total,) = _take(extras, f"{part}.variances", len(vectors)), _take(extras, f"{part}.total", 1)
    _require(vectors.size > 0 and variances.min() > 0 and total > 0, f"{part} model")
    return Modes(_take(extras, f"{part}.mean", length), vectors, variances, float(total))


def _single(arrays: Extras) -> dict[str, Array]:
    return {name: array.astype(np.float32) if array.dtype == float else array for name, array in arrays.items()}


def _is_shape(points: Array) -> bool:
    spreads = np.linalg.eigvalsh(np.cov(points.T)) if FEWEST_POINTS <= len(points) <= MAX_POINTS else np.zeros(2)
    return bool(spreads[0] > 1e-4 * spreads[1] > 0)


def _take(extras: Extras, name: str, *shape: int | None) -> Array:
    _require(name in extras and extras[name].ndim == len(shape), name)
    array = extras[name]
    _require(all(wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)), name)
    _require(
        bool(np.isfinite(array).all() if array.dtype == np.float16 else (np.abs(array) < LARGEST_VALUE).all()), name
    )
    return array


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"the model file is damaged ({what})")
