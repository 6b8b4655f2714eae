"""JSON as layers: GeoJSON, records, TopoJSON, Esri JSON and Tiled maps.

Rows are streamed, since there may be any number. Features are parsed whole.
"""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from ringfence.cells.geometry.features import Features
from ringfence.cells.geometry.geojson import (
    as_feature,
    features_in,
    is_geojson,
    pack_polygons,
    simple_geometries,
)
from ringfence.cells.parsers.geojson_polygons import (
    MULTIPOLYGON_DEPTH,
    POLYGON_DEPTH,
    Lifted,
    lift_polygons,
)
from ringfence.cells.parsers.spans import WINDOW
from ringfence.coordinates.crs import CrsLike
from ringfence.coordinates.resolve import ReadOptions
from ringfence.core.lines import LINE, zone_dimensions
from ringfence.core.outlines import Outlines, make_outlines
from ringfence.core.ragged import offsets
from ringfence.errors import InputError
from ringfence.formats.input_file import InputFile, read_head
from ringfence.formats.json.documents import (
    check_text,
    collector_paused,
    parse_values,
    read_json,
    stream_rows,
)
from ringfence.formats.json.rows import JsonTable
from ringfence.formats.json.topojson import topojson_layers
from ringfence.formats.layers import (
    FieldPicker,
    Kind,
    Layer,
)
from ringfence.formats.source import Source
from ringfence.formats.tiled import is_tiled, read_tiled
from ringfence.shapes.zone_tables import read_geojson

_ESRI = re.compile(rb'"geometryType"\s*:\s*"esri')
# Its type may come after its arcs or its objects.
_MAY_BE_TOPOLOGY = re.compile(rb'"type"\s*:\s*"Topology"|"arcs"\s*:\s*\[|\A\W*objects"\s*:\s*\{')
_UNREAD_CRS = "unread"  # In place of a CRS, where the file's own does not matter.
_KINDS = (("Polygon", POLYGON_DEPTH), ("MultiPolygon", MULTIPOLYGON_DEPTH))
# The shortest text of a vertex, and of a ring, a part and a zone that hold one.
_LEAST_BYTES = tuple(map(len, ("[0,0],", "[[0,0]],", "[[[0,0]]],", '"coordinates":[[[0,0]]]')))
# Room for the worst case is seven times the file. Up to here, no map has too many vertices.
_MOST_LIFTED_BYTES = 2**29


def json_layers(file: InputFile) -> Sequence[Layer]:
    head, layer = read_head(file.on_disk()), JsonLayer(file, file.stem)
    if _ESRI.search(head):
        from ringfence.formats.gdal.drivers import esri_layers

        return esri_layers(file, layer.documents)
    if _MAY_BE_TOPOLOGY.search(head):
        first = layer.documents[0]
        if isinstance(first, dict) and first.get("type") == "Topology":
            return topojson_layers(file, first)
    return [layer]


class JsonLayer(Layer):
    """A whole file. Its `part` is an array of records, or a layer of a Tiled map."""

    has_parts = True

    @property
    def is_wgs84_by_default(self) -> bool:
        return not self._is_records

    def holds(self, kind: Kind) -> bool:
        if kind == "track":
            return False
        if kind == "point":
            pieces = stream_rows(self.file.on_disk(), layer=None, encoding=self.file.encoding)
            return any(_may_be_point(row) for piece in pieces for row in piece.rows)
        if self._is_records:
            return False
        features = self.features(crs=_UNREAD_CRS, circles=False, pick=None)
        if kind == "polygon":
            return features.has_polygons
        return features.others is not None and LINE in zone_dimensions(features.others)

    def rows(self, options: ReadOptions) -> Source:
        table = JsonTable(
            numbered=options.no_header, read_crs=options.crs is None, tracks=options.tracks
        )
        try:
            table.read(self.file.on_disk(), self.part, self.file.encoding)
        except InputError as error:
            raise error.rename(zones_crs="points_crs") from None
        return table.source(options)

    @collector_paused()
    def features(self, *, crs: CrsLike | None, circles: bool, pick: FieldPicker | None) -> Features:
        if self._is_records:
            del self._parsed  # Records are read again, as a table, and need not be kept twice.
            table = JsonTable()
            table.read(self.file.on_disk(), self.part, self.file.encoding)
            return table.features()
        documents, outlines = self._parsed
        if is_tiled(documents[0]):
            return read_tiled(documents[0], self.part)
        own = documents[0].get("name") if isinstance(documents[0], dict) else None
        if self.part not in (None, self.name, own):
            raise InputError(f"it has no layer {self.part!r}, only {own or self.name!r}")
        return read_geojson(documents, crs, outlines)

    @property
    def documents(self) -> list[object]:
        return self._parsed[0]

    @cached_property
    def _parsed(self) -> tuple[list[object], Outlines | None]:
        """The file's values, and the outlines of its features if those were lifted out."""
        path, encoding = self.file.on_disk(), self.file.encoding
        with collector_paused():
            if encoding in (None, "utf-8") and (lifted := lift_geojson(path)):
                return lifted
            if not (documents := read_json(path, pack_polygons, encoding)):
                raise InputError("it is empty")
        return documents, None

    @cached_property
    def _is_records(self) -> bool:
        match self.documents:
            case [[first, *_], *_] | [first, *_] if is_geojson(first) or is_tiled(first):
                return False
            case [{"features": _} | {"type": _, "coordinates": _} | {"geometries": _}, *_]:
                return False  # GeoJSON whose type is misspelt, which its reader will say.
        return True


def _may_be_point(row: object) -> bool:
    if not is_geojson(row):
        return True
    members = simple_geometries(as_feature(row).get("geometry"))
    return any(member["type"].endswith("Point") for member in members)


def lift_geojson(path: Path) -> tuple[list[object], Outlines] | None:
    """The file's values, without their coordinates, and the outlines of their features.

    No Python object is made for a vertex or a ring. It gives None unless the file is sound UTF-8,
    and each feature has a polygon or no geometry.
    """
    if (size := path.stat().st_size) > _MOST_LIFTED_BYTES:
        return None
    vertices, *levels = (size // least + 2 for least in _LEAST_BYTES)
    starts = (np.empty(room, np.int64) for room in levels)
    texts = np.empty((2, size + WINDOW), np.uint8)
    out = Lifted._make([np.empty((vertices, 2)), *starts, *texts])
    zones, kept, unread = lift_polygons(np.memmap(path, mode="r"), out)
    if zones <= 0:
        return None
    parts = out.part_starts[: out.zone_starts[zones] + 1].copy()
    rings = out.ring_starts[: parts[-1] + 1].copy()
    corners = out.vertices[: rings[-1]]
    try:
        if unread:
            corners[np.isnan(corners)] = json.loads(b"[%b]" % out.unread[: unread - 1].tobytes())
        check_text([text := str(out.rest[:kept].data, "utf-8")])
        documents = parse_values(text)
        filled = [_has_polygon(each) for document in documents for each in features_in(document)]
    except (InputError, ValueError, OverflowError):  # The whole text tells better what is wrong.
        return None
    if None in filled or filled.count(True) != zones:
        return None
    zone_starts = out.zone_starts[offsets(np.array(filled, bool))]
    return documents, make_outlines(corners, rings, parts, zone_starts)


def _has_polygon(feature: object) -> bool | None:
    """None for what has some other geometry, or is no feature."""
    if type(feature) is not dict:
        return None
    if type(geometry := feature.get("geometry")) is not dict:
        return False if geometry is None else None
    return (geometry.get("type"), geometry.get("coordinates")) in _KINDS or None
