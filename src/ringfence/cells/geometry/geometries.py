"""GeoJSON, WKT, WKB and shapely geometry, to and from outlines. Altitudes are dropped."""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ringfence.cells.geometry.features import Features, closed_lines
from ringfence.cells.geometry.geojson import (
    as_pairs,
    coordinates_of,
    polygons_of,
    simple_geometries,
)
from ringfence.coordinates.points import read_vertices
from ringfence.core.arrays import IntArray
from ringfence.core.outlines import Outlines, check_limits, make_outlines, outlines_of_parts
from ringfence.core.ragged import Rings, offsets
from ringfence.errors import InputError

# shapely's numbers for geometry types. From the last on, all are collections.
_LINES, _POLYGON, _MULTILINE = (1, 2), 3, 5


def is_geometry(value: Any) -> bool:
    """Whether `value` is in one of the forms that `outlines_from_geometry` reads."""
    forms = str | bytes | bytearray | memoryview | Mapping
    return value is None or isinstance(value, forms) or hasattr(value, "__geo_interface__")


def is_shapely(value: Any) -> bool:
    return type(value).__module__.startswith("shapely.geometry")


def outlines_from_geometry(geometry: Any) -> Outlines:
    """One zone, which is the union of all the polygons in `geometry`."""
    if isinstance(geometry, str | bytes | bytearray | memoryview):
        geometry = _parse(geometry)
    if is_shapely(geometry):
        import shapely

        if type(geometry) is shapely.Polygon and not shapely.get_num_interior_rings(geometry):
            ring = read_vertices(shapely.get_coordinates(geometry), what="ring 0, vertex")
            return outlines_of_parts([[ring]])
        outlines = outlines_from_shapely([geometry])
        if not len(outlines.vertices) and not geometry.is_empty:
            raise InputError(f"expected a polygon, not a {geometry.geom_type}")
        return outlines
    members = list(simple_geometries(geometry))
    parts = [
        [
            read_vertices(as_pairs(ring), what=f"part {part}, ring {number}, vertex")
            for number, ring in enumerate(rings)
        ]
        for part, rings in enumerate(polygons_of(members))
    ]
    for member in members if not parts else ():
        if "Polygon" not in member["type"] and len(coordinates_of(member)):
            raise InputError(f"expected a polygon, not a {member['type']}")
    return outlines_of_parts(parts)


def _parse(text: str | bytes | bytearray | memoryview) -> Any:
    import shapely

    data = text if isinstance(text, str) else bytes(text)
    if isinstance(data, str):
        data = re.sub(r"(?i)^\s*(SRID=\d+\s*;|\\x)?", "", data, count=1)
    is_wkb = isinstance(data, bytes) or data.startswith(("00", "01"))  # PostGIS prints it in hex.
    read = shapely.from_wkb if is_wkb else shapely.from_wkt
    try:
        if isinstance(data, str) and data.lstrip().startswith("{"):
            return json.loads(data)
        # "fix" closes open rings, but gives None for other faults, where "raise" names them.
        fixed = read(data, on_invalid="fix")
        return read(data, on_invalid="raise") if fixed is None else fixed
    except (shapely.errors.ShapelyError, ValueError, RecursionError) as error:
        raise InputError(f"not WKT, WKB or GeoJSON: {data[:40]!r} ({error})") from error


def features_from_shapely(geometries: Any) -> Features:
    """`outlines_from_shapely`, with the points and closed lines that could be zones too."""
    import shapely

    features = Features(outlines_from_shapely(geometries))
    lone = (shapely.get_dimensions(geometries) == 0) & (
        shapely.get_num_coordinates(geometries) == 1
    )
    if lone.any():
        points = np.full((len(geometries), 2), np.nan)
        points[lone] = shapely.get_coordinates(geometries[lone])
        features = features._replace(points=points)
    if features.has_polygons:
        return features
    lines, zones = _parts_in(geometries, _LINES)
    rings = Rings(shapely.get_coordinates(lines), offsets(shapely.get_num_coordinates(lines)))
    return features._replace(loops=closed_lines(rings, zones, len(geometries)))


def outlines_from_shapely(geometries: Any) -> Outlines:
    """One zone for each shapely geometry. Whatever holds no polygon becomes an empty zone."""
    import shapely

    geometries = np.asarray(geometries, dtype=object)
    check_limits(zones=len(geometries))
    check_limits(vertices=int(shapely.get_num_coordinates(geometries).sum()))
    polygons, zones = _parts_in(geometries, (_POLYGON,))
    # Taking rings out copies them, so only polygons with holes are taken apart.
    ring_counts = shapely.get_num_interior_rings(polygons) + 1
    ring_sizes = np.repeat(shapely.get_num_coordinates(polygons), ring_counts)
    holed = ring_counts > 1
    rings = shapely.get_rings(polygons[holed])
    ring_sizes[np.repeat(holed, ring_counts)] = shapely.get_num_coordinates(rings)
    part_counts = np.bincount(zones, minlength=len(geometries))
    starts = map(offsets, (ring_sizes, ring_counts, part_counts))
    return make_outlines(shapely.get_coordinates(polygons), *starts)


def _parts_in(geometries: Any, wanted: tuple[int, ...]) -> tuple[Any, IntArray]:
    """Every part of these types, however deep, with the position of the geometry it is from."""
    import shapely

    owners = np.arange(len(geometries))
    found = []
    while True:
        kinds = shapely.get_type_id(geometries)
        plain = (kinds >= wanted[0]) & (kinds <= wanted[-1]) & ~shapely.is_empty(geometries)
        found.append((geometries[plain], owners[plain]))
        nested = kinds >= _MULTILINE
        if not nested.any():
            break
        geometries, parents = shapely.get_parts(geometries[nested], return_index=True)
        owners = owners[nested][parents]
    parts, owners = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(owners, kind="stable")
    return parts[order], owners[order]


def geojson_of(outlines: Outlines) -> dict[str, Any]:
    """The GeoJSON geometry of one zone."""
    parts = [[ring.tolist() for ring in part if len(ring)] for part in outlines.parts()]
    parts = [part for part in parts if part]
    if len(parts) > 1:
        return {"type": "MultiPolygon", "coordinates": parts}
    return {"type": "Polygon", "coordinates": parts[0] if parts else []}
