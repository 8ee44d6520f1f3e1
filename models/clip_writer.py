"""RGB frames to a video file, one frame at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from typing import BinaryIO

import cv2
import numpy as np

from .arrays import Picture

Write = Callable[[Picture], None]


@dataclass(frozen=True)
class _Format:
    container: str
    codec: str
    options: dict[str, str]


_H264 = ("libx264", {"crf": "16", "preset": "veryfast"})
_FORMATS = {
    ".mp4": _Format("mp4", *_H264),
    ".mov": _Format("mov", *_H264),
    ".mkv": _Format("matroska", *_H264),
    ".webm": _Format("webm", "libvpx-vp9", {"crf": "20", "b": "0", "deadline": "realtime", "cpu-used": "6"}),
}
CLIP_SUFFIXES = (*_FORMATS, ".y4m")


@contextmanager
def clip_writer(file: BinaryIO, suffix: str, fps: float, comment: str | None = None) -> Iterator[Write]:
    """Give a function that appends a frame to a clip of the format that `suffix` names."""
    suffix, rate = suffix.lower(), Fraction(fps).limit_denominator(1001)
    if suffix not in CLIP_SUFFIXES:
        raise ValueError(f"a video cannot be saved as '{suffix}': use {', '.join(CLIP_SUFFIXES)}")
    if suffix == ".y4m":
        yield _y4m_writer(file, rate, comment)
    else:
        with _ffmpeg_writer(file, _FORMATS[suffix], rate, comment) as write:
            yield write


def _y4m_writer(file: BinaryIO, rate: Fraction, comment: str | None) -> Write:
    """Full-range 4:4:4, which is within a level of the RGB. FFmpeg's own writer has no place for a comment."""
    started = False

    def write(picture: Picture) -> None:
        nonlocal started
        if not started:
            height, width = picture.shape[:2]
            fields = f"W{width} H{height} F{rate.numerator}:{rate.denominator} Ip A1:1 C444 XCOLORRANGE=FULL"
            note = f" XCOMMENT={comment.split()[0]}" if comment else ""  # readers refuse a long header
            file.write(f"YUV4MPEG2 {fields}{note}\n".encode())
            started = True
        luma, red, blue = cv2.split(cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb))
        file.write(b"FRAME\n" + np.stack([luma, blue, red]).tobytes())
        file.flush()

    return write


@contextmanager
def _ffmpeg_writer(file: BinaryIO, kind: _Format, rate: Fraction, comment: str | None) -> Iterator[Write]:
    import av
    from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

    reformatter = VideoReformatter()
    options = {} if file.seekable() else {"movflags": "frag_keyframe+empty_moov"}
    with av.open(file, "w", format=kind.container, options=options) as container:
        if comment:
            container.metadata["comment"] = comment
        stream = container.add_stream(kind.codec, rate, options=kind.options)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.pix_fmt, encoder.colorspace, encoder.color_range = "yuv420p", Colorspace.ITU709, ColorRange.MPEG
        count = 0

        def write(picture: Picture) -> None:
            nonlocal count
            # 4:2:0, which every player shows, needs even sides.
            even = np.pad(picture, ((0, picture.shape[0] % 2), (0, picture.shape[1] % 2), (0, 0)), "edge")
            if count == 0:
                encoder.height, encoder.width = even.shape[:2]
            frame = reformatter.reformat(
                av.VideoFrame.from_ndarray(even, "rgb24"),
                format=encoder.pix_fmt,
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
            )
            frame.pts, count = count, count + 1
            container.mux(stream.encode(frame))

        try:
            yield write
        finally:  # also after Ctrl-C, so that a live recording can be kept
            if count:
                container.mux(stream.encode())
