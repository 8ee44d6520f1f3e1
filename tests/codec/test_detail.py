import cv2
import numpy as np
import pytest
from specified_detail import read_detail

from facewire.codec.bitstream.detail import code_detail
from facewire.codec.bitstream.range_coder import RangeDecoder, RangeEncoder
from facewire.models.analysis.detail_quantiser import quantise_detail
from facewire.models.appearance.wavelet import analyse, coefficient_count, coefficient_weights, synthesise
from facewire.models.colour import psnr, to_planes
from facewire.models.model import load_model

SHAPE = (192, 160)


@pytest.fixture(scope="module")
def planes(portrait):
    return to_planes(cv2.resize(portrait, SHAPE[::-1], interpolation=cv2.INTER_AREA)) - np.float32([100, 0, 0])


@pytest.fixture(scope="module")
def predictor():
    return load_model().detail


def test_the_wavelet_gives_luma_back_and_keeps_its_energy(planes):
    assert np.abs(synthesise(analyse(planes), SHAPE) - planes)[..., 0].max() < 1e-2
    noise = np.random.default_rng(0).standard_normal(coefficient_count(SHAPE))
    noise[:90] = 0
    assert np.mean(synthesise(noise, SHAPE)[..., 0] ** 2) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("qp", [60, 36, 24, 8, -4])
def test_values_come_back_in_exactly_the_bits_foretold(planes, predictor, qp):
    earlier = np.abs(quantise_detail(predictor, SHAPE, analyse(planes), 30).values) if qp == 24 else None
    layer, writer = quantise_detail(predictor, SHAPE, analyse(planes), qp, earlier=earlier), RangeEncoder()
    code_detail(writer, predictor, SHAPE, qp, layer.values, earlier)
    assert writer.bits == pytest.approx(layer.bits, abs=0.1)
    assert np.array_equal(code_detail(RangeDecoder(writer.finish()), predictor, SHAPE, qp, None, earlier), layer.values)


def test_the_specification_reads_the_same_values(planes, predictor):
    part, writer = planes[32:96, 32:128], RangeEncoder()
    layer = quantise_detail(predictor, part.shape, analyse(part), 19)
    code_detail(writer, predictor, part.shape, 19, layer.values)
    assert read_detail(RangeDecoder(writer.finish()), predictor, part.shape[:2], 19) == layer.values.tolist()


def test_a_picture_costs_what_it_should(planes, predictor):
    layer = quantise_detail(predictor, SHAPE, analyse(planes), 21)
    assert layer.bits / 8 < 2000
    assert psnr(planes, synthesise(layer.coefficients, SHAPE), np.ones(SHAPE)) > 29.3


def test_no_bits_go_where_nothing_matters(planes, predictor):
    weights = np.zeros(SHAPE, np.float32)
    weights[:64] = 1
    layer = quantise_detail(predictor, SHAPE, analyse(planes), 20, weights=coefficient_weights(weights))
    decoded = synthesise(layer.coefficients, SHAPE)
    assert psnr(planes, decoded, weights) > 29
    assert np.abs(np.diff(decoded[128:, :, 0])).max() < 8


def test_any_bytes_read_as_some_layer(predictor):
    random = np.random.default_rng(0)
    for data in (b"", b"\xff" * 300, *(random.bytes(200) for _ in range(10))):
        values = code_detail(RangeDecoder(data), predictor, (32, 64), 20)
        assert np.isfinite(synthesise(values, (32, 64))).all()
