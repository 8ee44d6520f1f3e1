"""RGB pictures to and from planes: full-range BT.601 Y, Cr and Cb in single precision, chroma centred on zero."""

import cv2
import numpy as np

from .arrays import Array, Floats, Picture

TO_PLANES = np.array([[0.299, 0.587, 0.114], [0.5, -0.418688, -0.081312], [-0.168736, -0.331264, 0.5]], np.float32)
TO_RGB = np.array([[1, 1.402, 0], [1, -0.714136, -0.344136], [1, 0, 1.772]], np.float32)
PLANE_SHARES = np.array([6, 1, 1]) / 8  # of a quality in decibels
PSNR_CAP = 48.0  # a grey picture's chroma has no error at all


def to_planes(picture: Picture) -> Floats:
    return np.asarray(cv2.transform(picture.astype(np.float32), TO_PLANES), np.float32)


def to_picture(planes: Array) -> Picture:
    return np.asarray(np.clip(cv2.transform(planes, TO_RGB) + 0.5, 0, 255), np.uint8)


def is_grey(planes: Floats) -> bool:
    return bool(np.mean(planes[::4, ::4, 1:] ** 2) < 0.25)


def psnr(source: Floats, decoded: Floats, where: Array) -> float:
    """Decibels over the pixels that `where` marks, weighted 6:1:1 over Y, Cr and Cb."""
    errors = np.array(cv2.mean((source - decoded) ** 2, where.astype(np.uint8))[:3])
    return float(np.minimum(10 * np.log10(255**2 / np.maximum(errors, 1e-6)), PSNR_CAP) @ PLANE_SHARES)
