"""Every form in which users give a polygon's rings, read into outlines."""

from collections.abc import Iterable, Mapping, Sized
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from ringfence.cells.geometry.geojson import as_pairs, positions
from ringfence.cells.geometry.geometries import is_geometry, outlines_from_geometry
from ringfence.coordinates.points import Plane, is_rect, named_axes, read_points, read_vertices
from ringfence.core.arrays import EXACT_INTEGERS, FloatArray, as_array
from ringfence.core.outlines import Outlines, check_limits, outlines_of_parts, small_ring
from ringfence.core.ragged import Rings, offsets
from ringfence.errors import InputError
from ringfence.kernels.measure.rings import all_within

# COCO lists a ring as x1, y1, x2, y2 and so on. Fewer numbers are a point or a box.
_LEAST_FLAT = 6
_FEW_RINGS = 16  # These are read sooner one by one.


def is_table(value: Any) -> bool:
    """Whether this is a data frame, a GeoSeries, or an array of GeoArrow's."""
    kind = type(value)
    if hasattr(kind, "columns") or hasattr(kind, "schema"):
        return True
    is_geoarrow = hasattr(kind, "to_pylist") and hasattr(value.type, "extension_name")
    is_geoseries = hasattr(kind, "isna") and str(value.dtype) == "geometry"
    return is_geoarrow or is_geoseries


def is_one_shape(value: Any) -> bool:
    """Whether this is what `read_outlines` takes, and not the many shapes that `Zones` takes.

    A list of objects with x and y is refused, since it could be a ring or many sprites.
    """
    if isinstance(value, Mapping):
        return isinstance(value.get("type"), str) and value["type"] != "FeatureCollection"
    if is_table(value):
        return False
    if is_rect(value) or is_geometry(value) or not isinstance(value, Iterable):
        return True
    if isinstance(value, np.ndarray) and value.dtype.kind != "O":
        is_contour = value.ndim == 3 and value.shape[1] == 1
        return value.ndim < 2 or is_contour or (value.ndim == 2 and value.shape[1] <= 3)
    first = next(iter(value), None) if isinstance(value, Sized) else ()
    if first is None or is_rect(first):
        return False
    is_row = isinstance(first, Sized) and not isinstance(first, Mapping | str | bytes)
    if is_row and len(first) <= 3 and all(isinstance(each, Real) for each in first):
        return True
    if not is_row and named_axes(first):
        raise InputError(
            "objects with x and y could be the corners of one shape, or many points. For a shape, "
            "give Polygon(objects); for points, use covers"
        )
    return isinstance(first, Real)


def read_outlines(shape: Any, plane: Plane) -> Outlines:
    """One zone, from a geometry or from what `Polygon` takes."""
    if is_geometry(shape) and not _is_run_length(shape):
        return outlines_from_geometry(shape)
    return small_ring(shape) or read_rings(shape, None, (), plane)


def read_rings(points: Any, y: Any, holes: Iterable[Any], plane: Plane) -> Outlines:
    """A shell and its holes, or the parts of a COCO segmentation."""
    if y is None and type(points) is list and points and all(map(_is_flat, points)):
        parts = [[_ring(ring, None, plane, f"part {n}, vertex")] for n, ring in enumerate(points)]
    else:
        parts = [[_ring(points, y, plane, "vertex")]]
    inner = [_ring(hole, None, plane, f"hole {n}, vertex") for n, hole in enumerate(holes)]
    if inner and len(parts) > 1:
        raise InputError(f"holes= needs one outer ring, and there are {len(parts)}")
    parts[0] += inner
    return outlines_of_parts(parts)


def rings_at_once(rings: list[Any]) -> Outlines | None:
    """One zone for each of many lists, or arrays, of pairs. None for any other form, and for
    numbers that need a closer look."""
    if len(rings) < _FEW_RINGS:
        return None
    try:
        sizes = np.fromiter(map(len, rings), np.int64, len(rings))
    except TypeError:  # An array of no dimensions.
        return None
    check_limits(vertices=int(sizes.sum()))
    try:
        if type(rings[0]) is list:
            pairs = list(chain.from_iterable(rings))
            if set(map(type, pairs)) - {tuple, list} or set(map(len, pairs)) != {2}:
                return None
            vertices = as_pairs(positions(pairs))
        else:
            vertices = np.concatenate(rings, dtype=np.float64, casting="safe")
    except (TypeError, ValueError):
        return None
    if vertices.shape[1:] != (2,) or sizes.min() < 2:
        return None
    is_exact = all_within(vertices.ravel(), EXACT_INTEGERS - 1.0)
    return Rings(vertices, offsets(sizes)).as_zones() if is_exact else None


def _ring(points: Any, y: Any, plane: Plane, what: str) -> FloatArray:
    if y is None:
        points = _as_rows(points)
    ring = read_points(points, y, plane=plane, what=what)
    if len(ring.shape) != 1 and ring.shape[1:] != (1,):  # OpenCV's contours are (n, 1, 2).
        found = "one point" if not ring.shape else f"points in the shape {ring.shape}"
        raise InputError(f"a ring must be a list of points, not {found}; holes= is a list of rings")
    check_limits(vertices=ring.size)
    return read_vertices(ring)


def _as_rows(ring: Any) -> Any:
    if is_rect(ring):
        return [ring.topleft, ring.topright, ring.bottomright, ring.bottomleft]
    if _is_run_length(ring):
        raise InputError("this is a COCO run-length mask, which is pixels and has no outline")
    if _is_flat(ring, least=4):
        if len(ring) == 4:
            raise InputError(
                "four numbers could be x, y, width, height or two corners: give a list of points"
            )
        if len(ring) % 2:
            raise InputError(f"a flat ring is pairs of x and y, but this has {len(ring)} numbers")
        return as_array(ring).reshape(-1, 2)
    return ring


def _is_flat(ring: Any, least: int = _LEAST_FLAT) -> bool:
    if isinstance(ring, np.ndarray) and not ring.ndim:
        return False
    is_list = isinstance(ring, list | tuple | np.ndarray) and len(ring) >= least
    return is_list and isinstance(ring[0], Real)


def _is_run_length(shape: Any) -> bool:
    return isinstance(shape, Mapping) and "counts" in shape and "size" in shape
