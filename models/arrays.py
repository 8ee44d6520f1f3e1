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
