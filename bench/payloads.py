"""The bytes of each frame that are left when every container, parameter set and table is taken off a peer's file."""

import struct
from collections.abc import Iterator

START_CODE = b"\0\0\1"
AV1_FRAME = 6
H264_SEI = 6


def jpeg(data: bytes) -> list[int]:
    """The scan, without the tables and the end marker."""
    position, marker = 2, 0
    while marker != 0xFFDA:
        marker, length = struct.unpack_from(">HH", data, position)
        position += 2 + length
    return [len(data) - position - 2]


def jpeg_2000(data: bytes) -> list[int]:
    """The one tile's packets."""
    return [len(data) - data.index(b"\xff\x93") - 4]


def webp(data: bytes) -> list[int]:
    """The VP8 key frame, without the RIFF and chunk headers and its own ten uncompressed bytes."""
    return [len(data) - 30]


def avif(data: bytes) -> list[int]:
    return av1(data[data.index(b"mdat") + 4 :])


def whole(data: bytes) -> list[int]:
    return [len(data)]


def av1(data: bytes) -> list[int]:
    """The frame OBUs of a low-overhead stream."""
    sizes, position = [], 0
    while position < len(data):
        header = data[position]
        position += 2 if header & 4 else 1
        size, shift, more = 0, 0, True
        while more:
            size |= (data[position] & 127) << shift
            more, position, shift = data[position] > 127, position + 1, shift + 7
        if header >> 3 & 15 == AV1_FRAME:
            sizes.append(size)
        position += size
    return sizes


def ivf(data: bytes) -> list[int]:
    sizes, position = [], 32
    while position < len(data):
        sizes.append(struct.unpack_from("<I", data, position)[0])
        position += 12 + sizes[-1]
    return sizes


def h264(data: bytes) -> list[int]:
    return [len(unit) - 1 for unit in _units(data) if 1 <= unit[0] & 31 <= 5]


def hevc(data: bytes) -> list[int]:
    return [len(unit) - 2 for unit in _units(data) if unit[0] >> 1 < 32]


def vvc(data: bytes) -> list[int]:
    return [len(unit) - 2 for unit in _units(data) if unit[1] >> 3 < 12]


def without_sei(h264_stream: bytes) -> bytes:
    """x264 writes its settings into the stream as some 600 bytes of text, which no one on a radio would send."""
    return b"".join(START_CODE + unit for unit in _units(h264_stream) if unit[0] & 31 != H264_SEI)


def _units(data: bytes) -> Iterator[bytes]:
    """The NAL units of an Annex B stream."""
    return (unit.rstrip(b"\0") for unit in data.split(START_CODE)[1:])
