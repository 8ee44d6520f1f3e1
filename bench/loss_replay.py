"""What loss and joining late cost at 2400 bit/s, in the portrait region's quality.

Each clip is played forwards and backwards to 60 s and coded once; losses are then replayed over 10 seeds.
"""

from collections.abc import Container
from typing import Any

import numpy as np

from ..channel.loss import BurstLoss
from ..codec import VideoEncoder, decode, encode
from ..codec.formats import start_depacketiser
from ..models.arrays import Picture
from .metrics import quality
from .subjects import FPS, SIDE, Subject

FRAMES, SEEDS, LOSS, BURST = 60 * FPS, range(10), 0.1, 2
OPTIONS: dict[str, Any] = {"crop": False}

Packets = list[tuple[int, bytes]]  # each with the frame after which it was ready


class Replay:
    def __init__(self, subject: Subject) -> None:
        self.call = subject.with_heads(subject.heads).looped(FRAMES // FPS, FPS)

    def code(self, loss: float) -> Packets:
        encoder = VideoEncoder(2400, FPS, expect_loss=loss, **OPTIONS)
        frames = enumerate(self.call.frames)
        return [(index, packet) for index, frame in frames for packet in encoder.push(frame)]

    def play(self, packets: Packets, wanted: Container[int]) -> tuple[int, dict[int, float]]:
        """The number of live frames, and the quality of those of them that are wanted. Only these are painted."""
        depacketiser, live, qualities = start_depacketiser(packets[0][1], None), 0, {}
        for moment in (moment for _, packet in packets for moment in depacketiser.push(packet)):
            live += moment.status == "live"
            if moment.status == "live" and moment.scene and moment.index in wanted:
                qualities[moment.index] = self.quality(moment.index, moment.scene.paint(SIDE))
        return live, qualities

    def quality(self, index: int, picture: Picture) -> float:
        return quality(self.call.at(np.array([index]), 0), picture[None], "portrait")

    def still_quality(self, index: int) -> float:
        return self.quality(index, decode(encode(self.call.frames[index], 126, **OPTIONS), SIDE))


def measure(subject: Subject) -> dict[str, Any]:
    replay = Replay(subject)
    plain = replay.play(replay.code(0), range(FRAMES))[1]
    packets = replay.code(LOSS)
    whole = replay.play(packets, range(FRAMES))[1]
    rows: list[list[Any]] = []
    for seed in SEEDS:
        chain = BurstLoss(seed)
        kept = [packet for packet in packets if not chain.drops(LOSS, BURST)]
        live, lossy = replay.play(kept, range(10 * seed, FRAMES, 10 * len(SEEDS)))
        row: list[Any] = [100 * (1 - live / FRAMES), np.mean([whole[index] - lossy[index] for index in lossy])]
        joined = 10 + 42 * seed
        for seconds in (4, 15):
            # What is on the screen by then: the last frame of the last packet that came.
            heard = [packet for packet in packets if joined <= packet[0] <= joined + seconds * FPS]
            shown = replay.play(heard, range(heard[-1][0] - 1, heard[-1][0] + 1))[1]
            last = max(shown, default=None)
            row.append(shown[last] - whole[last] if last else np.nan)
            if seconds == 4:
                row.append(shown[last] - replay.still_quality(last) if last else np.nan)
        rows.append(row)
    frozen, cost, early, against_still, late = np.transpose(rows)
    return {
        "plain dB": np.mean(list(plain.values())),
        "made for loss": np.mean([whole[index] - plain[index] for index in plain if index in whole]),
        "not live %": frozen.mean(),
        "the rest": -cost.mean(),
        "no face at 4 s %": 100 * np.isnan(early).mean(),
        "4 s against whole": np.nanmean(early),
        "4 s against a still": np.nanmean(against_still),
        "15 s against whole": late.mean(),
        "worst 15 s": late.min(),
    }
