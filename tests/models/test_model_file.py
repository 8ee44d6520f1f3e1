from dataclasses import replace

import numpy as np
import pytest

from facewire.codec import StreamError, VideoEncoder
from facewire.models.archive import archive_bytes, flatten
from facewire.models.model import SHIPPED, SHIPPED_MODELS, load_model, model_bytes, shipped_model


def opened(tmp_path, data):
    (tmp_path / "a.fwm").write_bytes(data)
    return load_model(tmp_path / "a.fwm")


def test_the_shipped_model_is_whole_and_small():
    model = load_model()
    assert SHIPPED.stat().st_size <= 25_000_000
    assert SHIPPED_MODELS[2].stat().st_size <= 12_000_000
    assert model.backdrop and model.post_filter and model.motion and model.detail and model.head_filter


def test_a_file_with_a_base_holds_only_what_differs(tmp_path):
    model = replace(shipped_model(1), grey=True)
    assert len(data := model_bytes(model, base=1)) < 200
    assert opened(tmp_path, data).digest == model.digest
    with pytest.raises(ValueError, match="builds on a model of a later version: upgrade facewire"):
        opened(tmp_path, archive_bytes({"base": np.array(9, "u1")}))


def test_a_saved_model_comes_back_the_same(tmp_path):
    model = load_model()
    again = opened(tmp_path, model_bytes(model.with_extras({"notes": np.arange(3)})))
    assert again.digest == model.digest and again.extras["notes"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "not a facewire model file"),
        (lambda data: data[:7] + b"\2" + data[8:], "format 2: upgrade facewire"),
        (lambda data: data[:-1000], "damaged or cut short"),
        (lambda data: data[:900_000] + b"damage" + data[900_006:], "damaged or cut short"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, spoil, message):
    with pytest.raises(ValueError, match=message):
        opened(tmp_path, spoil(SHIPPED.read_bytes()))


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("face/mean", lambda array: array * np.nan, "see its mean texture"),
        ("frame/triangles", lambda array: array + 1000, "see its triangles"),
        ("plain/frequencies", lambda array: array + 1, "see its tables"),
        ("motion/order", lambda array: array + 10_000, "see its order of modes"),
        ("detail/first", lambda array: array[1:], "see its scale predictor"),
        ("head_filter/units/exit", None, "see its head filter"),
        ("backdrop_means/gates", lambda array: array[0], "see its mean predictor"),
        ("face/units", None, "lacks face/units"),
    ],
)
def test_arrays_that_do_not_fit_are_named(tmp_path, name, spoil, message):
    arrays = flatten(load_model())
    array = arrays.pop(name)
    with pytest.raises(ValueError, match=message):
        opened(tmp_path, archive_bytes(arrays | ({name: spoil(array)} if spoil else {})))


def test_a_model_without_motion_refuses_video_by_name():
    with pytest.raises(StreamError, match="no motion modes"):
        VideoEncoder(model=replace(load_model(), motion=None))


def test_a_section_of_a_later_version_says_upgrade(tmp_path):
    with pytest.raises(ValueError, match="section 'hands/mean' of a later version: upgrade facewire"):
        opened(tmp_path, archive_bytes(flatten(load_model()) | {"hands/mean": np.zeros(3)}))
