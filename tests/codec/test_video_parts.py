"""How a likeness's parts travel, with stand-ins for the parts themselves and frames that only hold."""

import numpy as np
import pytest
from made_video import SIZE, payload_of, received, sent

from facewire.codec import VideoDecoder, VideoEncoder
from facewire.codec.bitstream.video import CodedFrame, FrameType
from facewire.codec.decoder.reconstruction import Reconstruction
from facewire.codec.encoder.inter import InterEncoder
from facewire.codec.encoder.packetiser import Packetiser


@pytest.fixture
def parts(monkeypatch):
    """The parts that each encoder and each reconstruction has been given."""
    random, added = np.random.default_rng(0), {}

    def add_part(holder, part):
        added.setdefault(holder, []).append(part)

    def resumed(cls, source, intra, stored, options):
        added[encoder := cls(source, intra, options)] = list(stored)
        return encoder

    monkeypatch.setattr(InterEncoder, "next_part", lambda _, most, left: random.bytes(min(most, 70)))
    monkeypatch.setattr(InterEncoder, "resumed", classmethod(resumed))
    monkeypatch.setattr(InterEncoder, "wants_renewal", False)
    monkeypatch.setattr(Packetiser, "_add_inter_frame", lambda self, *_: self._add(CodedFrame(FrameType.HOLD)))
    monkeypatch.setattr(InterEncoder, "add_part", add_part)
    monkeypatch.setattr(Reconstruction, "add_part", add_part)
    return added


def latest(parts, kind):
    return next((added for holder, added in reversed(parts.items()) if isinstance(holder, kind)), [])


def held(parts, packets, **options):
    for holder in [holder for holder in parts if isinstance(holder, Reconstruction)]:
        del parts[holder]
    received(packets, VideoDecoder(SIZE, **options))
    return latest(parts, Reconstruction)


def call(man, seconds, **options):
    return sent([man[0]] * 2 * seconds, fps=2, **options)


def test_a_plain_file_carries_the_parts(parts, man):
    packets = call(man, 8)
    assert held(parts, packets) == latest(parts, InterEncoder) != []


def test_a_burst_is_repaired_in_seconds_and_a_late_receiver_has_all_in_45(parts, man):
    packets = call(man, 70, expect_loss=0.1)
    whole = latest(parts, InterEncoder)

    def until(seconds, lost=()):
        return held(parts, [packet for packet in packets if packet[0] < 2 * seconds and packet[0] // 2 not in lost])

    assert until(70) == whole and len(whole) > 15
    assert until(7, lost=(4, 5)) == whole[: len(until(7, lost=(4, 5)))] != until(7)
    assert until(15, lost=(4, 5)) == until(15)
    assert until(70, lost=range(25)) == whole


def test_reports_end_the_repeats_and_bring_repairs_until_they_stop(parts, man):
    encoder, decoder, payloads = VideoEncoder(fps=2, expect_loss=0.1), VideoDecoder(SIZE), {}
    for number in range(60):
        for packet in encoder.push(man[0]):
            payloads[number // 2] = payload_of(packet)
            if number // 2 != 8:
                decoder.push(packet)
        if number % 4 == 3 and number < 40:
            encoder.hear(decoder.report())
        if number == 30:
            assert latest(parts, Reconstruction) == latest(parts, InterEncoder)
    assert not any(payloads[second].base_slice.data for second in range(4, 25))
    assert not any(payloads[second].piece.repairs for second in (*range(5, 9), *range(17, 25)))
    assert payloads[29].base_slice.data and payloads[29].piece.repairs


@pytest.mark.parametrize("missed", [0, 1])
def test_a_remembered_likeness_is_paid_for_once(parts, man, tmp_path, missed):
    first = call(man, 12, expect_loss=0.1, remember=tmp_path)
    before = held(parts, first[: len(first) - missed], remember=tmp_path)
    second = call(man, 2, expect_loss=0.1, remember=tmp_path)
    whole, again = latest(parts, InterEncoder), held(parts, second, remember=tmp_path)
    assert again == whole[: len(again)] and len(again) >= (0.6 if missed else 1) * len(before) > 4
    assert held(parts, second) == []


def test_a_likeness_is_not_resumed_with_another_region(parts, man, tmp_path):
    call(man, 4, expect_loss=0.1, remember=tmp_path)
    assert not payload_of(call(man, 1, expect_loss=0.1, remember=tmp_path, region="face")[0][1]).optional
