"""The ids, positions and radii of one update, as users give them."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from ringfence.coordinates.points import Plane, read_number, read_points
from ringfence.core.arrays import FloatArray, as_array, as_floats
from ringfence.errors import InputError
from ringfence.kernels.motion.read_tuples import CLASSES, copy_floats

_POINTS = np.zeros(1)


def read_positions(points: Any, y: Any, plane: Plane) -> tuple[tuple[FloatArray, FloatArray], bool]:
    """x and y, and whether they were given as one point. A game's usual forms go the quick way."""
    if y is None and type(points) is np.ndarray and points.shape[1:] == (2,):
        if points.dtype == np.float64 and points.flags.aligned:
            return (points[:, 0], points[:, 1]), False
    if y is None and type(points) is list and points and type(points[0]) is tuple:
        width, rows = 3 if plane and len(points[0]) == 3 else 2, np.empty((2, len(points)))
        y_axis = width - 1 if plane == "xz" else 1
        if copy_floats.unchecked(id(points), CLASSES, width, y_axis, rows.view(np.int64)):
            return (rows[0], rows[1]), False
    source = read_points(points, y, plane=plane)
    return source.columns(0, source.size), not source.shape


def list_ids(ids: Any) -> list[Hashable]:
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        return [ids]
    return ids.tolist() if hasattr(ids, "tolist") else list(ids)


def read_radii(radius: Any, size: int, margin: float) -> FloatArray:
    """One radius for all of so many things, or one each."""
    if type(radius) is int and not radius:
        return _POINTS
    if isinstance(radius, str) or not isinstance(radius, Iterable):
        radii = np.array([read_number(radius, "radius", least=0)])
    else:
        radii = _radius_array(radius, size)
    if float(radii.max(initial=0)) + margin == np.inf:
        raise InputError("radius and margin together are too large for float64")
    return radii


def _radius_array(radius: Any, size: int) -> FloatArray:
    try:
        given = as_array(radius)
        radii = as_floats(given.reshape(-1), "radius {}".format)
    except InputError:
        raise InputError(
            f"radius must be a number, or one for each thing, not {radius!r:.60}"
        ) from None
    if given.ndim and len(radii) != size:
        raise InputError(f"there are {len(radii):,} radii for {size:,} points")
    for at in np.flatnonzero(~((radii >= 0) & (radii < np.inf)))[:1]:
        read_number(radii[at].item(), f"radius {at}", least=0)
    return radii
