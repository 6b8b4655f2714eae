"""Every form in which users give a polygon or many zones in memory, read into outlines."""

import operator
import sys
from collections.abc import Iterable, Mapping, Sequence, Sized
from enum import Enum
from itertools import chain
from numbers import Real
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeGuard

import numpy as np

from ringfence.cells.geometry.features import CrsLike, Features
from ringfence.cells.geometry.geojson import as_pairs, only_crs, polygons_at_once, positions
from ringfence.cells.geometry.geometries import (
    all_shapely,
    damaged_value,
    decode,
    is_geometry,
    outlines_from_geometry,
    outlines_of_any,
    polygons_in_blobs,
)
from ringfence.coordinates.points import Plane, is_rect, named_axes, read_points, read_vertices
from ringfence.core.arrays import EXACT_INTEGERS, FloatArray, as_array
from ringfence.core.outlines import (
    Outlines,
    check_limits,
    join_outlines,
    outlines_of_parts,
    small_ring,
)
from ringfence.core.ragged import Rings, offsets
from ringfence.errors import InputError
from ringfence.kernels.measure.rings import all_within

if TYPE_CHECKING:
    import pyarrow as pa

#: Many polygons: a sequence or dict of them, a FeatureCollection, or a data frame with geometry.
PolygonsLike: TypeAlias = Iterable[Any]
# COCO lists a ring as x1, y1, x2, y2 and so on. Fewer numbers are a point or a box.
_LEAST_FLAT = 6
_FEW_RINGS = 16  # These are read sooner one by one.


class OwnShape(Protocol):
    """A polygon, hull, rectangle or circle of ours. Those classes use this module."""

    _plane: Plane

    @property
    def _zone_outlines(self) -> Outlines: ...


class ManyShapes(Protocol):
    """Our hulls, rectangles or circles of many groups."""

    _plane: Plane

    @property
    def _as_features(self) -> Features: ...


def read_features(
    polygons: PolygonsLike, plane: Plane = None, crs: CrsLike | None = None, *, mixed: bool = False
) -> Features:
    """One zone a shape or row, with the fields, CRS and plane that came with them.

    A `crs` that is given takes the place of theirs. In a list, each shape is kept, whatever its
    kind. A table or a collection is a layer, whose zones are all of one kind, unless `mixed`.
    """
    if _is_many(polygons):
        features = polygons._as_features._replace(plane=common_plane([polygons], plane))
        if isinstance(polygons, Mapping):
            features = features._replace(attributes=_names(list(polygons)))
    elif _is_named(polygons):
        features = _read_named(polygons, plane)
    elif _is_collection(polygons) or is_table(polygons):
        from ringfence.shapes.zone_tables import read_geojson, read_table  # These load Arrow.

        features = (
            read_table(polygons, mixed=mixed)
            if is_table(polygons)
            else read_geojson([polygons], crs, mixed=mixed)
        )
        features = features._replace(plane=plane)
    elif (outlines := _read_wkb_column(polygons)) is not None:
        features = Features(outlines, plane=plane)
    else:
        features = _read_shapes(_as_list(polygons), plane)
    return features if crs is None else features._replace(crs=crs)


def _is_many(shapes: object) -> TypeGuard[ManyShapes]:
    return hasattr(type(shapes), "_as_features")


def _is_named(polygons: object) -> TypeGuard[Mapping[object, object]]:
    """Whether this is a dict of shapes, and not GeoJSON."""
    if not isinstance(polygons, Mapping) or _is_many(polygons):
        return False
    kind = polygons.get("type")
    return not (isinstance(kind, str) and kind.isalpha())


def listed(polygons: PolygonsLike) -> PolygonsLike:
    """The shapes of a dict, without their names. Any other form as it is."""
    return list(polygons.values()) if _is_named(polygons) else polygons


def common_plane(shapes: Iterable[OwnShape | ManyShapes], plane: Plane) -> Plane:
    planes = {plane, *map(operator.attrgetter("_plane"), shapes)} - {None}
    if len(planes) > 1:
        raise InputError('zones cannot mix plane="xy" and plane="xz"')
    return next(iter(planes), None)


def _is_collection(source: object) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and all(isinstance(e, Mapping) and "geometry" in e for e in source)
    return isinstance(source, Mapping) and source.get("type") == "FeatureCollection"


def _read_named(shapes: Mapping[object, object], plane: Plane) -> Features:
    keys = list(shapes)
    return _read_shapes(list(shapes.values()), plane, keys)._replace(attributes=_names(keys))


def _names(keys: Sequence[object]) -> "pa.Table":
    import pyarrow as pa

    if keys and all(type(key) is int and abs(key) < 2**63 for key in keys):
        names = pa.array(keys)
    else:
        names = pa.array([k.name if isinstance(k, Enum) else str(k) for k in keys], pa.string())
    return pa.table({"name": names})


