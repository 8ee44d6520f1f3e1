"""A stream as Base64, and back from the forms in which chat programs, editors and QR scanners hand it over."""

import base64
import codecs
import re

from .errors import StreamError

_LABEL = re.compile(r"\A\s*+[^\n]{0,200}:(?:[\w/+.-]*;base64,)?")  # "QR-Code:", "Ann:" or a data URL's
_SCANNER_SUMMARY = re.compile(r"^scanned \d+ barcode symbols.*", re.MULTILINE)  # zbarimg's
_MAX_FOREIGN_SHARE = 0.3  # of a text's characters; over half of a binary stream's bytes are not printable


def to_text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def is_text(start: bytes) -> bool:
    """Whether a file that starts with these bytes, 16 or more, is text. No binary stream is."""
    try:
        text = codecs.getincrementaldecoder(_encoding(start))().decode(start[:64])
    except UnicodeError:
        return False
    return text[:1] not in ("", "\0")


def from_text(text: str | bytes) -> bytes:
    """Either alphabet. Whatever is no digit is passed over, since the stream's own check catches any harm."""
    if not isinstance(text, str):
        text = bytes(text).decode(_encoding(text), errors="replace")
    sample = text[:1000]
    if len(re.findall(r"[^\s -~]|\?", sample)) > _MAX_FOREIGN_SHARE * len(sample):
        raise StreamError(
            "this is not Base64, and looks like a binary stream that was turned into text, as QR scanners and editors "
            "do: copy the bytes as they are, or encode with --text"
        )
    text = _SCANNER_SUMMARY.sub("", _LABEL.sub("", text))
    digits = re.sub(rb"[^\w+/-]", b"", text.encode("ascii", "ignore")).translate(bytes.maketrans(b"-_", b"+/"))
    if len(digits) % 4 == 1 or not digits or ":" in text:
        raise StreamError("the Base64 text is incomplete, or has something else mixed in")
    return base64.b64decode(digits + b"=" * (-len(digits) % 4))


def _encoding(start: bytes) -> str:
    return "utf-16" if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
