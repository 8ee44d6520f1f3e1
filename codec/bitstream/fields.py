"""Small fields that every format uses. Each function both writes and reads."""

import numpy as np

from ...models.arrays import Integers
from .aspect import ASPECT_ONE
from .range_coder import RangeCoder

MAX_K = 16383
MAX_ORDER = 11


def code_optional(coder: RangeCoder, odds: int, options: range, value: int | None) -> int | None:
    if not coder.flag(odds, value is not None):
        return None
    return code_choice(coder, options, value)


def code_choice(coder: RangeCoder, options: range, value: int | None) -> int:
    return options[coder.number(len(options), (options.start if value is None else value) - options.start)]


def code_aspect(coder: RangeCoder, aspect: int) -> int:
    return code_optional(coder, 16, range(1 - ASPECT_ONE, ASPECT_ONE), aspect or None) or 0


def code_k(coder: RangeCoder, k: int | None) -> int | None:
    return code_optional(coder, 32, range(MAX_K + 1), k)


def sized(values: Integers, count: int) -> Integers:
    """A writer's values, or the zeros that a reader starts from."""
    return values if len(values) else np.zeros(count, np.int64)


def code_count(coder: RangeCoder, order: int, value: int) -> int:
    """An exponential Golomb code: a number below 2**order takes order + 1 bits, and each doubling two more."""
    start = 0
    while order < MAX_ORDER and coder.flag(2, value - start >= 1 << order):
        start, order = start + (1 << order), order + 1
    return start + coder.number(1 << order, value - start)


def code_bytes(coder: RangeCoder, count: int, data: bytes) -> bytes:
    return bytes(coder.number(256, byte) for byte in data.ljust(count, b"\0"))
