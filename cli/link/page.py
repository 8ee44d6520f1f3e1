"""What the page of face-link's receiver and demo shows, and what its controls do."""

import base64
import time
from contextlib import AbstractContextManager
from importlib.resources import files
from typing import Any

import cv2

from ...channel.profiles import PROFILES
from ...link.demo import Demo
from ...link.receiver import Receiver
from ...link.stream import Stream
from ...models.arrays import Picture
from ..common.local_page import Reply, json_reply, serve_page

OUTAGE_SECONDS = 10
_LARGEST_SIDE = 512


def _page() -> Reply:
    return Reply(files(__package__).joinpath("page.html").read_bytes())


def receiver_page(receiver: Receiver, port: int) -> AbstractContextManager[str]:
    def state() -> Reply:
        streams = sorted(receiver.streams, key=lambda stream: -stream.number)
        tiles = [_received(stream, f"From {stream.sender}") for stream in streams] or [_received(None, "Received")]
        return json_reply({"tiles": tiles, "figures": {"Packets": receiver.accepted, "Dropped": receiver.rejected}})

    return serve_page({"/": _page, "/state": state}, port=port)


def demo_page(demo: Demo, port: int) -> AbstractContextManager[str]:
    choices = {**PROFILES, demo.profile.name: demo.profile}

    def state() -> Reply:
        profile = demo.profile
        sent = {"title": "Sent", "status": "", "detail": demo.note, "picture": _data_url(demo.sent)}
        packets = [[packet.fate, len(packet.data) / profile.max_packet] for packet in demo.meter.packets.copy()]
        return json_reply(
            {
                "tiles": [sent, _received(demo.stream, "Received")],
                "figures": demo_figures(demo),
                "packets": packets,
                "controls": {"links": list(choices), "link": profile.name, "loss": profile.loss},
            }
        )

    def control(request: dict[str, Any]) -> Reply:
        if "link" in request:
            if str(request["link"]) not in choices:
                raise ValueError("no such link")
            demo.profile = choices[request["link"]]
        if "loss" in request:
            demo.set_loss(request["loss"])
        if request.get("outage"):
            demo.add_outage(time.monotonic(), OUTAGE_SECONDS)
        return json_reply({})

    return serve_page({"/": _page, "/state": state}, {"/control": control}, port)


def demo_figures(demo: Demo) -> dict[str, str]:
    current = demo.meter.current(time.monotonic())
    forms = {"bitrate": ("Bit rate", "{:.0f} bit/s"), "delay": ("Delay", "{:.1f} s"), "loss": ("Loss", "{:.0%}")}
    return {label: "-" if current[key] is None else form.format(current[key]) for key, (label, form) in forms.items()}


def _received(stream: Stream | None, title: str) -> dict[str, str | None]:
    now, status, detail, picture = time.monotonic(), "waiting", "waiting for a face", None
    if stream:
        status, picture = stream.status(now), stream.picture
        age = now - stream.transmission.heard
        detail = {"live": "", "absent": "nobody in view", "waiting": detail}.get(status, f"{age:.0f} s old")
        if assembly := stream.transmission.assembly:
            detail = f"{len(assembly.symbols)} of {assembly.layout.source_pieces} pieces"
        detail = stream.problem or detail
    return {"title": f"{title}, reconstructed", "status": status, "detail": detail, "picture": _data_url(picture)}


def _data_url(picture: Picture | None) -> str | None:
    if picture is None:
        return None
    scale = min(_LARGEST_SIDE / max(picture.shape), 1.0)
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return "data:image/jpeg;base64," + base64.b64encode(cv2.imencode(".jpg", small[..., ::-1])[1].tobytes()).decode()
