import io
import wave

import av
import numpy as np
import pytest
from made_media import beep

from facewire.models.clip_writer import CLIP_SUFFIXES, SOUND_SUFFIXES, clip_writer
from facewire.models.clips import open_clip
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
    with pytest.raises(ValueError, match="there is no sound to save as '.wav'"):
        written([], ".wav")


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def talk(write, seconds=3):
    """A flash and a beep from 1.0 to 1.1 s, and no samples at all before."""
    for number in range(10 * seconds):
        samples = None if number < 10 else beep(800) * (number == 10)
        write(np.full((32, 48, 3), 255 * (number == 10), np.uint8), samples)


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm"])
@pytest.mark.parametrize(("kind", "live"), [(io.BytesIO, False), (io.BytesIO, True), (Pipe, False)])
def test_sound_is_in_step_with_the_picture(suffix, kind, live):
    file = kind()
    with clip_writer(file, suffix, 10, sound=True, live=live) as write:
        talk(write)
    with open_clip(io.BytesIO(file.getvalue()), 10, sound=True) as clip:
        pictures, sounds = zip(*clip.with_sound(), strict=True)
    assert [number for number, picture in enumerate(pictures) if picture.mean() > 128] == [10]
    assert len(pictures) == 30
    assert np.flatnonzero(np.concatenate(sounds) > 4000)[[0, -1]] == pytest.approx([8000, 8800], abs=80)


def test_wav_holds_the_very_samples():
    file = io.BytesIO()
    with clip_writer(file, ".wav", 10, sound=True) as write:
        talk(write)
    with wave.open(io.BytesIO(file.getvalue())) as sound:
        assert sound.getparams()[:4] == (1, 2, 8000, 24000)
        assert sound.readframes(8800) == bytes(16000) + beep(800).tobytes()


@pytest.mark.parametrize("suffix", SOUND_SUFFIXES)
def test_a_live_file_plays_before_it_is_closed_and_has_its_caption(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    with (
        path.open("wb") as file,
        clip_writer(file, suffix, 10, sound=True, caption="Zoë <b>\0\n李", live=True) as write,
    ):
        talk(write, 5)
        with av.open(io.BytesIO(path.read_bytes())) as left:
            assert max(frame.time for frame in left.decode(left.streams[0])) > 3.5
    with av.open(str(path)) as whole:
        assert whole.metadata["title"] == "Zoë <b>  李"
