"""The one decoder of geometry values, and what they hold: polygons, lines or points.

A value is WKT or EWKT; WKB or EWKB, as bytes or as hexadecimal that may start with 0x or \\x;
GeoJSON, as text or a mapping; a shapely geometry; or anything with `__geo_interface__`. Open rings
are closed and altitudes are dropped. `geometry_column` applies this to Arrow's columns, so that
Arrow is not loaded for one shape.
"""

import contextlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, AnyStr, Literal, NamedTuple

import numpy as np

from ringfence.cells.geometry.features import Features
from ringfence.cells.geometry.geojson import (
    MAX_NESTING,
    as_feature,
    as_pairs,
    coordinates_of,
    lone_points,
    named_crss,
    polygons_of,
    read_shapes,
    simple_geometries,
)
from ringfence.cells.parsers.spans import Bytes
from ringfence.cells.parsers.wkb_polygons import RING_BYTES, VERTEX_BYTES, read_polygons
from ringfence.core.arrays import FloatArray, IntArray, ObjectArray
from ringfence.core.lines import line_outlines
from ringfence.core.outlines import (
    Outlines,
    check_limits,
    frozen_outlines,
    make_outlines,
    outlines_of_parts,
)
from ringfence.core.ragged import Rings, bounded_ranges, offsets, spread
from ringfence.errors import InputError

# shapely's numbers for geometry types. From the last on, all are collections.
_POINT, _LINES, _POLYGON, _MULTIPOINT = 0, (1, 2), 3, 4

_JOINED_BYTES = 1 << 19

_BYTES = (bytes, bytearray, memoryview)
_ENCODED = (str, *_BYTES)
_MISSING = ("", "null", "na", "n/a", "#n/a", "nan", "none", "\\n")
# How each form starts. WKB has its byte order, and then a type with flags for Z, M and SRID.
_TEXT_START = re.compile(
    r"(?is)(?:SRID=(?P<srid>\d{1,9})\s*;\s*)?(?:\\x|0x)?(?:"
    r"(?P<wkt>((MULTI)?(POINT|LINESTRING|POLYGON|SURFACE|CURVE)|LINEARRING|GEOMETRYCOLLECTION"
    r"|CURVEPOLYGON|CIRCULARSTRING|COMPOUNDCURVE)\s*Z?M?\s*(\(|EMPTY))"
    r"|(?P<wkb>(01[0-9a-f]{4}00[2468ace0]0|00[2468ace0]000[0-9a-f]{4})[0-9a-f]{8})"
    r'|(?P<geojson>\{.*?"(coordinates|geometries|geometry|features)"))'
)
_BYTES_START = re.compile(rb"(?s)(\x01..\x00.|\x00.\x00..)....")
# GEOS parses collections by recursion, and crashes on many thousands of levels.
_LEVELS = f"{{{MAX_NESTING + 1}}}"
_DEEP_TEXT = re.compile(
    rf"(?i)(GEOMETRYCOLLECTION[\sZM]*\(\s*|(0107000000|0000000007).{{8}}){_LEVELS}"
)
_DEEP_BYTES = re.compile(rb"(?s)((\x01\x07\0\0\0|\0\0\0\0\x07)....)" + _LEVELS.encode())


class CurveError(InputError):
    """Geometry with arcs, which shapely does not read."""


class Decoded(NamedTuple):
    """Each value as a shapely geometry, as GeoJSON, or as None if it is missing or damaged."""

    geometries: ObjectArray
    #: What the values' SRIDs and `crs` members name.
    crss: set[str]
    #: The positions of the values that are no geometry, in order.
    damaged: list[int]


def is_geometry(value: object) -> bool:
    """Whether `value` is of a type that `decode` reads."""
    is_known = value is None or isinstance(value, (*_ENCODED, Mapping)) or is_shapely(value)
    return is_known or hasattr(value, "__geo_interface__")


def is_shapely(value: object) -> bool:
    return type(value).__module__.startswith("shapely.geometry")


