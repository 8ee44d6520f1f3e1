"""Learning how faces move and change, from clips with landmarks. Needs PyTorch, for the scale predictor."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from ..analysis.fitting import match_points
from ..analysis.motion_search import MotionSearch, choose_blends
from ..analysis.placing import fit_still, round_fit
from ..analysis.quantiser import quantise
from ..analysis.subject import Subject, take_texture, wanted_vector
from ..appearance.canvas import Canvas
from ..appearance.frame import ShapeFreeFrame
from ..appearance.geometry import POSE, Geometry, shape_qp
from ..appearance.layer import LIGHTING, Layer
from ..appearance.layout import BROWS, EYES, LIPS, MESH
from ..arrays import Floats, Progress
from ..entropy.context_model import sizes_of, step_size
from ..inter.animation import Animation, Likeness
from ..inter.context import INTER_FEATURES, InterContext
from ..inter.frame import nothing
from ..inter.motion import Motion
from ..model import Model
from .context_model import Case, train_context_model
from .layers import coefficients_of, initial_scale_predictor, learn_context_model, round_modes
from .modes import Taper, localised, tapered_covariance
from .pca import eigenmodes
from .progress import counted
from .shapes import learn_shapes, most_visible
from .stills import CANDIDATE_SHAPE_MODES, Example, subject_of, take_textures

Clip = Sequence[Example]  # about ten frames a second

MOTION_MODES = 56
OWN_MODES = 760  # this many of the face's modes are rotated to suit changes; the others serve as they are
TAPER: Taper = ((0.3, 1e4), (0.5, 14.0), (0.2, 8.0))
STALE_SHARE = 0.25  # of a face mode's standard deviation: fine detail changes little, but the likeness has missed it
LONG_LAG = 6  # frames; the modes must also span slow changes
STILL_SHARE = 0.15  # of the variance: whole faces stand in for the speakers that the clips lack
USUAL_QP = 19
QPS = (13, 29)
PACKET_FRAMES = 10  # in the runs that imitate a lossy link
PART_LEADS = {10: 7, 30: 11, 70: 14}  # by frame: how much finer than the frames a part of the likeness is
PART_WEIGHT = 5  # in frames
ROUGHEST_ROUNDING = 0.02  # the next frame mends what rounding a mode spoils


def train_motion(
    model: Model, generous: Geometry, clips: Sequence[Clip], faces: Floats, progress: Progress | None
) -> Motion:
    """`generous` has every candidate shape mode. `faces` are vectors of whole faces."""
    draft = replace(model, motion=_draft_motion(model, generous))
    motion = _learn_motion(draft, *_watch_clips(draft, clips, progress), faces)
    return _with_scale_predictor(replace(model, motion=motion), clips, progress)


def retrain_motion(
    model: Model, portraits: Sequence[Example], clips: Sequence[Clip], progress: Progress | None = None
) -> Motion:
    """For a model whose face layer is finished. The portraits stand in for the speakers that the clips lack."""
    frame, geometry = model.frame, model.geometry
    generous = learn_shapes(np.array([portrait.landmarks for portrait in portraits]), CANDIDATE_SHAPE_MODES)[1]

    def place(subject: Subject) -> Floats:
        return match_points(frame, geometry, subject.points)

    faces = take_textures(frame, geometry, model.face.canvas, portraits, place, progress).vectors
    return train_motion(model, generous, clips, faces, progress)


def _regions(frame: ShapeFreeFrame, canvas: Canvas) -> Floats:
    """Soft masks on a vector's entries: the mouth, the eyes with their brows, and all the rest."""
    masks = []
    for names, reach in ((LIPS, 13), (EYES + BROWS, 5)):
        mask = np.zeros(frame.shape, np.float32)
        cv2.fillConvexPoly(
            mask, cv2.convexHull(frame.reference[[MESH.index(name) for name in names]].astype(np.int32)), 1
        )
        masks.append(cv2.GaussianBlur(cv2.dilate(mask, np.ones((reach, reach), np.uint8)), (0, 0), 2.5))
    masks.append(1 - masks[0] - masks[1])
    whole = canvas.pack(np.ones((*frame.shape, 3), np.float32))[0]
    return np.array([canvas.pack(np.dstack([mask] * 3))[0] / whole for mask in masks], np.float32).clip(0, 1)


