"""Photos and calls for the link's tests, each coded once, and ways to feed them to a receiver."""

import itertools
from dataclasses import asdict, replace
from functools import cache

import numpy as np
from made_speech import by_frame, talk

from facewire.channel.packets import Framing, Kind
from facewire.channel.profiles import PROFILES
from facewire.channel.senders import FileSender
from facewire.codec import VideoEncoder, encode, record
from facewire.link.plan import plan_video
from facewire.models.clips import open_clip
from facewire.models.pictures import read_picture
from facewire.models.samples import sample_clip, sample_portrait

HF = replace(PROFILES["hf-2400"], loss=0)
FPS = 10
SPEECH = by_frame(talk(4, np.arange(7) / 2), FPS)


@cache
def still(budget=200, caption=None):
    return encode(read_picture(sample_portrait()), budget, caption=caption)


@cache
def call(frames=40, other=False, voice=False, caption=None, finish=False):
    """Payloads for hf-2400, each with the time at which it was ready. `other` is another person."""
    with open_clip(sample_clip(), FPS) as clip:
        shots = [np.ascontiguousarray(read_picture(sample_portrait())[::2, ::2])] if other else list(clip)
    encoder = VideoEncoder(**asdict(plan_video(HF, expect_loss=0.1)), voice=voice, caption=caption)
    numbered = zip(range(frames), itertools.cycle(shots + shots[::-1]), strict=False)
    offers = [(at / FPS, each) for at, shot in numbered for each in encoder.push(shot, SPEECH[at] if voice else None)]
    return offers + [(frames / FPS, packet) for packet in (encoder.finish if finish else encoder.flush)()]


def as_file(offers):
    return offers[0][1][:1] + b"".join(record(packet) for _, packet in offers)


def call_packets(offers, framing=None, *, end=False):
    framing = framing or Framing()
    return [framing.pack(Kind.LIVE, packet) for _, packet in offers] + [framing.pack(Kind.END, b"")] * end


def file_packets(data, framing=None, profile=HF, **options):
    sender = FileSender(data, profile, framing or Framing(), **{"expect_loss": 0, **options})
    return list(iter(lambda: None if sender.done else sender.poll(max(sender.wake_time, 0)), None))


def feed(receiver, packets, step=0.01, start=0.0, origin=""):
    events = []
    for number, packet in enumerate(packets):
        receiver.push(packet, start + number * step, origin)
        events += receiver.poll(start + number * step)
    return events


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def frame_count(path):
    with open_clip(path) as clip:
        return sum(1 for _ in clip)