def starts_like_geometry(cell: str | bytes) -> bool:
    """Whether a cell is meant as geometry, even if it is damaged further on."""
    if isinstance(cell, bytes):
        return _BYTES_START.match(cell) is not None
    return _TEXT_START.match(_tidy(cell)) is not None


def decode(
    values: Sequence[object] | ObjectArray, on_invalid: Literal["fix", "raise"] = "fix"
) -> Decoded:
    """Parse the values that are text or bytes. The others stay as they are."""
    geometries = np.fromiter(values, object, len(values))
    if not any(issubclass(kind, (*_ENCODED, dict)) for kind in set(map(type, values))):
        return Decoded(geometries, set(), [])
    encoded: dict[str, dict[int, Any]] = {"wkt": {}, "wkb": {}, "geojson": {}, "other": {}}
    srids = set[int]()
    for row, value in enumerate(values):
        if isinstance(value, str):
            geometries[row], text = None, _tidy(value)
            if start := _TEXT_START.match(text):
                form = str(start.lastgroup)
                encoded[form][row] = _not_too_deep(text[start.start(form) :], _DEEP_TEXT)
                srids.add(int(start["srid"] or 0))
            elif text.lower() not in _MISSING:
                encoded["other"][row] = text
        elif isinstance(value, _BYTES):
            geometries[row] = None
            if data := bytes(value):
                encoded["wkb"][row] = _not_too_deep(data, _DEEP_BYTES)
    for row, text in encoded["geojson"].items():
        with contextlib.suppress(ValueError, RecursionError):
            geometries[row] = json.loads(text)
    crss = named_crss(geometries) if dict in set(map(type, geometries)) else set()
    for form in ("wkt", "wkb"):
        if cells := encoded[form]:
            geometries[list(cells)], named = _parse(form, list(cells.values()), on_invalid)
            srids |= named
    damaged = sorted(row for cells in encoded.values() for row in cells if geometries[row] is None)
    return Decoded(geometries, crss | srid_names(srids), damaged)


def decode_simple_wkb(cells: ObjectArray) -> Decoded:
    """`decode` with no loop, for bytes or None among which no cell is a collection."""
    geometries, srids = _parse("wkb", cells, "fix")
    damaged = np.flatnonzero(cells.astype(bool) & np.equal(geometries, np.array(None)))
    return Decoded(geometries, srid_names(srids), damaged.tolist())


def srid_names(srids: set[int]) -> set[str]:
    return {f"EPSG:{srid}" for srid in srids if srid > 0}


def _tidy(text: str) -> str:
    return text.replace("\N{NO-BREAK SPACE}", " ").strip()


def _not_too_deep(cell: AnyStr, too_deep: re.Pattern[AnyStr]) -> AnyStr:
    if too_deep.match(cell):
        raise InputError(f"collections are nested past the limit of {MAX_NESTING}")
    return cell


def _parse(
    form: str, cells: list[Any] | ObjectArray, on_invalid: Literal["fix", "raise"]
) -> tuple[ObjectArray, set[int]]:
    """WKT or WKB as shapely's geometries, and the SRIDs in extended WKB."""
    import shapely

    read = shapely.from_wkt if form == "wkt" else shapely.from_wkb
    try:
        with np.errstate(invalid="ignore"):  # A NaN vertex gets its own message later.
            parsed = read(np.array(cells, object), on_invalid=on_invalid)
    except NotImplementedError as error:
        raise CurveError("its geometry has curved edges") from error
    return parsed, set(shapely.get_srid(parsed).tolist() if form == "wkb" else ())


def damaged_value(value: str | bytes) -> InputError:
    """The error for a value that `decode` could not read, with GEOS's reason if it has one."""
    import shapely

    reason = ""
    try:
        decode([value], "raise")
    except shapely.errors.ShapelyError as error:
        reason = f" ({error})"
    return InputError(f"not WKT, WKB or GeoJSON: {value[:40]!r}{reason}")


