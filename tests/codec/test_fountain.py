import numpy as np
import pytest

from facewire.codec.bitstream.carousel import Assembler, slice_of
from facewire.codec.bitstream.fountain import SYMBOL, FountainDecoder, Piece, repair_symbols

STRING = np.random.default_rng(0).bytes(200 * SYMBOL)


@pytest.mark.parametrize("lost", [range(0), range(3, 5), range(10), range(0, 20, 3)])
def test_repairs_of_a_growing_string_mend_any_loss_with_few_to_spare(lost):
    decoder, heard = FountainDecoder(), 0
    for number in range(200):
        start, end = (min(10 * SYMBOL * packet, len(STRING)) for packet in (number, number + 1))
        if number not in lost:
            decoder.add(number, Piece(start // SYMBOL, STRING[start:end], repair_symbols(STRING[:end], number, 1)))
            heard += 1
        assert STRING.startswith(decoder.prefix)
        if decoder.prefix == STRING:
            break
    assert decoder.prefix == STRING and not decoder.lacking and heard <= max(10 * len(lost) + 8, 20)


def test_any_slices_that_add_up_give_a_message_and_another_message_is_noticed():
    message, assembler = STRING[:60], Assembler()
    for number in (7, 300, 41):
        assert assembler.message is None
        assembler.add(number, slice_of(message, number, 10))
    assert assembler.message == message
    assert not assembler.contradicts(9, slice_of(message, 9, 3))
    assert assembler.contradicts(9, slice_of(STRING[60:120], 9, 3))
