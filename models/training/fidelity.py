"""The recipe of fidelity.fwm, from a folder that holds `portraits/` and `clips/`. Needs PyTorch.

python -m facewire.models.training.fidelity FOLDER
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from scipy.linalg import eigh

from ..appearance.layout import MESH
from ..archive import archive_bytes, flatten
from ..arrays import Floats, Picture
from ..clips import open_clip
from ..colour import to_planes
from ..finder import MIN_PRESENCE, faces_within, tiles
from ..pictures import read_picture
from ..tracking.alignment import PART_LANDMARKS, MeanFace
from ..tracking.embedding import Embedding, halves
from ..tracking.learnt import PATH, Learnt
from ..tracking.networks import Square, face_box, locate, locate_in_depth, view
from ..tracking.resemblance import head_levels
from ..tracking.visibility import STRIDE, Convolution, VisibilityNetwork, normalised
from .covers import degraded, with_cover

SIDE, MARGIN = 160, 1.6  # of a head's cut, in pixels and in faces
MAX_PORTRAITS = 3000  # of each source
CLIP_FPS, CLIP_FRAMES = 4, 50
HELD_BACK = "grid-"  # one studio's speakers, on whom changes of person are measured
DIMENSIONS = 128
MISFIT = 0.02  # of the tracker, in faces
RIDGE, WHITENING = 0.5, 0.4
COVERS_EACH = 3
HIDDEN, VISIBLE = 0.85, 0.2  # the cover's opacity over a part; in between, either answer will do
SUNGLASSES = 0.5  # eyes this much darker than the mouth's surroundings are no example of eyes
LAYERS = ((3, 16, 4), (16, 32, 3), (32, 48, 3), (48, 2, 2))  # inputs, outputs, kernel
EPOCHS, BATCH = 24, 128


@dataclass(frozen=True, eq=False)
class Head:
    picture: Picture
    landmarks: Floats  # with depth


def train(portraits: Sequence[Head], clips: Sequence[Sequence[Head]]) -> Learnt:
    face = mean_face(portraits)
    heads = [*portraits, *(head for clip in clips for head in clip[::3])]
    return Learnt(face, train_embedding(face, portraits, clips), train_visibility(*part_examples(face, heads)))


def read_heads(folder: Path) -> tuple[list[Head], list[list[Head]]]:
    portraits, clips = list[Head](), list[list[Head]]()
    for source in sorted(path for path in (folder / "portraits").iterdir() if path.is_dir()):
        paths = sorted(source.iterdir())
        for path in paths[:: len(paths) // MAX_PORTRAITS + 1]:
            portraits += _heads(iter([read_picture(path)]))
    for path in sorted((folder / "clips").iterdir()):
        if not path.name.startswith(HELD_BACK):
            with open_clip(path, CLIP_FPS) as clip:
                clips.append(list(_heads(islice(clip, CLIP_FRAMES))))
    return portraits, clips


def mean_face(heads: Sequence[Head]) -> MeanFace:
    points = np.mean([head.landmarks[list(MESH)] for head in heads], axis=0)
    points -= points.mean(axis=0)
    mirrored = points * (-1, 1, 1)
    points += mirrored[np.linalg.norm(points[:, None] - mirrored, axis=2).argmin(axis=1)]
    return MeanFace(points / np.ptp(points[:, 1]))


def train_embedding(face: MeanFace, portraits: Sequence[Head], clips: Sequence[Sequence[Head]]) -> Embedding:
    """The directions in which people differ most, against how one person differs within a clip or between cameras."""
    random = np.random.default_rng(0)

    def details(head: Head, spoilt: bool = False) -> Floats:
        picture, points = head.picture, head.landmarks[:, :2]
        if spoilt:
            misfit = (head.landmarks - head.landmarks.mean(axis=0)) @ random.normal(0, MISFIT, (3, 2))
            picture, points = degraded(picture, random), points + misfit
        luma = head_levels(face, picture, points)[..., 0]
        return np.stack([halves(luma), halves(np.ascontiguousarray(luma[:, ::-1]))])

    people = np.array([details(head) for head in portraits])
    takes = [np.array([details(head) for head in clip]) for clip in clips]
    cameras = (people - [details(head, spoilt=True) for head in portraits]) / 2
    within = np.concatenate([take - take.mean(axis=0) for take in takes])
    mean, directions = people.mean(axis=(0, 1)), []
    for half in (0, 1):
        between = _covariance((people - mean)[:, :, half])
        usual = _covariance(within[:, :, half]) + _covariance(cameras[:, :, half])
        usual += RIDGE * np.trace(usual) / len(usual) * np.eye(len(usual))
        ratios, vectors = eigh(between, usual, subset_by_index=(len(usual) - DIMENSIONS, len(usual) - 1))
        directions.append((vectors / ratios**WHITENING).T)
    return Embedding(mean, np.array(directions, np.float32))


def part_examples(face: MeanFace, heads: Sequence[Head]) -> tuple[Floats, Floats]:
    """Parts of bare and of covered faces, aligned as the tracker finds them; and 1 for hidden, 0, or nan."""
    random = np.random.default_rng(0)
    parts, labels = [], []
    for head in heads:
        landmarks = head.landmarks[:, :2]
        places = [np.clip(landmarks[part], 0, SIDE - 1).astype(int) for part in PART_LANDMARKS]
        centres = np.array([place.mean(axis=0) for place in places])
        bare = face.parts(to_planes(head.picture), landmarks[list(MESH)])
        brightness = bare[:, 6:-6, 6:-6, 0].mean(axis=(1, 2))
        visible = np.where(brightness[:2].max() < SUNGLASSES * bare[2, ..., 0].mean(), (np.nan, np.nan, 0), 0)
        parts.append(normalised(bare))
        labels.append(visible)
        for turn in range(COVERS_EACH):
            other = heads[int(random.integers(len(heads)))]
            picture, opacity = with_cover(head.picture, centres, other.picture, random)
            picture = degraded(picture, random)
            points = locate(picture, landmarks)[0] if not turn else landmarks + random.normal(0, 1.5, 2)
            shares = np.array([opacity[place[:, 1], place[:, 0]].mean() for place in places])
            parts.append(normalised(face.parts(to_planes(picture), points[list(MESH)])))
            labels.append(np.select([shares > HIDDEN, shares < VISIBLE], [1, visible], np.nan))
    return np.array(parts, np.float16), np.array(labels, np.float32)


def train_visibility(parts: Floats, labels: Floats) -> VisibilityNetwork:
    torch.manual_seed(0)
    known = np.isfinite(labels)
    inputs, targets = torch.from_numpy(parts[known]).permute(0, 3, 1, 2), torch.from_numpy(labels[known])
    is_mouth = torch.from_numpy(np.nonzero(known)[1] // 2)
    layers = [torch.nn.Conv2d(*layer, STRIDE) for layer in LAYERS]
    network = torch.nn.Sequential(*(step for layer in layers for step in (layer, torch.nn.ReLU())))[:-1]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=EPOCHS * -(-len(inputs) // BATCH))
    for _ in range(EPOCHS):
        for batch in torch.split(torch.randperm(len(inputs)), BATCH):
            logits = network(inputs[batch].float()).flatten(1).gather(1, is_mouth[batch, None])[:, 0]
            optimiser.zero_grad()
            torch.autograd.backward(torch.nn.functional.binary_cross_entropy_with_logits(logits, targets[batch]))
            optimiser.step()
            schedule.step()
    return VisibilityNetwork(*(Convolution(*(part.detach().numpy() for part in one.parameters())) for one in layers))


def save(trained: Learnt, path: Path = PATH) -> None:
    path.write_bytes(archive_bytes({name: array.astype(np.float16) for name, array in flatten(trained).items()}))


def _heads(frames: Iterator[Picture]) -> Iterator[Head]:
    near = None
    for frame in frames:
        if near is None and not (faces := faces_within(frame, next(tiles(frame)), [])):
            continue
        landmarks, presence = locate_in_depth(frame, faces[0].landmarks if near is None else near)
        near = landmarks[:, :2] if presence > MIN_PRESENCE else None
        if near is not None:
            box = face_box(near)
            square = Square(box.x, box.y, MARGIN * box.side, box.angle)
            placed = np.column_stack([square.to_view(near, SIDE), landmarks[:, 2] * SIDE / square.side])
            yield Head(view(frame, square, SIDE), placed.astype(np.float32))


def _covariance(differences: Floats) -> Floats:
    rows = differences.reshape(-1, differences.shape[-1]).astype(np.float32)
    return np.asarray(rows.T @ rows / len(rows), float)


if __name__ == "__main__":
    save(train(*read_heads(Path(sys.argv[1]))))
