"""The columns that `count` sums: found, checked, and read batch by batch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import (
    PERIOD,
    extension_name,
    flat_cells,
    holds_numbers,
    holds_text,
    is_text,
    to_durations,
    to_integers,
    value_type,
)
from ringfence.cells.names import listing
from ringfence.cells.numbers import DEGREES, MARKS, Notation, notation_of, to_floats
from ringfence.cells.times import TimeReader, choose_time_reader
from ringfence.cells.to_text import to_text
from ringfence.coordinates.resolve import SAMPLE_ROWS, PointSchema
from ringfence.core.arrays import EXACT_INTEGERS, BoolArray
from ringfence.errors import InputError, within
from ringfence.jobs.count.tally import Skipped, Values
from ringfence.jobs.options import CountOptions

_DATE = r"\d+[-/. ]\w+[-/., ]+\d+|[A-Za-z] \d+,? \d{4}"


class Numbers(NamedTuple):
    """A column's values: floats, or whole numbers of the unit of `kind`."""

    values: Values
    valid: BoolArray
    kind: pa.DataType


class ValueColumn(NamedTuple):
    """A column of numbers, durations or times, and the statistics that are wanted of it.

    `kind` is its type in the first rows. For text that is what it is read as: int64 if whole
    numbers are to stay integers, float64, or a timestamp that `times` reads.
    """

    at: int
    name: str
    statistics: list[str]
    kind: pa.DataType
    notation: Notation = Notation()
    times: TimeReader | None = None

    def read(self, table: pa.Table) -> Numbers:
        with within(f"column {self.name!r}"):
            cells = flat_cells(table.column(self.at))
            if self.times is not None:
                times = self.times.read(cells)
                # A time with an offset cannot be compared with one that has none.
                valid = ~np.isnat(times.instants) & (times.zoned == bool(self.kind.tz))
                return Numbers(times.instants.view(np.int64), valid, self.kind)
            if is_text(cells.type) or pa.types.is_floating(cells.type):
                return self._floats(cells)
            cells = to_durations(cells) if pa.types.is_interval(cells.type) else cells
            kind = self.kind if extension_name(self.kind) == PERIOD else cells.type
            if pa.types.is_boolean(kind) or (pa.types.is_integer(kind) and kind != pa.uint64()):
                kind = pa.int64()
            return Numbers(to_integers(cells), np.asarray(cells.is_valid(), bool), kind)

    def _floats(self, cells: pa.Array) -> Numbers:
        values = to_floats(cells, self.notation)
        valid = np.isfinite(values)
        if is_text(cells.type) and self.kind == pa.int64():
            whole = (values == np.trunc(values)) & (np.abs(values) < EXACT_INTEGERS)
            if (whole | ~valid).all():
                return Numbers(values, valid, pa.int64())
        return Numbers(values, valid, pa.float64())


def skipped_cells(column: pa.ChunkedArray, unread: BoolArray) -> Skipped:
    if not unread.any():
        return Skipped()
    cells = pc.utf8_trim_whitespace(to_text(column).filter(unread))
    filled = cells.filter(pc.not_equal(cells, ""))
    return Skipped(len(cells), filled[0].as_py() if len(filled) else None)


def value_columns(
    sample: pa.Table, layout: PointSchema, options: CountOptions, *, fixed_types: bool
) -> list[ValueColumn]:
    names, wanted = sample.column_names, dict[int, list[str]]()
    for at, statistic in options.statistics(names):
        wanted.setdefault(at, []).append(statistic)
    if not wanted:
        return []
    # A column whose own cells show no decimal mark has that of the other columns in use.
    first_rows = sample[:SAMPLE_ROWS]
    unsure = Notation(dot=None if layout.semicolons else True)
    usual = _notation(first_rows, (layout.columns or ())[:2], unsure)
    if layout.semicolons and usual.comma is False:
        # Such files come from where a comma is the decimal mark, and programs write coordinates.
        usual = usual._replace(comma=None)
    if len(wanted) > 1:
        usual = _notation(first_rows, list(wanted), usual)
    columns = []
    for at, statistics in wanted.items():
        cells, only_ordered = sample.column(at), not {"sum", "mean"} & set(statistics)
        _check_type(sample.schema, at, only_ordered=only_ordered)
        column = ValueColumn(at, names[at], statistics, value_type(cells.type))
        if only_ordered and holds_text(cells.type) and _has_dates(flat_cells(cells)):
            reader = choose_time_reader(cells, options.time_format, name=names[at])
            kind = pa.timestamp("us", "UTC" if reader.read(cells).zoned.any() else None)
            column = column._replace(kind=kind, times=reader)
        elif holds_text(cells.type):
            notation = MARKS.get(options.decimal or "") or _notation(sample, [at], usual)
            kind = pa.float64() if fixed_types else pa.int64()
            column = column._replace(kind=kind, notation=notation)
        columns.append(column)
    return columns


def _check_type(schema: pa.Schema, at: int, *, only_ordered: bool) -> None:
    def fits(kind: pa.DataType) -> bool:
        kind = value_type(kind)
        is_length = pa.types.is_duration(kind) or pa.types.is_interval(kind)
        has_sums = holds_numbers(kind) or pa.types.is_boolean(kind) or is_length
        is_time = pa.types.is_temporal(kind) or extension_name(kind) == PERIOD
        return bool(has_sums or (only_ordered and is_time))

    if not fits((field := schema.field(at)).type):
        others = listing([other.name for other in schema if fits(other.type)])
        raise InputError(
            f"column {field.name!r} holds {field.type}, not numbers. Choose among {others}"
        )


def _has_dates(cells: pa.Array) -> bool:
    """Whether the first cells have dates, and no numbers."""
    cells = cells.drop_null()[:SAMPLE_ROWS]
    has_dates = pc.any(pc.match_substring_regex(cells, _DATE)).as_py()
    return bool(has_dates and np.isnan(to_floats(cells, DEGREES)).all())


def _notation(sample: pa.Table, positions: Sequence[int], otherwise: Notation) -> Notation:
    texts = [flat_cells(c) for c in map(sample.column, positions) if holds_text(c.type)]
    return notation_of(pa.chunked_array(texts, pa.large_string()).unique(), otherwise=otherwise)
