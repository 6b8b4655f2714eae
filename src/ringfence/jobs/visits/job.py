"""The job: read each row's track, time and place, and then follow the tracks."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import is_text
from ringfence.cells.times import SECOND, Times
from ringfence.coordinates.column_names import added_names
from ringfence.coordinates.resolve import Batch
from ringfence.core.arrays import BoolArray
from ringfence.errors import InputError, InputWarning, Note, Option, counted
from ringfence.formats.result import Summary
from ringfence.formats.source import Source
from ringfence.globe.ellipsoid import ellipsoid_of
from ringfence.globe.failed_fixes import TOO_FAR, without_failed_fixes
from ringfence.globe.map_scale import nominal_scale, scale_table
from ringfence.globe.tracks import onto_map
from ringfence.globe.units import parse_distance
from ringfence.jobs.assign_zones import ZoneAssigner
from ringfence.jobs.group_keys import encode_labels, lookalikes, tidy_labels
from ringfence.jobs.job import Inputs, Outcome, SummaryJob
from ringfence.jobs.options import Duration, VisitOptions, read_seconds
from ringfence.jobs.report import Report
from ringfence.jobs.stream import Preview, RowError, Run
from ringfence.jobs.visits.columns import find_columns, repeated_hour, wanted_names
from ringfence.jobs.visits.fix_log import FixLog, Labelled, merge_logs
from ringfence.plane.motion.stays import Fixes, StayFinder, Stays
from ringfence.shapes.trigger_zones import store_of

_SORTING = "The rows are not in time order, so they are sorted in memory: about 80 bytes a row."


class VisitsJob(SummaryJob[VisitOptions, FixLog]):
    def __init__(self, options: VisitOptions, points: Preview, inputs: Inputs) -> None:
        super().__init__(options, points, inputs)
        margin = parse_distance(options.margin, option="margin")
        if margin.value == math.inf:
            raise InputError(Option("margin"), " must be finite")
        self._columns, self._as_map = find_columns(points, options), inputs.as_map
        # A margin's unit tells what bare x and y are, as that of any distance does.
        reach = options.margin if margin.value or margin.has_unit else None
        try:
            self.assigner = ZoneAssigner(options, points, inputs, overlap="all", max_distance=reach)
            self._margin = self.assigner.zones.distance_limit(options.margin)
        except InputError as error:
            raise error.rename(max_distance="margin") from None
        self.crs, self._fields = self.assigner.zones.crs, self.assigner.fields
        self._names = self.layout.schema.names
        self._max_gap = math.inf if options.max_gap is None else _ticks(options.max_gap)
        self._min_stay = _ticks(options.min_stay)
        self._no_labels = self._labels(self.layout.schema.empty_table())

    @staticmethod
    def columns_read(options: VisitOptions, names: Sequence[str]) -> list[str]:
        return wanted_names(names, options)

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

    def finish(self, log: FixLog, run: Run) -> Outcome:
        report, assigner = run.report, self.assigner
        if not log.in_order:
            run.announce(_SORTING)
        finder = _follow(log, assigner, self._margin, self._max_gap)
        stays = finder.finish()
        report.matched = min(int(stays.points.sum()), report.usable)
        # A move may cross a zone although no fix is near it.
        report.in_box = len(stays.points) > 0 or any(
            assigner.zones.any_in_box(*assigner.move(fixes.x, fixes.y)) for fixes in log.batches()
        )
        assigner.finish(report)
        report.add([*self._notes(log, finder), *self._warnings(log, report)])
        if self._min_stay:
            kept = stays.leaves - stays.enters >= self._min_stay
            stays = Stays._make(column[kept] for column in stays)
        report.headline = (
            f"{counted(report.rows, 'row')}: {counted(len(stays.points), 'visit')} by "
            f"{counted(log.tracks, 'track')}, {report.unusable + log.failed:,} without usable "
            "coordinates."
        )
        return Outcome(self._table(log, stays), partial(assigner.draw, report))

    def _warnings(self, log: FixLog, report: Report) -> list[InputWarning]:
        found = []
        if log.timeless:
            name = self._names[self._columns.times[-1]]
            kind = InputWarning if 100 * log.timeless > report.usable else Note
            skipped = f"Skipped {counted(log.timeless, 'row')} with no readable time in {name!r}; "
            found.append(kind(skipped, Option("time_format"), " describes another form."))
        if log.tracks == len(log) > 2:
            cause = "Every track has one fix. If the ids are only row numbers, name others with "
            found.append(InputWarning(cause, Option("id"), "."))
        if pair := lookalikes(log.labels):
            found.append(InputWarning(f"{pair[0]!r} and {pair[1]!r} are taken as two tracks."))
        return found

    def _read(self, batch: Batch, report: Report) -> tuple[Labelled, tuple[int, int]]:
        """A batch's usable fixes, and how many other rows have no time, and no id."""
        assigner, size = self.assigner, len(batch.x)
        if report.sample is not None:
            assigner.assign(batch, report)
        usable = assigner.screen(batch, report)
        usable = np.ones(size, bool) if usable is None else usable
        labels, tracks = encode_labels(self._labels(batch.table), size)
        times = self._columns.read_times(batch.table)
        timed = usable & ~np.isnat(times.instants)
        self._refuse_mixed_zones(times, timed)
        named = timed & ~_are_blank(labels)[tracks] if labels.num_columns else timed
        fixes = Fixes(tracks, times.instants.view(np.int64), batch.x, batch.y)
        fixes = fixes if named.all() else fixes.take(named)
        if not (self._columns.reader.unit or self._columns.kind.tz):
            report.add(repeated_hour(fixes))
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
            where = f"at 0, 0, {TOO_FAR} from the fixes before and after"
            yield Note(f"Skipped {counted(log.failed, 'row')} {where}.")
        if finder.jumps:
            moves = counted(finder.jumps, "move")
            yield Note(f"{moves} took no time. Fixes at one time were taken in the rows' order.")

    def _table(self, log: FixLog, stays: Stays) -> Summary:
        measures = {
            "enter": self._columns.written(stays.enters),
            "leave": self._columns.written(stays.leaves),
            "seconds": pa.array((stays.leaves - stays.enters) / SECOND),
            "points": pa.array(stays.points),
            "entered": pa.array(stays.entered),
            "left": pa.array(stays.left),
        }
        if self._as_map:
            measures["geometry"] = (
                self.assigner.outlines().cast(pa.large_binary()).take(stays.zones)
            )
        index, *fields = self._fields.column_names
        ids = added_names([index, *measures], log.labels.column_names, prefix="track_")
        names = [*ids, index, *added_names([*ids, index, *measures], fields)]
        columns = [column.take(stays.tracks) for column in log.labels.columns]
        labels = pa.table(columns + self._fields.take(stays.zones).columns, names=names)
        return Summary(labels, pa.table(measures), self.crs if self._as_map else None)


