"""Which columns name a fix's track and give its time, and how to read and write those times."""

import itertools
import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.names import find_column, listing
from ringfence.cells.numbers import as_strings
from ringfence.cells.times import UNITS, TimeReader, Times, choose_time_reader
from ringfence.coordinates.resolve import Batch, PointSchema
from ringfence.core.arrays import IntArray
from ringfence.errors import InputError, Option
from ringfence.formats.source import Source
from ringfence.jobs.options import Names, split_names
from ringfence.jobs.stream import BATCH_ROWS
from ringfence.jobs.visits.options import VisitOptions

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
_SAMPLE_BATCHES = 16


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


def open_columns(source: Source, options: VisitOptions) -> tuple[TrackColumns, Source]:
    """Find the columns, and how to read the times. Read on from the source that is returned."""
    names = source.layout.schema.names
    ids, times = _ids(names, options.id), _times(names, options.time)
    if not ids and options.id is None:
        _refuse_other_columns(source.layout, times)
    sample, source = _first_times(source, times[-1], wanted_names(names, options))
    if len(times) == 2 and options.time is None:
        is_clock = pc.match_substring_regex(as_strings(sample.column(times[1])), r"^\s*\d\d?:\d\d")
        times = times if pc.any(is_clock).as_py() else times[1:]
    cells = _time_cells(sample, times)
    reader = choose_time_reader(cells, options.time_format, name=names[times[-1]])
    if pa.types.is_timestamp(cells.type):
        zone = cells.type.tz
    else:
        zone = (
            "UTC" if not reader.unit and reader.read(cells[: 2 * BATCH_ROWS]).zoned.any() else None
        )
    return TrackColumns(ids, times, reader, pa.timestamp("us", zone)), source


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
    return _usual(names, ["date"], "time") + found if _plain(names[found[0]]) == "time" else found


def _usual(names: Sequence[str], patterns: Sequence[str], option: str) -> list[int]:
    for pattern in patterns:
        found = [at for at, name in enumerate(names) if re.fullmatch(pattern, _plain(name))]
        if len(found) > 1:
            fitting = listing([names[at] for at in found])
            raise InputError(f"the {option} could be any of {fitting}. Pick with ", Option(option))
        if found:
            return found
    return []


def _plain(name: str) -> str:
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
    date, clock = (pc.utf8_trim_whitespace(as_strings(table.column(at))) for at in times)
    if pa.types.is_timestamp(table.column(times[0]).type):
        date = pc.utf8_slice_codeunits(date, 0, 10)
    return pc.binary_join_element_wise(date, clock, " ")


def _first_times(source: Source, time: int, keep: list[str]) -> tuple[pa.Table, Source]:
    """The first batch that has a time, and a source that still has all the rows."""
    pieces, taken = source.pieces(BATCH_ROWS, keep), []
    sample = source.layout.schema.empty_table()
    for piece in itertools.islice(pieces, _SAMPLE_BATCHES):
        batch = piece.load()
        taken.append(piece._replace(load=partial(Batch, *batch)))
        sample = batch.table
        if np.isfinite(batch.x).any() and sample.column(time).null_count < len(sample):
            break
    return sample, source._replace(pieces=lambda *_: itertools.chain(taken, pieces))
