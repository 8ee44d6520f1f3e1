"""What the call's page shows, and what comes from its camera, microphone and buttons."""

import base64
import json
import math
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import cv2
import numpy as np

from ....channel.transports import Transport
from ....link.calling.call import Call, CallState
from ....link.calling.sources import ClipSource, LiveSource
from ....link.events import Event, FrameShown
from ...common.local_page import Socket, packaged, serve_page
from ..feed import Feed, page_files

_TICK = 0.1


class CallPage:
    """Any tab may watch. Only the one that joined last may send, and sending stops when that tab closes."""

    def __init__(
        self, call: Call, source: ClipSource | LiveSource, transport: Transport, hang_up: Callable[[], None]
    ) -> None:
        self._call, self._source, self._transport = call, source, transport
        self._feed = Feed(self._state, lambda command: hang_up() if command.get("do") == "hang up" else None)
        self._joined: Socket | None = None
        self._joining = threading.Lock()
        self._set_talking(False)

    def served(self, port: int) -> AbstractContextManager[str]:
        scripts = {f"/{name}": packaged(__package__, name) for name in ("call.js", "devices.js", "microphone.js")}
        views = {**page_files("call/call.html"), **scripts}
        return serve_page(views, port=port, sockets={"/feed": self._feed.talk, "/join": self._join})

    def take(self, event: Event) -> None:
        if isinstance(event, FrameShown):
            self._feed.show("far", event.frame.picture, event.frame.sound)

    def _join(self, socket: Socket) -> None:
        with self._joining:
            self._joined = socket
            self._set_talking(False)
        shown = None
        try:
            while self._joined is socket:
                if (message := socket.receive(_TICK)) is not None and self._joined is socket:
                    self._obey(json.loads(message))
                picture = self._source.picture if isinstance(self._source, ClipSource) else None
                if picture is not None and picture is not shown:
                    self._feed.show("clip", shown := picture)
        finally:
            with self._joining:
                if self._joined is socket:
                    self._joined = None
                    self._set_talking(False)

    def _obey(self, command: object) -> None:
        match command:
            case {"talking": bool(talking)}:
                self._set_talking(talking)
            case {"muted": bool(muted)}:
                self._call.muted = muted
            case {"picture": str(picture), "sound": str(sound)} if isinstance(self._source, LiveSource):
                jpeg = np.frombuffer(base64.b64decode(picture), np.uint8)
                decoded = cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB) if picture else None
                samples = np.frombuffer(base64.b64decode(sound), "<i2").astype(np.int16)
                self._source.put(None if decoded is None else decoded.astype(np.uint8, copy=False), samples)
            case _:
                raise ValueError("no such command")

    def _set_talking(self, talking: bool) -> None:
        if isinstance(self._source, ClipSource):
            self._source.playing = talking
        elif not talking:
            self._source.pause()

    def _state(self) -> dict[str, Any]:
        state = self._call.state(time.monotonic())
        far, is_clip = state.far, isinstance(self._source, ClipSource)
        return {
            "fps": self._call.plan.fps,
            "isClip": is_clip,
            "isClipOver": is_clip and self._source.wake_time == math.inf,
            "isJoined": self._joined is not None,
            "sending": state.sending,
            "muted": self._call.muted,
            "channel": state.channel,
            "far": {"status": state.far_status, "name": _name(state), "caption": far and far.caption},
            "problem": "The radio is not connected." if not self._transport.connected else far and far.problem,
            "figures": {
                "Link": self._call.profile.name,
                "Privacy": "In the clear" if self._call.sender.framing.allows_bare else "Encrypted",
                "Sending": f"{state.bitrate_out:.0f} bit/s",
                "Receiving": f"{state.bitrate_in:.0f} bit/s",
                "Lost": "-" if state.loss is None else f"{state.loss:.0%}",
                "They receive you": "Yes" if state.heard_back else "Not known",
            },
        }


def _name(state: CallState) -> str:
    if not state.far:
        return "The far end"
    transmission = state.far.transmission
    if not transmission.callsign:
        return f"From {transmission.origin}"
    return f"{transmission.callsign} ({'under the key' if transmission.keyed else 'claimed'})"
