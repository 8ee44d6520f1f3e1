"""Code an hour of the looped sample clip, and decode it twice.

One decoder runs in another process, with NumPy's SIMD off. Once a minute their pictures are compared.
"""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import cycle, islice

import numpy as np

from ..codec import VideoDecoder, VideoEncoder
from ..models.arrays import Picture
from ..models.clips import open_clip
from ..models.samples import sample_clip

BITRATE, FPS, MINUTES, SIZE = 1200, 10, 60, 128


@cache
def _decoder() -> VideoDecoder:
    return VideoDecoder(SIZE)


def last_picture(packets: list[bytes]) -> Picture:
    return [frame for packet in packets for frame in _decoder().push(packet)][-1].picture


def main() -> None:
    with open_clip(sample_clip(), FPS) as clip:
        pictures = list(clip)
    frames, encoder = cycle(pictures + pictures[::-1]), VideoEncoder(BITRATE, FPS)
    simd = " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", []))
    os.environ.update(NPY_DISABLE_CPU_FEATURES=simd, OPENBLAS_CORETYPE="Nehalem")  # ours are loaded by now
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as elsewhere:
        for minute in range(1, MINUTES + 1):
            packets = [packet for frame in islice(frames, 60 * FPS) for packet in encoder.push(frame)]
            theirs = elsewhere.submit(last_picture, packets)
            apart = np.abs(last_picture(packets).astype(int) - theirs.result()).max()
            print(f"minute {minute}: pixels within {apart}, face {encoder.quality:.2f} dB so far", flush=True)
