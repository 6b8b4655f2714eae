"""What each of the lesser formats needs before and after GDAL reads it.

GDAL takes the early end of many files for their true one, and passes over text that it cannot
decode. So files are checked for being whole, and text formats are handed over in UTF-8.
"""

import json
import re
from collections.abc import Iterable
from functools import partial
from xml.parsers import expat

from ringfence.cells.geometry.geojson import named_crss, refuse_incomplete
from ringfence.errors import InputError
from ringfence.formats.dbf import deleted_rows
from ringfence.formats.encodings import choose_encoding, code_page
from ringfence.formats.gdal.reader import GdalLayer, gdal_layers
from ringfence.formats.gdal.safety import query_sqlite
from ringfence.formats.input_file import InputFile, read_head
from ringfence.formats.paths import sidecar

_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([^"']*)""")
_XML_DECLARATION = re.compile(r"\A\ufeff?\s*(<\?xml[^>]*>)?")
_WFS_PAGE = re.compile(rb'\b(numberMatched|numberReturned)="(\d{1,18})"')
_MIF_CHARSET = re.compile(rb'(?im)^[ \t]*Charset[ \t]+"?(\w+)"?')


def database_layers(file: InputFile) -> list[GdalLayer]:
    """GeoPackage, SpatiaLite and file geodatabases."""
    return gdal_layers(file, _DatabaseLayer)


class _DatabaseLayer(GdalLayer):
    has_key = True

    def true_count(self, stated: int | None) -> int:
        """Only a GeoPackage states one, and not every editor keeps it up to date."""
        quoted = self.name.replace('"', '""')
        return query_sqlite(self.path, f'SELECT count(*) FROM "{quoted}"')[0][0] if stated else 0


def xml_layers(file: InputFile) -> list[GdalLayer]:
    """GML and GPX."""
    if data := xml_in_utf8(file):
        _replace_content(file, {file.format.suffixes[0]: data})
    with file.on_disk().open("rb") as stream:
        parse_xml(expat.ParserCreate(), iter(partial(stream.read, 2**20), b""))
    counts = _WFS_PAGE.findall(read_head(file.on_disk()))
    refuse_incomplete({name.decode(): int(count) for name, count in counts})
    return gdal_layers(file, _XmlLayer)


class _XmlLayer(GdalLayer):
    left_out = ("lowerCorner", "upperCorner")  # Of GML's bounding box.


def xml_in_utf8(file: InputFile) -> bytes | None:
    """The file's content, or None if it is sound as it is."""
    head = read_head(file.on_disk())
    found = _XML_ENCODING.match(head)
    declared = code_page(found[1]) if found else "utf-8"
    codec: str = json.detect_encoding(head)  # As in JSON, NULs show UTF-16 that has no mark.
    if (file.encoding or declared) == codec == "utf-8" and head.startswith(b"<"):
        return None
    data = file.on_disk().read_bytes()
    if codec == "utf-8":
        codec, notes = choose_encoding(lambda: [data], given=file.encoding, declared=declared)
        file.note(notes)
    try:
        return _XML_DECLARATION.sub("", data.decode(codec)).encode()
    except UnicodeDecodeError as error:
        raise InputError(f"it is cut off or damaged ({error.reason} in {codec})") from error


def parse_xml(parser: expat.XMLParserType, chunks: Iterable[bytes]) -> None:
    try:
        for chunk in chunks:
            parser.Parse(chunk, False)
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise InputError(f"it is cut off or damaged ({error})") from error


def esri_layers(file: InputFile, documents: list[object]) -> list[GdalLayer]:
    """Esri's JSON, whose values have been parsed as `documents`."""
    for document in documents:
        refuse_incomplete(document)
    named_crss(documents)  # It refuses a link.
    return gdal_layers(file, _EsriLayer)


class _EsriLayer(GdalLayer):
    prefix = "ESRIJSON:"

    @property
    def is_wgs84_by_default(self) -> bool:
        return True


def tab_layers(file: InputFile) -> list[GdalLayer]:
    """MapInfo's own format."""
    return gdal_layers(file, _TabLayer)


class _TabLayer(GdalLayer):
    def true_count(self, stated: int | None) -> int:
        return (stated or 0) - deleted_rows(sidecar(self.path, ".dat"))


def mif_layers(file: InputFile) -> list[GdalLayer]:
    """MapInfo's text format, whose fields are in a .mid file."""
    fields = sidecar(file.on_disk(), ".mid")
    parts = {".mif": file.on_disk().read_bytes()}
    if fields:
        parts[".mid"] = fields.read_bytes()
    elif re.search(rb"(?im)^\s*Columns\s+[1-9]", parts[".mif"]):
        raise InputError("its .mid file is missing, which holds its fields")
    codec, notes = choose_encoding(parts.values, given=file.encoding)
    charset = _MIF_CHARSET.search(parts[".mif"])
    # A declaration beats a guess, and GDAL knows MapInfo's names for encodings.
    if not (notes and charset and charset[1].lower() not in (b"neutral", b"utf")):
        file.note(notes)
        parts[".mif"] = _MIF_CHARSET.sub(b'Charset "Neutral"', parts[".mif"], count=1)
        for suffix, data in parts.items():
            parts[suffix] = data.decode(codec, "replace").removeprefix("\ufeff").encode()
    _replace_content(file, parts)  # GDAL looks for a .mid only in the letter case of the .mif.
    return gdal_layers(file, _MifLayer)


class _MifLayer(GdalLayer):
    def true_count(self, stated: int | None) -> int:
        fields = sidecar(self.path, ".mid")
        return len(fields.read_bytes().rstrip(b"\x1a\r\n").splitlines()) if fields else 0


def dxf_layers(file: InputFile) -> list[GdalLayer]:
    with file.on_disk().open("rb") as stream:
        stream.seek(max((file.size or 0) - 64, 0))
        if b"EOF" not in stream.read():
            raise InputError("it is cut off")
    return gdal_layers(file)


def _replace_content(file: InputFile, parts: dict[str, bytes]) -> None:
    """Read a copy in place of the file. `parts` are by suffix, with the main one first."""
    stem = file.scratch() / file.on_disk().stem
    for suffix, data in reversed(parts.items()):
        file.path = stem.with_name(stem.name + suffix)
        file.path.write_bytes(data)
