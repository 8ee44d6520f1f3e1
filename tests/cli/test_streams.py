import base64

import pytest

from facewire.cli.common.streams import from_text, open_stream, read_whole, to_text

DATA = bytes(range(255, 22, -1))
TEXT = to_text(DATA).decode()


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
    ],
    ids=["binary", "text", "unpadded", "bom", "powershell", "quoted", "url-safe", "mail-reply"],
)
def test_a_stream_is_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "a").write_bytes(saved)
    with open_stream(tmp_path / "a") as stream:
        assert stream.read() == DATA


def test_refusals(tmp_path):
    with pytest.raises(ValueError, match="the Base64 text is incomplete"):
        from_text(b"AAAAA")
    (tmp_path / "a").touch()
    with pytest.raises(ValueError, match="the file is empty"), open_stream(tmp_path / "a"):
        pass
    (tmp_path / "a").write_bytes(DATA)
    with pytest.raises(ValueError, match="longer than 100 bytes"), open_stream(tmp_path / "a") as stream:
        read_whole(stream, 100)
