import random

import pytest

from facewire.channel.loss import BurstLoss
from facewire.channel.packets import Framing, Kind
from facewire.channel.repair import Assembly, packets_needed, plan_layout, read_layout, split


def pieces(data, room, spare):
    layout, framing = plan_layout(len(data), room), Framing(0)
    payloads = split(data, layout, layout.source_pieces + spare)
    assert all(len(payload) <= room and read_layout(payload) == layout for payload in payloads)
    return [framing.unpack(framing.pack(Kind.PIECE, payload)) for payload in payloads]


def assemble(packets):
    assembly = Assembly(read_layout(packets[0].payload))
    return next(filter(None, map(assembly.add, packets)), None)


@pytest.mark.parametrize(("size", "room"), [(48, 47), (1000, 226), (4000, 27), (1_000_000, 505)])
def test_any_sufficient_pieces_in_any_order_give_the_file(size, room):
    chance = random.Random(size)
    data = chance.randbytes(size - 2) + b"\0\0"
    packets = pieces(data, room, 12)
    kept = chance.sample(packets, len(packets) - 12)
    assert assemble(kept[:3] + kept) == data


def test_two_files_under_one_stream_number_give_no_mixture():
    ours, theirs = (pieces(bytes([byte]) * 1000, 226, 0) for byte in b"ab")
    assert assemble(ours[:3] + theirs[3:]) is None


@pytest.mark.parametrize("payload", [b"", b"\0\1\0", b"\0\1\0" + bytes(7), bytes(11), b"\xff\xff\xf0" + bytes(800)])
def test_pieces_that_no_sender_makes_are_dropped(payload):
    assert read_layout(payload) is None


def test_a_file_too_large_for_the_link_is_refused():
    with pytest.raises(ValueError, match="the file has 200000 bytes, and this link carries files of at most 180216"):
        plan_layout(200_000, 47)


def test_repeats_follow_the_closed_form():
    assert packets_needed(1, 0, 2) == 1
    assert packets_needed(5, 0, 2) == 5
    assert packets_needed(1, 0.2, 2) == 8  # 0.2 * 0.5**7 is the first below 0.003
    assert packets_needed(1, 0.2, 1) == 2  # a loss is never followed by another


def test_a_1000_byte_still_crosses_lora_in_16_packets():
    data = random.Random(0).randbytes(1000)
    count = packets_needed(5, 0.2, 2)
    packets = pieces(data, 226, count - 5)
    whole = 0
    for seed in range(1000):
        chain = BurstLoss(seed)
        kept = [packet for packet in packets if not chain.drops(0.2, 2)]
        whole += bool(kept) and assemble(kept) == data
    assert len(packets) <= 16
    assert whole >= 990