def _watch_clips(model: Model, clips: Sequence[Clip], progress: Progress | None) -> tuple[list[Floats], Floats, Floats]:
    """With nothing quantised: each clip's track of parameters, the mean curvature, and the textures' changes."""
    tracks, curvatures, changes = [], [], []
    for clip in counted(clips, "Following clips", progress):
        first = subject_of(model.frame, clip[0])
        likeness = _likeness(model, first, 4)
        animation = Animation(model, likeness)
        search, track, textures = MotionSearch(animation, first), list[Floats](), [likeness.texture]
        for example in clip[1:]:
            subject = subject_of(model.frame, example)
            fit = search.fit(animation, subject, USUAL_QP)
            vertices = animation.geometry.vertices(fit.parameters)
            wanted = wanted_vector(model.frame, model.face.canvas, subject, vertices, animation.texture)
            changes.append(wanted - choose_blends(animation, wanted, USUAL_QP + 4, 1)[1])
            if len(track) % 3 == 2:
                changes.append((wanted - textures[-min(LONG_LAG, len(textures))]) * np.float32(0.7))
            textures = [*textures[-LONG_LAG:], wanted]
            animation.texture = wanted
            animation.store_reference()
            track.append(fit.parameters)
            curvatures.append(fit.curvature)
        tracks.append(np.array(track))
    return tracks, np.mean(curvatures, axis=0), np.array(changes)


def _draft_motion(model: Model, generous: Geometry) -> Motion:
    """Enough to follow clips with: every candidate shape mode, and the face's own modes as cheap changes."""
    context_model = replace(model.face.context_model, sizes=model.face.context_model.sizes - sizes_of(np.array(12.0)))
    face, regions = model.face, _regions(model.frame, model.face.canvas)
    no_modes = face.modes[:0], face.units[:0], face.parities[:0]
    return Motion(generous, np.zeros(generous.count), regions, *no_modes, np.arange(face.count), context_model)


def _learn_motion(model: Model, tracks: list[Floats], curvature: Floats, changes: Floats, faces: Floats) -> Motion:
    draft = model.motion
    assert draft
    lagged = np.concatenate([track[lag:, :-POSE] - track[:-lag, :-POSE] for track in tracks for lag in (1, LONG_LAG)])
    covariance = lagged.T @ lagged / len(lagged) + np.diag(draft.geometry.stds[:-POSE] ** 2) * 0.03
    geometry = most_visible(draft.geometry, covariance, curvature, MOTION_MODES)

    # Each track in the new parameters: the shape nearest in the curvature's own measure.
    flat = [shapes.modes.reshape(len(shapes.modes), -1).T for shapes in (draft.geometry, geometry)]
    to_draft = np.zeros((draft.geometry.count, geometry.count))
    to_draft[:-POSE, :-POSE] = np.linalg.lstsq(flat[0], flat[1])[0]
    to_draft[-POSE:, -POSE:] = np.diag(geometry.pose_units / draft.geometry.pose_units)
    from_draft = np.linalg.solve(to_draft.T @ curvature @ to_draft, to_draft.T @ curvature)
    moves = [np.diff(track @ from_draft.T, axis=0) for track in tracks]
    before, after = np.concatenate([move[:-1] for move in moves]), np.concatenate([move[1:] for move in moves])
    momentum = np.clip((before * after).sum(axis=0) / (before * before).sum(axis=0) - 0.1, 0, 0.6)
    geometry = replace(geometry, sizes=sizes_of(np.abs(after - momentum * before).mean(axis=0) * 1.2))
    return _with_change_modes(replace(draft, geometry=geometry, momentum=momentum), model.face, changes, faces)


def _with_scale_predictor(model: Model, clips: Sequence[Clip], progress: Progress | None) -> Motion:
    """Code the clips at all sorts of qps, and train the scale predictor on what the quantiser was asked."""
    random, motion = np.random.default_rng(0), model.motion
    assert motion
    cases = [
        case
        for number, clip in enumerate(counted(clips, "Coding clips", progress))
        for case in _cases(model, clip, int(random.integers(*QPS)), number % 3 > 0, random)
    ]
    shuffled = [cases[index] for index in random.permutation(len(cases))]
    return replace(motion, context_model=train_context_model(motion.context_model, shuffled, 2000))


