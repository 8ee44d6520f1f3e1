import itertools
from dataclasses import asdict, replace

import numpy as np
import pytest
from fuzz import link_damage

from facewire.channel.packets import Framing, Kind
from facewire.channel.profiles import PROFILES
from facewire.channel.radio import Radio
from facewire.channel.repair import plan_layout, split
from facewire.channel.sealing import SealedFraming
from facewire.channel.senders import FileSender
from facewire.codec import VideoDecoder, VideoEncoder, decode, encode
from facewire.link.events import FileArrived, FrameShown, PacketArrived, Problem, StreamEnded
from facewire.link.plan import plan_video
from facewire.link.receiver import Receiver
from facewire.link.sorter import MAX_OPEN
from facewire.link.virtual import run_call, run_link
from facewire.models.clips import open_clip

HF = replace(PROFILES["hf-2400"], loss=0)
SIZE = 48


def code_call(frames):
    encoder = VideoEncoder(**asdict(plan_video(HF, expect_loss=0.1)))
    return [(index / 10, packet) for index, frame in enumerate(frames) for packet in encoder.push(frame)]


@pytest.fixture(scope="module")
def talk(talk_path):
    with open_clip(talk_path, 10) as clip:
        frames = list(clip)
    return code_call(itertools.islice(itertools.cycle(frames + frames[::-1]), 210))


@pytest.fixture(scope="module")
def other_talk(portrait):
    return code_call([np.ascontiguousarray(portrait[::2, ::2])] * 40)


@pytest.fixture(scope="module")
def stills(portrait):
    return {budget: encode(portrait, budget) for budget in (54, 256, 1000)}


def framed(offers, stream):
    framing = Framing(stream)
    return [framing.pack(Kind.LIVE, packet) for _, packet in offers]


def feed(receiver, packets, step=0.01, start=0.0):
    events = []
    for number, packet in enumerate(packets):
        receiver.push(packet, start + number * step)
        events += receiver.poll(start + number * step)
    return events


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def pictures(offers):
    decoder = VideoDecoder(SIZE)
    return [frame.picture for _, packet in offers for frame in decoder.push(packet)]


@pytest.mark.parametrize("sealed", [False, True])
@pytest.mark.parametrize(("link", "budget"), [("freedv-datac4", 54), ("freedv-datac1", 54), ("lora-longfast", 1000)])
def test_a_still_arrives_once_and_exactly(stills, link, budget, sealed):
    sending, receiving = (SealedFraming(bytes(32)) if sealed else Framing() for _ in range(2))
    sender = FileSender(stills[budget], PROFILES[link], sending, checks_itself=True)
    (arrival,) = only(FileArrived, run_link(sender, Radio(PROFILES[link], 1), Receiver(receiving, SIZE)))
    assert arrival.data == stills[budget]
    assert np.array_equal(arrival.picture, decode(stills[budget], SIZE))


def test_a_receiver_with_a_key_shows_nothing_sent_in_the_clear(stills):
    receiver = Receiver(SealedFraming(bytes(32)), SIZE)
    assert feed(receiver, [stills[256], Framing().pack(Kind.WHOLE, stills[54])]) == []
    assert receiver.rejected == 2


def test_damaged_packets_show_nothing(portrait):
    assert link_damage.count_outcomes(link_damage.sound_packets(portrait), 5000) == {"rejected": 5000}


def test_duplicates_swaps_and_junk_change_nothing(talk):
    packets = framed(talk[:21], 1)
    swapped = [packets[0], *itertools.chain(*zip(packets[2::2], packets[1::2], strict=True))]
    mess = [each for packet in swapped for each in (packet + bytes(9), packet[:-1], b"", packet)]
    arrived = only(PacketArrived, feed(Receiver(size=SIZE), mess))
    assert [event.packet for event in arrived] == [packet for _, packet in talk[:21]]


def test_two_senders_stay_apart(talk, other_talk):
    calls = talk[: len(other_talk)], other_talk
    mixed = itertools.chain(*zip(framed(calls[0], 1), framed(calls[1], 2), strict=True))
    arrived = only(PacketArrived, feed(Receiver(size=SIZE), mixed))
    for number, call in enumerate(calls, 1):
        shown = [frame.picture for event in arrived if event.stream.number == number for frame in event.frames]
        assert np.array_equal(shown, pictures(call))


def test_a_restarted_sender_that_draws_the_same_number_never_moves_the_old_face(talk, other_talk):
    receiver = Receiver(size=SIZE)
    feed(receiver, framed(talk[:40], 1), 0.4)
    arrived = only(PacketArrived, feed(receiver, framed(other_talk, 1), 0.4, start=20) + receiver.close())
    live = [frame for event in arrived for frame in event.frames if frame.status == "live"]
    expected = pictures(other_talk)
    assert all(any(np.array_equal(frame.picture, picture) for picture in expected) for frame in live)
    assert live


def test_the_picture_goes_stale_in_an_outage_and_moves_again_after_it(talk):
    radio, receiver = Radio(HF), Receiver(size=SIZE)
    radio.add_outage(7, 10)
    shown, statuses = [], set()
    for event in run_call(talk, radio, receiver):
        if isinstance(event, FrameShown) and event.frame.status == "live":
            shown.append(event)
        elif 11 < getattr(event, "time", 0) < 17:
            statuses.add(shown[-1].stream.status(event.time))
    assert statuses == {"stale"}
    assert min(event.time for event in shown if event.time > 17) < 20
    own_delay = HF.latency + HF.airtime(plan_video(HF).max_packet + 7)
    assert max(event.time - event.frame.index / 10 for event in shown if event.frame.index >= 50) < own_delay + 1.5


def test_a_call_ends_with_its_last_packet_or_a_long_silence(talk):
    framing = Framing(1)
    packets = [framing.pack(Kind.LIVE, talk[0][1]), framing.pack(Kind.END, b"")]
    assert only(StreamEnded, feed(Receiver(size=SIZE), packets))
    receiver = Receiver(size=SIZE)
    assert not only(StreamEnded, feed(receiver, packets[:1]) + receiver.poll(500))
    assert only(StreamEnded, receiver.poll(700))


def test_a_flood_of_senders_is_bounded_and_spares_a_running_call(talk):
    piece = split(bytes(1_000_000), layout := plan_layout(1_000_000, 505), layout.source_pieces)[0]
    flood = (Framing(stream).pack(Kind.PIECE, piece) for stream in itertools.count(2))
    receiver = Receiver(size=SIZE)
    events = feed(receiver, [each for packet in framed(talk[:20], 1) for each in (packet, *itertools.islice(flood, 9))])
    assert len(receiver.streams) <= MAX_OPEN + 1
    assert [event.stream.number for event in only(PacketArrived, events)] == [1] * 20
    assert only(Problem, events)[0].text == "stopped after 1 of the 1993 pieces that the file needs"


def test_a_later_version_says_upgrade():
    (problem,) = feed(Receiver(), [Framing(1).pack(Kind.LATER, b"new")] * 2)
    assert problem.text == "the sender has a later version of facewire: upgrade"
