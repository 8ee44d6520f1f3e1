import itertools
from dataclasses import replace

import numpy as np
import pytest

from facewire.channel.loss import BurstLoss
from facewire.channel.profile import Profile
from facewire.channel.profiles import PROFILES
from facewire.channel.radio import Radio

HALF_DUPLEX = Profile(bitrate=800, key_up=0.5, tail=0.1, half_duplex=True, turnaround=0.25)


def carry(radio, sends):
    """`sends` are the arguments of Radio.send, in order of time."""
    transits = []
    for data, now, *reverse in sends:
        radio.send(data, now, *reverse)
        transits += radio.poll(now)
    return transits + radio.poll(1e9)


def times(profile, sends):
    return pytest.approx([transit.time for transit in carry(Radio(profile), sends)])


def test_delay_is_the_sum_of_its_parts():
    profile = Profile(bitrate=800, overhead=10, key_up=0.5, interleaver=0.25, propagation=0.125)
    assert times(profile, [(bytes(90), 3.0)]) == [3 + 0.5 + 1 + 0.25 + 0.125]


def test_key_up_is_paid_once_per_transmission():
    assert times(HALF_DUPLEX, [(bytes(100), now) for now in (0, 0, 2.55, 10)]) == [1.5, 2.5, 3.55, 11.5]


def test_a_tnc_takes_only_what_waits_as_it_keys_up():
    profile = replace(HALF_DUPLEX, channel_access=0.4, bundle=2)
    assert times(profile, [(bytes(100), now) for now in (0, 0.3, 0.3)]) == [1.9, 2.9, 2.9 + 0.1 + 1.9]
    assert times(profile, [(bytes(100), now) for now in (0, 0.5)]) == [1.9, 1.9 + 0.1 + 1.9]


def test_an_answer_waits_for_the_transmission_to_end():
    sends = [(bytes(100), 0), (bytes(100), 0.1, True), (bytes(100), 0.2)]
    assert times(HALF_DUPLEX, sends) == [1.5, 2.5, 2.5 + 0.1 + 0.25 + 1.5]
    assert times(replace(HALF_DUPLEX, half_duplex=False), sends) == [1.5, 1.6, 2.5]


@pytest.mark.parametrize("profile", PROFILES.values(), ids=PROFILES)
def test_a_saturated_link_delivers_its_net_rate(profile):
    transits = carry(Radio(replace(profile, loss=0, queue=50)), [(bytes(profile.max_packet), 0)] * 49)
    assert 48 * 8 * profile.max_packet / (transits[-1].time - transits[0].time) == pytest.approx(profile.net_rate)


def test_airtimes_match_their_sources():
    assert PROFILES["lora-longfast"].airtime(231) == pytest.approx(2.16, abs=0.005)
    assert PROFILES["lora-longfast"].spacing(231) == pytest.approx(21.6, abs=0.05)
    # LoRaWAN's well-known figures for 64 bytes at 125 kHz; SF 12 needs the low data rate optimisation.
    assert Profile(spreading_factor=7).airtime(64) == pytest.approx(0.1180, abs=1e-4)
    assert Profile(spreading_factor=12).airtime(64) == pytest.approx(2.7935, abs=1e-4)
    assert [PROFILES[f"freedv-datac{mode}"].airtime(1) for mode in (1, 3, 4)] == pytest.approx([4.40, 3.41, 5.39])
    assert PROFILES["hf-2400"].net_rate == pytest.approx(2400 * 256 / 260)


@pytest.mark.parametrize(("loss", "burst"), [(0.05, 1), (0.2, 2), (0.3, 6)])
def test_loss_rate_and_burst_length(loss, burst):
    chain = BurstLoss(1)
    drops = [chain.drops(loss, burst) for _ in range(100_000)]
    assert np.mean(drops) == pytest.approx(loss, rel=0.05)
    assert np.mean([len(list(run)) for lost, run in itertools.groupby(drops) if lost]) == pytest.approx(burst, rel=0.05)


@pytest.mark.parametrize("loss", [0, 0.9, 1])
def test_extreme_loss_keeps_its_mean(loss):
    chain = BurstLoss(1)
    assert np.mean([chain.drops(loss, 2) for _ in range(10_000)]) == pytest.approx(loss, abs=0.01)


def test_bit_errors_come_at_their_rate():
    transits = carry(Radio(Profile(bit_error_rate=0.001)), [(bytes(250), now) for now in range(1000)])
    assert sum(int.from_bytes(transit.data).bit_count() for transit in transits) == pytest.approx(2000, rel=0.07)
    assert all((transit.fate == "damaged") == any(transit.data) for transit in transits)


def test_the_seed_decides_the_losses():
    def fates(seed):
        return [transit.fate for transit in carry(Radio(Profile(loss=0.3), seed), [(b"x", now) for now in range(99)])]

    assert fates(1) == fates(1) != fates(2)


def test_an_outage_takes_every_packet_it_touches():
    radio = Radio(Profile(bitrate=800))
    radio.add_outage(2.5, 2)
    fates = [transit.fate for transit in carry(radio, [(bytes(100), now) for now in (0, 2, 4, 6)])]
    assert fates == ["delivered", "outage", "outage", "delivered"]


def test_packets_that_do_not_fit_are_dropped():
    transits = carry(Radio(Profile(queue=2)), [(bytes(257), 0)] + [(bytes(256), 0)] * 4)
    assert [transit.fate for transit in transits] == ["oversize", "overflow", "delivered", "delivered", "delivered"]


def test_fixed_frames_are_padded():
    assert carry(Radio(Profile(max_packet=16, fixed_frames=True)), [(b"abc", 0)])[0].data == b"abc" + bytes(13)
