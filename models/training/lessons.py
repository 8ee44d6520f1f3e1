"""Portraits as the surround's coder meets them: framed, segmented, and with the face already decoded."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..analysis.placing import fit_still, noise_at, round_fit
from ..analysis.quantiser import quantise
from ..analysis.subject import take_subject, take_texture
from ..appearance.canvas import from_cells
from ..appearance.frame import TIGHT_FADE
from ..appearance.geometry import POSE, shape_qp
from ..appearance.layout import outline_mask
from ..appearance.working import WORKING_SIDE, working_face
from ..arrays import Array, Floats, Picture, Progress
from ..entropy.context_model import step_size
from ..finder import find_subject
from ..model import Model
from ..pictures import read_picture
from ..tracking.segmenter import segment
from ..tracking.window import Window, cut, portrait_window
from .progress import counted

FACE_FEATURES = 96
FACE_QPS = ((0, 0.04, 0.2, 1), (0, 8, 13, 30))  # quantiles, and the qp at each
STRAYING = 0.2  # the share of portraits that are framed loosely, as a clip's or an uncropped photo's are


def lesson_type(model: Model) -> np.dtype[np.void]:
    square = (WORKING_SIDE, WORKING_SIDE)
    return np.dtype(
        [
            ("picture", "u1", (*square, 3)),
            ("inside", "u1", square),  # 1 within the face's true outline
            ("person", "u1", square),  # in 255ths, as is the opacity
            ("opacity", "u1", square),
            ("face", "<f2", (*square, 3)),
            ("qp", "<i4"),
            ("placement", "<f4", (model.geometry.count,)),
            ("coefficients", "<f4", (FACE_FEATURES,)),
        ]
    )


def write_lessons(model: Model, paths: Sequence[Path], file: Path, fewest: int, progress: Progress | None) -> None:
    """As a NumPy file, in an order drawn by chance. Photos with no one sure and upright face are left out."""
    found = []
    for path in counted(paths, "Finding faces", progress):
        with suppress(ValueError):
            upright, landmarks = find_subject(picture := read_picture(path))
            found += [(path, landmarks)] if np.array_equal(upright, picture) else []
    if len(found) < fewest:
        raise ValueError(f"the recipe needs {fewest} faces in portraits/, not {len(found)}")
    random, partial = np.random.default_rng(0), file.with_suffix(".partial")
    lessons = np.lib.format.open_memmap(partial, "w+", lesson_type(model), (len(found),))
    for place, index in enumerate(counted(random.permutation(len(found)).tolist(), "Coding faces", progress)):
        path, landmarks = found[index]
        window = _framing(landmarks, random)
        picture, landmarks = cut(read_picture(path), window, WORKING_SIDE), window.to_cut(landmarks, WORKING_SIDE)
        lessons[place] = _lesson(model, picture, landmarks, int(np.interp(random.random(), *FACE_QPS)))
    del lessons  # an open file cannot be renamed on Windows
    partial.replace(file)


def _framing(landmarks: Floats, random: np.random.Generator) -> Window:
    window = portrait_window(landmarks)
    strays = random.random() < STRAYING
    x, y = random.normal(0, 0.06 if strays else 0.003, 2) * window.side
    zoom = random.gamma(2, 0.13) - 0.25 if strays else random.normal(0, 0.03)
    return Window(window.x + x, window.y + y, window.side * float(np.exp(min(zoom, 0.9))))


def _lesson(model: Model, picture: Picture, landmarks: Floats, qp: int) -> tuple[Array | int, ...]:
    frame, geometry, face = model.frame, model.geometry, model.face
    subject = take_subject(frame, picture, landmarks)
    fit = fit_still(frame, geometry, face, subject, noise_at(qp))
    placement = round_fit(geometry, fit, shape_qp(qp), model.geometry_tables) * step_size(shape_qp(qp))
    vertices, count = geometry.vertices(placement), face.context_model.coded_count(qp)
    expected = face.expected(placement[:-POSE], count)
    wanted = face.analyse(face.canvas.pack(take_texture(frame, subject, vertices)) - face.mean, count) - expected
    coefficients = (
        expected + quantise(face.context_model, wanted, qp, predict=model.stage_means(placement[:-POSE])).coefficients
    )
    cells = face.canvas.cells(face.mean + face.combine(coefficients))
    texture = from_cells(model.post_filter.apply(cells, qp) if model.post_filter else cells)
    painted, opacity = working_face(frame, texture, vertices, picture.shape, TIGHT_FADE)
    inside = outline_mask(landmarks, picture.shape)
    person = segment(picture, inside)
    features = np.pad(coefficients, (0, FACE_FEATURES))[:FACE_FEATURES]
    return picture, inside, np.round(person * 255), np.round(opacity * 255), painted, qp, placement, features
