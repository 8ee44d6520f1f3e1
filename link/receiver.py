"""Packets from any number of senders to faces. It reads no clock: the caller passes the time, real or virtual."""

import io
import itertools
import math
from collections.abc import Hashable
from dataclasses import dataclass, field

from ..channel.packets import Framing, Kind, Packet
from ..channel.repair import Assembly, digest, read_layout
from ..channel.senders import acknowledgement
from ..channel.sequencing import Sequencer
from ..codec import Frame, StreamError, VideoDecoder, decode, decode_video, is_video
from ..models.arrays import Picture
from ..models.model import Model
from .screen import Screen

MAX_STREAMS = 16
CALL_TIMEOUT = 600.0  # a call that is silent for this long is over
_ACK_INTERVAL = 3.0
_STRAGGLERS = 10.0  # seconds after a call's end in which its packets may still turn up


@dataclass(eq=False)
class Stream:
    """One run of one sender: a file or a call."""

    number: int
    origin: str
    heard: float
    call_id: int | None = None  # the number that a call's sender drew
    screen: Screen = field(default_factory=Screen)
    packets: int = 0
    problem: str | None = None
    assembly: Assembly | None = None
    acknowledgement: bytes | None = None  # set once its file has come
    acknowledged: float = -math.inf
    sequencer: Sequencer = field(default_factory=Sequencer)
    decoder: VideoDecoder | None = None
    ended: float | None = None


@dataclass(frozen=True)
class FileArrived:
    stream: Stream
    data: bytes
    picture: Picture | None  # None for a recording


@dataclass(frozen=True)
class PacketArrived:
    stream: Stream
    decoder: VideoDecoder
    packet: bytes
    frames: list[Frame]


@dataclass(frozen=True)
class FrameShown:
    stream: Stream
    frame: Frame
    time: float


@dataclass(frozen=True)
class CallEnded:
    stream: Stream


@dataclass(frozen=True)
class Problem:
    stream: Stream
    text: str


Event = FileArrived | PacketArrived | FrameShown | CallEnded | Problem


