import itertools
import random

import pytest

from facewire.erasure import make_pieces, pieces_needed, restore


@pytest.mark.parametrize("data", [b"\0" * 9, b"any three will do", b"\xff" * 18, b"x"])
def test_every_choice_of_enough_pieces_gives_the_data(data):
    indexes = [0, 1, 2, 3, 4, 300, 65535]
    pieces = dict(zip(indexes, make_pieces(data, 6, indexes), strict=True))
    for chosen in itertools.combinations(pieces.items(), pieces_needed(len(data), 6)):
        assert restore(dict(chosen), len(data)) == data
        assert restore(dict(chosen[1:]), len(data)) is None


def test_the_first_pieces_are_the_data():
    assert make_pieces(b"abcde", 4, range(2)) == [b"abcd", b"e\0\0\0"]


def test_a_line_through_two_words_is_worked_by_hand():
    # p(x) = 0x8000 * x, and 0x8000 * 2 is the field's polynomial without its top bit.
    assert make_pieces(b"\0\0\x80\0", 2, [2, 3]) == [b"\x10\x0b", b"\x90\x0b"]


def test_a_long_file_survives_a_third_lost():
    chance = random.Random(1)
    data = chance.randbytes(60_000)
    pieces = list(enumerate(make_pieces(data, 200, range(450))))
    assert restore(dict(chance.sample(pieces, 300)), len(data)) == data
