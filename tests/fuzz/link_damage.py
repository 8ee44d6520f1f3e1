"""Give a receiver a million damaged packets, and count the faces that it shows: `python tests/fuzz/link_damage.py`."""

import random
from collections import Counter
from dataclasses import asdict

from facewire.channel.packets import Framing, Kind, bare_readings
from facewire.channel.profiles import PROFILES
from facewire.channel.repair import plan_layout, split
from facewire.codec import VideoEncoder, encode
from facewire.link.plan import plan_video
from facewire.link.receiver import Receiver
from facewire.models.pictures import read_picture
from facewire.models.samples import sample_portrait


def sound_packets(portrait):
    """A bare still, a framed one, pieces of a file, and video."""
    encoder = VideoEncoder(**asdict(plan_video(PROFILES["hf-2400"])))
    video = [packet for _ in range(12) for packet in encoder.push(portrait)]
    large = encode(portrait, 400)
    pieces = split(large, plan_layout(len(large), 226), 2)
    framed = [(Kind.WHOLE, encode(portrait, 54)), (Kind.PIECE, pieces[0]), (Kind.LIVE, video[0])]
    return [encode(portrait, 233), *(Framing(1).pack(*each) for each in framed)]


def damaged(packet, chance):
    """Flipped bits, a burst of noise, a cut, or bytes added."""
    start, size = chance.randrange(len(packet)), chance.randint(1, 16)
    flips = sum(1 << bit for bit in chance.sample(range(8 * len(packet)), size))
    return chance.choice(
        [
            (int.from_bytes(packet) ^ flips).to_bytes(len(packet)),
            packet[:start] + chance.randbytes(size) + packet[start + size :],
            packet[:start] + packet[start + size :],
            packet[:start] + chance.randbytes(size) + packet[start:],
        ]
    )


def count_outcomes(packets, count):
    chance, receiver, outcomes = random.Random(0), Receiver(size=32), Counter()
    while receiver.accepted + receiver.rejected < count:
        packet = chance.choice(packets)
        data = damaged(packet, chance)
        if packet.rstrip(b"\0") not in (still.rstrip(b"\0") for still, _ in bare_readings(data)):
            receiver.push(data, 0.0)
            outcomes.update(type(event).__name__ for event in receiver.poll(0.0))
    return {"rejected": receiver.rejected, **outcomes}


if __name__ == "__main__":
    print(count_outcomes(sound_packets(read_picture(sample_portrait())), 1_000_000))
