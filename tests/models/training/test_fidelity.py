import shutil

import numpy as np
import pytest

from facewire.models.appearance.layout import MESH
from facewire.models.archive import flatten
from facewire.models.colour import to_planes
from facewire.models.tracking.learnt import learnt

fidelity = pytest.importorskip("facewire.models.training.fidelity")


def test_the_recipe_gives_what_the_shipped_file_holds(tmp_path, portrait_path, talk_path):
    for path, folder in ((portrait_path, "portraits/samples"), (talk_path, "clips")):
        (tmp_path / folder).mkdir(parents=True)
        shutil.copy(path, tmp_path / folder)
    portraits, clips = fidelity.read_heads(tmp_path)
    trained = fidelity.train([*portraits, *clips[0]], clips)
    ours, shipped = flatten(trained), flatten(learnt())
    assert {name: array.shape for name, array in ours.items()} == {name: shipped[name].shape for name in shipped}
    assert np.abs(trained.face.points - learnt().face.points).mean() < 0.03
    bare = trained.face.parts(to_planes(portraits[0].picture), portraits[0].landmarks[list(MESH), :2])
    assert trained.visibility.hidden(bare).max() < 0
