import numpy as np

from facewire.models.classical.robust import mend_outliers
from facewire.models.training.pca import principal_modes


def test_occluded_pixels_are_mended_and_the_rest_kept():
    random = np.random.default_rng(0)
    basis = np.linalg.qr(random.normal(size=(600, 3)))[0].T
    clean = (random.normal(0, (30, 20, 10), (48, 3)) @ basis + random.normal(0, 0.1, (48, 600))).astype(np.float32)
    occluded = np.zeros(clean.shape, bool)
    occluded[::6, 100:160] = True
    samples = np.where(occluded, np.float32(12), clean)

    def agreement():
        return np.linalg.svd(principal_modes(samples - samples.mean(axis=0), 3)[0] @ basis.T)[1].min()

    assert agreement() < 0.5
    mend_outliers(samples)
    assert agreement() > 0.98
    assert np.mean(samples[~occluded] == clean[~occluded]) > 0.97
