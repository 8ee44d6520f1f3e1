import numpy as np

from facewire.models.appearance.mesh import triangulate, warp_map
from facewire.models.appearance.shape import procrustes, to_complex, to_points
from facewire.models.model import load_model
from facewire.models.training.pca import principal_modes, varimax


def test_procrustes_removes_pose():
    random = np.random.default_rng(0)
    shape = to_complex(random.normal(size=(20, 2)))
    posed = [to_points(shape * scale * np.exp(1j * roll) + 9j * roll) for scale, roll in ((1, 0), (3, 0.5), (0.2, -1))]
    mean, aligned = procrustes(np.array(posed))
    assert np.allclose(aligned, mean, atol=1e-5)


def test_the_transpose_trick_gives_the_same_modes():
    samples = np.random.default_rng(0).normal(size=(8, 50))
    samples -= samples.mean(axis=0)
    modes, variances = principal_modes(samples)
    _, singular, expected = np.linalg.svd(samples, full_matrices=False)
    assert np.allclose(variances, singular[:7] ** 2 / 7)
    assert np.allclose(np.abs(modes @ expected[:7].T), np.eye(7))


def test_varimax_finds_local_modes_again():
    local = np.kron(np.eye(4), np.full(9, 1 / 3))
    mixed = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0] @ local
    assert np.allclose((varimax(mixed) @ local.T).max(axis=1), 1)


def test_the_warp_follows_an_affine_map():
    target = np.array([[2, 2], [30, 3], [29, 28], [3, 30], [15, 14]], float)
    matrix = np.array([[1.5, 0.2], [-0.1, 0.8]])
    where, covered = warp_map(target, target @ matrix + 4, triangulate(target), (32, 32))
    places = np.dstack(np.meshgrid(np.arange(32), np.arange(32)))
    assert covered.sum() > 700 and np.allclose(where[covered], places[covered] @ matrix + 4, atol=1e-3)


def test_the_shipped_modes_are_orthonormal_but_for_rounding():
    model = load_model()
    for layer in (model.face, model.backdrop, model.inter_layer):
        modes = (layer.modes * layer.units[:, None])[layer.parities == 0][::3]
        assert np.abs(modes @ modes.T - np.eye(len(modes))).max() < 0.03
