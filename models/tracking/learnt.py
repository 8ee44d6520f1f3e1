"""What the tracker and the guard have learnt of faces. Only encoders need it, and no stream depends on it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..archive import read_archive, unflatten
from .alignment import MeanFace
from .embedding import Embedding
from .visibility import VisibilityNetwork

PATH = Path(__file__).parents[1] / "fidelity.fwm"


@dataclass(frozen=True, eq=False)
class Learnt:
    face: MeanFace
    embedding: Embedding
    visibility: VisibilityNetwork


@cache
def learnt() -> Learnt:
    with PATH.open("rb") as file:
        return unflatten(Learnt, {name: array.astype(np.float32) for name, array in read_archive(file).items()})
