"""The columns that `count` and `hull` group by: labels, or the periods of a time."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import Column
from ringfence.cells.names import find_column
from ringfence.cells.time_zones import check_zone, wall_times
from ringfence.cells.times import TIME_OF_DAY, Stamps, sample_cells
from ringfence.core.arrays import IntArray
from ringfence.errors import InputError, Note, Option
from ringfence.formats.source import FILE_COLUMNS, TRACK
from ringfence.jobs.group_keys import encode_cells
from ringfence.jobs.options import CountOptions, HullOptions, Period, split_names
from ringfence.jobs.stream import Preview
from ringfence.jobs.time_columns import TimeColumn, choose_time_column, first_times, with_partner

# The unit that a cell must lie in, to have each period.
_UNITS = {
    "hour": "M8[h]",
    "day": "M8[D]",
    "week": "M8[W]",
    "month": "M8[M]",
    "year": "M8[Y]",
    "weekday": "M8[D]",
    "hour_of_day": "M8[h]",
}
# NumPy's weeks begin on a Thursday, as 1970 did. ISO's begin three days earlier.
_MONDAY_TO_THURSDAY = 3


class GroupColumn(NamedTuple):
    """A column of labels, or with a `period`, of times."""

    at: int
    name: str
    period: str | None = None
    times: TimeColumn | None = None
    zone: str | None = None

    @property
    def title(self) -> str:
        return f"{self.name.strip()}_{self.period}" if self.period else self.name

    @property
    def notes(self) -> list[Note]:
        return self.times.reader.notes(self.times.name) if self.times else []

    def keys(self, table: pa.Table) -> Column:
        """Each row's label, or the number of its period, which is null if it has no time."""
        if self.period is None or self.times is None:
            return table.column(self.at)
        times = self.times.read(table)
        first, last = times.wall, times.last
        if self.zone:
            in_utc = ~np.isnat(first) if self.times.reader.counts_ticks else times.zoned
            local = wall_times(np.where(in_utc, times.instants.view(np.int64), 0), self.zone)
            first = np.where(in_utc, local.view("M8[us]"), first)
            last = first + (last - times.wall)
        keys, found = _numbers(first, self.period), ~np.isnat(first)
        if last is not first:
            found &= keys == _numbers(last, self.period)
        if self.period == "weekday":
            keys = (keys + _MONDAY_TO_THURSDAY) % 7 + 1
        return pa.array(keys % 24 if self.period == "hour_of_day" else keys, mask=~found)

    def labels(self, keys: Column) -> Column:
        """Keys as they are written: an hour's start, a date, 2024-W09, 2024-03, or a number."""
        if self.period in (None, "weekday", "hour_of_day"):
            return keys
        numbers, missing = np.asarray(keys.fill_null(0)), np.asarray(keys.is_null(), bool)
        if self.period == "year":
            return pa.array(numbers + 1970, mask=missing)
        periods = numbers.astype(_UNITS[self.period])
        stamps = pa.array(periods.astype("M8[s]"), mask=missing)
        if self.period == "week":
            return pc.strftime(stamps, "%G-W%V")
        if self.period == "month":
            return pa.array(periods.astype(str), pa.string(), mask=missing)
        return stamps if self.period == "hour" else stamps.cast(pa.date32())


def number_groups(groups: Sequence[GroupColumn], table: pa.Table) -> tuple[pa.Table, IntArray]:
    """The distinct keys of a batch in order of first appearance, and each row's number."""
    keys = pa.table({str(at): group.keys(table) for at, group in enumerate(groups)})
    return encode_cells(keys, len(table))


def grouped_positions(names: Sequence[str], options: CountOptions | HullOptions) -> list[int]:
    """The columns that grouping may read."""
    asked = _asked(names, options)
    return [each for at, period in asked for each in (with_partner(names, at) if period else [at])]


def group_columns(points: Preview, options: CountOptions | HullOptions) -> list[GroupColumn]:
    """The columns in `by`. The first rows are read only if one has a period."""
    schema, columns = points.layout.schema, []
    if options.time_zone is not None:
        check_zone(options.time_zone)
    for at, period in _asked(schema.names, options):
        name, kind = schema.names[at], schema.field(at).type
        if pa.types.is_nested(kind):
            raise InputError(f"column {name!r} holds {kind}, which names no group")
        times = _time_column(points, at, period, options.time_format) if period else None
        columns.append(GroupColumn(at, name, period, times, options.time_zone))
    has_extremes = isinstance(options, CountOptions) and (options.min or options.max)
    unused = ["time_zone"] if has_extremes else ["time_zone", "time_format"]
    for name in [] if any(column.period for column in columns) else unused:
        if getattr(options, name) is not None:
            example = Option("by", "COLUMN:day")
            raise InputError(Option(name), " is for grouping by time, as in ", example)
    return columns


def _asked(
    names: Sequence[str], options: CountOptions | HullOptions
) -> list[tuple[int, str | None]]:
    """The position of each column in `by`, and its period if it has one."""
    periods = get_args(Period)
    known = [*names, *(f"{name}:{period}" for name in names for period in periods)]
    asked: list[tuple[int, str | None]] = []
    for text in split_names(options.by, known):
        name, colon, period = text.rpartition(":")
        if not colon or text in names:
            asked.append((find_column(names, text), None))
            continue
        asked.append((find_column(names, name), period := period.strip().lower()))
        if period not in periods:
            cause = f": after the colon comes one of {', '.join(periods)}"
            raise InputError(Option("by", text), cause)
    if any(names[at] == TRACK for at, _ in asked):  # Each file numbers its tracks from 0.
        asked[:0] = [(names.index(name), None) for name in FILE_COLUMNS if name in names][:1]
    return list(dict.fromkeys(asked))


def _time_column(points: Preview, at: int, period: str, time_format: str | None) -> TimeColumn:
    positions = with_partner(points.layout.schema.names, at)
    if positions[0] == at and _UNITS[period] != "M8[h]":  # The date is enough.
        positions = [at]
    sample = first_times(points, at)
    if period == "hour_of_day" and len(positions) == 1 and time_format is None:
        clocks = TIME_OF_DAY.read(sample_cells(sample.column(at))).wall
        if not np.isnat(clocks).all():
            return TimeColumn(positions, sample.column_names[at], TIME_OF_DAY)
    return choose_time_column(sample, positions, time_format, alone=at, periods=True)


def _numbers(times: Stamps, period: str) -> IntArray:
    """How many of the period's units have passed since 1970."""
    if period == "week":
        times = times + np.timedelta64(_MONDAY_TO_THURSDAY, "D")
    return times.astype(_UNITS[period]).view(np.int64)
