"""Pictures of a model at work: its modes, and a face as it is rebuilt (thesis, 5.3)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np

from ..analysis.pyramid import halved, halvings
from ..appearance.mesh import signed_areas
from ..arrays import Floats, Picture
from .appearance import Appearance, FaceParameters
from .errors import Errors
from .warps import Size

TILE = 224
FACE_SHARE = 0.64  # of a tile, which leaves room for a mode to move the face
CAPTION = 22
DEVIATIONS = (-3, -1.5, 0, 1.5, 3)
VIDEO_FRAMES = 60
PAPER, INK, FOLDED = 255, (40, 40, 40), (220, 40, 40)
SHEET_COLUMNS = 5


def modes_sheet(model: Appearance, part: str, count: int) -> Picture:
    """One row per mode, from -3 to +3 standard deviations."""
    return np.vstack([np.hstack([_mode_tile(model, part, mode, at) for at in DEVIATIONS]) for mode in range(count)])


def modes_video(model: Appearance, part: str, count: int) -> Iterator[Picture]:
    """The modes side by side, swinging between the same limits."""
    for at in 3 * np.sin(np.linspace(0, 2 * np.pi, VIDEO_FRAMES, endpoint=False)):
        yield _grid([_mode_tile(model, part, mode, at) for mode in range(count)], min(count, SHEET_COLUMNS))


def overlay(model: Appearance, face: FaceParameters, picture: Picture) -> Picture:
    """The rebuilt face over its photo, on the photo's pyramid level that suits the model."""
    landmarks = model.landmarks_of(face)
    count = halvings(landmarks, model.frame.reference)
    return _painted_over(model, face, landmarks / 2**count, halved(picture, count))


def sweep_sheet(
    model: Appearance, faces: Mapping[int, FaceParameters], errors: Mapping[int, Errors], picture: Picture
) -> Picture:
    """The photo, the best rebuilt face over it, the two errors against k, and the face at each k."""
    size = (int(1.25 * TILE), SHEET_COLUMNS * TILE // 4)
    laid = overlay(model, faces[max(faces)], picture)
    top = [_captioned(_fitted(each, size), text) for each, text in ((picture, "original"), (laid, "rebuilt over it"))]
    plots = _plots(errors, (len(top[0]), 2 * size[1]))
    tiles = [_captioned(_face_tile(model, face), f"k = {k}") for k, face in faces.items()]
    return np.vstack([np.hstack([*top, plots]), _grid(tiles, SHEET_COLUMNS)])


def sweep_video(model: Appearance, faces: Mapping[int, FaceParameters], picture: Picture) -> Iterator[Picture]:
    for k, face in faces.items():
        yield _captioned(_fitted(overlay(model, face, picture), (480, 640)), f"k = {k}")


def marked(picture: Picture, landmarks: Floats) -> Picture:
    picture, radius = picture.copy(), max(1, round(float(np.ptp(landmarks, axis=0).max()) / 120))
    for x, y in landmarks.round().astype(int).tolist():
        cv2.circle(picture, (x, y), radius, (0, 255, 0), cv2.FILLED, cv2.LINE_AA)
    return picture


def _mode_tile(model: Appearance, part: str, mode: int, deviations: float) -> Picture:
    face = model.along_mode(part, mode, deviations)
    tile = _mesh_tile(model, face) if part == "shape" else _face_tile(model, face)
    return _captioned(tile, f"mode {mode + 1} ({getattr(model, part).percentages[mode]:.1f}%)  {deviations:+.1f} sd")


def _in_tile(model: Appearance, face: FaceParameters) -> Floats:
    """The face's landmarks, without its pose, in the middle of a tile."""
    low, high = model.frame.reference.min(axis=0), model.frame.reference.max(axis=0)
    landmarks = model.landmarks_of(replace(face, turn=1, shift=0))
    return np.asarray((landmarks - (low + high) / 2) * FACE_SHARE * TILE / (high - low).max() + TILE / 2)


def _face_tile(model: Appearance, face: FaceParameters) -> Picture:
    return _painted_over(model, face, _in_tile(model, face), _paper((TILE, TILE)))


def _mesh_tile(model: Appearance, face: FaceParameters) -> Picture:
    tile, points, triangles = _paper((TILE, TILE)), _in_tile(model, face), model.frame.triangles
    corners, folded = np.round(points * 16).astype(np.int32)[triangles], signed_areas(points, triangles) < 0
    for chosen, colour in ((~folded, INK), (folded, FOLDED)):
        cv2.polylines(tile, list(corners[chosen]), True, colour, 1, cv2.LINE_AA, 4)
    return tile


def _painted_over(model: Appearance, face: FaceParameters, landmarks: Floats, picture: Picture) -> Picture:
    picture, limit = picture.copy(), picture.shape[1::-1]
    left, top = corner = np.clip(np.floor(landmarks.min(axis=0)), 0, limit).astype(int)
    right, bottom = np.clip(np.ceil(landmarks.max(axis=0)) + 1, 0, limit).astype(int)
    window = picture[top:bottom, left:right]
    if window.size:
        painted = model.frame.paint(model.texture_of(face), landmarks - corner, window.shape[:2])
        inside = model.frame.covered(landmarks - corner, window.shape[:2])
        window[inside] = painted[inside].round()
    return picture


def curve_sheet(errors: Mapping[int, Errors], sizes: Sequence[float]) -> Picture:
    """The errors against k, and a stream's bytes at each."""
    return _plots(errors, (400, 1200), sizes)


def _plots(errors: Mapping[int, Errors], size: Size, sizes: Sequence[float] = ()) -> Picture:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    plots: dict[str, dict[str, Sequence[float]]] = {
        "texture MSE": {
            "shape-free": [each.texture_mse for each in errors.values()],
            "in the photo": [each.photo_mse for each in errors.values()],
        },
        "shape ME, pixels": {"": [each.shape_me for each in errors.values()]},
        **({"bytes of a stream": {"": sizes}} if sizes else {}),
    }
    figure = Figure(figsize=(size[1] / 100, size[0] / 100), dpi=100, layout="constrained")
    for axes, (measure, lines) in zip(figure.subplots(1, len(plots)), plots.items(), strict=True):
        for label, values in lines.items():
            axes.plot(list(errors), values, ".-", label=label)
        if len(lines) > 1:
            axes.legend()
        axes.set(title="lower is better", xlabel="parameters kept, k", ylabel=measure, ylim=(0, None))
    pixels, (width, height) = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    return _fitted(np.frombuffer(pixels, np.uint8).reshape(height, width, 4)[..., :3], size)


def _paper(size: Size) -> Picture:
    return np.full((*size, 3), PAPER, np.uint8)


def _fitted(picture: Picture, size: Size) -> Picture:
    scale = min(size[0] / picture.shape[0], size[1] / picture.shape[1])
    height, width = (max(1, int(side * scale)) for side in picture.shape[:2])
    tile, top, left = _paper(size), (size[0] - height) // 2, (size[1] - width) // 2
    tile[top : top + height, left : left + width] = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    return tile


def _captioned(tile: Picture, text: str) -> Picture:
    strip = _paper((CAPTION, tile.shape[1]))
    (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
    cv2.putText(strip, text, ((tile.shape[1] - width) // 2, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, INK, 1, cv2.LINE_AA)
    return np.vstack([tile, strip])


def _grid(tiles: list[Picture], columns: int) -> Picture:
    tiles = tiles + [_paper(tiles[0].shape[:2])] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])
