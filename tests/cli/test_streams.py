import base64

import pytest

from facewire.cli.common.streams import open_stream, read_whole
from facewire.codec.text import from_text, to_text

DATA = bytes([0xB1, *range(254, 22, -1)])
TEXT = to_text(DATA) + "\n"


@pytest.mark.parametrize(
    "saved",
    [
        DATA,
        TEXT.encode(),
        TEXT.strip("=\n").encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        f'  "{TEXT.strip()}"\n\n'.encode(),
        base64.urlsafe_b64encode(DATA),
        base64.encodebytes(DATA).replace(b"\n", b"\r\n> "),
        f"QR-Code:{TEXT}".encode(),
        f"QR-Code:{TEXT}scanned 1 barcode symbols from 1 images in 0.02 seconds\n".encode(),
        f"[12:03] 李 Zoë: {TEXT}".encode(),
        f"data:application/octet-stream;base64,{TEXT}".encode(),
    ],
    ids="binary text unpadded bom powershell quoted url-safe mail-reply zbarimg its-summary chat data-url".split(),  # noqa: SIM905
)
def test_a_stream_is_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "a").write_bytes(saved)
    with open_stream(tmp_path / "a") as stream:
        assert stream.read() == DATA


@pytest.mark.parametrize("label", ["", "QR-Code:"])
@pytest.mark.parametrize(
    ("read_as", "saved_as"),
    [("latin-1", "utf-8"), ("utf-8", "utf-8"), ("shift-jis", "utf-8"), ("cp437", "utf-16"), ("latin-1", "ascii")],
)
def test_a_binary_stream_that_was_turned_into_text_is_named(tmp_path, label, read_as, saved_as):
    (tmp_path / "a").write_bytes((label + DATA.decode(read_as, "replace")).encode(saved_as, "replace"))
    with pytest.raises(ValueError, match="a binary stream that was turned into text"), open_stream(tmp_path / "a"):
        pass


def test_refusals(tmp_path):
    with pytest.raises(ValueError, match="has something else mixed in"):
        from_text(f"QR-Code:{TEXT}QR-Code:{TEXT}")
    with pytest.raises(ValueError, match="the Base64 text is incomplete"):
        from_text(b"AAAAA")
    (tmp_path / "a").touch()
    with pytest.raises(ValueError, match="the file is empty"), open_stream(tmp_path / "a"):
        pass
    (tmp_path / "a").write_bytes(DATA)
    with pytest.raises(ValueError, match="longer than 100 bytes"), open_stream(tmp_path / "a") as stream:
        read_whole(stream, 100)
