"""How the rate is shared between a likeness and its frames. "The rate" is what headers and voice leave."""

from dataclasses import dataclass

from ..bitstream.still import BUDGETS

MIN_INTRA_BITS = 8 * BUDGETS[0]

# A plain stream's intra frame.
INTRA_SECONDS = 2.0  # of the rate: every later frame builds on it
AMPLE_INTRA = (2400, 0.6)  # bits plus seconds; finer detail than this goes stale before it pays
FACE_ONLY_SHARE = 0.75  # of that
MIN_INTRA_SECONDS = 0.5  # a new person waits until this much can be spent on them
CLIP_SHARE = 0.3  # of a short clip, at most

# A lossy stream's intra frame: the base, which goes round.
BASE_SECONDS, BASE_BITS = 0.27, (400, 1000)
JOINING_SECONDS = 3.7  # in which it goes round once
RARE_LOSS = 0.03
EAGER_SECONDS = 2.0  # under more loss, a new base goes round twice as fast for this long
CAPTION_SHARE = 0.03  # at most

# The parts that are added to either.
EARLY_SECONDS, EARLY_SHARE = 18.0, 0.5
LATE_SHARE = 0.3  # for growth and repair together
MIN_GROWTH_SHARE = 0.03
MAX_PARTS_SECONDS = 9.0  # of the rate, in all
# Blind repair brings a late receiver every part in this time. Growth ends when that alone takes this share.
ROUND_SECONDS, ROUND_SHARE, MIN_ARRIVING = 40.0, 0.25, 0.7
# Repair for each bit of growth, over the share of packets lost; its most; and how long it outlasts the growth.
REPAIR_PER_LOSS, MAX_REPAIR, REPAIR_SECONDS = 1.8, 0.7, 3.0
LAST_GROWTH_SECONDS, LAST_REPAIR_SECONDS = 2.0, 1.5  # before the end of a clip
PART_BYTES = range(20, 1001)


@dataclass(frozen=True)
class Progress:
    """Of one likeness's parts."""

    age: float  # seconds
    bits: float  # sent so far
    idle: float  # seconds since the last of them
    left: float  # seconds of the clip


@dataclass(frozen=True)
class Growth:
    """In bit/s, but for the size."""

    fresh: float
    repair: float
    max_bits: float  # of all the parts


def plain_intra_bits(rate: float, seconds_left: float, has_surround: bool) -> tuple[float, float]:
    """The bits that an intra frame should have, and the fewest that it may."""
    ample = (AMPLE_INTRA[0] + rate * AMPLE_INTRA[1]) * (1 if has_surround else FACE_ONLY_SHARE)
    wanted = _bounded(min(rate * INTRA_SECONDS, ample), rate, seconds_left)
    return wanted, max(min(rate * MIN_INTRA_SECONDS if seconds_left > 2 else 0, wanted), MIN_INTRA_BITS)


def base_bits(rate: float, seconds_left: float) -> float:
    return _bounded(min(max(rate * BASE_SECONDS, BASE_BITS[0]), BASE_BITS[1]), rate, seconds_left)


def growth(rate: float, progress: Progress, loss: float | None) -> Growth:
    """`loss` is None unless blind repair is needed."""
    is_early, repair, max_bits = progress.age < EARLY_SECONDS, 0.0, rate * MAX_PARTS_SECONDS
    fresh = rate * (EARLY_SHARE if is_early else LATE_SHARE)
    if loss is not None:
        arriving = max(1 - loss, MIN_ARRIVING)
        for_loss = fresh * min(REPAIR_PER_LOSS * loss, MAX_REPAIR) if progress.idle < REPAIR_SECONDS else 0
        # A round that the clip's end would cut short brings nobody anything.
        for_joiners = progress.bits / ROUND_SECONDS / arriving if progress.age + progress.left > ROUND_SECONDS else 0
        repair = max(for_joiners, for_loss) if progress.left > LAST_REPAIR_SECONDS else 0
        max_bits = min(max_bits, rate * ROUND_SHARE * ROUND_SECONDS * arriving)
        fresh = fresh if is_early else max(fresh - repair, rate * MIN_GROWTH_SHARE)
    return Growth(fresh, repair, min(max_bits, progress.bits + fresh * max(progress.left - LAST_GROWTH_SECONDS, 0)))


def _bounded(bits: float, rate: float, seconds_left: float) -> float:
    return min(max(min(bits, rate * CLIP_SHARE * seconds_left), MIN_INTRA_BITS), 8 * BUDGETS[-1])
