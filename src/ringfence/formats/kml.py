"""KML. Its placemarks are read as GeoJSON's features, and its folders as layers.

GDAL's reader drops holes and fields, takes a word for the number 0, and parses the whole file again
for each folder.
"""

import contextlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.parsers import expat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from ringfence.cells.columns import flat_cells, holds_text
from ringfence.cells.geometry.features import WGS84, CrsLike, Features
from ringfence.cells.geometry.geometry_column import decode_points, to_shapes
from ringfence.cells.geometry.wkb import are_plain_points
from ringfence.cells.names import listing
from ringfence.cells.text_buffers import bytes_of
from ringfence.cells.to_text import to_text
from ringfence.coordinates.column_names import added_names, distinct_names
from ringfence.coordinates.resolve import ReadOptions
from ringfence.errors import InputError, InputWarning
from ringfence.formats.atomic import open_output
from ringfence.formats.gdal.drivers import parse_xml, xml_in_utf8
from ringfence.formats.gdal.reader import as_times
from ringfence.formats.input_file import InputFile, refusing
from ringfence.formats.json.documents import Piece, collector_paused
from ringfence.formats.json.feature_layer import FeatureLayer
from ringfence.formats.json.rows import JsonTable
from ringfence.formats.layers import FieldPicker, Kind, Layer
from ringfence.formats.metadata import JsonObject
from ringfence.formats.result import ResultSchema, Writer
from ringfence.formats.source import Source
from ringfence.formats.spool import spool_beside
from ringfence.globe.antimeridian import fold

# A placemark's standard fields, by their tags.
_STANDARD = {
    "name": "Name",
    "description": "description",
    "when": "timestamp",
    "begin": "begin",
    "end": "end",
    "snippet": "snippet",
}
_WRAPPERS = {
    *("ExtendedData", "SchemaData", "TimeStamp", "TimeSpan"),
    *("MultiGeometry", "MultiTrack"),
}
_TIMES = ("timestamp", "begin", "end")
_TYPES = {
    **dict.fromkeys(("int", "short", "ushort"), pa.int32()),
    **dict.fromkeys(("float", "double"), pa.float64()),
    "uint": pa.int64(),
    "bool": pa.bool_(),
}
_NOT_NUMBERS = re.compile(rb"<(?:\w+:)?coordinates>[-+.,\deE\s]*+[^<]")
_SPACED_COMMA = re.compile(r"\s+,\s*|,\s+")

_ROWS_AT_ONCE = 2**13
_TEXT = pa.large_string()
# What XML 1.0 cannot hold in any form.
_STAND_INS = {
    chr(code): "\ufffd" for code in (*range(32), 0xFFFE, 0xFFFF) if chr(code) not in "\t\n\r"
}
# A parser would turn a bare carriage return into a line feed.
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;"}
# Without a style, Google Earth fills a polygon with opaque white.
_STYLE = (
    '<Style id="shape"><LineStyle><color>ff0055e6</color><width>2</width></LineStyle>'
    "<PolyStyle><color>400055e6</color></PolyStyle></Style>"
)

Line = list[list[float]]


class _Placemark(NamedTuple):
    """Its own `data` is text, and `types` has what its schemas declare for that."""

    folder: Element
    standard: dict[str, str]
    data: dict[str, str | None]
    types: dict[str, str]
    geometry: JsonObject | None
    tracks: list[tuple[Line, list[str]]]  # The positions and times of each gx:Track.


@collector_paused()
def kml_layers(file: InputFile) -> list["_KmlLayer"]:
    placemarks = list(_placemarks(_parse(xml_in_utf8(file) or file.on_disk().read_bytes())))
    by_folder = defaultdict(list)
    for number, placemark in enumerate(placemarks):
        by_folder[placemark.folder].append(number)
    layers, copies = [], Counter[str]()
    for folder, numbers in by_folder.items():
        folder.set("title", name := folder.findtext("name", "").strip() or file.stem)
        copies[name] += 1
        name += f" (#{copies[name]})" if copies[name] > 1 else ""
        layers.append(_KmlLayer(file, name, {number: placemarks[number] for number in numbers}))
    return layers


