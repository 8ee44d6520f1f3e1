"""What a profile leaves for the codec."""

import math
from dataclasses import dataclass

from ..channel.packets import OVERHEAD, Framing
from ..channel.profile import Profile

MIN_VIDEO_RATE = 400  # bit/s left for the codec
MIN_EXPECTED_LOSS = 0.01  # also on a perfect link, a receiver may join late
MAX_STILL_BYTES = 4000
_HEADROOM = 0.97  # lets a backlog drain
_PACKET_SECONDS = (0.8, 1.5)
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


def still_budget(profile: Profile, framing: Framing) -> int:
    """The bytes of a still that fills exactly one packet."""
    return min(profile.max_packet - (0 if framing.allows_bare else framing.overhead), MAX_STILL_BYTES)


def plan_video(
    profile: Profile,
    overhead: int = OVERHEAD,
    *,
    bitrate: int | None = None,
    fps: int | None = None,
    expect_loss: float | None = None,
) -> VideoPlan:
    """Rates for a link whose packets each have `overhead` bytes of ours. What is not given comes from the profile."""
    refusal = ValueError(f"{profile.name} cannot carry video: send a photo, or a .face file made by face-encode")
    fixed, full = profile.spacing(0), profile.spacing(profile.max_packet)
    if full <= fixed:
        raise refusal
    # Time on the link is close to linear in a packet's size, so all that is fixed can be counted as bytes.
    bytes_per_second = profile.max_packet / (full - fixed)
    cost = overhead + math.ceil(fixed * bytes_per_second - 1e-6)
    usable = int(8 * bytes_per_second * _HEADROOM)
    if bitrate and bitrate > 8 * bytes_per_second + 1e-6:
        raise ValueError(f"{profile.name} carries {8 * bytes_per_second:.0f} bit/s, not {bitrate}")
    bitrate = min(bitrate or 9600, usable)
    # Short packets keep the delay low, and long ones the overhead: each restates the face.
    shortest, longest = (seconds * bitrate / 8 for seconds in _PACKET_SECONDS)
    payload = min(int(min(max(_PACKET_PER_OVERHEAD * cost, shortest), longest)) - cost, profile.max_packet - overhead)
    if payload < _MIN_PAYLOAD or bitrate * payload / (payload + cost) < MIN_VIDEO_RATE:
        raise refusal if bitrate >= usable else ValueError(f"{bitrate} bit/s is too little for video on {profile.name}")
    if expect_loss is None:
        expect_loss = min(profile.packet_loss(payload + overhead), 0.9)
    fps = fps or (5 if bitrate < 1000 else 10 if bitrate < 7000 else 15)
    return VideoPlan(bitrate, fps, max(expect_loss, MIN_EXPECTED_LOSS), payload, cost)


def carries_video(profile: Profile, overhead: int = OVERHEAD) -> bool:
    try:
        plan_video(profile, overhead)
    except ValueError:
        return False
    return True
