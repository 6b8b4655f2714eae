"""Coordinates from xarray, which broadcast by the names of their dimensions."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfence.errors import InputError

#: Gives an array of answers the dimensions and coordinates of its points.
Labeller = Callable[[NDArray[Any]], Any]


def broadcast_by_name(x: Any, y: Any) -> tuple[Any, Any, Labeller | None]:
    """Two `DataArray`s, or one and a number, as NumPy views of one shape, with y's dimensions
    first, as on a map. Anything else comes back as it is."""
    xarray = sys.modules.get("xarray")
    if xarray is None or not any(isinstance(each, xarray.DataArray) for each in (x, y)):
        return x, y, None
    if not all(isinstance(each, xarray.DataArray) or np.ndim(each) == 0 for each in (x, y)):
        return x, y, None
    pair = [
        each if isinstance(each, xarray.DataArray) else xarray.DataArray(each) for each in (y, x)
    ]
    try:
        y, x = xarray.broadcast(*xarray.align(*pair, join="exact", copy=False))
    except ValueError as error:
        raise InputError(f"x and y differ along a dimension that they share: {error}") from None
    coords = y.coords.assign(x.coords)
    return x.to_numpy(), y.to_numpy(), partial(xarray.DataArray, coords=coords, dims=y.dims)
