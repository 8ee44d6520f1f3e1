"""Finding the quantiser qp, and then lambda, at which parameters just fill their budget."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log2
from typing import Generic, TypeVar

from ...models.analysis.quantiser import LAMBDA

Result = TypeVar("Result")

SLOPE = 0.28  # octaves of bits per qp, and about as many per doubling of lambda
SURROUND_SLOPE = 0.4  # it never runs out of things to send
SATURATING_BITS = 12000  # by here the slope has halved, as most modes are already sent
MIN_FILLED = 0.975
MAX_LAMBDA = 1e12  # at which nothing is worth sending
MIN_LAMBDA = 0.01
TRIES = (6, 30)  # the fewest and the most; small streams are quick to try, and hard to fill to the byte
TRIED_BITS = 9000
LAST_RESORTS = 8


@dataclass(frozen=True, eq=False)
class Attempt(Generic[Result]):
    bits: float
    loss: float
    result: Result


def search_qp(
    bits_at: Callable[[int], float], bit_budget: float, guess: int, qps: range, slope: float | None = None
) -> int:
    """The qp whose bits are nearest to the budget, by the secant method from this first slope."""
    excess: dict[int, float] = {}
    qp, slope = min(max(guess, qps[0]), qps[-1]), slope or _slope(bit_budget)
    while qp not in excess:
        now = log2(max(bits_at(qp), 1) / max(bit_budget, 1))
        if excess:
            last, before = next(reversed(excess.items()))
            slope = min(max((before - now) / (qp - last), SLOPE / 4), 2 * SLOPE)
        excess[qp] = now
        qp = min(max(qp + round(now / slope), qps[0]), qps[-1])
    return min(excess, key=lambda tried: abs(excess[tried]))


def fill_budget(
    attempt: Callable[[float], Attempt[Result]], bit_budget: float, spare: float, slope: float | None = None
) -> list[Attempt[Result]]:
    """The attempts that fit, best first, from a search that ends once one leaves no more than `spare` bits.

    If nothing fits, not even at the highest lambda, the list is empty.
    """
    fitting: list[Attempt[Result]] = []
    lambda_, tries = LAMBDA, min(max(round(TRIED_BITS / max(bit_budget, 1)), TRIES[0]), TRIES[1])
    for number in range(tries + LAST_RESORTS):
        tried = attempt(lambda_)
        if tried.bits <= bit_budget:
            fitting.append(tried)
        enough = bit_budget - spare if number + 1 < tries else min(MIN_FILLED * bit_budget, bit_budget - spare)
        if fitting and (max(fit.bits for fit in fitting) >= enough or lambda_ == MIN_LAMBDA):
            break
        miss = max(tried.bits, 1) / max(bit_budget - spare / 2, 1)
        lambda_ *= miss ** (1 / (slope or _slope(bit_budget)) / (1 + min(number, 8) / 8))
        if not fitting and number + 2 >= tries:
            lambda_ *= 1 + 0.02 * 5 ** (number + 2 - tries)
        lambda_ = min(max(lambda_, MIN_LAMBDA), MAX_LAMBDA)
    return sorted(fitting, key=lambda tried: tried.loss)


def _slope(bits: float) -> float:
    return SLOPE / (1 + max(bits, 0) / SATURATING_BITS)
