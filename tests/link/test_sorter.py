import itertools

import pytest
from made_streams import file_packets

from facewire.channel.packets import Framing, Kind
from facewire.channel.sealing import SealedFraming
from facewire.link.sorter import MAX_OPEN, TIMEOUT, Sorter

FILE = bytes(range(1, 251)) * 6


@pytest.fixture
def sorter():
    return Sorter(Framing(), lambda data, now: (data, 0) if data.startswith(b"bare") else None)


def hear(sorter, packets, now=0.0, origin=""):
    steps = []
    for packet in packets:
        sorter.push(packet, now, origin)
        steps += sorter.poll(now)
    return steps


def delivered(steps):
    return [step.data for step in steps if step.what == "data"]


def endings(steps):
    return [step.transmission.ending for step in steps if step.what == "finished"]


@pytest.mark.parametrize("packets", [[b"bare photo"], file_packets(b"photo"), file_packets(FILE)])
def test_only_repeats_of_one_transmission_are_duplicates(sorter, packets):
    heard = {now: len(delivered(hear(sorter, packets, now))) for now in (0, 21, 200, 3800, 3821, 90000)}
    assert heard == {0: 1, 21: 0, 200: 0, 3800: 1, 3821: 0, 90000: 1}


def test_the_same_file_from_another_run_or_sender_is_new(sorter):
    first, second = (file_packets(b"photo", Framing(stream)) for stream in (1, 2))
    assert len(delivered(hear(sorter, first + second) + hear(sorter, first, origin="elsewhere"))) == 3


@pytest.mark.parametrize("kind", ["photo", "piece", "call"])
def test_no_crowd_evicts_a_running_call(sorter, kind):
    def crowd(stream):
        if kind == "call":
            return Framing(stream).pack(Kind.LIVE, b"hello")
        return file_packets(FILE if kind == "piece" else b"photo", Framing(stream))[0]

    ours, others = Framing(0), map(crowd, itertools.count(1))
    steps = hear(sorter, [ours.pack(Kind.LIVE, b"first")])
    for second in range(8):
        steps += hear(sorter, [ours.pack(Kind.LIVE, b"more"), *itertools.islice(others, 2 * MAX_OPEN)], second)
    assert [step.what for step in steps if step.transmission.id == 0] == ["started"] + ["data"] * 9
    assert len(endings(sorter.close())) <= MAX_OPEN


def test_one_call_too_many_waits_until_another_falls_silent(sorter):
    framings = [Framing(stream) for stream in range(MAX_OPEN + 1)]
    steps = hear(sorter, [framing.pack(Kind.LIVE, b"hello") for framing in framings for _ in range(2)])
    assert (endings(steps), sorter.rejected) == ([], 2)
    assert delivered(hear(sorter, [framings[-1].pack(Kind.LIVE, b"at last")], 11)) == [b"at last"]


def test_a_file_that_stops_is_known_by_its_own_pace_and_may_go_on(sorter):
    packets = file_packets(FILE)
    hear(sorter, packets[:1])
    hear(sorter, packets[1:2], 20)
    assert sorter.poll(100) == []
    (stall,) = sorter.poll(121) + sorter.poll(122)
    assert (stall.what, stall.transmission.pieces) == ("stalled", (2, len(packets)))
    assert delivered(hear(sorter, packets[2:], 300)) == [FILE]


def test_how_a_call_ends(sorter):
    ended, silent, running = (Framing(stream) for stream in range(3))
    steps = hear(sorter, [ended.pack(Kind.LIVE, b"a"), *(ended.pack(Kind.END, b"") for _ in range(2))])
    steps += hear(sorter, [silent.pack(Kind.LIVE, b"b")]) + sorter.poll(TIMEOUT)
    assert endings(steps) == ["ended"]
    steps += hear(sorter, [running.pack(Kind.LIVE, b"c")], TIMEOUT + 1) + sorter.close()
    assert endings(steps) == ["ended", "lost", "interrupted"]


def test_a_packet_that_only_reports_delivers_nothing(sorter):
    framing = Framing()
    assert delivered(hear(sorter, [framing.pack(Kind.LIVE, b"", b"loss"), framing.pack(Kind.LIVE, b"a")])) == [b"a"]


def test_a_callsign_is_kept_with_whether_it_came_under_the_key(sorter):
    sealed = Sorter(SealedFraming(bytes(32)), lambda data, now: None)
    claimed = hear(sorter, file_packets(FILE, Framing(callsign="N0CALL")))[-1].transmission
    proved = hear(sealed, file_packets(FILE, SealedFraming(bytes(32), callsign="N0CALL")))[-1].transmission
    assert [(each.callsign, each.keyed) for each in (claimed, proved)] == [("N0CALL", False), ("N0CALL", True)]
