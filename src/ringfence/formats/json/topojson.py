"""Zones from TopoJSON, whose rings are chains of shared arcs.

A small file can use its arcs over and over, so the vertices are counted before any is laid out.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from ringfence.cells.geometry.features import Features
from ringfence.cells.geometry.geojson import (
    SIMPLE_TYPES,
    as_pairs,
    joined,
    json_list,
    lone_points,
    named_crss,
    only_crs,
    points_in,
    positions,
    starts_of,
    without_empties,
)
from ringfence.cells.properties import attribute_table
from ringfence.core.arrays import FloatArray
from ringfence.core.lines import filled_in, line_outlines
from ringfence.core.outlines import check_limits, make_outlines
from ringfence.core.ragged import Rings, offsets, owners, spread
from ringfence.errors import InputError, within

Part = list[list[int]]


def topojson_layers(topology: dict[str, Any]) -> dict[str, list[Any]]:
    """The features of each named object."""
    objects = topology.get("objects")
    if not isinstance(objects, dict):
        raise InputError("its objects are missing")
    return {
        name: json_list(each.get("geometries"), "its geometries")
        if _is_collection(each)
        else [each]
        for name, each in objects.items()
    }


def read_topojson(topology: dict[str, Any], features: list[Any], crs: Any) -> Features:
    """One of `topojson_layers`. A `crs` that is given takes the place of the file's."""
    arcs = _arcs(topology)
    members, zones, lines = {}, [], []
    for number, feature in enumerate(features):
        try:
            members[number] = own = list(_simple_geometries(feature))
            zones.append(without_empties(_arc_lists(own, "Polygon", len(arcs.starts) - 1)))
        except InputError as error:
            raise error.at(f"feature {number}") from None
    parts = list(chain.from_iterable(zones))
    rings = _chained(arcs, list(chain.from_iterable(parts)))
    result = Features(
        make_outlines(*rings, starts_of(parts), starts_of(zones)),
        attribute_table(features),
        only_crs(named_crss([topology])) if crs is None else crs,
        points=_points(topology, {at: own for at, own in members.items() if own}, len(zones)),
    )
    if parts:
        return result
    for number, own in members.items():
        with within(f"feature {number}"):
            found = _arc_lists(own, "LineString", len(arcs.starts) - 1)
        lines.append(list(filter(len, chain.from_iterable(found))))
    paths = _chained(arcs, list(chain.from_iterable(lines)))
    points = list(map(points_in, members.values()))
    vertices, starts = joined(list(chain.from_iterable(points)))
    spots = Rings(_placed(topology, vertices), starts)
    others = filled_in(
        line_outlines(paths, owners(starts_of(lines)), len(zones)),
        line_outlines(spots, owners(starts_of(points)), len(zones)),
    )
    return result._replace(others=others)


def _is_collection(geometry: Any) -> bool:
    return isinstance(geometry, dict) and geometry.get("type") == "GeometryCollection"


def _simple_geometries(geometry: Any) -> Iterator[Any]:
    if not isinstance(geometry, dict):
        raise InputError("it is not a JSON object")
    if _is_collection(geometry):
        for member in json_list(geometry.get("geometries"), "its geometries"):
            yield from _simple_geometries(member)
    elif (kind := geometry.get("type")) in SIMPLE_TYPES:
        yield geometry
    elif kind is not None:
        raise InputError(f"its type, {str(kind)[:40]}, is not one of TopoJSON's")


def _arc_lists(members: list[Any], kind: str, arc_count: int) -> list[Part]:
    """The rings of each "Polygon", or each "LineString" as if it were one's only ring."""
    parts: list[Part] = []
    for member in members:
        if member["type"].endswith(kind):
            arcs = json_list(member.get("arcs"), "its arcs")
            own = [arcs] if member["type"] == kind else arcs
            parts += own if kind == "Polygon" else [own]
    for ring in chain.from_iterable(json_list(part, "its arcs") for part in parts):
        for link in json_list(ring, "its arcs"):
            if type(link) is not int or not -arc_count <= link < arc_count:
                raise InputError(f"it uses arc {str(link)[:40]}, and there are {arc_count}")
    return parts


def _points(topology: dict[str, Any], members: dict[int, Any], count: int) -> FloatArray | None:
    points = lone_points(members, count)
    return None if points is None else _placed(topology, points)


def _placed(topology: dict[str, Any], points: FloatArray) -> FloatArray:
    if topology.get("transform") is None:
        return points
    scale, translate = _transform(topology["transform"])
    return points * scale + translate


def _arcs(topology: dict[str, Any]) -> Rings:
    lines = json_list(topology.get("arcs"), "its arcs")
    if not all(isinstance(line, list) and line for line in lines):
        raise InputError("an arc is not a list of positions")
    points, starts = joined(list(map(positions, lines)))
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


def _chained(arcs: Rings, rings: Part) -> Rings:
    """Join arcs into rings. The link `~i` is arc `i` backwards."""
    links, ring_links = np.fromiter(chain.from_iterable(rings), np.int64), starts_of(rings)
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
