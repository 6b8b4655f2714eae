"""The one reader of GeoJSON's objects: for zone files, files of points, and mappings in memory.

GDAL passes over a malformed ring in silence, rounds large integers, fetches a linked CRS, and
cannot tell whether a CRS was declared. So it has no part in this.
"""

import contextlib
import math
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from ringfence.cells.geometry.features import Features
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.lines import line_outlines
from ringfence.core.outlines import Outlines, make_outlines
from ringfence.core.ragged import Rings, offsets
from ringfence.errors import InputError, Option

MAX_NESTING = 64
SIMPLE_TYPES = ("Polygon", "MultiPolygon", "Point", "MultiPoint", "LineString", "MultiLineString")

_COLLECTIONS = {"FeatureCollection": "features", "GeometryCollection": "geometries"}
_LISTS = (list, tuple, np.ndarray)
_OBJECTS = (dict, Mapping)  # The first is much the quicker to test for.

Member = Mapping[str, Any]


def pack_polygons(member: dict[str, Any]) -> dict[str, Any]:
    """A JSON hook that makes each ring its `positions`, which take an eighth of the memory."""
    if "coordinates" in member and member.get("type") in ("Polygon", "MultiPolygon"):
        try:
            member["coordinates"] = _pack(member)
        except InputError:  # Raised again when the feature's number is known.
            return member
    return member


def is_geojson(value: object) -> bool:
    """Whether this is a feature, a geometry or a collection, and not some other record."""
    if not isinstance(value, _OBJECTS):
        return False
    kind, geometry = value.get("type"), value.get("geometry")
    if kind in ("Feature", *_COLLECTIONS) or (kind in SIMPLE_TYPES and "coordinates" in value):
        return True
    has_geometry = "type" in geometry if isinstance(geometry, _OBJECTS) else "properties" in value
    return "geometry" in value and has_geometry


def features_in(document: object) -> list[Any]:
    """The features of a collection or a list, or a lone feature or geometry as one."""
    if isinstance(document, _OBJECTS):
        if "features" in document or document.get("type") == "FeatureCollection":
            document = json_list(document.get("features"), 'the "features"')
    return list(map(as_feature, document if isinstance(document, _LISTS) else [document]))


def as_feature(member: Any) -> Any:
    member = getattr(member, "__geo_interface__", member)
    if not isinstance(member, _OBJECTS) or member.get("type") == "Feature":
        return member
    if "geometry" not in member:
        return {**member, "geometry": member}
    if "properties" in member:
        return member
    fields = {name: value for name, value in member.items() if name != "geometry"}
    return {"geometry": member["geometry"], "properties": fields}


def simple_geometries(value: object, depth: int = MAX_NESTING) -> Iterator[Member]:
    """The points, lines and polygons in a geometry, however deep in features and collections."""
    value = getattr(value, "__geo_interface__", value)
    if value is None:
        return
    if not isinstance(value, _OBJECTS):
        raise InputError(f"expected a GeoJSON mapping, WKT or WKB, not {value!r:.60}")
    if depth == 0:
        raise InputError(f"collections are nested past the limit of {MAX_NESTING}")
    kind = value.get("type")
    if kind in SIMPLE_TYPES:
        yield value
    elif kind == "Feature":
        yield from simple_geometries(value.get("geometry"), depth - 1)
    elif isinstance(kind, str) and (key := _COLLECTIONS.get(kind)):
        for member in json_list(value.get(key), f'the "{key}" of a {kind}'):
            yield from simple_geometries(member, depth - 1)
    else:
        raise InputError(f"its type, {str(kind)[:40]}, is not one of GeoJSON's")


def polygons_of(members: Iterable[Member]) -> list[list["array[float]"]]:
    """The rings of each polygon among simple geometries."""
    parts: list[list[Any]] = []
    for member in members:
        if member["type"] == "Polygon":
            parts.append(_pack(member))
        elif member["type"] == "MultiPolygon":
            parts += _pack(member)
    return without_empties(parts)


