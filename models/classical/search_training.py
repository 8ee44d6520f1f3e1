"""Learning the active appearance search's first guess and its matrices."""

from collections.abc import Sequence

import numpy as np

from ..analysis.landmark_search import GUIDES, STAGE_SIDES, Sampler, Search, Stage
from ..analysis.pyramid import close_up, placed
from ..analysis.spline import spline_weights
from ..appearance.shape import align, procrustes, similarity, to_complex, to_points
from ..arrays import Floats, Picture, Progress
from ..finder import MIN_PRESENCE
from ..tracking.networks import Square, locate
from ..training.pca import principal_modes
from ..training.photos import Photo
from ..training.progress import counted

MAX_PHOTOS = 300
SAMPLES, MAX_COPIES = 1400, 24  # displaced shapes per stage, and per photo
NEIGHBOURHOOD = 256  # values of the residual
TEXTURE_MODES = 2  # more would explain away the very misalignment that the residual should show
SHAKE = (0.012, 0.008, 0.005)  # of the face's size: each stage's random displacements
RIDGE = 3.0  # of the inputs' total variance, over the number of photos


def train_search(photos: Sequence[Photo], progress: Progress | None = None) -> Search:
    photos = photos[:: -(-len(photos) // MAX_PHOTOS)]
    reference = procrustes(np.array([photo.landmarks for photo in photos]))[0].astype(np.float32)
    patches, shapes, sightings = [], [], []
    for photo in counted(photos, "Learning the search", progress):
        picture = photo.load()
        patch, near = close_up(picture, photo.landmarks, placed(reference, STAGE_SIDES[-1]))
        patches.append(patch.copy())
        shapes.append(near)
        landmarks, presence = _track(picture, photo.landmarks, reference)
        turn, shift = similarity(photo.landmarks, near)
        sightings.append((to_points(turn * to_complex(landmarks) + shift), presence))
    truths = np.array(shapes)
    tracked, presences = (np.array(part) for part in zip(*sightings, strict=True))
    seen = presences >= min(MIN_PRESENCE, np.median(presences))
    stages: list[Stage] = []
    search = Search(reference, *_first_guess(tracked[seen], truths[seen]), stages)

    random, copies = np.random.default_rng(0), min(-(-SAMPLES // len(photos)), MAX_COPIES)
    guesses = np.where(seen[:, None, None], [search.first_guess(landmarks) for landmarks in tracked], truths)
    current = np.repeat(guesses[:, None], copies, axis=1)
    for side, shake in zip(STAGE_SIDES, SHAKE, strict=True):
        current = _shaken(current, truths, reference, shake, random)
        stage, current = _stage(Sampler(reference, side), patches, truths, current)
        stages.append(stage)
    return search


def _track(picture: Picture, landmarks: Floats, reference: Floats) -> tuple[Floats, float]:
    """The tracker's view of the annotated face, which need not be the photo's most prominent."""
    x, y = (landmarks.min(axis=0) + landmarks.max(axis=0)) / 2
    turn = similarity(reference, landmarks)[0].item()
    near = Square(x, y, 1.1 * abs(turn) * np.ptp(reference, axis=0).max(), np.angle(turn))
    return locate(picture, locate(picture, near)[0])


def _first_guess(tracked: Floats, truths: Floats) -> tuple[Floats, Floats, Floats]:
    guide_mean, guides = procrustes(tracked[:, GUIDES])
    turn, shift = similarity(tracked[:, GUIDES], guide_mean)
    targets = to_points(turn * to_complex(truths) + shift)
    mean = targets.mean(axis=0)
    inputs, outputs = (guides - guide_mean).reshape(len(guides), -1), (targets - mean).reshape(len(guides), -1)
    # Each landmark follows the tracker's around it, in poses that no photo shows too; only the rest is learnt.
    following = np.kron(spline_weights(guide_mean, mean).T, np.eye(2))
    return guide_mean, mean, following + _ridge(inputs, outputs - inputs @ following, RIDGE / len(guides))


def _shaken(shapes: Floats, truths: Floats, reference: Floats, amount: float, random: np.random.Generator) -> Floats:
    """The shapes, (photos, copies, n, 2), displaced at random in position, scale, angle and along the shape modes."""
    count = shapes.shape[:2]
    aligned = align(truths, reference)
    one, other = aligned[random.integers(len(truths), size=(2, *count))]
    growth, move = to_complex(random.normal(0, amount, (2, *count, 1, 2)))
    moves = (
        growth * to_complex(reference) + move * np.ptp(reference, axis=0).max() + 12 * amount * to_complex(one - other)
    )
    return shapes + to_points(similarity(reference, shapes)[0] * moves * random.uniform(0, 1.5, (*count, 1)))


def _stage(sampler: Sampler, patches: list[Picture], truths: Floats, shapes: Floats) -> tuple[Stage, Floats]:
    """A stage, and where it leaves the training shapes."""
    sampled = np.array(
        [sampler.textures(*pair) for pair in zip(patches, np.hstack([truths[:, None], shapes]), strict=True)]
    )
    exact, displaced = sampled[:, 0], sampled[:, 1:].reshape(-1, sampled.shape[-1])
    modes = principal_modes(exact - exact.mean(axis=0), TEXTURE_MODES)[0]
    mean = displaced.mean(axis=0)
    residuals = displaced - mean - (displaced - mean) @ modes.T @ modes
    moves = to_points(to_complex(truths[:, None] - shapes) / similarity(sampler.reference, shapes)[0])
    matrix: Floats = np.zeros((len(mean), len(sampler.shape), 2), np.float32)
    moves = moves.reshape(len(residuals), -1, 2).astype(np.float32)
    columns = np.ascontiguousarray(residuals.T)
    # Each landmark heeds only its neighbourhood: a few dozen people are too few to learn from the whole face at once.
    for index, landmark in enumerate(sampler.shape):
        distances = np.linalg.norm(sampler.places - landmark, axis=1)
        near = np.argsort(distances, kind="stable")[:NEIGHBOURHOOD]
        window = np.exp(-2 * np.square(distances[near] / distances[near].max()), dtype=np.float32)[:, None]
        matrix[near, index] = window * _ridge((window * columns[near]).T, moves[:, index], RIDGE / len(exact))
    matrix = matrix.reshape(len(mean), -1)
    matrix -= modes.T @ (modes @ matrix)  # so that it can be applied to a texture in place of its residual
    stage = Stage(sampler, mean, matrix)
    return stage, stage.corrected(shapes, displaced)


def _ridge(inputs: Floats, outputs: Floats, strength: float) -> Floats:
    gram = inputs.T @ inputs
    gram[np.diag_indices_from(gram)] += strength * np.trace(gram) + 1e-9
    return np.asarray(np.linalg.solve(gram, inputs.T @ outputs), np.float32)
