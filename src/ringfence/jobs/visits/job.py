"""The job: read each row's track, time and place, and then follow the tracks."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from ringfence.cells.numbers import is_text
from ringfence.cells.times import SECOND, Times
from ringfence.coordinates.column_names import added_names
from ringfence.coordinates.resolve import Batch
from ringfence.core.arrays import BoolArray
from ringfence.core.ragged import to_shapely
from ringfence.errors import InputError, InputWarning, Note, Option, counted
from ringfence.formats.results.result import Summary
from ringfence.formats.source import Source
from ringfence.jobs.assign_zones import ZoneAssigner, open_assigner, zone_fields
from ringfence.jobs.group_keys import encode_labels, lookalikes, tidy_labels
from ringfence.jobs.run_stats import RunStats
from ringfence.jobs.stream import RowError, Run
from ringfence.jobs.visits.clock_changes import repeated_hour
from ringfence.jobs.visits.columns import TrackColumns, open_columns
from ringfence.jobs.visits.fix_log import FixLog, Labelled, merge_logs
from ringfence.jobs.visits.follow import follow_log, margin_of
from ringfence.jobs.visits.options import VisitOptions
from ringfence.plane.motion.stays import Fixes, StayFinder, Stays


def open_visits(
    zones: Any, source: Source, options: VisitOptions, *, as_map: bool = False
) -> "tuple[VisitsJob, Source]":
    """Make the job for a table. Read on from the source that is returned."""
    columns, source = open_columns(source, options)
    try:
        assigner, source = open_assigner(zones, source, options)
        return VisitsJob(assigner, columns, options, as_map=as_map), source
    except InputError as error:
        raise error.rename(max_distance="margin") from None


class VisitsJob:
    def __init__(
        self, assigner: ZoneAssigner, columns: TrackColumns, options: VisitOptions, *, as_map: bool
    ) -> None:
        self.assigner, self._columns, self._as_map = assigner, columns, as_map
        self._names = assigner.layout.schema.names
        self.keep = [self._names[at] for at in dict.fromkeys([*columns.ids, *columns.times])]
        self._fields = zone_fields(assigner.zones, options.fields)
        self._max_gap, self._min_stay = options.durations()
        self._margin = margin_of(options.margin, assigner.zones)
        self._no_labels = self._labels(assigner.layout.schema.empty_table())

    def gather(self, source: Source, run: Run) -> FixLog:
        skipped = np.zeros(2, np.int64)

        def parts() -> Iterator[Labelled]:
            for part, counts in run.map(self._read, source, keep=self.keep):
                skipped[:] += counts
                yield part

        log = FixLog(self._no_labels, parts())
        log.timeless, log.nameless = skipped.tolist()
        return log

    def merge(self, parts: Iterable[FixLog]) -> FixLog:
        return merge_logs(self._no_labels, parts)

    def summary(self, log: FixLog, stats: RunStats) -> Summary:
        finder = follow_log(log, self.assigner, self._margin, self._max_gap)
        stays = finder.finish()
        stats.matched = min(int(stays.points.sum()), stats.usable)
        stats.add_notes(self._notes(log, finder))
        if self._min_stay:
            kept = stays.leaves - stays.enters >= self._min_stay
            stays = Stays._make(column[kept] for column in stays)
        return self._table(log, stays)

    def warnings(self, stats: RunStats, log: FixLog) -> list[InputWarning]:
        found = self.assigner.warnings(stats)
        if log.timeless:
            name = self._names[self._columns.times[-1]]
            kind = InputWarning if 100 * log.timeless > stats.usable else Note
            skipped = f"Skipped {counted(log.timeless, 'row')} with no readable time in {name!r}; "
            found.append(kind(skipped, Option("time_format"), " describes another form."))
        if log.tracks == len(log) > 2:
            cause = "Every track has one fix. If the ids are only row numbers, name others with "
            found.append(InputWarning(cause, Option("id"), "."))
        if pair := lookalikes(log.labels):
            found.append(InputWarning(f"{pair[0]!r} and {pair[1]!r} are taken as two tracks."))
        return found

    def _read(self, batch: Batch, stats: RunStats) -> tuple[Labelled, tuple[int, int]]:
        """A batch's usable fixes, and how many other rows have no time, and no id."""
        assigner, size = self.assigner, len(batch.x)
        if stats.picture is not None:
            assigner.assign(batch, stats)
        usable = stats.screen(batch, assigner.layout, degrees=assigner.degrees)
        usable = np.ones(size, bool) if usable is None else usable
        labels, tracks = encode_labels(self._labels(batch.table), size)
        times = self._columns.read_times(batch.table)
        timed = usable & ~np.isnat(times.instants)
        self._refuse_mixed_zones(times, timed)
        named = timed & ~_are_blank(labels)[tracks] if labels.num_columns else timed
        fixes = Fixes(tracks, times.instants.view(np.int64), batch.x, batch.y)
        fixes = fixes if named.all() else fixes.take(named)
        if not (self._columns.reader.unit or self._columns.kind.tz):
            stats.add_notes(repeated_hour(fixes))
        counts = [int(np.count_nonzero(rows)) for rows in (usable, timed, named)]
        return (labels, fixes), (counts[0] - counts[1], counts[1] - counts[2])

    def _labels(self, table: pa.Table) -> pa.Table:
        ids = self._columns.ids
        names = [self._names[at].strip() for at in ids]
        return pa.table([tidy_labels(table.column(at)) for at in ids], names=names)

    def _refuse_mixed_zones(self, times: Times, timed: BoolArray) -> None:
        odd = timed & (times.zoned != bool(self._columns.kind.tz))
        if odd.any():
            row = int(odd.argmax())
            has, others = ("an", "none") if times.zoned[row] else ("no", "one")
            cause = f"has a time with {has} offset from UTC, and other rows have {others}"
            raise RowError(row, f"{cause}, so their order is unknown. Give each its offset")

    def _notes(self, log: FixLog, finder: StayFinder) -> Iterator[InputWarning]:
        if log.nameless:
            yield Note(f"Skipped {counted(log.nameless, 'row')} with no track id.")
        if log.failed:
            where = "at 0, 0, over 1,000 km from the fixes before and after"
            yield Note(f"Skipped {counted(log.failed, 'row')} {where}.")
        if finder.jumps:
            moves = counted(finder.jumps, "move")
            yield Note(f"{moves} took no time. Fixes at one time were taken in the rows' order.")

    def _table(self, log: FixLog, stays: Stays) -> Summary:
        zones = self.assigner.zones
        measures = {
            "enter": self._columns.written(stays.enters),
            "leave": self._columns.written(stays.leaves),
            "seconds": pa.array((stays.leaves - stays.enters) / SECOND),
            "points": pa.array(stays.points),
            "entered": pa.array(stays.entered),
            "left": pa.array(stays.left),
        }
        if self._as_map:
            outlines = pa.array(shapely.to_wkb(to_shapely(zones.drawn)), pa.large_binary())
            measures["geometry"] = outlines.take(stays.zones)
        index, *fields = self._fields.column_names
        ids = added_names([index, *measures], log.labels.column_names, prefix="track_")
        names = [*ids, index, *added_names([*ids, index, *measures], fields)]
        columns = [column.take(stays.tracks) for column in log.labels.columns]
        labels = pa.table(columns + self._fields.take(stays.zones).columns, names=names)
        return Summary(labels, pa.table(measures), zones.crs_as_given if self._as_map else None)


def _are_blank(labels: pa.Table) -> BoolArray:
    blank = np.ones(len(labels), bool)
    for column in labels.columns:
        empty = pc.equal(column, "") if is_text(column.type) else column.is_null(nan_is_null=True)
        blank &= empty.fill_null(True).to_numpy()
    return blank
