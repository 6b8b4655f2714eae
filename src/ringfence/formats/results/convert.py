"""`to_crs` and `infer_types`: for a whole table, and in front of any writer."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ringfence.cells.columns import Column, flat_cells
from ringfence.cells.geometry.features import CrsAtEpoch
from ringfence.coordinates.crs import CrsLike, epoch_of, is_on_globe, parse_crs
from ringfence.errors import InputError, InputWarning, Option, counted
from ringfence.formats.metadata import as_reprojected
from ringfence.formats.results.infer_types import inferred_schema, with_numbers
from ringfence.formats.results.result import ResultSchema, Rows, Writer
from ringfence.formats.spool import spool_beside

NewWriter = Callable[[ResultSchema], Writer]


def converted(
    table: pa.Table,
    *,
    geometry: int | str | None,
    crs: CrsLike | None,
    to_crs: CrsLike | None,
    infer_types: bool,
) -> tuple[pa.Table, list[InputWarning]]:
    """A whole result as the writers would convert it. `geometry` is its column of WKB in `crs`."""
    at = table.column_names.index(geometry) if isinstance(geometry, str) else geometry
    notes: list[InputWarning] = []
    if to_crs is not None:
        reprojection = _Reprojection(at, crs, to_crs)
        columns = table.columns
        columns[reprojection.at] = reprojection.move(columns[reprojection.at])
        schema = as_reprojected(table.schema, reprojection.at, _with_epoch(to_crs, crs))
        table, notes = pa.Table.from_arrays(columns, schema=schema), reprojection.warnings()
    if infer_types:
        table = with_numbers(table, inferred_schema(table.schema, [table], but=at))
    return table, notes


def check_target(to_crs: CrsLike) -> None:
    """Refuse what is no CRS of a map."""
    try:
        target = parse_crs(to_crs)
    except InputError as error:
        raise InputError(Option("to_crs"), ": ", *error.parts) from error
    if not (target.is_geographic or target.is_projected):
        raise InputError(
            Option("to_crs"),
            f" must be a geographic or projected CRS, such as EPSG:4326 or EPSG:32633, and "
            f"{target.name!r} is a {target.type_name}",
        )


def check_source(crs: CrsLike | None, to_crs: CrsLike) -> None:
    """Refuse a geometry that cannot be reprojected."""
    if not is_on_globe(crs):
        raise InputError(
            f"the coordinates have no CRS, so they cannot be written in {parse_crs(to_crs).name}. "
            "Name theirs with ",
            Option("points_crs"),
            " or ",
            Option("zones_crs"),
        )


class _Reprojection:
    """Moves the column at `at`, on any thread, and counts the geometries that have no image."""

    def __init__(self, geometry: int | None, crs: CrsLike | None, to_crs: CrsLike) -> None:
        from ringfence.globe.reproject import ShapeReprojection  # It loads shapely.

        check_target(to_crs)
        if geometry is None:
            raise InputError("the result has no geometry for ", Option("to_crs"), " to reproject")
        check_source(crs, to_crs)
        assert crs is not None
        self.at, self._name = geometry, parse_crs(to_crs).name
        self._reproject = ShapeReprojection(crs, to_crs)
        self._lost: list[int] = []

    def move(self, column: Column) -> pa.Array:
        moved = self._reproject(flat_cells(column, pa.binary()))
        self._lost.append(moved.null_count - column.null_count)
        return moved

    def warnings(self) -> list[InputWarning]:
        lost = sum(self._lost)
        rows = f"The geometry of {counted(lost, 'row')} has no place in {self._name}"
        emptied = [InputWarning(f"{rows}, and was left empty.")] if lost else []
        return self._reproject.warnings + emptied


def reprojected_form(form: ResultSchema, to_crs: CrsLike) -> ResultSchema:
    assert form.geometry is not None
    to_crs = _with_epoch(to_crs, form.crs)
    if form.geometry >= len(form.own):
        return replace(form, crs=to_crs)
    return replace(form, own=as_reprojected(form.own, form.geometry, to_crs), crs=to_crs)


def _with_epoch(target: CrsLike, source: CrsLike | None) -> CrsLike:
    """Coordinates in a dynamic CRS hold at the epoch of those that they were made from."""
    epoch, datum = epoch_of(source), parse_crs(target).datum
    if epoch is None or datum is None or not datum.type_name.startswith("Dynamic"):
        return target
    return CrsAtEpoch.of(parse_crs(target).to_json(), epoch)


class ReprojectingWriter(Writer):
    """Reprojects the geometry, and passes the rows on to another writer."""

    def __init__(self, form: ResultSchema, *, new_writer: NewWriter, to_crs: CrsLike) -> None:
        super().__init__(form)
        self._reprojection = _Reprojection(form.geometry, form.crs, to_crs)
        self._writer = new_writer(reprojected_form(form, to_crs))
        self.row_bytes = self._writer.row_bytes + 100

    def encode(self, rows: Rows) -> object:
        own, measures, at = list(rows.own), list(rows.measures), self._reprojection.at
        if at < len(own):
            own[at] = pa.chunked_array([self._reprojection.move(own[at])])
        else:
            at -= len(own) + self.form.lookup.num_columns
            measures[at] = self._reprojection.move(measures[at])
        return self._writer.encode(rows._replace(own=own, measures=measures))

    def save(self, encoded: Iterable[object], path: Path | None) -> list[InputWarning]:
        return self._writer.save(encoded, path) + self._reprojection.warnings()


class InferringWriter(Writer):
    """The last row can change a column's type, so the rows wait on disk until it has come."""

    def __init__(self, form: ResultSchema, *, new_writer: NewWriter) -> None:
        super().__init__(form)
        self._new_writer = new_writer
        self.row_bytes = max(new_writer(form).row_bytes, form.lookup_row_bytes())

    def save(self, encoded: Iterable[pa.Table], path: Path | None) -> list[InputWarning]:
        tables = spool_beside(path, encoded)
        schema = inferred_schema(self.form.schema, tables, but=self.form.geometry)
        return save_typed(tables, schema, self.form, self._new_writer, path)


def save_typed(
    tables: Iterable[pa.Table],
    schema: pa.Schema,
    form: ResultSchema,
    new_writer: NewWriter,
    path: Path | None,
) -> list[InputWarning]:
    """Write tables of this form in the schema that was inferred for them."""
    writer = new_writer(ResultSchema(schema, pa.table({}), pa.schema([]), form.geometry, form.crs))
    rows = (
        Rows(with_numbers(table, schema).columns, np.full(len(table), -1), []) for table in tables
    )
    return writer.save(map(writer.encode, rows), path)
