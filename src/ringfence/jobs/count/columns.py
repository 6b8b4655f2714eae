"""The columns that `count` groups by and sums: found, checked, and read batch by batch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ringfence.cells.names import listing
from ringfence.cells.numbers import (
    MARKS,
    Notation,
    as_strings,
    holds_numbers,
    holds_text,
    notation_of,
    to_floats,
)
from ringfence.cells.times import TimeReader, choose_time_reader
from ringfence.cells.to_text import to_text
from ringfence.coordinates.resolve import SAMPLE_ROWS, PointSchema
from ringfence.core.arrays import EXACT_INTEGERS, BoolArray
from ringfence.errors import InputError, Option
from ringfence.jobs.count.tally import Skipped
from ringfence.jobs.group_keys import tidy_labels
from ringfence.jobs.options import CountOptions

_NUMPY_UNITS = {"hour": "M8[h]", "day": "M8[D]", "month": "M8[M]", "year": "M8[Y]"}


class GroupColumn(NamedTuple):
    """A column of labels, or with a `period`, of times."""

    at: int
    name: str
    period: str | None = None
    times: TimeReader = TimeReader()

    @property
    def title(self) -> str:
        return f"{self.name}_{self.period}" if self.period else self.name

    def read(self, table: pa.Table) -> tuple[pa.Array, BoolArray | None]:
        """Each row's key and, for times, which rows have one."""
        if self.period is None:
            column = table.column(self.at)
            is_half = column.type == pa.float16()  # Arrow cannot sort those.
            return tidy_labels(column.cast(pa.float64()) if is_half else column), None
        periods = self.times.read(table.column(self.at)).wall.astype(_NUMPY_UNITS[self.period])
        missing = np.isnat(periods)
        return pa.array(periods.view(np.int64), mask=missing), ~missing

    def labels(self, keys: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        """Keys as they are written: an hour's start, a date, a month as 2024-03, or a year."""
        if self.period is None:
            return keys
        numbers, missing = keys.fill_null(0).to_numpy(), np.asarray(keys.is_null(), bool)
        if self.period == "year":
            return pa.array(numbers + 1970, mask=missing)
        periods = numbers.astype(_NUMPY_UNITS[self.period])
        if self.period == "month":
            return pa.array(periods.astype(str), pa.string(), mask=missing)
        return pa.array(periods.astype("M8[s]") if self.period == "hour" else periods, mask=missing)


class Numbers(NamedTuple):
    values: NDArray[Any]
    valid: BoolArray
    whole: bool


class ValueColumn(NamedTuple):
    """A column of numbers, and the statistics that are wanted of it."""

    at: int
    name: str
    statistics: list[str]
    notation: Notation
    whole_text: bool  # Whether it is text, whose numbers are integers if they are all whole.

    def read(self, table: pa.Table) -> Numbers:
        column = table.column(self.at)
        if pa.types.is_dictionary(column.type) and not holds_text(column.type):
            column = column.cast(column.type.value_type)
        if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
            wide = column if column.type == pa.uint64() else column.cast(pa.int64())
            return Numbers(wide.fill_null(0).to_numpy(), np.asarray(column.is_valid(), bool), True)
        try:
            values = to_floats(column, self.notation)
        except InputError as error:
            cause = str(error.parts[0]).replace("the coordinate", f"in column {self.name!r},")
            raise InputError(cause, *error.parts[1:]) from error
        valid = np.isfinite(values)
        whole = (values == np.trunc(values)) & (np.abs(values) < EXACT_INTEGERS)
        return Numbers(values, valid, self.whole_text and bool((whole | ~valid).all()))


def skipped_cells(column: pa.ChunkedArray, unread: BoolArray) -> Skipped:
    if not unread.any():
        return Skipped()
    cells = pc.utf8_trim_whitespace(to_text(column).filter(unread))
    filled = cells.filter(pc.not_equal(cells, ""))
    return Skipped(len(cells), filled[0].as_py() if len(filled) else None)


def group_columns(sample: pa.Table, options: CountOptions) -> list[GroupColumn]:
    columns, names = [], sample.column_names
    for at, period in options.groups(names):
        if pa.types.is_nested(kind := sample.schema.field(at).type):
            raise InputError(f"column {names[at]!r} holds {kind}, which names no group")
        column = GroupColumn(at, names[at], period)
        if period:
            times = choose_time_reader(sample.column(at), options.time_format, name=names[at])
            column = column._replace(times=times)
        columns.append(column)
    if options.time_format is not None and not any(column.period for column in columns):
        example = Option("by", "COLUMN:day")
        raise InputError(Option("time_format"), " is for grouping by time, as in ", example)
    return columns


def value_columns(
    sample: pa.Table, layout: PointSchema, options: CountOptions, *, fixed_types: bool
) -> list[ValueColumn]:
    names, wanted = sample.column_names, dict[int, list[str]]()
    for at, statistic in options.statistics(names):
        wanted.setdefault(at, []).append(statistic)
    numeric = [field.name for field in sample.schema if _can_be_summed(field.type)]
    for field in map(sample.schema.field, wanted):
        if not _can_be_summed(field.type):
            raise InputError(
                f"column {field.name!r} holds {field.type}, not numbers. "
                f"Choose among {listing(numeric)}"
            )
    # A column whose own cells do not show its decimal mark has that of the coordinates.
    usual = _notation(sample[:SAMPLE_ROWS], (layout.columns or ())[:2], Notation())
    columns = []
    for at, statistics in wanted.items():
        notation = MARKS.get(options.decimal or "") or _notation(sample, [at], usual)
        whole_text = holds_text(sample.field(at).type) and not fixed_types
        columns.append(ValueColumn(at, names[at], statistics, notation, whole_text))
    return columns


def _can_be_summed(kind: pa.DataType) -> bool:
    return holds_numbers(kind) or bool(pa.types.is_boolean(kind))


def _notation(sample: pa.Table, positions: Sequence[int], otherwise: Notation) -> Notation:
    texts = [as_strings(sample.column(at)) for at in positions if holds_text(sample.field(at).type)]
    return (
        notation_of(pa.concat_arrays(texts).unique(), otherwise=otherwise) if texts else otherwise
    )
