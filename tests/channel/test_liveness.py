import pytest

from facewire.channel.packets import Kind
from facewire.channel.sealing import ReplayLog, SealedFraming

NOON = 1_800_000_000.0


@pytest.fixture
def now():
    return [NOON]


@pytest.fixture
def station(now):
    logs = []
    yield lambda error=0: logs.append(ReplayLog()) or SealedFraming(bytes(32), logs[-1], clock=lambda: now[0] + error)
    for log in logs:
        log.close()


def speak(framing, count=1):
    return [framing.pack(Kind.LIVE, b"hello") for _ in range(count)]


def verdicts(framing, packets):
    return [framing.unpack(data).liveness for data in packets]


def test_one_way_only_the_clock_can_tell(station, now):
    recording = speak(station(), 9)
    assert verdicts(station(), recording) == ["timely"] * 9
    assert verdicts(station(), recording[7:]) == ["unproved", "timely"]
    now[0] += 60
    assert verdicts(station(), recording) == ["late"] * 9


@pytest.mark.parametrize("error", [0, -1e9])
def test_an_answer_proves_a_call_live_whatever_the_clocks_say(station, now, error):
    ours, theirs = station(), station(error)
    assert "answered" not in verdicts(ours, speak(theirs, 5))
    assert verdicts(theirs, speak(ours)) == ["answered"]
    for _ in range(300):  # one long turn
        assert verdicts(ours, speak(theirs)) == ["answered"]
        now[0] += 1
    now[0] += 3600
    assert verdicts(ours, speak(theirs)) == ["answered"]


def test_a_recording_played_at_once_to_another_run_is_not_answered(station):
    ours, theirs, again = station(), station(), station()
    verdicts(theirs, speak(ours))
    speak(again, 9)
    assert verdicts(again, speak(theirs, 9)) == ["timely"] * 9


def test_packets_held_back_in_the_middle_of_a_call_are_not_live(station, now):
    ours, theirs = station(), station()
    verdicts(theirs, speak(ours))
    packets = speak(theirs, 10)
    assert verdicts(ours, packets[:6]) == ["answered"] * 6
    now[0] += 60
    assert verdicts(ours, packets[6:]) == ["unproved", "unproved", "late", "late"]


def test_our_own_packets_come_back_for_nothing(station):
    ours = station()
    assert ours.unpack(*speak(ours)) is None
