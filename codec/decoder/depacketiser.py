"""Packets to moments: what a receiver knows, and what it may show."""

from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING

from ..bitstream.carousel import Assembler
from ..bitstream.header import Header
from ..bitstream.inter import motion_of
from ..bitstream.optional import caption_of, code_optional_parts
from ..bitstream.packets import ChecksumChain, unwrap_lossy
from ..bitstream.payloads import Payload, PlainParser, read_lossy_payload
from ..bitstream.range_coder import RangeDecoder
from ..bitstream.report import Report, report_bytes
from ..bitstream.video import WRAP_SECONDS, CodedFrame, FrameType, Label, LikenessName, SequenceHeader
from ..likeness_store import Folder, LikenessStore
from .held_likeness import HeldLikeness, PartReceiver
from .moment import Depacketiser, Moment
from .reconstruction import Reconstruction

if TYPE_CHECKING:
    from ..voice.decoder import VoiceDecoder

MAX_LATE = 10  # seconds; a packet further behind than this is from a sender that has started again
MAX_TRUSTED_GAP = 28  # seconds; after a longer one the same name may be another likeness's
KNOWN_NAMES = 16
LOSS_SECONDS = 20  # over which the reported loss is averaged


class _Player(Depacketiser):
    """What both kinds of stream share: playing frames on a likeness, with their sound."""

    def __init__(self, header: Header, scenes: bool, remember: Folder | None) -> None:
        super().__init__(header, scenes, remember)
        motion_of(self.model)
        self._sequence: SequenceHeader | None = None
        self._voice: VoiceDecoder | None = None
        self._reconstruction: Reconstruction | None = None
        self._last = Moment(0, "waiting")
        self._index = self._number = 0  # of the next frame: ours, and the sender's

    def _start(self, label: Label) -> None:
        sequence = self._sequence = label.sequence
        self.fps, self.aspect, self.has_voice = sequence.fps, sequence.aspect, sequence.voice
        self._number, self._voice, self.ended = label.number, None, False
        if sequence.voice and self._scenes:
            from ..voice.decoder import VoiceDecoder  # only a stream with voice loads Codec 2

            self._voice = VoiceDecoder(sequence.fps)

    def _forget(self) -> None:
        self._reconstruction, self._last = None, Moment(0, "waiting")

    def _take_speech(self, payload: Payload, number: int) -> None:
        self.speech_bits += payload.speech_bits
        if payload.speech.slots:
            self.voice_mode = payload.speech.mode.rate
        if self._voice:
            self._voice.push(payload.speech, number)

    def _note_ending(self, payload: Payload) -> None:
        self.ended = payload.finishes
        self.unfinished = (self.unfinished or payload.label.promises_finish) and not payload.finishes

    def _play(self, coded: CodedFrame) -> Moment:
        frame_type, last = coded.frame_type, self._last
        awaits_renewal = (
            frame_type == FrameType.INTER and not self._reconstruction and last.status in ("live", "frozen")
        )
        if frame_type == FrameType.HOLD or awaits_renewal:
            moment = replace(last, status="frozen" if last.status == "live" else last.status, follows=False)
        elif frame_type in (FrameType.ABSENT, FrameType.COVERED):
            moment = Moment(0, "absent", is_covered=frame_type == FrameType.COVERED)
        elif frame_type == FrameType.WAITING or not self._reconstruction:
            moment = Moment(0, "waiting")
        else:
            if coded.inter and self._scenes:
                self._reconstruction.apply(coded.inter)
            moment = Moment(0, "live", self._reconstruction.scene() if self._scenes else None, last.status == "live")
        self._last = replace(moment, index=self._index, sound=self._voice.sound(self._number) if self._voice else None)
        self._index, self._number = self._index + 1, self._number + 1
        return self._last


