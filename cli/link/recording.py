"""The demo's side-by-side recording."""

import time

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from ...link.demo import Demo
from ...models.arrays import Picture
from .page import demo_figures

_SIDE, _BAR = 320, 28
_BACKDROP, _TEXT, _GOOD, _BAD = "#10141b", "#e8ecf1", "#4cc38a", "#f2665e"
_FONT = ImageFont.load_default(15)


def side_by_side(demo: Demo) -> Picture:
    """What the page shows at this moment."""
    stream = demo.stream
    status = stream.status(time.monotonic()) if stream else "waiting"
    sheet = Image.new("RGB", (2 * _SIDE, _SIDE + 2 * _BAR), _BACKDROP)
    for column, picture in enumerate((demo.sent, stream.picture if stream else None)):
        if picture is not None:
            tile = ImageOps.pad(Image.fromarray(picture), (_SIDE, _SIDE), color=_BACKDROP)
            sheet.paste(tile.convert("L") if column and status == "stale" else tile, (column * _SIDE, _BAR))
    draw = ImageDraw.Draw(sheet)
    figures = "     ".join(f"{label} {value}" for label, value in demo_figures(demo).items())
    draw.text((8, _BAR / 2), "Sent", _TEXT, _FONT, "lm")
    draw.text((_SIDE + 8, _BAR / 2), "Received, reconstructed", _TEXT, _FONT, "lm")
    draw.text((2 * _SIDE - 8, _BAR / 2), status.upper(), _GOOD if status in ("live", "photo") else _BAD, _FONT, "rm")
    draw.text((8, _SIDE + 1.5 * _BAR), f"{demo.radio.profile.name}     {figures}", _TEXT, _FONT, "lm")
    return np.asarray(sheet)
