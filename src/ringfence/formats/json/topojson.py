"""TopoJSON's objects as GeoJSON's features. Its lines and rings are chains of shared arcs.

A small file can use its arcs over and over, so the vertices are counted before any is laid out.
"""

import contextlib
from array import array
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ringfence.cells.geometry.geojson import as_pairs, joined, json_list, positions
from ringfence.core.arrays import FloatArray
from ringfence.core.outlines import check_limits
from ringfence.core.ragged import offsets
from ringfence.errors import InputError, within
from ringfence.formats.input_file import InputFile
from ringfence.formats.json.documents import collector_paused
from ringfence.formats.json.feature_layer import FeatureLayer
from ringfence.formats.metadata import JsonObject

# How many lists enclose each chain of arcs.
_DEPTHS = {"LineString": 0, "MultiLineString": 1, "Polygon": 1, "MultiPolygon": 2}


@collector_paused()
def topojson_layers(file: InputFile, document: JsonObject) -> list[FeatureLayer]:
    """A layer for each named object."""
    if not isinstance(objects := document.get("objects"), dict):
        raise InputError("its objects are missing")
    topology = _Topology(document)
    return [_Object(file, name, topology, own) for name, own in objects.items()]


@dataclass
class _Object(FeatureLayer):
    topology: "_Topology"
    content: object

    @cached_property
    def collection(self) -> JsonObject:
        match self.content:
            case {"type": "GeometryCollection", **rest}:
                members = json_list(rest.get("geometries"), "its geometries")
            case _:
                members = [self.content]
        return {"features": self.topology.features(members), "crs": self.topology.crs}


class _Topology:
    def __init__(self, document: JsonObject) -> None:
        self.crs, self._transform = document.get("crs"), _transform(document)
        lines = json_list(document.get("arcs"), "its arcs")
        if not all(isinstance(line, list) and line for line in lines):
            raise InputError("an arc is not a list of positions")
        points, starts = joined(list(map(positions, lines)))
        if self._transform is not None:
            # Each position is a whole-number step from the one before it in its arc.
            totals = np.cumsum(points, axis=0)
            points = totals - np.repeat((totals - points)[starts[:-1]], np.diff(starts), axis=0)
        # The link ~i is arc i backwards, and here it is that arc's index too.
        points, sizes = self._placed(points), np.diff(starts)
        flat = array("d", np.concatenate([points, points[::-1]]).tobytes())
        ends = 2 * offsets(np.concatenate([sizes, sizes[::-1]]))
        self._arcs = [flat[start:stop] for start, stop in pairwise(ends.tolist())]
        #: Geometries whose coordinates are still links, and the vertices that those stand for.
        self._waiting: list[JsonObject] = []
        self._vertices = 0

    def features(self, members: list[JsonObject]) -> list[JsonObject]:
        features, self._waiting, self._vertices = [], [], 0
        for number, member in enumerate(members):
            with within(f"feature {number}"):
                geometry = self._geometry(member)
            features.append(member | {"type": "Feature", "geometry": geometry})
        check_limits(vertices=self._vertices)
        for each in self._waiting:
            lines = self._lines(each["coordinates"], _DEPTHS[each["type"]])
            each["coordinates"] = as_pairs(lines).tolist() if isinstance(lines, array) else lines
        return features

    def _geometry(self, member: JsonObject) -> JsonObject | None:
        if not isinstance(member, dict):
            raise InputError("it is not a JSON object")
        kind, coordinates = member.get("type"), member.get("coordinates")
        if kind is None:
            return None
        if kind == "GeometryCollection":
            members = json_list(member.get("geometries"), "its geometries")
            return {"type": kind, "geometries": list(filter(None, map(self._geometry, members)))}
        if kind in ("Point", "MultiPoint"):
            with contextlib.suppress(InputError):  # A point that is unusable stays so.
                given = positions([coordinates] if kind == "Point" else coordinates)
                places = self._placed(as_pairs(given)).tolist()
                coordinates = places[0] if kind == "Point" else places
            return {"type": kind, "coordinates": coordinates}
        if str(kind) not in _DEPTHS:
            raise InputError(f"its type, {str(kind)[:40]}, is not one of TopoJSON's")
        self._vertices += self._size(member.get("arcs"), _DEPTHS[kind])
        self._waiting.append({"type": kind, "coordinates": member["arcs"]})
        return self._waiting[-1]

    def _size(self, arcs: object, depth: int) -> int:
        """Check nested lists of links, and count their edges."""
        links, count = json_list(arcs, "its arcs"), len(self._arcs) // 2
        if depth:
            return sum(self._size(each, depth - 1) for each in links)
        for link in links:
            if type(link) is not int or not -count <= link < count:
                raise InputError(f"it uses arc {str(link)[:40]}, and there are {count}")
        return sum(len(self._arcs[link]) // 2 - 1 for link in links)

    def _lines(self, arcs: object, depth: int) -> "array[float] | list[object]":
        """The same lists, with x, y, x, y and so on in place of each innermost one."""
        links, line = json_list(arcs, "its arcs"), array("d")
        if depth:
            return [self._lines(each, depth - 1) for each in links]
        for link in links:
            line[-2:] = self._arcs[link]  # An arc starts where the one before it ended.
        return line

    def _placed(self, points: FloatArray) -> FloatArray:
        if self._transform is None:
            return points
        scale, translate = self._transform
        return points * scale + translate


def _transform(document: JsonObject) -> FloatArray | None:
    if (transform := document.get("transform")) is None:
        return None
    try:
        return as_pairs(positions([transform["scale"], transform["translate"]]))
    except (InputError, KeyError, TypeError) as error:
        raise InputError("its transform lacks a scale or a translate of two numbers") from error
