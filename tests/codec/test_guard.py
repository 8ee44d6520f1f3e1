import numpy as np
import pytest

from facewire.bench.composed import BEFORE, COVERS, covered, looped
from facewire.bench.fidelity import framed, painted_in, received, tracked
from facewire.models.clips import open_clip

A_FACE = {"live", "frozen"}


@pytest.fixture(scope="module")
def talk(talk_path):
    frames = framed(talk_path)[:12]
    return frames, [seen.landmarks for seen in tracked(frames)]


@pytest.mark.parametrize(
    ("kind", "link"), [("hand over the mouth", "hf-600"), ("sunglasses", "hf-600"), ("palm over one eye", "hf-2400")]
)
def test_a_covered_part_is_never_painted_in_and_the_face_comes_back(talk, kind, link):
    composed = covered(*talk, COVERS[kind])
    shown = received(composed.frames + talk[0], link, "face", crop=False)
    assert {shown[BEFORE - 2].status, shown[max(shown)].status} <= A_FACE
    assert painted_in(talk[0], composed, {index: shown[index] for index in shown if index < len(composed.frames)}) == 0


def test_a_first_likeness_does_not_paint_in_a_covered_mouth(talk):
    composed = covered(*talk, COVERS["palm over the mouth"], before=0)
    shown = received(composed.frames, "hf-600", "face", crop=False)
    assert painted_in(talk[0], composed, shown) == 0
    assert {frame.status for index, frame in shown.items() if composed.hidden[index]} & {"absent", "waiting"}


def test_dark_glasses_that_stay_get_a_likeness_of_their_own(talk):
    composed = covered(*talk, COVERS["sunglasses"], before=0)
    (x, y, _), _ = composed.hidden[11]
    last = received(talk[0] + looped(composed.frames[:12], 34), "hf-2400", "face", crop=False)[45]
    assert last.status in A_FACE and last.picture[round(y), round(x)].max() < 50


def test_a_coarse_but_honest_face_is_not_withheld(talk_path):
    statuses = [frame.status for frame in received(framed(talk_path), "hf-600", "face").values()]
    assert set(statuses[statuses.index("live") :]) <= A_FACE


@pytest.mark.parametrize("turns", [1, 2])
def test_a_clip_is_turned_upright(talk, turns):
    frames = [frame[:, 24:168].copy() for frame in talk[0][:6]]
    plain, turned = (
        received([np.rot90(frame, count).copy() for frame in frames], "hf-2400", "face", crop=False)[4]
        for count in (0, turns)
    )
    assert turned.status in A_FACE and np.abs(turned.picture - plain.picture.astype(float)).mean() < 4


@pytest.mark.shared
def test_a_likeness_with_dark_glasses_does_not_give_way_to_the_notice(shared):
    with open_clip(shared / "cases/covered-eyes.mp4", 10) as clip:
        frames = list(clip)[83:97]
    assert {frame.status for frame in received(frames, "hf-2400", "portrait").values()} <= A_FACE
