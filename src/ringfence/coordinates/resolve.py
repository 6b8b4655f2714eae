"""The one resolver of coordinates: where a table's x and y are, and what they mean.

Every table comes through `lay_out`, whether it is a file or a frame, and whether for a job or a
query. What is declared is used. What its first rows only suggest gets a note, and is checked again
as each batch is read.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import Column, flat_cells, holds_numbers, holds_text, is_number
from ringfence.cells.frames import Frame
from ringfence.cells.geometry.geometry_column import GeometryColumn, geometry_column
from ringfence.cells.names import find_column, listing
from ringfence.cells.numbers import DEGREES, MARKS, Notation, has_angle_marks, notation_of
from ringfence.cells.objects import holds_objects, members
from ringfence.coordinates.column_names import (
    ColumnChoice,
    Columns,
    columns_to_sample,
    settled_by_names,
)
from ringfence.coordinates.crs import CrsLike, in_degrees, parse_crs
from ringfence.coordinates.readers import (
    XY,
    Reader,
    angle_reader,
    geometry_reader,
    number_reader,
    position_reader,
)
from ringfence.coordinates.row_shapes import RowShapes
from ringfence.core.arrays import FloatArray
from ringfence.errors import InputError, InputWarning, Note

PLANAR = "none"  # In place of a CRS: the coordinates are just numbers, whatever they look like.
SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a table of points."""

    columns: ColumnChoice = field(default_factory=ColumnChoice)
    crs: CrsLike | None = None  # Or PLANAR.
    layer: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    no_header: bool = False
    cells_only: bool = False  # The table is wanted for its cells, and need hold no points.
    shapes: bool = False  # Its rows may be lines and polygons too.
    tracks: bool = False  # Its rows are wanted as the timed fixes of tracks.


class Batch(NamedTuple):
    """Rows as they were read, and their coordinates, which are NaN where a row has none.

    If any row is more than one point, `shapes` has each row's geometry, and the coordinates are
    those of its first vertex.
    """

    table: pa.Table
    x: FloatArray
    y: FloatArray
    shapes: RowShapes | None = None


@dataclass(frozen=True)
class PointSchema:
    """A table's columns, and where its coordinates are: in `columns`, or else in `geometry`.

    A table whose columns were named may still have a `geometry`, in `geometry_crs`, which a result
    keeps. `lonlat` says that names or marks show the coordinates to be longitude and latitude.
    """

    schema: pa.Schema
    reader: Reader | None = None
    crs: CrsLike | None = None
    lonlat: bool = False
    columns: Columns | None = None
    geometry: int | None = None
    geometry_crs: CrsLike | None = None
    #: Whether it is a file of semicolons, in which 1.234 may be over a thousand.
    semicolons: bool = False

    @property
    def positions(self) -> list[int]:
        """The columns that hold the coordinates, or parts of them."""
        return self.reader.positions if self.reader else []

    @property
    def notes(self) -> Sequence[InputWarning]:
        return self.reader.notes if self.reader else []

    @property
    def has_shapes(self) -> bool:
        """Whether any of the first rows is more than one point."""
        return self.reader is not None and self.reader.has_shapes

    def batch(self, table: pa.Table) -> Batch:
        if self.reader is None:
            return Batch(table, *np.full((2, len(table)), np.nan))
        return Batch(table, *self.reader.read(table))

    def describe(self, batch: Batch, row: int) -> str:
        """A row's coordinates as the user knows them."""
        if self.columns is None and not holds_text(self.schema.field(self.geometry).type):
            missing = np.isnan(batch.x[row])
            return "no point" if missing else f"point {batch.x[row]:g} {batch.y[row]:g}"
        cells = {at: batch.table.column(at)[row].as_py() for at in sorted(self.positions)}
        return ", ".join(
            f"{self.schema.names[at].strip()} {'empty' if cell in (None, '') else repr(cell)[:40]}"
            for at, cell in cells.items()
        )


