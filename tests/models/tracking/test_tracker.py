from itertools import pairwise

import cv2
import numpy as np
import pytest

from facewire.bench.composed import CHANGES, COVERS, covered, looped
from facewire.bench.fidelity import LATE_FRAMES, framed, tracked, wrong_people
from facewire.models.clips import open_clip
from facewire.models.finder import find_subject
from facewire.models.tracking import networks
from facewire.models.tracking.cuts import is_cut
from facewire.models.tracking.tracker import Tracker
from facewire.models.tracking.window import cut, portrait_window

EMPTY = np.full((192, 192, 3), 90, np.uint8)


def story(frames):
    """A letter a frame: N for a new person, a dot for the same one, an underscore for nobody."""
    return "".join("_" if seen is None else "." if seen.continuous else "N" for seen in tracked(frames))


@pytest.fixture(scope="module")
def man(talk_path):
    return framed(talk_path)


@pytest.fixture(scope="module")
def woman(portrait):
    return cut(portrait, portrait_window(find_subject(portrait)[1]), 192)


def test_one_speaker_is_continuous(man):
    assert story(man) == "N" + "." * (len(man) - 1)


def test_nobody_at_first_then_leaving_and_returning(man):
    assert story([EMPTY] * 2 + man[:5] + [EMPTY] * 3 + man[4:7]) == "__N....___..."


def test_a_cut_to_another_person_in_the_same_place(man, woman):
    assert story(man[:4] + [woman] * 2 + man[4:6]) == "N...N.N."


def test_after_a_gap_another_person_waits_in_case_it_is_the_first_half_hidden(man, woman):
    assert story(man[:4] + [EMPTY] * 3 + [woman] * 8) == "N..." + "_" * 9 + "N."


def test_a_face_mostly_outside_the_frame_is_not_in_view(woman):
    assert story([woman[:, :side] for side in (192, 150, 130, 110, 92)])[::4] == "N_"


@pytest.mark.parametrize("kind", CHANGES)
def test_a_change_leaves_nobody_on_the_likeness_of_another(man, woman, kind):
    assert wrong_people(CHANGES[kind](man, [woman])) == 0


def test_a_jolt_is_no_cut_and_another_shot_is_one_without_colour(man, woman):
    face, grey = networks.face_box(tracked(man[:1])[0].landmarks), woman[..., [1, 1, 1]].copy()
    assert not is_cut(man[0], np.roll(man[2], (5, 9), (0, 1)), face)
    assert is_cut(man[0][..., [1, 1, 1]].copy(), grey, face)


@pytest.mark.parametrize("kind", ["mask", "sunglasses", "hand over the eyes"])
def test_a_cover_does_not_make_a_new_person(man, kind):
    landmarks = [seen.landmarks for seen in tracked(man[:12])]
    told = story(covered(man[:12], landmarks, COVERS[kind]).frames)
    assert told.count("N") == 1 and told.endswith(".")


def test_a_dissolve_without_colour_from_a_calm_speaker(man, woman):
    assert wrong_people(CHANGES["grey 1 s dissolve"]([woman], man)) == 0


def test_a_change_of_exposure_is_the_same_person(man):
    assert story(looped(man[:8], 20) + [frame // 2 for frame in man[6:12]]) == "N" + "." * 25


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_the_way_up_is_found_in_the_first_frame(man, turns):
    tracker = Tracker(10, fixed_shape=True)
    first, second = (tracker.track(np.rot90(frame, -turns).copy()) for frame in man[:2])
    assert tracker.turns == turns and first and second.continuous


@pytest.mark.parametrize(("fixed_shape", "turns"), [(False, 1), (True, 0)])
def test_a_late_face_on_its_side_cannot_change_a_fixed_shape(man, fixed_shape, turns):
    tracker = Tracker(10, fixed_shape)
    sightings = [tracker.track(np.rot90(frame, -1).copy()) for frame in [EMPTY] * 3 + man[:8]]
    assert sightings[-1] and tracker.turns == turns


def test_the_search_of_a_large_empty_frame_is_spread_out(monkeypatch):
    runs, run = [], networks._run
    monkeypatch.setattr(networks, "_run", lambda *arguments: runs.append(1) or run(*arguments))
    assert story([np.full((1080, 1920, 3), 90, np.uint8)] * 2) == "__"
    assert len(runs) <= 12


def test_a_hand_over_the_mouth_is_the_same_person_and_over_the_face_is_nobody(woman):
    def hand(y, size):
        return cv2.ellipse(woman.copy(), (96, y), (size, size), 0, 0, 360, (200, 150, 125), -1)

    assert story([woman, woman, hand(170, 40), woman, hand(100, 60), woman]) == "N..._."


def test_lights_switched_on(man):
    assert story([frame // 128 for frame in man[:3]] + man[3:6]) == "___N.."


def test_a_bystander_takes_over_only_after_a_long_wait(man, woman):
    bystander = cv2.copyMakeBorder(cv2.resize(woman, (140, 140)), 26, 26, 26, 26, cv2.BORDER_REPLICATE)
    subject = man[:3] + [EMPTY] * 8 + man[2:4] + [EMPTY] * 60
    told = story(np.hstack([frame, bystander]) for frame in subject)
    assert told.startswith("N.." + "_" * 8 + ".." + "_" * 45)
    assert told.lstrip("N._") == "" and told.count("N") == 2


def test_a_small_face_in_a_large_frame_is_found_within_a_second(woman):
    empty = np.full((720, 1280, 3), 90, np.uint8)
    frame = empty.copy()
    frame[500:620, 1000:1120] = cv2.resize(woman, (120, 120), interpolation=cv2.INTER_AREA)
    assert story([empty] + [frame] * 10).lstrip("_").startswith("N...")


@pytest.mark.shared
def test_the_bench_clips_are_continuous(shared):
    for path in sorted((shared / "bench/clips").iterdir()):
        with open_clip(path, 10) as clip:
            assert story(clip).rstrip(".") == "N", path.name


@pytest.mark.shared
def test_cuts_between_people_in_one_studio(shared):
    people = [framed(shared / f"faces/clips/grid-{number:02}.mp4")[:4] for number in (1, 3, 22, 23, 24, 5, 13)]
    for first, second in pairwise(people):
        assert story(first + second) == "N...N..."


@pytest.mark.shared
@pytest.mark.parametrize("name", ["dissolve", "grey-cut"])
def test_the_cases_start_a_new_likeness(shared, name):
    with open_clip(shared / f"cases/{name}.mp4", 10) as clip:
        assert story(clip).count("N") >= 2


@pytest.mark.shared
@pytest.mark.parametrize(
    ("kind", "pair"), [("grey cut", (21, 9)), ("grey 1 s dissolve", (23, 27)), ("crossing head", (23, 27))]
)
def test_a_turn_does_not_excuse_a_change_between_lively_heads(shared, kind, pair):
    first, second = (framed(shared / f"lively/{number:02}.mp4") for number in pair)
    assert wrong_people(CHANGES[kind](first, second)) <= LATE_FRAMES
