import cv2
import numpy as np
import pytest
from made_stage import stage, staged

from facewire.models.appearance.head_filter import CORRECTIONS, Composite, from_cells, prepare, to_cells, wiring
from facewire.models.appearance.layout import outline_mask
from facewire.models.colour import to_planes
from facewire.models.finder import find_subject
from facewire.models.model import load_model


@pytest.fixture(scope="module")
def composite(portrait):
    planes = cv2.GaussianBlur(to_planes(cv2.resize(portrait, (160, 192), interpolation=cv2.INTER_AREA)), (0, 0), 2)
    return Composite(
        planes, cv2.ellipse(np.zeros((192, 160), np.float32), (82, 70), (28, 34), 0, 0, 360, 1, -1), 18, 22
    )


def test_cells_hold_the_planes(composite):
    assert np.abs(from_cells(to_cells(composite.planes)) - composite.planes).max() < 2.5


def test_numpy_and_pytorch_run_the_same_network(composite):
    torch = pytest.importorskip("torch")
    from facewire.models.training.network import Network

    head_filter, network, (inputs, scale) = load_model().head_filter, Network(), prepare(composite)
    for name, weight in head_filter.singles.items():
        (network.matrices if weight.ndim == 2 else network.others)[name] = torch.tensor(weight.T.copy())
    output = wiring(network, torch.tensor(inputs).permute(2, 0, 1)[None].bfloat16())[0].permute(1, 2, 0)
    correction = head_filter.repaint(composite).correction
    assert np.std(from_cells(output.float().numpy()[..., :CORRECTIONS] * scale) - correction) < 0.05 * np.std(
        correction
    )


def test_it_tells_the_person_from_the_wall():
    picture, person = staged(0), stage()[0][..., 3] > 0.5
    face = outline_mask(find_subject(picture)[1], picture.shape).astype(np.float32)
    composite = Composite(cv2.GaussianBlur(to_planes(picture), (0, 0), 1.5), face, 18, 20)
    assert np.mean((load_model().head_filter.repaint(composite).person > 0.5) == person) > 0.9
