"""Gilbert-Elliott burst loss: a good state that loses nothing and a bad state that loses everything."""

import random


def transitions(loss: float, burst: float) -> tuple[float, float]:
    """The chances of going from good to bad and from bad to good, for a mean loss and a mean burst length."""
    # Above burst / (burst + 1) even single good packets are too many, so the bursts must grow.
    recover = min(1 / burst, (1 - loss) / loss) if loss else 1.0
    return (recover * loss / (1 - loss) if loss < 1 else 1.0), recover


class BurstLoss:
    def __init__(self, seed: int | str) -> None:
        self._random = random.Random(seed)
        self._bad: bool | None = None

    def drops(self, loss: float, burst: float) -> bool:
        """Whether the next packet is lost. The figures may change from call to call."""
        fail, recover = transitions(loss, burst)
        chance = loss if self._bad is None else 1 - recover if self._bad else fail
        self._bad = self._random.random() < chance
        return self._bad
