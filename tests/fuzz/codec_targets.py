"""What must hold for any bytes that reach the codec's parsers.

Run one under atheris with `python tests/fuzz/codec_targets.py streams -max_total_time=600`.
Few inputs would pass a check or a checksum, so the bytes also arrive under valid ones.
"""

import io
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import zstandard

SIZE = 16


def streams(data):
    from facewire.codec import StreamError, decode, describe, record
    from facewire.codec.bitstream.header import StreamKind, check, first_byte
    from facewire.codec.bitstream.packets import ChecksumChain, LossyPacket, write_lossy
    from facewire.models.model import load_model

    model = load_model() if data and data[0] < 12 else small_model()
    with suppress(StreamError):
        describe(data)
    kind, parts = StreamKind(data[0] % 3 if data else 0), [part.rstrip(b"\0") for part in data[1:].split(b"\xa5")[:4]]
    first = first_byte(kind, model)
    if kind == StreamKind.STILL:
        still = first + check(model, first, parts[0]) + parts[0]
        assert max(decode(still, SIZE, model=model).shape) == SIZE and describe(still, model=model)["kind"] == "still"
        return
    if kind == StreamKind.VIDEO:
        packets = list(map(ChecksumChain(model, first).add_checksum, parts))
    else:
        labelled = [LossyPacket(b"me" + part[:1].ljust(1), sum(part[1:2]), part[2:]) for part in parts]
        packets = [write_lossy(model, packet) for packet in labelled]
    play(first + b"".join(record(packet[:8000]) for packet in packets), model)


def play(data, model):
    from facewire.codec import StreamError, decode_video

    with suppress(StreamError):
        for frame in islice(decode_video(io.BytesIO(data), SIZE, model=model), 6):
            assert max(frame.picture.shape) == SIZE


def models(data):
    """The bytes as a file, as a file's contents, and as instructions for spoiling a sound model's arrays."""
    from facewire.models.archive import MAGIC, VERSION, archive_bytes, flatten

    start = MAGIC + bytes([VERSION])
    for contents in (start + data, start + zstandard.compress(len(data).to_bytes(4, "little") + data)):
        use(contents)
    arrays = flatten(small_model())
    for at in range(0, min(len(data), 12) - 3, 4):
        name = sorted(arrays)[data[at] % len(arrays)]
        arrays[name] = spoilt(arrays[name].copy(), *data[at + 1 : at + 4])
    use(archive_bytes(arrays))


def spoilt(array, how, where, amount):
    from facewire.models.archive import TYPES

    with np.errstate(all="ignore"):
        value = np.array([0, -1, 1, 2, 255, 1e3, 9e5, -9e5, 1e-9, 1e30, np.nan, np.inf][amount % 12]).astype(
            array.dtype
        )
        if how % 5 == 0:
            return array.astype(TYPES[amount % len(TYPES)])
    if how % 5 == 1:
        return np.atleast_1d(array)[..., :where] if amount & 1 else np.atleast_1d(array)[:where]
    if how % 5 == 2:
        return array.ravel() if amount & 1 else array[None]
    array.reshape(-1)[slice(None) if how % 5 == 3 else slice(where, where + 1)] = value
    return array


def use(contents):
    """A file that loads must decode without fault."""
    from facewire.codec import decode, record
    from facewire.codec.bitstream.header import StreamKind, check, first_byte
    from facewire.codec.bitstream.packets import ChecksumChain
    from facewire.models.model import load_model

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "a.fwm").write_bytes(contents)
        try:
            model = load_model(path)
        except ValueError as error:
            assert type(error) is ValueError and str(error).isprintable()
            return
    first, payload = first_byte(StreamKind.STILL, model), b"\x70 any bytes are some face"
    assert max(decode(first + check(model, first, payload) + payload, SIZE, model=model).shape) == SIZE
    first = first_byte(StreamKind.VIDEO, model)
    play(first + record(ChecksumChain(model, first).add_checksum(moving_payload())), model)


@cache
def small_model():
    """The shipped model, with few enough modes to load and parse quickly."""
    from facewire.models.entropy.mean_predictor import MeanPredictor
    from facewire.models.model import load_model

    def fewer(context_model):
        kept = {name: getattr(context_model, name)[:16] for name in ("sizes", "neighbours", "pools", "traits")}
        return replace(context_model, stage_ends=np.array([8, 16]), **kept)

    def thinned(holder, **more):
        kept = {name: getattr(holder, name)[:16] for name in ("modes", "units", "parities")}
        return replace(holder, context_model=fewer(holder.context_model), **kept, **more)

    model = load_model()
    face, backdrop = (thinned(layer, leads=layer.leads[:, :16]) for layer in (model.face, model.backdrop))
    motion = thinned(model.motion, order=np.arange(16))
    inputs = 1 + len(model.geometry.modes) + 16
    mean_predictor = MeanPredictor(
        model.mean_predictor.gates[:, :inputs, :4], model.mean_predictor.outputs[: inputs + 4, :16]
    )
    return replace(model, face=face, backdrop=backdrop, mean_predictor=mean_predictor, motion=motion)


@cache
def moving_payload():
    """A likeness and a change, for the small model."""
    from facewire.codec.bitstream.range_coder import RangeEncoder
    from facewire.codec.bitstream.video import CodedFrame, FrameSyntax, FrameType, SequenceHeader, code_sequence_header

    writer, syntax = RangeEncoder(), FrameSyntax(small_model(), None, lossy=False)
    code_sequence_header(writer, SequenceHeader())
    writer.flag(2)
    for entry in (CodedFrame(FrameType.INTRA), CodedFrame(FrameType.INTER), CodedFrame(FrameType.FINISH)):
        syntax.note(syntax.code(writer, entry))
    return writer.finish()


if __name__ == "__main__":
    import atheris

    target = {"streams": streams, "models": models}[sys.argv.pop(1)]
    with atheris.instrument_imports(include=["facewire"]):
        target(b"\1seed")
    atheris.Setup(sys.argv, target)
    atheris.Fuzz()
