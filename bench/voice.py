"""`face-bench voice`: the two-way call on the virtual clock, with clips of one speaker each, cut to the face."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from pycodec2 import Codec2

from ..channel.loss import BurstLoss
from ..channel.packets import Framing
from ..channel.profile import Profile
from ..channel.profiles import PROFILES
from ..channel.radio import Radio
from ..codec import Frame, VideoDecoder, VideoEncoder
from ..codec.voice.encoder import VoiceEncoder
from ..codec.voice.modes import SLOT
from ..link.calling.call import Call
from ..link.calling.sources import ClipSource, Offer
from ..link.calling.virtual import run_two_way
from ..link.events import FrameShown
from ..link.live import Shot
from ..link.receiver import Receiver
from ..models.clips import open_clip
from ..models.folders import VIDEO_SUFFIXES, files_in
from ..models.media.sound import SOUND_RATE, Samples
from ..models.tracking.tracker import Tracker
from .metrics import quality
from .speech import CODEC_DELAYS, stoi_of
from .subjects import FPS, Subject

SEEDS = 3
SATCOM = PROFILES["satcom-2400"]
_BLANK = np.zeros((64, 64, 3), np.uint8)


@dataclass(frozen=True)
class Talk:
    name: str
    shots: Sequence[Shot]

    @cached_property
    def sound(self) -> Samples:
        return np.concatenate([sound for _, sound in self.shots if sound is not None])

    @cached_property
    def faces(self) -> dict[int, Subject]:
        """By frame."""
        tracker = Tracker(FPS)
        sightings = ((index, picture, tracker.track(picture)) for index, (picture, _) in enumerate(self.shots))
        return {index: Subject(self.name, shot[None], seen.landmarks[None]) for index, shot, seen in sightings if seen}

    @property
    def side(self) -> int:
        return int(max(self.shots[0][0].shape))

    def face_psnr(self, frames: Iterable[Frame]) -> float:
        """Over the frames that were shown live."""
        live = [frame for frame in frames if frame.status == "live" and frame.index in self.faces]
        return float(np.mean([quality(self.faces[frame.index], frame.picture[None], "face") for frame in live]))

    def looped(self, seconds: int, pictures: bool = True) -> Iterator[Offer]:
        """The sound over and over, with pictures that run forwards and backwards, or with nobody in view."""
        seen = [picture for picture, _ in self.shots]
        shown = itertools.cycle(seen + seen[::-1]) if pictures else itertools.chain([_BLANK], itertools.repeat(None))
        heard = [sound for _, sound in self.shots]
        return itertools.islice(zip(shown, itertools.cycle(heard)), seconds * FPS)


def coded(shots: Iterable[Offer], bitrate: int, loss: float, voice: bool) -> list[bytes]:
    encoder = VideoEncoder(bitrate, FPS, crop=False, expect_loss=loss, voice=voice)
    packets = [packet for picture, sound in shots for packet in encoder.push(picture, sound if voice else None)]
    return packets + encoder.finish()


def decoded(packets: Iterable[bytes], side: int = 16) -> Iterator[Frame]:
    decoder = VideoDecoder(side)
    return (frame for packet in packets for frame in decoder.push(packet))


def thinned(packets: Sequence[bytes], loss: float, seed: int) -> list[bytes]:
    """The first and the last packet arrive, so that the frames are all there."""
    bursts = BurstLoss(str(seed))
    return [packets[0], *(packet for packet in packets[1:-1] if not bursts.drops(loss, SATCOM.burst)), packets[-1]]


def sound_of(frames: Iterable[Frame]) -> Samples:
    return np.concatenate([frame.sound for frame in frames if frame.sound is not None])


def lag_of(heard: Samples, said: Samples) -> float:
    """Seconds by which the loudness of one follows the other's."""
    step, reach = 20, 100
    first, second = (np.sqrt(np.abs(each.reshape(-1, step).astype(float)).mean(axis=1)) for each in (heard, said))
    return (
        (int(np.correlate(first - first.mean(), (second - second.mean())[reach:-reach]).argmax()) - reach)
        * step
        / SOUND_RATE
    )


