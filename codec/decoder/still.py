"""The still stream: one byte of header, the check, and a range-coded portrait."""

from ...models.arrays import Picture
from ...models.model import Model
from ..bitstream.header import CHECK_BYTES, Kind, check, first_byte, read_first_byte
from ..bitstream.intra import Portrait, code_portrait
from ..bitstream.range_coder import Reader, Writer
from ..errors import StreamError
from .synthesis import check_size, paint, scene_of

OVERHEAD = 1 + CHECK_BYTES
BUDGETS = range(24, 4001)


def write_still(model: Model, portrait: Portrait) -> bytes:
    writer = Writer()
    code_portrait(writer, model, portrait)
    first, payload = first_byte(Kind.STILL, model), writer.finish()
    return first + check(model, first, payload) + payload


def open_still(data: bytes, model: Model | None) -> tuple[Model, bytes]:
    """The model and the payload of a still whose check holds."""
    kind, model = read_first_byte(data, model)
    if kind != Kind.STILL:
        raise StreamError("the stream is a video, not a still")
    payload = bytes(data[OVERHEAD:]).rstrip(b"\0")
    if data[1:OVERHEAD] != check(model, data[:1], payload):
        raise StreamError("the stream is damaged, cut short, or made with another model")
    return model, payload


def decode(data: bytes, size: int = 256, *, model: Model | None = None) -> Picture:
    """The RGB picture that a still describes, `size` pixels on its longer side. Raises `StreamError`."""
    check_size(size)
    model, payload = open_still(data, model)
    portrait = Portrait()
    code_portrait(Reader(payload), model, portrait)
    return paint(model, scene_of(model, portrait), size)