def all_shapely(geometries: ObjectArray) -> bool:
    """Whether shapely can take all these decoded geometries in one call."""
    kinds = set(map(type, geometries)) - {type(None)}
    return bool(kinds) and all(kind.__module__.startswith("shapely.geometry") for kind in kinds)


def features_of(geometries: ObjectArray, *, mixed: bool = False) -> Features:
    """One zone for each decoded geometry. With `mixed`, as `outlines_of_any`."""
    if not all_shapely(geometries):
        return read_shapes([as_feature(each) or {} for each in geometries], mixed=mixed)
    outlines = outlines_from_shapely(geometries)
    if np.diff(outlines.zone_starts).all():
        return Features(outlines)
    others, points = None, points_of(geometries)
    if mixed or not len(outlines.vertices):
        rest = geometries.copy()
        rest[np.diff(outlines.zone_starts) > 0] = None
        others = _lines_or_points(rest)
    found = Features(outlines, others=others, points=None if np.isnan(points).all() else points)
    return found.mixed() if mixed else found


def outlines_of_any(geometries: ObjectArray) -> Outlines:
    """One zone for each decoded geometry: its polygons, or else its lines, or else its points."""
    return features_of(geometries, mixed=True).outlines


def points_of(geometries: ObjectArray) -> FloatArray:
    """(n, 2), with NaN for a decoded geometry that is not one point.

    A multipoint of one counts, since many programs save a point so.
    """
    if not all_shapely(geometries):
        members = {}
        for row, geometry in enumerate(geometries):
            with contextlib.suppress(InputError):
                if simple := list(simple_geometries(geometry)):
                    members[row] = simple
        found = lone_points(members, len(geometries))
        return np.full((len(geometries), 2), np.nan) if found is None else found
    import shapely

    lone = shapely.get_dimensions(geometries) == 0
    lone &= shapely.get_num_coordinates(geometries) == 1
    points = np.full((len(geometries), 2), np.nan)
    points[lone] = shapely.get_coordinates(geometries[lone])
    return points


def type_name(geometry: Any) -> str | None:
    """The type of a decoded geometry, such as "Polygon". None if it is missing or empty."""
    if is_shapely(geometry):
        return None if geometry.is_empty else geometry.geom_type
    members = simple_geometries(geometry)
    return next((member["type"] for member in members if len(coordinates_of(member))), None)


def outlines_from_geometry(geometry: object, *, polygons_only: bool = True) -> Outlines:
    """One zone, which is the union of all the polygons in a value, or else its lines or points."""
    if isinstance(geometry, _ENCODED):
        value = geometry if isinstance(geometry, str) else bytes(geometry)
        if (geometry := decode([value]).geometries[0]) is None:
            raise damaged_value(value)
    if not is_shapely(geometry):
        parts = polygons_of(simple_geometries(geometry))
        outlines = _one_zone([list(map(as_pairs, rings)) for rings in parts])
    else:
        import shapely

        if type(geometry) is shapely.Polygon and not shapely.get_num_interior_rings(geometry):
            return _one_zone([[shapely.get_coordinates(geometry)]])
        outlines = outlines_from_shapely([geometry])
    if not len(outlines.vertices) and (kind := type_name(geometry)) and "Polygon" not in kind:
        if polygons_only:
            raise InputError(f"expected a polygon, not a {kind}")
        return outlines_of_any(np.fromiter([geometry], object))
    return outlines


def _one_zone(parts: list[list[FloatArray]]) -> Outlines:
    for part, rings in enumerate(parts):
        for number, ring in enumerate(rings):
            if not (finite := np.isfinite(ring)).all():
                at = int(np.argmin(finite.all(axis=1)))
                place = f"part {part}, ring {number}, vertex {at}"
                raise InputError(f"{place} is not finite: {tuple(ring[at].tolist())}")
    return outlines_of_parts(parts)


