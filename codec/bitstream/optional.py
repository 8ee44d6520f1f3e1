"""Optional parts, which a decoder skips unless it knows them. The caption is one."""

from collections.abc import Mapping
from itertools import count

from .fields import code_bytes
from .range_coder import RangeCoder, RangeEncoder, cdf_of

CAPTION, RECALL = 0, 1  # tags
TAGS = 16
MAX_PART_BYTES = 255
MAX_CAPTION_BYTES = 80
ODDS = 32  # against a further part: with none, the cost is a twentieth of a bit

_LETTERS = ((b" aeinorst", 64), (b"cdhlmu", 32), (b"bfgkpvwy0123456789,.", 12), (b"jqxzABCDEFGHIJKLMNOPRSTVW-", 4))
ASCII_CDF = cdf_of(*(next((2 * weight for some, weight in _LETTERS if byte in some), 1) for byte in range(128)))

OptionalParts = Mapping[int, bytes]


def code_optional_parts(coder: RangeCoder, parts: OptionalParts) -> dict[int, bytes]:
    """In rising order of their tags. A decoder passes none."""
    given, coded, least = sorted(parts.items()), dict[int, bytes](), 0
    for place in count():
        if least == TAGS or not coder.flag(ODDS, place < len(given)):
            break
        tag, data = given[place] if given else (least, b"")
        tag = least + coder.number(TAGS - least, tag - least)
        coded[tag], least = _code_contents(coder, data), tag + 1
    return coded


def optional_bits(parts: OptionalParts) -> float:
    encoder = RangeEncoder()
    code_optional_parts(encoder, parts)
    return encoder.bits


def caption_parts(caption: str | None) -> OptionalParts:
    """Raises `ValueError` for a caption that cannot be sent."""
    if not caption:
        return {}
    try:
        data = caption.encode()
    except (UnicodeError, AttributeError):
        raise ValueError("the caption must be text") from None
    if len(data) > MAX_CAPTION_BYTES:
        raise ValueError(f"a caption takes at most {MAX_CAPTION_BYTES} bytes of UTF-8, not {len(data)}")
    return {CAPTION: data}


def caption_of(parts: OptionalParts) -> str | None:
    return parts.get(CAPTION, b"")[:MAX_CAPTION_BYTES].decode(errors="replace") or None


def _code_contents(coder: RangeCoder, data: bytes) -> bytes:
    data = data.ljust(coder.number(MAX_PART_BYTES + 1, len(data)), b"\0")
    text_bits = sum(coder.cost(ASCII_CDF, byte) for byte in data) if data.isascii() else 8 * len(data)
    if coder.flag(2, text_bits < 8 * len(data)):
        return bytes(coder.symbol(ASCII_CDF, byte) for byte in data)
    return code_bytes(coder, len(data), data)
