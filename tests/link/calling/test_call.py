import itertools
import time
from dataclasses import replace

import numpy as np
import pytest
from made_speech import assert_in_sync, by_frame, talk

from facewire.channel.packets import Framing
from facewire.channel.profiles import PROFILES
from facewire.channel.radio import Radio, Transit
from facewire.channel.sealing import ReplayLog, SealedFraming
from facewire.link.calling.call import Call
from facewire.link.calling.sources import ClipSource, LiveSource
from facewire.link.calling.virtual import run_two_way
from facewire.link.events import FrameShown, PacketArrived
from facewire.link.receiver import Receiver
from facewire.models.clips import open_clip

SATCOM, HF = (replace(PROFILES[name], loss=0) for name in ("satcom-2400", "hf-2400"))
KEY = bytes(range(32))
BLANK = np.zeros((64, 64, 3), np.uint8)


@pytest.fixture(scope="module")
def pictures(talk_path):
    with open_clip(talk_path, 10) as clip:
        frames = list(itertools.islice(clip, 12))
    return frames + frames[::-1]


def shots(seconds, pictures=(BLANK,)):
    """A word each second, from 1.1 s on."""
    return list(zip(itertools.cycle(pictures), by_frame(talk(seconds, np.arange(1.1, seconds - 0.5)), 10)))


def station(profile=SATCOM, framing=None):
    framing = framing or Framing()
    return Call(profile, framing, Receiver(framing, 32))


def sealed(**options):
    return SealedFraming(KEY, ReplayLog(), **options)


def run(first, second, said, answered):
    return run_two_way([(first, ClipSource(said)), (second, ClipSource(answered))], Radio(first.profile))


def recorded(call, said, start=0.0):
    """The packets that a call sends, each with its time."""
    packets = []
    for index, shot in enumerate(said):
        call.capture(*shot, now := start + index / 10)
        if data := call.transmit(now):
            packets.append((now, data))
    return packets


def played(call, packets, origin=""):
    """The frames that a call shows of these packets, and each status that it gives the far end."""
    frames, statuses = [], set()
    for now, data in packets:
        call.push(data, now, origin)
        frames += [event.frame for event in call.poll(now) if isinstance(event, FrameShown)]
        statuses.add(call.state(now).far_status)
    return frames, statuses


def test_both_ends_see_and_hear_each_other_and_report(pictures):
    ends, frames, states = (station(), station()), ([], []), {}
    for side, event in run(*ends, shots(6, pictures), shots(6, pictures)):
        if isinstance(event, PacketArrived):
            frames[side].extend(event.frames)
        elif isinstance(event, FrameShown) and event.frame.index == 45:
            states[side] = ends[side].state(event.time)
    for side, call in enumerate(ends):
        assert len(frames[side]) == 60 and sum(frame.status == "live" for frame in frames[side]) > 45
        sound = np.concatenate([frame.sound for frame in frames[side]])
        assert_in_sync(sound, np.arange(1.1, 5.5))
        state = states[side]
        assert (state.far_status, state.sending, state.heard_back, state.loss) == ("live", True, True, 0)
        assert call.far.outcome == "ended" and not call.state(100).sending


def test_speech_is_heard_within_the_delay_that_a_call_allows(pictures):
    events = run(station(), station(), shots(20, pictures), shots(20))
    delays = [
        event.time - (event.frame.index - 1) / 10
        for side, event in events
        if side and isinstance(event, FrameShown) and event.frame.sound.any()
    ]
    assert len(delays) > 90 and np.percentile(delays, 95) + 0.03 <= 1.2


def test_nothing_is_sent_unasked():
    call = station()
    assert played(call, recorded(station(), shots(3)))[0]
    call.hang_up(3)
    assert call.transmit(10) is None and not call.state(10).sending


def test_a_muted_end_sends_no_sound():
    call = station()
    call.muted = True
    frames, _ = played(station(), recorded(call, shots(4)))
    assert frames and not any(frame.sound.any() for frame in frames)


def test_half_duplex_ends_take_turns_and_keep_the_likeness(pictures):
    ends, senders, statuses, channels = (station(HF), station(HF)), [], [], set()
    for side, event in run(*ends, shots(12, pictures), shots(12)):
        if isinstance(event, Transit):
            assert event.fate == "delivered"
            senders.append(1 - side)
        elif isinstance(event, PacketArrived) and side:
            statuses += [frame.status for frame in event.frames]
        elif isinstance(event, FrameShown):
            channels |= {end.state(event.time).channel for end in ends}
    assert len(list(itertools.groupby(senders))) >= 4
    assert channels == {"ours", "theirs", "free"}
    assert len(statuses) == 120 and "waiting" not in statuses[statuses.index("live") :]


def test_nobody_talks_over_the_holder_of_a_half_duplex_channel():
    holder, other = station(HF), station(HF)
    played(other, packets := recorded(holder, shots(3)))
    now = packets[-1][0]
    other.capture(BLANK, None, now)
    assert (other.frames_sent, other.state(now).channel) == (0, "theirs")
    holder.pause(now)
    while holder.sender.wake_time < np.inf:
        other.push(holder.transmit(now := holder.sender.wake_time), now)
    assert other.state(now).channel == "free"
    other.capture(BLANK, None, now)
    assert (other.frames_sent, other.state(now).channel) == (1, "ours")


def test_a_far_end_that_restarts_is_taken_up_and_a_third_station_is_not():
    call = station()
    first, third = recorded(station(), shots(4)), recorded(station(), shots(2), start=1)
    for now, data, origin in sorted([(*each, "first") for each in first] + [(*each, "third") for each in third]):
        played(call, [(now, data)], origin)
        assert not call.far or call.far.sender == "first"
    frames, _ = played(call, recorded(station(), shots(3), start=7), "restarted")
    assert call.far.sender == "restarted" and any(frame.sound.any() for frame in frames)


def test_reports_stop_with_the_far_ends_packets():
    call = station()
    played(call, recorded(station(), shots(2)))
    reports = [(now, Framing().unpack(data).report) for now, data in recorded(call, shots(10), start=2)]
    assert [now < 4 for now, report in reports if report] == [True]


def test_under_a_key_only_an_answered_call_is_live(pictures):
    ends, statuses, tape = (station(framing=sealed()), station(framing=sealed())), [], []
    for side, event in run(*ends, shots(8, pictures), shots(8)):
        if side and isinstance(event, Transit):
            tape.append((event.time, event.data))
        elif side and isinstance(event, FrameShown):
            statuses.append(ends[1].state(event.time).far_status)
    assert "live" in statuses

    _, statuses = played(station(framing=sealed()), tape[:-3])
    assert "unconfirmed" in statuses and "live" not in statuses
    frames, statuses = played(station(framing=sealed(clock=lambda: time.time() + 3600)), tape)
    assert not frames and statuses <= {"idle", "replayed"}
    frames, statuses = played(ends[0], [(now + 100, data) for now, data in tape])  # its own, sent back
    assert not frames


def test_a_live_source_gives_up_late_pictures_then_late_sound_and_pauses_when_it_stops():
    call, source = station(), LiveSource()
    for taken in (0, 1.5, 2):
        source.put(BLANK, np.full(800, 10 * taken, np.int16), taken)
    captured, capture = [], call.capture
    call.capture = lambda picture, sound, now: capture(picture, sound, now) or captured.append((picture, sound[0]))
    for _ in range(4):
        source.feed(call, 2.5)
    assert [(picture is BLANK, sample) for picture, sample in captured] == [(False, 15), (True, 20)] and call.in_turn
    source.feed(call, 4)
    assert not call.in_turn
