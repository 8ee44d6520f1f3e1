"""Names for the kinds of array that the models pass around."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Picture = NDArray[np.uint8]  # RGB, rows by columns by 3
Progress = Callable[[str, int, int], None]  # what is being done, steps done, steps in all


def stored_as(name: str) -> dict[str, str]:
    """Metadata for a field whose name in the model file is not its own.

    The digest that keys every stream covers those names, so a released one never changes.
    """
    return {"stored as": name}
