"""Read off and compare curves of rate and quality. A curve is one codec's points for one face, by rising rate."""

from collections.abc import Iterable, Sequence

import numpy as np

from .points import Point

DECIBELS_PER_HALVING = 2.0  # assumed below a peer's curve; the measured slopes are steeper, so this favours the peer
MIN_BD_POINTS = 3


def at_rate(curve: Sequence[Point], counted: str, figure: str, rate: float) -> float | None:
    """A figure, interpolated in the logarithm of the rate. None where even the smallest file is larger."""
    points = sorted((point[counted], point[figure]) for point in curve if figure in point)
    if not points or rate < points[0][0]:
        return None
    rates, values = np.transpose(points)
    return float(np.interp(np.log(rate), np.log(rates), values))


def rate_needed(curve: Sequence[Point], counted: str, figure: str, decibels: float) -> float:
    """The rate at which a peer reaches this quality. Above its curve, the top rate is taken to be enough."""
    qualities, rates = np.transpose([(point[figure], point[counted]) for point in curve])
    if counted == "file" and decibels < qualities[0]:
        return float(rates[0])  # its headers do not shrink
    doublings = np.interp(decibels, qualities, np.log2(rates))
    return float(2 ** (doublings + min(decibels - qualities[0], 0) / DECIBELS_PER_HALVING))


def bd_ratio(ours: Sequence[Point], peer: Sequence[Point], counted: str, figure: str) -> float | None:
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
    listed = np.array(list(values), float)
    if not len(listed) or np.isnan(listed).any():
        return None
    return float(np.exp(np.log(listed).mean()) if geometric else listed.mean())


def _rising(curve: Sequence[Point], counted: str, figure: str) -> list[tuple[float, float]]:
    kept: list[tuple[float, float]] = []
    for rate, decibels in sorted((point[counted], point[figure]) for point in curve if figure in point):
        if not kept or (rate > kept[-1][0] and decibels > kept[-1][1]):
            kept.append((rate, decibels))
    return kept
