"""Packets to scenes: what a receiver knows, and what it may show."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Literal

from ...models.inter.animation import Animation, Likeness, refined
from ...models.inter.motion import Change
from ...models.model import Model
from ..bitstream.header import Kind, read_first_byte
from ..bitstream.intra import Portrait, code_portrait
from ..bitstream.packets import FRAME_NUMBERS, NO_LIKENESS, Chain, LossyPacket, open_lossy, renewed_name
from ..bitstream.range_coder import Reader
from ..bitstream.video import Cue, Entry, Load, Script, Settings, code_refinement, code_video_settings, motion_of
from ..errors import StreamError
from .synthesis import Scene, animated_scene, likeness_of

Status = Literal["live", "frozen", "absent", "waiting"]

LONGEST_GAP = 120  # seconds; a longer silence is shortened to this
MAX_LATE = 10  # seconds; a packet further behind than this is from a sender that has started again
KNOWN_LIKENESSES = 16


@dataclass(frozen=True, eq=False)
class Moment:
    index: int
    status: Status
    scene: Scene | None = None  # None unless live or frozen
    follows: bool = False  # the moment before is live and of the same likeness


class Playback:
    """What both kinds of stream share: playing entries on a likeness."""

    def __init__(self, model: Model, scenes: bool) -> None:
        """Without `scenes` the frames are only counted."""
        motion_of(model)
        self.model, self._scenes = model, scenes
        self.settings: Settings | None = None
        self.unfinished = False  # the stream has promised an end that has not come
        self.likenesses = self.lost = 0
        self._next = 0
        self._animation: Animation | None = None
        self._grey = False
        self._last = Moment(0, "waiting")

    def push(self, packet: bytes) -> list[Moment]:
        raise NotImplementedError

    def _forget(self) -> None:
        self._animation, self._last = None, Moment(self._next, "waiting")

    def _play(self, entry: Entry) -> Moment:
        assert self.settings
        if entry.portrait:
            self._forget()
            self._animation = Animation(self.model, likeness_of(self.model, entry.portrait))
            self._grey, self.likenesses = entry.portrait.grey, self.likenesses + 1
        awaits_renewal = entry.change and not self._animation and self._last.status in ("live", "frozen")
        if entry.cue == Cue.HOLD or awaits_renewal:
            moment = Moment(
                self._next, "frozen" if self._last.status == "live" else self._last.status, self._last.scene
            )
        elif entry.cue == Cue.ABSENT:
            moment = Moment(self._next, "absent")
        elif entry.cue == Cue.WAITING or not self._animation:
            moment = Moment(self._next, "waiting")
        else:
            if entry.change and self._scenes:
                self._animation.apply(entry.change)
            scene = animated_scene(self._animation, self.settings.aspect, self._grey) if self._scenes else None
            moment = Moment(self._next, "live", scene, self._last.status == "live")
        self._last, self._next = moment, self._next + 1
        return moment


class ReliablePlayback(Playback):
    def __init__(self, model: Model, scenes: bool, first: bytes) -> None:
        super().__init__(model, scenes)
        self._chain = Chain(model, first)
        self._script: Script | None = None

    def push(self, packet: bytes) -> list[Moment]:
        reader = Reader(self._chain.open(packet))
        if not self._script:
            self.settings, self.unfinished = code_video_settings(reader, Settings()), reader.flag(2)
            self._script = Script(self.model, self.settings.k, lossy=False)
        entries, finished = self._script.read_packet(reader)
        self.unfinished &= not finished
        return [self._play(entry) for entry in entries]


class LossyPlayback(Playback):
    def __init__(self, model: Model, scenes: bool) -> None:
        super().__init__(model, scenes)
        self._names = deque([NO_LIKENESS], KNOWN_LIKENESSES)  # the last is the sender's present likeness
        self._likeness: Likeness | None = None
        self._refinements: dict[int, Change] = {}
        self._number: int | None = None  # the sender's, of the next frame

    def push(self, packet: bytes) -> list[Moment]:
        opened = open_lossy(self.model, packet)
        reader = Reader(opened.payload)
        load, settings = Load(reader.number(len(Load))), code_video_settings(reader, Settings())
        entries = Script(self.model, settings.k, lossy=True).read_packet(reader)[0] if load == Load.FRAMES else []
        self.settings = self.settings or settings
        gap = self._gap(opened)
        if opened.likeness != self._names[-1] and gap >= 0:
            if opened.likeness != renewed_name(self.model, self._names[-1]):
                self._forget()
            self._names.append(opened.likeness)
            self._likeness, self._refinements = None, {}
        if opened.likeness != self._names[-1]:
            return []
        if load == Load.LIKENESS and not self._likeness:
            portrait = Portrait()
            code_portrait(reader, self.model, portrait)
            self._likeness, self._grey = (
                self._refined(likeness_of(self.model, portrait), *self._refinements.values()),
                portrait.grey,
            )
            self.likenesses += 1
        elif load == Load.REFINEMENT:
            change = Change()
            number = code_refinement(reader, self.model, settings.k, 0, change)
            if self._refinements.setdefault(number, change) is change and self._likeness:
                self._likeness = self._refined(self._likeness, change)
        if load != Load.FRAMES or gap < 0:
            return []
        self._number, self.lost = opened.number + len(entries), self.lost + gap
        missed = [self._play(Entry(Cue.HOLD)) for _ in range(min(gap, LONGEST_GAP * self.settings.fps))]
        self._next += gap - len(missed)
        self._animation = Animation(self.model, self._likeness) if self._likeness else None
        return missed + [self._play(entry) for entry in entries]

    def _gap(self, packet: LossyPacket) -> int:
        """How many frames were missed before this packet; negative if it is late."""
        assert self.settings
        if self._number is None:
            self._number = self._next = packet.number
        half = FRAME_NUMBERS // 2
        gap = (packet.number - self._number + half) % FRAME_NUMBERS - half
        if gap < 0 and (packet.likeness not in self._names or gap < -MAX_LATE * self.settings.fps):
            self._number, gap = packet.number, 0  # a sender that started again: the timeline goes on
        return gap

    def _refined(self, likeness: Likeness, *changes: Change) -> Likeness:
        for change in changes:
            vectors = refined(self.model, likeness.texture, likeness.backdrop, change)
            likeness = replace(likeness, texture=vectors[0], backdrop=vectors[1])
        return likeness


def start_playback(start: bytes, model: Model | None, scenes: bool = True) -> Playback:
    """A playback for the stream, or the first packet, that starts with this byte."""
    kind, model = read_first_byte(start, model)
    if kind == Kind.STILL:
        raise StreamError("the stream is a still, not a video")
    return LossyPlayback(model, scenes) if kind == Kind.LOSSY_VIDEO else ReliablePlayback(model, scenes, start[:1])
