import json

import cv2
import numpy as np
import pytest

from facewire.models.finder import NoFaceError, WhichFaceError, find_faces, find_subject
from facewire.models.pictures import read_picture
from facewire.models.tracking.window import cut, portrait_window


@pytest.fixture(scope="module")
def landmarks(portrait):
    return find_subject(portrait)[1]


@pytest.fixture(scope="module")
def group(portrait, landmarks):
    """A grey picture with a head of each (side, left, top)."""

    def compose(height, width, *heads):
        picture = np.full((height, width, 3), 110, np.uint8)
        for side, left, top in heads:
            picture[top : top + side, left : left + side] = cut(portrait, portrait_window(landmarks), side)
        return picture

    return compose


def centre(landmarks):
    window = portrait_window(landmarks)
    return window.x, window.y


def test_landmarks_lie_on_the_face(landmarks):
    assert landmarks.shape == (468, 2)
    assert landmarks[1] == pytest.approx((267, 243), abs=6)  # the tip of the nose


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_photo_on_its_side_is_turned_upright(portrait, landmarks, turns):
    upright, found = find_subject(np.rot90(portrait, turns))
    assert np.array_equal(upright, portrait)
    assert np.abs(found - landmarks).mean() < 2


def test_a_huge_photo_gives_the_same_landmarks(portrait, landmarks):
    found = find_subject(cv2.resize(portrait, None, fx=12, fy=12))[1]
    assert np.abs((found + 0.5) / 12 - 0.5 - landmarks).mean() < 1.5


def test_a_crop_that_holds_only_the_face(portrait, landmarks):
    (left, top), (right, bottom) = landmarks.min(axis=0).astype(int), landmarks.max(axis=0).astype(int)
    found = find_subject(portrait[top:bottom, left:right])[1]
    assert np.abs(found - landmarks + np.array([left, top])).mean() < 4


@pytest.mark.parametrize(("left", "top"), [(0, 0), (583, 303), (1166, 250), (340, 606)])
def test_a_face_a_twelfth_of_the_frame_high(group, left, top):
    found = find_subject(group(720, 1280, (114, left, top)))[1]
    assert centre(found) == pytest.approx((left + 57, top + 57), abs=5)


def test_the_subject_is_the_largest_face_or_the_most_central(group):
    larger = group(400, 800, (150, 300, 100), (280, 500, 60))
    central = group(300, 900, (200, 20, 50), (200, 350, 50), (200, 680, 50))
    assert centre(find_subject(larger)[1]) == pytest.approx((640, 200), abs=10)
    assert centre(find_subject(central)[1]) == pytest.approx((450, 150), abs=10)
    assert len(find_faces(central)) == 3


@pytest.mark.parametrize("turns", [0, 1])
def test_equal_faces_are_listed_and_numbered_from_the_left(group, turns):
    pair = np.rot90(group(300, 600, (220, 40, 40), (220, 340, 40)), turns)
    with pytest.raises(WhichFaceError, match=r"choose one with --face N: 1 \(\d+ px at x=1\d\d .*, 2 \(\d+ px at x=4"):
        find_subject(pair)
    assert centre(find_subject(pair, 1)[1]) == pytest.approx((150, 150), abs=10)
    assert centre(find_subject(pair, 2)[1]) == pytest.approx((450, 150), abs=10)


@pytest.mark.parametrize("face", [0, 2])
def test_a_face_number_out_of_range(portrait, face):
    with pytest.raises(WhichFaceError, match=f"there is no face {face}, only 1 "):
        find_subject(portrait, face)


@pytest.mark.parametrize("shape", [(1, 1), (2, 5000), (300, 200)])
def test_no_face(shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    with pytest.raises(NoFaceError, match=r"^no face found$"):
        find_subject(noise)


@pytest.mark.shared
def test_every_bench_still_gives_its_subject(shared):
    for name, outlines in json.loads((shared / "bench/outlines.json").read_text()).items():
        if name.startswith("stills"):
            found = find_subject(read_picture(shared / "bench" / name))[1]
            outline = np.reshape(outlines[0], (-1, 2))
            assert found.min(axis=0) == pytest.approx(outline.min(axis=0), abs=2), name
            assert found.max(axis=0) == pytest.approx(outline.max(axis=0), abs=2), name
