"""How intelligible decoded speech is."""

from ..models.media.sound import SOUND_RATE, Samples

CODEC_DELAYS = {700: 240, 1300: 160, 1600: 160, 3200: 160}  # samples, by Codec 2's mode


def stoi_of(said: Samples, heard: Samples, mode: int) -> float:
    """Short-time objective intelligibility (Taal, Hendriks, Heusdens and Jensen 2011)."""
    try:
        from pystoi import stoi
    except ImportError:
        raise ValueError("intelligibility needs the package's bench extra: pip install pystoi") from None
    aligned = heard[CODEC_DELAYS[mode] :].astype(float)
    return float(stoi(said[: len(aligned)], aligned, SOUND_RATE))
