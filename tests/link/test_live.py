from types import SimpleNamespace

import pytest

from facewire.link import live


class Clock:
    def __init__(self):
        self.now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(live, "time", Clock())
    return live.time


def code(clock, *, perishable, cost, backlog=0.0):
    """Which of 100 frames are coded, and when, if each takes `cost` seconds."""
    times = {}
    for number, taken in live._paced(range(100), 10, SimpleNamespace(backlog=backlog), perishable):
        if taken is not None:
            times[number] = clock.now
            clock.sleep(cost)
    return times


def test_a_clip_plays_in_real_time(clock):
    assert code(clock, perishable=False, cost=0.03) == pytest.approx({number: number / 10 for number in range(100)})


def test_a_slow_machine_skips_a_cameras_frames_and_stays_live(clock):
    times = code(clock, perishable=True, cost=0.25)
    assert 35 < len(times) < 45
    assert all(time - number / 10 < 0.31 for number, time in times.items())


def test_a_slow_machine_or_link_loses_no_frame_of_a_clip(clock):
    times = code(clock, perishable=False, cost=0.25, backlog=live.MAX_BACKLOG + 1)
    assert list(times) == list(range(100))
    assert times[99] > 99
