"""The array types of kernels' signatures."""

from typing import (
    Annotated,
)

import numpy as np
from numba import types
from numpy.typing import NDArray

# Inputs are typed read-only, which writable arrays satisfy too. `Out` arrays must be writable.
Column = Annotated[NDArray[np.float64], types.Array(types.float64, 1, "A", readonly=True)]
Floats = Annotated[NDArray[np.float64], types.Array(types.float64, 1, "C", readonly=True)]
FloatRows = Annotated[NDArray[np.float64], types.Array(types.float64, 2, "C", readonly=True)]
Ints = Annotated[NDArray[np.int64], types.Array(types.int64, 1, "C", readonly=True)]
Int32s = Annotated[NDArray[np.int32], types.Array(types.int32, 1, "C", readonly=True)]
OutFloats = Annotated[NDArray[np.float64], types.float64[::1]]
OutFloat32s = Annotated[NDArray[np.float32], types.float32[::1]]
OutFloat32Rows = Annotated[NDArray[np.float32], types.float32[:, ::1]]
OutFloatRows = Annotated[NDArray[np.float64], types.float64[:, ::1]]
OutInts = Annotated[NDArray[np.int64], types.int64[::1]]
OutInt32s = Annotated[NDArray[np.int32], types.int32[::1]]
OutInt8s = Annotated[NDArray[np.int8], types.int8[::1]]
OutIntRows = Annotated[NDArray[np.int64], types.int64[:, ::1]]
OutBytes = Annotated[NDArray[np.uint8], types.uint8[::1]]