def intelligibility(talk: Talk) -> dict[str, float]:
    figures = {}
    for bitrate in (1200, 2400, 3600, 4800, 9600):
        mode = VoiceEncoder(bitrate, FPS).mode.rate
        encoder, decoder = Codec2(mode), Codec2(mode)
        frames = talk.sound[: len(talk.sound) // SLOT * SLOT].reshape(-1, encoder.samples_per_frame())
        plain = np.concatenate([decoder.decode(encoder.encode(frame)) for frame in frames])
        ours = sound_of(decoded(coded(talk.looped(len(talk.shots) // FPS, pictures=False), bitrate, 0, voice=True)))
        for name, heard in (("ours", ours), (f"plain {mode}", plain)):
            figures[f"STOI at {bitrate} bit/s, {name}"] = stoi_of(talk.sound, heard, mode)
    return figures


def synchrony(talk: Talk) -> dict[str, float]:
    """Over the last lap of an hour with 10% loss, in which nearly all camera frames are skipped."""
    laps = -(-3600 * FPS // len(talk.shots))
    shots = ((None if index % 100 else _BLANK, sound) for index, (_, sound) in enumerate(laps * list(talk.shots)))
    heard = sound_of(decoded(thinned(coded(shots, 2400, 0.1, voice=True), 0.1, 0)))
    return {"Sound after lips, an hour on (s)": lag_of(heard[(laps - 1) * len(talk.sound) :], talk.sound)}


def face_beside_voice(talk: Talk) -> dict[str, float]:
    return {
        f"Face at {bitrate} bit/s, {'with voice' if voice else 'mute'}, for {loss:.0%} loss (dB)": talk.face_psnr(
            decoded(coded(talk.shots, bitrate, loss, voice), talk.side)
        )
        for loss in (0, 0.1)
        for bitrate, voice in ((2400, True), (1700, False))
    }


def speech_under_loss(talk: Talk) -> dict[str, float]:
    def spoken(packets: Iterable[bytes]) -> int:
        sound = sound_of(decoded(packets))
        return int(sound[: len(sound) // SLOT * SLOT].reshape(-1, SLOT).any(axis=1).sum())

    figures = {}
    for bitrate in (2400, 4800, 9600):
        packets = coded(talk.shots, bitrate, 0.1, voice=True)
        arrived = np.mean([spoken(thinned(packets, 0.1, seed)) for seed in range(4 * SEEDS)])
        figures[f"Speech that arrives at {bitrate} bit/s and 10% loss"] = float(arrived / spoken(packets))
    return figures


def shown(
    profile: Profile, seed: int, said: Iterable[Offer], answer: Iterable[Offer], side: int
) -> Iterator[FrameShown]:
    """What the far end shows of a call in which it gives this answer."""
    calls = [Call(profile, Framing(), Receiver(size=side), crop=False, fps=FPS) for _ in range(2)]
    ends = list(zip(calls, (ClipSource(said), ClipSource(answer)), strict=True))
    events = run_two_way(ends, Radio(profile, seed))
    return (event for reached, event in events if reached == 1 and isinstance(event, FrameShown))


def way_back(talk: Talk) -> dict[str, float]:
    profile, figures = replace(SATCOM, loss=0.05), {}
    for name, seconds in (("with reports", len(talk.shots) // FPS), ("one way", 0)):
        runs = (shown(profile, seed, talk.shots, talk.looped(seconds, False), talk.side) for seed in range(SEEDS))
        decibels = [talk.face_psnr(event.frame for event in run) for run in runs]
        figures[f"Face on satcom-2400 at 5% loss, {name} (dB)"] = float(np.mean(decibels))
    return figures


def delay(talk: Talk) -> dict[str, float]:
    """From the start of a frame's sound, which is sent once it is all there, to when Codec 2 gives it back."""
    events = shown(SATCOM, 0, talk.looped(600), talk.looped(600, pictures=False), 16)
    heard = [(event.frame.index, event.time) for event in events if np.any(event.frame.sound)]
    said, played = np.array(heard).T / [[FPS], [1]]
    delays = played - (said - 1 / FPS) + CODEC_DELAYS[700] / SOUND_RATE
    spans = {"ten minutes": said >= 0, "the first minute": said < 60, "the last minute": said >= 540}
    return {f"Mouth to ear, 95% of {name} (s)": float(np.percentile(delays[span], 95)) for name, span in spans.items()}


MEASURES: dict[str, Callable[[Talk], dict[str, float]]] = {
    "stoi": intelligibility,
    "sync": synchrony,
    "face": face_beside_voice,
    "loss": speech_under_loss,
    "reports": way_back,
    "delay": delay,
}


def load_talks(folder: Path) -> Iterator[Talk]:
    for path in files_in(folder, VIDEO_SUFFIXES):
        with open_clip(path, FPS) as clip:
            has_sound = clip.has_audio
        if has_sound:
            with open_clip(path, FPS, sound=True) as clip:
                yield Talk(path.stem, list(clip.with_sound()))


def table(folder: Path, names: Sequence[str]) -> Iterator[str]:
    """Its lines, as they are measured. With no names, every measure is taken."""
    if unknown := [name for name in names if name not in MEASURES]:
        raise ValueError(f"there is no measure {unknown[0]!r}, only {', '.join(MEASURES)}")
    if not (talks := list(load_talks(folder))):
        raise ValueError(f"{folder} holds no clips with sound")
    yield " " * 58 + "".join(f" {name:>8}" for name in (*(talk.name for talk in talks), "mean"))
    for name in names or MEASURES:
        results = [MEASURES[name](talk) for talk in talks]
        for label in results[0]:
            row = [result[label] for result in results]
            yield f"{label:58}" + "".join(f" {figure:8.3f}" for figure in (*row, np.mean(row)))
