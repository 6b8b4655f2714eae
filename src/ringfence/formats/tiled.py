"""The objects of a map from the Tiled level editor, as zones in its pixels.

A map in XML (.tmx) is first put in the form that it would have in JSON (.tmj).
"""

import contextlib
import json
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from ringfence.cells.geometry.features import Features
from ringfence.cells.names import listing
from ringfence.cells.properties import attribute_table
from ringfence.coordinates.crs import CrsLike
from ringfence.coordinates.resolve import ReadOptions
from ringfence.core.arrays import FloatArray
from ringfence.core.lines import AREA, EMPTY, LINE, POINT, emptied, line_outlines
from ringfence.core.ragged import Rings, offsets, owners
from ringfence.errors import InputError, Note, Option, counted
from ringfence.formats.input_file import InputFile
from ringfence.formats.layers import FieldPicker, Kind, Layer
from ringfence.formats.source import Source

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

    item: dict[str, Any]
    layers: tuple[str, ...]
    offset: tuple[float, float]


def is_tiled(document: Any) -> bool:
    is_map = isinstance(document, dict) and isinstance(document.get("layers"), list)
    return is_map and (document.get("type") == "map" or "tilewidth" in document)


def read_tiled(document: dict[str, Any], layer: str | None) -> Features:
    """The polygons, rectangles, ellipses and capsules of every object layer, or of those in the
    layer or group of this name. Where there are none, the polylines, or else the points."""
    with _damage_named():
        placed = _chosen(list(_objects(document["layers"], (), (0, 0))), layer)
        dimension = max([POINT, *(_dimension(each.item) for each in placed)])
        shapes = [each for each in placed if _dimension(each.item) == dimension]
        fields = attribute_table([{"properties": _fields(each)} for each in shapes])
        rings = _rings(shapes)
    if dimension == AREA:
        features = Features(rings.as_zones(), fields, is_planar=True)
    else:
        lines = line_outlines(rings, np.arange(len(shapes)), len(shapes))
        nothing = emptied(lines, np.zeros(len(shapes), bool))
        points = rings.vertices if dimension == POINT and shapes else None
        features = Features(nothing, fields, others=lines, points=points, is_planar=True)
    if skipped := len(placed) - len(shapes):
        note = Note(f"Left out {counted(skipped, 'object')} {_LEFT_OUT[dimension]}.")
        features = features.noting(note)
    if (view := document.get("orientation")) in ("isometric", "oblique"):
        features = features.noting(
            Note(f"The zones are in the map's own axes, not its {view} view.")
        )
    return features


@contextlib.contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        AttributeError,
        KeyError,
        TypeError,
        ValueError,
        OverflowError,
        RecursionError,
    ) as error:
        raise InputError(f"it is a Tiled map, but a layer or object is damaged: {error}") from None


def _objects(
    layers: list[Any], names: tuple[str, ...], offset: tuple[float, float]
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


def _dimension(item: dict[str, Any]) -> int:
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


@np.errstate(invalid="ignore")  # The check of the outlines names what is not finite.
def _rings(shapes: list[_Placed]) -> Rings:
    """Each object turns about its own x, y: clockwise on the screen, where y is down."""
    local = [_ring(each.item) for each in shapes]
    starts = offsets(list(map(len, local)))
    poses = [(each.item["x"], each.item["y"], each.item.get("rotation", 0)) for each in shapes]
    x, y, degrees = np.array(poses, float).reshape(-1, 3).T
    origins = x + 1j * y + np.array([complex(*each.offset) for each in shapes])
    quarters, rest = np.divmod(degrees, 90)  # So that quarter turns are exact.
    turns = 1j ** (quarters % 4) * np.exp(1j * np.radians(rest))
    points, shape = np.concatenate([_BOX[:0], *local]).view(complex)[:, 0], owners(starts)
    return Rings((points * turns[shape] + origins[shape]).view(float).reshape(-1, 2), starts)


def _ring(item: dict[str, Any]) -> FloatArray:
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


def _fields(placed: _Placed) -> dict[str, Any]:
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
        try:
            root = ElementTree.parse(self.file.on_disk()).getroot()
        except ElementTree.ParseError as error:
            raise InputError(f"it is cut off or damaged ({error})") from error
        with _damage_named():
            return read_tiled(_as_json(root), self.part)


def _as_json(element: ElementTree.Element) -> dict[str, Any]:
    """A map, a group, a layer of objects or an object."""
    own: dict[str, Any] = {"layers": [], "objects": []}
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
