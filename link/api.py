"""Sending, receiving and calling, as face-link does them."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, asdict, dataclass
from pathlib import Path

from .. import codec
from ..channel.endpoint import Endpoint, open_endpoint
from ..channel.profile import Profile
from ..channel.profiles import load_profile
from ..channel.sealing import read_key
from ..channel.senders import LiveSender
from ..channel.transports import Route
from ..models.arrays import Picture
from ..models.model import Model
from .calling.call import Call
from .calling.live import run_live
from .calling.sources import ClipSource, LiveSource
from .events import Event
from .live import Shot, file_sender, listen, send_call, transmit
from .plan import plan_video, still_budget
from .receiver import Receiver


def _never() -> bool:
    return False


@dataclass(frozen=True)
class Link:
    """One end of a link. Each method opens the route, works at the link's own pace, and closes it again.

    `profile` is a `Profile`, or what --link takes; the other fields are face-link's options of the same names.
    """

    route: Route
    profile: Profile | str | None = None
    _: KW_ONLY
    callsign: str | None = None
    key_file: str | Path | None = None
    remember: Path | None = None
    model: Model | None = None

    def send_photo(self, picture: Picture, *, caption: str | None = None, region: codec.Region = "portrait") -> bool:
        """Send a still that fills one packet. Returns whether a receiver acknowledged it."""
        with self._open() as end:
            budget = still_budget(end.profile, end.framing)
            return self._send(end, codec.encode(picture, budget, caption=caption, region=region, model=self.model))

    def send_file(self, data: bytes) -> bool:
        """Send a .face file's bytes, with repair. Returns whether a receiver acknowledged them."""
        with self._open() as end:
            return self._send(end, data)

    def send_video(
        self,
        shots: Iterable[Shot],
        fps: int = 10,
        *,
        voice: bool = False,
        caption: str | None = None,
        region: codec.Region = "portrait",
    ) -> None:
        """Send live video one way. A shot is a picture and its samples, or None for them without `voice`."""
        with self._open() as end:
            plan = asdict(plan_video(end.profile, end.framing, fps=fps))
            encoder = codec.VideoEncoder(
                **plan, voice=voice, caption=caption, region=region, remember=self.remember, model=self.model
            )
            send_call(shots, fps, encoder, LiveSender(end.profile, end.framing), end.transport, perishable=False)

    def receive(
        self, size: int = 256, *, idle: float = math.inf, ack: bool = False, stopped: Callable[[], bool] = _never
    ) -> Iterator[Event]:
        """What arrives, until nothing has for `idle` seconds or `stopped` says so. It transmits only with `ack`."""
        with self._open(transmits=ack, listens=True) as end:
            receiver = Receiver(end.framing, size, model=self.model, remember=self.remember)
            yield from listen(receiver, end.transport, ack=ack, idle=idle, stopped=stopped)
            yield from receiver.close()

    def call(
        self,
        shots: Iterable[Shot] | LiveSource,
        fps: int = 10,
        size: int = 256,
        *,
        caption: str | None = None,
        region: codec.Region = "portrait",
        stopped: Callable[[], bool] = _never,
    ) -> Iterator[Event]:
        """Send these shots with voice, and yield what arrives meanwhile.

        It hangs up when `stopped` says so, when the iterator is closed, or when both ends have no more to say.
        """
        with self._open(listens=True) as end:
            receiver = Receiver(end.framing, size, model=self.model, remember=self.remember)
            call = Call(
                end.profile, end.framing, receiver,
                fps=fps, caption=caption, region=region, remember=self.remember, model=self.model,
            )  # fmt: skip
            call.warm_up()
            source = shots if isinstance(shots, LiveSource) else ClipSource(shots)
            yield from run_live(call, source, end.transport, hung_up=stopped)
            yield from receiver.close()

    def _open(self, *, transmits: bool = True, listens: bool = False) -> AbstractContextManager[Endpoint]:
        return open_endpoint(
            self.route,
            load_profile(self.profile) if isinstance(self.profile, str) else self.profile,
            callsign=self.callsign,
            key=read_key(Path(self.key_file)) if self.key_file else None,
            replay_log=Path(f"{self.key_file}.seen") if self.key_file and listens else None,
            transmits=transmits,
        )

    def _send(self, end: Endpoint, data: bytes) -> bool:
        sender = file_sender(data, end.profile, end.framing, model=self.model)
        transmit(sender, end.transport)
        return sender.acknowledged