class Receiver:
    """Holds at most MAX_STREAMS streams, and forgets the one that has been silent longest."""

    def __init__(self, framing: Framing | None = None, size: int = 256, *, model: Model | None = None) -> None:
        self.streams: dict[Hashable, Stream] = {}
        self.accepted = self.rejected = 0
        self._framing = framing or Framing()
        self._size, self._model = size, model
        self._numbers = itertools.count(1)
        self._events: list[Event] = []

    def push(self, data: bytes, now: float, origin: str = "") -> bytes | None:
        """Take whatever the link delivered. Returns an ACK, for a caller that is allowed to transmit."""
        packet = self._framing.unpack(data)
        stream = self._take_packet(packet, now, origin) if packet else self._take_bare(data, now, origin)
        if stream is None:
            self.rejected += 1
            return None
        self.accepted += 1
        stream.packets += 1
        if stream.acknowledgement is None or now - stream.acknowledged < _ACK_INTERVAL:
            return None
        stream.acknowledged = now
        return self._framing.pack(Kind.ACK, stream.acknowledgement)

    @property
    def wake_time(self) -> float:
        times = (min(stream.sequencer.wake_time, stream.screen.wake_time) for stream in self.streams.values())
        return min(times, default=math.inf)

    def poll(self, now: float) -> list[Event]:
        """What has happened since the last call. Call it after each `push`, and at `wake_time`."""
        for key, stream in list(self.streams.items()):
            self._decode_call(stream, now)
            if frame := stream.screen.advance(now):
                self._events.append(FrameShown(stream, frame, now))
            if stream.decoder and now - stream.heard > CALL_TIMEOUT:
                self._forget(key)
        events, self._events = self._events, []
        return events

    def close(self) -> list[Event]:
        for key in list(self.streams):
            self._forget(key)
        return self.poll(math.inf)

    def _take_packet(self, packet: Packet, now: float, origin: str) -> Stream | None:
        key = origin, packet.stream
        if packet.kind in (Kind.LIVE, Kind.END):
            if (over := self.streams.get(key)) and over.ended is not None and now - over.ended > _STRAGGLERS:
                self._forget(key)  # another run that drew the same stream number
            stream = self._stream(key, now, origin)
            stream.call_id = packet.stream
            stream.sequencer.push(packet, now)
        elif packet.kind == Kind.WHOLE:
            stream = self._stream((*key, digest(packet.payload)), now, origin)
            if stream.acknowledgement is None:
                self._open_file(stream, packet.payload, packet.stream, now)
        elif packet.kind == Kind.PIECE and (layout := read_layout(packet.payload)):
            stream = self._stream((*key, layout), now, origin)
            if stream.acknowledgement is None:
                stream.assembly = stream.assembly or Assembly(layout)
                if data := stream.assembly.add(packet):
                    self._open_file(stream, data, packet.stream, now)
        elif packet.kind > Kind.ACK:
            stream = self._stream(key, now, origin)
            self._report(stream, "the sender has a later version of facewire: upgrade")
        else:
            return None
        return stream

    def _take_bare(self, data: bytes, now: float, origin: str) -> Stream | None:
        if not self._framing.allows_bare:
            return None
        data = data.rstrip(b"\0")
        key = origin, digest(data)
        if key in self.streams:
            return self._stream(key, now, origin)
        try:
            picture = decode(data, self._size, model=self._model)
        except StreamError:
            return None
        stream = self._stream(key, now, origin)
        stream.acknowledgement = acknowledgement(data, None)
        self._show_still(stream, data, picture, now)
        return stream

    def _open_file(self, stream: Stream, data: bytes, stream_id: int, now: float) -> None:
        stream.assembly, stream.acknowledgement = None, acknowledgement(data, stream_id)
        self._framing.retire(stream_id)
        try:
            if is_video(data):
                video = decode_video(io.BytesIO(data), self._size, model=self._model)
                stream.screen.play(video, video.fps)
                self._events.append(FileArrived(stream, data, None))
            else:
                self._show_still(stream, data, decode(data, self._size, model=self._model), now)
        except StreamError as error:
            self._report(stream, str(error))

    def _show_still(self, stream: Stream, data: bytes, picture: Picture, now: float) -> None:
        stream.screen.show_still(picture, now)
        self._events.append(FileArrived(stream, data, picture))

    def _decode_call(self, stream: Stream, now: float) -> None:
        for packet in stream.sequencer.poll(now):
            if stream.ended is not None:
                return
            if packet.kind == Kind.END:
                self._framing.retire(packet.stream)
                self._end_call(stream)
                return
            decoder = stream.decoder = stream.decoder or VideoDecoder(self._size, model=self._model)
            try:
                frames = decoder.push(packet.payload)
            except StreamError as error:
                self._report(stream, str(error))
                continue
            stream.problem = None
            stream.screen.queue(frames, decoder.fps)
            self._events.append(PacketArrived(stream, decoder, packet.payload, frames))

    def _end_call(self, stream: Stream) -> None:
        if stream.decoder:
            self._events.append(CallEnded(stream))
        stream.decoder, stream.ended = None, stream.heard

    def _report(self, stream: Stream, text: str) -> None:
        if stream.problem != text:
            self._events.append(Problem(stream, text))
        stream.problem = text

    def _stream(self, key: Hashable, now: float, origin: str) -> Stream:
        """The dictionary stays in the order in which its streams were last heard."""
        stream = self.streams.pop(key) if key in self.streams else Stream(next(self._numbers), origin, now)
        self.streams[key], stream.heard = stream, now
        if len(self.streams) > MAX_STREAMS:
            self._forget(next(iter(self.streams)))
        return stream

    def _forget(self, key: Hashable) -> None:
        stream = self.streams.pop(key)
        self._decode_call(stream, math.inf)
        self._end_call(stream)
        if stream.assembly:
            have, need = len(stream.assembly.symbols), stream.assembly.layout.source_pieces
            self._report(stream, f"a file stayed incomplete: {have} of the {need} pieces it needs came")
