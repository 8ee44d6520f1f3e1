"""Faces over a radio link: sending, receiving and calling (docs/calls.md).

link = Link(Route(listen="5001", to="5000"), "satcom-2400")
for event in link.call(shots): ...
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..channel.profile import Profile
from ..channel.transports import Route

if TYPE_CHECKING:
    from .api import Link
    from .calling.sources import LiveSource
    from .events import Event, FileArrived, FrameShown, PacketArrived, Problem, StreamEnded
    from .stream import Stream

__all__ = [
    "Event",
    "FileArrived",
    "FrameShown",
    "Link",
    "LiveSource",
    "PacketArrived",
    "Problem",
    "Profile",
    "Route",
    "Stream",
    "StreamEnded",
]


def __getattr__(name: str) -> Any:
    """These load the codec, which a program that uses only a part of this package should not wait for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"Link": "api", "LiveSource": "calling.sources", "Stream": "stream"}.get(name, "events")
    return getattr(import_module(f".{module}", __name__), name)
