import itertools
from dataclasses import replace

import numpy as np
import pytest
from fuzz import link_damage
from made_streams import HF, as_file, call, call_packets, feed, file_packets, only, still

from facewire.channel.packets import Framing, Kind
from facewire.channel.profiles import PROFILES
from facewire.channel.radio import Radio
from facewire.channel.sealing import SealedFraming
from facewire.channel.senders import FileSender
from facewire.codec import VideoDecoder, decode
from facewire.link.events import FileArrived, FrameShown, PacketArrived, Problem, StreamEnded
from facewire.link.plan import plan_video
from facewire.link.receiver import Receiver
from facewire.link.virtual import run_call, run_link
from facewire.models.model import load_model

SIZE = 48


@pytest.fixture
def receiver():
    return Receiver(size=SIZE)


def pictures(offers):
    decoder = VideoDecoder(SIZE)
    return [frame.picture for _, packet in offers for frame in decoder.push(packet)]


def bare(data, **options):
    return file_packets(data, profile=replace(HF, max_packet=len(data) + 1), checks_itself=True, **options)


@pytest.mark.parametrize("sealed", [False, True])
@pytest.mark.parametrize(("link", "budget"), [("freedv-datac4", 54), ("freedv-datac1", 54), ("lora-longfast", 1000)])
def test_a_still_arrives_once_and_exactly(link, budget, sealed):
    sending, receiving = (SealedFraming(bytes(32)) if sealed else Framing() for _ in range(2))
    sender = FileSender(still(budget), PROFILES[link], sending, checks_itself=True)
    (arrival,) = only(FileArrived, run_link(sender, Radio(PROFILES[link], 1), Receiver(receiving, SIZE)))
    assert arrival.data == still(budget)
    assert np.array_equal(arrival.picture, decode(still(budget), SIZE))


def test_a_tag_tells_a_bare_photo_sent_again_from_its_repeats(receiver):
    arrivals = only(FileArrived, feed(receiver, [still() + b"\1"] * 3 + [still() + b"\2"] * 3))
    assert [arrival.data for arrival in arrivals] == [still()] * 2


def test_a_photo_stays_a_photo_and_has_its_caption(receiver):
    (arrival,) = only(FileArrived, feed(receiver, file_packets(still(caption="Zoë, 7"))))
    assert (arrival.stream.status(86400), arrival.stream.caption) == ("photo", "Zoë, 7")


def test_a_recording_is_never_called_live(receiver):
    events = feed(receiver, file_packets(as_file(call()))) + receiver.poll(1) + receiver.poll(1.1)
    assert {event.stream.status(event.time) for event in only(FrameShown, events)} == {"recording"}


def test_a_call_has_its_caption_and_every_frames_sound(receiver):
    shown = only(FrameShown, run_call(call(voice=True, caption="Base"), Radio(HF), receiver))
    assert (shown[0].stream.caption, shown[0].stream.has_voice) == ("Base", True)
    assert [event.frame.index for event in shown] == list(range(shown[0].frame.index, 40))
    assert sum(event.frame.sound.any() for event in shown) > 25


def test_a_receiver_with_a_key_shows_nothing_sent_in_the_clear():
    receiver = Receiver(SealedFraming(bytes(32)), SIZE)
    assert feed(receiver, [still(), Framing().pack(Kind.WHOLE, still())]) == []
    assert receiver.rejected == 2


def test_damaged_packets_show_nothing(portrait):
    assert link_damage.count_outcomes(link_damage.sound_packets(portrait), 5000) == {"rejected": 5000}


def test_duplicates_swaps_and_junk_change_nothing(receiver):
    talk = call(210)[:21]
    packets = call_packets(talk, Framing(1))
    swapped = [packets[0], *itertools.chain(*zip(packets[2::2], packets[1::2], strict=True))]
    mess = [each for packet in swapped for each in (packet + bytes(9), packet[:-1], b"", packet)]
    assert [event.packet for event in only(PacketArrived, feed(receiver, mess))] == [packet for _, packet in talk]


