import shutil
from dataclasses import replace

import numpy as np
import pytest
from made_faces import made_faces

from facewire.codec import decode, encode_still
from facewire.models.model import load_model, model_bytes, shipped_model
from facewire.models.pictures import picture_bytes

pytest.importorskip("torch")

from facewire.models.training.head_recipe import BASE_MODEL, Effort, train_head_model

TOY = Effort(
    filter_updates=2, backdrop_side=24, backdrop_modes=120, predictor_updates=100, min_portraits=12, motion_portraits=0
)


@pytest.fixture
def folder(tmp_path, portrait, talk_path):
    for name in ("portraits", "clips"):
        (tmp_path / name).mkdir()
    shutil.copy(talk_path, tmp_path / "clips")
    for number, (picture, _) in enumerate(made_faces(portrait, 20)):
        (tmp_path / "portraits" / f"{number}.png").write_bytes(picture_bytes(picture, ".png"))
    return tmp_path


def test_the_recipe_runs_resumes_and_makes_a_model_that_codes(folder, portrait):
    base, steps = shipped_model(BASE_MODEL), []
    first = train_head_model(base, folder, folder / "work", TOY)
    shutil.rmtree(folder / "portraits")
    second = train_head_model(
        base, folder, folder / "work", replace(TOY, filter_updates=3), lambda *step: steps.append(step)
    )
    assert steps == [("Training the head filter", 3, 3)]
    assert not np.array_equal(first.head_filter.weights["exit"], second.head_filter.weights["exit"])

    (folder / "new.fwm").write_bytes(model_bytes(second, BASE_MODEL))
    model = load_model(folder / "new.fwm")
    assert (folder / "new.fwm").stat().st_size < 2_500_000 and model.digest == second.digest
    still = encode_still(portrait, 1000, model=model)
    assert still.quality > 28 and decode(still.data, model=model).std() > 30


def test_too_few_faces_are_refused(folder):
    with pytest.raises(ValueError, match="needs 200 faces in portraits/, not 20"):
        train_head_model(shipped_model(BASE_MODEL), folder, folder / "work", Effort())
