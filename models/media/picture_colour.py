"""Any photo's pixels as opaque 8-bit sRGB."""

import io
import re
from contextlib import suppress

import numpy as np
from PIL import Image

from ..arrays import Picture
from .tone_mapping import HLG, PQ, needs_mapping, tone_mapped

# Pillow reports none of these. Each holds the numbers of the primaries and the transfer.
_PNG_CODE_POINTS = re.compile(rb"\0\0\0\x04cICP(.)(.)", re.DOTALL)
_AVIF_CODE_POINTS = re.compile(rb"colrnclx\0(.)\0(.)", re.DOTALL)
_PROFILE_CODE_POINTS = re.compile(rb"cicp\0\0\0\0(.)(.)", re.DOTALL)


def in_srgb(image: Image.Image, head: bytes, shrink: int) -> Picture:
    """`head` is the start of the image's file, and `shrink` a whole factor."""
    flat, profile = _eight_bit(image), image.info.get("icc_profile")
    if shrink > 1:
        flat = flat.reduce(shrink)
    primaries, transfer = _code_points(image, head)
    if transfer in (PQ, HLG) or (not profile and needs_mapping(transfer, primaries)):
        return tone_mapped(np.asarray(flat.convert("RGB")) * np.uint16(257), transfer, primaries)
    if profile:
        from PIL import ImageCms

        with suppress(ImageCms.PyCMSError):  # viewers too ignore a profile that is broken or for another mode
            srgb = ImageCms.createProfile("sRGB")
            flat = ImageCms.profileToProfile(flat, io.BytesIO(profile), srgb, outputMode="RGB") or flat
    return np.array(flat if flat.mode == "RGB" else flat.convert("RGB"))


def _code_points(image: Image.Image, head: bytes) -> tuple[int, int]:
    """The primaries and the transfer, or zeros. A photo with a gain map is an ordinary one, which the map brightens."""
    if tags := image.info.get("nclx_profile"):
        return tags["color_primaries"], tags["transfer_characteristics"]
    found = _PNG_CODE_POINTS.search(head) if image.format == "PNG" else None
    if profile := image.info.get("icc_profile"):
        found = found or _PROFILE_CODE_POINTS.search(profile)
    elif image.format == "AVIF":
        found = _AVIF_CODE_POINTS.search(head)
    return (ord(found[1]), ord(found[2])) if found else (0, 0)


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
