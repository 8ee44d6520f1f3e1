from math import ceil

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from facewire.codec.bitstream.range_coder import RangeDecoder, RangeEncoder, cdf_of
from facewire.codec.bitstream.symbols import code_layer, code_plain
from facewire.models.analysis.quantiser import quantise
from facewire.models.entropy.context_model import LARGEST, TABLE_COUNT, logarithm, step_size
from facewire.models.model import load_model

SKEWED = cdf_of(1000, 30, 1)
ITEMS = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 99_999)), max_size=60)


def code(coder, items):
    return [(coder.symbol(SKEWED, symbol), coder.number(100_000, number)) for symbol, number in items]


@settings(derandomize=True, database=None, deadline=None)
@given(ITEMS)
def test_symbols_come_back_from_the_fewest_bytes(items):
    writer = RangeEncoder()
    code(writer, items)
    data = writer.finish()
    assert len(data) <= ceil(writer.bits / 8)
    assert (
        code(RangeDecoder(data), [(0, 0)] * len(items))
        == code(RangeDecoder(data + bytes(9)), [(0, 0)] * len(items))
        == items
    )
    if data:
        assert code(RangeDecoder(data[:-1]), [(0, 0)] * len(items)) != items


def test_the_largest_values_fit_every_table():
    tables, table_indexes = load_model().geometry_tables, np.repeat(np.arange(TABLE_COUNT), 3)
    values, writer = np.tile([LARGEST, 0, -LARGEST], TABLE_COUNT), RangeEncoder()
    code_plain(writer, tables, table_indexes, values)
    assert np.array_equal(code_plain(RangeDecoder(writer.finish()), tables, table_indexes, values * 0), values)


def test_the_trellis_counts_the_bits_that_are_written():
    face, qp = load_model().face, 12
    coefficients = np.random.default_rng(0).standard_normal(1000) * face.stds[:1000]
    quantised, writer = quantise(face.context_model, coefficients, qp), RangeEncoder()
    code_layer(writer, face.context_model, qp, quantised.values)
    assert abs(writer.bits - quantised.bits) < 0.01
    assert np.array_equal(
        code_layer(RangeDecoder(writer.finish()), face.context_model, qp, np.zeros(1000, int)), quantised.values
    )
    # At its rate, even rounding has steps twice as wide and so a squared error of a third.
    assert np.mean((coefficients / step_size(qp) - quantised.values)[:300] ** 2) < 0.33


def test_the_logarithm_is_exact_in_whole_numbers():
    numbers = [1, 2, 3, 255, 256, 257, 10**6 + 3, 2**40 - 1]
    whole = [64 * (n.bit_length() - 2) + (n << 6 >> n.bit_length() - 1) for n in numbers]
    assert logarithm(np.array(numbers)).tolist() == whole
