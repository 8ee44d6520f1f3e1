"""Hold the decoder to the vectors: `python tests/conformance/check_vectors.py`. It prints nothing if all is well."""

import io
import json
from dataclasses import astuple, is_dataclass
from pathlib import Path

import numpy as np

from facewire.codec import VideoDecoder, decode, decode_video, is_video, read_packets
from facewire.codec.bitstream import intra, optional, payloads
from facewire.codec.bitstream.fountain import whole_parts
from facewire.codec.bitstream.header import StreamKind, read_header
from facewire.codec.bitstream.packets import ChecksumChain, unwrap_lossy
from facewire.codec.bitstream.parts import PartSyntax
from facewire.codec.bitstream.range_coder import RangeDecoder
from facewire.codec.bitstream.still import unwrap_still
from facewire.codec.format1.inter import InterFrame, code_refinement
from facewire.codec.format1.intra import IntraFrame, code_intra_frame
from facewire.codec.format1.packets import read_lossy
from facewire.codec.format1.video import FrameSyntax, PayloadType, SequenceHeader, code_sequence_header
from facewire.models.pictures import read_picture

VECTORS = Path(__file__).with_name("vectors")
SIZE, TILE = 128, 32
DENSEST = 10000  # more values than this are a wavelet's, and nearly all zero


def parameters(data):
    """All that is parsed, as lists of fields."""
    header = read_header(data, None)
    parts = (_format1_parts if header.version == 1 else _format2_parts)(data, header.kind, header.model)
    return json.loads(json.dumps(list(parts), default=_plain))


def last_picture(data):
    return list(decode_video(io.BytesIO(data), SIZE))[-1].picture if is_video(data) else decode(data, SIZE)


def every_frame(data):
    """Small, with black for a notice. A video for a lossy link plays again without each fourth packet."""
    packets, tiles = list(read_packets(io.BytesIO(data))), []
    plays = [packets]
    if data[0] >> 2 & 3 == StreamKind.LOSSY_VIDEO:
        plays.append([packet for number, packet in enumerate(packets) if number % 4 != 2])
    for heard in plays:
        decoder = VideoDecoder(TILE)
        frames = [frame for packet in heard for frame in decoder.push(packet)]
        tiles += [frame.picture * (frame.status in ("live", "frozen")) for frame in frames]
    return tiles


def sparse(values):
    return {str(place): value for place, value in enumerate(values) if value}


def _plain(value):
    if isinstance(value, bytes):
        return value.hex()
    if is_dataclass(value):
        return astuple(value)
    return sparse(value.tolist()) if value.size > DENSEST else value.tolist()


def _format2_parts(data, kind, model):
    if kind == StreamKind.STILL:
        reader = RangeDecoder(unwrap_still(data, model)[1])
        yield optional.code_optional_parts(reader, {})
        intra.code_intra_frame(reader, model, frame := intra.IntraFrame())
        yield frame
        return
    chain, parser = ChecksumChain(model, data[:1]), payloads.PlainParser(model)
    string = b""
    for packet in read_packets(io.BytesIO(data)):
        is_plain = kind == StreamKind.VIDEO
        read = (
            parser.read(chain.open(packet))
            if is_plain
            else payloads.read_lossy_payload(model, unwrap_lossy(model, packet))
        )
        speech = read.speech.repeated, read.speech.slots
        yield (
            read.label,
            read.optional,
            read.piece,
            read.frames,
            read.finishes,
            speech,
            read.base_slice,
            read.optional_slice,
        )
        string = string[: 4 * read.piece.start] + read.piece.fresh if read.piece.fresh else string
    syntax = PartSyntax(model, read.label.sequence.k)
    for payload in whole_parts(string):
        syntax.note(part := syntax.code(RangeDecoder(payload)))
        yield type(part).__name__, part


def _format1_parts(data, kind, model):
    chain, syntax = ChecksumChain(model, data[:1]), None
    for packet in [data] if kind == StreamKind.STILL else read_packets(io.BytesIO(data)):
        if kind == StreamKind.STILL:
            reader, load = RangeDecoder(unwrap_still(data, model)[1]), PayloadType.LIKENESS
        elif kind == StreamKind.LOSSY_VIDEO:
            reader = RangeDecoder(read_lossy(model, packet).payload)
            load, k = reader.number(len(PayloadType)), code_sequence_header(reader, SequenceHeader()).k
            syntax = FrameSyntax(model, k, lossy=True)
        else:
            reader, load = RangeDecoder(chain.open(packet)), PayloadType.FRAMES
            if not syntax:
                syntax = FrameSyntax(model, code_sequence_header(reader, SequenceHeader()).k, lossy=False)
                reader.flag(2)
        if load == PayloadType.FRAMES:
            yield from (entry.intra or entry.inter or entry.frame_type for entry in syntax.read_packet(reader)[0])
        elif load == PayloadType.LIKENESS:
            code_intra_frame(reader, model, frame := IntraFrame())
            yield frame
        else:
            code_refinement(reader, model, k, 0, part := InterFrame())
            yield part


def _require_alike(picture, path, count):
    error = np.abs(picture.astype(int) - read_picture(path)).reshape(count, -1)
    assert error.mean(axis=1).max() <= 0.1 and error.max() <= 3, path.name


if __name__ == "__main__":
    paths = sorted(VECTORS.rglob("*.face"))
    assert paths
    for path in paths:
        data = path.read_bytes()
        assert parameters(data) == json.loads(path.with_suffix(".json").read_text()), path.name
        _require_alike(last_picture(data), path.with_suffix(".png"), 1)
        if is_video(data):
            frames = every_frame(data)
            _require_alike(np.concatenate(frames), path.with_suffix(".frames.png"), len(frames))
