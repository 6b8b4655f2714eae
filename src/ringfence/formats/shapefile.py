"""Shapefiles, through GDAL. We mend what it gets wrong: encodings, holes, damage and digits."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from ringfence.cells.geometry.features import Features, nest_rings
from ringfence.cells.geometry.geometry_column import to_shapes
from ringfence.cells.text_buffers import bytes_of
from ringfence.coordinates.crs import CrsLike
from ringfence.core.arrays import IntArray, ObjectArray
from ringfence.core.outlines import Outlines, check_limits
from ringfence.core.ragged import Rings, owners, ring_zones
from ringfence.errors import InputError, InputWarning, counted
from ringfence.formats.atomic import scratch_folder
from ringfence.formats.dbf import ANSI, CODE_PAGES, MOST_FIELDS, Dbf, DbfWriter, deleted_rows
from ringfence.formats.encodings import choose_encoding, code_page
from ringfence.formats.gdal.reader import GdalLayer, gdal_layers
from ringfence.formats.gdal.writer import write_layer
from ringfence.formats.input_file import InputFile, read_head
from ringfence.formats.layers import FieldPicker
from ringfence.formats.paths import sidecar
from ringfence.formats.result import ResultSchema, Writer
from ringfence.formats.spool import spool_beside
from ringfence.plane.rtree import locate_in_zones, part_tree_of

MOST_BYTES = 2**31 - 1  # Of each of its files.

_HEADER_BYTES = 100
_VERTEX_BYTES = {5: 16, 15: 32, 25: 24}  # The most that a vertex takes, by type of polygon.
_MOST_RECORD_BYTES = 88  # The most that a record takes besides its rings and vertices.
_EMPTY_POLYGON_WORDS = 22  # A shape type, a box, and no parts or points.

# What a Shapefile calls each of shapely's types, by their numbers. The last is for no geometry.
_SINGLE_KINDS = ("Point", "LineString", "LineString", "Polygon")
_KINDS = np.array([*_SINGLE_KINDS, "MultiPoint", "LineString", "Polygon", "Collection", ""])
_BY_PRECEDENCE = ("Polygon", "LineString", "MultiPoint", "Point")
_RECORD_BYTES = {"": 12, "Point": 12, "MultiPoint": 48}  # Besides its vertices. Others have 52.


def shapefile_layers(file: InputFile) -> list[GdalLayer]:
    path = file.on_disk()
    head = read_head(path)
    if len(head) < _HEADER_BYTES or path.stat().st_size < 2 * int.from_bytes(head[24:28]):
        raise InputError("it is cut off")
    index, table = sidecar(path, ".shx"), sidecar(path, ".dbf")
    if index is None:
        raise InputError("its .shx file is missing: a Shapefile is several files, kept together")
    if table is not None and Dbf.open(table).rows != (index.stat().st_size - _HEADER_BYTES) // 8:
        raise InputError("its .dbf and .shx files differ in their number of features")
    return gdal_layers(file, ShapefileLayer)


class ShapefileLayer(GdalLayer):
    def open_options(self) -> dict[str, str]:
        # Latin-1 hands over the bytes unchanged. GDAL would drop what it could not decode.
        return {"encoding": "ISO-8859-1"}

    def features(self, *, crs: CrsLike | None, circles: bool, pick: FieldPicker | None) -> Features:
        shape_type = int.from_bytes(read_head(self.path)[32:36], "little")
        if shape_type not in _VERTEX_BYTES:
            return super().features(crs=crs, circles=circles, pick=pick)
        # The file's size gives a least number of vertices, before any is read.
        lengths = np.fromfile(str(sidecar(self.path, ".shx")), ">i4", offset=_HEADER_BYTES)[1::2]
        room = self.path.stat().st_size - _HEADER_BYTES - _MOST_RECORD_BYTES * len(lengths)
        check_limits(vertices=room // (_VERTEX_BYTES[shape_type] + 1))
        features = super().features(crs=crs, circles=circles, pick=pick)
        # GDAL reads a damaged record as an empty one.
        missing = np.flatnonzero(np.diff(features.outlines.zone_starts) == 0)
        if len(missing) and self._table:
            lengths = lengths[~self._table.deleted()]
        if len(damaged := missing[lengths[missing] > _EMPTY_POLYGON_WORDS]):
            raise InputError(f"feature {damaged[0]} has a damaged geometry")
        outlines = features.outlines
        return features._replace(outlines=nest_rings(outlines, _misplaced_rings(outlines)))

    def true_count(self, stated: int | None) -> int:
        return (stated or 0) - deleted_rows(sidecar(self.path, ".dbf"))

    def decoded_name(self, name: str) -> str:
        return name if name.isascii() else name.encode("latin-1").decode(self._codec, "replace")

    def decoded(self, column: pa.Array) -> pa.Array:
        """The whole column in one call. No cell of a dBASE table holds a NUL."""
        if column.type != pa.string() or bytes_of(column).max(initial=0) < 128:
            return column
        cells = pa.ListArray.from_arrays([0, len(column)], column.fill_null(""))
        text = pa.array([self.decoded_name(pc.binary_join(cells, "\0")[0].as_py())])
        return pc.if_else(column.is_valid(), pc.split_pattern(text, "\0").flatten(), None)

    @cached_property
    def _table(self) -> Dbf | None:
        path = sidecar(self.path, ".dbf")
        return Dbf.open(path) if path else None

    @cached_property
    def _codec(self) -> str:
        if (table := self._table) is None:
            return "utf-8"
        declared = code_page(read_head(cpg)[:100]) if (cpg := sidecar(self.path, ".cpg")) else None
        codec, notes = choose_encoding(
            table.text,
            given=self.file.encoding,
            declared=declared or CODE_PAGES.get(table.language),
            if_latin="cp1252" if table.language == ANSI else None,
        )
        self.file.note(notes)
        return codec


def _misplaced_rings(outlines: Outlines) -> IntArray:
    """All the rings of each zone that has a shell within another, or a hole outside its shell.

    The format tells holes by their winding, and GDAL trusts that, but many programs wind them
    otherwise. Nesting every ring anew would take longer than reading the file.
    """
    rings, zones, parts = Rings.of(outlines), ring_zones(outlines), owners(outlines.part_starts)
    tested = np.flatnonzero((np.bincount(zones)[zones] > 1) & (rings.sizes > 0))
    if not len(tested):
        return tested
    misplaced = tested[_locations(outlines, rings, tested, zones[tested]).max(axis=0) > 0]
    holes = tested[tested != outlines.part_starts[parts[tested]]]
    holed, shell_of = np.unique(parts[holes], return_inverse=True)
    shells = rings.take(outlines.part_starts[holed]).as_zones()
    astray = holes[_locations(shells, rings, holes, shell_of).min(axis=0) < 0]
    wrong = zones[np.concatenate([misplaced, astray])]
    return np.flatnonzero(np.isin(zones, wrong))


def _locations(outlines: Outlines, rings: Rings, which: IntArray, zones: IntArray) -> np.ndarray:
    """Where two vertices of each ring are in a zone. One alone may be where two rings touch."""
    firsts = rings.starts[which]
    x, y = rings.vertices[np.concatenate([firsts, firsts + rings.sizes[which] // 2])].T
    trees = part_tree_of(outlines)
    return locate_in_zones(trees, outlines.zone_starts, x, y, np.tile(zones, 2)).reshape(2, -1)


class ShapefileWriter(Writer):
    """The headers depend on every row, so the rows wait on disk."""

    def __init__(self, form: ResultSchema) -> None:
        super().__init__(form)
        if len(form.schema) - 1 > MOST_FIELDS:
            raise InputError(
                f"the result has {len(form.schema) - 1:,} fields, and a Shapefile holds "
                f"{MOST_FIELDS}. Write .gpkg or .fgb"
            )

    def save(self, encoded: Iterable[pa.Table], path: Path | None) -> list[InputWarning]:
        assert path is not None
        at, form = self.form.geometry, self.form
        fields, shapes = DbfWriter(form.schema.remove(at)), _Shapes()

        def measured(table: pa.Table) -> pa.Table:
            fields.measure(table.remove_column(at))
            shapes.measure(table.column(at))
            if max(fields.size, shapes.size) > MOST_BYTES:
                raise InputError(
                    f"the result passes a Shapefile's limit of 2 GB within {fields.rows:,} rows. "
                    "Write .gpkg or .fgb"
                )
            return table

        tables = spool_beside(path, map(measured, encoded))
        with scratch_folder(path.parent) as folder:
            write_layer(
                folder / "layer.shp",
                pa.schema({"geometry": pa.binary()}),
                (pa.table({"geometry": shapes.as_one_kind(t.column(at))}) for t in tables),
                driver="ESRI Shapefile",
                geometry_name="geometry",
                geometry_type=shapes.kind + (" Z" if shapes.has_z else ""),
                crs=form.crs,
            )
            if form.crs is None:
                (folder / "layer.prj").unlink(missing_ok=True)
            with (folder / "layer.dbf").open("wb") as file:
                fields.write(file, (table.remove_column(at) for table in tables))
            (folder / "layer.cpg").write_text("UTF-8")
            for made in list(folder.iterdir()):
                suffix = made.suffix.upper() if path.suffix.isupper() else made.suffix
                made.rename(path if made.suffix == ".shp" else path.with_suffix(suffix))
        return fields.warnings() + shapes.warnings()


class _Shapes:
    """A Shapefile has one type of geometry. That of the most dimensions is chosen."""

    def __init__(self) -> None:
        self.size, self.has_z = _HEADER_BYTES, False
        self._counts: Counter[str] = Counter()
        self._firsts: dict[str, int] = {}

    @property
    def kind(self) -> str:
        return next((kind for kind in _BY_PRECEDENCE if self._counts[kind]), "Point")

    def measure(self, wkb: pa.ChunkedArray) -> None:
        shapes = to_shapes(wkb)
        kinds, parts = _kinds(shapes), shapely.get_parts(shapes)
        self.has_z |= bool(shapely.has_z(shapes).any())
        rings = shapely.get_num_interior_rings(parts) + (shapely.get_dimensions(parts) > 0)
        vertices = shapely.get_num_coordinates(shapes).sum()
        self.size += int((24 if self.has_z else 16) * vertices + 4 * rings.sum())
        before = self._counts.total()
        found = np.unique(kinds, return_index=True, return_counts=True)
        for kind, first, count in zip(*(each.tolist() for each in found), strict=True):
            self._firsts.setdefault(kind, before + first + 1)
            self._counts[kind] += count
            self.size += count * _RECORD_BYTES.get(kind, 52)

    def as_one_kind(self, wkb: pa.ChunkedArray) -> pa.Array:
        """The geometries as the file's type, with null for those of another."""
        shapes = to_shapes(wkb)
        kinds = _kinds(shapes)
        kept = np.where(kinds == self.kind, shapes, np.array(None))
        if self.kind == "MultiPoint":
            kept[kinds == "Point"] = shapely.multipoints(shapes[kinds == "Point", None])
        return pa.array(shapely.to_wkb(kept, flavor="iso"), pa.binary())

    def warnings(self) -> list[InputWarning]:
        others = [
            f"{counted(count, kind)} (first in row {self._firsts[kind]:,})"
            for kind, count in self._counts.items()
            if kind not in ("", self.kind, self.kind.removeprefix("Multi"))
        ]
        text = (
            f"A Shapefile holds one type of geometry, here {self.kind}. Rows with another have "
            f"their fields, but no shape: {', '.join(others)}. To keep them, write .gpkg."
        )
        return [InputWarning(text)] if others else []


def _kinds(shapes: ObjectArray) -> np.ndarray:
    return _KINDS[np.where(shapely.is_empty(shapes), -1, shapely.get_type_id(shapes))]
