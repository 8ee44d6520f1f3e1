"""Read off and compare curves of rate and quality. A curve is one codec's points for one face, by rising rate."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

Curve = Sequence[Mapping[str, Any]]

DECIBELS_PER_HALVING = 2.0  # assumed below a peer's curve; the measured slopes are steeper, so this favours the peer
MAX_GAP = 2.0  # the ratio of two neighbouring rates between which a reading still counts as measured
NEAR = 1.1  # and so does one within this ratio of either
MAX_ESTIMATED = 0.1  # the share of the faces that may be estimated in a mean that counts as measured
MIN_BD_POINTS = 3


class Estimate(float):
    """A reading beyond a curve's ends, or between two far points of it."""


def at_rate(curve: Curve, counted: str, figure: str, rate: float) -> float | None:
    """A figure, interpolated in the logarithm of the rate. None where even the smallest file is larger."""
    points = sorted((point[counted], point[figure]) for point in curve if figure in point)
    if not points or rate < points[0][0]:
        return None
    rates, values = np.transpose(points)
    value = float(np.interp(np.log(rate), np.log(rates), values))
    return value if _is_measured(rates.tolist(), rate) else Estimate(value)


def rate_needed(curve: Curve, counted: str, figure: str, decibels: float) -> float:
    """The rate at which a peer reaches this quality. Above its curve, the top rate is taken to be enough."""
    qualities, rates = np.transpose([(point[figure], point[counted]) for point in curve])
    if decibels < qualities[0]:
        halvings = 0 if counted == "file" else (qualities[0] - decibels) / DECIBELS_PER_HALVING  # headers do not shrink
        return Estimate(rates[0] / 2**halvings)
    rate = float(2 ** np.interp(decibels, qualities, np.log2(rates)))
    return rate if decibels <= qualities[-1] and _is_measured(rates.tolist(), rate) else Estimate(rate)


def advantage(peer: Curve, counted: str, decibels: float, budget: int) -> float:
    """The rate that a peer needs for our quality, over our budget."""
    needed = rate_needed(peer, counted, "quality", decibels)
    return type(needed)(needed / budget)


def bd_ratio(ours: Curve, peer: Curve, counted: str, figure: str) -> float | None:
    """Our rate over the peer's, averaged by Bjøntegaard's method over the qualities that both reach."""
    try:
        from bjontegaard import bd_rate
    except ImportError:
        raise ValueError("BD-rates need the package's bench extra: pip install bjontegaard") from None
    anchor, test = _rising(peer, counted, figure), _rising(ours, counted, figure)
    if min(len(anchor), len(test)) < MIN_BD_POINTS or max(anchor[0][1], test[0][1]) >= min(anchor[-1][1], test[-1][1]):
        return None
    percent = bd_rate(*np.transpose(anchor), *np.transpose(test), "pchip", require_matching_points=False, min_overlap=0)
    return 1 + float(percent) / 100


def mean(values: Iterable[float | None], geometric: bool = False) -> float | None:
    """None unless every face has a value: a mean of the easy faces alone would flatter."""
    given = list(values)
    listed = np.array(given, float)
    if not len(listed) or np.isnan(listed).any():
        return None
    kind = Estimate if sum(isinstance(value, Estimate) for value in given) > MAX_ESTIMATED * len(given) else float
    return kind(np.exp(np.log(listed).mean()) if geometric else listed.mean())


def _is_measured(rates: Sequence[float], rate: float) -> bool:
    below = max((known for known in rates if known <= rate), default=0.0)
    above = min((known for known in rates if known >= rate), default=np.inf)
    return above <= MAX_GAP * below or rate <= NEAR * below or above <= NEAR * rate


def _rising(curve: Curve, counted: str, figure: str) -> list[tuple[float, float]]:
    kept: list[tuple[float, float]] = []
    for rate, decibels in sorted((point[counted], point[figure]) for point in curve if figure in point):
        if not kept or (rate > kept[-1][0] and decibels > kept[-1][1]):
            kept.append((rate, decibels))
    return kept
