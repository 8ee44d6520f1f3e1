from dataclasses import replace

import numpy as np
import pytest

from facewire.channel.packets import Framing
from facewire.channel.profiles import PROFILES
from facewire.channel.radio import Radio
from facewire.channel.sealing import SealedFraming
from facewire.channel.senders import LiveSender
from facewire.link.plan import REPORT_SECONDS, carries_video, carries_voice, plan_call, plan_video

VIDEO = ["hf-600", "hf-1200", "hf-2400", "vhf-9600", "satcom-2400", "ax25-1200", "ax25-9600"]
VOICE = ["hf-2400", "vhf-9600", "satcom-2400", "ax25-9600"]
every_framing = pytest.mark.parametrize(
    "make_framing",
    [Framing, lambda: Framing(callsign="N0CALL-15"), lambda: SealedFraming(bytes(32), callsign="N0CALL-15")],
    ids=["clear", "named", "sealed"],
)


def delays(profile, framing, size, seconds, report_every=0):
    """From each packet's being ready to its arrival, through twenty minutes."""
    sender, radio, found = LiveSender(profile, framing), Radio(replace(profile, loss=0)), []
    for number, ready in enumerate(np.arange(0, 1200, seconds)):
        sender.offer(bytes(size), b"four" if report_every and number % report_every == 0 else None)
        while (now := max(ready, sender.wake_time)) < np.inf:
            radio.send(sender.poll(now), now, tag=ready)
            found += radio.poll(now)
    assert all(transit.arrived for transit in found)
    return [transit.time - transit.tag for transit in found]


def test_which_links_carry_video_and_voice():
    assert [name for name, profile in PROFILES.items() if carries_video(profile)] == VIDEO
    assert [name for name, profile in PROFILES.items() if carries_voice(profile)] == VOICE
    assert carries_video(replace(PROFILES["lora-longfast"], spreading_factor=7, duty_cycle=1))
    with pytest.raises(ValueError, match="hf-1200 carries 1200 bit/s, not 2400"):
        plan_video(PROFILES["hf-1200"], bitrate=2400)
    with pytest.raises(ValueError, match="voice and face need 1400 bit/s, and hf-1200 at 1164 leaves 10"):
        plan_call(PROFILES["hf-1200"])


@every_framing
@pytest.mark.parametrize("name", VIDEO[1:])
def test_video_fills_the_link_and_builds_no_delay(name, make_framing):
    profile, framing = PROFILES[name], make_framing()
    plan = plan_video(profile, framing)
    assert 0.95 * profile.bitrate < plan.bitrate < profile.bitrate
    found = delays(profile, framing, plan.max_packet, 8 * (plan.max_packet + plan.packet_overhead) / plan.bitrate)
    assert max(found[-100:]) <= max(found[:100]) + 0.01 < 3.5


@every_framing
@pytest.mark.parametrize("name", VOICE)
def test_a_call_with_its_reports_builds_no_delay(name, make_framing):
    profile, framing = PROFILES[name], make_framing()
    plan = plan_call(profile, framing)
    size = round(plan.bitrate * plan.packet_seconds / 8) - plan.packet_overhead
    found = delays(profile, framing, size, plan.packet_seconds, round(REPORT_SECONDS / plan.packet_seconds))
    assert max(found[-100:]) <= max(found[:100]) + 0.1
    if name == "satcom-2400":
        assert plan.packet_seconds + np.percentile(found, 95) < 1.05
