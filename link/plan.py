"""What a profile leaves for the codec."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ..channel.packets import Framing
from ..channel.profile import Profile

MIN_VIDEO_RATE = 400  # bit/s left for the codec
MIN_VOICE_RATE = 1400  # the same, for voice and face in packets that each decode alone
MIN_EXPECTED_LOSS = 0.01  # also on a perfect link, a receiver may join late
MAX_STILL_BYTES = 4000
MOUTH_TO_EAR = 1.2  # seconds that a call aims to stay within
REPORT_SECONDS = 2.0
_REPORT_BYTES = 8  # four, and what it takes to carry them
_SOUND_BUFFERS = 0.15  # seconds in microphone, voice codec and speaker
_MIN_CALL_PACKET = 0.3  # seconds
_HEADROOM = 0.97  # lets a backlog drain
_PACKET_SECONDS = (0.8, 1.5, 2.2)  # the last is for links on which headers would otherwise take more than half
_SLOW_RATE = 900  # below it, short packets would leave the likeness nothing to grow on
_MIN_PAYLOAD = 48
_PACKET_PER_OVERHEAD = 8


@dataclass(frozen=True)
class VideoPlan:
    """The arguments of a VideoEncoder whose packets fill the link."""

    bitrate: int
    fps: int
    expect_loss: float
    max_packet: int
    packet_overhead: int

    @property
    def net_rate(self) -> float:
        return self.bitrate * self.max_packet / (self.max_packet + self.packet_overhead)


@dataclass(frozen=True)
class CallPlan(VideoPlan):
    """The same for one direction of a two-way call."""

    voice: bool
    packet_seconds: float


def still_budget(profile: Profile, framing: Framing) -> int:
    """The bytes of a still that fills exactly one packet, with its tag or its frame."""
    return min(profile.max_packet - (1 if framing.sends_bare else framing.overhead), MAX_STILL_BYTES)


def plan_video(
    profile: Profile,
    framing: Framing | None = None,
    *,
    bitrate: int | None = None,
    fps: int | None = None,
    expect_loss: float | None = None,
) -> VideoPlan:
    """Rates for one-way video. What is not given comes from the profile."""
    framing = framing or Framing()
    refusal = ValueError(f"{profile.name} cannot carry video: send a photo, or a .face file made by face-encode")
    fixed, full = profile.spacing(0), profile.spacing(profile.max_packet)
    if full <= fixed:
        raise refusal
    # Time on the link is close to linear in a packet's size, so all that is fixed can be counted as bytes.
    bytes_per_second = profile.max_packet / (full - fixed)
    cost = round(framing.live_overhead + fixed * bytes_per_second)
    usable = int(8 * bytes_per_second * _HEADROOM)
    if bitrate and bitrate > 8 * bytes_per_second + 1e-6:
        raise ValueError(f"{profile.name} carries {8 * bytes_per_second:.0f} bit/s, not {bitrate}")
    bitrate = min(bitrate or 9600, usable)
    # Short packets keep the delay low, and long ones the overhead: each restates the face.
    shortest, longest, utmost = (seconds * bitrate / 8 for seconds in _PACKET_SECONDS)
    shortest = longest if bitrate < _SLOW_RATE else shortest
    packet = max(min(_PACKET_PER_OVERHEAD * cost, longest), shortest, min(2 * cost, utmost))
    payload = min(int(packet) - cost, profile.max_packet - framing.max_live_overhead)
    if payload < _MIN_PAYLOAD or (net_rate := bitrate * payload / (payload + cost)) < MIN_VIDEO_RATE:
        raise refusal if bitrate >= usable else ValueError(f"{bitrate} bit/s is too little for video on {profile.name}")
    if expect_loss is None:
        expect_loss = min(profile.packet_loss(payload + framing.overhead), 0.9)
    fps = fps or (5 if bitrate < 1000 or net_rate < 800 else 10 if bitrate < 7000 or net_rate < 5600 else 15)
    return VideoPlan(bitrate, fps, max(expect_loss, MIN_EXPECTED_LOSS), payload, cost)


def plan_call(
    profile: Profile,
    framing: Framing | None = None,
    *,
    bitrate: int | None = None,
    fps: int | None = None,
    expect_loss: float | None = None,
) -> CallPlan:
    """Rates for voice and face, with room for reports, in packets as short as a conversation needs."""
    framing = framing or Framing()
    if not carries_video(profile, framing):
        raise ValueError(f"{profile.name} cannot carry a call: send a photo, or a .face file made by face-encode")
    video = plan_video(profile, framing, bitrate=bitrate, fps=fps, expect_loss=expect_loss)
    rate, cost = video.bitrate - math.ceil(8 * _REPORT_BYTES / REPORT_SECONDS), video.packet_overhead
    payload = min(video.max_packet, profile.max_packet - framing.max_live_overhead - _REPORT_BYTES)
    seconds = 8 * (payload + cost) / rate
    if not profile.half_duplex:  # with push to talk nobody interrupts, so the bits matter more than the delay
        # A sound waits for its packet to fill, and as long again for it to be sent.
        prompt = (MOUTH_TO_EAR - _SOUND_BUFFERS - profile.latency) / 2
        affordable = 8 * cost / max(rate - MIN_VOICE_RATE, 1)
        frames = max(math.floor(prompt * video.fps + 1e-6), math.ceil(max(affordable, _MIN_CALL_PACKET) * video.fps))
        seconds = min(frames / video.fps, seconds)
    if (net_rate := rate - 8 * cost / seconds) < MIN_VOICE_RATE:
        raise ValueError(
            f"voice and face need {MIN_VOICE_RATE} bit/s, and {profile.name} at {video.bitrate} leaves {net_rate:.0f}"
        )
    return CallPlan(rate, video.fps, video.expect_loss, payload, cost, True, seconds)


def carries_video(profile: Profile, framing: Framing | None = None) -> bool:
    return _succeeds(plan_video, profile, framing)


def carries_voice(profile: Profile, framing: Framing | None = None) -> bool:
    return _succeeds(plan_call, profile, framing)


def _succeeds(plan: Callable[[Profile, Framing | None], VideoPlan], profile: Profile, framing: Framing | None) -> bool:
    try:
        plan(profile, framing)
    except ValueError:
        return False
    return True
