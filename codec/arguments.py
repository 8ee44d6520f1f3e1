"""Checks of what callers pass to the decoders."""

SIZES = range(16, 4097)


def check_size(size: int) -> None:
    if size not in SIZES:
        raise ValueError(f"the size must be from {SIZES[0]} to {SIZES[-1]} pixels, not {size}")
