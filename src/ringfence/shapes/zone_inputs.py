"""The one reader of zones from objects: lists and dicts of shapes, GeoJSON, and data frames."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import Any, Protocol, TypeAlias

import numpy as np

from ringfence.cells.geometry.features import CrsLike, Features, Plane
from ringfence.cells.geometry.geojson import only_crs
from ringfence.cells.geometry.geometries import (
    all_shapely,
    damaged_value,
    decode,
    is_geometry,
    outlines_from_shapely,
)
from ringfence.coordinates.points import is_rect
from ringfence.core.outlines import Outlines, check_limits, join_outlines
from ringfence.errors import InputError
from ringfence.shapes.ring_inputs import is_table, read_outlines, rings_at_once

#: Many polygons: a sequence or dict of them, a FeatureCollection, or a data frame with geometry.
PolygonsLike: TypeAlias = Iterable[Any]


class OwnShape(Protocol):
    """A polygon, hull, rectangle or circle of ours. Those classes use this module."""

    _plane: Plane

    @property
    def _zone_outlines(self) -> Outlines: ...


def read_features(
    polygons: PolygonsLike, plane: Plane = None, crs: CrsLike | None = None, circles: bool = False
) -> Features:
    """One zone a shape or row, with the fields, CRS and plane that came with them.

    A `crs` that is given takes the place of theirs. `circles` says that a radius was given, so that
    a table may hold centres. A row that is no polygon keeps its number, but in a list of shapes a
    point or a line is refused.
    """
    if _is_named(polygons):
        features = _read_named(polygons, plane)
    elif _is_collection(polygons) or is_table(polygons):
        from ringfence.shapes.zone_tables import read_geojson, read_table  # These load Arrow.

        if is_table(polygons):
            features = read_table(polygons, circles=circles)._replace(plane=plane)
        else:
            features = read_geojson([polygons], crs)._replace(plane=plane)
    else:
        features = _read_shapes(_as_list(polygons), plane)
    return features if crs is None else features._replace(crs=crs)


def _is_named(polygons: object) -> bool:
    """Whether this is a dict of shapes, and not GeoJSON."""
    if not isinstance(polygons, Mapping):
        return False
    kind = polygons.get("type")
    return not (isinstance(kind, str) and kind.isalpha())


def listed(polygons: Any) -> Any:
    """The shapes of a dict, without their names. Any other form as it is."""
    return list(polygons.values()) if _is_named(polygons) else polygons


def common_plane(shapes: Iterable[OwnShape], plane: Plane) -> Plane:
    planes = {plane, *map(operator.attrgetter("_plane"), shapes)} - {None}
    if len(planes) > 1:
        raise InputError('zones cannot mix plane="xy" and plane="xz"')
    return next(iter(planes), None)


def _is_collection(source: object) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and all(isinstance(e, Mapping) and "geometry" in e for e in source)
    return isinstance(source, Mapping) and source.get("type") == "FeatureCollection"


def _read_named(shapes: Any, plane: Plane) -> Features:
    import pyarrow as pa

    keys = list(shapes)
    if keys and all(type(key) is int and abs(key) < 2**63 for key in keys):
        names = pa.array(keys)
    else:
        names = pa.array([k.name if isinstance(k, Enum) else str(k) for k in keys], pa.string())
    return _read_shapes(listed(shapes), plane, keys)._replace(attributes=pa.table({"name": names}))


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
            return read_outlines(geometries[at], plane)
        except InputError as error:
            raise error.at(f"zone {keys[at] if keys else at!r}") from None

    if all_shapely(geometries):
        outlines = outlines_from_shapely(geometries)
        for at in np.flatnonzero(np.diff(outlines.zone_starts) == 0).tolist():
            read(at)  # Refuses a point, a line or a damaged value.
    else:
        outlines = join_outlines(list(map(read, range(len(shapes)))))
    return Features(outlines, crs=only_crs(crss), plane=plane)


def _read_at_once(shapes: list[Any], kinds: set[type]) -> Outlines | None:
    """The fast paths, for many rings or polygons of WKB. None if they do not apply."""
    if kinds in ({list}, {np.ndarray}):
        return rings_at_once(shapes)
    if kinds != {bytes}:
        return None
    import pyarrow as pa

    from ringfence.cells.geometry.wkb import plain_polygons

    return plain_polygons(pa.array(shapes, pa.large_binary()))
