"""Names for the types in the package's annotations."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Matrix = NDArray[np.float32 | np.float64]  # rows for the core, with any strides
Indices = NDArray[np.int32]
Mask = NDArray[np.bool_]
Graph = tuple[NDArray[np.int64], Indices, Floats]  # offsets, targets and lengths
Model = dict[str, Any]  # mc_model's fields by name: numbers, and arrays as bytes or None
Metric = Literal[
    "euclidean", "sqeuclidean", "manhattan", "cosine", "precomputed", "haversine", "correlation"
]
Listener = Callable[[str, float], object]
Progress = bool | Listener
