"""Model 1's recipe, from a folder that holds `portraits/` and `clips/`. Needs PyTorch."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ..analysis.placing import fit_still, round_fit
from ..analysis.subject import Subject, cut_portrait, importance
from ..appearance.frame import ShapeFreeFrame
from ..appearance.geometry import POSE, Geometry, shape_qp
from ..appearance.layer import Layer
from ..arrays import Floats, Progress
from ..clips import open_clip
from ..entropy.context_model import step_size
from ..entropy.mean_predictor import StageMeans
from ..finder import find_subject
from ..folders import PHOTO_SUFFIXES, VIDEO_SUFFIXES, files_in
from ..model import Model
from ..pictures import read_picture
from ..tracking.tracker import Tracker
from ..tracking.window import WindowFollower
from .clips import Clip, train_motion
from .context_model import Case, train_context_model
from .layers import initial_scale_predictor, layer_coefficients, plain_tables
from .mean_predictor import train_mean_predictor
from .post_filter import Lessons, train_post_filter
from .progress import counted
from .stills import (
    Example,
    Textures,
    first_textures,
    learn_backdrop,
    learn_face,
    subject_of,
    take_backdrops,
    take_textures,
    visible_geometry,
)

FACE_MODES, BACKDROP_MODES, DRAFT_MODES = 6400, 2000, 600
DRAFT_FACES, FITTED_FACES = 2000, 800
HELD_BACK = 16  # one face in this many is kept from the modes, so that the scale predictors learn from strangers
MIN_PORTRAITS = 200
POST_FILTER_UPDATES = 72000
SHAPE_QPS, FACE_QPS, BACKDROP_QPS = (10, 26), (6, 29), (14, 35)
CLIP_FPS = 10
SHORTEST_CLIP = 10  # frames


def train_full_model(folder: Path, progress: Progress | None = None) -> Model:
    portraits = read_portraits(files_in(folder / "portraits", PHOTO_SUFFIXES), progress)
    clips = list(read_clips(folder / "clips", progress))
    if len(portraits) < MIN_PORTRAITS or not clips:
        raise ValueError(f"{folder}: the full recipe needs {MIN_PORTRAITS} faces in portraits/, and a face in clips/")
    frame, generous, geometry, textures = _fitted_textures(portraits, progress)
    face, lessons = _face_layer(frame, geometry, portraits, textures)
    model = _with_mean_predictor(Model(frame, geometry, plain_tables(), face), lessons)
    model = replace(model, backdrop=_backdrop_layer(model, portraits, textures))
    motion = train_motion(model, generous, clips, textures.vectors[-DRAFT_FACES:], progress)
    return replace(model, motion=motion, post_filter=train_post_filter(model, lessons, POST_FILTER_UPDATES, progress))


def _face_layer(
    frame: ShapeFreeFrame, geometry: Geometry, portraits: Sequence[Example], textures: Textures
) -> tuple[Layer, Lessons]:
    """The layer, and the faces in its terms for the post-filter to learn from."""
    held = len(portraits) // HELD_BACK
    taught = Textures(textures.canvas, textures.placements[held:], textures.vectors[held:])
    face = learn_face(taught, FACE_MODES, initial_scale_predictor())
    shapes = textures.placements[:, :-POSE]
    expected, coefficients = _coefficients(face, textures.vectors, shapes)
    weights = [
        cv2.resize(importance(frame, subject_of(frame, portrait), geometry.vertices(placement)), None, fx=0.5, fy=0.5)
        for portrait, placement in zip(portraits, textures.placements, strict=True)
    ]
    return face, Lessons(textures.vectors, shapes, expected, coefficients, np.array(weights, np.float16))


def _with_mean_predictor(model: Model, lessons: Lessons) -> Model:
    """The face layer's judge is trained after it, on what it leaves to be sent."""
    held = len(lessons.shapes) // HELD_BACK
    model = replace(
        model, mean_predictor=train_mean_predictor(model, lessons.shapes[held:], lessons.coefficients[held:])
    )
    all_means = [model.stage_means(shape) for shape in lessons.shapes[:held]]
    return replace(model, face=_with_scale_predictor(model.face, lessons.coefficients[:held], FACE_QPS, all_means))


