"""Hold the decoder to the vectors: `python tests/conformance.py`. It prints nothing if all is well."""

import io
import json
from dataclasses import astuple
from pathlib import Path

import numpy as np

from facewire.codec import decode, decode_video, is_video, read_packets
from facewire.codec.bitstream.header import Kind, read_first_byte
from facewire.codec.bitstream.intra import Portrait, code_portrait
from facewire.codec.bitstream.packets import Chain, open_lossy
from facewire.codec.bitstream.range_coder import Reader
from facewire.codec.bitstream.video import Load, Script, Settings, code_refinement, code_video_settings
from facewire.codec.decoder.still import open_still
from facewire.models.inter.motion import Change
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
    kind, model = read_first_byte(data, None)
    chain, script = Chain(model, data[:1]), None
    for packet in [data] if kind == Kind.STILL else read_packets(io.BytesIO(data)):
        if kind == Kind.STILL:
            reader, load = Reader(open_still(data, model)[1]), Load.LIKENESS
        elif kind == Kind.LOSSY_VIDEO:
            reader = Reader(open_lossy(model, packet).payload)
            load, k = reader.number(len(Load)), code_video_settings(reader, Settings()).k
            script = Script(model, k, lossy=True)
        else:
            reader, load = Reader(chain.open(packet)), Load.FRAMES
            if not script:
                script = Script(model, code_video_settings(reader, Settings()).k, lossy=False)
                reader.flag(2)
        if load == Load.FRAMES:
            yield from (entry.portrait or entry.change or entry.cue for entry in script.read_packet(reader)[0])
        elif load == Load.LIKENESS:
            code_portrait(reader, model, portrait := Portrait())
            yield portrait
        else:
            code_refinement(reader, model, k, 0, change := Change())
            yield change


if __name__ == "__main__":
    paths = sorted(VECTORS.glob("*.face"))
    assert paths
    for path in paths:
        assert parameters(path.read_bytes()) == json.loads(path.with_suffix(".json").read_text()), path.name
        error = np.abs(last_picture(path.read_bytes()).astype(int) - read_picture(path.with_suffix(".png")))
        assert error.mean() <= 0.1 and error.max() <= 3, path.name
