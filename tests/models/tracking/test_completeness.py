import cv2
import numpy as np
import pytest

from facewire.models.finder import PartialFaceError, find_subject
from facewire.models.pictures import read_picture

NOSE, LOWER_LIP, BROW, LOWER_LID, INNER_CORNERS, OUTER_CORNER = 2, 17, 105, 145, (133, 362), 33


@pytest.fixture(scope="module")
def places(portrait):
    return find_subject(portrait)[1].astype(int).T


@pytest.mark.parametrize(
    ("side", "missing"), [("bottom", "mouth"), ("top", "right eye"), ("left", "right eye"), ("right", "left eye")]
)
def test_a_face_that_the_edge_cuts_is_refused(portrait, places, side, missing):
    x, y = places
    kept = {
        "bottom": np.s_[: y[NOSE] + 12],
        "top": np.s_[y[LOWER_LID] :],
        "left": np.s_[:, x[INNER_CORNERS[0]] :],
        "right": np.s_[:, : x[INNER_CORNERS[1]]],
    }
    with pytest.raises(PartialFaceError, match=f"face is .*: its {missing} is missing"):
        find_subject(portrait[kept[side]].copy())


@pytest.mark.parametrize("padding", ["black", "white", "last row", "skin"])
def test_a_padded_face_is_refused(portrait, places, padding):
    (x, y), photo = places, portrait.copy()
    row = y[NOSE] + 6
    photo[row:] = {"black": 0, "white": 255, "last row": photo[row], "skin": photo[y[50], x[50]]}[padding]
    with pytest.raises(PartialFaceError, match="much of the face is covered: its mouth is missing"):
        find_subject(photo)


def test_tight_portraits_are_taken(portrait, places):
    x, y = places
    for kept in np.s_[: y[LOWER_LIP] + 12], np.s_[y[BROW] - 8 :], np.s_[:, x[OUTER_CORNER] - 8 :]:
        assert len(find_subject(portrait[kept].copy())[1]) == len(x)


def test_dark_glasses_are_taken(portrait, places):
    photo = portrait.copy()
    for lid in (159, 386):
        cv2.ellipse(photo, places[:, lid].tolist(), (32, 22), 0, 0, 360, (15, 15, 20), -1)
    assert np.abs(find_subject(photo)[1] - places.T).mean() < 5


@pytest.mark.shared
def test_the_case_cut_at_the_nose(shared):
    with pytest.raises(PartialFaceError, match="its mouth is missing"):
        find_subject(read_picture(shared / "cases/cut-at-the-nose.jpg"))
