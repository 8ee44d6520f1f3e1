"""The learnt weights that a model needs for video."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..appearance.geometry import Geometry
from ..appearance.layer import Layer
from ..arrays import Array, Floats, Integers, stored_as
from ..entropy.context_model import ContextModel

SHORT_GAP = 65  # entries


@dataclass(frozen=True, eq=False)
class Motion:
    geometry: Geometry  # its sizes are those of the change from one frame to the next
    momentum: Floats  # per parameter, the share of its last change that is expected again
    regions: Floats  # (regions, entries): soft masks, such as the mouth's
    modes: Integers  # with `units` and `parities`, as in a layer: they replace the face's modes that change most
    units: Floats
    parities: Integers
    order: Integers  # the inter layer's modes, as indices into these followed by the face's
    context_model: ContextModel = field(metadata=stored_as("priors"))

    @cached_property
    def region_spans(self) -> list[Integers]:
        """Per region, the starts and stops of the runs of entries that it reaches, with short gaps closed."""
        reached = (np.convolve(region > 0, np.ones(SHORT_GAP), "same") > 0 for region in self.regions)
        return [np.flatnonzero(np.diff(run, prepend=False, append=False)).reshape(-1, 2) for run in reached]

    def inter_layer(self, face: Layer) -> Layer:
        pairs = (self.modes, face.modes), (self.units, face.units), (self.parities, face.parities)
        modes, units, parities = (_gathered(own, shared, self.order) for own, shared in pairs)
        return Layer(face.canvas, face.mean * 0, modes, units, parities, np.zeros((0, 0)), self.context_model)


def _gathered(first: Array, second: Array, indices: Integers) -> Array:
    """Rows of the two arrays laid end to end, without a copy of them both."""
    rows = second[np.maximum(indices - len(first), 0)]
    rows[indices < len(first)] = first[indices[indices < len(first)]]
    return rows
