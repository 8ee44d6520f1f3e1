"""The demo's side-by-side recording."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from ...link.demo import Demo
from ...models.arrays import Picture
from ...models.clip_writer import clip_writer
from ...models.media.sound import SOUND_RATE
from ...models.pictures import RECONSTRUCTION
from .demo_page import figures

_SIDE, _BAR = 320, 28
_BACKDROP, _TEXT, _GOOD, _BAD = "#10141b", "#e8ecf1", "#4cc38a", "#f2665e"
_FONT = ImageFont.load_default(15)


@contextmanager
def recording(demo: Demo, file: BinaryIO, suffix: str, fps: int) -> Iterator[Callable[[], None]]:
    """Gives a function to call `fps` times a second, which appends what is on the screen and what has been heard."""
    heard: deque[np.int16] = deque()
    demo.watchers.append(lambda session, picture, sound: heard.extend(() if sound is None else sound))

    def append() -> None:
        count = SOUND_RATE // fps
        if len(heard) > 2 * count and not any(heard.copy()):  # the playout buffer has hurried through a silence
            for _ in range(count):
                heard.popleft()
        sound = np.array([heard.popleft() for _ in range(count)], np.int16) if len(heard) >= count else None
        write(side_by_side(demo), sound)

    with clip_writer(file, suffix, fps, RECONSTRUCTION, sound=demo.session.has_voice) as write:
        yield append


def side_by_side(demo: Demo) -> Picture:
    """What the page shows at this moment."""
    now, stream = time.monotonic(), demo.session.stream
    status = stream.status(now) if stream else "waiting"
    sheet = Image.new("RGB", (2 * _SIDE, _SIDE + 2 * _BAR), _BACKDROP)
    for column, picture in enumerate((demo.sent, stream.picture if stream else None)):
        if picture is not None:
            tile = ImageOps.pad(Image.fromarray(picture), (_SIDE, _SIDE), color=_BACKDROP)
            sheet.paste(tile.convert("L") if column and status == "stale" else tile, (column * _SIDE, _BAR))
    draw = ImageDraw.Draw(sheet)
    readings = "     ".join(f"{name} {value.replace('–', '-')}" for name, value, _ in figures(demo, now))
    draw.text((8, _BAR / 2), "Sent", _TEXT, _FONT, "lm")
    draw.text((_SIDE + 8, _BAR / 2), "Received, reconstructed", _TEXT, _FONT, "lm")
    draw.text(
        (2 * _SIDE - 8, _BAR / 2), status.upper(), _GOOD if status in ("live", "photo", "ended") else _BAD, _FONT, "rm"
    )
    draw.text((8, _SIDE + 1.5 * _BAR), f"{demo.session.profile.name}     {readings}", _TEXT, _FONT, "lm")
    return np.asarray(sheet)
