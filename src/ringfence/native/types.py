"""The array types of kernels' signatures."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfence.native.deferred import types


class Array(NamedTuple):
    """An array as a kernel takes it. The layout is "C" for contiguous, or "A" for any strides."""

    dtype: str
    dimensions: int
    layout: str = "C"
    writable: bool = False

    def numba_type(self) -> Any:
        dtype = getattr(types, self.dtype)
        return types.Array(dtype, self.dimensions, self.layout, readonly=not self.writable)


# Inputs are typed read-only, which writable arrays satisfy too. `Out` arrays must be writable.
Column = Annotated[NDArray[np.float64], Array("float64", 1, "A")]
Floats = Annotated[NDArray[np.float64], Array("float64", 1)]
FloatRows = Annotated[NDArray[np.float64], Array("float64", 2)]
Ints = Annotated[NDArray[np.int64], Array("int64", 1)]
Int32s = Annotated[NDArray[np.int32], Array("int32", 1)]
OutFloats = Annotated[NDArray[np.float64], Array("float64", 1, writable=True)]
OutFloat32s = Annotated[NDArray[np.float32], Array("float32", 1, writable=True)]
OutFloatRows = Annotated[NDArray[np.float64], Array("float64", 2, writable=True)]
OutInts = Annotated[NDArray[np.int64], Array("int64", 1, writable=True)]
OutInt32s = Annotated[NDArray[np.int32], Array("int32", 1, writable=True)]
OutInt8s = Annotated[NDArray[np.int8], Array("int8", 1, writable=True)]
OutIntRows = Annotated[NDArray[np.int64], Array("int64", 2, writable=True)]
OutBytes = Annotated[NDArray[np.uint8], Array("uint8", 1, writable=True)]