class ReliableDepacketiser(_Player):
    def __init__(self, header: Header, scenes: bool, remember: Folder | None) -> None:
        super().__init__(header, scenes, remember)
        self._chain, self._parser = ChecksumChain(header.model, header.first), PlainParser(header.model)
        self._parts = PartReceiver()

    def push(self, packet: bytes) -> list[Moment]:
        payload = self._parser.read(self._chain.open(packet))
        if not self._sequence:
            self._start(payload.label)
        self.caption = caption_of(payload.optional) or self.caption
        self._note_ending(payload)
        self._take_speech(payload, self._number)
        if self._reconstruction and self._scenes:
            self._parts.fountain.add(0, payload.piece)
            self._parts.update(self._reconstruction)
        moments = []
        for coded in payload.frames:
            if coded.intra:
                self._forget()
                self._reconstruction = Reconstruction(self.model, coded.intra, payload.label.sequence.k, lossy=False)
                self._parts, self.likenesses = PartReceiver(), self.likenesses + 1
            moments.append(self._play(coded))
        return moments


class LossyDepacketiser(_Player):
    def __init__(self, header: Header, scenes: bool, remember: Folder | None) -> None:
        super().__init__(header, scenes, remember)
        self._held = HeldLikeness(self.model, LikenessName(), None)
        self._names = deque([self._held.name], KNOWN_NAMES)
        self._optional, self._loss = Assembler(), 0.0

    def push(self, packet: bytes) -> list[Moment]:
        payload = read_lossy_payload(self.model, unwrap_lossy(self.model, packet))
        label, gap = payload.label, self._gap(payload.label)
        is_other = label.name != self._held.name or self._held.base.contradicts(label.number, payload.base_slice)
        if gap > MAX_TRUSTED_GAP * self.fps:
            self._optional, self.caption = Assembler(), None
        if gap >= 0 and (is_other or gap > MAX_TRUSTED_GAP * self.fps):
            self._hold(label)
        elif is_other:
            return []
        had_base = self._held.reconstruction is not None
        if label.name.person:
            self._held.add(payload, builds=self._scenes)
        self.likenesses += not had_base and self._held.reconstruction is not None
        self._take_optional_parts(payload)
        if gap < 0:
            return []
        self._note_ending(payload)
        self._note_loss(gap, len(payload.frames))
        self._take_speech(payload, self._number + gap)
        missed = [self._play(CodedFrame(FrameType.HOLD)) for _ in range(gap)]
        self._reconstruction = self._held.reconstruction
        if self._reconstruction and self._scenes:
            self._reconstruction.restart()
        return missed + [self._play(coded) for coded in payload.frames]

    def report(self) -> bytes:
        held, has_optional = self._held, self._optional.message is not None
        has_base = held.reconstruction is not None
        return report_bytes(Report(held.name, has_base, has_optional, self._loss, held.parts.fountain.lacking))

    def _gap(self, label: Label) -> int:
        """How many frames were missed before this packet; negative if it is late."""
        numbers = WRAP_SECONDS * label.sequence.fps
        gap = (label.number - self._number + numbers // 2) % numbers - numbers // 2
        is_new = label.name not in self._names and (gap < 0 or (gap > 0 and label.number == 0))
        is_restart = is_new or gap < -MAX_LATE * self.fps
        if label.sequence == self._sequence and not is_restart:
            return gap
        if not self._sequence:
            self._index = label.number
        self._start(label)  # a sender that started again: our timeline goes on
        self._forget()
        self._held, self._optional, self.caption = HeldLikeness(self.model, LikenessName(), None), Assembler(), None
        return 0

    def _hold(self, label: Label) -> None:
        """Only a renewal of the same person leaves the last picture up."""
        if label.name.person != self._held.name.person or label.name == self._held.name:
            self._forget()
        store = None
        if self._remember is not None:
            store = LikenessStore(self._remember, "heard", self.model, f"{label.sequence.k}")
        self._held = HeldLikeness(self.model, label.name, store)
        self._names.append(label.name)

    def _take_optional_parts(self, payload: Payload) -> None:
        if self._optional.contradicts(payload.label.number, payload.optional_slice):
            self._optional, self.caption = Assembler(), None
        if self._optional.message is None:
            self._optional.add(payload.label.number, payload.optional_slice)
            if message := self._optional.message:
                self.caption = caption_of(code_optional_parts(RangeDecoder(message), {}))

    def _note_loss(self, lost: int, heard: int) -> None:
        kept = 1 - 1 / (LOSS_SECONDS * self.fps)
        self._loss, self.lost = (1 - (1 - self._loss) * kept**lost) * kept**heard, self.lost + lost
