"""Finding the quantiser step, and then the price of a bit, at which parameters just fill their room."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log2
from typing import Generic, TypeVar

from ...models.analysis.quantiser import PRICE

Result = TypeVar("Result")

SLOPE = 0.28  # octaves of bits per step, and about as many per doubling of the price
SATURATING_BITS = 12000  # by here the slope has halved, as most modes are already sent
MIN_FILLED = 0.975
MAX_PRICE = 1e12  # at which nothing is worth sending
MIN_PRICE = 0.01
LAST_RESORTS = 8


@dataclass(frozen=True, eq=False)
class Attempt(Generic[Result]):
    bits: float
    loss: float
    result: Result


def search_step(bits_at: Callable[[int], float], room: float, guess: int, steps: range) -> int:
    """The step whose bits are nearest to the room."""
    excess: dict[int, float] = {}
    step = min(max(guess, steps[0]), steps[-1])
    while step not in excess:
        excess[step] = log2(max(bits_at(step), 1) / max(room, 1))
        step = min(max(step + round(excess[step] / _slope(room)), steps[0]), steps[-1])
    return min(excess, key=lambda tried: abs(excess[tried]))


def fill_room(
    attempt: Callable[[float], Attempt[Result]], room: float, spare: float, tries: int
) -> list[Attempt[Result]]:
    """The attempts that fit, best first, from a search that ends once one leaves no more than `spare` bits.

    If nothing fits, not even at the highest price, the list is empty.
    """
    fitting: list[Attempt[Result]] = []
    price = PRICE
    for number in range(tries + LAST_RESORTS):
        tried = attempt(price)
        if tried.bits <= room:
            fitting.append(tried)
        enough = room - spare if number + 1 < tries else MIN_FILLED * room
        if fitting and (max(fit.bits for fit in fitting) >= enough or price == MIN_PRICE):
            break
        miss = max(tried.bits, 1) / max(room - spare / 2, 1)
        price *= miss ** (1 / _slope(room) / (1 + min(number, 8) / 8))
        if not fitting and number + 2 >= tries:
            price *= 1 + 0.02 * 5 ** (number + 2 - tries)
        price = min(max(price, MIN_PRICE), MAX_PRICE)
    return sorted(fitting, key=lambda tried: tried.loss)


def _slope(bits: float) -> float:
    return SLOPE / (1 + max(bits, 0) / SATURATING_BITS)
