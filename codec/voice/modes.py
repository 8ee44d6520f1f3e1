"""The Codec 2 modes that streams use, and the grid of time that speech is cut on."""

from dataclasses import dataclass

from ...models.media.sound import SOUND_RATE, first_sample

SLOT = 320  # samples: 40 ms, which is one frame of Codec 2, or two at 3200 bit/s

Fields = tuple[int, ...]  # one Codec 2 frame's quantiser indexes
Slot = tuple[Fields, ...]  # no frames if it is silent


@dataclass(frozen=True)
class Mode:
    rate: int  # bit/s before range coding, which is also Codec 2's name for it
    fields: tuple[tuple[str, int], ...]  # each with its bits, in the order of Codec 2's frame
    gray: bool = True  # whether Codec 2 stores the indexes in Gray code

    @property
    def frame_bits(self) -> int:
        return sum(bits for _, bits in self.fields)

    @property
    def frames_per_slot(self) -> int:
        return self.rate * SLOT // (SOUND_RATE * self.frame_bits)

    def unpack(self, frame: bytes) -> Fields:
        left, word, values = 8 * len(frame), int.from_bytes(frame), []
        for _, bits in self.fields:
            left -= bits
            value = word >> left & (1 << bits) - 1
            if self.gray:
                for shift in (4, 2, 1):
                    value ^= value >> shift
            values.append(value)
        return tuple(values)

    def pack(self, values: Fields) -> bytes:
        word = 0
        for (_, bits), value in zip(self.fields, values, strict=True):
            word = word << bits | (value ^ value >> 1 if self.gray else value)
        padding = -self.frame_bits % 8
        return (word << padding).to_bytes((self.frame_bits + padding) // 8)


_VOICED, _PITCH, _ENERGY = ("voiced", 1), ("pitch", 7), ("energy", 5)
_LINE_SPECTRUM = tuple((f"lsp{order}", bits) for order, bits in enumerate((4, 4, 4, 4, 4, 4, 4, 3, 3, 2)))

# Codec 2's other modes predict pitch and energy from frame to frame, so that a lost packet would spoil the next.
MODES = (
    Mode(700, (("envelope", 9), ("detail", 9), ("energy", 4), ("pitch_if_voiced", 6)), gray=False),
    Mode(1300, (*4 * [_VOICED], _PITCH, _ENERGY, *_LINE_SPECTRUM)),
    Mode(1600, (*2 * [_VOICED, _VOICED, _PITCH, _ENERGY], *_LINE_SPECTRUM)),
    Mode(3200, (_VOICED, _VOICED, _PITCH, _ENERGY, *((f"gap{order}", 5) for order in range(10)))),
)


def first_slot(frame: int, fps: int) -> int:
    """A slot belongs to the video frame in which it starts."""
    return -(-first_sample(frame, fps) // SLOT)
