"""GeoJSON, WKT, WKB and shapely geometry, to and from outlines. Altitudes are dropped."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ringfence.errors import InputError
from ringfence.geometry.core.arrays import FloatArray, IntArray
from ringfence.geometry.core.outlines import (
    Outlines,
    check_limits,
    make_outlines,
    outlines_of_parts,
)
from ringfence.geometry.core.ragged import offsets
from ringfence.geometry.inputs.points import read_vertices

MAX_NESTING = 64

# shapely's numbers for geometry types.
_POLYGON, _MULTIPOLYGON, _COLLECTION = 3, 6, 7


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
    members = list(_members(geometry, MAX_NESTING))
    parts = [part for member in members for part in _parts_of(member)]
    others = [member["type"] for member in members if len(member["coordinates"])]
    if others and not parts:
        raise InputError(f"expected a polygon, not a {others[0]}")
    return outlines_of_parts(parts)


def _parse(text: str | bytes | bytearray | memoryview) -> Any:
    import shapely

    data = text if isinstance(text, str) else bytes(text)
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


def _members(geometry: Any, depth: int) -> Iterator[Mapping[str, Any]]:
    """The simple geometries inside features and collections."""
    geometry = getattr(geometry, "__geo_interface__", geometry)
    if geometry is None:
        return
    if not isinstance(geometry, Mapping) or "type" not in geometry:
        raise InputError(f"expected a GeoJSON mapping, WKT or WKB, not {geometry!r:.60}")
    if depth == 0:
        raise InputError(f"collections are nested past the limit of {MAX_NESTING}")
    kind = geometry["type"]
    if kind == "Feature":
        yield from _members(geometry.get("geometry"), depth - 1)
    elif kind in ("FeatureCollection", "GeometryCollection"):
        key = "features" if kind == "FeatureCollection" else "geometries"
        for member in _listed(geometry.get(key), f'the "{key}" of a {kind}'):
            yield from _members(member, depth - 1)
    else:
        _listed(geometry.get("coordinates"), f'the "coordinates" of a {kind}')
        yield geometry


def _listed(value: Any, name: str) -> Any:
    if not isinstance(value, list | tuple | np.ndarray):
        raise InputError(f"{name} must be a list, not {value!r:.60}")
    return value


def _parts_of(geometry: Mapping[str, Any]) -> list[list[FloatArray]]:
    coordinates = geometry["coordinates"]
    parts = {"Polygon": [coordinates], "MultiPolygon": coordinates}.get(str(geometry["type"]), [])
    return [
        [
            _ring(ring, f"part {part}, ring {number}, vertex")
            for number, ring in enumerate(_listed(rings, "a polygon's rings"))
        ]
        for part, rings in enumerate(parts)
    ]


def _ring(positions: Any, what: str) -> FloatArray:
    pairs = [_listed(position, "a position")[:2] for position in _listed(positions, "a ring")]
    if pairs and any(isinstance(value, list | tuple | np.ndarray) for value in pairs[0]):
        raise InputError(f"{what} 0 is nested too deeply to be a position")
    return read_vertices(pairs, what=what)


def outlines_from_shapely(geometries: Any) -> Outlines:
    """One zone for each shapely geometry. Whatever holds no polygon becomes an empty zone."""
    import shapely

    geometries = np.asarray(geometries, dtype=object)
    check_limits(zones=len(geometries))
    check_limits(vertices=int(shapely.get_num_coordinates(geometries).sum()))
    polygons, zones = _polygons_in(geometries)
    # Taking rings out copies them, so only polygons with holes are taken apart.
    ring_counts = shapely.get_num_interior_rings(polygons) + 1
    ring_sizes = np.repeat(shapely.get_num_coordinates(polygons), ring_counts)
    holed = ring_counts > 1
    rings = shapely.get_rings(polygons[holed])
    ring_sizes[np.repeat(holed, ring_counts)] = shapely.get_num_coordinates(rings)
    part_counts = np.bincount(zones, minlength=len(geometries))
    starts = map(offsets, (ring_sizes, ring_counts, part_counts))
    return make_outlines(shapely.get_coordinates(polygons), *starts)


def _polygons_in(geometries: Any) -> tuple[Any, IntArray]:
    """Every polygon, however deep in collections, with the position of the geometry it is from."""
    import shapely

    owners = np.arange(len(geometries))
    found = []
    while True:
        kinds = shapely.get_type_id(geometries)
        plain = (kinds == _POLYGON) & ~shapely.is_empty(geometries)
        found.append((geometries[plain], owners[plain]))
        nested = (kinds == _MULTIPOLYGON) | (kinds == _COLLECTION)
        if not nested.any():
            break
        geometries, parents = shapely.get_parts(geometries[nested], return_index=True)
        owners = owners[nested][parents]
    polygons, owners = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(owners, kind="stable")
    return polygons[order], owners[order]


def geojson_of(outlines: Outlines) -> dict[str, Any]:
    """The GeoJSON geometry of one zone."""
    parts = [[ring.tolist() for ring in part if len(ring)] for part in outlines.parts()]
    parts = [part for part in parts if part]
    if len(parts) > 1:
        return {"type": "MultiPolygon", "coordinates": parts}
    return {"type": "Polygon", "coordinates": parts[0] if parts else []}