def lay_out(
    sample: pa.Table,
    options: ReadOptions,
    *,
    geometry: int | None = None,
    geometry_crs: CrsLike | None = None,
    encoding: str = "wkb",
    dots_may_group: bool = False,
) -> PointSchema:
    """Find the coordinates of a table that starts with `sample`.

    They are the columns that the options name; else the declared `geometry`; else the columns whose
    names say so; else the one column of whole positions; else members of a column of objects.
    `dots_may_group` is for a file of semicolons, in which 1.234 may be over a thousand.
    """
    layout = partial(PointSchema, sample.schema, semicolons=dots_may_group)
    if options.cells_only:
        return layout()
    planar = isinstance(options.crs, str) and options.crs.lower() == PLANAR
    crs: CrsLike | None = None if planar or options.crs is None else parse_crs(options.crs)
    degrees = None if options.crs is None else in_degrees(crs)
    choice, names = options.columns, sample.schema.names
    is_named = choice.position is not None and find_column(names, choice.position) == geometry
    reader: Reader | None
    if geometry is not None and (choice.x is None or is_named):
        reader = geometry_reader(sample, geometry, geometry_crs, encoding, shapes=options.shapes)
        reader = reader._replace(lonlat=bool(choice.lonlat))
    elif columns := _number_columns(names, lambda at: sample.field(at).type, options):
        columns = columns._replace(lonlat=False) if planar else columns
        reader = number_reader(columns, DEGREES)
        return layout(reader, crs, columns.lonlat, columns, geometry, geometry_crs)
    else:
        reader = position_reader(sample, choice, degrees, shapes=options.shapes)
    if reader is None and not choice.fits(names):
        reader = _nested_reader(sample, options)
    if reader is not None:
        crs = reader.crs if options.crs is None else crs
        return layout(reader, crs, reader.lonlat, None, reader.positions[0], crs)

    columns = _coordinate_columns(sample, choice)
    texts = [flat_cells(c) for c in map(sample.column, columns[:2]) if holds_text(c.type)]
    marked = degrees is None and any(map(has_angle_marks, texts))
    columns = columns._replace(lonlat=not planar and (columns.lonlat or marked))
    if columns.lonlat if degrees is None else degrees:
        reader = angle_reader(sample, columns)
    elif options.decimal:
        reader = number_reader(columns, MARKS[options.decimal])
    else:
        notation = Notation(dot=None if dots_may_group else True)
        if texts:
            notation = notation_of(pa.concat_arrays(texts), otherwise=notation)
        reader = number_reader(columns, notation)
    return layout(reader, crs, columns.lonlat, columns, geometry, geometry_crs)


def lay_out_frame(
    frame: Frame, options: ReadOptions, keep: Sequence[str] = ()
) -> tuple[pa.Table, PointSchema]:
    """`lay_out` for a table in memory, with the table that its `batch` takes.

    That has the coordinates and the columns in `keep`. The others are not converted, and are null.
    """
    names, choice = frame.names, options.columns
    declared = _declared_in(frame, choice)
    used = {names.index(declared.name)} if declared else columns_to_sample(tuple(names), choice)
    layout = None
    if used is None:
        sample = pa.table([frame.column(at, SAMPLE_ROWS) for at in range(len(names))], names=names)
        layout = lay_out(sample, options)
        used = set(layout.positions)
    kept = {find_column(names, name) for name in keep}
    # With more than two columns, a NaN may be a missing hemisphere.
    columns = {
        at: frame.column(at, as_position=len(used) <= 2 and at not in kept) for at in used | kept
    }
    table = padded_table(names, columns)
    if layout is not None:
        return table, replace(layout, schema=table.schema)
    return table, _lay_out_declared(table.slice(0, SAMPLE_ROWS), options, declared)


def lay_out_typed(sample: pa.Table, options: ReadOptions) -> PointSchema:
    """`lay_out` for a table whose metadata may declare its geometry."""
    if options.cells_only:
        return lay_out(sample, options)
    declared = geometry_column(sample.schema, _position(sample.schema.names, options.columns))
    return _lay_out_declared(sample, options, declared)


