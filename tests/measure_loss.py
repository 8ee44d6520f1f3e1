"""What loss and joining late cost a 2400 bit/s stream: `python tests/measure_loss.py CLIP_FOLDER [EVERY_NTH]`.

Each clip is played forwards and backwards to 60 s and coded once; losses are then replayed over 20 seeds.
"""

import sys
from pathlib import Path

import numpy as np

from facewire.bench.subjects import FPS, SIDE, load_clips
from facewire.channel.loss import BurstLoss
from facewire.codec import VideoEncoder, decode, encode
from facewire.codec.decoder.video import Painter
from facewire.codec.formats import start_depacketiser
from facewire.models.colour import psnr, to_planes

FRAMES, SEEDS, LOSS, BURST = 60 * FPS, range(20), 0.1, 2
OPTIONS = {"region": "face", "crop": False}


class Replay:
    def __init__(self, subject):
        there_and_back = [*range(len(subject.frames)), *range(len(subject.frames) - 2, 0, -1)]
        self.subject, self.order = subject, np.resize(there_and_back, FRAMES)

    def code(self, loss):
        """Each packet, with the frame after which it was ready."""
        encoder = VideoEncoder(2400, FPS, expect_loss=loss, frame_count=FRAMES, **OPTIONS)
        frames = enumerate(self.subject.frames[self.order])
        return [(index, packet) for index, frame in frames for packet in encoder.push(frame)], encoder.header

    def play(self, packets, header, wanted):
        """The number of live frames, and the quality of those of them that are wanted. Only these are painted."""
        counter, depacketiser = start_depacketiser(header, None, scenes=False), start_depacketiser(header, None)
        painter, live, qualities = Painter(SIDE), 0, {}
        for _, packet in packets:
            indices = [moment.index for moment in counter.push(packet) if moment.status == "live"]
            live += len(indices)
            if indices and not any(index in wanted for index in indices):
                continue  # packets made for loss stand alone, so this changes no other frame
            for moment in depacketiser.push(packet):
                if moment.status == "live" and moment.index in wanted:
                    qualities[moment.index] = self.quality(moment.index, painter.frame(depacketiser, moment).picture)
        return live, qualities

    def quality(self, index, picture):
        at = self.order[index]
        return psnr(to_planes(self.subject.frames[at]), to_planes(picture), self.subject.masks[at])

    def still_quality(self, index):
        return self.quality(index, decode(encode(self.subject.frames[self.order[index]], 126, **OPTIONS), SIDE))


def measure(subject):
    replay = Replay(subject)
    plain = replay.play(*replay.code(0), range(FRAMES))[1]
    packets, header = replay.code(LOSS)
    whole = replay.play(packets, header, range(FRAMES))[1]
    rows = []
    for seed in SEEDS:
        chain = BurstLoss(seed)
        kept = [packet for packet in packets if not chain.drops(LOSS, BURST)]
        live, lossy = replay.play(kept, header, range(10 * seed, FRAMES, 10 * len(SEEDS)))
        row = [100 * (1 - live / FRAMES), np.mean([whole[index] - lossy[index] for index in lossy])]
        joined = 10 + 21 * seed
        for seconds in (4, 15):
            # What is on the screen by then: the last frame of the last packet that came.
            heard = [packet for packet in packets if joined <= packet[0] <= joined + seconds * FPS]
            shown = replay.play(heard, header, range(heard[-1][0] - 1, heard[-1][0] + 1))[1]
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


if __name__ == "__main__":
    every = int(sys.argv[2]) if len(sys.argv) > 2 else 1
    for subject in load_clips(Path(sys.argv[1]), lambda *progress: None, every=every).usable:
        print(subject.name, ", ".join(f"{name} {value:.2f}" for name, value in measure(subject).items()), flush=True)
