"""The other codecs' encoders and decoders, each tuned for PSNR and, in video, for low delay on one thread.

An encoder takes RGB frames, its own quality `level`, and `Timing`. A decoder gives RGB frames.
"""

import io
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from PIL import Image

from ..models.arrays import Array, Picture
from ..models.pictures import picture_bytes, read_picture
from .payloads import without_sei

KEY_FRAME_BOOST = 2.8  # a finer first picture, by nine steps of QP, pays for itself in a talking head
NEVER = 1_000_000


@dataclass(frozen=True)
class Timing:
    fps: int
    key_interval: int = NEVER  # frames


def jpeg(frames: Array, level: int, timing: Timing) -> bytes:
    """One flat table, which beats the usual perceptual ones in PSNR."""
    return _pillow(frames[0], "JPEG", qtables=[[level] * 64], optimize=True, subsampling="4:2:0")


def webp(frames: Array, level: int, timing: Timing) -> bytes:
    return _pillow(frames[0], "WEBP", quality=level, method=6)


def avif(frames: Array, level: int, timing: Timing) -> bytes:
    return _pillow(frames[0], "AVIF", quality=level, speed=4, max_threads=1, advanced={"tune": "psnr"})


def jpeg_2000(frames: Array, level: int, timing: Timing) -> bytes:
    """A bare codestream, with an empty comment in place of the library's name."""
    target = {"quality_mode": "dB", "quality_layers": [level / 2]}
    return _pillow(frames[0], "JPEG2000", no_jp2=True, irreversible=True, mct=1, comment=" ", **target)


def jpeg_xl(frames: Array, level: int, timing: Timing) -> bytes:
    distance = 25 * 0.9**level
    return _run(
        ["cjxl", "in.ppm", "out.jxl", "-d", distance, "-e", 7, "--resampling=1", "--num_threads=0"],
        "in.ppm",
        picture_bytes(frames[0], ".ppm"),
        "out.jxl",
    )


def x264(frames: Array, level: int, timing: Timing) -> bytes:
    settings = f"qp={level}:ipratio={KEY_FRAME_BOOST}:keyint={timing.key_interval}:scenecut=0:bframes=0:rc-lookahead=0"
    options = {"preset": "veryslow", "tune": "psnr", "x264-params": settings}
    return without_sei(_ffmpeg(frames, timing, "libx264", "h264", options))


def x265(frames: Array, level: int, timing: Timing) -> bytes:
    block = max(side for side in (16, 32, 64) if side <= frames.shape[1])
    settings = (
        f"qp={level}:ipratio={KEY_FRAME_BOOST if len(frames) > 1 else 1}:keyint={timing.key_interval}:scenecut=0:"
        f"bframes=0:rc-lookahead=0:open-gop=0:ctu={block}:info=0:wpp=0:pools=none:frame-threads=1:log-level=none"
    )
    options = {"preset": "slow" if len(frames) > 1 else "veryslow", "tune": "psnr", "x265-params": settings}
    return _ffmpeg(frames, timing, "libx265", "hevc", options)


def vp9(frames: Array, level: int, timing: Timing) -> bytes:
    options = {"crf": level, "b": 0, "cpu-used": 2, "lag-in-frames": 0, "g": timing.key_interval}
    return _ffmpeg(frames, timing, "libvpx-vp9", "ivf", {name: str(value) for name, value in options.items()})


def aomenc(frames: Array, level: int, timing: Timing) -> bytes:
    """The quantiser is pinned, since in one pass libaom's rate control overshoots badly."""
    short_headers = ("--enable-order-hint=0", "--enable-global-motion=0", "--enable-restoration=0")
    command = [
        *("aomenc", "--good", "--cpu-used=4", "--lag-in-frames=0", "--passes=1", "--threads=1", "--tune=psnr"),
        *("--end-usage=q", f"--cq-level={level}", f"--min-q={level}", f"--max-q={level}", f"--limit={len(frames)}"),
        *(f"--kf-min-dist={timing.key_interval}", f"--kf-max-dist={timing.key_interval}"),
        *(short_headers if len(frames) > 1 else ()),
        *("--obu", "--quiet", "--disable-warning-prompt", "-o", "out.obu", "in.y4m"),
    ]
    return _run(command, "in.y4m", _y4m(frames, timing), "out.obu")