def polygons_at_once(geometries: Iterable[object]) -> Outlines | None:
    """The fast path for dicts of polygons with no empty list. None for anything else."""
    members: list[Any] = []
    for each in geometries:
        if type(each) is not dict or (kind := each.get("type")) not in ("Polygon", "MultiPolygon"):
            return None
        members.append([each.get("coordinates")] if kind == "Polygon" else each.get("coordinates"))
    starts = []
    for _ in "parts", "rings", "positions":
        if set(map(type, members)) - {list, tuple} or not all(members):
            return None
        starts.append(starts_of(members))
        members = list(chain.from_iterable(members))
    try:
        return make_outlines(as_pairs(positions(members)), starts[2], starts[1], starts[0])
    except InputError:  # The general path says where it is.
        return None


def read_shapes(features: Sequence[object], *, mixed: bool = False) -> Features:
    """The geometry of `features_in`, as one zone each. With `mixed`, as `outlines_of_any`."""
    geometries = (each.get("geometry") if type(each) is dict else None for each in features)
    if len(features) and (outlines := polygons_at_once(geometries)) is not None:
        return Features(outlines)
    zones: list[list[Any]] = []
    others: dict[int, list[Member]] = {}
    for number, feature in enumerate(features):
        try:
            if not isinstance(feature, _OBJECTS):
                raise InputError("it is not a JSON object")
            members = list(simple_geometries(feature.get("geometry")))
            zones.append(polygons_of(members))
        except InputError as error:
            raise error.at(f"feature {number}") from None
        if members and not zones[-1]:
            others[number] = members
    parts = list(chain.from_iterable(zones))
    rings = joined(list(chain.from_iterable(parts)))
    outlines = make_outlines(*rings, starts_of(parts), starts_of(zones))
    rest = _lines_or_points(others, len(zones)) if mixed or not parts else None
    found = Features(outlines, others=rest, points=lone_points(others, len(zones)))
    return found.mixed() if mixed else found


def _lines_or_points(features: dict[int, list[Member]], count: int) -> Outlines:
    runs: list[array[float]] = []
    numbers: list[int] = []
    for number, members in features.items():
        try:
            runs += _lines_in(members) or points_in(members)
        except InputError as error:
            raise error.at(f"feature {number}") from None
        numbers += [number] * (len(runs) - len(numbers))
    return line_outlines(joined(runs), np.array(numbers, np.int64), count)


def _lines_in(members: list[Member]) -> list["array[float]"]:
    lines: list[array[float]] = []
    for member in members:
        if member["type"].endswith("LineString"):
            own = coordinates_of(member)
            lines += map(positions, [own] if member["type"] == "LineString" else own)
    return list(filter(len, lines))


def points_in(members: list[Member]) -> list["array[float]"]:
    """The x and y of each finite point among simple geometries."""
    flat = array("d", chain.from_iterable(map(_point_positions, members)))
    points = (flat[at : at + 2] for at in range(0, len(flat), 2))
    return [point for point in points if all(map(math.isfinite, point))]


def lone_points(features: dict[int, list[Member]], count: int) -> FloatArray | None:
    """`Features.points`, from the simple geometries of some features, by their numbers."""
    points = np.full((count if features else 0, 2), np.nan)
    for number, (member, *more) in features.items():
        if not more and len(flat := _point_positions(member)) == 2:
            points[number] = flat
    return None if np.isnan(points).all() else points


def _point_positions(member: Member) -> "array[float]":
    """The `positions` of a point or a multipoint. There are none if it is malformed."""
    with contextlib.suppress(InputError):
        if member["type"].endswith("Point"):
            own = member.get("coordinates")
            return positions([own] if member["type"] == "Point" else own)
    return array("d")


