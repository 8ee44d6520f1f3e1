from dataclasses import replace

import numpy as np
import pytest

from facewire.channel.packets import Framing, Kind
from facewire.channel.profiles import PROFILES
from facewire.channel.radio import Radio
from facewire.channel.sealing import SealedFraming
from facewire.channel.senders import FileSender, acknowledgement
from facewire.link.plan import carries_video, plan_video, still_budget
from facewire.link.receiver import Receiver
from facewire.link.virtual import run_call, run_link

LORA = PROFILES["lora-longfast"]
FILE = np.random.default_rng(0).bytes(1000)
every_profile = pytest.mark.parametrize("profile", PROFILES.values(), ids=PROFILES)


def sent_packets(sender):
    return [transit.data for transit in run_link(sender, Radio(replace(sender.profile, loss=0)))]


def test_a_still_that_fills_the_payload_travels_bare_and_is_repeated_against_loss():
    still = FILE[: still_budget(LORA, Framing())]
    assert len(still) == 233
    assert sent_packets(FileSender(still, LORA, Framing(), expect_loss=0, checks_itself=True)) == [still]
    assert sent_packets(FileSender(still, LORA, Framing(), expect_loss=0.2, checks_itself=True)) == [still] * 8


def test_under_a_key_nothing_travels_bare():
    framing = SealedFraming(bytes(32))
    (packet,) = sent_packets(FileSender(FILE[: still_budget(LORA, framing)], LORA, framing, expect_loss=0))
    assert len(packet) == 233
    packets = sent_packets(FileSender(FILE[:233], LORA, framing, expect_loss=0, checks_itself=True))
    assert [framing.unpack(packet).kind for packet in packets] == [Kind.PIECE] * 2


@every_profile
def test_the_announced_time_is_the_time_it_takes(profile):
    sender = FileSender(FILE, profile, Framing())
    transits = list(run_link(sender, Radio(replace(profile, loss=0))))
    assert [transit.fate for transit in transits] == ["delivered"] * sender.count
    assert transits[-1].time == pytest.approx(sender.seconds, rel=0.04)


@every_profile
def test_an_ack_ends_the_repair_at_once(profile):
    sender = FileSender(FILE, profile, Framing(), expect_loss=0.3)
    list(run_link(sender, Radio(replace(profile, loss=0)), Receiver(), ack=True))
    assert sender.acknowledged
    assert sender.packets_sent <= sender.needed + (0 if profile.half_duplex else 2) < sender.count


def test_an_ack_for_another_run_or_file_is_ignored():
    sender = FileSender(FILE, LORA, Framing(1))
    for payload in (acknowledgement(FILE, 2), acknowledgement(FILE[1:], 1)):
        sender.hear(Framing().pack(Kind.ACK, payload))
    assert not sender.done


def test_which_links_carry_video():
    assert [name for name, profile in PROFILES.items() if not carries_video(profile)] == [
        "lora-longfast", "iridium-sbd", "freedv-datac1", "freedv-datac3", "freedv-datac4"
    ]  # fmt: skip
    assert carries_video(replace(LORA, spreading_factor=7, duty_cycle=1))
    with pytest.raises(ValueError, match="hf-1200 carries 1200 bit/s, not 2400"):
        plan_video(PROFILES["hf-1200"], bitrate=2400)


@pytest.mark.parametrize("overhead", [7, 27])
@pytest.mark.parametrize("name", ["hf-600", "hf-2400", "ax25-1200", "vhf-9600"])
def test_a_plan_counts_every_byte_against_the_link(name, overhead):
    profile = PROFILES[name]
    plan = plan_video(profile, overhead)
    assert plan.packet_overhead == overhead + profile.overhead
    assert plan.max_packet + overhead <= profile.max_packet
    assert 0.95 * profile.bitrate < plan.bitrate < profile.bitrate


def test_an_hour_at_the_planned_rate_builds_no_delay():
    profile = PROFILES["hf-2400"]
    plan = plan_video(profile)
    interval = 8 * (plan.max_packet + plan.packet_overhead) / plan.bitrate
    offers = [(time, bytes(plan.max_packet)) for time in np.arange(0, 3600, interval)]
    delays = [transit.time - time for transit, (time, _) in zip(run_call(offers, Radio(profile)), offers, strict=True)]
    assert max(delays) <= profile.latency + profile.airtime(plan.max_packet + 7) + 1e-6


def test_a_burst_is_spread_out_to_the_rate_of_the_link():
    profile = PROFILES["hf-2400"]
    offers = [(0.0, bytes(size)) for size in np.random.default_rng(0).integers(1, 250, 200)]
    transits = list(run_call(offers, Radio(profile)))
    assert "overflow" not in {transit.fate for transit in transits}
    for first in transits:
        window = [len(each.data) + profile.overhead for each in transits if first.sent <= each.sent <= first.sent + 5]
        assert sum(window[:-1]) <= 5 * profile.bitrate / 8
