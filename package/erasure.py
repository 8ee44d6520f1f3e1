"""A systematic Reed-Solomon erasure code: any K different pieces give back data that fills K.

Piece i is the value at i of the polynomial over GF(2^16) whose values at 0 to K - 1 are the data, word by word. So
making a repair piece and restoring a lost one are the same interpolation (docs/format-link.md).
"""

from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np
from numpy.typing import NDArray

_POLYNOMIAL = 0x1100B
_ORDER = 0xFFFF  # of the field's multiplicative group, and the highest index of a piece
_WORD = ">u2"


def pieces_needed(length: int, piece_size: int) -> int:
    return -(-length // piece_size)


def make_pieces(data: bytes, piece_size: int, indexes: Iterable[int]) -> list[bytes]:
    """The pieces at these indexes. The size must be even. The first K are the data itself, padded with zeros."""
    starts = range(0, len(data), piece_size)
    source = {index: data[start : start + piece_size].ljust(piece_size, b"\0") for index, start in enumerate(starts)}
    return _interpolate(source, list(indexes))


def restore(pieces: Mapping[int, bytes], length: int) -> bytes | None:
    """The data, from pieces of one size by their indexes; None while they are too few. Nothing here notices damage."""
    if not pieces or len(pieces) < (needed := pieces_needed(length, len(next(iter(pieces.values()))))):
        return None
    return b"".join(_interpolate(dict(sorted(pieces.items())[:needed]), list(range(needed))))[:length]


def _interpolate(known: Mapping[int, bytes], wanted: list[int]) -> list[bytes]:
    """Lagrange's formula in barycentric form, on logarithms."""
    if all(index in known for index in wanted):
        return [known[index] for index in wanted]
    log, exp = _tables()
    points = np.array(list(known))
    values = log[np.frombuffer(b"".join(known.values()), _WORD).reshape(len(known), -1)]
    denominators = np.array([log[points ^ point].sum(dtype=np.int64) for point in points])

    def evaluate(index: int) -> bytes:
        distances = log[points ^ index]
        weights = ((distances.sum(dtype=np.int64) - distances - denominators) % _ORDER).astype(np.int32)
        words: NDArray[np.uint16] = np.bitwise_xor.reduce(exp[values + weights[:, None]])
        return words.astype(_WORD).tobytes()

    return [known.get(index) or evaluate(index) for index in wanted]


@cache
def _tables() -> tuple[NDArray[np.int32], NDArray[np.uint16]]:
    """Zero's logarithm is twice the order: it drops out of sums modulo the order, and points past the powers."""
    powers = [1]
    for _ in range(_ORDER - 1):
        powers.append(powers[-1] << 1 ^ _POLYNOMIAL * (powers[-1] >> 15))
    log = np.full(_ORDER + 1, 2 * _ORDER, np.int32)
    log[powers] = np.arange(_ORDER)
    return log, np.concatenate([np.tile(np.array(powers, np.uint16), 2), np.zeros(_ORDER, np.uint16)])
