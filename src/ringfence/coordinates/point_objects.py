"""Points that are objects or dicts with an x and a y, such as sprites and JSON records."""

from collections.abc import Mapping, Sequence
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfence.cells.geometry.geometries import is_shapely
from ringfence.core.arrays import ObjectArray, as_array
from ringfence.errors import InputError


def is_rect(value: object) -> bool:
    """Whether this is pygame's `Rect` or `FRect`, or is made from one."""
    return hasattr(type(value), "topleft") and hasattr(type(value), "collidepoint")


def named_axes(point: Any) -> str:
    """The axes, "xy" or "xyz", that one point has as attributes or keys; else none."""
    if isinstance(point, Mapping):
        return "" if "x" not in point or "y" not in point else "xyz" if "z" in point else "xy"
    if isinstance(point, np.ndarray) or not (hasattr(point, "x") and hasattr(point, "y")):
        return ""
    if type(point).__name__ in ("Rect", "FRect") and is_rect(point):
        raise InputError("a Rect is a shape, not a point: give its center, or use intersects")
    # shapely's points raise an error for a z that they lack, and their altitude is ignored.
    return "xy" if is_shapely(point) or getattr(point, "z", None) is None else "xyz"


def object_columns(points: Sequence[Any]) -> list[NDArray[Any]] | None:
    """The components of a list of such points; None if the first is not one."""
    if is_shapely(points[0]):
        return _listed_points(points)
    if not (axes := named_axes(points[0])):
        return None
    getter = itemgetter if isinstance(points[0], Mapping) else attrgetter
    try:
        return [as_array(list(map(getter(axis), points))) for axis in axes]
    except (AttributeError, KeyError, TypeError):
        at = next(n for n, point in enumerate(points) if not _is_like(point, points[0], axes))
        raise InputError(f"point {at} has no {', '.join(axes)}, as the first has") from None


def shapely_columns(shapes: ObjectArray) -> list[NDArray[Any]] | None:
    """x and y of shapely's points, with NaN for an empty or missing one. None for other shapes."""
    import shapely

    if (shapely.get_type_id(shapes) > 0).any():
        return None
    shapes = np.where(shapely.is_empty(shapes), np.array(None), shapes)
    return [shapely.get_x(shapes), shapely.get_y(shapes)]


def _listed_points(points: Sequence[Any]) -> list[NDArray[Any]]:
    try:
        columns = shapely_columns(np.fromiter(points, object, len(points)))
    except TypeError:
        raise InputError("shapely's points cannot be mixed with other forms") from None
    if columns is None:
        row = next(
            at for at, shape in enumerate(points) if getattr(shape, "geom_type", "Point") != "Point"
        )
        raise InputError(f"expected points, but row {row} is a {points[row].geom_type}")
    return columns


def _is_like(point: Any, first: Any, axes: str) -> bool:
    is_same_kind = isinstance(point, Mapping) == isinstance(first, Mapping)
    return is_same_kind and named_axes(point).startswith(axes)
