"""Zones from TopoJSON, whose rings are chains of shared arcs.

A small file can use its arcs over and over, so the vertices are counted before any is laid out.
"""

from itertools import chain
from typing import Any

import numpy as np

from ringfence.errors import (
    InputError,
)
from ringfence.files.maps.features import Features
from ringfence.files.maps.geojson import (
    NOT_POLYGONS,
    as_pairs,
    attribute_table,
    declared_crs,
    json_list,
    positions,
    starts_of,
    without_empties,
)
from ringfence.geometry.core.arrays import FloatArray, IntArray
from ringfence.geometry.core.outlines import check_limits, make_outlines
from ringfence.geometry.core.ragged import Rings, offsets, spread

Part = list[list[int]]


def topojson_layers(topology: dict[str, Any]) -> dict[str, list[Any]]:
    """The features of each named object."""
    objects = topology.get("objects")
    if not isinstance(objects, dict):
        raise InputError("its objects are missing")
    return {
        name: json_list(each.get("geometries"), "geometries") if _is_collection(each) else [each]
        for name, each in objects.items()
    }


def read_topojson(topology: dict[str, Any], features: list[Any], crs: Any) -> Features:
    """One of `topojson_layers`. A `crs` that is given takes the place of the file's."""
    arcs = _arcs(topology)
    zones: list[list[Part]] = []
    for feature in features:
        try:
            zones.append(_polygons(feature, len(arcs.starts) - 1))
        except InputError as error:
            raise error.at(f"feature {len(zones)}") from None
    parts = list(chain.from_iterable(zones))
    rings = list(chain.from_iterable(parts))
    links = np.fromiter(chain.from_iterable(rings), np.int64)
    outlines = make_outlines(
        *_chained(arcs, links, starts_of(rings)), starts_of(parts), starts_of(zones)
    )
    crs = declared_crs(topology) if crs is None else crs
    return Features(outlines, attribute_table(features), crs)


def has_polygons(geometry: Any) -> bool:
    if _is_collection(geometry):
        return any(map(has_polygons, json_list(geometry.get("geometries"), "geometries")))
    return isinstance(geometry, dict) and geometry.get("type") in ("Polygon", "MultiPolygon")


def _is_collection(geometry: Any) -> bool:
    return isinstance(geometry, dict) and geometry.get("type") == "GeometryCollection"


def _polygons(geometry: Any, arc_count: int) -> list[Part]:
    if not isinstance(geometry, dict):
        raise InputError("it is not a JSON object")
    kind = geometry.get("type")
    if _is_collection(geometry):
        members = json_list(geometry.get("geometries"), "geometries")
        return [part for member in members for part in _polygons(member, arc_count)]
    if kind is None or kind in NOT_POLYGONS:
        return []
    if kind not in ("Polygon", "MultiPolygon"):
        raise InputError(f"its type, {str(kind)[:40]}, is not one of TopoJSON's")
    arcs = json_list(geometry.get("arcs"), "arcs")
    parts = [arcs] if kind == "Polygon" else arcs
    for ring in chain.from_iterable(json_list(part, "arcs") for part in parts):
        for link in json_list(ring, "arcs"):
            if type(link) is not int or not -arc_count <= link < arc_count:
                raise InputError(f"it uses arc {str(link)[:40]}, and there are {arc_count}")
    return without_empties(parts)


def _arcs(topology: dict[str, Any]) -> Rings:
    lines = json_list(topology.get("arcs"), "arcs")
    if not all(isinstance(line, list) and line for line in lines):
        raise InputError("an arc is not a list of positions")
    points, starts = as_pairs(b"".join(map(positions, lines))), starts_of(lines)
    if topology.get("transform") is None:
        return Rings(points, starts)
    scale, translate = _transform(topology["transform"])
    # Each position is a whole-number step from the one before it in its arc.
    totals = np.cumsum(points, axis=0)
    totals -= np.repeat((totals - points)[starts[:-1]], np.diff(starts), axis=0)
    return Rings(totals * scale + translate, starts)


def _transform(transform: Any) -> FloatArray:
    try:
        return as_pairs(positions([transform["scale"], transform["translate"]]))
    except (InputError, KeyError, TypeError) as error:
        raise InputError("its transform lacks a scale or a translate of two numbers") from error


def _chained(arcs: Rings, links: IntArray, ring_links: IntArray) -> Rings:
    """Join arcs into rings. The link `~i` is arc `i` backwards."""
    backwards = links < 0
    arc = np.where(backwards, ~links, links)
    repeats = np.ones(len(links), dtype=np.int64)  # An arc starts where the one before it ended.
    repeats[ring_links[:-1]] = 0
    sizes = arcs.sizes[arc] - repeats
    check_limits(vertices=int(sizes.sum()))
    # Counting up from minus the last row walks an arc backwards.
    firsts = np.where(backwards, 1 - arcs.starts[arc + 1], arcs.starts[arc]) + repeats
    vertices = arcs.vertices.take(np.abs(spread(firsts, sizes)), axis=0)
    return Rings(vertices, offsets(sizes)[ring_links])