@dataclass
class _KmlLayer(FeatureLayer):
    """The placemarks of some folders, by their places in the file."""

    placemarks: dict[int, _Placemark]

    def holds(self, kind: Kind) -> bool:
        if kind == "track":
            return any(each.tracks for each in self.placemarks.values())
        return super().holds(kind)

    def joined(self, layers: Sequence[Layer]) -> "_KmlLayer | None":
        own = [each for each in layers if isinstance(each, _KmlLayer) and each.file is self.file]
        placemarks = dict(sorted(item for each in own for item in each.placemarks.items()))
        return replace(self, placemarks=placemarks) if len(own) == len(layers) else None

    def rows(self, options: ReadOptions) -> Source:
        if not (options.tracks and self.holds("track")):
            return super().rows(options)
        features, table = list[object](), JsonTable(tracks=True)
        for each in self.placemarks.values():
            lines, times = [line for line, _ in each.tracks], [own for _, own in each.tracks]
            name = {"name": text.strip()} if (text := each.standard.get("Name")) is not None else {}
            geometry = {"type": "MultiLineString", "coordinates": lines}
            features.append({"geometry": geometry, "properties": name | {"times": times}})
        table.add(Piece(features, []))
        return table.source(options)._replace(notes=self.file.notes)

    def features(self, *, crs: CrsLike | None, circles: bool, pick: FieldPicker | None) -> Features:
        features = super().features(crs=crs, circles=circles, pick=pick)
        table = features.attributes
        assert table is not None
        standard = table.column_names[: 1 + len(_STANDARD)]
        unused = [name for name in standard if table[name].null_count == len(table)]
        return features._replace(attributes=table.drop_columns(unused))

    @cached_property
    def collection(self) -> JsonObject:
        """Standard fields and `folder` give way to a file's own of the same name."""
        placemarks = self.placemarks.values()
        own = list(dict.fromkeys(name for each in placemarks for name in each.data))
        wanted = ["id", *_STANDARD.values(), "folder"]
        names = dict(zip(wanted, added_names(own, wanted, prefix="kml:"), strict=True))
        folder = names.pop("folder")
        are_joined = len({each.folder for each in placemarks}) > 1
        features: list[JsonObject] = []
        for each in placemarks:
            fields = {} if features else dict.fromkeys([*names.values(), *own])  # For their order.
            fields |= {names[name]: text for name, text in each.standard.items()} | each.data
            if are_joined:
                fields[folder] = each.folder.get("title")
            features.append({"geometry": each.geometry, "properties": fields})
        return {"features": features, "crs": WGS84}

    def typed(self, fields: pa.Table) -> pa.Table:
        """A field stays text unless it has one declared type, which all its values fit."""
        declared = defaultdict(set)
        for each in self.placemarks.values():
            for name in each.data:
                declared[name].add(each.types.get(name, "string"))
        for at, name in enumerate(fields.column_names):
            text = pc.utf8_trim_whitespace(fields[at])
            text = pc.if_else(pc.equal(text, ""), None, text)
            if name not in declared and name.removeprefix("kml:") in _TIMES:
                fields = fields.set_column(at, name, as_times(text))
            elif len(declared[name]) == 1 and (kind := _TYPES.get(*declared[name])):
                with contextlib.suppress(pa.ArrowInvalid):
                    fields = fields.set_column(at, name, text.cast(kind))
        return fields


def _parse(data: bytes) -> Element:
    """KML's own tags lose their prefixes. Many files never declare `gx`, so expat cannot do it."""
    if junk := _NOT_NUMBERS.search(data):
        line = data.count(b"\n", 0, junk.end()) + 1
        raise InputError(f"line {line} has a coordinate that is not a number")
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parse_xml(parser, [data])
    root = builder.close()
    declared = (name.removeprefix("xmlns:") for name, value in root.items() if "/kml/" in value)
    prefixes = tuple(f"{name}:" for name in ("gx", "kml", *declared))
    for element in root.iter():
        if element.tag.startswith(prefixes):
            element.tag = element.tag.partition(":")[2]
    return root


def _placemarks(root: Element) -> Iterator[_Placemark]:
    schemas = {
        schema.get("id", schema.get("name")): {
            name: field.get("type", "") for field in schema if (name := field.get("name"))
        }
        for schema in root.iter("Schema")
    }
    parents = chain(root.iter("Document"), root.iter("Folder"))
    folders = {each: parent for parent in parents for each in parent.findall("Placemark")}
    for placemark in root.iter("Placemark"):
        standard = {"id": placemark.attrib["id"]} if "id" in placemark.attrib else {}
        types: dict[str, str] = {}
        data: dict[str, str | None] = {}
        parts, tracks = [], []
        children = list(placemark)
        for child in children:  # Those that only hold others add to the list.
            if (tag := child.tag) in _WRAPPERS:
                children += child
                if schema := schemas.get(child.get("schemaUrl", "").rpartition("#")[2]):
                    types, data = types | schema, dict.fromkeys(schema) | data
            elif tag in _STANDARD:
                standard[_STANDARD[tag]] = _text(child)
            elif tag in ("Data", "SimpleData") and (name := child.get("name")):
                value = child.find("value") if tag == "Data" else child
                data[name] = None if value is None else _text(value)
            elif tag in ("Point", "LineString", "LinearRing", "Polygon"):
                parts.append(_shape(child))
            elif tag == "Track":
                tracks.append(_track(child))
        for line, times in tracks:
            parts.append({"type": "LineString", "coordinates": list(filter(None, line))})
            if times:
                standard = {"begin": times[0]} | standard | {"end": times[-1]}
        yield _Placemark(
            folders.get(placemark, root), standard, data, types, _as_one(parts), tracks
        )


