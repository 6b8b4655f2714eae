"""Which columns name a fix's track and give its time, and how to read and write those times."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import flat_cells
from ringfence.cells.names import find_column, listing
from ringfence.cells.times import SECOND, UNITS, TimeReader, Times, choose_time_reader
from ringfence.coordinates.resolve import PointSchema
from ringfence.core.arrays import IntArray
from ringfence.errors import InputError, InputWarning, Option
from ringfence.jobs.options import Names, VisitOptions, split_names
from ringfence.jobs.stream import BATCH_ROWS, Preview
from ringfence.plane.motion.stays import Fixes

# Patterns for names without their case and punctuation. The first that fits any name decides.
_ID_NAMES = (
    "(track|trajectory|traj|vehicle|truck|van|bus|taxi|car|ship|vessel|device|tracker|asset|animal"
    "|bird|individual|player)(id|fid|name|number|no)?|mmsi|imei|vin|icao24"
    "|individuallocalidentifier",
    "(trip|unit|user|driver|tag|object|entity|agent)(id)?|plate|callsign",
    "id",
)
_TIME_NAMES = (
    "(gps|fix|base|event)?(timestamp|datetime)(utc)?|(gps|fix|event|utc)time|timeutc|recordedat",
    "time|ts|t|epoch|unixtime|seconds",
    ".*(timestamp|datetime)",
    "date",
)
_HOUR = 3600 * SECOND
_DAY = 24 * _HOUR
_SUNDAY = 3  # Days from a Thursday, as 1 January 1970 was.
_MONTHS = (3, 9, 10)  # April, October and November, from 0.


class TrackColumns(NamedTuple):
    """Positions. With no `ids` there is one track, and two `times` are a date and a time of day."""

    ids: list[int]
    times: list[int]
    reader: TimeReader = TimeReader()
    kind: pa.DataType = pa.float64()  # Of `enter` and `leave`.

    def read_times(self, table: pa.Table) -> Times:
        return self.reader.read(_time_cells(table, self.times))

    def written(self, ticks: IntArray) -> pa.Array:
        """Times in the form that the table has them."""
        if self.reader.unit:
            return pa.array(ticks / UNITS[self.reader.unit])
        return pa.array(ticks, self.kind)


def wanted_names(names: Sequence[str], options: VisitOptions) -> list[str]:
    """The columns that the job may read, besides the coordinates."""
    ids, times = _ids(names, options.id), _times(names, options.time)
    return [names[at] for at in dict.fromkeys([*ids, *times])]


def find_columns(points: Preview, options: VisitOptions) -> TrackColumns:
    """Find the columns, and how to read the times."""
    names = points.layout.schema.names
    ids, times = _ids(names, options.id), _times(names, options.time)
    if not ids and options.id is None:
        _refuse_other_columns(points.layout, times)
    sample = _first_times(points, times[-1])
    if len(times) == 2 and options.time is None:
        is_clock = pc.match_substring_regex(
            flat_cells(sample.column(times[1]), pa.string()), r"^\s*\d\d?:\d\d"
        )
        times = times if pc.any(is_clock).as_py() else times[1:]
    cells = _time_cells(sample, times)
    reader = choose_time_reader(cells, options.time_format, name=names[times[-1]])
    if pa.types.is_timestamp(cells.type):
        zone = cells.type.tz
    else:
        zone = (
            "UTC" if not reader.unit and reader.read(cells[: 2 * BATCH_ROWS]).zoned.any() else None
        )
    return TrackColumns(ids, times, reader, pa.timestamp("us", zone))


def repeated_hour(fixes: Fixes) -> list[InputWarning]:
    """Warn of local times, written with no offset, that run through the end of summer time.

    The sign is a track that, in the rows' order, steps back only once, in an hour when clocks do.
    """
    if (fixes.times[1:] >= fixes.times[:-1]).all():
        return []
    days, clock = np.divmod(fixes.times, _DAY)
    night = fixes.take(np.flatnonzero((clock < 5 * _HOUR) & (days % 7 == _SUNDAY)))
    night = night.take(np.argsort(night.tracks, kind="stable"))
    steps, same = np.diff(night.times), np.diff(night.tracks) == 0
    back = np.flatnonzero(same & (steps < 0))
    tracks, times = night.tracks[back], night.times[back]
    found = times[
        (np.bincount(tracks)[tracks] == 1)
        & (times // _HOUR == night.times[back + 1] // _HOUR)
        & np.isin(times.view("M8[us]").astype("M8[M]").view(np.int64) % 12, _MONTHS)
    ]
    if not len(found):
        return []
    day = found.view("M8[us]")[0].astype("M8[D]")
    cause = f"Times step back early on {day}, as clocks do when summer time ends, so two hours' "
    return [InputWarning(cause, "fixes may be mixed. Write times with their offsets, or in UTC.")]


def _ids(names: Sequence[str], given: Names) -> list[int]:
    if given is None:
        return _usual(names, _ID_NAMES, "id")
    wanted = split_names(given, names)
    if wanted == ["none"] and "none" not in names:
        return []
    return list(dict.fromkeys(find_column(names, name) for name in wanted))


def _times(names: Sequence[str], given: Names) -> list[int]:
    if given is not None:
        wanted = split_names(given, names)
        if len(wanted) not in (1, 2):
            raise InputError(Option("time"), " takes one column, or a date's and a time's")
        return [find_column(names, name) for name in wanted]
    found = _usual(names, _TIME_NAMES, "time")
    if not found:
        raise InputError(f"no time column among {listing(names)}. Name it with ", Option("time"))
    return _usual(names, ["date"], "time") + found if _letters(names[found[0]]) == "time" else found


def _usual(names: Sequence[str], patterns: Sequence[str], option: str) -> list[int]:
    for pattern in patterns:
        found = [at for at, name in enumerate(names) if re.fullmatch(pattern, _letters(name))]
        if len(found) > 1:
            fitting = listing([names[at] for at in found])
            raise InputError(f"the {option} could be any of {fitting}. Pick with ", Option(option))
        if found:
            return found
    return []


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _refuse_other_columns(layout: PointSchema, times: list[int]) -> None:
    """Any of them could be an id, and to join several tracks into one would invent moves."""
    used = {*layout.positions, *times}
    if others := [name for at, name in enumerate(layout.schema.names) if at not in used]:
        raise InputError(
            f"no track id among {listing(others)}. Name its column with ",
            Option("id"),
            ", or give ",
            Option("id", "none"),
            " if there is only one track",
        )


def _time_cells(table: pa.Table, times: list[int]) -> pa.Array | pa.ChunkedArray:
    if len(times) == 1:
        return table.column(times[0])
    date, clock = (
        pc.utf8_trim_whitespace(flat_cells(table.column(at), pa.string())) for at in times
    )
    if pa.types.is_timestamp(table.column(times[0]).type):
        date = pc.utf8_slice_codeunits(date, 0, 10)
    return pc.binary_join_element_wise(date, clock, " ")


def _first_times(points: Preview, time: int) -> pa.Table:
    """The first batch that has a time."""
    sample = points.layout.schema.empty_table()
    for sample, x, *_ in points.batches():
        if np.isfinite(x).any() and sample.column(time).null_count < len(sample):
            break
    return sample
