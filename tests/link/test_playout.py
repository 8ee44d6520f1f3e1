import math

import numpy as np
import pytest

from facewire.codec import Frame
from facewire.link.playout import PlayoutBuffer

PICTURE = np.zeros((2, 2, 3), np.uint8)
SPEECH, HUSH = np.full(800, 9000, np.int16), np.full(800, 50, np.int16)


def frames(indexes, status="live", sound=None):
    return [Frame(index, PICTURE, status, sound) for index in indexes]


def play(arrivals):
    """When each frame is shown, given packets by their time of arrival."""
    buffer, shown, waiting = PlayoutBuffer(), {}, sorted(arrivals.items())
    while (now := min(buffer.wake_time, waiting[0][0] if waiting else math.inf)) < math.inf:
        if waiting and waiting[0][0] == now:
            buffer.queue(waiting.pop(0)[1], 10, now)
        shown |= {frame.index: now for frame in buffer.poll(now)}
    return shown


def packets(delays, **kind):
    return {
        number / 2 + delay: frames(range(5 * number, 5 * number + 5), **kind) for number, delay in enumerate(delays)
    }


def test_uneven_packets_play_evenly_once_the_slowest_is_known():
    shown = play(packets([1.0, 1.3, 1.1] * 10))
    assert list(shown) == list(range(150))
    assert np.diff([shown[index] for index in range(5, 150)]) == pytest.approx(0.1)


def test_the_delay_sinks_again_but_speech_is_never_hurried():
    delays = [2.0, 1.6, 1.2] + [1.0] * 40
    mute, hushed, speaking = (play(packets(delays, sound=sound)) for sound in (None, HUSH, SPEECH))
    assert (mute[210], hushed[100]) == pytest.approx((22, 11))
    assert np.diff(list(speaking.values())) == pytest.approx(0.1)


def test_sound_is_played_without_a_gap_with_no_face_in_view():
    silent = frames(range(3), "absent", 0 * SPEECH)
    shown = play({1.0: silent + frames([3, 4], "absent", SPEECH), 1.5: frames(range(5, 10), "absent", SPEECH)})
    assert np.diff([shown[index] for index in range(10)]) == pytest.approx(0.1)


def test_what_was_lost_adds_no_delay():
    shown = play({1.0: frames(range(5)), 11.0: frames(range(5, 100), "frozen") + frames(range(100, 105))})
    assert list(shown) == [*range(5), *range(100, 105)]
    assert shown[100] == pytest.approx(11)


def test_a_word_that_dies_away_in_a_gap_adds_no_delay_but_repeated_speech_is_waited_for():
    def after(gap):
        return play({1.0: frames(range(5), sound=SPEECH), 2.0: gap + frames(range(10, 15), sound=SPEECH)})

    faded = after(frames([5], "frozen", HUSH) + frames(range(6, 10), "frozen", 0 * HUSH))
    repeated = after(frames(range(5, 10), "frozen", SPEECH))
    assert (faded[10], repeated[5], repeated[10]) == pytest.approx((2, 2, 2.5))


def test_the_picture_goes_stale():
    buffer = PlayoutBuffer()
    assert buffer.status(50) == "waiting"
    buffer.queue(frames([0]), 10, 50)
    buffer.poll(50)
    assert (buffer.status(51), buffer.status(51.2)) == ("live", "stale")


def test_a_slow_caller_gets_a_recording_one_frame_at_a_time():
    buffer = PlayoutBuffer()
    buffer.play(frames(range(1000)), 10, 0)
    assert [[frame.index for frame in buffer.poll(now)] for now in (0, 30, 60)] == [[0], [1], [2]]
