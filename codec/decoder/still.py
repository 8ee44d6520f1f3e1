"""The still stream: one byte of header, the check, and a range-coded intra frame."""

from ...models.arrays import Picture
from ...models.model import Model
from ..bitstream.header import CHECK_BYTES, StreamKind, check, first_byte, read_first_byte
from ..bitstream.intra import IntraFrame, code_intra_frame
from ..bitstream.range_coder import RangeDecoder, RangeEncoder
from ..errors import StreamError
from .rendering import check_size, paint, scene_of

OVERHEAD = 1 + CHECK_BYTES
BUDGETS = range(24, 4001)


def write_still(model: Model, intra: IntraFrame) -> bytes:
    writer = RangeEncoder()
    code_intra_frame(writer, model, intra)
    first, payload = first_byte(StreamKind.STILL, model), writer.finish()
    return first + check(model, first, payload) + payload


def open_still(data: bytes, model: Model | None) -> tuple[Model, bytes]:
    """The model and the payload of a still whose check holds."""
    kind, model = read_first_byte(data, model)
    if kind != StreamKind.STILL:
        raise StreamError("the stream is a video, not a still")
    payload = bytes(data[OVERHEAD:]).rstrip(b"\0")
    if data[1:OVERHEAD] != check(model, data[:1], payload):
        raise StreamError("the stream is damaged, cut short, or made with another model")
    return model, payload


def decode(data: bytes, size: int = 256, *, model: Model | None = None) -> Picture:
    """The RGB picture that a still describes, `size` pixels on its longer side. Raises `StreamError`."""
    check_size(size)
    model, payload = open_still(data, model)
    intra = IntraFrame()
    code_intra_frame(RangeDecoder(payload), model, intra)
    return paint(model, scene_of(model, intra), size)
