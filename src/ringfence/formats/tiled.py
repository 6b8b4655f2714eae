"""The objects of a map from the Tiled level editor, as zones in its pixels.

A map in XML (.tmx) is first put in the form that it would have in JSON (.tmj).
"""

import cmath
import contextlib
import json
import math
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from typing import NamedTuple, TypeGuard
from xml.etree import ElementTree

import numpy as np

from ringfence.cells.geometry.features import Features
from ringfence.cells.names import listing
from ringfence.coordinates.crs import CrsLike
from ringfence.coordinates.resolve import ReadOptions
from ringfence.core.arrays import FloatArray
from ringfence.core.lines import AREA, EMPTY, LINE, POINT
from ringfence.errors import InputError, Note, Option, counted
from ringfence.formats.input_file import InputFile, refusing
from ringfence.formats.layers import FieldPicker, Kind, Layer
from ringfence.formats.metadata import JsonObject
from ringfence.formats.source import Source
from ringfence.shapes.zone_tables import read_geojson

_NUMBERS = ("x", "y", "width", "height", "rotation", "offsetx", "offsety")
_LEFT_OUT = {
    AREA: "with no area, such as points, lines, text and tiles",
    LINE: "with no length, such as points, text and tiles",
    POINT: "with no shape, such as text and tiles",
}
_ROUND_SIDES = 64
_BOX = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)
# Four quarters of a circle, each with both its ends, so that a capsule can pull them apart.
_QUARTERS = np.arange(4).repeat(_ROUND_SIDES // 4 + 1)
_ANGLES = (np.arange(len(_QUARTERS)) - _QUARTERS) * (2 * np.pi / _ROUND_SIDES)
_RIM = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]).round(15)
_RIM_CORNERS = _BOX[(_QUARTERS + 2) % 4] * 2 - 1


class _Placed(NamedTuple):
    """An object, the names of its groups and layer, and how far those are offset."""

    item: JsonObject
    layers: tuple[str, ...]
    offset: tuple[float, float]


def is_tiled(document: object) -> TypeGuard[JsonObject]:
    match document:
        case {"layers": list(), "type": "map"} | {"layers": list(), "tilewidth": _}:
            return True
    return False


def read_tiled(document: JsonObject, layer: str | None) -> Features:
    """The polygons, rectangles, ellipses and capsules of every object layer, or of those in the
    layer or group of this name. Where there are none, the polylines, or else the points."""
    with _damage_named():
        placed = _chosen(list(_objects(document["layers"], (), (0, 0))), layer)
        dimension = max([POINT, *(_dimension(each.item) for each in placed)])
        shapes = [each for each in placed if _dimension(each.item) == dimension]
        features = read_geojson([list(map(_feature, shapes))])._replace(is_planar=True)
    if skipped := len(placed) - len(shapes):
        note = Note(f"Left out {counted(skipped, 'object')} {_LEFT_OUT[dimension]}.")
        features = features.noting(note)
    if (view := document.get("orientation")) in ("isometric", "oblique"):
        features = features.noting(
            Note(f"The zones are in the map's own axes, not its {view} view.")
        )
    return features


def _damage_named() -> contextlib.AbstractContextManager[None]:
    faults = AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError
    return refusing(faults, "it is a Tiled map, but a layer or object is damaged")


def _objects(
    layers: list[JsonObject], names: tuple[str, ...], offset: tuple[float, float]
) -> Iterator[_Placed]:
    for layer in layers:
        within = (*names, layer.get("name", ""))
        moved = offset[0] + layer.get("offsetx", 0), offset[1] + layer.get("offsety", 0)
        yield from (_Placed(item, within, moved) for item in layer.get("objects", ()))
        yield from _objects(layer.get("layers", ()), within, moved)


def _chosen(placed: list[_Placed], layer: str | None) -> list[_Placed]:
    chosen = [each for each in placed if layer is None or layer in each.layers]
    if placed and not chosen:
        names = list(dict.fromkeys(chain.from_iterable(each.layers for each in placed)))
        raise InputError(f"it has no layer {layer!r} with objects. Those are {listing(names)}")
    return chosen


