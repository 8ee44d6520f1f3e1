"""What a model needs for video: how a face's shape moves, and how its texture changes."""

from dataclasses import dataclass

from .geometry import Geometry
from .layer import Layer

HISTORY_CLUES = 6  # what the change layer's judge is told of earlier frames


@dataclass(frozen=True, eq=False)
class Motion:
    geometry: Geometry  # its sizes are those of the change from one frame to the next
    change: Layer