def _backdrop_layer(model: Model, portraits: Sequence[Example], textures: Textures) -> Layer:
    held = len(portraits) // HELD_BACK
    canvas, vectors, features = take_backdrops(model.frame, model.geometry, model.face, portraits, textures)
    backdrop = learn_backdrop(
        canvas, vectors[held:], features[held:], BACKDROP_MODES, model.face.context_model.scale_predictor
    )
    return _with_scale_predictor(
        backdrop, _coefficients(backdrop, vectors[:held], features[:held])[1], BACKDROP_QPS, [None] * held
    )


def _fitted_textures(
    portraits: Sequence[Example], progress: Progress | None
) -> tuple[ShapeFreeFrame, Geometry, Geometry, Textures]:
    """Shapes are fitted to a draft of the texture model, which is then learned again under those shapes.

    Gives the frame, the shape model with every candidate mode, the one that is sent, and the final textures.
    """
    some = portraits[-DRAFT_FACES:]
    frame, generous, textures = first_textures(some, progress)
    draft = learn_face(textures, DRAFT_MODES, initial_scale_predictor())
    geometry = visible_geometry(frame, generous, draft, some[-FITTED_FACES:])
    random, tables = np.random.default_rng(0), plain_tables()

    def as_fitted(subject: Subject) -> Floats:
        return fit_still(frame, geometry, draft, subject).parameters

    def as_sent(subject: Subject) -> Floats:
        qp = shape_qp(int(random.integers(*SHAPE_QPS)))
        return round_fit(geometry, fit_still(frame, geometry, draft, subject), qp, tables) * step_size(qp)

    draft = learn_face(
        take_textures(frame, geometry, textures.canvas, some, as_fitted, progress),
        DRAFT_MODES,
        initial_scale_predictor(),
    )
    return frame, generous, geometry, take_textures(frame, geometry, textures.canvas, portraits, as_sent, progress)


def _coefficients(layer: Layer, vectors: Floats, features: Floats) -> tuple[Floats, Floats]:
    """For many vectors at once: the coefficients that their features lead to, and what is left to send."""
    expected = np.array([layer.expected(known, layer.count) for known in features], np.float32)
    return expected, layer_coefficients(layer, vectors) - expected


def _with_scale_predictor(
    layer: Layer, coefficients: Floats, qps: tuple[int, int], all_means: Sequence[StageMeans | None]
) -> Layer:
    random = np.random.default_rng(0)
    cases = [
        Case(face[: layer.context_model.coded_count(qp)] * 2 ** random.uniform(-0.2, 0.2), qp, predict=predict)
        for _ in range(6)
        for face, qp, predict in zip(
            coefficients, random.integers(*qps, len(coefficients)).tolist(), all_means, strict=True
        )
    ]
    return replace(layer, context_model=train_context_model(layer.context_model, cases))


def read_portraits(paths: Sequence[Path], progress: Progress | None) -> list[Example]:
    portraits = []
    for path in counted(paths, "Finding faces", progress):
        picture = read_picture(path)
        try:
            portraits.append(Example(*cut_portrait(*find_subject(picture))))
        except ValueError:
            continue  # no one sure face
    return [portraits[index] for index in np.random.default_rng(0).permutation(len(portraits))]


def read_clips(folder: Path, progress: Progress | None) -> Iterator[Clip]:
    for path in counted(files_in(folder, VIDEO_SUFFIXES), "Tracking clips", progress):
        tracker, windows, takes = Tracker(CLIP_FPS), WindowFollower(CLIP_FPS), list[list[Example]]()
        with open_clip(path, CLIP_FPS) as frames:
            for frame in frames:
                if sighting := tracker.track(frame):
                    takes += [] if sighting.continuous else [[]]
                    takes[-1].append(
                        Example(*cut_portrait(frame, sighting.landmarks, windows.follow(sighting.landmarks)))
                    )
        yield from (take for take in takes if len(take) >= SHORTEST_CLIP)