def _ticks(duration: Duration) -> float:
    """Whole microseconds, or infinity."""
    return round(read_seconds(duration) * SECOND, 0)


def _are_blank(labels: pa.Table) -> BoolArray:
    blank = np.ones(len(labels), bool)
    for column in labels.columns:
        empty = pc.equal(column, "") if is_text(column.type) else column.is_null(nan_is_null=True)
        blank &= empty.fill_null(True).to_numpy()
    return blank


def _follow(log: FixLog, assigner: ZoneAssigner, margin: float, max_gap: float) -> StayFinder:
    """`margin` is in metres if the zones have a CRS. This also counts the log's failed fixes."""
    zones = assigner.zones
    body, max_width, scales = ellipsoid_of(zones.crs), math.inf, None
    if zones.crs is not None and zones.is_on_globe and not zones.geographic:
        # A move across over half of a world map went out at one side and in at the other.
        max_width = math.pi * body.radius / nominal_scale(zones.crs)
        scales = (
            scale_table(zones.bounds, zones.crs) if margin and len(zones.stored.vertices) else None
        )
    finder = StayFinder(store_of(zones), log.tracks, max_gap=max_gap, max_width=max_width)

    log.sort()
    batches = log.batches()
    if assigner.degrees:
        batches = without_failed_fixes(log.batches, log.tracks, body)
    log.failed = len(log)
    for fixes in batches:
        log.failed -= len(fixes.x)
        x, y = assigner.move(fixes.x, fixes.y)
        x, y = onto_map(x, y) if zones.geographic else (x, y)
        fixes = fixes._replace(x=x, y=y)
        fixes = fixes if np.isfinite(x).all() else fixes.take(np.isfinite(x))
        finder.follow(fixes, margin / scales(fixes.x, fixes.y) if scales else np.array([margin]))
    return finder