def _text(element: Element) -> str:
    """With any markup in it, as a description may have."""
    text = element.text or ""
    for child in element:
        with refusing((RecursionError,), f"a <{element.tag}> is nested too deeply"):
            text += tostring(child, "unicode")
    return text


def _shape(element: Element) -> JsonObject:
    if element.tag == "Polygon":
        sides = *element.findall("outerBoundaryIs"), *element.findall("innerBoundaryIs")
        rings = (_line(ring.text or "") for side in sides for ring in side.iter("coordinates"))
        return {"type": "Polygon", "coordinates": list(map(_closed, rings))}
    line = _line(element.findtext("coordinates", ""))
    if element.tag == "Point":
        return {"type": "Point", "coordinates": line[0] if line else []}
    return {
        "type": "LineString",
        "coordinates": line if element.tag == "LineString" else _closed(line),
    }


def _as_one(parts: list[JsonObject]) -> JsonObject | None:
    if len(parts) < 2:
        return parts[0] if parts else None
    if len(kinds := {part["type"] for part in parts}) > 1:
        return {"type": "GeometryCollection", "geometries": parts}
    return {"type": f"Multi{kinds.pop()}", "coordinates": [part["coordinates"] for part in parts]}


def _closed(ring: Line) -> Line:
    return ring if ring[:1] == ring[-1:] else [*ring, ring[0]]


def _track(track: Element) -> tuple[Line, list[str]]:
    """An empty position stands for a fix that is missing."""
    places = (each.text or "" for each in track.findall("coord"))
    line = [_numbers(text.replace(",", " ").split()) for text in places]
    return line, [(each.text or "").strip() for each in track.findall("when")]


def _line(text: str) -> Line:
    """Spaces part the positions, and commas the numbers of each. Some programs add more of both."""
    line = []
    for word in _SPACED_COMMA.sub(",", text).split():
        numbers = _numbers(word.strip(",").split(","))
        if len(numbers) in (2, 3):
            line.append(numbers)
        elif len(numbers) % 3 == 0 and len(set(numbers[2::3])) == 1:  # All are at one altitude.
            line += (numbers[at : at + 3] for at in range(0, len(numbers), 3))
        else:
            raise InputError(f"it has the position {word[:40]!r}. Put spaces between positions")
    return line


def _numbers(words: list[str]) -> list[float]:
    try:
        return list(map(float, words))
    except ValueError:
        position = ",".join(words)[:40]
        raise InputError(f"it has the position {position!r}, which is not numbers") from None