def _dimension(item: JsonObject) -> int:
    for key, dimension in ("gid", EMPTY), ("text", EMPTY), ("point", POINT), ("polyline", LINE):
        if item.get(key):
            return dimension
    if "template" in item and "polygon" not in item:
        raise InputError(
            f"object {item.get('id')} has its shape in the template {item['template']!r}: export "
            'the map with "Detach templates" on, or choose another layer with ',
            Option("layer"),
        )
    return AREA if item.get("polygon") or item.get("width") or item.get("height") else EMPTY


def _feature(placed: _Placed) -> JsonObject:
    """An object turns about its own x, y: clockwise on the screen, where y is down."""
    item = placed.item
    quarters, rest = divmod(item.get("rotation", 0), 90)  # So that quarter turns are exact.
    turn = 1j ** (quarters % 4) * cmath.rect(1, math.radians(rest))
    origin = complex(item["x"], item["y"]) + complex(*placed.offset)
    corners = (complex(x, y) * turn + origin for x, y in _ring(item).tolist())
    line = [[corner.real, corner.imag] for corner in corners]
    kind, coordinates = {
        POINT: ("Point", line[0]),
        LINE: ("LineString", line),
        AREA: ("Polygon", [line]),
    }[_dimension(item)]
    return {"geometry": {"type": kind, "coordinates": coordinates}, "properties": _fields(placed)}


def _ring(item: JsonObject) -> FloatArray:
    if item.get("point"):
        return _BOX[:1]
    if corners := item.get("polygon") or item.get("polyline"):
        return np.array(list(map(itemgetter("x", "y"), corners)), float)
    size = np.array([item.get("width", 0), item.get("height", 0)], float)
    if not (item.get("ellipse") or item.get("capsule")):
        return _BOX * size
    radii = size / 2 if item.get("ellipse") else size.min() / 2
    ring = size / 2 + _RIM_CORNERS * (size / 2 - radii) + _RIM * radii
    return ring[(ring != np.roll(ring, -1, axis=0)).any(axis=1)]


def _fields(placed: _Placed) -> JsonObject:
    item, custom = placed.item, placed.item.get("properties") or {}
    if isinstance(custom, list):  # Before Tiled 1.2 they were an object.
        custom = {each["name"]: each.get("value") for each in custom}
    own = {
        "name": item.get("name", ""),
        "id": item.get("id"),
        "type": item.get("type") or item.get("class", ""),
        "layer": placed.layers[-1],
    }
    return own | {f"property_{key}" if key in own else key: custom[key] for key in custom}


def tmx_layers(file: InputFile) -> list[Layer]:
    return [_TmxLayer(file, file.stem)]


class _TmxLayer(Layer):
    """A whole map. Its `part` is one of Tiled's layers or groups."""

    has_parts = True

    def holds(self, kind: Kind) -> bool:
        return kind == "polygon"

    def rows(self, options: ReadOptions) -> Source:
        raise InputError("a Tiled map is read only as zones. POINTS comes before ZONES")

    def features(self, *, crs: CrsLike | None, circles: bool, pick: FieldPicker | None) -> Features:
        with refusing((ElementTree.ParseError,), "it is cut off or damaged"):
            root = ElementTree.parse(self.file.on_disk()).getroot()
        with _damage_named():
            return read_tiled(_as_json(root), self.part)


def _as_json(element: ElementTree.Element) -> JsonObject:
    """A map, a group, a layer of objects or an object."""
    own: JsonObject = {"layers": [], "objects": []}
    for key, text in element.items():
        own[key] = float(text) if key in _NUMBERS else int(text) if key == "id" else text
    for child in element:
        if child.tag in ("group", "objectgroup", "object"):
            own["objects" if child.tag == "object" else "layers"].append(_as_json(child))
        elif child.tag in ("polygon", "polyline"):
            pairs = (pair.split(",") for pair in child.attrib["points"].split())
            own[child.tag] = [{"x": float(x), "y": float(y)} for x, y in pairs]
        elif child.tag == "properties":
            own["properties"] = {each.attrib["name"]: _value(each) for each in child}
        else:
            own[child.tag] = True  # Such as <ellipse/>.
    return own


def _value(custom: ElementTree.Element) -> object:
    kind, text = custom.get("type"), custom.get("value", custom.text or "")
    if kind == "class":
        return {each.attrib["name"]: _value(each) for each in custom.iterfind("properties/*")}
    return json.loads(text) if kind in ("int", "float", "bool", "object") else text
