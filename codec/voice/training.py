"""Makes tables.json from speech: python -m facewire.codec.voice.training SOUND_FILES > tables.json

New tables are a new format.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence

import av
import numpy as np

from ...models.arrays import Array
from ...models.media.sound import SOUND_RATE
from .encoder import VoiceEncoder
from .modes import MODES, Mode
from .syntax import code_frame

_SPEEDS = (0.8, 0.9, 1.0, 1.15, 1.3)  # each makes other voices of the speakers
_TILTS = (-0.8, 0.0, 0.6)  # and each of these, another microphone
_PEAK = 1023
_SMOOTHING = 0.05  # of the mean count, added to each


def voices(path: str) -> Iterator[Array]:
    for index, speed in enumerate(_SPEEDS):
        resampler = av.AudioResampler("s16", "mono", round(SOUND_RATE / speed))
        with av.open(path) as file:
            sound = np.hstack([out.to_ndarray()[0] for raw in file.decode(audio=0) for out in resampler.resample(raw)])
        yield (np.convolve(sound, [1, -_TILTS[index % len(_TILTS)]]) / 2).astype(np.int16)


def field_values(mode: Mode, sounds: Sequence[Array]) -> dict[str, list[int]]:
    values = defaultdict(list)

    def note(name: str, value: int) -> int:
        values[name].append(value)
        return value

    for sound in sounds:
        encoder = VoiceEncoder(round(2.5 * mode.rate), 1)
        assert encoder.mode == mode
        for second in sound[: len(sound) // SOUND_RATE * SOUND_RATE].reshape(-1, SOUND_RATE):
            encoder.push(second)
            for frame in (frame for slot in encoder.take().slots for frame in slot):
                code_frame(note, mode, frame)
    return values


def fit_table(values: Sequence[int], count: int, moves: int) -> dict[str, list[int]]:
    """Maximum likelihood, by iterative scaling. Moves from `moves - 1` upward share one weight."""
    pairs = np.full((count, count), _SMOOTHING * len(values) / count**2)
    np.add.at(pairs, (values[:-1], values[1:]), 1)
    distance = np.minimum(np.abs(np.subtract.outer(np.arange(count), np.arange(count))), moves - 1)
    common, move = np.ones(count), np.ones(moves)

    def expected() -> Array:
        weights = common * move[distance]
        return np.asarray(weights * (pairs.sum(axis=1) / weights.sum(axis=1))[:, None])

    for _ in range(50):
        move *= np.bincount(distance.ravel(), pairs.ravel()) / np.bincount(distance.ravel(), expected().ravel())
        common *= pairs.sum(axis=0) / expected().sum(axis=0)
    tables = {"first": pairs.sum(axis=0), "next": common, "move": move}
    return {name: np.ceil(_PEAK * table / table.max()).astype(int).tolist() for name, table in tables.items()}


def main(paths: Sequence[str]) -> None:
    sounds, tables = [sound for path in paths for sound in voices(path)], {}
    for mode in MODES:
        counts = {"voiced": 2, "pitch": 63} | {name: 1 << bits for name, bits in mode.fields}
        # Neighbouring indexes of a vector quantiser have nothing in common.
        moves = counts | {"envelope": 2, "detail": 2}
        values = field_values(mode, sounds)
        tables[mode.rate] = {name: fit_table(values[name], counts[name], moves[name]) for name in values}
    print(json.dumps(tables, separators=(",", ":")).replace("},", "},\n"))


if __name__ == "__main__":
    main(sys.argv[1:])
