"""A decoder's frames as a player shows them: upright RGB with square pixels, in ordinary colours."""

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from ..arrays import Array, Picture
from .tone_mapping import needs_mapping, tone_mapped

MAX_STRETCH = 4  # of non-square pixels
_UNSPECIFIED = 2  # in ITU-T H.273


class FrameConverter:
    """Every picture has the first one's shape. With `enough`, large frames are shrunk as in `read_picture`."""

    def __init__(self, track: av.VideoStream, enough: int | None) -> None:
        self._enough = enough
        self._reformatter = VideoReformatter()
        self._stretch = float(np.clip(float(track.sample_aspect_ratio or 1), 1 / MAX_STRETCH, MAX_STRETCH))
        self._is_y4m = track.container.format.name == "yuv4mpegpipe"
        self._size: tuple[int, int] | None = None
        self._rotation: int | None = None
        self._display: Array = np.eye(2)

    def __call__(self, frame: av.VideoFrame) -> Picture:
        picture = self._upright(frame, self._rgb(frame))
        self._size = self._size or (picture.shape[1], picture.shape[0])
        if picture.shape[1::-1] == self._size:
            return picture
        from PIL import Image, ImageOps

        return np.array(ImageOps.pad(Image.fromarray(picture), self._size))

    def _rgb(self, frame: av.VideoFrame) -> Picture:
        width, height = frame.width * max(self._stretch, 1), frame.height / min(self._stretch, 1)
        factor = max(min(width, height) // self._enough, 1) if self._enough else 1
        deep = needs_mapping(frame.color_trc, frame.color_primaries)
        pixels = self._reformatter.reformat(
            frame,
            round(width / factor),
            round(height / factor),
            "rgb48le" if deep else "rgb24",
            src_colorspace=Colorspace.ITU709 if self._is_untagged_hd(frame) else None,
            interpolation="AREA" if factor > 1 else None,
            threads=1,
        ).to_ndarray()
        return tone_mapped(pixels, frame.color_trc, frame.color_primaries) if deep else np.asarray(pixels, np.uint8)

    def _is_untagged_hd(self, frame: av.VideoFrame) -> bool:
        """Players take such frames for BT.709. Full-range y4m, which cannot be tagged, is BT.601 as JPEG is."""
        short, long = sorted((frame.width, frame.height))
        like_jpeg = self._is_y4m and frame.color_range == ColorRange.JPEG
        return frame.colorspace == _UNSPECIFIED and (long >= 1280 or short > 576) and not like_jpeg

    def _upright(self, frame: av.VideoFrame, picture: Picture) -> Picture:
        """The display matrix turns and may mirror, which the angle alone does not tell."""
        if frame.rotation != self._rotation:  # reading side data ties up the frame until the next garbage collection
            matrix, self._rotation = frame.side_data.get("DISPLAYMATRIX"), frame.rotation
            self._display = (
                np.eye(2) if matrix is None else np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2]
            )
        (across, turned_down), (turned_across, down) = self._display
        if abs(turned_down) > abs(across):
            picture, across, down = np.asarray(cv2.transpose(picture)), turned_across, turned_down
        if across < 0 or down < 0:
            picture = np.asarray(cv2.flip(picture, 0 if across >= 0 else 1 if down >= 0 else -1))
        return np.ascontiguousarray(picture)
