"""A table's times, which are in one column, or in a date's and a time of day's."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import Column, flat_cells, holds_numbers, value_type
from ringfence.cells.times import TimeReader, Times, choose_time_reader, sample_cells
from ringfence.errors import InputError, Option, within
from ringfence.jobs.stream import Preview

# Names without their case and punctuation.
_DATE, _TIME = "date|datum|fecha|yyyymmdd", "time|uhrzeit|zeit|hora|heure"
_QUALIFIER = "(local|utc|gmt|lmt|gps|fix|acq|event|ofday|hhmm|hhmmss)?"
DATE_NAME = f"{_QUALIFIER}({_DATE}){_QUALIFIER}"
CLOCK_NAME = f"{_QUALIFIER}({_TIME}){_QUALIFIER}|hhmm(ss)?|hour|clock"

_CLOCK = r"^\d\d?:\d\d"
_DIGITS = r"^(?P<digits>\d{1,6})(?P<fraction>(?:[.,]\d+)?Z?)$"
# A spreadsheet or a database may give a date a time of midnight, and a time of day a first day.
_MIDNIGHT = r"[T ]\d\d?:\d\d.*$"
_NO_DAY = r"^(1899-12-3[01]|1900-01-01)[T ]"


class TimeColumn(NamedTuple):
    """The position of the times, or those of a date and a time of day, and how to read them."""

    positions: list[int]
    name: str
    reader: TimeReader = TimeReader()
    digits: int = 0  # Of a time of day with no colons: 4 for 0600, which may be written 600.

    def read(self, table: pa.Table) -> Times:
        with within(f"column {self.name!r}"):
            return self.reader.read(self.cells(table))

    def cells(self, table: pa.Table) -> Column:
        if len(self.positions) == 1:
            return table.column(self.positions[0])
        date, clock = (_text(table.column(at)) for at in self.positions)
        coded = date.dictionary_encode()  # Dates are few.
        date = pc.replace_substring_regex(coded.dictionary, _MIDNIGHT, "").take(coded.indices)
        if self.digits:
            digits, fraction = pc.extract_regex(clock, _DIGITS).flatten()
            if (pc.max(pc.binary_length(digits)).as_py() or 0) > self.digits:
                cause = "its first rows look like HHMM, and later ones like HHMMSS"
                raise InputError(f"{cause}. Write them with their leading zeros")
            padded = pc.ascii_lpad(digits, self.digits, "0")
            clock = pc.coalesce(pc.binary_join_element_wise(padded, fraction, ""), clock)
        elif pc.any(pc.starts_with(clock, "1")).as_py():
            clock = pc.replace_substring_regex(clock, _NO_DAY, "")
        return pc.binary_join_element_wise(date, clock, " ")


def letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def with_partner(names: Sequence[str], at: int) -> list[int]:
    """A date's column and a time of day's, if by their names this is one of such a pair.

    >>> with_partner(["drop_date", "pickup_time", "pickup_date"], 1)
    [2, 1]
    >>> with_partner(["Date", "LocalTime"], 0), with_partner(["date", "travel_time"], 0)
    ([0, 1], [0])
    """
    folded = list(map(letters, names))
    dates = [n for n, name in enumerate(folded) if re.search(_DATE, name)]
    clocks = [n for n, name in enumerate(folded) if re.search(f"{_TIME}|{CLOCK_NAME}", name)]
    pairs = [(d, c) for d in dates for c in clocks if at in (d, c)]
    pairs = [(d, c) for d, c in pairs if d not in clocks and c not in dates]
    alike = [
        (d, c) for d, c in pairs if re.sub(_DATE, "", folded[d]) == re.sub(_TIME, "", folded[c])
    ]
    usual = [
        (d, c)
        for d, c in pairs
        if re.fullmatch(DATE_NAME, folded[d]) and re.fullmatch(CLOCK_NAME, folded[c])
    ]
    return list(found[0]) if len(found := alike or usual) == 1 else [at]


def choose_time_column(
    sample: pa.Table,
    positions: list[int],
    time_format: str | None,
    *,
    alone: int | None = None,
    periods: bool = False,
) -> TimeColumn:
    """How to read these columns. If two are only a pair by their names, and the second holds no
    times of day, the one at `alone` is read."""
    digits = 0
    if len(positions) == 2:
        found = _clock_digits(sample, positions[1], is_named=alone is None)
        positions, digits = (
            ([alone] if found is None and alone is not None else positions),
            found or 0,
        )
    column = TimeColumn(positions, sample.column_names[positions[-1]], digits=digits)
    cells = column.cells(sample)
    reader = choose_time_reader(cells, time_format, name=column.name, periods=periods)
    return column._replace(reader=reader)


def first_times(points: Preview, at: int) -> pa.Table:
    """The first batch that has a point, and a value in this column."""
    sample = points.layout.schema.empty_table()
    for batch in points.batches():
        sample = batch.table
        if np.isfinite(batch.x).any() and sample.column(at).null_count < len(sample):
            break
    return sample


def _clock_digits(sample: pa.Table, at: int, *, is_named: bool) -> int | None:
    """How many digits a column's times of day have: 0 with colons, and None if it has none."""
    kind = value_type(sample.column(at).type)
    if not (holds_numbers(kind) or pa.types.is_time(kind) or pa.types.is_timestamp(kind)):
        return None
    cells = pc.replace_substring_regex(sample_cells(sample.column(at)), _NO_DAY, "")
    if pc.any(pc.match_substring_regex(cells, _CLOCK)).as_py():
        return 0
    digits = pc.extract_regex(cells, _DIGITS).flatten()[0].drop_null()
    if 2 * len(digits) <= len(cells):
        return None
    longest = pc.max(pc.binary_length(digits)).as_py()
    width = longest + longest % 2
    padded = pc.ascii_lpad(digits, width, "0")
    fitting = pc.sum(pc.match_substring_regex(padded, r"^([01]\d|2[0-4])([0-5]\d)*$")).as_py()
    # A few may be markers, such as 9999. Two digits could count anything.
    if is_named or (width > 2 and fitting >= 0.95 * len(digits)):
        return int(width)
    raise InputError(
        f"the column {sample.column_names[at]!r} has numbers that are not clearly times of day, as "
        "0600 or 095959 are. Join it to the date, or for visits name the columns with ",
        Option("time"),
    )


def _text(column: Column) -> pa.Array:
    return pc.utf8_trim_whitespace(flat_cells(column, pa.string()))
