"""The numeric arrays of a level 5 MAT-file. SciPy's reader is not used: one damaged byte can crash the process."""

import struct
import zlib
from collections.abc import Iterator

import numpy as np

from ..arrays import Array, Floats

HEADER_BYTES = 128
MAX_INFLATED_BYTES = 1 << 24
MATRIX, COMPRESSED = 14, 15
NUMBER_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
NUMERIC_CLASSES = range(6, 16)
BYTE_ORDERS = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}


def numeric_arrays(data: bytes) -> dict[str, Floats]:
    """Each real numeric variable by name. Variables of other kinds are passed over."""
    order = BYTE_ORDERS.get(data[HEADER_BYTES - 4 : HEADER_BYTES])
    if order is None:
        raise ValueError("not a MAT-file of version 5 to 7; in MATLAB, save it with -v7")
    arrays = {}
    try:
        for variable in _variables(data[HEADER_BYTES:], order):
            parts = _elements(variable, order)
            if _numbers(*next(parts), order).item(0) & 0xFF in NUMERIC_CLASSES:
                dimensions, (_, name), values = parts  # a complex array has a fourth part, and is refused
                numbers = _numbers(*values, order).reshape(_numbers(*dimensions, order), order="F")
                with np.errstate(invalid="ignore"):
                    arrays[name.decode("latin-1")] = numbers.astype(float)
    except (ValueError, TypeError, LookupError, StopIteration, struct.error, zlib.error):
        raise ValueError("the MAT-file is damaged, or holds more than plain landmarks") from None
    return arrays


def _variables(data: bytes, order: str) -> Iterator[bytes]:
    room = MAX_INFLATED_BYTES
    for kind, body in _elements(data, order):
        if kind == COMPRESSED:
            inflater = zlib.decompressobj()
            inflated = inflater.decompress(body, room + 1)
            room -= len(inflated)
            if room < 0 or not inflater.eof:
                raise ValueError
            kind, body = next(_elements(inflated, order))
        if kind == MATRIX:
            yield body


def _elements(data: bytes, order: str) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position < len(data):
        kind, length = struct.unpack_from(order + "II", data, position)
        if kind >> 16:  # four bytes or fewer share the tag's eight
            yield kind & 0xFFFF, data[position + 4 : position + 4 + min(kind >> 16, 4)]
            position += 8
        else:
            yield kind, data[position + 8 : position + 8 + length]
            position += 8 + length + (0 if kind == COMPRESSED else -length % 8)


def _numbers(kind: int, body: bytes, order: str) -> Array:
    return np.frombuffer(body, order + NUMBER_TYPES[kind])
