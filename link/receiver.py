"""Packets from any number of senders to faces. The caller passes the time, real or virtual."""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..channel.packets import Framing, Packet, bare_readings
from ..codec import (
    LaterVersionError,
    OtherModelError,
    StreamError,
    VideoDecoder,
    decode,
    decode_video,
    is_video,
    still_caption,
)
from ..models.model import Model
from .events import Event, FileArrived, FrameShown, PacketArrived, Problem, StreamEnded
from .sorter import MAX_OPEN, Sorter, Step, Transmission
from .stream import Stream

MAX_STREAMS = 2 * MAX_OPEN  # those that are arriving, and as many again that are still playing
LATER_VERSION = "the sender has a later version of facewire: upgrade"
_NOISY_SECONDS = 60.0


class Receiver:
    """`numbers` gives each stream its number: pass a recorder's, so that its files have the same."""

    def __init__(
        self,
        framing: Framing | None = None,
        size: int = 256,
        *,
        model: Model | None = None,
        remember: Path | None = None,
        numbers: Iterator[int] | None = None,
    ) -> None:
        self._new_decoder = partial(VideoDecoder, size, model=model, remember=remember)
        self._new_decoder()  # so that what it refuses is refused now, and not when a call comes
        self.streams: tuple[Stream, ...] = ()  # arriving or playing; only ever replaced, so any thread may read it
        self.from_later_versions = 0  # dropped packets that look like it; damage can look the same
        self._sorter = Sorter(framing or Framing(), self._read_bare)
        self._size, self._model = size, model
        self._numbers = numbers or itertools.count(1)
        self._arriving: dict[Transmission, Stream] = {}
        self._junk, self._junk_at = b"", -math.inf  # the last packet that was dropped

    @property
    def accepted(self) -> int:
        return self._sorter.accepted

    @property
    def rejected(self) -> int:
        return self._sorter.rejected

    def push(self, data: bytes, now: float, origin: str = "") -> bytes | None:
        """Take whatever the link delivered. Returns an ACK, for a caller that is allowed to transmit."""
        return self._sorter.push(data, now, origin)

    def take(self, packet: Packet, now: float, origin: str = "") -> bytes | None:
        """The same, for a packet that the caller has unpacked."""
        return self._sorter.take(packet, now, origin)

    @property
    def wake_time(self) -> float:
        return min([self._sorter.wake_time, *(stream.playout.wake_time for stream in self.streams)])

    def poll(self, now: float) -> list[Event]:
        """What has happened since the last call. Call it after each `push`, and at `wake_time`."""
        events: list[Event] = []
        while steps := self._sorter.poll(now):
            events += [event for step in steps for event in self._follow(step, now)]
        for stream in self.streams:
            events += [FrameShown(stream, frame, now) for frame in stream.playout.poll(now)]
        playing = [each for each in self.streams if each.transmission.ending and each.playout.wake_time < math.inf]
        for stream in playing[:-MAX_OPEN]:
            stream.playout.stop()
        self.streams = (*playing[-MAX_OPEN:], *self._arriving.values())
        return events

    def close(self) -> list[Event]:
        """End every stream, with the packets that were still waiting for their turn."""
        events = [event for step in self._sorter.close() for event in self._follow(step, step.transmission.heard)]
        self.streams = ()
        return events

    def _read_bare(self, data: bytes, now: float) -> tuple[bytes, int] | None:
        """A still that cannot be checked here looks like damage, but damage does not come twice alike.

        Few first bytes ask for another model, so on a link that has delivered no junk one such packet is enough.
        """
        try:
            for still, tag in [] if is_video(data) else bare_readings(data):
                if self._is_still(still):
                    return still, tag
        except (LaterVersionError, OtherModelError) as error:
            is_later = isinstance(error, LaterVersionError)
            if data == self._junk or (not is_later and now - self._junk_at > _NOISY_SECONDS):
                return data, 0
            self.from_later_versions += is_later
        self._junk, self._junk_at = data, now
        return None

    def _is_still(self, data: bytes) -> bool:
        try:
            still_caption(data, model=self._model)  # the least work that checks it
        except (LaterVersionError, OtherModelError):
            raise
        except StreamError:
            return False
        return True

    def _follow(self, step: Step, now: float) -> Iterator[Event]:
        transmission = step.transmission
        if step.what == "started":
            stream = Stream(next(self._numbers), transmission, "call" if transmission.is_call else "file")
            self._arriving[transmission] = stream
            self.streams += (stream,)
            return
        stream = self._arriving[transmission]
        if step.what == "data":
            yield from (self._decode_packet if transmission.is_call else self._decode_file)(stream, step.data, now)
        elif step.what == "unknown":
            yield from _complain(stream, LATER_VERSION)
        elif pieces := transmission.pieces:
            yield from _complain(stream, "stopped after {} of the {} pieces that the file needs".format(*pieces))
        if step.what == "finished":
            del self._arriving[transmission]
            stream.decoder = None
            yield StreamEnded(stream)

    def _decode_file(self, stream: Stream, data: bytes, now: float) -> Iterator[Event]:
        stream.problem = None
        try:
            if is_video(data):
                video = decode_video(data, self._size, model=self._model)
                stream.kind, stream.fps = "recording", video.fps
                stream.caption, stream.has_voice = video.caption, video.has_voice
                stream.playout.play(video, video.fps, now)
            else:
                stream.photo, stream.kind = decode(data, self._size, model=self._model), "photo"
                stream.caption = still_caption(data, model=self._model)
            stream.has_face = True
        except StreamError as error:
            yield from _complain(stream, str(error))
        yield FileArrived(stream, data, stream.photo)

    def _decode_packet(self, stream: Stream, packet: bytes, now: float) -> Iterator[Event]:
        decoder = stream.decoder = stream.decoder or self._new_decoder()
        frames = []
        try:
            frames = decoder.push(packet)
        except StreamError as error:
            yield from _complain(stream, str(error))
        else:
            stream.problem, stream.fps = None, decoder.fps
            stream.caption, stream.has_voice = decoder.caption, decoder.has_voice
            stream.has_face |= any(frame.status == "live" for frame in frames)
            stream.playout.queue(frames, decoder.fps, now)
            if decoder.ended:
                self._sorter.end(stream.transmission)
        yield PacketArrived(stream, packet, frames)


def _complain(stream: Stream, text: str) -> Iterator[Problem]:
    if stream.problem != text:
        stream.problem = text
        yield Problem(stream, text)
