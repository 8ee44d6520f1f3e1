"""Keeps every open page up to date: its state a few times a second, and each frame as it is shown."""

import base64
import itertools
import json
import math
import secrets
import time
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2

from ...models.arrays import Picture
from ...models.media.sound import Samples
from ..common.local_page import Reply, Socket, packaged

_STATE_SECONDS = 0.25
_TICK = 0.02
_KEPT_FRAMES = 64  # a page that falls further behind skips ahead
_LARGEST_SIDE = 512


def page_files(name: str) -> dict[str, Callable[[], Reply]]:
    """The views of a page, and of the style and script that the receiver's and the demo's share."""
    shared = {f"/{each}": packaged(__package__, each) for each in ("page.css", "page.js", "speaker.js")}
    return {"/": packaged(__package__, name), **shared}


def jpeg(picture: Picture) -> bytes:
    scale = min(_LARGEST_SIDE / max(picture.shape), 1.0)
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small[..., ::-1])[1].tobytes()


@dataclass
class _Shown:
    serial: int
    screen: Hashable
    picture: Picture
    sound: Samples | None

    @cached_property
    def message(self) -> str:
        sound = None if self.sound is None else base64.b64encode(self.sound.astype("<i2").tobytes()).decode()
        picture = "data:image/jpeg;base64," + base64.b64encode(jpeg(self.picture)).decode()
        return json.dumps({"frame": {"screen": self.screen, "picture": picture, "sound": sound}})


class Feed:
    """`control` gets a page's commands, in the order in which they were given."""

    def __init__(
        self, state: Callable[[], dict[str, Any]], control: Callable[[dict[str, Any]], None] = lambda command: None
    ) -> None:
        self._state, self._control = state, control
        self._run = secrets.token_hex(4)  # tells a page that another program now has the port
        self._serials = itertools.count(1)
        self._frames: deque[_Shown] = deque(maxlen=_KEPT_FRAMES)

    def show(self, screen: Hashable, picture: Picture, sound: Samples | None = None) -> None:
        self._frames.append(_Shown(next(self._serials), screen, picture, sound))

    def talk(self, socket: Socket) -> None:
        sent = max((frame.serial for frame in self._frames.copy()), default=0)
        obeyed, stated = 0, -math.inf
        while True:
            if time.monotonic() > stated + _STATE_SECONDS:
                stated = time.monotonic()
                socket.send(json.dumps({"state": {**self._state(), "run": self._run, "obeyed": obeyed}}))
            for frame in self._frames.copy():
                if frame.serial > sent:
                    sent = frame.serial
                    socket.send(frame.message)
            if (message := socket.receive(_TICK)) is not None:
                if not isinstance(command := json.loads(message), dict):
                    raise ValueError("a command is a JSON object")
                self._control(command)
                obeyed, stated = obeyed + 1, -math.inf
