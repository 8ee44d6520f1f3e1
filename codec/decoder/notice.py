"""What is shown in place of a face."""

import cv2
import numpy as np

from ...models.arrays import Picture
from ..bitstream.aspect import picture_shape

NOTICE_GREY = 40


def notice(text: str, aspect: int, size: int) -> Picture:
    height, width = picture_shape(aspect, size)
    picture, scale = np.full((height, width, 3), NOTICE_GREY, np.uint8), width / 300
    (wide, high), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    corner = ((width - wide) // 2, (height + high) // 2)
    cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, (220, 220, 220), 1, cv2.LINE_AA)
    return picture
