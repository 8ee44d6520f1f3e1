from itertools import islice, pairwise

import cv2
import numpy as np
import pytest

from facewire.models.clips import open_clip
from facewire.models.finder import find_subject
from facewire.models.tracking.tracker import Tracker
from facewire.models.tracking.window import cut, portrait_window

EMPTY = np.full((192, 192, 3), 90, np.uint8)


def framed(path, count=None):
    with open_clip(path, 10) as clip:
        frames = list(islice(clip, count))
    window = portrait_window(find_subject(frames[0])[1])
    return [cut(frame, window, 192) for frame in frames]


def story(frames):
    """A letter a frame: N for a new person, a dot for the same one, an underscore for nobody."""
    sightings = map(Tracker(10).track, frames)
    return "".join("_" if seen is None else "." if seen.continuous else "N" for seen in sightings)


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


def test_a_dissolve_to_another_person(man, woman):
    shares = np.clip((np.arange(len(man)) - 15) / 10, 0, 1)
    told = story(cv2.addWeighted(frame, 1 - share, woman, share, 0) for frame, share in zip(man, shares, strict=True))
    assert "N" in told[15:]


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
    people = [framed(shared / f"faces/clips/grid-{number:02}.mp4", 4) for number in (1, 3, 22, 23, 24, 5, 13)]
    for first, second in pairwise(people):
        assert story(first + second) == "N...N..."
