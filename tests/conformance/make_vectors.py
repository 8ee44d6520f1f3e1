"""Make format 2's vectors for the newest model: `python tests/conformance/make_vectors.py [FOLDER]`.

Those of a released model are never made again.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
from check_vectors import VECTORS, every_frame, last_picture, parameters

from facewire.codec import VideoEncoder, encode, is_video, record
from facewire.codec.bitstream.intra import IntraFrame, parameter_counts
from facewire.codec.decoder.still import write_still
from facewire.models.analysis.quantiser import quantise
from facewire.models.entropy.context_model import step_size
from facewire.models.model import NEWEST_MODEL, load_model
from facewire.models.pictures import picture_bytes, read_picture
from facewire.models.samples import sample_portrait

sys.path.append(str(Path(__file__).parents[1]))
from made_speech import by_frame, talk
from made_stage import staged, with_poster


def synthetic(seed, qp, k, optional=None, **settings):
    model, random = load_model(), np.random.default_rng(seed)
    shapes, textures = parameter_counts(model, qp, k)
    placement, sent = np.zeros(model.geometry.count, int), model.geometry.sent(shapes)
    placement[sent] = random.integers(-2, 3, len(sent))
    coefficients = random.standard_normal(textures) * (model.face.stds[:textures] * 0.5 + step_size(qp))
    face = quantise(model.face.context_model, coefficients, qp).values
    return write_still(model, IntraFrame(qp=qp, k=k, placement=placement, face=face, **settings), optional)


def video(frames, bitrate, fps, **options):
    encoder, frames = VideoEncoder(bitrate, fps, **options), list(frames)
    sound = by_frame(talk(len(frames) / fps, [0.3, 1.2]), fps) if options.get("voice") else [None] * len(frames)
    packets = [packet for both in zip(frames, sound, strict=True) for packet in encoder.push(*both)] + encoder.finish()
    return encoder.header + b"".join(map(record, packets))


def nodding(portrait, count):
    """The portrait as it tilts and its light changes."""
    for frame in range(count):
        tilt = cv2.getRotationMatrix2D((260, 300), 5 * np.sin(frame / 3), 1)
        tilted = cv2.warpAffine(portrait, tilt, portrait.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        light = 1 + 0.15 * np.sin(frame / 2) * np.linspace(-1, 1, portrait.shape[1])[:, None]
        yield np.clip(tilted * light, 0, 255).astype(np.uint8)


def swaying(count):
    """Before a patterned wall: gently while the likeness grows, then too wildly for it, and then the camera pans."""
    for frame in range(count):
        wild = 22 * (-1) ** (frame // 4) * (frame > 0.6 * count)
        picture = staged(2 * frame, with_poster() if frame < count / 4 else None, wild)
        yield np.roll(picture, 2 * max(frame - count + 6, 0), axis=1)


if __name__ == "__main__":
    portrait = read_picture(sample_portrait())
    nobody = [np.zeros_like(portrait)] * 4
    streams = {
        "portrait-231": encode(portrait, 231, caption="Zoë, 34"),
        "head-126": encode(portrait, 126, region="head"),
        "face-24": encode(portrait, 24, region="face"),
        "uncropped-1500": encode(portrait, 1500, crop=False),
        "synthetic-fine": synthetic(0, -4, 600, aspect=3000),
        "synthetic-grey": synthetic(1, 30, 12, {0: b"with an unknown part", 7: bytes(range(9))}, grey=True),
        "video": video([*nobody[:1], *nodding(portrait, 10), *nobody, *nodding(portrait, 6)], 1200, 10, caption="Ann"),
        "video-long": video(nodding(portrait, 50), 2400, 5, k=40, frame_count=50),
        "video-lossy": video(nodding(portrait, 45), 2400, 5, k=200, expect_loss=0.1, caption="Ann"),
        "video-layers": video(swaying(70), 4800, 5, k=60, expect_loss=0.1, crop=False),
        "video-voice": video(nodding(portrait, 10), 4800, 5, k=40, expect_loss=0.1, voice=True, packet_seconds=0.4),
    }
    folder = Path(sys.argv[1]) if sys.argv[1:] else VECTORS / f"format2-model{NEWEST_MODEL}"
    folder.mkdir(exist_ok=True)
    for name, data in streams.items():
        path = folder / f"{name}.face"
        path.write_bytes(data)
        path.with_suffix(".json").write_text(json.dumps(parameters(data), separators=(",", ":")) + "\n")
        path.with_suffix(".png").write_bytes(picture_bytes(last_picture(data), ".png"))
        if is_video(data):
            path.with_suffix(".frames.png").write_bytes(picture_bytes(np.concatenate(every_frame(data)), ".png"))
