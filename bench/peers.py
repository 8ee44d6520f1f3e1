"""The codecs that people would use instead of ours."""

import shutil
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..models.arrays import Array
from . import encoders, payloads
from .encoders import Timing


@dataclass(frozen=True, repr=False)
class Peer:
    """`levels` are the encoder's quality settings from coarse to fine. `needs` names an outside program."""

    name: str
    levels: Sequence[int]
    encode: Callable[[Array, int, Timing], bytes]
    decode: Callable[[bytes], Array]
    payloads: Callable[[bytes], list[int]]
    needs: str | None = None
    min_side: int = 16  # one block of a video codec

    def __repr__(self) -> str:
        """For the cache, which must notice an outside program that was upgraded."""
        program = self.needs and shutil.which(self.needs.split()[0].rstrip(","))
        return f"{self.name} {Path(program).stat().st_mtime_ns}" if program else self.name

    @property
    def is_installed(self) -> bool:
        if self.needs == _VVENC:
            return encoders.has_vvenc()
        return self.needs is None or shutil.which(self.needs.split()[0]) is not None


def _stream(container: str) -> Callable[[bytes], Array]:
    return partial(encoders.decode_stream, container=container)


_VVENC = "vvencFFapp, or ffmpeg with libvvenc"
_AOMENC = "aomenc (Debian's aom-tools)"
_CJXL = "cjxl (Debian's libjxl-tools)"
_H26X_LEVELS = range(51, 10, -1)
_VVC_LEVELS = range(57, 10, -1)
_VPX_LEVELS = range(63, 2, -1)
_JPEG_STEPS = [round(200 * 0.92**step) for step in range(41)]

STILL_PEERS = (
    Peer("JPEG", _JPEG_STEPS, encoders.jpeg, encoders.decode_picture, payloads.jpeg, min_side=4),
    Peer("WebP", range(0, 97, 2), encoders.webp, encoders.decode_picture, payloads.webp, min_side=4),
    Peer("AVIF", range(0, 97, 2), encoders.avif, encoders.decode_picture, payloads.avif, min_side=4),
    Peer("JPEG XL", range(33), encoders.jpeg_xl, encoders.decode_jpeg_xl, payloads.whole, _CJXL, min_side=4),
    Peer("JPEG 2000", range(24, 105), encoders.jpeg_2000, encoders.decode_picture, payloads.jpeg_2000, min_side=4),
    Peer("HEVC intra", _H26X_LEVELS, encoders.x265, _stream("hevc"), payloads.hevc),
    Peer("AV1 intra", _VPX_LEVELS, encoders.aomenc, _stream("obu"), payloads.av1, _AOMENC),
    Peer("VVC intra", _VVC_LEVELS, encoders.vvenc, _stream("vvc"), payloads.vvc, _VVENC),
)
X265 = Peer("x265", _H26X_LEVELS, encoders.x265, _stream("hevc"), payloads.hevc)
AV1 = Peer("AV1", _VPX_LEVELS, encoders.aomenc, _stream("obu"), payloads.av1, _AOMENC)
VIDEO_PEERS = (
    Peer("x264", _H26X_LEVELS, encoders.x264, _stream("h264"), payloads.h264),
    X265,
    Peer("VP9", _VPX_LEVELS, encoders.vp9, _stream("ivf"), payloads.ivf),
    AV1,
    Peer("VVC", _VVC_LEVELS, encoders.vvenc, _stream("vvc"), payloads.vvc, _VVENC),
)


def choose(peers: Sequence[Peer], names: Collection[str] = ()) -> tuple[list[Peer], list[str]]:
    """The installed peers among those named (or among all), and a line about each one that is missing."""
    known = {peer.name.casefold(): peer for peer in peers}
    for name in names:
        if name.casefold() not in known:
            raise ValueError(f"there is no peer {name!r}, only {', '.join(peer.name for peer in peers)}")
    wanted = [peer for key, peer in known.items() if not names or key in map(str.casefold, names)]
    missing = [f"{peer.name} is missing: it needs {peer.needs}." for peer in wanted if not peer.is_installed]
    return [peer for peer in wanted if peer.is_installed], missing
