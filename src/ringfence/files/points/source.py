"""What every reader of points gives: a description of the table, and its rows in batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ringfence.earth.crs import in_degrees, parse_crs
from ringfence.errors import (
    InputError,
    InputWarning,
)
from ringfence.files.arrow.column_names import ColumnChoice
from ringfence.files.arrow.parse_numbers import (
    DEGREES,
    MARKS,
    Notation,
    holds_numbers,
    is_text,
    notation_of,
    to_floats,
)
from ringfence.files.arrow.wkb_points import check_points, decode_points
from ringfence.geometry.core.arrays import FloatArray
from ringfence.geometry.inputs.axis_names import Columns

PLANAR = "none"  # In place of a CRS: the coordinates are plain numbers, whatever they look like.


@dataclass(frozen=True)
class ReadOptions:
    columns: ColumnChoice = field(default_factory=ColumnChoice)
    crs: Any = None  # Or PLANAR.
    layer: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    no_header: bool = False
    cells_only: bool = False  # The table is wanted for its cells, and need hold no points.


class Batch(NamedTuple):
    """Rows as they were read, and their coordinates, which are NaN where a row has none."""

    table: pa.Table
    x: FloatArray
    y: FloatArray


@dataclass(frozen=True)
class PointSchema:
    """A table's columns, and where its coordinates are: in `columns`, or else in `geometry`."""

    schema: pa.Schema
    columns: Columns | None = None
    geometry: int | None = None
    geometry_crs: Any = None
    crs: Any = None
    notation: Notation = MARKS["."]

    @property
    def lonlat(self) -> bool:
        return self.columns is not None and self.columns.lonlat

    @property
    def positions(self) -> Sequence[int | None]:
        """The columns that hold the coordinates."""
        return self.columns[:2] if self.columns else [self.geometry]

    def batch(self, table: pa.Table) -> Batch:
        if self.columns is None and self.geometry is None:
            return Batch(table, *np.full((2, len(table)), np.nan))
        if self.columns is None:
            return Batch(table, *decode_points(table.column(self.geometry)))
        x, y = (to_floats(table.column(at), self.notation) for at in self.columns[:2])
        return Batch(table, x, y)

    def describe(self, batch: Batch, row: int) -> str:
        """A row's coordinates as the user knows them."""
        if self.columns is None:
            missing = np.isnan(batch.x[row])
            return "no point" if missing else f"point {batch.x[row]:g} {batch.y[row]:g}"
        cells = {at: batch.table.column(at)[row].as_py() for at in sorted(self.columns[:2])}
        return ", ".join(
            f"{self.schema.names[at].strip()} {'empty' if cell in (None, '') else repr(cell)[:40]}"
            for at, cell in cells.items()
        )


class LazyBatch(NamedTuple):
    """A batch that any thread may `load`, and the share of its file that is read with it."""

    load: Callable[[], Batch]
    progress: float | None = None
    file: str = ""


class Source(NamedTuple):
    """An open table of points.

    `pieces(rows, keep)` reads it once, about `rows` at a time. It may leave as nulls the columns
    that are neither coordinates nor named in `keep`; None keeps them all.
    """

    layout: PointSchema
    pieces: Callable[[int, Sequence[str] | None], Iterator[LazyBatch]]
    notes: Sequence[InputWarning] = ()
    rows: int = 0  # About how many, or 0 if nothing tells.


def lay_out(
    sample: pa.Table,
    options: ReadOptions,
    *,
    geometry: int | None = None,
    geometry_crs: Any = None,
    dots_may_group: bool = False,
) -> PointSchema:
    """Find the coordinates of a table that starts with `sample`. Named columns beat a geometry."""
    if options.cells_only:
        return PointSchema(sample.schema)
    planar = isinstance(options.crs, str) and options.crs.lower() == PLANAR
    crs = None if planar or options.crs is None else parse_crs(options.crs)
    if geometry is not None and options.columns.x is None:
        crs = geometry_crs if options.crs is None else crs
        check_points(sample.column(geometry))
        return PointSchema(sample.schema, None, geometry, crs, crs)
    columns = options.columns.find(sample.column_names)
    columns = columns._replace(lonlat=columns.lonlat and not planar)
    cells = [sample.column(at) for at in columns[:2]]
    for at, column in zip(columns[:2], cells, strict=True):
        if not holds_numbers(column.type):
            raise InputError(f"column {sample.column_names[at]!r} holds {column.type}, not numbers")
    if options.decimal not in (None, *MARKS):
        raise InputError(f"the decimal mark must be '.' or ',', not {options.decimal!r}")
    if options.decimal:
        notation = MARKS[options.decimal]
    elif columns.lonlat if crs is None else in_degrees(crs):
        notation = DEGREES
    else:
        text = [part for c in cells if is_text(c.type) for part in c.cast(pa.string()).chunks]
        unsure = Notation(dot=None if dots_may_group else True)
        notation = notation_of(pa.chunked_array(text, pa.string()), otherwise=unsure)
    return PointSchema(sample.schema, columns, geometry, geometry_crs, crs, notation)


def table_source(table: pa.Table, layout: PointSchema) -> Source:
    """A table that is already in memory."""

    def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
        for start in range(0, len(table), rows):
            yield LazyBatch(partial(layout.batch, table.slice(start, rows)))

    return Source(layout, pieces, rows=len(table))


def take_rows(column: Any, rows: NDArray[np.integer]) -> Any:
    """`take`, also for the types with string views, which Polars writes and Arrow cannot take."""
    try:
        return column.take(rows)
    except pa.ArrowNotImplementedError:
        whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
        return pa.concat_arrays([whole.slice(run[0], len(run)) for run in runs])


def without_blank_rows(batch: Batch) -> Batch:
    """Drop the rows of text cells that hold nothing, which spreadsheets leave behind."""
    blank = np.flatnonzero(np.isnan(batch.x))
    for column in batch.table.columns:
        if not len(blank):
            return batch
        cells = pc.utf8_trim_whitespace(column.take(blank))
        blank = blank[pc.binary_length(cells).to_numpy() == 0]
    keep = np.ones(len(batch.x), bool)
    keep[blank] = False
    return Batch(batch.table.filter(keep), batch.x[keep], batch.y[keep])