def test_two_senders_stay_apart(receiver):
    calls = call(), call(other=True)
    mixed = itertools.zip_longest(call_packets(calls[0], Framing(1)), call_packets(calls[1], Framing(2)), fillvalue=b"")
    arrived = only(PacketArrived, feed(receiver, itertools.chain(*mixed)))
    for number, offers in enumerate(calls, 1):
        shown = [frame.picture for event in arrived if event.stream.number == number for frame in event.frames]
        assert np.array_equal(shown, pictures(offers))


def test_a_restarted_sender_that_draws_the_same_number_never_moves_the_old_face(receiver):
    feed(receiver, call_packets(call(210)[:40], Framing(1)), 0.4)
    events = feed(receiver, call_packets(call(other=True), Framing(1)), 0.4, start=30) + receiver.close()
    live = [frame for event in only(PacketArrived, events) for frame in event.frames if frame.status == "live"]
    old, new = (pictures(offers)[-1].astype(int) for offers in (call(), call(other=True)))
    assert all(2 * np.abs(frame.picture - new).mean() < np.abs(frame.picture - old).mean() for frame in live)
    assert live


def test_the_picture_goes_stale_in_an_outage_and_moves_again_after_it(receiver):
    radio = Radio(HF)
    radio.add_outage(7, 10)
    shown, statuses = [], set()
    for event in run_call(call(210), radio, receiver):
        if isinstance(event, FrameShown) and event.frame.status == "live":
            shown.append(event)
        elif 11 < getattr(event, "time", 0) < 17:
            statuses.add(shown[-1].stream.status(event.time))
    assert statuses == {"stale"}
    assert min(event.time for event in shown if event.time > 17) < 20
    own_delay = HF.latency + HF.airtime(plan_video(HF).max_packet + 7)
    assert max(event.time - event.frame.index / 10 for event in shown if event.frame.index >= 50) < own_delay + 1.5


@pytest.mark.parametrize(("finish", "link_end"), [(True, False), (False, True), (True, True)])
def test_a_call_that_ends_is_not_stale_whichever_sign_of_it_comes(receiver, finish, link_end):
    (end,) = only(StreamEnded, feed(receiver, call_packets(call(finish=finish), end=link_end)))
    assert end.stream.status(1000) == "ended"


def test_a_file_that_stops_says_so(receiver):
    packets = file_packets(still(1000))
    (problem,) = feed(receiver, packets[:3]) + receiver.poll(11)
    assert problem.text == f"stopped after 3 of the {len(packets)} pieces that the file needs"
    assert (problem.stream.status(5), problem.stream.status(11)) == ("receiving", "stopped")


def test_the_streams_can_be_read_while_others_come_and_go(receiver):
    feed(receiver, call_packets(call()[:1], Framing(1)) + call_packets(call()[:1], Framing(2)))
    numbers = []
    for stream in receiver.streams:
        feed(receiver, call_packets(call()[:1], Framing(stream.number + 2)))
        numbers.append(stream.number)
    assert (numbers, len(receiver.streams)) == ([1, 2], 4)


def test_a_receiver_with_its_own_model_reads_the_shipped_ones_streams():
    receiver = Receiver(size=SIZE, model=replace(load_model()))
    events = feed(receiver, [still(), *call_packets(call(), end=True)])
    assert [event.stream.has_face for event in only(StreamEnded, events)] == [True, True]


def test_a_bare_still_of_another_model_is_handed_on_whole(receiver):
    foreign = bytes([still()[0] & 0xFC]) + still()[1:]
    problem, arrival, _ = feed(receiver, bare(foreign, tagged=False))
    assert "give that model" in problem.text
    assert (arrival.data, arrival.picture, arrival.stream.outcome) == (foreign, None, "unreadable")


def test_a_later_version_says_upgrade(receiver):
    later = b"\xc1" + still()[1:]
    assert (feed(receiver, [later]), receiver.from_later_versions) == ([], 1)
    problems = only(Problem, feed(receiver, [later, *file_packets(later), *[Framing(1).pack(Kind.LATER, b"new")] * 2]))
    assert ["upgrade" in problem.text for problem in problems] == [True] * 3
