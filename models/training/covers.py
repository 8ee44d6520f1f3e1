"""Random things in front of a face, and random bad cameras, for the network that tells what is hidden."""

import cv2
import numpy as np

from ..arrays import Array, Floats, Picture


def with_cover(
    picture: Picture, centres: Floats, other: Picture, random: np.random.Generator
) -> tuple[Picture, Floats]:
    """The picture with something on or near its eyes or mouth, and that thing's opacity. `other` lends textures."""
    side, (first, second, mouth) = len(picture), centres
    spacing = float(np.linalg.norm(first - second))
    target = (first, second, (first + second) / 2, mouth, mouth)[random.integers(5)] + random.normal(0, spacing / 6, 2)
    rows, columns = np.indices((side, side), np.float32)
    place = (columns + 1j * rows - complex(*target)) / spacing * np.exp(1j * random.normal(0, 0.6))
    kind = random.choice(["blob", "hand", "edge", "lenses"], p=[0.35, 0.35, 0.15, 0.15])
    cheek = picture[int(mouth[1] + first[1]) // 2, int(first[0])] * random.uniform(0.7, 1.3)
    front = _filling(cheek, other, random, 0.85 if kind == "hand" else 0.3)
    if kind == "edge":
        depth = place.imag * (1 if target[1] > first[1] + spacing / 2 else -1) + random.uniform(0.2, 0.7)
        if random.random() < 0.3:  # as when a photo is padded with its last row
            row = int(target[1] - spacing / 2.5)
            depth, front = (rows - row) / spacing, np.tile(picture[row].astype(np.float32), (side, 1, 1))
    elif kind == "lenses":
        reach = [np.hypot(columns - x, (rows - y) * random.uniform(1.1, 1.5)) / spacing for x, y in (first, second)]
        depth, front = random.uniform(0.35, 0.55) - np.minimum(*reach), front * random.uniform(0, 0.35)
    else:
        power, (wide, high) = random.uniform(1.5, 5), random.uniform((0.45, 0.35), (1.4, 0.9))
        depth = high * (1 - (np.abs(place.real / wide) ** power + np.abs(place.imag / high) ** power) ** (1 / power))
        front = front * (1 - random.uniform(0, 0.35) * np.exp(-6 * np.maximum(depth, 0)))[..., None]
    if kind == "hand" and random.random() < 0.75:
        across = (place * np.exp(1j * random.normal(0, 0.8))).imag + random.normal(0, 0.1) * place.real**2
        gaps = np.abs(np.cos(np.pi * across / random.uniform(0.22, 0.4))) ** random.uniform(2, 30)
        front = front * (1 - random.uniform(0.1, 0.6) * gaps)[..., None]
    opacity = np.clip(depth * spacing / random.uniform(0.5, 3) + 0.5, 0, 1)
    return np.asarray(np.clip(picture + opacity[..., None] * (front - picture), 0, 255), np.uint8), opacity


def degraded(picture: Picture, random: np.random.Generator) -> Picture:
    seen: Array = picture.astype(np.float32) * np.exp(random.normal(-0.1, 0.35))
    if random.random() < 0.15:
        seen[:] = seen.mean(axis=-1, keepdims=True)
    if random.random() < 0.4:
        seen = cv2.GaussianBlur(seen, (0, 0), random.uniform(0.3, 2.5), sigmaY=random.uniform(0.3, 2.0))
    seen = np.clip(seen + random.exponential(2) * random.standard_normal((*seen.shape[:2], 1), np.float32), 0, 255)
    coded = cv2.imencode(".jpg", seen.astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(25, 100))])[1]
    return np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR), np.uint8)


def _filling(skin: Floats, other: Picture, random: np.random.Generator, skin_chance: float) -> Floats:
    """Skin or any colour, unevenly lit; or a stretch of hair, clothes or wall from the rim of another portrait."""
    side = len(other)
    if random.random() < skin_chance:
        colour = skin * np.exp(random.normal(0, 0.05, 3))
    elif random.random() < 0.5:
        colour = random.uniform(0, 255) + random.normal(0, 30, 3)
    else:
        rim = np.rot90(other, int(random.integers(4)))[: side // 5, : random.integers(side // 4, side)]
        return np.asarray(np.tile(np.r_[rim, rim[::-1]], (3, 5, 1))[:side, :side], np.float32)
    cells = int(random.integers(2, 14))
    light = random.normal(1, random.exponential(0.06), (cells, cells))
    return np.asarray(cv2.resize(light, (side, side), interpolation=cv2.INTER_CUBIC)[..., None] * colour, np.float32)