def vvenc(frames: Array, level: int, timing: Timing) -> bytes:
    """Block importance mapping needs the temporal filter, which looks ahead, so both are off."""
    period = -1 if timing.key_interval == NEVER else timing.key_interval
    pairs = ["PicReordering=0", "GOPSize=8", f"IntraPeriod={period}", "DecodingRefreshType=0"]
    pairs += ["MCTF=0", "BIM=0", "PerceptQPA=0", "Threads=0"]
    preset = "medium" if len(frames) > 1 else "slow"
    if shutil.which("vvencFFapp"):
        command = ["vvencFFapp", f"--preset={preset}", "-i", "in.y4m", "-b", "out.266", f"--QP={level}"]
        command += [f"--{pair}" for pair in pairs]
    else:
        command = ["ffmpeg", "-i", "in.y4m", "-c:v", "libvvenc", "-preset", preset, "-qp", str(level)]
        command += ["-vvenc-params", ":".join(pairs), "-f", "vvc", "out.266"]
    return _run(command, "in.y4m", _y4m(frames, timing), "out.266")


@cache
def has_vvenc() -> bool:
    if shutil.which("vvencFFapp"):
        return True
    listing = ["ffmpeg", "-hide_banner", "-encoders"]
    return bool(shutil.which("ffmpeg")) and b"libvvenc" in subprocess.run(listing, capture_output=True).stdout


def decode_picture(data: bytes) -> Array:
    return np.array(Image.open(io.BytesIO(data)).convert("RGB"))[None]


def decode_jpeg_xl(data: bytes) -> Array:
    return read_picture(_run(["djxl", "in.jxl", "out.png", "--num_threads=0"], "in.jxl", data, "out.png"))[None]


def decode_stream(data: bytes, container: str) -> Array:
    with av.open(io.BytesIO(data), "r", format=container) as stream:
        stream.streams.video[0].codec_context.thread_count = 1
        return np.array([_from_yuv(frame.to_ndarray(format="yuv420p")) for frame in stream.decode(video=0)])


def _pillow(picture: Picture, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, kind, **options)
    return file.getvalue()


def _ffmpeg(frames: Array, timing: Timing, encoder: str, container: str, options: dict[str, str]) -> bytes:
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(encoder, timing.fps, options)
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
        stream.codec_context.thread_count = 1
        for frame in frames:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(_to_yuv(frame), "yuv420p")))
        output.mux(stream.encode())
    return file.getvalue()


def _run(command: Sequence[object], source: str, data: bytes, result: str) -> bytes:
    """Run a program in an empty folder that holds `data` as the file `source`, and read the file `result`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, source).write_bytes(data)
        done = subprocess.run(list(map(str, command)), cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise OSError(f"{command[0]} failed: {last_line}")
        return Path(folder, result).read_bytes()


def _y4m(frames: Array, timing: Timing) -> bytes:
    header = f"YUV4MPEG2 W{frames.shape[2]} H{frames.shape[1]} F{timing.fps}:1 Ip A1:1 C420jpeg\n"
    return header.encode() + b"".join(b"FRAME\n" + _to_yuv(frame).tobytes() for frame in frames)


def _to_yuv(frame: Picture) -> Picture:
    """Full-range 4:2:0, so that the peers work in the very planes that are scored."""
    luma, red, blue = cv2.split(cv2.cvtColor(frame, cv2.COLOR_RGB2YCrCb))
    halved = [cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA).ravel() for plane in (blue, red)]
    return np.concatenate([luma.ravel(), *halved], dtype=np.uint8).reshape(-1, frame.shape[1])


def _from_yuv(planes: Array) -> Picture:
    side = planes.shape[1]
    halved = planes[side:].reshape(2, side // 2, side // 2)
    blue, red = (cv2.resize(plane, (side, side), interpolation=cv2.INTER_CUBIC) for plane in halved)
    return np.asarray(cv2.cvtColor(cv2.merge([planes[:side], red, blue]), cv2.COLOR_YCrCb2RGB), np.uint8)
