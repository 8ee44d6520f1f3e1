"""Video that is only one picture after another: a small camera's MJPEG, or FFmpeg's image2pipe."""

from typing import BinaryIO

from PIL import BmpImagePlugin, ImageFile, JpegImagePlugin, PngImagePlugin, PpmImagePlugin

_MIN_FRAMES = 3  # a phone's portrait may carry its unblurred self behind it
_CHUNK = 4096  # small, since a pipe makes us wait for it
# How each kind starts, how many bytes every frame has in common, and what reads a header where the file stands.
_KINDS: list[tuple[tuple[bytes, ...], int, type[ImageFile.ImageFile]]] = [
    ((b"\xff\xd8\xff",), 3, JpegImagePlugin.JpegImageFile),
    ((b"\x89PNG",), 8, PngImagePlugin.PngImageFile),
    ((b"P5", b"P6"), 10, PpmImagePlugin.PpmImageFile),
    ((b"BM",), 10, BmpImagePlugin.BmpImageFile),
]


def is_picture_sequence(file: BinaryIO) -> bool:
    """Whether the file starts with several pictures of one size. It is read no further than that takes."""
    file.seek(0)
    head = file.read(16)
    for signatures, common, reader in _KINDS:
        if head.startswith(signatures):
            file.seek(0)
            return _repeats(file, head[:common], reader)
    return False


def _repeats(file: BinaryIO, start: bytes, reader: type[ImageFile.ImageFile]) -> bool:
    try:
        first = reader(file)
        return "mp" not in first.info and all(  # "mp" lists a photo's own previews, depth maps or stereo twin
            _seek_to(file, start) and reader(file).size == first.size for _ in range(_MIN_FRAMES - 1)
        )
    except (SyntaxError, OSError, ValueError):
        return False


def _seek_to(file: BinaryIO, start: bytes) -> bool:
    window = b""
    while chunk := file.read(_CHUNK):
        window = window[1 - len(start) :] + chunk
        if (at := window.find(start)) >= 0:
            file.seek(file.tell() - len(window) + at)
            return True
    return False
