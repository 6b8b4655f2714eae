"""KML. Its folders are read as layers, each alone or several as one."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from ringfence.cells.columns import flat_cells, holds_text
from ringfence.cells.geometry.features import Features
from ringfence.cells.geometry.geometry_column import decode_points, to_shapes
from ringfence.cells.geometry.wkb import are_plain_points
from ringfence.cells.names import listing
from ringfence.cells.text_buffers import bytes_of
from ringfence.cells.to_text import to_text
from ringfence.coordinates.column_names import added_names, distinct_names
from ringfence.coordinates.crs import CrsLike
from ringfence.coordinates.resolve import ReadOptions
from ringfence.core.arrays import FloatArray, ObjectArray
from ringfence.core.ragged import offsets
from ringfence.errors import InputError, InputWarning
from ringfence.formats.atomic import open_output
from ringfence.formats.gdal.drivers import parse_xml, xml_in_utf8
from ringfence.formats.gdal.reader import GdalLayer, OpenLayer
from ringfence.formats.gdal.safety import KML_FIELDS, KML_STYLE, calling_gdal, vet_kml
from ringfence.formats.input_file import InputFile
from ringfence.formats.json.rows import JsonTable
from ringfence.formats.layers import FieldPicker, Kind, Layer
from ringfence.formats.result import ResultSchema, Writer
from ringfence.formats.source import Source
from ringfence.formats.spool import spool_beside
from ringfence.formats.timed_lines import KmlTracks
from ringfence.globe.antimeridian import fold

_KINDS = {"Polygon": "polygon", "LineString": "line", "LinearRing": "line", "Point": "point"}
_TRACKS = ("gx:Track", "Track")
_HOLES = re.compile(rb"<innerBoundaryIs\b[^>]*>.*?(?:</innerBoundaryIs>|\Z)", re.DOTALL)
_NEXT_RING = re.compile(rb"(?<=</LinearRing>)(?=\s*<LinearRing)")
_NOT_NUMBERS = re.compile(rb"<coordinates>[-+.,\deE\s]*+[^<]")
_AS_UNTYPED_DATA = {
    rb"</?SchemaData\b[^>]*>|<SimpleData\b[^>]*/>": b"",
    rb"<SimpleData\b([^>]*)>": rb"<Data\1><value>",
    rb"</SimpleData\s*>": b"</value></Data>",
}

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


class Folder:
    """A folder or document, with the geometry and fields of the placemarks directly within it."""

    def __init__(self) -> None:
        self.name = ""
        self.kinds: set[str] = set()
        self.fields: dict[str, str] = {}  # The type of each.


class Placemark(NamedTuple):
    folder: Folder
    start: int
    end: int


class Kml:
    """Where the placemarks of a file in UTF-8 are, and the fields that its schemas declare.

    GDAL makes a layer of each folder, and parses the whole file again to open every one. So it is
    given a `flattened` copy.
    """

    def __init__(self, data: bytes) -> None:
        if junk := _NOT_NUMBERS.search(data):
            line = data.count(b"\n", 0, junk.end()) + 1
            raise InputError(f"line {line} has a coordinate that is not a number")
        self.placemarks: list[Placemark] = []
        self._data = data
        self._schemas: dict[str, dict[str, str]] = {}
        self._schema: dict[str, str] = {}
        self._open: list[str] = []
        self._folders = [Folder()]
        self._start = 0
        self._parser = parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._enter, self._leave
        parse_xml(parser, [data])

    def flattened(self, placemarks: Sequence[Placemark]) -> bytes:
        """A file of one layer, with these placemarks."""
        body = b"\n".join(self._data[each.start : each.end] for each in placemarks)
        # GDAL reads only one schema, one form of data, and the last hole of an inner boundary.
        for pattern, untyped in _AS_UNTYPED_DATA.items():
            body = re.sub(pattern, untyped, body)
        apart = b"</innerBoundaryIs><innerBoundaryIs>"
        body = _HOLES.sub(lambda holes: _NEXT_RING.sub(apart, holes[0]), body)
        types: dict[str, str] = {}
        for folder in dict.fromkeys(each.folder for each in placemarks):
            _add_fields(types, folder.fields)
        fields = "".join(
            f'<SimpleField name="{escape(name)}" type="{escape(kind)}"/>'
            for name, kind in types.items()
        )
        start = '<kml xmlns="http://www.opengis.net/kml/2.2"><Document><name>all</name>'
        schema = f'<Schema name="fields" id="fields">{fields}</Schema>'
        return (start + schema).encode() + body + b"</Document></kml>"

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in _KINDS and "Placemark" in self._open:
            self._folders[-1].kinds.add(_KINDS[tag])
        elif tag in _TRACKS:
            self._folders[-1].kinds |= {"line", "track"}
        elif tag == "Placemark":
            self._start = self._parser.CurrentByteIndex
        elif tag in ("Folder", "Document"):
            self._folders.append(Folder())
        elif tag == "name" and self._open[-1:] in (["Folder"], ["Document"]):
            self._parser.CharacterDataHandler = self._name
        elif attributes:
            self._note_fields(tag, attributes)
        self._open.append(tag)

    def _note_fields(self, tag: str, attributes: dict[str, str]) -> None:
        name, fields = attributes.get("name"), self._folders[-1].fields
        if tag == "Schema":
            self._schema = self._schemas[attributes.get("id", name or "")] = {}
        elif tag == "SimpleField" and name:
            self._schema[name] = attributes.get("type", "string")
        elif tag == "SchemaData":
            _add_fields(fields, self._schemas.get(attributes.get("schemaUrl", "").lstrip("#"), {}))
        elif tag in ("Data", "SimpleData") and name and "Placemark" in self._open:
            fields[name] = fields.get(name, "string") if tag == "SimpleData" else "string"

    def _name(self, text: str) -> None:
        self._folders[-1].name += text

    def _leave(self, tag: str) -> None:
        self._open.pop()
        if tag == "name":
            self._parser.CharacterDataHandler = None
        elif tag == "Placemark":
            end = self._parser.CurrentByteIndex
            if self._data.startswith(b"</Placemark", end):  # Not so after <Placemark/>.
                end = self._data.index(b">", end) + 1
            self.placemarks.append(Placemark(self._folders[-1], self._start, end))
        elif tag in ("Folder", "Document"):
            self._folders.pop()


def _add_fields(fields: dict[str, str], more: dict[str, str]) -> None:
    for name, kind in more.items():
        fields[name] = kind if fields.get(name, kind) == kind else "string"


def kml_layers(file: InputFile) -> list["KmlLayer"]:
    import pyogrio

    if "LIBKML" not in pyogrio.list_drivers():
        raise InputError(
            "this GDAL has no LIBKML driver, and would drop KML's fields: "
            "install that driver, or pyogrio from PyPI"
        )
    kml = Kml(xml_in_utf8(file) or file.on_disk().read_bytes())
    path = file.scratch() / "all.kml"
    layers, copies = [], dict[str, int]()
    for folder in dict.fromkeys(placemark.folder for placemark in kml.placemarks):
        name = folder.name.strip() or file.stem
        copies[name] = copies.get(name, 0) + 1
        distinct = name if copies[name] == 1 else f"{name} (#{copies[name]})"
        layers.append(KmlLayer(file, distinct, path, kml=kml, folders={folder: name}))
    return layers


@dataclass(kw_only=True)
class KmlLayer(GdalLayer):
    """Some folders, each with its name. Several add the field `folder`."""

    kml: Kml
    folders: dict[Folder, str]

    def holds(self, kind: Kind) -> bool:
        return any(kind in folder.kinds for folder in self.folders)

    def is_empty(self) -> bool:
        return False

    def joined(self, layers: Sequence[Layer]) -> "KmlLayer | None":
        own = [each for each in layers if isinstance(each, KmlLayer) and each.kml is self.kml]
        folders = {folder: name for each in own for folder, name in each.folders.items()}
        return replace(self, folders=folders) if len(own) == len(layers) else None

    def rows(self, options: ReadOptions) -> Source:
        if not (options.tracks and self.holds("track")):
            return super().rows(options)
        tracks, table = KmlTracks(), JsonTable()
        parse_xml(tracks.parser, [self.kml.flattened(self._placemarks())])
        table.add_features(tracks.fixes())
        return table.source(options)._replace(notes=self.file.notes)

    def _placemarks(self) -> list[Placemark]:
        return [each for each in self.kml.placemarks if each.folder in self.folders]

    def features(self, *, crs: CrsLike | None, circles: bool, pick: FieldPicker | None) -> Features:
        features = super().features(crs=crs, circles=circles, pick=pick)
        if (table := features.attributes) is None:
            return features
        standard = [name for name in table.schema.names if name.removeprefix("kml:") in KML_FIELDS]
        unused = [name for name in standard if table[name].null_count == len(table)]
        return features._replace(attributes=table.drop_columns(unused))

    @contextlib.contextmanager
    def open(self, batch_size: int, pick: FieldPicker | None = None) -> Iterator[OpenLayer]:
        placemarks = self._placemarks()
        self.path.write_bytes(self.kml.flattened(placemarks))
        vet_kml(self.path)
        # This driver needs our settings to last for the whole read.
        with calling_gdal(), GdalLayer(self.file, "all", self.path).open(batch_size) as layer:
            table = pa.Table.from_batches(layer.batches, layer.schema)
        if len(table) != len(placemarks):
            raise InputError(f"GDAL read {len(table):,} of its {len(placemarks):,} placemarks")
        table = _own_fields(table)
        if len(self.folders) > 1:
            (name,) = added_names(table.column_names, ["folder"], prefix="kml:")
            names = pa.array([self.folders[each.folder] for each in placemarks])
            table = table.add_column(table.schema.get_field_index(layer.geometry), name, names)
        batches = iter(table.to_batches(batch_size))
        yield layer._replace(schema=table.schema, batches=batches, size=len(table))


def _own_fields(table: pa.Table) -> pa.Table:
    """Without drawing settings. KML's standard fields give way to a file's of the same name."""
    table = table.drop_columns([f"kml:{n}" for n in KML_STYLE if f"kml:{n}" in table.column_names])
    table = table.select(sorted(table.column_names, key=lambda name: not name.startswith("kml:")))
    taken = {name.lower() for name in table.column_names}
    bare = {f"kml:{name}": name for name in KML_FIELDS if name.lower() not in taken}
    return table.rename_columns([bare.get(name, name) for name in table.column_names])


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
        return _concat("<Point><coordinates>", _positions(fold(x), y), "</coordinates></Point>")
    shapes = shapely.orient_polygons(to_shapes(wkb))
    parts, rows = shapely.get_parts(shapes, return_index=True)
    while (shapely.get_type_id(parts) > shapely.GeometryType.POLYGON).any():  # Collections.
        parts, inner = shapely.get_parts(parts, return_index=True)
        rows = rows[inner]
    filled = ~shapely.is_empty(parts)
    sizes = np.bincount(rows[filled], minlength=len(shapes))
    text = _joined_runs(_parts(parts[filled]), offsets(sizes))
    return pc.if_else(sizes > 1, _concat("<MultiGeometry>", text, "</MultiGeometry>"), text)


def _parts(parts: ObjectArray) -> pa.Array:
    """Points, lines and polygons."""
    dimensions = shapely.get_dimensions(parts)
    rings, owners = shapely.get_rings(parts, return_index=True)
    loops = _concat("<LinearRing>", _coordinates(rings), "</LinearRing>")
    outer, inner = (
        _concat(f"<{s}BoundaryIs>", loops, f"</{s}BoundaryIs>") for s in ("outer", "inner")
    )
    boundaries = pc.if_else(np.diff(owners, prepend=-1) != 0, outer, inner)
    areas = _joined_runs(boundaries, offsets(np.bincount(owners, minlength=len(parts))))
    chains = _coordinates(np.where(dimensions == 2, np.array(None), parts))
    return pc.choose(
        dimensions,
        _concat("<Point>", chains, "</Point>"),
        _concat("<LineString><tessellate>1</tessellate>", chains, "</LineString>"),
        _concat("<Polygon>", areas, "</Polygon>"),
    )


def _coordinates(chains: ObjectArray) -> pa.Array:
    positions = _positions(*shapely.get_coordinates(chains, include_z=True).T)
    text = _joined_runs(positions, offsets(shapely.get_num_coordinates(chains)), " ")
    return _concat("<coordinates>", text.fill_null(""), "</coordinates>")


def _positions(x: FloatArray, y: FloatArray, z: FloatArray | None = None) -> pa.Array:
    def text(axis: FloatArray) -> pa.Array:
        return to_text(pa.array(axis, mask=~np.isfinite(axis)))

    return _concat(text(x), ",", text(y), "" if z is None else _concat(",", text(z)).fill_null(""))


def _concat(*pieces: str | pa.Array) -> pa.Array:
    """Each row's pieces end to end, or null where any is null."""
    parts = [pa.scalar(each, _TEXT) if isinstance(each, str) else each for each in (*pieces, "")]
    return pc.binary_join_element_wise(*parts)


def _joined_runs(cells: pa.Array, starts: np.ndarray, separator: str = "") -> pa.Array:
    runs = pa.LargeListArray.from_arrays(np.asarray(starts, np.int64), cells)
    return pc.binary_join(runs, pa.scalar(separator, _TEXT))


def _replaced(cells: pa.Array, replacements: dict[str, str]) -> pa.Array:
    """With each text replaced in turn. Most never occur, which one search of the bytes shows."""
    data = bytes_of(cells).tobytes()
    for old, new in replacements.items():
        if old.encode() in data:
            cells = pc.replace_substring(cells, old, new)
    return cells
