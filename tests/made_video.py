"""Short clips, and the steps from frames to packets and back, for the tests of video."""

from functools import cache

import cv2
import numpy as np

from facewire.codec import VideoDecoder, VideoEncoder, record
from facewire.codec.bitstream.packets import unwrap_lossy
from facewire.codec.bitstream.payloads import read_lossy_payload
from facewire.models.clips import open_clip
from facewire.models.model import load_model
from facewire.models.pictures import read_picture
from facewire.models.samples import sample_clip, sample_portrait

FPS, SIZE = 10, 64
NOBODY = np.full((144, 176, 3), 90, np.uint8)


@cache
def man():
    with open_clip(sample_clip(), FPS) as clip:
        frames = [cv2.resize(frame, NOBODY.shape[1::-1]) for frame in clip]
    return frames + frames[::-1]


@cache
def woman():
    portrait = read_picture(sample_portrait())
    return [cv2.resize(portrait[: 420 - n % 7, n % 5 :], NOBODY.shape[1::-1]) for n in range(80)]


def sent(frames, bitrate=2400, fps=FPS, sound=None, **options):
    """Each packet, with the number of the frame that completed it."""
    encoder = VideoEncoder(bitrate, fps, voice=sound is not None, **options)
    heard = zip(frames, sound or [None] * len(frames), strict=False)
    packets = [(number, packet) for number, both in enumerate(heard) for packet in encoder.push(*both)]
    return packets + [(len(frames) - 1, packet) for packet in encoder.flush()]


@cache
def plain():
    return sent(man(), frame_count=len(man()))


@cache
def lossy():
    return sent(man(), expect_loss=0.1)


def file_of(packets):
    return packets[0][1][:1] + b"".join(record(packet) for _, packet in packets)


def received(packets, decoder=None):
    decoder = decoder or VideoDecoder(SIZE)
    return [frame for _, packet in packets for frame in decoder.push(packet)]


def payload_of(packet):
    return read_lossy_payload(load_model(), unwrap_lossy(load_model(), packet))


def nearest(frame, gallery):
    """Whose decoded picture, among the gallery's, a frame is nearest to."""
    return min(gallery, key=lambda name: np.abs(gallery[name].astype(int) - frame.picture).mean())
