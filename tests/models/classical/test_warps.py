import cv2
import numpy as np
import pytest

from facewire.models.analysis.spline import pixels_of
from facewire.models.appearance.mesh import cover, signed_areas, triangulate
from facewire.models.classical.two_pass import fant_resample
from facewire.models.classical.warps import WARPS

SIZE = (80, 72)
RANDOM = np.random.default_rng(1)
TARGET = np.array([[x, y] for x in (6, 26, 46, 66) for y in (6, 28, 50, 72)]) + RANDOM.uniform(-2, 2, (16, 2))
TRIANGLES = triangulate(TARGET)
INSIDE = cover(TARGET, TRIANGLES, SIZE) >= 0
# Each pixel holds its own position, so a warped copy shows where every pixel came from.
POSITIONS = np.dstack([pixels_of((200, 200)).reshape(200, 200, 2), np.zeros((200, 200))]).astype(np.float32)
BENDING = [name for name in WARPS if name != "none"]


def origins(name, source):
    return WARPS[name](TARGET, TRIANGLES, SIZE)(POSITIONS, source)[..., :2]


@pytest.mark.parametrize("degrees", [0, 30, 90, 180])
@pytest.mark.parametrize("name", WARPS)
def test_a_similarity_is_followed_exactly(name, degrees):
    matrix = cv2.getRotationMatrix2D((36, 40), degrees, 1.3) + np.array([[0, 0, 60], [0, 0, 60]])
    expected = (pixels_of(SIZE) @ matrix[:, :2].T + matrix[:, 2]).reshape(*SIZE, 2)
    assert np.abs(origins(name, TARGET @ matrix[:, :2].T + matrix[:, 2]) - expected)[INSIDE].max() < 0.15


@pytest.mark.parametrize("name", WARPS)
def test_every_warp_but_none_brings_the_landmarks_home(name):
    source = TARGET + 50 + np.random.default_rng(2).uniform(-4, 4, TARGET.shape)
    inner = [5, 6, 9, 10]
    found = cv2.remap(origins(name, source), TARGET[None, inner].astype(np.float32), None, cv2.INTER_LINEAR)[0]
    assert (np.linalg.norm(found - source[inner], axis=1).mean() < 0.5) == (name != "none")


@pytest.mark.parametrize("name", BENDING)
def test_folded_meshes_in_either_direction(name):
    folded = TARGET.copy()
    folded[5], folded[6] = TARGET[9] + 8, folded[7]
    assert signed_areas(folded, TRIANGLES).min() < 0
    outward = WARPS[name](folded, TRIANGLES, SIZE)(POSITIONS, TARGET + 50)[..., :2]
    for warped in (origins(name, folded + 50), outward):
        assert np.isfinite(warped).all()
        assert warped[66, 58] == pytest.approx((108, 116), abs=6)  # far from the fold, little moves


def test_fant_averages_when_shrinking_and_interpolates_when_enlarging():
    line = np.array([0, 90, 30, 30, 60, 0], np.uint8).reshape(1, 6, 1)
    assert fant_resample(line, np.array([[-0.5, 2.5, 5.5]])).ravel() == pytest.approx([40, 30])
    assert fant_resample(line, np.array([[-0.25, 0.25, 0.75, 1.25]])).ravel() == pytest.approx([0, 45, 90])