def _read_wkb_column(column: Any) -> Outlines | None:
    """The fast path for polygons in a column of Arrow's or Polars', with no object for a cell."""
    is_arrow = hasattr(column, "to_pylist")
    kind = getattr(column, "type" if is_arrow else "dtype", None)
    if str(kind).lower() not in ("binary", "large_binary", "binary_view"):
        return None
    from ringfence.cells.frames import to_column  # These load Arrow.
    from ringfence.cells.geometry.wkb import plain_polygons

    return plain_polygons(to_column(column, as_position=True))


def _as_list(polygons: Any) -> list[Any]:
    if is_geometry(polygons) or is_rect(polygons) or not isinstance(polygons, Iterable):
        raise InputError(
            f"expected a sequence of polygons, not one {type(polygons).__name__}: "
            "put it in a list, or use read_zones for a file"
        )
    if isinstance(polygons, np.ndarray) and polygons.shape[1:] == (6,):
        raise InputError(
            "rows of six numbers could be triangles, or a detector's boxes with a score and a "
            "class. For triangles, give rows.reshape(-1, 3, 2). For boxes that start with x1, y1, "
            "x2, y2, give shapely.box(*rows[:, :4].T)"
        )
    check_limits(zones=operator.length_hint(polygons))
    if hasattr(polygons, "isna") and hasattr(polygons, "to_numpy"):
        # pandas has NaN for a missing shape.
        return list(polygons.to_numpy(object, na_value=None))
    if hasattr(polygons, "to_list"):  # Polars is several times slower to iterate over.
        return polygons.to_list()
    return polygons.to_pylist() if hasattr(polygons, "to_pylist") else list(polygons)


def _read_shapes(shapes: list[Any], plane: Plane, keys: Sequence[object] = ()) -> Features:
    """Each is one of our shapes, a ring or a geometry. A message names it by its key, if any."""
    kinds = set(map(type, shapes))
    if (outlines := _read_at_once(shapes, kinds)) is not None:
        return Features(outlines, plane=plane)
    own = {kind for kind in kinds if hasattr(kind, "_zone_outlines")}
    if own:
        plane = common_plane((shape for shape in shapes if type(shape) in own), plane)
    geometries, crss, damaged = decode(shapes)

    def read(at: int) -> Outlines:
        if type(geometries[at]) in own:
            return geometries[at]._zone_outlines
        try:
            if damaged and at == damaged[0]:
                raise damaged_value(shapes[at])
            return read_outlines(geometries[at], plane, polygons_only=False)
        except InputError as error:
            raise error.at(f"zone {keys[at] if keys else at!r}") from None

    if all_shapely(geometries) and not damaged:
        outlines = outlines_of_any(geometries)
    elif (outlines := polygons_at_once(geometries)) is None:
        outlines = join_outlines(list(map(read, range(len(shapes)))))
    if circles := {kind for kind in own if hasattr(kind, "radius")}:
        centers = [shape.center if type(shape) in circles else (np.nan, np.nan) for shape in shapes]
        return Features(outlines, crs=only_crs(crss), plane=plane, centers=np.array(centers))
    return Features(outlines, crs=only_crs(crss), plane=plane)


def _read_at_once(shapes: list[Any], kinds: set[type]) -> Outlines | None:
    """The fast paths, for many rings or polygons of WKB. None if they do not apply."""
    if kinds in ({list}, {np.ndarray}):
        return rings_at_once(shapes)
    return polygons_in_blobs(shapes) if kinds == {bytes} else None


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
    if _is_many(value) or is_table(value):
        return False
    if isinstance(value, Mapping):
        return isinstance(value.get("type"), str) and value["type"] != "FeatureCollection"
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


def read_outlines(shape: object, plane: Plane, *, polygons_only: bool = True) -> Outlines:
    """One zone, from a geometry or from what `Polygon` takes."""
    if is_geometry(shape) and not _is_run_length(shape):
        return outlines_from_geometry(shape, polygons_only=polygons_only)
    return small_ring(shape) or read_rings(shape, None, (), plane)


def read_rings(points: object, y: object, holes: Iterable[object], plane: Plane) -> Outlines:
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


def _ring(points: object, y: object, plane: Plane, what: str) -> FloatArray:
    if y is None:
        if _are_finite_pairs(points):
            return points
        points = _as_rows(points)
    ring = read_points(points, y, plane=plane, what=what)
    if len(ring.shape) != 1 and ring.shape[1:] != (1,):  # OpenCV's contours are (n, 1, 2).
        found = "one point" if not ring.shape else f"points in the shape {ring.shape}"
        raise InputError(f"a ring must be a list of points, not {found}; holes= is a list of rings")
    check_limits(vertices=ring.size)
    return read_vertices(ring)


def _are_finite_pairs(ring: object) -> TypeGuard[FloatArray]:
    """Whether a ring is already as `read_vertices` would give it, as it mostly is."""
    if type(ring) is not np.ndarray or ring.dtype != np.float64 or ring.shape[1:] != (2,):
        return False
    return ring.flags.carray and all_within(ring.ravel(), sys.float_info.max)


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


def _is_run_length(shape: object) -> bool:
    return isinstance(shape, Mapping) and "counts" in shape and "size" in shape
