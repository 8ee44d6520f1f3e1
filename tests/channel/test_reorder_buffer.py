from facewire.channel.packets import Kind, Packet
from facewire.channel.reorder_buffer import ReorderBuffer


def release(numbers, step=0.02, buffer=None, start=0.0):
    """Feed packets `step` seconds apart, and return the numbers in the order they came out."""
    buffer, out = buffer or ReorderBuffer(), []
    for position, number in enumerate(numbers):
        now = start + position * step
        out += buffer.poll(now)
        buffer.push(Packet(Kind.LIVE, 1, number % 512, number.to_bytes(2)), now)
        out += buffer.poll(now)
    return [int.from_bytes(packet.payload) for packet in out + buffer.poll(float("inf"))]


def test_order_is_restored_and_duplicates_vanish_across_the_wrap():
    assert release([510, 510, 512, 511, 513, 511, 515, 514]) == list(range(510, 516))


def test_a_gap_is_counted_and_passed():
    buffer = ReorderBuffer()
    assert release([0, 1, 4, 5], 0.4, buffer) == [0, 1, 4, 5]
    assert buffer.lost == 2


def test_it_learns_to_wait_on_a_link_that_reorders():
    assert release([0, 2, 1, 3, 5, 4, 6, 8, 7], 0.4) == [0, 2, 3, 4, 5, 6, 7, 8]


def test_an_outage_as_long_as_the_numbers_costs_nothing_more():
    buffer = ReorderBuffer()
    release(range(10), 0.4, buffer)
    assert release(range(515, 520), 0.4, buffer, start=206) == list(range(515, 520))
