import io

import made_video
import numpy as np
import pytest
from made_video import FPS, SIZE, file_of, received, sent

from facewire.codec import VideoEncoder, decode_video, describe, to_text


@pytest.mark.parametrize("fault", ["cut short", "damaged"])
def test_a_recording_decodes_as_far_as_it_is_sound(plain, fault):
    data = bytearray(file_of(plain))
    data[len(data) // 2] ^= 1
    video = decode_video(io.BytesIO(data[: len(data) // 2] if fault == "cut short" else data), SIZE)
    frames = list(video)
    assert 10 < len(frames) < 50
    assert video.problems == [f"the recording is {fault}: all after {len(frames) / FPS} s is missing"]
    assert np.array_equal(frames[-1].picture, received(plain)[len(frames) - 1].picture)


def test_interpolation_keeps_the_duration_and_adds_new_pictures(plain, man):
    frames = list(decode_video(io.BytesIO(file_of(plain)), SIZE, fps=30))
    assert len(frames) == 3 * len(man)
    assert np.array_equal(frames[30].picture, received(plain)[10].picture)
    assert not np.array_equal(frames[30].picture, frames[31].picture)


def problems(data):
    return describe(bytes(data))["problems"]


@pytest.fixture(scope="module")
def live():
    return sent(made_video.man()[:30])


def test_a_live_recording_that_merely_stops_is_not_damaged(live):
    data = file_of(live)
    assert [problems(data[:end]) for end in (len(data), len(data) - 1, len(data) - 100)] == [[]] * 3


@pytest.mark.parametrize("length", [0, 3, 223, 225, 255])
def test_a_damaged_length_is_not_taken_for_a_stop(live, length):
    data = bytearray(file_of(live))
    data[len(file_of(live[:-2]))] = length
    assert "damaged" in problems(data)[0]


def test_a_recording_for_a_lossy_link_goes_on_past_a_damaged_length(lossy):
    data = bytearray(file_of(lossy))
    data[len(file_of(lossy[:2]))] = 255
    described = describe(bytes(data))
    assert described["frames"] == 80 and described["packets"] == len(lossy) - 1
    assert described["problems"] == [f"the recording is damaged: {(lossy[2][0] - lossy[1][0]) / FPS} s is frozen"]


@pytest.mark.parametrize("loss", [0, 0.1])
def test_truncation_is_noticed_after_a_flush(man, loss):
    encoder, packets = VideoEncoder(frame_count=12, expect_loss=loss), []
    for number, frame in enumerate(man[:12]):
        packets += [(number, packet) for packet in encoder.push(frame) + (encoder.flush() if number == 4 else [])]
        if number == 4:
            flushed = len(packets)
    assert problems(file_of(packets[:flushed])) == ["the recording is cut short: all after 0.5 s is missing"]


def test_bytes_text_and_paths_are_accepted(live, tmp_path):
    (tmp_path / "a.face").write_bytes(data := file_of(live[:1]))
    for given in (data, bytearray(data), to_text(data), tmp_path / "a.face", str(tmp_path / "a.face")):
        assert [frame.status for frame in decode_video(given, SIZE)] == ["live"]
    for given, message in ((None, "not NoneType"), (tmp_path / "b.face", "No such file"), (io.StringIO(), "binary")):
        with pytest.raises(ValueError, match=message):
            decode_video(given)
