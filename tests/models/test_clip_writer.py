import io

import av
import numpy as np
import pytest

from facewire.models.clip_writer import CLIP_SUFFIXES, clip_writer
from facewire.models.pictures import RECONSTRUCTION


def written(pictures, suffix, fps=10):
    file = io.BytesIO()
    with clip_writer(file, suffix, fps, RECONSTRUCTION) as write:
        for picture in pictures:
            write(picture)
    return file.getvalue()


def read_back(data):
    with av.open(io.BytesIO(data)) as clip:
        frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in clip.decode(video=0)]
        return frames, clip.streams.video[0].guessed_rate


@pytest.mark.parametrize("suffix", CLIP_SUFFIXES)
def test_every_format_keeps_frames_rate_colour_and_comment(suffix):
    colours = [(200, 40, 30), (30, 180, 60), (40, 60, 210), (0, 0, 0), (255, 255, 255)]
    data = written([np.full((32, 48, 3), colour, np.uint8) for colour in colours], suffix, fps=15)
    frames, rate = read_back(data)
    assert rate == 15
    assert np.abs(np.array([frame[16, 24] for frame in frames]) - colours).max() <= 4
    assert b"reconstruction" in data


def test_y4m_is_within_a_level_of_the_picture(portrait):
    picture = portrait[100:301, 100:333]
    (frame,), _ = read_back(written([picture], ".y4m"))
    assert np.abs(frame - picture).max() <= 1


def test_odd_sides_are_padded_for_players():
    (frame,), _ = read_back(written([np.zeros((31, 47, 3), np.uint8)], ".mp4"))
    assert frame.shape == (32, 48, 3)


def test_unknown_format_is_refused():
    with pytest.raises(ValueError, match="a video cannot be saved as '.png': use .mp4, "):
        written([], ".png")
