from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from facewire.codec import LaterVersionError, OtherModelError, decode, describe, still_caption, to_text
from facewire.codec.bitstream.intra import IntraFrame
from facewire.codec.bitstream.optional import caption_parts, optional_bits
from facewire.codec.decoder.still import write_still
from facewire.models.model import SHIPPED_MODELS, load_model

VECTORS = Path(__file__).parents[1] / "conformance" / "vectors"


def still(optional=None, model=None):
    return write_still(model or load_model(), IntraFrame(qp=30), optional)


@pytest.mark.parametrize("first", [0xC0, 0xAC, 0xA2, 0xBC, 0xB3])
def test_values_for_later_use_say_upgrade(first):
    with pytest.raises(LaterVersionError, match="upgrade facewire"):
        decode(bytes([first]) + still()[1:])


def test_the_header_picks_the_model_even_when_an_own_one_is_given():
    own = replace(load_model(), grey=True)
    for data in (still(), (VECTORS / "face-24.face").read_bytes()):
        assert np.array_equal(decode(data, 32, model=own), decode(data, 32))
    assert describe(still(model=own), model=own)["model"] == "own"
    with pytest.raises(OtherModelError, match="give that model"):
        decode(still(model=own))


def test_a_model_may_be_a_path_and_a_still_text(tmp_path):
    data = still(model=load_model(SHIPPED_MODELS[1]))
    assert decode(to_text(data), 32, model=str(SHIPPED_MODELS[1])).shape == (32, 32, 3)
    with pytest.raises(ValueError, match="No such file"):
        decode(data, model=tmp_path / "missing.fwm")


def test_an_unknown_optional_part_is_skipped():
    data = still({**caption_parts("Ann"), 9: bytes(range(200)), 15: b""})
    assert still_caption(data) == "Ann" and np.array_equal(decode(data, 32), decode(still(), 32))


def test_optional_parts_cost_little():
    assert optional_bits({}) < 0.05
    assert optional_bits(caption_parts("Maria Santos, 34, last seen at the north bridge")) < 0.8 * 8 * 47
    assert optional_bits(caption_parts("名" * 26)) < 8 * (78 + 3)


@pytest.mark.parametrize(("caption", "message"), [("é" * 41, "at most 80 bytes of UTF-8, not 82"), ("\udc80", "text")])
def test_a_caption_that_cannot_be_sent_is_refused(caption, message):
    with pytest.raises(ValueError, match=message):
        caption_parts(caption)
