"""Whole video payloads, as they are read. A packetiser writes the same fields in the same order, as time passes."""

from dataclasses import dataclass

from ...models.model import Model
from ..voice.syntax import Speech, code_speech
from .carousel import NO_SLICE, Slice, code_slice
from .fountain import Piece, code_piece
from .optional import OptionalParts, code_optional_parts
from .range_coder import RangeDecoder
from .video import CodedFrame, FrameSyntax, Label, SequenceHeader, code_label, code_sequence_header

BASE_ODDS, OPTIONAL_ODDS = 2, 16  # against a packet's having a slice of each


@dataclass(frozen=True, eq=False)
class Payload:
    label: Label
    optional: OptionalParts
    piece: Piece
    frames: list[CodedFrame]
    finishes: bool
    speech: Speech
    speech_bits: float
    base_slice: Slice = NO_SLICE
    optional_slice: Slice = NO_SLICE


class PlainParser:
    """A plain stream's payloads, in order."""

    def __init__(self, model: Model) -> None:
        self._model, self._symbols = model, 0
        self._stream: tuple[Label, FrameSyntax] | None = None

    def read(self, payload: bytes) -> Payload:
        reader = RangeDecoder(payload)
        if not self._stream:
            label = Label(code_sequence_header(reader, SequenceHeader()), promises_finish=reader.flag(2))
            self._stream = label, FrameSyntax(self._model, label.sequence.k, lossy=False)
        read = _read_body(reader, *self._stream, self._symbols)
        has_intra = any(frame.intra for frame in read.frames)
        self._symbols = 0 if has_intra else max(self._symbols, read.piece.end)
        return read


def read_lossy_payload(model: Model, payload: bytes) -> Payload:
    reader = RangeDecoder(payload)
    label = code_label(reader, Label())
    return _read_body(reader, label, FrameSyntax(model, label.sequence.k, lossy=True), None)


def _read_body(reader: RangeDecoder, label: Label, syntax: FrameSyntax, symbols: int | None) -> Payload:
    optional, piece = code_optional_parts(reader, {}), code_piece(reader, Piece(), symbols)
    frames, finishes = syntax.read_packet(reader)
    before = reader.bits
    speech = code_speech(reader, Speech()) if label.sequence.voice else Speech()
    speech_bits = reader.bits - before
    slices = [code_slice(reader, odds, NO_SLICE) for odds in (BASE_ODDS, OPTIONAL_ODDS) if symbols is None]
    return Payload(label, optional, piece, frames, finishes, speech, speech_bits, *slices)
