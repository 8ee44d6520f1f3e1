"""Opening a clip with FFmpeg, and choosing its tracks as a player would."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

MAX_FRAME_PIXELS = 8192 * 8192
_NO_CLIP = "not a picture or a video in any format that we read"
# PyAV 18 stops at a title that is not UTF-8 unless told otherwise; PyAV 19 has dropped that option.
_LENIENT: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
_PICTURE_SEQUENCES = ("jpeg_pipe", "png_pipe", "ppm_pipe", "pgm_pipe", "bmp_pipe", "gif_pipe")


@contextmanager
def open_container(file: BinaryIO) -> Iterator[InputContainer]:
    options = {"protocol_whitelist": "none"}  # a playlist must not make us open other files or the network
    reader: Any = SimpleNamespace(read=file.read)  # without its name, by which FFmpeg would guess its format
    if file.seekable():
        reader.seek, reader.tell = file.seek, file.tell
    elif isinstance(file, io.BufferedReader):
        reader.read = file.read1  # read() would wait to fill FFmpeg's buffer
        options |= {"analyzeduration": "500000", "fpsprobesize": "0"}
    try:
        container = av.open(reader, "r", options=options, **_LENIENT)
    except (av.FFmpegError, OSError):
        raise ValueError(f"{_NO_CLIP}, or one that is cut short") from None
    with container:
        yield container


def video_track(container: InputContainer) -> av.VideoStream:
    """The default one among those that move. Covers, thumbnails and an animated AVIF's first stream do not."""
    if container.format.name == "tty":  # FFmpeg would draw a text file as a film
        raise ValueError(_NO_CLIP)
    if container.format.name == "webp_pipe":
        raise ValueError("FFmpeg does not read animated WebP: save it as GIF or MP4")
    tracks = [track for track in container.streams.video if not track.disposition & Disposition.attached_pic]
    if not tracks:
        raise ValueError("the file holds no video")
    track = max(tracks, key=lambda each: (not _is_one_picture(each), _is_default(each), _pixels(each)))
    decoder = track.codec_context
    if container.format.name.endswith("_pipe") and container.format.name not in _PICTURE_SEQUENCES:
        kind = container.format.name.removesuffix("_pipe").upper()
        raise ValueError(f"{kind} is not read: save the picture as JPEG or PNG")
    if decoder is None:
        raise ValueError("FFmpeg has no decoder for this video's codec")
    if _pixels(track) > MAX_FRAME_PIXELS:
        raise ValueError(f"frames of {decoder.width}x{decoder.height} are more than the limit of 8192x8192")
    decoder.options = {"max_pixels": str(2 * MAX_FRAME_PIXELS)}  # for a size that changes midway
    return track


def sound_track(container: InputContainer) -> av.AudioStream:
    if not container.streams.audio:
        raise ValueError("the clip has no sound track")
    tracks = [track for track in container.streams.audio if track.codec_context is not None]
    if not tracks:
        raise ValueError("FFmpeg has no decoder for this clip's sound track")
    return max(tracks, key=_is_default)


def own_rate(track: av.VideoStream) -> float:
    """Frames a second. Where FFmpeg has seen too few, its guess may be the clock's resolution."""
    return next((float(rate) for rate in (track.guessed_rate, track.average_rate) if rate and rate < 1000), 25.0)


def _is_default(track: av.VideoStream | av.AudioStream) -> bool:
    return bool(track.disposition & Disposition.default)


def _is_one_picture(track: av.VideoStream) -> bool:
    # Matroska does not count frames, but gives each track's length as a tag.
    return track.frames == 1 or track.metadata.get("DURATION", "9") < "00:00:00.2"


def _pixels(track: av.VideoStream) -> int:
    return track.codec_context.width * track.codec_context.height if track.codec_context else 0
