"""The shipped model's recipe, from a folder that holds `portraits/` and `clips/`. Needs PyTorch."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ..analysis.placing import fit_still, round_fit
from ..analysis.subject import Subject, cut_portrait, importance
from ..appearance.frame import Frame
from ..appearance.geometry import POSE, Geometry, shape_step
from ..appearance.layer import Layer
from ..arrays import Floats, Progress
from ..clips import open_clip
from ..entropy.context_model import step_size
from ..entropy.mean_predictor import Foresight
from ..finder import find_subject
from ..model import Model
from ..pictures import SUFFIXES, read_picture
from ..tracking.tracker import Tracker
from ..tracking.window import WindowFollower
from .clips import Clip, train_motion
from .context_model import Case, train_judge
from .layers import plain_judge, plain_tables
from .mean_predictor import train_forecast
from .post_filter import Lessons, train_restorer
from .stills import (
    Example,
    Textures,
    counted,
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
HELD_BACK = 16  # one face in this many is kept from the modes, so that the judges learn from strangers
FEWEST_PORTRAITS = 200
RESTORER_UPDATES = 72000
SHAPE_STEPS, FACE_STEPS, BACKDROP_STEPS = (10, 26), (6, 29), (14, 35)
CLIP_FPS = 10
SHORTEST_CLIP, LONG_CLIP = 10, 50  # frames; a long clip is also played backwards


def train_full_model(folder: Path, progress: Progress | None = None) -> Model:
    portraits = _read_portraits(folder / "portraits", progress)
    clips = list(_read_clips(folder / "clips", progress))
    if len(portraits) < FEWEST_PORTRAITS or not clips:
        raise ValueError(
            f"{folder}: the full recipe needs {FEWEST_PORTRAITS} faces in portraits/, and a face in clips/"
        )
    frame, generous, geometry, textures = _fitted_textures(portraits, progress)
    face, lessons = _face_layer(frame, geometry, portraits, textures)
    model = _with_forecast(Model(frame, geometry, plain_tables(), face), lessons)
    model = replace(model, backdrop=_backdrop_layer(model, portraits, textures))
    motion = train_motion(model, generous, clips, textures.vectors[-DRAFT_FACES:], progress)
    return replace(model, motion=motion, restorer=train_restorer(model, lessons, RESTORER_UPDATES, progress))


def _face_layer(
    frame: Frame, geometry: Geometry, portraits: Sequence[Example], textures: Textures
) -> tuple[Layer, Lessons]:
    """The layer, and the faces in its terms for the restorer to learn from."""
    held = len(portraits) // HELD_BACK
    taught = Textures(textures.canvas, textures.placements[held:], textures.vectors[held:])
    face = learn_face(taught, FACE_MODES, plain_judge())
    shapes = textures.placements[:, :-POSE]
    expected, amounts = _amounts(face, textures.vectors, shapes)
    weights = [
        cv2.resize(importance(frame, subject_of(frame, portrait), geometry.vertices(placement)), None, fx=0.5, fy=0.5)
        for portrait, placement in zip(portraits, textures.placements, strict=True)
    ]
    return face, Lessons(textures.vectors, shapes, expected, amounts, np.array(weights, np.float16))


def _with_forecast(model: Model, lessons: Lessons) -> Model:
    """The face layer's judge is trained after it, on what it leaves to be sent."""
    held = len(lessons.shapes) // HELD_BACK
    model = replace(model, forecast=train_forecast(model, lessons.shapes[held:], lessons.amounts[held:]))
    foresights = [model.foresight(shape) for shape in lessons.shapes[:held]]
    return replace(model, face=_judged(model.face, lessons.amounts[:held], FACE_STEPS, foresights))


