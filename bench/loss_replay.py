"""What loss and joining late cost at 2400 bit/s, and what a remembered likeness saves.

Each clip is played forwards and backwards to 75 s and coded once; losses are then replayed over 10 seeds.
Decibels are the portrait region's quality.
"""

import tempfile
from collections.abc import Container, Iterator
from pathlib import Path

import numpy as np

from ..channel.loss import BurstLoss
from ..codec import VideoDecoder, VideoEncoder
from ..codec.formats import start_depacketiser
from ..models.arrays import Picture
from .metrics import quality
from .subjects import FPS, SIDE, Subject

FRAMES, SEEDS, LOSSES, BURST = 75 * FPS, range(10), (0.1, 0.3), 2
JOINED, CAUGHT_UP = 29 * FPS, 45 * FPS  # frames: by then the likeness has grown, so a late receiver lacks all of it
FIRST_CALL, RECALLED = 40 * FPS, 3 * FPS

Packets = list[tuple[int, bytes]]  # each with the frame after which it was ready


class Replay:
    def __init__(self, subject: Subject) -> None:
        self.call = subject.with_heads(subject.heads).looped(FRAMES // FPS, FPS)

    def code(self, loss: float, frames: slice = slice(None), remember: Path | None = None) -> Packets:
        encoder = VideoEncoder(2400, FPS, expect_loss=loss, crop=False, remember=remember)
        pictures = enumerate(self.call.frames[frames])
        return [(index, packet) for index, picture in pictures for packet in encoder.push(picture)]

    def play(self, packets: Packets, wanted: Container[int]) -> tuple[int, dict[int, float]]:
        """The number of live frames, and the quality of those of them that are wanted. Only these are painted."""
        depacketiser, live, qualities = start_depacketiser(packets[0][1], None), 0, {}
        for moment in (moment for _, packet in packets for moment in depacketiser.push(packet)):
            live += moment.status == "live"
            if moment.status == "live" and moment.scene and moment.index in wanted:
                picture = moment.scene.paint(SIDE)[None]
                qualities[moment.index] = quality(self.call.at(np.array([moment.index]), 0), picture, "portrait")
        return live, qualities

    def look(self, pictures: dict[int, Picture], first: int = 0) -> float:
        """The DISTS of pictures, by their numbers in a call that began at this frame of the clip."""
        from .dists import dists

        return dists(self.call.frames[first + np.array(list(pictures))], np.array(list(pictures.values())))


def measure(subject: Subject, with_dists: bool) -> Iterator[tuple[str, float]]:
    replay, scored = Replay(subject), range(0, FRAMES, 5)
    plain = replay.play(replay.code(0), scored)[1]
    streams = {loss: replay.code(loss) for loss in LOSSES}
    wholes = {loss: replay.play(packets, scored)[1] for loss, packets in streams.items()}
    for loss, packets in streams.items():
        whole = wholes[loss]
        yield f"Made for {loss:.0%} loss, against plain (dB)", _gain(whole, plain)
        heard = [_thinned(packets, loss, seed) for seed in SEEDS]
        runs = [replay.play(kept, range(5 * seed, FRAMES, 50)) for seed, kept in zip(SEEDS, heard, strict=True)]
        yield "  Packets that the seeds then drop (%)", 100 * (1 - float(np.mean([*map(len, heard)])) / len(packets))
        yield "  Frames that are not live (%)", 100 * (1 - float(np.mean([live for live, _ in runs])) / FRAMES)
        yield "  The others, against no loss (dB)", float(np.mean([_gain(lossy, whole) for _, lossy in runs]))
    packets, whole = streams[LOSSES[0]], wholes[LOSSES[0]]
    starts = [10 + 29 * seed for seed in SEEDS]
    for seconds in (4, 15, 45):
        ends = [start + seconds * FPS for start in starts]
        shown = [
            replay.play(_heard(packets, *span), range(span[1] - 2 * FPS, span[1]))[1]
            for span in zip(starts, ends, strict=True)
        ]
        if seconds == 4:
            yield "Late receivers with no face after 4 s (%)", 100 * float(np.mean([not each for each in shown]))
        gains = [_gain(each, whole) for each in shown if each.keys() & whole.keys()]
        yield f"A late receiver after {seconds} s, against one who heard all (dB)", float(np.mean(gains or np.nan))
    if with_dists:
        late, early = (_last_second(_heard(packets, start, JOINED + CAUGHT_UP)) for start in (JOINED, 0))
        yield "A late receiver's DISTS after 45 s, less the others'", replay.look(late) - replay.look(early)
        yield "A remembered call's DISTS in its first 3 s, less the first call's last", _recalled(replay)


def _recalled(replay: Replay) -> float:
    with tempfile.TemporaryDirectory() as folder:
        first = _shown(replay.code(LOSSES[0], slice(FIRST_CALL), store := Path(folder)), store)
        second = _shown(replay.code(LOSSES[0], slice(FIRST_CALL, FIRST_CALL + RECALLED + FPS), store), store)
    ending = {index: picture for index, picture in first.items() if index >= FIRST_CALL - RECALLED}
    opening = {index: picture for index, picture in second.items() if index < RECALLED}
    return replay.look(opening, FIRST_CALL) - replay.look(ending)


def _gain(qualities: dict[int, float], others: dict[int, float]) -> float:
    return float(np.mean([qualities[index] - others[index] for index in qualities if index in others]))


def _thinned(packets: Packets, loss: float, seed: int) -> Packets:
    chain = BurstLoss(seed)
    return [packet for packet in packets if not chain.drops(loss, BURST)]


def _heard(packets: Packets, start: int, end: int) -> Packets:
    return [packet for packet in packets if start <= packet[0] <= end]


def _shown(packets: Packets, remember: Path | None = None) -> dict[int, Picture]:
    decoder = VideoDecoder(SIDE, remember=remember)
    frames = (frame for _, packet in packets for frame in decoder.push(packet))
    return {frame.index: frame.picture for frame in frames if frame.status == "live"}


def _last_second(packets: Packets) -> dict[int, Picture]:
    return dict(list(_shown(packets).items())[-FPS:])