def _cases(model: Model, clip: Clip, usual_qp: int, lossy: bool, random: np.random.Generator) -> Iterator[Case]:
    """Much as the video encoder goes about it: frames, and parts that bring the likeness to the usual look."""
    first, layer = subject_of(model.frame, clip[0]), model.inter_layer
    likeness = _likeness(model, first, usual_qp + 2 if lossy else usual_qp - 6)
    animation, usual = Animation(model, likeness), likeness.texture
    context, parts = InterContext(animation.motion, lossy), InterContext(animation.motion, afresh=True)
    search = MotionSearch(animation, first)
    for number, example in enumerate(clip[1:], 1):
        if number in PART_LEADS:
            qp = max(usual_qp - PART_LEADS[number] + int(random.integers(-1, 2)), 0)
            aim = layer.analyse(usual - likeness.texture, parts.coded_count(qp))
            case = Case(aim, qp, parts.features(qp, nothing()).astype(np.int16))
            yield from [case] * PART_WEIGHT
            part = quantise(layer.context_model, aim, qp, extra=case.extra)
            parts.note_texture(qp, part.values)
            likeness = replace(likeness, texture=likeness.texture + layer.combine(part.coefficients))
            if not lossy:
                animation.shift(layer.combine(part.coefficients))
        subject, qp = subject_of(model.frame, example), usual_qp + int(random.integers(-1, 2))
        fit = search.fit(animation, subject, qp)
        if lossy and number % PACKET_FRAMES == 0:
            animation, context = Animation(model, likeness), InterContext(animation.motion, afresh=True)
        candidate = search.propose(animation, context, subject, fit, qp)
        yield Case(candidate.coefficients, qp, context.features(qp, candidate.inter.motion).astype(np.int16))
        animation.apply(candidate.inter)
        context.note(candidate.inter)
        usual = usual + (candidate.wanted - usual) / np.float32(number)


def _with_change_modes(motion: Motion, face: Layer, changes: Floats, faces: Floats) -> Motion:
    modes, faces = face.modes * face.units[:, None], faces - face.mean
    for parity in (0, 1):  # what tells people apart most is not what changes in one of them
        known = modes[: 16 * LIGHTING][face.parities[: 16 * LIGHTING] == parity]
        faces[:, parity] -= 0.8 * faces[:, parity] @ known.T @ known
    faces *= np.sqrt(np.mean(changes**2) / np.mean(faces**2))
    samples = np.concatenate([changes, faces[: int(STILL_SHARE * len(changes))]])

    ranking = np.argsort(-np.abs(coefficients_of(modes, face.parities, samples)).mean(axis=0), kind="stable")
    busy, kept = ranking[:OWN_MODES], ranking[OWN_MODES:]
    halves = []
    for parity in (0, 1):
        span = np.linalg.qr(modes[busy[face.parities[busy] == parity]].T)[0].T
        covariance = tapered_covariance(face.canvas, samples[:, parity], TAPER, span[:0])
        halves.append(localised(eigenmodes(span @ covariance @ span.T)[0] @ span))
    own, parities = np.concatenate(halves), np.repeat(np.array([0, 1], np.uint8), [len(half) for half in halves])

    modes = np.concatenate([own, modes[kept]])
    coefficients = coefficients_of(modes, np.r_[parities, face.parities[kept]], samples)
    stds = np.abs(coefficients).mean(axis=0) * 1.4
    stds[len(own) :] = np.hypot(stds[len(own) :], STALE_SHARE * face.stds[kept])
    stds[: len(own)] = np.maximum(stds[: len(own)], np.quantile(stds[len(own) :], 0.9))
    order = np.argsort(-stds, kind="stable")
    rounded, units = round_modes(own, stds[: len(own)], ROUGHEST_ROUNDING)
    return replace(
        motion,
        modes=rounded,
        units=units,
        parities=parities,
        order=np.r_[np.arange(len(own)), len(own) + kept][order].astype(np.int16),
        context_model=learn_context_model(
            coefficients[:, order], stds[order], np.abs(modes[order]), initial_scale_predictor(INTER_FEATURES)
        ),
    )


def _likeness(model: Model, subject: Subject, qp: int) -> Likeness:
    """Much as the still encoder would make it."""
    geometry, face = model.geometry, model.face
    fit = fit_still(model.frame, geometry, face, subject)
    placement = round_fit(geometry, fit, shape_qp(qp), model.geometry_tables) * step_size(shape_qp(qp))
    vector = face.canvas.pack(take_texture(model.frame, subject, geometry.vertices(placement))) - face.mean
    coefficients = quantise(
        face.context_model, face.analyse(vector, face.context_model.coded_count(qp)), qp
    ).coefficients
    return Likeness(geometry.shape(placement), geometry.pose(placement), face.mean + face.combine(coefficients))
