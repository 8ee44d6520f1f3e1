"""The classical models and the known faces as a model file's extras. What is read back is checked."""

import json

import numpy as np

from ..analysis.pyramid import MARGIN
from ..arrays import Array
from ..extras import Extras, in_single_precision, is_shape, require, take
from .appearance import PARTS, Appearance, Modes
from .frame import MAX_FACE_SIDE, TextureFrame
from .matching import KnownFaces
from .warps import WARPS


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
    return in_single_precision(arrays)


def stored_appearance(extras: Extras) -> Appearance | None:
    if "frame.reference" not in extras:
        return None
    reference = take(extras, "frame.reference", None, 2)
    triangles, (channels, warp) = take(extras, "frame.triangles", None, 3), take(extras, "frame.kind", 2).astype(int)
    require(is_shape(reference) and reference.min() >= 0 and reference.max() <= MAX_FACE_SIDE + 2 * MARGIN, "frame")
    require(
        0 < len(triangles) <= 2 * len(reference) and 0 <= triangles.min() <= triangles.max() < len(reference), "mesh"
    )
    require(channels in (1, 3) and 0 <= warp < len(WARPS), "frame")
    frame = TextureFrame(reference, triangles.astype(int), int(channels), list(WARPS)[warp])
    shape, texture = _modes(extras, "shape", reference.size), _modes(extras, "texture", frame.length)
    combined = _modes(extras, "combined", len(shape.vectors) + len(texture.vectors))
    weights = take(extras, "combined.shape_weights", len(shape.vectors))
    require(weights.min() > 0, "shape weights")
    return Appearance(frame, shape, texture, combined, weights, take(extras, "texture.lighting", 2))


def known_arrays(known: KnownFaces) -> dict[str, Array]:
    arrays = {f"known.{name}": np.atleast_1d(getattr(known, name)) for name in ("weights", "residuals", "threshold")}
    return in_single_precision(arrays) | {"known.names": np.frombuffer(json.dumps(known.names).encode(), np.uint8)}


def stored_known(extras: Extras, model: Appearance) -> KnownFaces | None:
    if "known.names" not in extras:
        return None
    try:
        names = json.loads(extras["known.names"].tobytes())
    except (ValueError, RecursionError):
        names = None
    require(isinstance(names, list) and all(isinstance(name, str) for name in names), "names")
    weights = take(extras, "known.weights", len(names), len(model.texture.vectors))
    residuals = take(extras, "known.residuals", None, model.frame.length)
    require(len(residuals) <= len(names), "known faces")
    return KnownFaces(tuple(names), weights, residuals, float(take(extras, "known.threshold", 1)[0]))


def _modes(extras: Extras, part: str, length: int) -> Modes:
    vectors = take(extras, f"{part}.vectors", None, length)
    variances, (total,) = take(extras, f"{part}.variances", len(vectors)), take(extras, f"{part}.total", 1)
    require(vectors.size > 0 and variances.min() > 0 and total > 0, f"{part} model")
    return Modes(take(extras, f"{part}.mean", length), vectors, variances, float(total))
