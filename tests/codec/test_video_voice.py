from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from made_speech import by_frame, onsets, talk
from made_video import FPS, NOBODY, SIZE, file_of, received, sent

from facewire.codec import VideoEncoder, decode_video, describe

STARTS = [0.5, 1.5, 2.2, 3.4]
ONSET_SECONDS = 0.07  # Codec 2's own delay, and its 40 ms frames


def speech(fps, seconds=4, starts=STARTS):
    return by_frame(talk(seconds, starts), fps)


def heard(frames):
    return np.concatenate([frame.sound for frame in frames])


@pytest.mark.parametrize(("bitrate", "loss"), [(1200, 0), (2400, 0.1)])
def test_voice_and_face_share_the_rate_and_stay_in_step(man, bitrate, loss):
    packets = sent(man[:40], bitrate, sound=speech(FPS), frame_count=40, expect_loss=loss)
    frames, voice = received(packets), describe(file_of(packets))["voice"]
    assert 0.93 <= 8 * len(file_of(packets)) / (bitrate * 4) <= 1
    assert Counter(frame.status for frame in frames)["live"] >= 38
    assert np.allclose(onsets(heard(frames)), STARTS, atol=ONSET_SECONDS)
    assert voice["mode"] == 700 and 100 < voice["bitrate"] < 500


@pytest.mark.parametrize("fps", [10, 15])
def test_sound_goes_on_with_no_face_and_keeps_its_place_after_a_loss(fps):
    packets = sent([NOBODY] * 4 * fps, fps=fps, sound=speech(fps), expect_loss=0.1)
    assert np.allclose(onsets(heard(received(packets[:1] + packets[2:]))), np.delete(STARTS, 1), atol=ONSET_SECONDS)


def test_a_fast_link_repeats_speech_across_a_burst():
    packets = sent([None] * 40, 4800, sound=speech(FPS), expect_loss=0.1, packet_seconds=0.5)
    assert np.allclose(onsets(heard(received(packets[:3] + packets[5:]))), STARTS, atol=ONSET_SECONDS)


def test_low_delay_keeps_packets_short_and_the_lead_small(man):
    options = {"expect_loss": 0.01, "max_packet": 120, "packet_overhead": 9, "packet_seconds": 0.3}
    packets = sent(man[:40], sound=speech(FPS, starts=np.arange(0, 3.5, 0.45)), **options)
    assert max(after[0] - before[0] for before, after in pairwise(packets)) <= 3
    spent = np.cumsum([8 * (len(packet) + 9) for _, packet in packets]) / 2400
    assert max(spent - [number / FPS for number, _ in packets]) <= 0.45
    assert Counter(frame.status for frame in received(packets))["live"] >= 34


@pytest.mark.parametrize("fps", [3, 24])
def test_another_frame_rate_keeps_the_sound(fps):
    data = file_of(sent([None] * 40, sound=speech(FPS)))
    video = decode_video(data, SIZE, fps=fps)
    frames = list(video)
    assert video.has_voice and [len(frame.sound) for frame in frames] == [len(part) for part in speech(fps)]
    assert np.allclose(onsets(heard(frames)), STARTS, atol=ONSET_SECONDS)


def test_too_little_for_voice_is_refused_naming_the_rate():
    with pytest.raises(ValueError, match=r"voice .*needs at least \d+ bit/s, not 600"):
        VideoEncoder(600, voice=True)
    with pytest.raises(ValueError, match=r"voice .*needs at least \d+ bit/s, not 1200") as refusal:
        VideoEncoder(1200, voice=True, expect_loss=0.1, packet_overhead=31, packet_seconds=0.8)
    needed = int(str(refusal.value).split()[-4])
    VideoEncoder(needed, voice=True, expect_loss=0.1, packet_overhead=31, packet_seconds=0.8)
    with pytest.raises(ValueError, match="voice=True"):
        VideoEncoder().push(None, speech(FPS)[0])
