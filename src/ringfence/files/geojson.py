"""Zones from GeoJSON.

GDAL passes over a malformed ring in silence, turns text into dates, fetches a linked CRS, and
cannot tell whether a CRS was declared. So the JSON is read directly.
"""

import contextlib
import json
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from ringfence.earth.rings import Floats, Ints, offsets
from ringfence.errors import InputError
from ringfence.files.features import Features, table_of
from ringfence.geometry.outlines import make_outlines

NOT_POLYGONS = ("Point", "MultiPoint", "LineString", "MultiLineString")


def pack_polygons(member: dict[str, Any]) -> dict[str, Any]:
    """A JSON hook that swaps lists of positions for arrays, which take an eighth of the memory."""
    kind = member.get("type")
    if kind in ("Polygon", "MultiPolygon") and "coordinates" in member:
        with contextlib.suppress(InputError):  # Raised again when the feature's number is known.
            member["coordinates"] = _rings(member) if kind == "Polygon" else _parts(member)
    return member


def read_geojson(documents: list[Any], crs: Any) -> Features:
    """The features of collections, lone features and bare geometries, in order.

    A `crs` that is given takes the place of the file's.
    """
    features = [feature for document in documents for feature in _features(document)]
    zones: list[list[list[Floats]]] = []
    for feature in features:
        try:
            if not isinstance(feature, dict):
                raise InputError("it is not a JSON object")
            zones.append(without_empties(_polygons(feature.get("geometry"))))
        except InputError as error:
            raise InputError(f"feature {len(zones)}: {error}") from error
    crs = declared_crs(documents[0]) if crs is None else crs
    parts = list(chain.from_iterable(zones))
    rings = list(chain.from_iterable(parts))
    vertices = np.concatenate([np.empty((0, 2)), *rings])
    outlines = make_outlines(vertices, starts_of(rings), starts_of(parts), starts_of(zones))
    return Features(outlines, attribute_table(features), crs)


def starts_of(runs: list[Any]) -> Ints:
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


def _polygons(geometry: Any) -> list[list[Floats]]:
    if geometry is None:
        return []
    if not isinstance(geometry, dict):
        raise InputError("its geometry is not a JSON object")
    kind = geometry.get("type")
    if kind == "Polygon":
        return [_rings(geometry)]
    if kind == "MultiPolygon":
        return _parts(geometry)
    if kind == "GeometryCollection":
        members = json_list(geometry.get("geometries"), "geometries")
        return [part for member in members for part in _polygons(member)]
    if kind in NOT_POLYGONS:
        return []
    raise InputError(f"its type, {str(kind)[:40]}, is not one of GeoJSON's")


def _parts(geometry: dict[str, Any]) -> list[list[Floats]]:
    parts = json_list(geometry.get("coordinates"), "coordinates")
    return [[positions(ring) for ring in json_list(part, "polygons")] for part in parts]


def _rings(geometry: dict[str, Any]) -> list[Floats]:
    return [positions(ring) for ring in json_list(geometry.get("coordinates"), "coordinates")]


def json_list(value: Any, name: str) -> list[Any]:
    """The value of a member that must be a list."""
    if not isinstance(value, list):
        raise InputError(f"its {name} are missing or are not a list")
    return value


def positions(line: Any) -> Floats:
    """A list of positions as an (n, 2) array, without altitudes."""
    if isinstance(line, np.ndarray):
        return line
    if line == []:
        return np.empty((0, 2))
    with contextlib.suppress(ValueError, TypeError, KeyError):
        array = np.array([position[:2] for position in line])
        if array.shape[1:] == (2,) and array.dtype.kind in "fi":
            return array.astype(np.float64, copy=False)
    raise InputError("a ring is not a list of [x, y] pairs of numbers")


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
        "its crs is a link or has no name, and a link is never followed: give --zones-crs"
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
    return json.dumps(value, ensure_ascii=False, default=np.ndarray.tolist)
