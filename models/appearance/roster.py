"""People whom both ends know: a still may start from one of them and not from the mean face."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats, stored_as

MIN_LIKENESS = 0.3  # with five photos of each member, no stranger in the IMM set comes above 0.25
BROAD_MODES = 16  # mostly lighting, which tells nobody apart
UNSEEN_PEOPLE = 4  # shrinks what a small roster has in common toward the mean face


@dataclass(frozen=True, eq=False)
class Roster:
    # (people, first modes): what to expect of each, beyond what the shape leads to
    coefficients: Floats = field(metadata=stored_as("amounts"))

    def choose(self, coefficients: Floats, stds: Floats) -> int | None:
        """The person whom these coefficients plainly belong to, if any. `standard deviations` are the face layer's."""
        telling = slice(BROAD_MODES, min(len(coefficients), self.coefficients.shape[1]))
        # What the members share, such as their camera, is no sign of any one of them; nor is one large feature.
        common = self.coefficients[:, telling].sum(axis=0) / (len(self.coefficients) + UNSEEN_PEOPLE)
        scaled = (np.vstack([coefficients[telling], self.coefficients[:, telling]]) - common) / stds[telling]
        damped = np.sign(scaled) * np.sqrt(np.abs(scaled))
        face, people = damped[0], damped[1:]
        likeness = people @ face / (np.linalg.norm(people, axis=1) * np.linalg.norm(face) + 1e-9)
        return int(likeness.argmax()) if likeness.max() > MIN_LIKENESS else None
