"""People whom both ends know: a still may start from one of them and not from the mean face."""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats
from .layer import LIGHTING

LEAST_LIKENESS = 0.3


@dataclass(frozen=True, eq=False)
class Roster:
    amounts: Floats  # (people, first modes): what to expect of each, beyond what the shape leads to

    def choose(self, amounts: Floats, spreads: Floats) -> int | None:
        """The person whom these amounts plainly belong to, if any. `spreads` are the face layer's."""
        telling = slice(4 * LIGHTING, min(len(amounts), self.amounts.shape[1]))
        face, people = amounts[telling] / spreads[telling], self.amounts[:, telling] / spreads[telling]
        likeness = people @ face / (np.linalg.norm(people, axis=1) * np.linalg.norm(face) + 1e-9)
        return int(likeness.argmax()) if likeness.max() > LEAST_LIKENESS else None
