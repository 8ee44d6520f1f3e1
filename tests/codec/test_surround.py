"""The head and background of a still."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from facewire.codec import decode, describe, encode
from facewire.codec.encoder.source import take_source
from facewire.models.colour import psnr, to_planes
from facewire.models.finder import find_subject
from facewire.models.model import load_model, shipped_model
from facewire.models.tracking.window import cut, portrait_window

SIDE = 192


@pytest.fixture(scope="module")
def source(portrait):
    framed = cut(portrait, portrait_window(find_subject(portrait)[1]), SIDE)
    return take_source(load_model(), framed, find_subject(framed)[1], "portrait", None)


def qualities(source, budget, **options):
    """Of the face, the rest of the head, and all else."""
    decoded = to_planes(decode(encode(source.picture, budget, crop=False, **options), SIDE, model=options.get("model")))
    zones = source.inside, *cv2.split((source.surround.zones > 0.5).astype(np.uint8))
    return [psnr(to_planes(source.picture), decoded, zone) for zone in zones]


def behind(source, background):
    person = source.person[..., None]
    return np.uint8(source.picture * person + background * (1 - person))


def far_from(source):
    return cv2.dilate(np.uint8(source.person > 0.1), np.ones((25, 25), np.uint8)) == 0


@pytest.mark.parametrize(("budget", "least"), [(54, 21.0), (231, 24.5), (1000, 29.0), (4000, 34.4)])
def test_the_sample_keeps_its_quality(source, budget, least):
    assert np.dot(qualities(source, budget), [0.65, 0.25, 0.1]) > least


def test_the_head_is_better_than_under_model_1(source):
    assert qualities(source, 231)[1] > qualities(source, 231, model=shipped_model(1))[1] + 0.7


def test_the_head_filter_helps(source):
    model = load_model()
    silent = replace(model.head_filter, units=model.head_filter.units | {"exit": model.head_filter.units["exit"] * 0})
    assert qualities(source, 231)[1] > qualities(source, 231, model=replace(model, head_filter=silent))[1] + 0.2


def test_a_plain_wall_stays_plain(source):
    decoded = decode(encode(behind(source, np.array([150, 170, 190])), crop=False), SIDE)
    assert decoded[far_from(source)].std(axis=0).max() < 6


@pytest.mark.parametrize("size", [64, 256, 700])
def test_every_size_shows_the_same_picture(source, size):
    data = encode(source.picture, 3500, crop=False)
    assert describe(data)["spent"]["detail"] > 0
    small = [to_planes(cv2.resize(decode(data, side), (64, 64), interpolation=cv2.INTER_AREA)) for side in (size, SIDE)]
    assert psnr(*small, np.ones((64, 64))) > 40


@pytest.mark.parametrize("budget", [231, 4000])
def test_the_head_region_tells_nothing_of_the_surroundings(source, budget):
    sign = np.full((SIDE, SIDE, 3), (20, 110, 40), np.uint8)
    for row in range(20, SIDE, 24):
        cv2.putText(sign, "GRID 4417 NORTH GATE", (0, row), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 0), 2)
    scene, far = behind(source, sign), far_from(source)
    # The encoder is given a picture from which the surroundings are gone, so no stream can hold them.
    assert np.ptp(take_source(source.model, scene, find_subject(scene)[1], "head", None).picture[far]) == 0
    data = encode(scene, budget, region="head", crop=False)
    assert describe(data)["region"] == "head"
    assert np.abs(decode(data, SIDE)[far] - 225.0).mean() < 3


def test_the_head_region_leaves_out_a_bystander(source):
    pair = np.hstack([source.picture[:, :150], source.picture[:, 42:]])
    alone = take_source(source.model, pair, find_subject(pair, 1)[1], "head", None).picture
    assert np.ptp(alone[60:150, 170:]) == 0 < np.ptp(alone[60:150, 60:130])


def test_once_the_face_is_fine_further_bytes_go_mostly_to_the_surround(source):
    soft = np.where(source.inside[..., None], cv2.GaussianBlur(source.picture, (0, 0), 1.5), source.picture)
    small, large = (describe(encode(soft, budget, crop=False))["spent"] for budget in (1500, 3500))
    assert large["lighting and texture"] - small["lighting and texture"] < 0.4 * 2000
