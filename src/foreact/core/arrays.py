"""Short names for the array types in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Image = NDArray[np.uint8]  # (H, W, 3) RGB, unless a name says grey