def polygons_in_blobs(blobs: list[bytes]) -> Outlines | None:
    """`polygons_in_wkb` for separate cells."""
    sizes = np.fromiter(map(len, blobs), np.int64, len(blobs))
    return polygons_in_wkb(sizes, lambda rows: np.frombuffer(b"".join(blobs[rows]), np.uint8))


def polygons_in_wkb(sizes: IntArray, bytes_in: Callable[[slice], Bytes]) -> Outlines | None:
    """One zone a cell. None unless all are polygons or multipolygons with no height or SRID.

    `bytes_in` gives some cells end to end. So few are asked for at once that they stay in cache.
    """
    starts = offsets(sizes)
    size = int(starts[-1])
    vertices = np.empty((size // VERTEX_BYTES, 2))
    rings, parts = (np.empty(size // RING_BYTES + 1, np.int64) for _ in range(2))
    zones = np.empty(len(starts), np.int64)
    rings[0] = parts[0] = zones[0] = 0
    for at, stop in bounded_ranges(sizes, _JOINED_BYTES):
        cells = bytes_in(slice(at, stop)), starts[at : stop + 1] - starts[at]
        if not read_polygons(*cells, vertices.reshape(-1), rings, parts, zones[at:]):
            return None
    parts = parts[: zones[-1] + 1].copy()
    rings = rings[: parts[-1] + 1].copy()
    check_limits(vertices=rings[-1], zones=len(sizes))
    return frozen_outlines(vertices[: rings[-1]], rings, parts, zones)


def _lines_or_points(geometries: ObjectArray) -> Outlines:
    import shapely

    parts, zones = _parts_in(geometries, (_POINT, *_LINES))
    is_line, sizes = shapely.get_dimensions(parts) > 0, shapely.get_num_coordinates(parts)
    runs = Rings(shapely.get_coordinates(parts), offsets(sizes))
    is_finite = np.isfinite(runs.vertices[runs.starts[:-1]]).all(axis=1)
    kept = np.flatnonzero(is_line | (is_finite & ~np.isin(zones, zones[is_line])))
    return line_outlines(runs.take(kept), zones[kept], len(geometries))


def outlines_from_shapely(shapes: Sequence[object] | ObjectArray) -> Outlines:
    """One zone for each shapely geometry. Whatever holds no polygon becomes an empty zone."""
    import shapely

    geometries = np.asarray(shapes, dtype=object)
    check_limits(zones=len(geometries))
    check_limits(vertices=int(shapely.get_num_coordinates(geometries).sum()))
    polygons, zones = _parts_in(geometries, (_POLYGON,))
    # Taking a ring out copies it, so a shell's size is found from those of its holes.
    hole_counts = shapely.get_num_interior_rings(polygons).astype(np.int64)
    holes = shapely.get_interior_ring(polygons.repeat(hole_counts), spread(0, hole_counts))
    hole_sizes, ring_counts = shapely.get_num_coordinates(holes), hole_counts + 1
    first_holes = offsets(hole_counts)
    shell_sizes = shapely.get_num_coordinates(polygons) - np.diff(offsets(hole_sizes)[first_holes])
    ring_sizes = np.insert(hole_sizes, first_holes[:-1], shell_sizes)
    part_counts = np.bincount(zones, minlength=len(geometries))
    starts = map(offsets, (ring_sizes, ring_counts, part_counts))
    return make_outlines(shapely.get_coordinates(polygons), *starts)


def _parts_in(geometries: ObjectArray, wanted: tuple[int, ...]) -> tuple[ObjectArray, IntArray]:
    """Every part of these types, however deep, with the position of the geometry it is from."""
    import shapely

    owners = np.arange(len(geometries))
    found = []
    while True:
        kinds = shapely.get_type_id(geometries)
        fitting = (kinds >= wanted[0]) & (kinds <= wanted[-1]) & ~shapely.is_empty(geometries)
        found.append((geometries[fitting], owners[fitting]))
        nested = kinds >= _MULTIPOINT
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