def _lay_out_declared(
    sample: pa.Table, options: ReadOptions, declared: GeometryColumn | None
) -> PointSchema:
    if declared is None:
        return lay_out(sample, options)
    at = sample.column_names.index(declared.name)
    return lay_out(
        sample, options, geometry=at, geometry_crs=declared.crs, encoding=declared.encoding
    )


def _declared_in(frame: Frame, choice: ColumnChoice) -> GeometryColumn | None:
    """The geometry that holds a frame's points, if the frame declares it."""
    if choice.x is not None and choice.position is None:
        return None
    return frame.geometry(_position(frame.names, choice))


def _position(names: Sequence[str], choice: ColumnChoice) -> str | None:
    return None if choice.position is None else names[find_column(names, choice.position)]


def padded_table(names: list[str], columns: Mapping[int, Column]) -> pa.Table:
    """A table with these columns at their positions, and nulls in the others."""
    nulls = pa.nulls(len(next(iter(columns.values())))) if len(columns) < len(names) else None
    return pa.Table.from_arrays([columns.get(at, nulls) for at in range(len(names))], names)


def types_settle(frame: Frame, options: ReadOptions) -> bool:
    """Whether a table can be laid out with no rows: by a declared geometry, or two number types."""
    if declared := _declared_in(frame, options.columns):
        return not options.shapes or declared.encoding not in ("wkb", "wkt")
    return _number_columns(frame.names, lambda at: frame.column(at).type, options) is not None


def _number_columns(
    names: Sequence[str], type_at: Callable[[int], pa.DataType], options: ReadOptions
) -> Columns | None:
    """The columns that are x and y just as they stand, so that no cell need be looked at."""
    columns = settled_by_names(tuple(names), options.columns, has_crs=options.crs is not None)
    return columns if columns and all(is_number(type_at(at)) for at in columns[:2]) else None


def _nested_reader(sample: pa.Table, options: ReadOptions) -> Reader | None:
    """Coordinates within a column of objects, under names such as location.latitude."""
    found = [
        (at, name, column)
        for at, outer in enumerate(sample.column_names)
        if holds_objects(sample.column(at))
        for name, column in members(sample.column(at), outer).items()
    ]
    owners, names, columns = zip(*found, strict=True) if found else ((), (), ())
    if not options.columns.fits(names):
        return None
    inner = lay_out(pa.table(list(columns), list(names)), options)
    assert inner.reader is not None
    used = {at: (owners[at], names[at]) for at in inner.positions}
    note = Note(f"The coordinates were read from {listing([names[at] for at in used])}.")
    return Reader(
        partial(_read_nested, inner, used),
        list(dict.fromkeys(owners[at] for at in used)),
        [note, *inner.reader.notes],
        inner.lonlat,
    )


def _read_nested(inner: PointSchema, used: dict[int, tuple[int, str]], table: pa.Table) -> XY:
    """`used` has the column and the name of each member that `inner` reads, by its position."""
    columns: dict[int, Column] = {}
    for owner in {owner for owner, _ in used.values()}:
        paths = {at: path for at, (each, path) in used.items() if each == owner}
        found = members(table.column(owner), table.column_names[owner], paths.values())
        columns |= {at: found.get(path, pa.nulls(len(table))) for at, path in paths.items()}
    batch = inner.batch(padded_table(inner.schema.names, columns))
    return batch.x, batch.y


def _coordinate_columns(sample: pa.Table, choice: ColumnChoice) -> Columns:
    names = sample.column_names
    numeric = () if choice.fits(names) else _with_fractions(sample)
    columns = choice.find(names, numeric=numeric)
    for at in columns[:2]:
        if not holds_numbers(kind := sample.schema.field(at).type):
            raise InputError(f"column {names[at]!r} holds {kind}, not numbers")
    return columns


def _with_fractions(sample: pa.Table) -> list[int]:
    """The columns that look most like coordinates, for a message that lists some."""
    fraction = r"^\s*-?\d+[.,]\d+\s*$"
    return [
        at
        for at, column in enumerate(sample[:20].columns)
        if holds_numbers(column.type)
        and pc.match_substring_regex(flat_cells(column, pa.string()), fraction).true_count
    ]
