"""KML's folders. GDAL makes a layer of each, and parses the whole file again to open every one."""

import re
from collections.abc import Sequence
from html import escape
from typing import NamedTuple
from xml.parsers import expat

from ringfence.errors import InputError
from ringfence.formats.gdal.drivers import parse_xml

_KINDS = {"Polygon": "polygon", "LineString": "line", "LinearRing": "line", "Point": "point"}
_HOLES = re.compile(rb"<innerBoundaryIs\b[^>]*>.*?(?:</innerBoundaryIs>|\Z)", re.DOTALL)
_NEXT_RING = re.compile(rb"(?<=</LinearRing>)(?=\s*<LinearRing)")
_NOT_NUMBERS = re.compile(rb"<coordinates>[-+.,\deE\s]*+[^<]")
_AS_UNTYPED_DATA = {
    rb"</?SchemaData\b[^>]*>|<SimpleData\b[^>]*/>": b"",
    rb"<SimpleData\b([^>]*)>": rb"<Data\1><value>",
    rb"</SimpleData\s*>": b"</value></Data>",
}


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
    """Where the placemarks of a file in UTF-8 are, and the fields that its schemas declare."""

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