class KmlWriter(Writer):
    """Writes every digit of every number. GDAL's writers round them, or hold every row.

    The geometry must be in WGS 84, since KML has no other CRS.
    """

    def __init__(self, form: ResultSchema) -> None:
        super().__init__(form)
        self._fields = [at for at in range(len(form.schema)) if at != form.geometry]
        names = _replaced(pa.array(form.schema.names, _TEXT), _STAND_INS).to_pylist()
        # GDAL, and so QGIS, compares names in any letter case.
        self._names = distinct_names([" ".join(name.split()) for name in names], fold=str.lower)
        self._tags = _replaced(pa.array(self._names, _TEXT), _ENTITIES).to_pylist()
        texts = [at for at in self._fields if holds_text(form.schema.field(at).type)]
        self._title = min(texts, key=lambda at: self._names[at].lower() != "name", default=None)

    def save(self, encoded: Iterable[pa.Table], path: Path | None) -> list[InputWarning]:
        altered: dict[str, None] = {}
        # The types come first in the file, and depend on the largest integers.
        tables = spool_beside(path, encoded)
        with open_output(path) as file:
            file.write(self._head(tables).encode())
            for table in tables:
                for batch in table.to_batches(_ROWS_AT_ONCE):
                    file.write(bytes_of(self._placemarks(batch, altered)).data)
            file.write(b"</Document></kml>\n")
        lost = f"XML has no control characters, so those in {listing(list(altered))} became \ufffd."
        return [InputWarning(lost)] if altered else []

    def _head(self, tables: Iterable[pa.Table]) -> str:
        kinds = self.form.schema.types
        largest = {at: 0 for at in self._fields if pa.types.is_integer(kinds[at])}
        for table, at in ((table, at) for table in tables for at in largest):
            ends = pc.min_max(table.column(at)).as_py().values()
            largest[at] = max(largest[at], *(abs(end or 0) for end in ends))
        fields = "".join(
            f'<SimpleField name="{self._tags[at]}" type="{_type(kinds[at], largest.get(at))}"/>\n'
            for at in self._fields
        )
        return (
            '<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2">'
            f'<Document>\n{_STYLE}\n<Schema name="fields" id="fields">\n{fields}</Schema>\n'
        )

    def _placemarks(self, batch: pa.RecordBatch, altered: dict[str, None]) -> pa.Array:
        title: pa.Array | str = ""
        data = []
        for at in self._fields:
            text = to_text(batch.column(at))
            if not (allowed := _replaced(text, _STAND_INS)).equals(text):
                altered[self._names[at]] = None
            text = _replaced(allowed, _ENTITIES)
            data.append(_concat(f'<SimpleData name="{self._tags[at]}">', text, "</SimpleData>"))
            if at == self._title:
                title = _concat("<name>", text, "</name>").fill_null("")
        return _concat(
            "<Placemark>",
            title,
            '<styleUrl>#shape</styleUrl><ExtendedData><SchemaData schemaUrl="#fields">',
            *(cells.fill_null("") for cells in data),
            "</SchemaData></ExtendedData>",
            _geometries(flat_cells(batch.column(self.form.geometry), pa.binary())).fill_null(""),
            "</Placemark>\n",
        )


def _type(kind: pa.DataType, largest: int | None) -> str:
    """KML's integers have 32 bits."""
    if largest is not None:
        return "int" if largest < 2**31 else "string"
    return "double" if pa.types.is_floating(kind) else "bool" if kind == pa.bool_() else "string"


def _geometries(wkb: pa.Array) -> pa.Array:
    if are_plain_points(wkb):
        x, y = decode_points(pa.chunked_array([wkb]))
        east, north = (to_text(pa.array(axis, mask=~np.isfinite(axis))) for axis in (fold(x), y))
        return _concat("<Point><coordinates>", east, ",", north, "</coordinates></Point>")
    return pa.array(map(_shape_xml, shapely.orient_polygons(to_shapes(wkb))), _TEXT)


def _shape_xml(shape: shapely.Geometry | None) -> str:
    if shape is None or shape.is_empty:
        return ""
    if isinstance(shape, shapely.Point):
        return f"<Point>{_coordinates(shape)}</Point>"
    if isinstance(shape, shapely.LineString):
        return f"<LineString><tessellate>1</tessellate>{_coordinates(shape)}</LineString>"
    if isinstance(shape, shapely.Polygon):
        rings = [("outer", shape.exterior), *(("inner", hole) for hole in shape.interiors)]
        boundaries = (
            f"<{side}BoundaryIs><LinearRing>{_coordinates(ring)}</LinearRing></{side}BoundaryIs>"
            for side, ring in rings
        )
        return f"<Polygon>{''.join(boundaries)}</Polygon>"
    parts = list(filter(None, map(_shape_xml, shapely.get_parts(shape))))
    return parts[0] if len(parts) == 1 else f"<MultiGeometry>{''.join(parts)}</MultiGeometry>"


def _coordinates(shape: shapely.Geometry) -> str:
    rows = shapely.get_coordinates(shape, include_z=True).tolist()
    places = (f"{x},{y},{z}" if math.isfinite(z) else f"{x},{y}" for x, y, z in rows)
    return f"<coordinates>{' '.join(places)}</coordinates>"


def _concat(*pieces: str | pa.Array) -> pa.Array:
    """Each row's pieces end to end, or null where any is null."""
    parts = [pa.scalar(each, _TEXT) if isinstance(each, str) else each for each in (*pieces, "")]
    return pc.binary_join_element_wise(*parts)


def _replaced(cells: pa.Array, replacements: dict[str, str]) -> pa.Array:
    """With each text replaced in turn. Most never occur, which one search of the bytes shows."""
    data = bytes_of(cells).tobytes()
    for old, new in replacements.items():
        if old.encode() in data:
            cells = pc.replace_substring(cells, old, new)
    return cells
