import io
from fractions import Fraction

import av
import numpy as np
import pytest
from made_media import beep, piped

from facewire.models.clips import open_clip

CODECS = {"matroska": "pcm_s16le", "mov": "pcm_s16le", "mp4": "aac", "mpegts": "aac"}


def talk(kind, rate=48000, gains=(1,), picture_from=0, heard=lambda tenth: True, seconds=3, clock=0):
    """A clip with a flash and a beep from 2.0 to 2.1 s. Its sound track holds only the tenths that are `heard`."""
    file, layout = io.BytesIO(), f"{len(gains)}c" if len(gains) <= 8 else "hexadecagonal"
    with av.open(file, "w", format=kind) as container:
        video = container.add_stream("libx264", 10, width=32, height=32)
        sound = container.add_stream(CODECS[kind], rate, layout=layout)
        for tenth in range(10 * seconds):
            if tenth >= picture_from:
                frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), 255 * (tenth == 20), np.uint8), "rgb24")
                frame.pts = tenth + 10 * clock
                container.mux(video.encode(frame))
            if heard(tenth):
                samples = np.outer(beep(rate // 10, rate) * (tenth == 20), gains).astype(np.int16)
                frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "s16", layout)
                frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, 10), tenth + 10 * clock
                container.mux(sound.encode(frame))
        container.mux(video.encode() + sound.encode())
    return file.getvalue()


def assert_in_step(source, flashes=1):
    with open_clip(source, 10, sound=True) as clip:
        pictures, sounds = zip(*clip.with_sound(), strict=True)
    assert {(sound.dtype, sound.shape) for sound in sounds} == {(np.dtype(np.int16), (800,))}
    flashing = np.repeat([picture.mean() > 128 for picture in pictures], 800)
    assert flashing.sum() == 800 * flashes
    energy = np.concatenate(sounds).astype(float) ** 2
    assert energy[flashing].mean() > 1500**2
    assert energy[flashing].sum() > 0.8 * energy.sum()


@pytest.mark.parametrize("through", [io.BytesIO, piped])
@pytest.mark.parametrize(
    ("kind", "form"),
    [
        ("matroska", {"rate": 8000}),
        ("matroska", {"rate": 44100, "gains": (1, 0)}),
        ("matroska", {"rate": 96000, "gains": (1, -1)}),
        ("matroska", {"gains": (0, 0, 1, 0, 0, 0)}),
        ("matroska", {"gains": (1,) * 16}),
        ("matroska", {"heard": lambda tenth: tenth >= 17}),
        ("matroska", {"heard": lambda tenth: not 3 <= tenth < 19}),
        ("matroska", {"heard": lambda tenth: tenth < 22, "seconds": 16}),
        ("matroska", {"picture_from": 7}),
        ("mpegts", {"clock": 500}),
        ("mpegts", {"heard": lambda tenth: tenth >= 12}),
    ],
)
def test_any_sound_is_in_step(kind, form, through):
    assert_in_step(through(talk(kind, **form)))


@pytest.mark.parametrize("kind", ["mp4", "mov"])
def test_a_late_track_in_mp4(kind):
    assert_in_step(io.BytesIO(talk(kind, heard=lambda tenth: tenth >= 12)))


@pytest.mark.parametrize("clocks", [(1, 1), (1, 900), (900, 1)])
def test_sound_follows_the_picture_across_a_leap(clocks):
    assert_in_step(io.BytesIO(b"".join(talk("mpegts", clock=clock) for clock in clocks)), flashes=2)


def test_joined_recordings_may_differ_in_rate_and_channels():
    assert_in_step(io.BytesIO(talk("mpegts", clock=1) + talk("mpegts", 32000, (1, 1), clock=1)), flashes=2)


def test_frames_share_out_the_samples_exactly():
    with open_clip(io.BytesIO(talk("matroska")), 7, sound=True) as clip:
        assert [len(samples) for _, samples in clip.with_sound()] == [1142, 1143, 1143, 1143, 1143, 1143, 1143] * 3


def test_a_clip_without_sound_is_refused(talk_path):
    with pytest.raises(ValueError, match="^the clip has no sound track$"), open_clip(talk_path, sound=True):
        pass
