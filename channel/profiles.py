"""The built-in profiles, and users' own from TOML."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from .profile import Profile

DEFAULT_PROFILE = "hf-2400"
MAX_PROFILE_BYTES = 65536


def _hf(bitrate: int) -> Profile:
    source = "MIL-STD-188-110 summaries: rate, short preamble and interleaver, half duplex; the rest assumed"
    return Profile(
        f"hf-{bitrate}", source, bitrate, overhead=4, key_up=0.6, tail=0.2, interleaver=0.6, propagation=0.01,
        half_duplex=True, turnaround=0.2, loss=0.05,
    )  # fmt: skip


def _ax25(bitrate: int, bundle: int) -> Profile:
    source = "Dire Wolf: rate, payload, header, channel access, key-up, tail; 8 bytes of FCS and flags, loss assumed"
    return Profile(
        f"ax25-{bitrate}", source, bitrate, overhead=24, ax25=True, channel_access=0.4, key_up=0.3, tail=0.1,
        bundle=bundle, half_duplex=True, turnaround=0.1, loss=0.05,
    )  # fmt: skip


def _freedv(mode: str, payload: int, seconds: float, loss: float, burst: float) -> Profile:
    source = "face-bench modems: payload, time, and loss and bursts on a poor multipath channel; the rest assumed"
    return Profile(
        f"freedv-{mode}", source, 8 * payload / seconds, payload, fixed_frames=True, packet_time=0.22, key_up=0.2,
        tail=0.1, propagation=0.01, half_duplex=True, turnaround=0.2, loss=loss, burst=burst,
    )  # fmt: skip


_BUILT_IN = (
    _hf(600),
    _hf(1200),
    _hf(2400),
    Profile(
        "vhf-9600", "assumed", 9600, 512, overhead=4, key_up=0.2, tail=0.1, half_duplex=True, turnaround=0.1, loss=0.02
    ),
    Profile("satcom-2400", "assumed", 2400, overhead=4, key_up=0.2, tail=0.2, propagation=0.25, loss=0.01),
    _ax25(1200, bundle=1),
    _ax25(9600, bundle=4),
    Profile(
        "lora-longfast", "Meshtastic's firmware and Semtech AN1200.13, with the duty cycle of EU868; loss assumed",
        max_packet=231, overhead=24, half_duplex=True, duty_cycle=0.1, queue=16, loss=0.1, spreading_factor=11,
        bandwidth=250000, preamble_symbols=16,
    ),
    Profile(
        "meshcore", "openhop-core: datagram and header; the narrow preset, duty cycle and loss assumed", max_packet=163,
        overhead=18, half_duplex=True, duty_cycle=0.1, queue=16, loss=0.1, spreading_factor=8, bandwidth=62500,
        coding_rate=8, preamble_symbols=16,
    ),
    Profile(
        "iridium-sbd", "vendors' pages: 340 bytes from a small modem but 270 toward it, in 5 to 20 s", 2400, 270,
        packet_time=10, propagation=5, half_duplex=True,
    ),
    _freedv("datac1", 510, 4.18, loss=0.14, burst=1.15),
    _freedv("datac3", 126, 3.19, loss=0.26, burst=1.32),
    _freedv("datac4", 54, 5.17, loss=0.14, burst=1.11),
)  # fmt: skip
PROFILES = {profile.name: profile for profile in _BUILT_IN}


def load_profile(name: str, settings: Iterable[str] = ()) -> Profile:
    """A built-in profile or a TOML file, changed by settings such as "loss=0.2"."""
    if name.lower() in PROFILES:
        profile = PROFILES[name.lower()]
    elif Path(name).is_file():
        with Path(name).open("rb") as file:
            profile = parse_profile(file.read(MAX_PROFILE_BYTES + 1), Path(name).name)
    else:
        raise ValueError(f"{name} is neither a TOML file nor a profile: {', '.join(PROFILES)}")
    for setting in settings:
        try:
            figures = tomllib.loads(setting)
        except tomllib.TOMLDecodeError:
            raise ValueError(f"a setting looks like loss=0.2 or half_duplex=true, not {setting!r}") from None
        profile = _changed(profile, figures)
    return profile


def parse_profile(data: bytes, name: str) -> Profile:
    """Read TOML whose keys are figures of a Profile, and optionally `base`, the built-in profile to start from."""
    try:
        if len(data) > MAX_PROFILE_BYTES:
            raise ValueError(f"a profile takes at most {MAX_PROFILE_BYTES} bytes")
        figures = tomllib.loads(data.decode("utf-8-sig"))
        base = figures.pop("base", None)
        if base is None and not figures.keys() & {"bitrate", "spreading_factor"}:
            raise ValueError("a profile needs base, bitrate or spreading_factor at its top level")
        if base is not None and str(base).lower() not in PROFILES:
            raise ValueError(f"base must be one of {', '.join(PROFILES)}, not {base!r}")
        return _changed(PROFILES[base.lower()] if base else Profile(), {"name": name, **figures})
    except UnicodeDecodeError:
        raise ValueError(f"{name}: TOML must be saved as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{name}: not valid TOML: {error}") from None
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _changed(profile: Profile, figures: Mapping[str, Any]) -> Profile:
    known = [figure.name for figure in fields(Profile)]
    for key in figures:
        if key not in known:
            raise ValueError(f"a profile has no figure {key!r}; it has {', '.join(known)}")
    profile = replace(profile, **figures)
    if profile.spreading_factor and "bitrate" in figures:
        raise ValueError("LoRa's bitrate follows from spreading_factor, bandwidth and coding_rate: set those")
    return profile
