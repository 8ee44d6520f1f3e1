"""A sender's caption, made fit for a file's metadata."""

import unicodedata


def one_line(caption: str) -> str:
    """Without the characters that end a field or a line, or that XML forbids."""
    return "".join(
        " " if unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") or letter in "\ufffe\uffff" else letter
        for letter in caption
    )
