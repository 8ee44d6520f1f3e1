"""Photos in and out, in the forms that cameras, phones and editors save."""

import html
import io
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from .arrays import Picture
from .media.captions import one_line
from .media.picture_colour import in_srgb
from .media.picture_sequences import is_picture_sequence

PictureSource = str | Path | bytes | BinaryIO

MAX_PIXELS = 250_000_000  # the largest phone cameras take 200 million
RECONSTRUCTION = "reconstruction by facewire: not a photograph, and no proof of identity"
SUFFIXES = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".webp": "WEBP",
    ".avif": "AVIF",
    ".heic": "HEIF",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".bmp": "BMP",
    ".ppm": "PPM",
    ".pgm": "PPM",
    ".gif": "GIF",
}
_READ = ("JPEG", "PNG", "BMP", "PPM", "GIF", "HEIF", "WEBP", "AVIF", "TIFF", "JPEG2000", "QOI", "PSD")
_UNREAD = {b"\xff\x0a": "JPEG XL", b"\0\0\0\x0cJXL ": "JPEG XL", b"II\xbc": "JPEG XR", b"%PDF": "PDF"}
_JPEG_END = b"\xff\xd9"
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")  # further frames in the other formats are pages, depth maps or previews
_EXIF_DESCRIPTION, _TIFF_XMP = 0x010E, 0x02BC
_XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title><rdf:Alt>'
    '<rdf:li xml:lang="x-default">{}</rdf:li></rdf:Alt></dc:title></rdf:Description></rdf:RDF></x:xmpmeta>'
)


def read_picture(source: PictureSource, *, enough: int | None = None) -> Picture:
    """The photo as upright 8-bit sRGB, whatever its name says that it is.

    With `enough`, a large photo is shrunk by a whole factor that keeps its shorter side at least that long.
    """
    with _as_file(source) as file, _opened(file) as image:
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        try:
            return _pixels(image, file, enough)
        except OSError:
            if image.format != "JPEG" or (picture := _without_end_marker(file, enough)) is None:
                raise
            return picture


def is_still_picture(source: PictureSource) -> bool:
    """Whether this is a photo, and not a clip or something else. A file object is left where it was."""
    with _as_file(source) as file:
        start = file.tell()
        try:
            with _opened(file) as image:
                if image.format in _ANIMATED and getattr(image, "is_animated", False):
                    return False
            return not is_picture_sequence(file)
        except _NoPictureError:
            return False
        finally:
            file.seek(start)


def has_picture_signature(head: bytes) -> bool:
    """Whether a file that starts with these bytes is in a picture format, still or animated."""
    _load_formats()
    Image.init()
    return head.startswith(tuple(_UNREAD)) or any(accepts(head) for name in _READ if (accepts := Image.OPEN[name][1]))


def picture_bytes(picture: Picture, suffix: str, comment: str | None = None, *, caption: str | None = None) -> bytes:
    """The picture as a file of the format that `suffix` names.

    `comment` goes into its metadata, and `caption` too, as its title. BMP has no place for either.
    """
    suffix = suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"a picture cannot be saved as '{suffix}': use {', '.join(SUFFIXES)}")
    name, image, file = SUFFIXES[suffix], Image.fromarray(picture), io.BytesIO()
    if name == "HEIF":
        _load_formats()
    if suffix == ".pgm":
        image = image.convert("L")
    comment, title = one_line(comment or ""), one_line(caption or "")
    image.save(file, name, **_save_options(name, comment, title))
    remarks = "".join(f"# {text}\n" for text in (comment, title) if text and name == "PPM")
    return file.getvalue().replace(b"\n", f"\n{remarks}".encode(), 1) if remarks else file.getvalue()


def _save_options(name: str, comment: str, title: str) -> dict[str, Any]:
    if name == "PNG":
        from PIL.PngImagePlugin import PngInfo

        text = PngInfo()
        if comment:
            text.add_text("Comment", comment)
        if title:
            text.add_itxt("Title", title)
        return {"pnginfo": text, "compress_type": zlib.Z_HUFFMAN_ONLY}  # seeking repeats in a face only takes time
    xmp = _XMP.format(html.escape(title, quote=False)).encode() if title else b""  # EXIF's text is ASCII only
    if name == "TIFF":
        return {"description": comment, "tiffinfo": {_TIFF_XMP: xmp} if xmp else {}}
    exif = Image.Exif()
    if comment:
        exif[_EXIF_DESCRIPTION] = comment
    remarks = "\n".join(filter(None, (comment, title))).encode()
    return {"exif": exif.tobytes(), "xmp": xmp, "comment": remarks, "quality": 95}


class _NoPictureError(ValueError):
    pass


def _load_formats() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


@contextmanager
def _as_file(source: PictureSource) -> Iterator[BinaryIO]:
    if isinstance(source, str | Path):
        with Path(source).open("rb") as file:
            yield file
    elif isinstance(source, bytes):
        yield io.BytesIO(source)
    else:
        yield source if source.seekable() else io.BytesIO(source.read())


@contextmanager
def _opened(file: BinaryIO) -> Iterator[Image.Image]:
    """Open a picture, and turn the many errors of Pillow's decoders into one kind."""
    file.seek(0)
    head = file.read(16)
    for signature, name in _UNREAD.items():
        if head.startswith(signature):
            raise ValueError(f"{name} is not read: save the picture as JPEG or PNG")
    _load_formats()
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # about odd metadata, which we do not use
            Image.open(file, formats=_READ) as image,
        ):
            yield image
    except UnidentifiedImageError:
        raise _NoPictureError("not a JPEG, PNG, WebP, HEIC or other picture that we read") from None
    except Image.DecompressionBombError:
        raise ValueError(f"the picture has more than {MAX_PIXELS // 10**6} million pixels") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, IndexError) as error:
        raise ValueError(f"the picture is damaged or cut short ({str(error).strip()})") from error


def _pixels(image: Image.Image, file: BinaryIO, enough: int | None) -> Picture:
    if enough:
        image.draft(None, (enough, enough))
    ImageOps.exif_transpose(image, in_place=True)
    file.seek(0)
    return in_srgb(image, file.read(2**16), max(min(image.size) // enough, 1) if enough else 1)


def _without_end_marker(file: BinaryIO, enough: int | None) -> Picture | None:
    """A JPEG that lacks only its last two bytes. Every pixel is there if no pixel depends on what would follow."""
    file.seek(0)
    data = file.read().rstrip(b"\xff")
    copies = (io.BytesIO(data + filler + _JPEG_END) for filler in (b"", b"\xaa\x55" * 32))
    plain, filled = (_pixels(Image.open(copy), copy, enough) for copy in copies)
    return plain if np.array_equal(plain, filled) else None
