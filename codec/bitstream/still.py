"""The bytes around a still's payload: the first byte and the check."""

from ...models.model import Model
from ..errors import StreamError
from .header import CHECK_BYTES, Header, StreamKind, check, first_byte, read_header

OVERHEAD = 1 + CHECK_BYTES
DEFAULT_BYTES = 231  # fits one Meshtastic packet
BUDGETS = range(24, 4001)


def wrap_still(model: Model, payload: bytes) -> bytes:
    first = first_byte(StreamKind.STILL, model)
    return first + check(model, first, payload) + payload


def unwrap_still(data: bytes, own_model: Model | None) -> tuple[Header, bytes]:
    """The header and the payload of a still whose check holds."""
    header = read_header(data, own_model)
    if header.kind != StreamKind.STILL:
        raise StreamError("the stream is a video, not a still")
    payload = bytes(data[OVERHEAD:]).rstrip(b"\0")
    if data[1:OVERHEAD] != check(header.model, header.first, payload):
        raise StreamError("the stream is damaged, cut short, or made with another model")
    return header, payload
