"""Deciding each row's zone: the step that tagging and counting share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ringfence.cells.names import find_column, matching_columns
from ringfence.coordinates.crs import in_degrees, is_on_globe
from ringfence.coordinates.resolve import Batch, PointSchema
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.ragged import offsets
from ringfence.errors import InputWarning, Note, Option
from ringfence.formats.read_zones import read_map
from ringfence.formats.source import Source
from ringfence.globe.ellipsoid import ellipsoid_of
from ringfence.globe.units import parse_distance
from ringfence.jobs.choose_zones import chosen_zones
from ringfence.jobs.options import CountOptions, Names, TagOptions, conditions_of, split_names
from ringfence.jobs.run_stats import RunStats
from ringfence.jobs.stream import BATCH_ROWS, RowError, first_points
from ringfence.jobs.visits.options import VisitOptions
from ringfence.shapes.align_crs import align, xy_are_degrees
from ringfence.shapes.zones import Zones

JobOptions = TagOptions | CountOptions | VisitOptions

_NEAR = 3  # How a picture marks a point that took the nearest zone. 0 to 2 count covering zones.


class Assignment(NamedTuple):
    """A zone (or -1) for each row, how many cover it, and its point in the zones' coordinates."""

    zones: IntArray
    covering: NDArray[np.int32]
    x: FloatArray
    y: FloatArray
    distances: FloatArray | None = None


def open_assigner(zones: Any, source: Source, options: JobOptions) -> "tuple[ZoneAssigner, Source]":
    """Read the zones and settle the points' CRS. Read on from the source that is returned."""
    layout = source.layout
    distance = None if options.max_distance is None else parse_distance(options.max_distance)
    keep, sample = None, None
    if isinstance(options, CountOptions):
        keep = options.columns_read(layout.schema.names)
        sample, source = _first_rows(source, keep) if keep else (None, source)
    zones, notes = read_map(
        zones,
        layer=options.layer,
        crs=options.zones_crs,
        encoding=options.zones_encoding,
        radius=options.radius,
        # Plain x and y say nothing of the Earth, so only the zones themselves can.
        geographic=None if layout.lonlat or layout.crs is not None else "declared",
        antimeridian=options.antimeridian,
        planar_points=options.points_crs is not None and layout.crs is None,
        pick=partial(_fields_used, options),
    )
    if is_undeclared(layout, options):
        x, y, source = first_points(source, keep=keep)
        if xy_are_degrees(zones, x, y, distance):
            layout = replace(layout, crs=ellipsoid_of(zones.crs_as_given).degrees_crs)
            guess = "x and y were read as longitude and latitude; "
            notes.append(Note(guess, Option("points_crs"), " changes that."))
    return ZoneAssigner(zones, layout, options, notes, sample), source


def _fields_used(options: JobOptions, names: list[str]) -> set[int] | None:
    """None for all: circles look to other fields for their units, and a refusal lists them all."""
    if options.fields is None or options.radius is not None or matching_columns(names, "radius"):
        return None
    wanted = [*split_names(options.fields, names), *dict(conditions_of(options.where))]
    found = [matching_columns(names, name) for name in wanted]
    return {at for at, *_ in found} if all(len(each) == 1 for each in found) else None


def _first_rows(source: Source, keep: Sequence[str]) -> tuple[pa.Table | None, Source]:
    """The first batch, and a source that still has all the rows."""
    pieces = source.pieces(BATCH_ROWS, keep)
    if (piece := next(pieces, None)) is None:
        return None, source._replace(pieces=lambda *_: pieces)
    batch = piece.load()
    first = piece._replace(load=partial(Batch, *batch))
    return batch.table, source._replace(pieces=lambda *_: chain([first], pieces))


def is_undeclared(layout: PointSchema, options: JobOptions) -> bool:
    """Whether only their values can tell what the coordinates are."""
    return options.points_crs is None and layout.crs is None and not layout.lonlat


