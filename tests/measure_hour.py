"""Code an hour of the looped sample clip, and decode it elsewhere: `python tests/measure_hour.py`.

The decoder runs beside the encoder with NumPy's SIMD and Numba's JIT off. Once a minute their states are compared.
"""

import multiprocessing
import os
import resource
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice

import numpy as np
from conformance.test_format1 import MACHINES

from facewire import codec
from facewire.codec.decoder.depacketiser import start_depacketiser
from facewire.codec.decoder.rendering import animated_scene, paint
from facewire.models.clips import open_clip
from facewire.models.samples import sample_clip

BITRATE, FPS, MINUTES = 1200, 10, 60
playbacks = []


def state(animation, syntax):
    """The picture, all that parsing the next frame depends on, and the peak memory in MB."""
    picture = paint(animation.model, animated_scene(animation, 0, False), 256).astype(int)
    context = syntax.context.features(20, syntax.context.motion_table_indexes(20))
    return picture, context, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def decode(packets):
    if not playbacks:
        playbacks.append(start_depacketiser(packets[0], None))
    for packet in packets:
        playbacks[0].push(packet)
    return state(playbacks[0]._animation, playbacks[0]._syntax)


if __name__ == "__main__":
    own_settings = dict(os.environ)
    os.environ.update(MACHINES["no SIMD or JIT"])
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as decoder:
        decoder.submit(int).result()  # started first, since it inherits our peak memory
        os.environ.clear()
        os.environ.update(own_settings)
        with open_clip(sample_clip(), FPS) as clip:
            pictures = list(clip)
        frames, encoder = cycle(pictures + pictures[::-1]), codec.VideoEncoder(BITRATE, FPS)
        for minute in range(1, MINUTES + 1):
            packets = [packet for frame in islice(frames, 60 * FPS) for packet in encoder.push(frame)] + encoder.flush()
            ours, theirs = (
                state(encoder._inter_encoder.animation, encoder._packetiser.syntax),
                decoder.submit(decode, packets).result(),
            )
            print(
                f"minute {minute}: {encoder._packer.script.history.age} frames since the likeness,",
                f"same parse: {np.array_equal(ours[1], theirs[1])}, pixels within {np.abs(ours[0] - theirs[0]).max()},",
                f"peak {ours[2]} MB encoding and {theirs[2]} MB decoding",
                flush=True,
            )
