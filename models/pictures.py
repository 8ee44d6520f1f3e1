"""Photos in and out, in the forms that cameras, phones and editors save."""

import html
import io
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from .arrays import Picture
from .media.captions import one_line

Source = str | Path | bytes | BinaryIO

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
_READ = ("JPEG", "PNG", "BMP", "PPM", "GIF", "HEIF", "WEBP", "AVIF", "TIFF")
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")  # further frames in the other formats are pages, depth maps or previews
_EXIF_DESCRIPTION, _TIFF_XMP = 0x010E, 0x02BC
_XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title><rdf:Alt>'
    '<rdf:li xml:lang="x-default">{}</rdf:li></rdf:Alt></dc:title></rdf:Description></rdf:RDF></x:xmpmeta>'
)


def read_picture(source: Source, *, enough: int | None = None) -> Picture:
    """The photo as upright 8-bit sRGB, whatever its name says that it is.

    With `enough`, a large photo is shrunk by a whole factor that keeps its shorter side at least that long.
    """
    with _opened(source) as image:
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if enough:
            image.draft(None, (enough, enough))
        ImageOps.exif_transpose(image, in_place=True)
        flat = _eight_bit(image)
        if enough and min(flat.size) >= 2 * enough:
            flat = flat.reduce(min(flat.size) // enough)
        return np.array(_srgb(flat, image.info.get("icc_profile")))


def is_still_picture(source: Source) -> bool:
    """Whether this is a photo, and not a clip or something else. A file object is left where it was."""
    start = source.tell() if isinstance(source, io.IOBase) else 0
    try:
        with _opened(source) as image:
            return not (image.format in _ANIMATED and getattr(image, "is_animated", False))
    except _NoPictureError:
        return False
    finally:
        if isinstance(source, io.IOBase):
            source.seek(start)


def has_picture_signature(head: bytes) -> bool:
    """Whether a file that starts with these bytes is in a picture format, still or animated."""
    _load_formats()
    Image.init()
    return any(accepts(head) for name in _READ if (accepts := Image.OPEN[name][1]))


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
def _opened(source: Source) -> Iterator[Image.Image]:
    """Open a picture, and turn the many errors of Pillow's decoders into one kind."""
    _load_formats()
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # about odd metadata, which we do not use
            Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=_READ) as image,
        ):
            yield image
    except UnidentifiedImageError:
        raise _NoPictureError("not a JPEG, PNG, WebP, HEIC, AVIF, BMP, TIFF, GIF, PPM or PGM picture") from None
    except Image.DecompressionBombError:
        raise ValueError(f"the picture has more than {MAX_PIXELS // 10**6} million pixels") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        if isinstance(error, OSError) and error.filename:
            raise
        raise ValueError(f"the picture is damaged or cut short ({str(error).strip()})") from error


def _eight_bit(image: Image.Image) -> Image.Image:
    """An opaque grey, RGB or CMYK picture. Pillow's own conversion clips deep greys and shows what alpha hides."""
    if image.mode.startswith("I") or image.mode == "F":
        levels = np.asarray(image, np.float32)
        white = 65535 if image.mode != "F" else 255 if levels.max() > 2 else 1
        return Image.fromarray(np.clip(levels * (255 / white) + 0.5, 0, 255).astype(np.uint8))
    if image.has_transparency_data:
        layer, backdrop = image.convert("RGBA"), Image.new("RGB", image.size, "white")
        backdrop.paste(layer, mask=layer)
        return backdrop
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def _srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        from PIL import ImageCms

        with suppress(ImageCms.PyCMSError):  # viewers too ignore a profile that is broken or for another mode
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    return image if image.mode == "RGB" else image.convert("RGB")