class ZoneAssigner:
    def __init__(
        self,
        zones: Zones,
        layout: PointSchema,
        options: JobOptions,
        notes: list[InputWarning],
        sample: pa.Table | None = None,
    ) -> None:
        self.zones, self.move = align(zones, lonlat=layout.lonlat, points_crs=layout.crs)
        self.chosen = chosen_zones(self.zones.attributes, options.where)
        if self.chosen is not None:
            self.zones = self.zones.only(self.chosen)
        self.layout, self.options = layout, options
        self.sample = layout.schema.empty_table() if sample is None else sample
        self.overlap, self.max_distance = options.overlap, options.max_distance
        self.notes = [*notes, *self.move.warnings, *self._unit_notes()]
        stated = layout.crs is not None
        self.degrees = in_degrees(layout.crs) if stated else layout.lonlat or self.zones.geographic

    def assign(self, batch: Batch, stats: RunStats) -> Assignment:
        """Under the rules that give a row several zones, this has the first of them."""
        usable = stats.screen(batch, self.layout, degrees=self.degrees)
        x, y = self.move(batch.x if usable is None else np.where(usable, batch.x, np.nan), batch.y)
        zones, covering = self.zones.match(x, y, threads=1)
        shared = np.flatnonzero(covering > 1)
        stats.matched, stats.several = int(np.count_nonzero(covering)), len(shared)
        if len(shared) and self.overlap == "error":
            raise self._overlap_error(int(shared[0]), x, y)
        if len(shared) and self.overlap == "smallest":
            zones[shared] = self.zones.smallest(x[shared], y[shared])
        distances = None
        if self.max_distance is not None:
            distances = self._take_nearest(x, y, zones, self.max_distance)
            stats.near = int(np.count_nonzero(zones >= 0)) - stats.matched
        if stats.picture is not None:
            kinds = np.where((covering == 0) & (zones >= 0), _NEAR, np.minimum(covering, 2))
            stats.picture.add(x, y, kinds)
        return Assignment(zones, covering, x, y, distances)

    def pairs(self, found: Assignment, most: int) -> Iterator[tuple[IntArray, IntArray]]:
        """Rows, each once for every zone that covers it, and those zones: about `most` at once."""
        copies = np.maximum(found.covering, 1)
        for start, stop in _ranges_of(copies, most):
            rows = np.arange(start, stop).repeat(copies[start:stop])
            shared, zones = start + np.flatnonzero(copies[start:stop] > 1), found.zones[rows]
            zones[copies[rows] > 1] = self.zones.join(found.x[shared], found.y[shared], threads=1)[
                1
            ]
            yield rows, zones

    def counted(self, found: Assignment, most: int) -> Iterator[tuple[IntArray, IntArray]]:
        """Each row and zone that `count` counts, in no order: about `most` at once."""
        several = (found.covering > 1) & (self.overlap in ("each", "all"))
        single, shared = np.flatnonzero((found.zones >= 0) & ~several), np.flatnonzero(several)
        yield single, found.zones[single]
        join = (
            self.zones.join_as_counted
            if self.overlap == "each"
            else partial(self.zones.join, threads=1)
        )
        for start, stop in _ranges_of(found.covering[shared], most):
            rows = shared[start:stop]
            points, zones = join(found.x[rows], found.y[rows])
            yield rows[points], zones

    def warnings(self, stats: RunStats) -> list[InputWarning]:
        return stats.warnings(self.layout, swapped=self._look_swapped(stats)) + self.notes

    def _unit_notes(self) -> list[InputWarning]:
        """Say which unit distances are in, where the coordinates could suggest another."""
        crs = self.zones.crs_as_given
        if self.max_distance is not None:  # This refuses a unit with no meaning.
            self.zones.nearest([], [], max_distance=self.max_distance)
        elif not (isinstance(self.options, TagOptions) and self.options.border_distance):
            return []
        if in_degrees(crs) or not is_on_globe(crs):
            return []
        return [Note("Distances are in metres on the ground, not in the units of the zones' CRS.")]

    def _take_nearest(
        self, x: FloatArray, y: FloatArray, zones: IntArray, limit: float | str
    ) -> FloatArray:
        """Give unmatched points their nearest zone, in place, and return every row's distance."""
        distances, lost = np.zeros(len(zones)), np.flatnonzero(zones < 0)
        found = self.zones.nearest(x[lost], y[lost], max_distance=limit, threads=1)
        zones[lost], distances[lost] = found
        return distances

    def _overlap_error(self, row: int, x: FloatArray, y: FloatArray) -> RowError:
        first, second, *_ = self.zones.join(x[row], y[row], threads=1)[1]
        return RowError(
            row,
            f"is in zones {first} and {second}. Choose between them with ",
            Option("overlap", "first"),
            ", smallest or all",
        )

    def _look_swapped(self, stats: RunStats) -> bool:
        """Whether at most 5% of the rows match, but a quarter of a sample would if swapped."""
        if stats.matched + stats.near > 0.05 * stats.usable:
            return False
        x, y = stats.probes[np.isfinite(stats.probes).all(axis=1)].T.copy()
        return bool(len(x) and np.mean(self.zones.lookup(*self.move(y, x), threads=1) >= 0) >= 0.25)


def _ranges_of(copies: NDArray[np.integer], most: int) -> Iterator[tuple[int, int]]:
    """Consecutive ranges of rows, each of one row or with at most `most` copies in all."""
    totals, start = offsets(copies), 0
    while start < len(copies):
        stop = max(int(np.searchsorted(totals, totals[start] + most, "right")) - 1, start + 1)
        yield start, stop
        start = stop


def zone_fields(zones: Zones, fields: Names) -> pa.Table:
    """`zone_index` and the chosen fields, one row a zone. None chooses them all."""
    table = pa.table({}) if zones.attributes is None else zones.attributes
    known = table.column_names
    chosen: Sequence[int] = range(len(known))
    if fields is not None:
        wanted = split_names(fields, known)
        chosen = list(dict.fromkeys(find_column(known, name, what="field") for name in wanted))
    columns = [
        column.cast(pa.large_string()) if column.type == pa.string_view() else column
        for column in map(table.column, chosen)
    ]
    names = ["zone_index", *(known[at] for at in chosen)]
    return pa.table([pa.array(np.arange(len(zones))), *columns], names=names)
