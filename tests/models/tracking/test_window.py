import numpy as np
import pytest

from facewire.models.tracking.window import Window, WindowFollower, cut, portrait_window

FACE = np.array([[-40.0, -50.0], [40.0, 51.0]]) + 300


def test_the_window_frames_the_face():
    framed = portrait_window(FACE).to_cut(FACE, 192)
    assert np.ptp(framed[:, 1]) == pytest.approx(101)
    assert framed.mean(axis=0) == pytest.approx((95.5, 101.8))


@pytest.mark.parametrize("side", [40, 64, 101.3, 420, 900])
def test_points_move_as_the_pixels_do(side):
    point = np.array([505.3, 491.8])
    rows, columns = np.indices((1000, 1000))
    spot = 255 * np.exp(-((columns - point[0]) ** 2 + (rows - point[1]) ** 2) / (side / 16) ** 2)
    window = Window(500.2, 497.7, side)
    weights = cut(np.dstack([spot.round().astype(np.uint8)] * 3), window, 64)[..., 0]
    found = [np.average(axis, weights=weights) for axis in np.indices((64, 64))[::-1]]
    assert found == pytest.approx(window.to_cut(point, 64), abs=0.05)


def test_fine_stripes_shrink_to_grey():
    stripes = np.zeros((600, 600, 3), np.uint8)
    stripes[::2] = 255
    assert cut(stripes, Window(300, 300, 340), 64).std() < 20


@pytest.mark.parametrize("x", [-900, 0, 900])
def test_edge_pixels_repeat_beyond_the_picture(x):
    assert (cut(np.full((50, 80, 3), 77, np.uint8), Window(x, 10, 400), 32) == 77).all()


def test_the_follower_ignores_a_fidgeting_head():
    follower, random = WindowFollower(10), np.random.default_rng(0)
    assert len({follower.follow(FACE + random.uniform(-5, 5, 2)) for _ in range(50)}) == 1


def test_the_follower_pans_gently_and_comes_to_rest():
    follower = WindowFollower(10)
    path = np.array([follower.follow(FACE + np.array([shift, 0])).x for shift in [0] + [30] * 40])
    assert 0 <= np.diff(path).min() <= np.diff(path).max() < 4
    assert path[-1] == path[-10] == pytest.approx(330, abs=4)


def test_a_leaping_head_stays_in_the_window():
    follower = WindowFollower(10)
    follower.follow(FACE)
    framed = follower.follow(FACE + 500).to_cut(FACE + 500, 192)
    assert 0 < framed.min() < framed.max() < 191
