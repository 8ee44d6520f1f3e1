"""How the conformance vectors were made: `python tests/make_vectors.py FOLDER`. A new shipped model needs its own."""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
from check_vectors import last_picture, parameters

from facewire.codec import VideoEncoder, encode, record
from facewire.codec.bitstream.intra import IntraFrame, parameter_counts
from facewire.codec.decoder.still import write_still
from facewire.models.analysis.quantiser import quantise
from facewire.models.entropy.context_model import step_size
from facewire.models.model import load_model
from facewire.models.pictures import picture_bytes, read_picture
from facewire.models.samples import sample_portrait


def synthetic(seed, qp, k, **settings):
    model, random = load_model(), np.random.default_rng(seed)
    shapes, textures = parameter_counts(model, qp, k)
    placement, sent = np.zeros(model.geometry.count, int), model.geometry.sent(shapes)
    placement[sent] = random.integers(-2, 3, len(sent))
    coefficients = random.standard_normal(textures) * (model.face.stds[:textures] * 0.5 + step_size(qp))
    face = quantise(model.face.context_model, coefficients, qp).values
    return write_still(model, IntraFrame(qp=qp, k=k, placement=placement, face=face, **settings))


def video(frames, bitrate, fps, **options):
    encoder = VideoEncoder(bitrate, fps, **options)
    packets = [packet for frame in frames for packet in encoder.push(frame)] + encoder.flush()
    return encoder.header + b"".join(map(record, packets))


def nodding(portrait, count):
    """The portrait as it tilts and its light changes."""
    for frame in range(count):
        tilt = cv2.getRotationMatrix2D((260, 300), 5 * np.sin(frame / 3), 1)
        tilted = cv2.warpAffine(portrait, tilt, portrait.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        light = 1 + 0.15 * np.sin(frame / 2) * np.linspace(-1, 1, portrait.shape[1])[:, None]
        yield np.clip(tilted * light, 0, 255).astype(np.uint8)


if __name__ == "__main__":
    portrait = read_picture(sample_portrait())
    nobody = [np.zeros_like(portrait)] * 4
    streams = {
        "portrait-233": encode(portrait, 233),
        "face-24": encode(portrait, 24, region="face"),
        "uncropped-1000": encode(portrait, 1000, crop=False),
        "synthetic-fine": synthetic(0, -4, 600, aspect=3000),
        "synthetic-grey": synthetic(1, 30, 12, grey=True),
        "video": video([*nobody[:1], *nodding(portrait, 10), *nobody, *nodding(portrait, 6)], 1200, 10),
        "video-long": video(nodding(portrait, 90), 2400, 10, k=40, frame_count=90, region="face"),
        "video-lossy": video(nodding(portrait, 40), 2400, 5, k=200, expect_loss=0.1),
    }
    for name, data in streams.items():
        path = Path(sys.argv[1]) / f"{name}.face"
        path.write_bytes(data)
        path.with_suffix(".json").write_text(json.dumps(parameters(data), separators=(",", ":")) + "\n")
        path.with_suffix(".png").write_bytes(picture_bytes(last_picture(data), ".png"))
