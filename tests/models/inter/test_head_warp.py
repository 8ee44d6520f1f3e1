import numpy as np
import pytest

from facewire.models.appearance.frame import resample
from facewire.models.inter.head_warp import CAMERA, LAYER_SCALE, pixel_places
from facewire.models.model import load_model

SHAPE = (192, 192)


@pytest.fixture
def points():
    model = load_model()
    return model.geometry.vertices(np.zeros(model.geometry.count))[: model.frame.points]


def flow(first, points, parameters):
    warp = load_model().head_warp.warp(first, points, parameters)
    return warp, warp.to_person(SHAPE) - pixel_places(SHAPE) - 32


def test_hair_follows_the_face_and_shoulders_lag(points):
    _, moved = flow(points, points + 8 / LAYER_SCALE, np.zeros(load_model().head_warp.count))
    hair, shoulder = moved[40, 96], moved[188, 40]
    assert -9 < hair[0] < -6 and hair[0] + 2 < shoulder[0] < 0


def test_a_pan_moves_the_whole_person_as_one(points):
    parameters = np.zeros(load_model().head_warp.count)
    parameters[CAMERA - 2] = -8
    assert np.allclose(flow(points, points + 8 / LAYER_SCALE, parameters)[1], (-8, 0), atol=0.01)


def test_the_inverse_finds_each_pixel_again(points):
    parameters = np.random.default_rng(0).normal(0, 0.5, load_model().head_warp.count)
    warp, _ = flow(points, points * np.exp(0.1j) + 0.03, parameters)
    again = resample(warp.from_person(SHAPE), warp.to_person(SHAPE))
    assert np.abs(again - pixel_places(SHAPE)).mean() < 0.1
