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
    """The first byte picks the format, the kind and the model, and the rest is cut into payloads."""
    from facewire.codec import StreamError, decode, describe, record
    from facewire.codec.bitstream.header import StreamKind, check
    from facewire.codec.bitstream.packets import ChecksumChain
    from facewire.models.model import load_model

    with suppress(StreamError):
        describe(data)
    choice, parts = data[0] if data else 0, [part.rstrip(b"\0") for part in data[1:].split(b"\xa5")[:4]]
    kind, mark = StreamKind(choice % 3), 0xA if choice // 3 % 4 == 0 else 0xB
    model = load_model() if mark == 0xB and choice < 64 else small_model()
    first = bytes([mark << 4 | kind << 2 | model.number])
    packets = [first + check(model, first, part) + part for part in parts]
    if kind == StreamKind.STILL:
        assert max(decode(packets[0], SIZE, model=model).shape) == SIZE
        assert describe(packets[0], model=model)["kind"] == "still"
        return
    if kind == StreamKind.VIDEO:
        packets = list(map(ChecksumChain(model, first).add_checksum, parts))
    play(first + b"".join(record(packet[:8000]) for packet in packets), model)


def likenesses(data):
    """The bytes as a likeness's base and parts, which random payloads would seldom deliver whole, and as a report."""
    from facewire.codec import record
    from facewire.codec.bitstream.carousel import slice_of
    from facewire.codec.bitstream.fountain import SYMBOL, Piece
    from facewire.codec.bitstream.report import read_report, report_bytes
    from facewire.models.model import load_model

    base, *parts = (part[:200] or b"?" for part in data.split(b"\xa5")[:4])
    string = b"".join(map(record, parts))
    piece, whole = Piece(0, string + bytes(-len(string) % SYMBOL)), slice_of(base, 0, (len(base) + 1) // 2)
    model = load_model()
    play((packet := moving_packet(model, piece, whole))[:1] + record(packet), model)
    if report := read_report(data):
        assert report_bytes(report) == data[:4]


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
    from facewire.codec import StreamError, decode, record
    from facewire.codec.bitstream.carousel import slice_of
    from facewire.codec.bitstream.fountain import Piece
    from facewire.codec.bitstream.header import StreamKind, check, first_byte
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
    with suppress(StreamError):  # a model without motion
        packet = moving_packet(model, Piece(), slice_of(payload, 0, 13))
        play(packet[:1] + record(packet), model)


@cache
def small_model():
    """The first shipped model, with few enough modes to load and parse quickly."""
    from facewire.models.entropy.mean_predictor import MeanPredictor
    from facewire.models.model import shipped_model

    def fewer(context_model):
        kept = {name: getattr(context_model, name)[:16] for name in ("sizes", "neighbours", "pools", "traits")}
        return replace(context_model, stage_ends=np.array([8, 16]), **kept)

    def thinned(holder, **more):
        kept = {name: getattr(holder, name)[:16] for name in ("modes", "units", "parities")}
        return replace(holder, context_model=fewer(holder.context_model), **kept, **more)

    model = shipped_model(1)
    face, backdrop = (thinned(layer, leads=layer.leads[:, :16]) for layer in (model.face, model.backdrop))
    motion = thinned(model.motion, order=np.arange(16))
    inputs = 1 + len(model.geometry.modes) + 16
    mean_predictor = MeanPredictor(
        model.mean_predictor.gates[:, :inputs, :4], model.mean_predictor.outputs[: inputs + 4, :16]
    )
    return replace(model, face=face, backdrop=backdrop, mean_predictor=mean_predictor, motion=motion)


def moving_packet(model, piece, base):
    """For a lossy link: the likeness itself, and an inter frame of zeros."""
    from facewire.codec.bitstream.carousel import code_slice
    from facewire.codec.bitstream.fountain import code_piece
    from facewire.codec.bitstream.inter import InterSyntax
    from facewire.codec.bitstream.optional import code_optional_parts
    from facewire.codec.bitstream.packets import wrap_lossy
    from facewire.codec.bitstream.payloads import BASE_ODDS
    from facewire.codec.bitstream.range_coder import RangeEncoder
    from facewire.codec.bitstream.video import CodedFrame, FrameSyntax, FrameType, Label, LikenessName, code_label
    from facewire.models.inter.frame import InterFrame

    writer, syntax = RangeEncoder(), FrameSyntax(model, None, lossy=True)
    code_label(writer, Label(name=LikenessName(1)))
    code_optional_parts(writer, {})
    code_piece(writer, piece, None)
    for coded in (
        CodedFrame(FrameType.INTRA),
        CodedFrame(FrameType.INTER, inter=InterFrame()),
        CodedFrame(FrameType.END),
    ):
        syntax.write(writer, coded, InterSyntax(model, None, lossy=True))
    code_slice(writer, BASE_ODDS, base)
    return wrap_lossy(model, writer.finish())


if __name__ == "__main__":
    import atheris

    target = {"streams": streams, "likenesses": likenesses, "models": models}[sys.argv.pop(1)]
    with atheris.instrument_imports(include=["facewire"]):
        target(b"\1seed")
    atheris.Setup(sys.argv, target)
    atheris.Fuzz()
