"""Sounds that stand in for speech."""

import numpy as np

RATE = 8000


def word(seconds=0.4, pitch=130, level=-22):
    """A vowel whose loudness is `level`, in dB of full scale."""
    time = np.arange(round(seconds * RATE)) / RATE
    harmonics = np.arange(pitch, 3600, pitch)[:, None]
    formants = sum(1 / (1 + ((harmonics - centre) / 150) ** 2) for centre in (500, 1500, 2500))
    sound = (formants * np.sin(2 * np.pi * harmonics * time + harmonics**2)).sum(axis=0)
    return sound / sound.std() * 32768 * 10 ** (level / 20)


def hiss(seconds, level, seed=0):
    return np.random.default_rng(seed).normal(0, 32768 * 10 ** (level / 20), round(seconds * RATE))


def talk(seconds, starts, level=-22, noise=-90):
    """Words of 0.4 s, at these times."""
    sound = hiss(seconds, noise)
    for number, start in enumerate(starts):
        said = word(pitch=110 + 13 * (number % 7), level=level)
        sound[round(start * RATE) :][: len(said)] += said
    return np.clip(sound, -32768, 32767).astype(np.int16)


def by_frame(sound, fps):
    return [sound[RATE * i // fps : RATE * (i + 1) // fps] for i in range(len(sound) * fps // RATE)]


def loudness(sound):
    return 20 * np.log10(np.sqrt(np.mean(np.square(sound / 32768))) + 1e-9)


def onsets(sound):
    """The times at which words start."""
    power = np.convolve(np.square(sound / 32768), np.ones(80) / 80, "same")
    loud = np.flatnonzero(power > 0.1 * np.percentile(power, 99))
    return loud[np.diff(loud, prepend=-RATE) > RATE // 5] / RATE


def assert_in_sync(sound, starts):
    """Within 60 ms. Codec 2 spreads a single onset over its frame, so each has 20 ms more."""
    lags = onsets(sound) - np.asarray(starts)
    assert abs(lags.mean()) <= 0.06 and np.abs(lags).max() <= 0.08, lags
