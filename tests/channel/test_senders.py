from dataclasses import replace

import numpy as np
import pytest

from facewire.channel.packets import Framing, Kind, bare_readings
from facewire.channel.profiles import PROFILES
from facewire.channel.radio import Radio
from facewire.channel.sealing import SealedFraming
from facewire.channel.senders import FileSender, LiveSender, acknowledgement
from facewire.link.plan import still_budget
from facewire.link.receiver import Receiver
from facewire.link.virtual import run_call, run_link

LORA = PROFILES["lora-longfast"]
FILE = np.random.default_rng(0).bytes(1000)
every_profile = pytest.mark.parametrize("profile", PROFILES.values(), ids=PROFILES)


def sent_packets(sender):
    return [transit.data for transit in run_link(sender, Radio(replace(sender.profile, loss=0)))]


def test_a_still_that_fills_the_payload_travels_bare_and_is_repeated_against_loss():
    still = FILE[:231]
    assert sent_packets(FileSender(still, LORA, Framing(), expect_loss=0, checks_itself=True)) == [still]
    assert sent_packets(FileSender(still, LORA, Framing(), expect_loss=0.2, checks_itself=True)) == [still] * 8


def test_a_tag_tells_a_still_sent_again_from_its_repeats():
    still = FILE[: still_budget(LORA, Framing())]
    runs = [set(sent_packets(FileSender(still, LORA, Framing(), checks_itself=True, tagged=True))) for _ in range(9)]
    assert all(len(repeats) == 1 for repeats in runs)
    assert len(set.union(*runs)) > 1
    assert {(len(data), bare_readings(data)[0][0]) for data in set.union(*runs)} == {(231, still)}


@pytest.mark.parametrize("framing", [SealedFraming(bytes(32)), Framing(callsign="N0CALL")], ids=["key", "callsign"])
def test_under_a_key_or_a_callsign_nothing_travels_bare(framing):
    (packet,) = sent_packets(FileSender(FILE[: still_budget(LORA, framing)], LORA, framing, expect_loss=0))
    assert len(packet) == 231
    packets = sent_packets(FileSender(FILE[:231], LORA, framing, expect_loss=0, checks_itself=True))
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


def test_a_report_with_no_room_follows_its_packet():
    sender = LiveSender(LORA, Framing())
    sender.offer(b"short", b"report")
    sender.offer(FILE[:223], b"report")
    packets = [sender.framing.unpack(data) for data in sent_packets(sender)]
    assert [(len(each.payload), each.report) for each in packets] == [(5, b"report"), (223, None), (0, b"report")]


def test_a_burst_is_spread_out_to_the_rate_of_the_link():
    profile = PROFILES["hf-2400"]
    offers = [(0.0, bytes(size)) for size in np.random.default_rng(0).integers(1, 250, 200)]
    transits = list(run_call(offers, Radio(profile)))
    assert "overflow" not in {transit.fate for transit in transits}
    for first in transits:
        window = [len(each.data) + profile.overhead for each in transits if first.sent <= each.sent <= first.sent + 5]
        assert sum(window[:-1]) <= 5 * profile.bitrate / 8
