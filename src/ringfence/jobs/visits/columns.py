"""Which columns name a fix's track and give its time, and how to write those times."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ringfence.cells.columns import value_type
from ringfence.cells.names import find_column, listing
from ringfence.cells.numbers import DEGREES, to_floats
from ringfence.cells.time_zones import check_zone
from ringfence.cells.times import UNITS, sample_cells
from ringfence.coordinates.resolve import PointSchema
from ringfence.core.arrays import IntArray
from ringfence.errors import InputError, Note, Option, Part
from ringfence.formats.source import FILE_COLUMNS, SEGMENT, TRACK
from ringfence.jobs.group_keys import encode_labels, tidy_labels
from ringfence.jobs.options import Names, VisitOptions, split_names
from ringfence.jobs.stream import BATCH_ROWS, Preview
from ringfence.jobs.time_columns import (
    CLOCK_NAME,
    DATE_NAME,
    TimeColumn,
    choose_time_column,
    first_times,
    letters,
    with_partner,
)

# Patterns for names without their case and punctuation. The first that fits an id decides.
_ID_NAMES = (
    "(track|trajectory|traj|vehicle|truck|van|bus|taxi|car|ship|vessel|device|tracker|asset|animal"
    "|bird|individual|player)(id|name|number|no)?|mmsi|imei|vin|icao24|individuallocalidentifier",
    "(trip|unit|user|driver|tag|object|entity|agent)(id)?|plate|callsign",
    "(bike|bicycle|scooter|cab|train|tram|boat|aircraft|flight|drone|robot|collar|buoy|storm|person"
    "|participant|subject|rider|courier|athlete|session|ride|journey)(id|number|no)|u?uid|tid",
    letters(TRACK),
    "id",
)
_ROW_NAMES = "id|uuid"
_TIME_NAMES = (
    "(gps|fix|base|event)?(timestamp|datetime)(utc)?|(gps|fix|event|utc)time|timeutc|recordedat",
    "time|ts|t|epoch|unixtime|seconds",
    ".*(timestamp|datetime)|timestampms",
    DATE_NAME,
    CLOCK_NAME,
)
# What a receiver measures, which names no track.
_MEASURES = "ele(vation)?|alt(itude)?|z|speed|heading|bearing|course|accuracy|[hvp]dop|sats?"


class TrackColumns(NamedTuple):
    """Positions of columns. With no `ids` there is one track."""

    ids: list[int]
    #: Other ids, which divide the first rows in the same way, and so must divide them all so.
    twins: list[int]
    #: A column that is named like an id, but has a new value in each of the first rows.
    row_numbers: int | None
    segments: list[int]
    times: TimeColumn
    kind: pa.DataType  # Of `enter` and `leave`, unless the times count ticks.

    def notes(self, names: Sequence[str]) -> list[Note]:
        notes = self.times.reader.notes(self.times.name)
        if self.row_numbers is not None:
            name = names[self.row_numbers]
            notes.append(Note(f"Column {name!r} has a new value in every row, so it is no id."))
        return notes

    def check_row_numbers(self, table: pa.Table) -> None:
        if self.row_numbers is not None and not _are_distinct(_groups(table[self.row_numbers])):
            name = table.column_names[self.row_numbers]
            cause = f"the column {name!r} begins like row numbers, but later it repeats. Give "
            raise InputError(cause, Option("id", name), " or ", Option("id", "none"))

    def written(self, ticks: IntArray) -> pa.Array:
        """Times in the form that the table has them."""
        if unit := UNITS.get(self.times.reader.unit or ""):
            return pa.array(ticks / unit)
        return pa.array(ticks, self.kind)

    def read_segments(self, table: pa.Table) -> IntArray | None:
        """A number that changes wherever a column of `segments` does."""
        found = None
        for at in self.segments:
            numbers = np.nan_to_num(to_floats(table.column(at), DEGREES)).astype(np.int64)
            found = numbers if found is None else found << 32 | numbers
        return found


def wanted_names(names: Sequence[str], options: VisitOptions) -> list[str]:
    """The columns that the job may read, besides the coordinates."""
    if options.id is None:
        ids = [at for pattern in _ID_NAMES for at in _matching(names, pattern)]
    else:
        ids = _named_ids(names, options.id)
    times, _ = _times(names, options)
    added = _present(names, [TRACK, SEGMENT, *FILE_COLUMNS])
    return [names[at] for at in dict.fromkeys([*ids, *times, *added])]


def find_columns(points: Preview, options: VisitOptions) -> TrackColumns:
    """Find the columns, and how to read the times."""
    names = points.layout.schema.names
    positions, alone = _times(names, options)
    sample = first_times(points, positions[-1])
    times = choose_time_column(sample, positions, options.time_format, alone=alone)
    sample, row_numbers = sample[: 2 * BATCH_ROWS], None
    if options.time is None and len(positions) == 1:
        _refuse_bare_dates(sample, times)
    if options.id is None:
        ids, twins = _choose_ids(sample)
        if ids and _numbers_rows(sample, ids[0], times):
            ids, row_numbers = [], ids[0]
        if not ids:
            _refuse_other_columns(points.layout, positions)
        if not ids or names[ids[0]] == TRACK:
            ids = _present(names, FILE_COLUMNS)[:1] + ids
    else:
        ids, twins = _named_ids(names, options.id), []

    kind = value_type(times.cells(sample[:1]).type)
    if (zone := options.time_zone) is not None:
        check_zone(zone)
    elif pa.types.is_timestamp(kind):
        zone = kind.tz
    elif not times.reader.unit and times.read(sample).zoned.any():
        zone = "UTC"
    segments = _present(names, [TRACK, SEGMENT])
    return TrackColumns(ids, twins, row_numbers, segments, times, pa.timestamp("us", zone))


def undecided(option: str, names: Sequence[str]) -> InputError:
    return InputError(f"the {option} could be any of {listing(names)}. Pick with ", Option(option))


def _named_ids(names: Sequence[str], given: Names) -> list[int]:
    wanted = split_names(given, names)
    if wanted == ["none"] and "none" not in names:
        return []
    return list(dict.fromkeys(find_column(names, name) for name in wanted))


def _choose_ids(sample: pa.Table) -> tuple[list[int], list[int]]:
    """The id's column, if there is one, and its twins."""
    names = sample.column_names
    all_new: list[int] = []
    for pattern in _ID_NAMES:
        found = [at for at in _matching(names, pattern) if _has_labels(sample.column(at))]
        if len(found) == 1 and names[found[0]] == TRACK:
            return found, []
        groups = {at: _groups(sample.column(at)) for at in found}
        all_new += [at for at in found if len(sample) > 2 and _are_distinct(groups[at])]
        if not (found := [at for at in found if at not in all_new]):
            continue
        # Names may be missing or shared, so they yield to a number that differs from them.
        numbers = [at for at in found if not letters(names[at]).endswith("name")] or found
        for rivals in found, numbers:
            if all(np.array_equal(groups[at], groups[rivals[0]]) for at in rivals):
                return rivals[:1], [at for at in numbers if at != rivals[0]]
        raise undecided("id", [names[at] for at in numbers])
    return (all_new or _matching(names, "|".join(_ID_NAMES)))[:1], []


