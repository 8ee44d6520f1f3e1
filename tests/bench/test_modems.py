import numpy as np
import pytest

from facewire.bench.modems import MODES, SAMPLE_RATE, measure, through_multipath
from facewire.channel.profiles import PROFILES


@pytest.mark.parametrize("mode", MODES)
def test_the_profile_has_the_real_modems_frame_and_time(mode):
    found, profile = measure(mode, 2, snr=30), PROFILES[f"freedv-{mode}"]
    assert (found.loss, found.wrong) == (0, 0)
    assert (found.payload, found.seconds) == (profile.max_packet, pytest.approx(profile.airtime(1), abs=0.01))


def test_nothing_comes_through_far_below_the_working_point():
    assert measure("datac1", 1, snr=-10).loss == 1


def test_the_path_keeps_the_power_and_adds_the_noise_that_is_asked_for():
    tone = (8000 * np.cos(np.arange(200 * SAMPLE_RATE))).astype(np.int16)
    clean, noisy = (np.var(through_multipath(tone, snr, np.random.default_rng(0))) for snr in (60, 0))
    assert clean == pytest.approx(np.var(tone / 4), rel=0.15)
    assert noisy - clean == pytest.approx(np.var(tone / 4) * 4000 / 3000, rel=0.03)