def _backdrop_layer(model: Model, portraits: Sequence[Example], textures: Textures) -> Layer:
    held = len(portraits) // HELD_BACK
    canvas, vectors, clues = take_backdrops(model.frame, model.geometry, model.face, portraits, textures)
    backdrop = learn_backdrop(canvas, vectors[held:], clues[held:], BACKDROP_MODES, model.face.priors.judge)
    return _judged(backdrop, _amounts(backdrop, vectors[:held], clues[:held])[1], BACKDROP_STEPS, [None] * held)


def _fitted_textures(
    portraits: Sequence[Example], progress: Progress | None
) -> tuple[Frame, Geometry, Geometry, Textures]:
    """Shapes are fitted to a draft of the texture model, which is then learned again under those shapes.

    Gives the frame, the shape model with every candidate mode, the one that is sent, and the final textures.
    """
    some = portraits[-DRAFT_FACES:]
    frame, generous, textures = first_textures(some, progress)
    draft = learn_face(textures, DRAFT_MODES, plain_judge())
    geometry = visible_geometry(frame, generous, draft, some[-FITTED_FACES:])
    random, tables = np.random.default_rng(0), plain_tables()

    def as_fitted(subject: Subject) -> Floats:
        return fit_still(frame, geometry, draft, subject).parameters

    def as_sent(subject: Subject) -> Floats:
        step = shape_step(int(random.integers(*SHAPE_STEPS)))
        return round_fit(geometry, fit_still(frame, geometry, draft, subject), step, tables) * step_size(step)

    draft = learn_face(
        take_textures(frame, geometry, textures.canvas, some, as_fitted, progress), DRAFT_MODES, plain_judge()
    )
    return frame, generous, geometry, take_textures(frame, geometry, textures.canvas, portraits, as_sent, progress)


def _amounts(layer: Layer, vectors: Floats, clues: Floats) -> tuple[Floats, Floats]:
    """For many vectors at once: the amounts that their clues lead to, and what is left to send."""
    expected = np.array([layer.expected(known, layer.count) for known in clues], np.float32)
    amounts = np.empty_like(expected)
    for parity in (0, 1):
        half = layer.parities == parity
        modes = layer.modes[half] * layer.units[half, None]
        amounts[:, half] = np.linalg.solve(modes @ modes.T, modes @ (vectors[:, parity] - layer.mean[parity]).T).T
    return expected, amounts - expected


def _judged(layer: Layer, amounts: Floats, steps: tuple[int, int], foresights: Sequence[Foresight | None]) -> Layer:
    random = np.random.default_rng(0)
    cases = [
        Case(face[: layer.priors.audible(step)] * 2 ** random.uniform(-0.2, 0.2), step, foresee=foresee)
        for _ in range(6)
        for face, step, foresee in zip(amounts, random.integers(*steps, len(amounts)).tolist(), foresights, strict=True)
    ]
    return replace(layer, priors=train_judge(layer.priors, cases))


def _read_portraits(folder: Path, progress: Progress | None) -> list[Example]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    portraits = []
    for path in counted(paths, "Finding faces", progress):
        picture = read_picture(path)
        try:
            portraits.append(Example(*cut_portrait(*find_subject(picture))))
        except ValueError:
            continue  # no one sure face
    return [portraits[index] for index in np.random.default_rng(0).permutation(len(portraits))]


def _read_clips(folder: Path, progress: Progress | None) -> Iterator[Clip]:
    for path in counted(sorted(folder.glob("*.*")), "Tracking clips", progress):
        tracker, windows, takes = Tracker(CLIP_FPS), WindowFollower(CLIP_FPS), list[list[Example]]()
        with open_clip(path, CLIP_FPS) as frames:
            for frame in frames:
                if sighting := tracker.track(frame):
                    takes += [] if sighting.continuous else [[]]
                    takes[-1].append(
                        Example(*cut_portrait(frame, sighting.landmarks, windows.follow(sighting.landmarks)))
                    )
        yield from (take for take in takes if len(take) >= SHORTEST_CLIP)
        yield from (take[::-1] for take in takes if len(take) >= LONG_CLIP)
