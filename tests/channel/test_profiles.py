from dataclasses import replace

import pytest

from facewire.channel.profiles import PROFILES, load_profile, parse_profile


def test_settings_override_any_figure():
    changed = load_profile("HF-2400", ["loss=0.2", "half_duplex = false", "interleaver=4.8"])
    assert changed == replace(PROFILES["hf-2400"], loss=0.2, half_duplex=False, interleaver=4.8)


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"], ids=["plain", "bom"])
def test_a_file_starts_from_its_base(tmp_path, start):
    path = tmp_path / "mine.toml"
    path.write_bytes(start + b'# US915\r\nbase = "lora-longfast"\r\nduty_cycle = 1\r\n')
    profile = load_profile(str(path))
    assert (profile.name, profile.duty_cycle, profile.spreading_factor) == ("mine.toml", 1, 11)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "a profile needs base, bitrate or spreading_factor at its top level"),
        (b'bitrate = "fast"', "bitrate must be a number, not 'fast'"),
        (b"bitrate = nan", "bitrate must be from 1 to 1e+08, not nan"),
        (b"bitrate = 1\nloss = 20", "loss must be from 0 to 1, not 20"),
        (b"bitrate = 1\nqueue = 1.5", "queue must be a whole number, not 1.5"),
        (b"bitrate = 1\nspeed = 2", "a profile has no figure 'speed'; it has name, source, bitrate"),
        (b"base = 3", "base must be one of hf-600"),
        (b"spreading_factor = 3", "spreading_factor must be from 7 to 12, not 3"),
        (b'base = "lora-longfast"\nbitrate = 300', "LoRa's bitrate follows from"),
        (b"bitrate = 1\nloss = 0,2", "not valid TOML: Expected newline or end of document after a statement"),
        ("bitrate = 1".encode("utf-16"), "TOML must be saved as UTF-8"),
        (b"#" * 70000, "a profile takes at most 65536 bytes"),
    ],
    ids=range(12),
)
def test_a_bad_profile_names_its_fault(text, message):
    with pytest.raises(ValueError) as error:
        parse_profile(text, "mine.toml")
    assert str(error.value).startswith(f"mine.toml: {message}")


def test_unknown_names_and_bad_settings_are_refused():
    with pytest.raises(ValueError, match="hf-9 is neither a TOML file nor a profile: hf-600, "):
        load_profile("hf-9")
    with pytest.raises(ValueError, match="a setting looks like loss=0.2 or half_duplex=true, not 'loss=20%'"):
        load_profile("hf-600", ["loss=20%"])
