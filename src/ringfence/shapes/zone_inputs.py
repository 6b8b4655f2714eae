"""The forms in which users give many polygons."""

import operator
from collections.abc import Iterable, Mapping
from enum import Enum
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ringfence.cells.geometry.features import Features, with_closed_lines
from ringfence.cells.geometry.geometries import is_geometry, outlines_from_shapely
from ringfence.coordinates.point_objects import is_rect
from ringfence.coordinates.points import Plane
from ringfence.core.outlines import Outlines, check_limits, join_outlines
from ringfence.errors import InputError
from ringfence.shapes.base import Shape
from ringfence.shapes.polygon import Polygon
from ringfence.shapes.region import Region
from ringfence.shapes.ring_inputs import plain_rings, read_outlines

#: Many polygons: a sequence or dict of them, a FeatureCollection, or a data frame with geometry.
PolygonsLike: TypeAlias = Iterable[Any]


class ZoneInputs(NamedTuple):
    """Outlines, the plane that they agree on, and the fields and CRS that came with them."""

    outlines: Outlines
    plane: Plane = None
    attributes: Any = None
    crs: Any = None


def read_zone_inputs(polygons: PolygonsLike, plane: Plane) -> ZoneInputs:
    """Read any form that `Zones` takes, other than `Zones` itself, as it lies on the plane."""
    if is_named(polygons):
        return _read_named(polygons, plane)
    if (features := read_features(polygons)) is None:
        return ZoneInputs(*_read_sequence(polygons, plane))
    features = with_closed_lines(features)
    if features.outlines.zone_count and not features.has_polygons:
        raise InputError("the features hold no polygons")
    if features.edges != "planar":
        raise InputError(f"the edges are declared {features.edges}: make Zones of them first")
    return ZoneInputs(features.outlines, plane, features.attributes, features.crs)


def read_polygons(polygons: Any, plane: Plane) -> tuple[Outlines, Plane]:
    """The outlines alone, of `Zones` or of what it takes, and the plane that they agree on."""
    if isinstance(polygons, Shape) and not isinstance(polygons, Region):
        return polygons.drawn, plane or polygons.plane
    return read_zone_inputs(listed(polygons), plane)[:2]


def is_named(polygons: Any) -> bool:
    """Whether this is a dict of shapes, and not GeoJSON."""
    return isinstance(polygons, Mapping) and not _is_geojson_type(polygons.get("type"))


def _is_geojson_type(value: Any) -> bool:
    return isinstance(value, str) and value.isalpha()


def listed(polygons: Any) -> Any:
    """The shapes of a dict, without their names. Any other form as it is."""
    return list(polygons.values()) if is_named(polygons) else polygons


def _read_named(shapes: Any, plane: Plane) -> ZoneInputs:
    import pyarrow as pa

    names = list(shapes)
    outlines, plane, _, crs = _read_sequence(listed(shapes), plane, names)
    if names and all(type(name) is int and abs(name) < 2**63 for name in names):
        return ZoneInputs(outlines, plane, pa.table({"name": names}), crs)
    texts = [name.name if isinstance(name, Enum) else str(name) for name in names]
    return ZoneInputs(outlines, plane, pa.table({"name": pa.array(texts, pa.string())}), crs)


def is_frame(polygons: Any) -> bool:
    return hasattr(polygons, "geometry") and hasattr(polygons, "crs")


def is_table(polygons: Any) -> bool:
    """Whether this is a data frame with no geometry type of its own."""
    kind = type(polygons)
    return (hasattr(kind, "columns") or hasattr(kind, "schema")) and not is_frame(polygons)


def read_features(source: Any, crs: Any = None) -> Features | None:
    """The features of a FeatureCollection, a list of features or a data frame.

    None for every other form. A `crs` that is given stands in for one that cannot be read.
    """
    if not (_is_collection(source) or is_table(source) or is_frame(source)):
        return None
    # Arrow is loaded only for zones that have fields.
    from ringfence.cells.geometry import feature_tables as tables

    if _is_collection(source):
        return tables.read_geojson([source], crs)
    if is_frame(source):
        return tables.read_geoframe(source)
    return tables.read_arrow(tables.to_arrow(source))


def _is_collection(source: Any) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and all(isinstance(e, Mapping) and "geometry" in e for e in source)
    return isinstance(source, Mapping) and source.get("type") == "FeatureCollection"


def _read_sequence(
    polygons: Any, plane: Plane, names: list[Any] | None = None
) -> tuple[Outlines, Plane, None, Any]:
    if is_geometry(polygons) or is_rect(polygons) or not isinstance(polygons, Iterable):
        raise InputError(
            f"expected a sequence of polygons, not one {type(polygons).__name__}: "
            "put it in a list, or use read_zones for a file"
        )
    check_limits(zones=operator.length_hint(polygons))
    polygons = polygons.to_pylist() if hasattr(polygons, "to_pylist") else list(polygons)
    outlines, crs = _read_at_once(polygons)
    if outlines is not None:
        for number in (outlines.zone_starts[1:] == outlines.zone_starts[:-1]).nonzero()[0]:
            _read_zone(
                polygons[number], names[number] if names else int(number), plane
            )  # Refuses a point or a line.
        return outlines, plane, None, crs
    plane = common_plane([zone for zone in polygons if isinstance(zone, Region)], plane)
    zones = [
        _read_zone(zone, at, plane) for at, zone in zip(names or count(), polygons, strict=False)
    ]
    return join_outlines(zones), plane, None, None


def _read_at_once(polygons: list[Any]) -> tuple[Outlines | None, Any]:
    """The outlines and CRS of a list that is all shapely geometry, text, WKB or plain rings."""
    if (kinds := set(map(type, polygons))) in ({list}, {np.ndarray}):
        return plain_rings(polygons), None
    kinds -= {type(None)}
    if kinds in ({str}, {bytes}):
        from ringfence.cells.geometry.feature_tables import read_cells

        if features := read_cells(polygons):
            return features.outlines, features.crs
    elif kinds and all(kind.__module__.startswith("shapely.geometry") for kind in kinds):
        return outlines_from_shapely(polygons), None
    return None, None


def are_polygons(zones: Any) -> bool:
    """Whether this is a list of our own polygons, which are immutable and need no reading."""
    return isinstance(zones, list | tuple) and set(map(type, zones)) == {Polygon}


def common_plane(regions: Iterable[Region], plane: Plane) -> Plane:
    planes = {plane, *map(operator.attrgetter("_plane"), regions)} - {None}
    if len(planes) > 1:
        raise InputError('zones cannot mix plane="xy" and plane="xz"')
    return next(iter(planes), None)


def _read_zone(zone: Any, name: Any, plane: Plane) -> Outlines:
    if isinstance(zone, Region):
        return zone.outlines
    try:
        return read_outlines(zone, plane)
    except InputError as error:
        raise error.at(f"zone {name!r}") from None