def _numbers_rows(sample: pa.Table, at: int, times: TimeColumn) -> bool:
    """Whether an id only names rows. The vehicles of a snapshot are distinct too, but they share
    their times, and to join them would invent moves."""
    if len(sample) <= 2 or not re.fullmatch(_ROW_NAMES, letters(sample.column_names[at])):
        return False
    moments = len(np.unique(times.read(sample).instants))
    return _are_distinct(_groups(sample[at])) and 2 * moments > len(sample)


def _are_distinct(groups: IntArray) -> bool:
    return bool(groups.max(initial=-1) + 1 == len(groups))


def _has_labels(column: pa.ChunkedArray) -> bool:
    return not pa.types.is_nested(value_type(column.type)) and len(sample_cells(column)) > 0


def _groups(column: pa.ChunkedArray) -> IntArray:
    return encode_labels(pa.table({"": tidy_labels(column)}), len(column))[1]


def _refuse_other_columns(layout: PointSchema, times: list[int]) -> None:
    """Any of them could be an id, and to join several tracks into one would invent moves."""
    names = layout.schema.names
    files = _present(names, FILE_COLUMNS)[:1]
    used = {*layout.positions, *times, *files, *_matching(names, f"{_MEASURES}|{_ROW_NAMES}")}
    if others := [name for at, name in enumerate(names) if at not in used]:
        advice: tuple[Part, ...] = Option("id", "none"), " if there is only one track"
        if files:
            advice = Option("id", names[files[0]]), " if each file is a track, or ", *advice
        cause = f"no track id among {listing(others)}. Name its column with "
        raise InputError(cause, Option("id"), ", or give ", *advice)


def _refuse_bare_dates(sample: pa.Table, times: TimeColumn) -> None:
    """Fixes are not timed from midnight if another column may have their time of day."""
    names = sample.column_names
    others = [names[at] for at in _matching(names, ".*time.*") if at not in times.positions]
    if others and re.fullmatch(DATE_NAME, letters(times.name)):
        read = times.read(sample)
        if not (read.last == read.wall).any():
            raise InputError(
                f"the column {times.name!r} has no times of day. Give ",
                Option("time", f"{times.name},{others[0]}"),
                " if that column has them, or else ",
                Option("time", times.name),
            )


def _times(names: Sequence[str], options: VisitOptions) -> tuple[list[int], int | None]:
    """The columns of the time. If only their names pair two, also the one that can stand alone."""
    if options.time is not None:
        found = [find_column(names, name) for name in split_names(options.time, names)]
        if len(found) not in (1, 2):
            raise InputError(Option("time"), " takes one column, or a date's and a time's")
        pair = with_partner(names, found[0])
        needs_date = found == pair[1:] and options.time_format is None
        return (pair, found[0]) if needs_date else (found, None)
    usual = [_matching(names, pattern) for pattern in _TIME_NAMES]
    own = _present(names, ["time"]) if TRACK in names else []
    paired = [at for at in range(len(names)) if with_partner(names, at)[1:] == [at]]
    found = next(filter(None, [own, *usual, paired]), [])
    if not found:
        raise InputError(f"no time column among {listing(names)}. Name it with ", Option("time"))
    if len(found) > 1:
        raise undecided("time", [names[at] for at in found])
    return (found if options.time_format in UNITS else with_partner(names, found[0])), found[0]


def _matching(names: Sequence[str], pattern: str) -> list[int]:
    return [at for at, name in enumerate(names) if re.fullmatch(pattern, letters(name))]


def _present(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    return [names.index(name) for name in wanted if name in names]
