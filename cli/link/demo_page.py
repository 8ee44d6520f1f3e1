"""What the demo's page shows, and what its controls do."""

import math
import time
from contextlib import AbstractContextManager
from typing import Any

from ...channel.profiles import PROFILES
from ...link.demo import Demo, Session
from ..common.local_page import Reply, serve_page
from .feed import Feed, jpeg, page_files

CUT_SECONDS = 10


def demo_page(demo: Demo, port: int) -> AbstractContextManager[str]:
    choices = {**PROFILES, demo.session.profile.name: demo.session.profile}

    def state() -> dict[str, Any]:
        now, session = time.monotonic(), demo.session
        stream, profile, wait = session.stream, session.radio.profile, session.next_photo - now
        return {
            "session": session.number,
            "links": list(choices),
            "link": profile.name,
            "loss": profile.loss,
            "cut": math.ceil(demo.outage_left(now)),
            "cut_seconds": CUT_SECONDS,
            "has_sent": demo.sent is not None,
            "has_received": stream is not None,
            "has_voice": session.has_voice,
            "status": stream.status(now) if stream else "waiting",
            "sending": session.note + f"; the next in {wait:.0f} s" * (0 < wait < math.inf),
            "receiving": _receiving(session, now),
            "figures": figures(demo, now),
            "packets": [[each.fate, len(each.data) / profile.max_packet] for each in session.meter.packets.copy()],
        }

    def control(command: dict[str, Any]) -> None:
        if "link" in command:
            if str(command["link"]) not in choices:
                raise ValueError("no such link")
            demo.set_link(choices[command["link"]])
        if "loss" in command:
            demo.set_loss(command["loss"])
        if command.get("cut"):
            demo.add_outage(time.monotonic(), CUT_SECONDS)

    def picture(name: str) -> Reply:
        stream = demo.session.stream
        if (shown := demo.sent if name == "sent" else stream.picture if stream else None) is None:
            raise FileNotFoundError
        return Reply(jpeg(shown), "image/jpeg")

    feed = Feed(state, control)
    demo.watchers.append(lambda session, *shot: feed.show(session.number if session else "sent", *shot))
    return serve_page({**page_files("demo.html"), "/pictures/{name}": picture}, port=port, sockets={"/feed": feed.talk})


def figures(demo: Demo, now: float) -> list[tuple[str, str, str]]:
    """Each with its name, its value, and what it was measured on."""
    session, is_cut = demo.session, demo.outage_left(now) > 0
    meter, profile = session.meter, session.profile
    link_rate = f"{profile.net_rate:.0f} bit/s"
    if is_cut:
        rate = "Received", "0 bit/s", "the link is cut"
    elif session.sends_photos:
        rate = "Link's rate", link_rate, "in the long run"
    else:
        rate = "Received", f"{meter.received_rate(now):.0f} bit/s", f"the link carries {link_rate}"
    if not session.sends_photos:
        delay, basis = None if is_cut else meter.delay(now), "from camera to screen"
    elif meter.photo_delay is None:
        delay, basis = profile.latency + profile.airtime(profile.max_packet), "expected, for one packet"
    else:
        delay, basis = meter.photo_delay, "of the last photo"
    lost, count = meter.losses()
    loss = (f"{lost / count:.0%}", f"{lost} of {count} packets") if count else ("–", "no packets yet")
    if is_cut:
        loss = "100%", "the link is cut"
    return [rate, ("Delay", "–" if delay is None else f"{delay:.1f} s", basis), ("Loss", *loss)]


def _receiving(session: Session, now: float) -> str:
    stream = session.stream
    if not stream:
        return ""
    if stream.kind == "photo":
        return f"reconstructed from a photo that came {now - stream.transmission.started:.0f} s ago"
    age = now - stream.playout.shown_at
    return f"this picture is {age:.0f} s old" if stream.status(now) == "stale" else "reconstructed"
