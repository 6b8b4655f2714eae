"""Points that are objects or dicts with an x and a y, such as sprites and JSON records."""

from collections.abc import Mapping
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfence.core.arrays import as_array
from ringfence.errors import InputError


def is_rect(value: Any) -> bool:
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
    return "xy" if getattr(point, "z", None) is None else "xyz"


def object_columns(points: list[Any] | tuple[Any, ...]) -> list[NDArray[Any]] | None:
    """The components of a list of such points; None if the first is not one."""
    if type(points[0]).__module__.startswith("shapely.geometry"):
        return _shapely_columns(points)
    if not (axes := named_axes(points[0])):
        return None
    getter = itemgetter if isinstance(points[0], Mapping) else attrgetter
    try:
        return [as_array(list(map(getter(axis), points))) for axis in axes]
    except (AttributeError, KeyError, TypeError):
        at = next(n for n, point in enumerate(points) if not _is_like(point, points[0], axes))
        raise InputError(f"point {at} has no {', '.join(axes)}, as the first has") from None


def shapely_coordinates(shapes: Any) -> list[NDArray[Any]]:
    """x and y of shapely's points. An empty or missing one is NaN."""
    import shapely

    shapes = np.array(shapes)
    for row in np.flatnonzero(shapely.get_type_id(shapes) > 0)[:1]:
        raise InputError(f"expected points, but row {row} is a {shapes[row].geom_type}")
    shapes[shapely.is_empty(shapes)] = None
    return [shapely.get_x(shapes), shapely.get_y(shapes)]


def _shapely_columns(points: Any) -> list[NDArray[Any]]:
    try:
        return shapely_coordinates(points)
    except TypeError:
        raise InputError("shapely's points cannot be mixed with other forms") from None


def _is_like(point: Any, first: Any, axes: str) -> bool:
    is_same_kind = isinstance(point, Mapping) == isinstance(first, Mapping)
    return is_same_kind and named_axes(point).startswith(axes)
