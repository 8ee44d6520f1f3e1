"""A picture's shape: 0 for a square, else the shorter side in 4096ths of the longer, negative if it is tall."""

ASPECT_ONE = 4096


def aspect_of(height: int, width: int) -> int:
    shorter = max(round(min(height, width) / max(height, width) * ASPECT_ONE), 1) % ASPECT_ONE
    return -shorter if height > width else shorter


def picture_shape(aspect: int, size: int) -> tuple[int, int]:
    shorter = max((size * abs(aspect) + ASPECT_ONE // 2) // ASPECT_ONE, 1) if aspect else size
    return (size, shorter) if aspect < 0 else (shorter, size)
