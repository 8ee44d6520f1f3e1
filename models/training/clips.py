"""Learning how faces move and change, from clips with landmarks. Needs PyTorch, for the judge."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ..animation import Animation, Likeness
from ..arrays import Floats, Progress
from ..canvas import Canvas
from ..following import Follower, choose_borrowings
from ..frame import Frame
from ..geometry import POSE, Geometry, shape_step
from ..layer import LIGHTING, Layer
from ..layout import BROWS, EYES, LIPS, MESH
from ..model import Model
from ..motion import HISTORY_CLUES, History, Motion
from ..placing import fit_still, round_fit
from ..priors import sizes_of, step_size
from ..quantiser import quantise
from ..subject import Subject, take_texture, wanted_vector
from .judging import Case, train_judge
from .layers import finish_layer, plain_judge
from .modes import learn_modes, lighting_modes
from .shapes import most_visible
from .stills import Example, counted, subject_of

Clip = Sequence[Example]  # about ten frames a second

MOTION_MODES = 56
CHANGE_MODES = 2200
LONG_LAG = 6  # frames; the modes must also span slow changes
STILL_SHARE = 0.15  # of the variance: whole faces stand in for the speakers that the clips lack
USUAL_STEP = 19
STEPS = (11, 28)
RESTART_ODDS = 12  # frames, in the runs that imitate a lossy link
ROUGHEST_ROUNDING = 0.02  # the next frame mends what rounding a mode spoils


def regions_of(frame: Frame, canvas: Canvas) -> Floats:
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
    return np.clip([canvas.pack(np.dstack([mask] * 3))[0] / whole for mask in masks], 0, 1).astype(np.float32)


def watch_clips(
    model: Model, draft: Motion, clips: Sequence[Clip], progress: Progress | None
) -> tuple[list[Floats], Floats, Floats]:
    """With nothing quantised: each clip's track of parameters, the mean curvature, and the textures' changes."""
    tracks, curvatures, changes = [], [], []
    for clip in counted(clips, "Following clips", progress):
        first = subject_of(model.frame, clip[0])
        likeness = _likeness(model, first, 4)
        animation = Animation(draft, None, likeness)
        follower, track, textures = Follower(model.frame, model.plain, animation, first), [], [likeness.texture]
        for example in clip[1:]:
            subject = subject_of(model.frame, example)
            fit = follower.fit(animation, subject, USUAL_STEP)
            vertices = animation.geometry.vertices(fit.parameters)
            wanted = wanted_vector(model.frame, model.face.canvas, subject, vertices, animation.texture)
            changes.append(wanted - choose_borrowings(animation, wanted, USUAL_STEP + 4, 1)[1])
            if len(track) % 3 == 2:
                changes.append((wanted - textures[-min(LONG_LAG, len(textures))]) * np.float32(0.7))
            textures = [*textures[-LONG_LAG:], wanted]
            animation.texture = wanted
            animation.remember()
            track.append(fit.parameters)
            curvatures.append(fit.curvature)
        tracks.append(np.array(track))
    return tracks, np.mean(curvatures, axis=0), np.array(changes)


def draft_motion(model: Model, generous: Geometry) -> Motion:
    """Enough to follow clips with: every candidate shape mode, and the face's own modes as cheap changes."""
    priors = replace(model.face.priors, sizes=model.face.priors.sizes - sizes_of(np.array(12.0)))
    regions = regions_of(model.frame, model.face.canvas)
    return Motion(generous, np.zeros(generous.count), regions, replace(model.face, priors=priors))


def learn_motion(
    model: Model, draft: Motion, tracks: list[Floats], curvature: Floats, changes: Floats, faces: Floats
) -> Motion:
    """`faces` are vectors of whole faces."""
    lagged = np.concatenate([track[lag:, :-POSE] - track[:-lag, :-POSE] for track in tracks for lag in (1, LONG_LAG)])
    covariance = lagged.T @ lagged / len(lagged) + np.diag(draft.geometry.spreads[:-POSE] ** 2) * 0.03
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
    return Motion(geometry, momentum, draft.regions, _learn_change(model.face, changes, faces))


def train_change_judge(model: Model, motion: Motion, clips: Sequence[Clip], progress: Progress | None) -> Motion:
    """Code the clips at all sorts of steps, and train the judge on what the quantiser was asked."""
    random, cases = np.random.default_rng(0), []
    for number, clip in enumerate(counted(clips, "Coding clips", progress)):
        usual, lossy, first = int(random.integers(*STEPS)), number % 5 == 0, subject_of(model.frame, clip[0])
        likeness = _likeness(model, first, usual - (2 if lossy else 6))
        animation, history = Animation(motion, None, likeness), History(motion)
        follower = Follower(model.frame, model.plain, animation, first)
        for example in clip[1:]:
            if lossy and random.integers(RESTART_ODDS) == 0:
                animation, history = Animation(motion, None, likeness), History(motion, afresh=True)
            subject, step = subject_of(model.frame, example), usual + int(random.integers(-1, 2))
            proposal = follower.propose(animation, history, subject, follower.fit(animation, subject, step), step)
            cases.append(Case(proposal.amounts, step, history.clues(step, proposal.change.motion).astype(np.float32)))
            animation.apply(proposal.change)
            history.note(proposal.change)
    priors = train_judge(motion.change.priors, [cases[index] for index in random.permutation(len(cases))], 2000)
    return replace(motion, change=replace(motion.change, priors=priors))


def _learn_change(face: Layer, changes: Floats, faces: Floats) -> Layer:
    lighting = lighting_modes(face.canvas, face.mean)
    coarse = face.modes[: 16 * LIGHTING] * face.units[: 16 * LIGHTING, None]
    faces = faces - face.mean
    for parity in (0, 1):  # what tells people apart most is not what changes in one of them
        known = coarse[face.parities[: len(coarse)] == parity]
        faces[:, parity] -= 0.8 * faces[:, parity] @ known.T @ known
    faces *= np.sqrt(np.mean(changes**2) / np.mean(faces**2))
    samples = np.concatenate([changes, faces[: int(STILL_SHARE * len(changes))]])
    modes, parities = learn_modes(face.canvas, samples, CHANGE_MODES, lighting)
    mean, clues, judge = np.zeros_like(face.mean), np.zeros((len(samples), 0)), plain_judge(HISTORY_CLUES)
    return finish_layer(face.canvas, mean, modes, parities, samples, clues, judge, 0, ROUGHEST_ROUNDING)


def _likeness(model: Model, subject: Subject, step: int) -> Likeness:
    """Much as the still encoder would make it."""
    geometry, face = model.geometry, model.face
    fit = fit_still(model.frame, geometry, face, subject)
    placement = round_fit(geometry, fit, shape_step(step), model.plain) * step_size(shape_step(step))
    vector = face.canvas.pack(take_texture(model.frame, subject, geometry.vertices(placement))) - face.mean
    amounts = quantise(face.priors, face.analyse(vector, face.priors.audible(step)), step).values * step_size(step)
    return Likeness(geometry.shape(placement), geometry.pose(placement), face.mean + face.combine(amounts), None)
