"""How close decoded frames are to a subject's."""

import cv2
import numpy as np

from ..models.arrays import Array, Floats
from ..models.colour import psnr, to_planes
from ..models.tracking.networks import locate
from .subjects import Subject

SURROUND_WEIGHT = 0.2
SSIM_SIGMA = 1.5
SSIM_FLOORS = ((0.01 * 255) ** 2, (0.03 * 255) ** 2)  # Wang, Bovik, Sheikh and Simoncelli 2004

TITLES = {
    "face_psnr": "Face PSNR (dB)",
    "portrait_psnr": "Portrait PSNR (dB)",
    "ssim": "SSIM of the face",
    "texture_mse": "Texture MSE",
    "shape_me": "Shape ME, the landmark error (px)",
    "flicker": "Flicker (levels)",
    "identity": "Identity distance",
    "matched": "Share matched to the right person",
}


def quality(subject: Subject, decoded: Array, region: str) -> float:
    """PSNR inside the face's outline; for the portrait region, 0.8 of that and 0.2 of the PSNR outside it."""
    decibels = []
    for original, copy, mask in zip(subject.frames, decoded, subject.masks, strict=True):
        planes = to_planes(original), to_planes(copy)
        face = psnr(*planes, mask)
        decibels.append(face if region == "face" else face + SURROUND_WEIGHT * (psnr(*planes, ~mask) - face))
    return float(np.mean(decibels))


def measure(subject: Subject, decoded: Array, region: str) -> dict[str, float]:
    """Every figure but identity. All except portrait PSNR are taken inside the face's outline."""
    originals, copies, masks = _luma(subject.frames), _luma(decoded), subject.masks
    error = copies - originals
    figures = {f"{scored}_psnr": quality(subject, decoded, scored) for scored in dict.fromkeys(("face", region))}
    figures["ssim"] = float(
        np.mean([_ssim(*pair).mean(where=mask) for *pair, mask in zip(originals, copies, masks, strict=True)])
    )
    figures["texture_mse"] = float(np.mean(error[masks] ** 2))
    figures["shape_me"] = _landmark_error(subject, decoded)
    if subject.fps:
        # A steady error cannot be seen to flicker, so this is how much the error changes from frame to frame.
        figures["flicker"] = float(np.abs(np.diff(error, axis=0))[masks[1:] & masks[:-1]].mean())
    return figures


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
