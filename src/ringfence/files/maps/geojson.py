"""Zones from GeoJSON.

GDAL passes over a malformed ring in silence, turns text into dates, fetches a linked CRS, and
cannot tell whether a CRS was declared. So the JSON is read directly.
"""

import contextlib
import json
from array import array
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from ringfence.errors import (
    InputError,
    Option,
)
from ringfence.files.maps.features import Features, table_of
from ringfence.geometry.core.arrays import FloatArray, IntArray
from ringfence.geometry.core.outlines import make_outlines
from ringfence.geometry.core.ragged import offsets

NOT_POLYGONS = ("Point", "MultiPoint", "LineString", "MultiLineString")


class _Packed(list[Any]):
    """A polygon's `coordinates`, with each ring as one array of x, y, x, y and so on."""


def pack_polygons(member: dict[str, Any]) -> dict[str, Any]:
    """A JSON hook that packs each polygon as it is parsed, into an eighth of the memory."""
    if "coordinates" in member and member.get("type") in ("Polygon", "MultiPolygon"):
        try:
            member["coordinates"] = _pack(member)
        except InputError:  # Raised again when the feature's number is known.
            return member
    return member


def read_geojson(documents: list[Any], crs: Any) -> Features:
    """The features of collections, lone features and bare geometries, in order.

    A `crs` that is given takes the place of the file's.
    """
    features = [feature for document in documents for feature in _features(document)]
    zones: list[list[Any]] = []
    for feature in features:
        try:
            if not isinstance(feature, dict):
                raise InputError("it is not a JSON object")
            zones.append(without_empties(_polygons(feature.get("geometry"))))
        except InputError as error:
            raise error.at(f"feature {len(zones)}") from None
    crs = declared_crs(documents[0]) if crs is None else crs
    parts = list(chain.from_iterable(zones))
    rings = list(chain.from_iterable(parts))
    vertices = as_pairs(b"".join(rings))
    outlines = make_outlines(vertices, starts_of(rings) // 2, starts_of(parts), starts_of(zones))
    return Features(outlines, attribute_table(features), crs)


def starts_of(runs: list[Any]) -> IntArray:
    """Where each list would start if they were all joined, and where the last would end."""
    return offsets(np.fromiter(map(len, runs), np.int64, len(runs)))


def without_empties(parts: list[list[Any]]) -> list[list[Any]]:
    return [rings for part in parts if (rings := list(filter(len, part)))]


def _features(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        raise InputError("it is JSON but not GeoJSON, which is an object with a type")
    if "features" in document or document.get("type") == "FeatureCollection":
        members = json_list(document.get("features"), "features")
        return [_as_feature(member) if isinstance(member, dict) else member for member in members]
    return [_as_feature(document)]


def _as_feature(member: dict[str, Any]) -> dict[str, Any]:
    is_feature = "geometry" in member or member.get("type") == "Feature"
    return member if is_feature else {**member, "geometry": member}


def _polygons(geometry: Any) -> list[Any]:
    if geometry is None:
        return []
    if not isinstance(geometry, dict):
        raise InputError("its geometry is not a JSON object")
    kind = geometry.get("type")
    if kind == "Polygon":
        return [_pack(geometry)]
    if kind == "MultiPolygon":
        return _pack(geometry)
    if kind == "GeometryCollection":
        members = json_list(geometry.get("geometries"), "geometries")
        return [part for member in members for part in _polygons(member)]
    if kind in NOT_POLYGONS:
        return []
    raise InputError(f"its type, {str(kind)[:40]}, is not one of GeoJSON's")


def _pack(geometry: dict[str, Any]) -> _Packed:
    members = json_list(geometry.get("coordinates"), "coordinates")
    if isinstance(members, _Packed):
        return members
    if geometry["type"] == "Polygon":
        return _Packed(map(positions, members))
    return _Packed(list(map(positions, json_list(part, "polygons"))) for part in members)


def json_list(value: Any, name: str) -> list[Any]:
    """The value of a member that must be a list."""
    if not isinstance(value, list):
        raise InputError(f"its {name} are missing or are not a list")
    return value


def positions(line: Any) -> "array[float]":
    """A list of positions as x, y, x, y and so on, without altitudes."""
    try:
        sizes = set(map(len, line))
        if isinstance(line, list) and min(sizes, default=2) >= 2:
            pairs = line if sizes == {2} else map(itemgetter(0, 1), line)
            return array("d", list(chain.from_iterable(pairs)))
    except (TypeError, KeyError, OverflowError):
        pass
    raise InputError("a ring is not a list of [x, y] pairs of numbers")


def as_pairs(flat: "array[float] | bytes") -> FloatArray:
    return np.frombuffer(flat).reshape(-1, 2)


def declared_crs(document: dict[str, Any]) -> str | None:
    """The CRS that a `crs` member names. RFC 7946 dropped the member, but GDAL still writes it."""
    match document.get("crs"):
        case None:
            return None
        case str(name) | {"properties": {"name": str(name)}} | {"properties": {"urn": str(name)}}:
            return name
        case {"properties": {"code": int(code) | str(code)}}:
            return f"EPSG:{code}"
    raise InputError(
        "its crs is a link or has no name, and a link is never followed: give ", Option("zones_crs")
    )


def attribute_table(features: list[dict[str, Any]]) -> pa.Table:
    """The features' properties, led by their `id` if they have one and no property of that name."""
    rows = [feature.get("properties") or {} for feature in features]
    for number, row in enumerate(rows):
        if not isinstance(row, dict):
            raise InputError(f"feature {number}: its properties are not a JSON object")
    names = dict.fromkeys(name for row in rows for name in row)
    ids = [feature.get("id") for feature in features]
    try:
        arrays = {"id": _column(ids)} if "id" not in names and ids.count(None) < len(ids) else {}
        arrays |= {name: _column([row.get(name) for row in rows]) for name in names}
        return table_of(arrays, len(rows))
    except UnicodeEncodeError as error:
        raise InputError(f"the text {error.object[:40]!r} is not valid Unicode") from error


def _column(values: list[Any]) -> pa.Array:
    """Numbers or booleans where one type holds them all unchanged, and otherwise text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return pa.array(values, pa.string())
    if kinds == {bool} or kinds <= {int, float}:
        with contextlib.suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(values)
    return pa.array([_text(value) for value in values], pa.string())


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=lambda ring: as_pairs(ring).tolist())
