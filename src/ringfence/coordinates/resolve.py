"""What every reader of points gives: a description of the table, and its rows in batches."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.angles import has_angle_marks
from ringfence.cells.geometry.wkb import check_points, decode_points
from ringfence.cells.names import find_column
from ringfence.cells.numbers import (
    DEGREES,
    MARKS,
    Notation,
    as_strings,
    holds_numbers,
    holds_text,
    notation_of,
    to_floats,
)
from ringfence.coordinates.angle_columns import AngleColumns, find_angles, possible_parts
from ringfence.coordinates.axis_names import Columns
from ringfence.coordinates.column_names import ColumnChoice
from ringfence.coordinates.crs import in_degrees, parse_crs
from ringfence.coordinates.position_column import Position, find_position
from ringfence.core.arrays import FloatArray
from ringfence.errors import InputError, InputWarning

PLANAR = "none"  # In place of a CRS: the coordinates are plain numbers, whatever they look like.
SAMPLE_ROWS = 1000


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
    angles: tuple[AngleColumns, AngleColumns] | None = None  # For columns of degrees.
    position: Position | None = None  # For a `geometry` that is text, or is not declared.
    notes: tuple[InputWarning, ...] = ()

    @property
    def lonlat(self) -> bool:
        told = self.columns or self.position
        return told is not None and told.lonlat

    @property
    def positions(self) -> Sequence[int | None]:
        """The columns that hold the coordinates, or parts of them."""
        if self.angles:
            return [at for angle in self.angles for at in angle.positions]
        return self.columns[:2] if self.columns else [self.geometry]

    def batch(self, table: pa.Table) -> Batch:
        if self.angles:
            x, y = (angle.read(table) for angle in self.angles)
        elif self.columns:
            x, y = (to_floats(table.column(at), self.notation) for at in self.columns[:2])
        elif self.geometry is not None:
            decode = self.position.read if self.position else decode_points
            x, y = decode(table.column(self.geometry))
        else:
            x, y = np.full((2, len(table)), np.nan)
        return Batch(table, x, y)

    def describe(self, batch: Batch, row: int) -> str:
        """A row's coordinates as the user knows them."""
        if self.columns is None and not holds_text(self.schema.field(self.geometry).type):
            missing = np.isnan(batch.x[row])
            return "no point" if missing else f"point {batch.x[row]:g} {batch.y[row]:g}"
        used = sorted({at for at in self.positions if at is not None})
        cells = {at: batch.table.column(at)[row].as_py() for at in used}
        return ", ".join(
            f"{self.schema.names[at].strip()} {'empty' if cell in (None, '') else repr(cell)[:40]}"
            for at, cell in cells.items()
        )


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
    crs: Any = None if planar or options.crs is None else parse_crs(options.crs)
    if geometry is not None and options.columns.x is None:
        crs = geometry_crs if options.crs is None else crs
        check_points(sample.column(geometry))
        wkt = Position("wkt") if holds_text(sample.schema.field(geometry).type) else None
        return PointSchema(sample.schema, None, geometry, crs, crs, position=wkt)
    if options.decimal not in (None, *MARKS):
        raise InputError(f"the decimal mark must be '.' or ',', not {options.decimal!r}")
    degrees = None if options.crs is None else not planar and in_degrees(crs)
    if found := find_position(sample, options.columns, degrees=degrees):
        at, position = found
        crs = position.crs if options.crs is None else crs
        notes = position.notes(sample.column_names[at])
        return PointSchema(sample.schema, None, at, crs, crs, position=position, notes=notes)
    columns = _coordinate_columns(sample, options.columns)
    cells = [as_strings(c) for c in map(sample.column, columns[:2]) if holds_text(c.type)]
    lonlat = not planar and (
        columns.lonlat or (degrees is None and any(map(has_angle_marks, cells)))
    )
    layout = PointSchema(
        sample.schema, columns._replace(lonlat=lonlat), geometry, geometry_crs, crs
    )
    if lonlat if degrees is None else degrees:
        angles, notes = find_angles(sample, columns)
        return replace(layout, notation=DEGREES, angles=angles, notes=notes)
    if options.decimal:
        return replace(layout, notation=MARKS[options.decimal])
    unsure = Notation(dot=None if dots_may_group else True)
    text = pa.chunked_array(cells, pa.string())
    return replace(layout, notation=notation_of(text, otherwise=unsure) if cells else unsure)


def columns_to_sample(names: Sequence[str], choice: ColumnChoice) -> set[int] | None:
    """The columns whose cells `lay_out` looks at, or None if that may be any."""
    if choice.x is not None and choice.x == choice.y:
        return {find_column(names, choice.x)}
    if choice.x is None and not choice.fits(names):
        return None
    columns = choice.find(names)
    return {*columns[:2], *possible_parts(names, columns)}


def _coordinate_columns(sample: pa.Table, choice: ColumnChoice) -> Columns:
    names = sample.column_names
    numeric = () if choice.fits(names) else _with_fractions(sample)
    columns = choice.find(names, numeric=numeric)
    for at in columns[:2]:
        if not holds_numbers(kind := sample.schema.field(at).type):
            raise InputError(f"column {names[at]!r} holds {kind}, not numbers")
    return columns


def _with_fractions(sample: pa.Table) -> list[int]:
    cells = {at: c for at, c in enumerate(sample[:20].columns) if holds_numbers(c.type)}
    fraction = r"^\s*-?\d+[.,]\d+\s*$"
    matches = {at: pc.match_substring_regex(as_strings(c), fraction) for at, c in cells.items()}
    return [at for at, found in matches.items() if pc.any(found).as_py()]