def coordinates_of(member: Member) -> Any:
    return json_list(member.get("coordinates"), f'the "coordinates" of a {member["type"]}')


def _pack(member: Member) -> list[Any]:
    """A polygon's `coordinates`, with each ring as its `positions`."""
    if member["type"] == "Polygon":
        return list(map(positions, coordinates_of(member)))
    return [list(map(positions, json_list(part, "a polygon"))) for part in coordinates_of(member)]


def json_list(value: object, name: str) -> Any:
    """The value of a member that must be a list."""
    if not isinstance(value, _LISTS):
        raise InputError(f"{name} must be a list, not {value!r:.60}")
    return value


def positions(line: Any) -> "array[float]":
    """A list of positions as x, y, x, y and so on, without altitudes."""
    if isinstance(line, array):  # As `pack_polygons` and TopoJSON give it.
        return line
    with contextlib.suppress(TypeError, KeyError, OverflowError):
        sizes = set(map(len, line))
        if isinstance(line, _LISTS) and min(sizes, default=2) >= 2:
            pairs = line if sizes == {2} else map(itemgetter(0, 1), line)
            return array("d", list(chain.from_iterable(pairs)))
    try:
        for position in json_list(line, "it"):
            if any(isinstance(value, _LISTS) for value in json_list(position, "a position")):
                raise InputError("it is nested too deeply")
    except InputError as error:
        raise error.at("a ring is not a list of [x, y] pairs") from None
    raise InputError("a ring is not a list of [x, y] pairs of numbers")


def as_pairs(flat: "array[float] | bytes") -> FloatArray:
    return np.frombuffer(flat).reshape(-1, 2)


def joined(lines: list["array[float]"]) -> Rings:
    """The results of `positions`, in one array."""
    return Rings(as_pairs(b"".join(lines)), starts_of(lines) // 2)


def starts_of(runs: Sequence[Sized]) -> IntArray:
    """Where each list would start if they were all joined, and where the last would end."""
    return offsets(np.fromiter(map(len, runs), np.int64, len(runs)))


def without_empties(parts: list[list[Any]]) -> list[list[Any]]:
    return [rings for part in parts if (rings := list(filter(len, part)))]


def named_crss(members: Iterable[object]) -> set[str]:
    """What their `crs` members name. RFC 7946 dropped these, but GDAL and PostGIS write them."""
    found = (each.get("crs") for each in members if isinstance(each, _OBJECTS) and "crs" in each)
    return {_crs_name(crs) for crs in found if crs is not None}


def _crs_name(crs: object) -> str:
    match crs:
        case str(name) | {"properties": {"name": str(name)}} | {"properties": {"urn": str(name)}}:
            return name
        case {"properties": {"code": int(code) | str(code)}}:
            return f"EPSG:{code}"
    raise InputError(
        "its crs is a link or has no name, and a link is never followed: give ", Option("zones_crs")
    )


def only_crs(names: set[str]) -> str | None:
    """The CRS that all the features are in, if any is named."""
    lonlat = {name for name in names if name.upper().endswith((":4326", ":CRS84"))}
    if len(names - lonlat) + bool(lonlat) > 1:
        first, *_, last = sorted(names, key=lambda name: (name in lonlat, name))
        raise InputError(f"it mixes the CRSs {first[:60]} and {last[:60]}: reproject it to one")
    return min(names, default=None)


def refuse_incomplete(document: object) -> None:
    """Refuse a server's reply that says it has only some of the features."""
    match document:
        case {"exceededTransferLimit": True} | {"properties": {"exceededTransferLimit": True}}:
            sign = "exceededTransferLimit"
        case {"numberMatched": int(matched), "numberReturned": int(sent)} if sent < matched:
            sign = f"numberReturned is {sent:,}, and numberMatched {matched:,}"
        case _:
            return
    raise InputError(
        f"it says that the server sent only some of the features ({sign}): download them all, "
        "or delete that member to use these alone"
    )
