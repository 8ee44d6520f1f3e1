from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest

from facewire.codec import DEFAULT_BYTES, StreamError, decode, describe, encode, encode_still
from facewire.models.appearance.layout import hull
from facewire.models.colour import psnr, to_planes
from facewire.models.finder import NoFaceError, find_subject
from facewire.models.model import load_model

BUDGETS = [24, 33, 54, 126, 231, 510, 1000, 2000, 4000]


@pytest.fixture(scope="module")
def landmarks(portrait):
    return find_subject(portrait)[1]


@pytest.fixture(scope="module")
def still(portrait):
    return encode(portrait)


@pytest.mark.parametrize("region", ["face", "portrait"])
def test_every_budget_is_filled_and_buys_quality(portrait, landmarks, region):
    stills = [encode_still(portrait, budget, region=region, landmarks=landmarks) for budget in BUDGETS]
    for budget, still in zip(BUDGETS, stills, strict=True):
        assert 0.97 * budget <= len(still.data) <= budget
    assert all(worse.quality < better.quality for worse, better in pairwise(stills))


@pytest.mark.parametrize(("budget", "least"), [(54, 25.3), (231, 30.0), (1000, 36.6)])
def test_the_sample_face_keeps_its_quality(portrait, landmarks, budget, least):
    assert encode_still(portrait, budget, region="face", landmarks=landmarks).quality > least


def test_the_default_fits_a_meshtastic_packet(still):
    assert 225 <= len(still) <= DEFAULT_BYTES == 231


@pytest.mark.parametrize("quality", [26, 33.5])
def test_a_quality_is_reached_and_hardly_passed(portrait, landmarks, quality):
    assert quality <= encode_still(portrait, quality=quality, landmarks=landmarks).quality <= quality + 0.5


def test_a_low_quality_takes_the_smallest_budget(portrait, landmarks):
    assert len(encode(portrait, quality=5, landmarks=landmarks)) <= 24


@pytest.mark.parametrize(
    ("options", "is_average"), [({"budget": 24}, True), ({"k": 10}, True), ({"budget": 126}, False)]
)
def test_a_mostly_average_face_is_called_so(portrait, landmarks, options, is_average):
    assert encode_still(portrait, landmarks=landmarks, **options).mostly_average == is_average


def test_a_caption_travels_within_the_budget(portrait, landmarks):
    data = encode(portrait, 126, caption="Grace Hopper, 1984", landmarks=landmarks)
    assert len(data) <= 126 and describe(data)["caption"] == "Grace Hopper, 1984"


def test_quality_rises_with_k(portrait, landmarks):
    caps = [0, 5, 20, 80, 320]
    stills = [encode_still(portrait, 1000, k=k, region="face", landmarks=landmarks) for k in caps]
    assert all(still.k <= k for k, still in zip(caps, stills, strict=True))
    assert all(worse.quality < better.quality for worse, better in pairwise(stills))


def test_the_decoded_face_lies_on_the_original(portrait, landmarks):
    decoded = decode(encode(portrait, 510, crop=False), max(portrait.shape))
    inside = cv2.fillConvexPoly(np.zeros(portrait.shape[:2], np.uint8), landmarks[hull(landmarks)].astype(np.int32), 1)
    assert decoded.shape == portrait.shape
    assert psnr(to_planes(portrait), to_planes(decoded), inside) > 26.5


def test_the_face_region_has_a_plain_backdrop(portrait):
    decoded = decode(encode(portrait, region="face"))
    assert np.ptp(decoded[:30]) == np.ptp(decoded[:, :30]) == 0


def test_a_grey_photo_stays_grey(portrait):
    grey = np.repeat(portrait[..., 1:2], 3, axis=2)
    assert np.ptp(decode(encode(grey)), axis=2).max() == 0


def test_zero_padding_changes_nothing(still):
    assert np.array_equal(decode(still + bytes(300)), decode(still))


def test_no_flipped_bit_and_no_cut_decodes(still):
    flipped = [(int.from_bytes(still) ^ 1 << bit).to_bytes(len(still)) for bit in range(8 * len(still))]
    for data in flipped + [still[:length] for length in range(len(still))]:
        with pytest.raises(StreamError):
            decode(data)


@pytest.mark.parametrize("first", [0xB3, 0xC0, 0xA2, 0xAD])
def test_a_later_format_model_or_kind_says_upgrade(still, first):
    with pytest.raises(StreamError, match="upgrade facewire"):
        decode(bytes([first]) + still[1:])


def test_another_model_gives_no_face(portrait, still):
    other = replace(load_model(), post_filter=None)
    assert np.array_equal(decode(still, model=other), decode(still))  # the header names the shipped one
    with pytest.raises(StreamError, match="another model"):
        decode(encode(portrait, model=other), model=replace(other, mean_predictor=None))
    with pytest.raises(StreamError, match="give that model"):
        decode(encode(portrait, model=other))


def test_the_description_accounts_for_every_byte(still):
    facts = describe(still)
    assert facts["bytes"] == len(still) == pytest.approx(sum(facts["spent"].values()), abs=1.5)
    assert facts["k"] == len(facts["appearance"]["shape"]) + len(facts["appearance"]["texture"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 23}, "from 24 to 4000 bytes, not 23"),
        ({"k": -1}, "k must be 0 or more"),
        ({"region": "body"}, "portrait, head or face"),
        ({"quality": 60}, "at most 48 dB, not 60"),
        ({"quality": 40, "budget": 100}, r"reaches only 2\d\.\d dB in 100 bytes, not 40"),
        ({"landmarks": np.zeros((468, 2))}, "mark a face"),
    ],
)
def test_refusals(portrait, options, message):
    with pytest.raises(ValueError, match=message):
        encode(portrait, **options)


def test_only_rgb_pictures_with_a_face_are_taken(portrait):
    with pytest.raises(ValueError, match="RGB array of uint8"):
        encode(portrait / 255)
    with pytest.raises(NoFaceError):
        encode(np.zeros((200, 200, 3), np.uint8))
