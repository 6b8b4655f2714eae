"""Writing a Shapefile. Its headers depend on every row, so the rows wait on disk."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import shapely

from ringfence.cells.geometry.geometry_column import to_shapes
from ringfence.core.arrays import ObjectArray
from ringfence.errors import InputError, InputWarning, counted
from ringfence.formats.atomic import scratch_folder
from ringfence.formats.gdal.writer import write_layer
from ringfence.formats.results.result import ResultSchema, Rows
from ringfence.formats.shapefile.dbf_writer import MOST_FIELDS, DbfTable
from ringfence.formats.spool import spool_beside

MOST_BYTES = 2**31 - 1  # Of each of its files.

# What a Shapefile calls each of shapely's types, by their numbers. The last is for no geometry.
_SINGLE_KINDS = ("Point", "LineString", "LineString", "Polygon")
_KINDS = np.array([*_SINGLE_KINDS, "MultiPoint", "LineString", "Polygon", "Collection", ""])
_BY_PRECEDENCE = ("Polygon", "LineString", "MultiPoint", "Point")
_RECORD_BYTES = {"": 12, "Point": 12, "MultiPoint": 48}  # Besides its vertices. Others have 52.


class ShapefileWriter:
    def __init__(self, form: ResultSchema) -> None:
        assert form.geometry is not None
        if len(form.schema) - 1 > MOST_FIELDS:
            raise InputError(
                f"the result has {len(form.schema) - 1:,} fields, and a Shapefile holds "
                f"{MOST_FIELDS}. Write .gpkg or .fgb"
            )
        self._form, self._at = form, form.geometry
        self.row_bytes = 2 * form.lookup_row_bytes()

    def encode(self, rows: Rows) -> pa.Table:
        return self._form.table(rows)

    def save(self, encoded: Iterable[pa.Table], path: Path | None) -> list[InputWarning]:
        assert path is not None
        at, form = self._at, self._form
        fields, shapes = DbfTable(form.schema.remove(at)), _Shapes()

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
        self.size, self.has_z = 100, False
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
