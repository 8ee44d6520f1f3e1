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


def test_the_window_holds_still_while_the_head_sways_and_leans_in():
    follower, random = WindowFollower(10), np.random.default_rng(0)
    faces = [FACE] + [(FACE - 300) * random.uniform(0.8, 1.2) + 300 + random.uniform(-25, 25, 2) for _ in range(50)]
    assert len({follower.follow(face, (720, 1280)) for face in faces}) == 1


def test_the_window_moves_once_for_a_head_that_is_about_to_leave():
    follower = WindowFollower(10)
    shifts = [*range(0, 60, 3), *range(60, 20, -3)]
    windows = [follower.follow(FACE + np.array([shift, 0]), (720, 1280)) for shift in shifts]
    assert len(set(windows)) == 2
    assert windows[-1].x - windows[0].x > 35


def test_the_window_closes_in_only_on_a_face_that_stays_small():
    follower, small = WindowFollower(10), (FACE - 300) / 2 + 300
    sides = [follower.follow(face).side for face in [FACE] + [small] * 8 + [FACE] + [small] * 12]
    assert sides == pytest.approx([192] * 20 + [96] * 2)


@pytest.mark.parametrize(
    ("shape", "shift"), [((160, 400), (0, -215)), ((720, 1280), (-235, -220)), ((370, 365), (0, 0))]
)
def test_the_window_keeps_within_the_picture(shape, shift):
    window = WindowFollower(10).follow(FACE + shift, shape)
    corners = window.to_cut(np.array([(0, 0), shape[::-1]]) - 0.5, 192)
    assert (corners[0] < -0.49).all() and (corners[1] > 191.49).all()


def test_a_head_at_the_edge_of_the_picture_does_not_shake_the_window():
    follower, random = WindowFollower(10), np.random.default_rng(0)
    faces = [FACE - (265, 0) + random.uniform(-8, 8, 2) for _ in range(50)]
    assert len({follower.follow(face, (720, 1280)) for face in faces}) == 1


def test_a_leaping_head_stays_in_the_window():
    follower = WindowFollower(10)
    follower.follow(FACE)
    framed = follower.follow(FACE + 500).to_cut(FACE + 500, 192)
    assert 0 < framed.min() < framed.max() < 191
