"""Which slots hold speech, and the gain that brings speech to the level that Codec 2 likes."""

from collections import deque
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from ...models.arrays import Floats
from ...models.media.sound import SOUND_RATE
from .modes import SLOT

# Levels are in dB of full scale.
INAUDIBLE = -72.0
LOUDEST_NOISE = -42.0  # a steady sound above this is sent
FAINT, FIRM = 4.0, 9.0  # above the noise
SPEECH_RANGE = 45.0  # below the level of speech, nothing is heard
TARGET, LIMIT = -21.0, -15.0  # for loud slots: above these, the 700 bit/s mode clips
MAX_GAIN = 36.0
LEAD_IN, HANGOVER = 2, 3  # slots sent before and after speech
_NOISE_SLOTS, _LEVEL_SLOTS, _SETTLING_SLOTS = 125, 150, 12
_BAND_STARTS = np.array([125, 700, 1400, 2400]) * SLOT // SOUND_RATE
_WINDOW = np.minimum(1, 4 * np.hanning(SLOT))  # nearly flat, so that an onset late in a slot counts


class Activity(IntEnum):
    QUIET = 0
    FAINT = 1
    FIRM = 2


def band_powers(samples: Floats) -> Floats:
    """Their sum is about the mean square, without hum."""
    spectrum = np.abs(np.fft.rfft(samples * _WINDOW)) ** 2
    powers: Floats = np.add.reduceat(spectrum, _BAND_STARTS) * 2 / SLOT**2 + 1e-12
    return powers


class Listener:
    """Follows the noise, as each band's recent minimum (after Martin 1994), and the level of the speech."""

    def __init__(self) -> None:
        self._recent: deque[Floats] = deque(maxlen=3)
        self._averages = np.full((_NOISE_SLOTS, len(_BAND_STARTS)), np.inf)
        self._levels: deque[float] = deque(maxlen=_LEVEL_SLOTS)
        self._heard = 0
        self._level: float | None = None

    def judge(self, powers: Floats) -> tuple[Activity, float]:
        """A slot's activity, and the factor to scale its samples by."""
        level = _decibels(powers.sum())
        gain = min(0 if self._level is None else TARGET - self._level, LIMIT - level, MAX_GAIN)
        if level < max(INAUDIBLE, (self._level or INAUDIBLE) - SPEECH_RANGE):
            activity = Activity.QUIET
        elif self._heard < _SETTLING_SLOTS or level > LOUDEST_NOISE + FIRM:  # at first, noise and speech look alike
            activity = Activity.FIRM
        else:
            rise = self._rise(powers)
            activity = Activity((rise > FAINT) + (rise > FIRM))
        return activity, 10 ** (gain / 20)

    def learn(self, powers: Floats) -> None:
        self._recent.append(powers)
        self._averages[self._heard % _NOISE_SLOTS] = sum(self._recent) / len(self._recent)
        self._heard += 1
        level = _decibels(powers.sum())
        if level > INAUDIBLE and self._rise(powers) > FIRM:
            self._levels.append(level)
            self._level = sorted(self._levels)[9 * len(self._levels) // 10]

    def _rise(self, powers: Floats) -> float:
        return _decibels((powers / self._averages.min(axis=0)).mean())


def worth_sending(activities: Sequence[Activity]) -> list[bool]:
    """Speech, what leads into it and what trails it. A faint sound at the end may be a word's first, so it is sent."""
    keep, lead, trail = [], 0, 0
    rising = True
    for activity in reversed(activities):
        rising = activity == Activity.FIRM or (activity == Activity.FAINT and (rising or lead > 0))
        keep.append(rising or lead > 0)
        lead = LEAD_IN if activity == Activity.FIRM else lead - 1
    keep.reverse()
    for index, activity in enumerate(activities):
        keep[index] |= trail > 0
        trail = HANGOVER if activity == Activity.FIRM else trail - 1
    return keep


def _decibels(power: float) -> float:
    return float(10 * np.log10(power))
