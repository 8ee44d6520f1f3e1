"""The terms of the reports. Each page explains those that it uses."""

from .curves import MAX_ESTIMATED, MAX_GAP

TERMS = {
    "Peer": "Another codec, really run on the same pictures.",
    "PSNR": "How close the pixels are to the original's, in decibels (dB), weighted 6:1:1 over brightness and the two "
    "colour planes. 3 dB more is half the squared error.",
    "Quality": "In the portrait region, 0.65 of the face's PSNR, 0.25 of the head's and 0.1 of that of all else. The "
    "head region leaves out all else, and the face region all but the face.",
    "Head": "Hair, ears and neck, and both sides of their edge, as a person segmenter finds them. The face is apart.",
    "Advantage": "The rate that a peer needs for facewire's quality, divided by facewire's budget, as a geometric mean "
    "over the faces. 2× means that facewire needs half the bytes; below 1× the peer wins.",
    "Payload": "A peer's bytes without its container, parameter sets and tables, as if both ends had agreed on those. "
    "facewire's whole file always counts.",
    "BD-rate": "Bjøntegaard's mean change of rate at equal quality, over the range that both codecs reach.",
    "Flicker": "The mean change of brightness from frame to frame, of 255 levels, away from the head and where the "
    "source stands still.",
    "DISTS": "How different the whole picture looks to a network that was fitted to people's opinions, from 0 up.",
    "SSIM": "Structural similarity of the brightness, up to 1 for a perfect copy.",
    "Texture MSE": "The mean squared error of the face's brightness.",
    "Landmark error": "How far the tracker finds the copy's eyes, mouth and outline from the original's.",
    "Identity distance": "To dlib's face recogniser, which takes faces less than 0.6 apart for the same person.",
    "Frozen": "The share of frames that were not shown live, because their packet or the likeness had not come.",
    "Delay": "From capture to display, the link's own included. 95% of the live frames were sooner.",
    "STOI": "Short-time objective intelligibility of the speech that was heard, with its gaps, up to 1.",
    "Opinion score": "The mean of people's ratings, from 1 (bad) to 5 (excellent).",
    "≈": f"An estimate, drawn as a hollow mark: for over {MAX_ESTIMATED:.0%} of the faces it lies beyond the peer's "
    f"measured range, or between two points more than {MAX_GAP:g} times apart in rate.",
    "–": "No figure. Where it is a codec's at some rate, nothing that small came out for at least one face; a peer was "
    "tried at its coarsest setting down to 4 pixels, or 16 for a video codec.",
}


def terms_in(text: str) -> dict[str, str]:
    """Those that the text uses, and those that their meanings use in turn."""
    used = " ".join(meaning for term, meaning in TERMS.items() if term.casefold() in text.casefold())
    return {term: meaning for term, meaning in TERMS.items() if term.casefold() in f"{text} {used}".casefold()}
