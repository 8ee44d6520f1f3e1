"""How close decoded frames are to a subject's."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np

from ..models.arrays import Array, Floats
from ..models.colour import psnr, to_planes
from ..models.tracking.networks import locate
from .subjects import Subject

PARTS = ("face_psnr", "head_psnr", "rest_psnr")
PART_WEIGHTS = {"portrait": (0.65, 0.25, 0.1), "head": (0.65 / 0.9, 0.25 / 0.9), "face": (1.0,)}
STILL_LUMA, STILL_WINDOW = 1.5, (9, 9)  # a source stands still where it changes by less, on average over the window
SSIM_SIGMA = 1.5
SSIM_FLOORS = ((0.01 * 255) ** 2, (0.03 * 255) ** 2)  # Wang, Bovik, Sheikh and Simoncelli 2004


class Metric(NamedTuple):
    title: str
    form: str
    better: Literal["higher", "lower"]


METRICS = {
    "quality": Metric("Quality (dB)", "{:.1f}", "higher"),
    "face_psnr": Metric("Face PSNR (dB)", "{:.1f}", "higher"),
    "head_psnr": Metric("Head PSNR (dB)", "{:.1f}", "higher"),
    "rest_psnr": Metric("PSNR of all else (dB)", "{:.1f}", "higher"),
    "flicker": Metric("Flicker (levels)", "{:.2f}", "lower"),
    "dists": Metric("DISTS", "{:.3f}", "lower"),
    "ssim": Metric("SSIM of the face", "{:.3f}", "higher"),
    "texture_mse": Metric("Texture MSE", "{:.0f}", "lower"),
    "shape_me": Metric("Landmark error (px)", "{:.2f}", "lower"),
    "identity": Metric("Identity distance", "{:.2f}", "lower"),
    "matched": Metric("Matched to the right person", "{:.0%}", "higher"),
}


def decibels(subject: Subject, decoded: Array, region: str) -> dict[str, float]:
    """The PSNR of each part that the region scores, as a mean over the frames, and their weighted sum."""
    weights = PART_WEIGHTS[region]
    parts: Sequence[Array] = (subject.faces,) if region == "face" else (subject.faces, subject.heads, subject.rests)
    rows = []
    for original, copy, *masks in zip(subject.frames, decoded, *parts[: len(weights)], strict=True):
        planes = to_planes(original), to_planes(copy)
        rows.append([psnr(*planes, mask) for mask in masks])
    means = np.mean(rows, axis=0)
    return {"quality": float(means @ weights), **dict(zip(PARTS, means.tolist(), strict=False))}


def quality(subject: Subject, decoded: Array, region: str) -> float:
    return decibels(subject, decoded, region)["quality"]


def measure(subject: Subject, decoded: Array, region: str) -> dict[str, float]:
    """Every figure that needs no extra."""
    originals, copies, faces = _luma(subject.frames), _luma(decoded), subject.faces
    figures = decibels(subject, decoded, region)
    figures["ssim"] = float(
        np.mean([_ssim(*pair).mean(where=face) for *pair, face in zip(originals, copies, faces, strict=True)])
    )
    figures["texture_mse"] = float(np.mean((copies - originals)[faces] ** 2))
    figures["shape_me"] = _landmark_error(subject, decoded)
    if subject.fps and region == "portrait":
        figures["flicker"] = _flicker(originals, copies, subject.rests)
    return figures


def _flicker(originals: Floats, copies: Floats, rests: Array) -> float:
    """The mean change from frame to frame, away from the head, where the source stands still."""
    moves, changes = (np.abs(np.diff(luma, axis=0)) for luma in (originals, copies))
    calm = np.array([cv2.blur(move, STILL_WINDOW) for move in moves]) < STILL_LUMA
    watched = calm & rests[1:] & rests[:-1]
    means = [change.mean(where=where) for change, where in zip(changes, watched, strict=True) if where.any()]
    return float(np.mean(means)) if means else 0.0


def _luma(frames: Array) -> Floats:
    return np.array([to_planes(frame)[..., 0] for frame in frames])


def _ssim(first: Floats, second: Floats) -> Floats:
    def local(plane: Floats) -> Floats:
        return np.asarray(cv2.GaussianBlur(plane, (11, 11), SSIM_SIGMA), np.float32)

    means = local(first), local(second)
    product, squares = means[0] * means[1], means[0] ** 2 + means[1] ** 2
    covariance, variances = local(first * second) - product, local(first**2 + second**2) - squares
    low, high = SSIM_FLOORS
    return (2 * product + low) * (2 * covariance + high) / ((squares + low) * (variances + high))


def _landmark_error(subject: Subject, decoded: Array) -> float:
    """The thesis's equation 5.2, between what the landmark network finds in each picture from the same start."""
    errors = []
    for index in range(0, len(decoded), max(subject.fps // 2, 1)):
        start = subject.landmarks[index]
        apart = locate(decoded[index], start)[0] - locate(subject.frames[index], start)[0]
        errors.append(np.linalg.norm(apart, axis=1).mean())
    return float(np.mean(errors))
