"""Hold the decoder to the vectors: `python tests/conformance.py`. It prints nothing if all is well."""

import io
import json
from dataclasses import astuple
from pathlib import Path

import numpy as np

from facewire.codec import decode, decode_video, is_video, read_packets
from facewire.codec.bitstream.header import StreamKind, read_header
from facewire.codec.bitstream.packets import ChecksumChain
from facewire.codec.bitstream.range_coder import RangeDecoder
from facewire.codec.bitstream.still import unwrap_still
from facewire.codec.format1.inter import InterFrame, code_refinement
from facewire.codec.format1.intra import IntraFrame, code_intra_frame
from facewire.codec.format1.packets import read_lossy
from facewire.codec.format1.video import FrameSyntax, PayloadType, SequenceHeader, code_sequence_header
from facewire.models.pictures import read_picture

VECTORS = Path(__file__).with_name("vectors")
SIZE = 128


def parameters(data):
    """Each portrait and change as a list of its fields, and any other frame as its cue."""
    listed = [part if isinstance(part, int) else astuple(part) for part in _parts(data)]
    return json.loads(json.dumps(listed, default=np.ndarray.tolist))


def last_picture(data):
    return list(decode_video(io.BytesIO(data), SIZE))[-1].picture if is_video(data) else decode(data, SIZE)


def _parts(data):
    header = read_header(data, None)
    kind, model = header.kind, header.model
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
            code_intra_frame(reader, model, portrait := IntraFrame())
            yield portrait
        else:
            code_refinement(reader, model, k, 0, change := InterFrame())
            yield change


if __name__ == "__main__":
    paths = sorted(VECTORS.glob("*.face"))
    assert paths
    for path in paths:
        assert parameters(path.read_bytes()) == json.loads(path.with_suffix(".json").read_text()), path.name
        error = np.abs(last_picture(path.read_bytes()).astype(int) - read_picture(path.with_suffix(".png")))
        assert error.mean() <= 0.1 and error.max() <= 3, path.name
