"""The job: read each row's track, time and place, and then follow the tracks."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import is_text
from ringfence.cells.time_zones import instants_of
from ringfence.cells.times import SECOND, Times
from ringfence.coordinates.column_names import added_names
from ringfence.coordinates.resolve import Batch
from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.errors import InputError, InputWarning, Note, Option, counted
from ringfence.formats.result import Summary
from ringfence.formats.source import Source
from ringfence.globe.ellipsoid import ellipsoid_of
from ringfence.globe.failed_fixes import TOO_FAR, without_failed_fixes
from ringfence.globe.map_scale import nominal_scale, rough_scales
from ringfence.globe.tracks import onto_map
from ringfence.globe.units import parse_distance
from ringfence.jobs.assign_zones import ZoneAssigner
from ringfence.jobs.group_keys import encode_labels, lookalikes, tidy_labels
from ringfence.jobs.job import Inputs, Outcome, SummaryJob, about
from ringfence.jobs.options import Duration, VisitOptions, read_seconds
from ringfence.jobs.report import Report
from ringfence.jobs.stream import Preview, RowError, Run
from ringfence.jobs.visits.clocks import (
    clock_change_warnings,
    drop_unset_clocks,
    settle_repeated_hours,
)
from ringfence.jobs.visits.columns import find_columns, undecided, wanted_names
from ringfence.jobs.visits.fix_log import FixLog, Labelled
from ringfence.plane.motion.fixes import Fixes, durations, median_moves
from ringfence.plane.motion.stays import StayFinder, Stays
from ringfence.shapes.trigger_zones import store_of

_SORTING = "The rows are not in time order, so they are sorted in memory: about 80 bytes a row."
# By default a gap is a move that takes over this long, and over so many of its track's median move.
_SHORTEST_GAP, _MEDIANS = 300 * SECOND, 10


class VisitsJob(SummaryJob[VisitOptions, FixLog]):
    def __init__(self, options: VisitOptions, points: Preview, inputs: Inputs) -> None:
        super().__init__(options, points, inputs)
        margin = parse_distance(options.margin, option="margin")
        if margin.value == math.inf:
            raise InputError(Option("margin"), " must be finite")
        with about(inputs.file):
            self._columns, self._as_map = find_columns(points, options), inputs.as_map
        # A margin's unit tells what bare x and y are, as that of any distance does.
        reach = options.margin if margin.value or margin.has_unit else None
        try:
            self.assigner = ZoneAssigner(options, points, inputs, overlap="all", max_distance=reach)
            self._margin = self.assigner.zones.distance_limit(options.margin)
        except InputError as error:
            raise error.rename(max_distance="margin") from None
        if self.assigner.zones.dimension == 0:
            raise InputError(
                "the zones are points, which have no inside to stay in. The tracks come first, and "
                "the zones second. For circles round these points, give ",
                Option("radius"),
            )
        self.crs, self._fields = self.assigner.zones.crs, self.assigner.fields
        self._names = self.layout.schema.names
        self._max_gap = None if options.max_gap is None else _ticks(options.max_gap)
        self._min_stay = _ticks(options.min_stay)
        self._no_labels = self._labels(self.layout.schema.empty_table())

    @staticmethod
    def columns_read(options: VisitOptions, names: Sequence[str]) -> list[str]:
        return wanted_names(names, options)

    def gather(self, source: Source, run: Run) -> FixLog:
        return FixLog(self._no_labels, run.map(self._read, source, keep=self.keep))

    def merge(self, parts: Iterable[FixLog]) -> FixLog:
        return FixLog(self._no_labels, (part for log in parts for part in log.parts()))

    def finish(self, log: FixLog, run: Run) -> Outcome:
        report, assigner = run.report, self.assigner
        report.add(self._columns.notes(self._names))
        self._check_twins(log)
        unset = self._mend_clocks(log, report)
        log.sort(partial(run.announce, _SORTING))
        finder, failed = _follow(log, assigner, self._margin, self._max_gap)
        stays = finder.finish()
        report.matched = min(int(stays.points.sum()), report.usable)
        # A move may cross a zone although no fix is near it. With no fixes, none is out of place.
        places = (assigner.move(fixes.x, fixes.y) for fixes in log.batches() if len(fixes.x))
        in_box = (assigner.zones.any_in_box(x, y) for x, y in places)
        report.in_box = len(stays.points) > 0 or next(in_box, True) or any(in_box)
        assigner.finish(report)
        report.add([*self._notes(finder, failed, unset), *self._warnings(log, report)])
        if self._min_stay:
            kept = stays.leaves - stays.enters >= self._min_stay
            stays = Stays._make(column[kept] for column in stays)
        unusable = report.unusable + failed + unset
        report.headline = (
            f"{counted(report.rows, 'row')}: {counted(len(stays.points), 'visit')} by "
            f"{counted(log.tracks, 'track')}, {unusable:,} without usable "
            "coordinates."
        )
        return Outcome(self._table(log, stays), partial(assigner.draw, report))

    def _check_twins(self, log: FixLog) -> None:
        """Refuse ids that have stopped agreeing, and otherwise keep only the first."""
        if self._columns.twins:
            names = log.labels.column_names
            each = (encode_labels(log.labels.select([at]), log.tracks) for at in range(len(names)))
            if any(len(distinct) < log.tracks for distinct, _ in each):
                raise undecided("id", names)
            log.labels = log.labels.select([0])

    def _mend_clocks(self, log: FixLog, report: Report) -> int:
        """Returns how many fixes were dropped for an unset clock."""

        def describe(track: int) -> str:
            label = ", ".join(str(column[track]) for column in log.labels.columns)
            return label and f" of track {label!r}"

        times, zone = self._columns.times, self.options.time_zone
        if zone is not None:
            settle_repeated_hours(log, zone, describe)
        unset = drop_unset_clocks(log)
        is_utc = times.reader.counts_ticks or re.search("(?i)utc|gmt", times.name)
        if not (is_utc or self._columns.kind.tz):
            report.add(clock_change_warnings(log))
        return unset

    def _warnings(self, log: FixLog, report: Report) -> list[InputWarning]:
        found = []
        if log.timeless:
            name = self._columns.times.name
            kind = InputWarning if 100 * log.timeless > report.usable else Note
            skipped = f"Skipped {counted(log.timeless, 'row')} with no readable time in {name!r}; "
            found.append(kind(skipped, Option("time_format"), " describes another form."))
        if log.nameless:
            kind = Note if len(log) else InputWarning
            found.append(kind(f"Skipped {counted(log.nameless, 'row')} with no track id."))
        if log.tracks == len(log) > 2:
            cause = "Every track has one fix. If the ids are only row numbers, name others with "
            found.append(InputWarning(cause, Option("id"), "."))
        if pair := lookalikes(log.labels):
            found.append(InputWarning(f"{pair[0]!r} and {pair[1]!r} are taken as two tracks."))
        return found

    def _read(self, batch: Batch, report: Report) -> Labelled:
        assigner, size = self.assigner, len(batch.x)
        if report.sample is not None:
            assigner.assign(batch, report)
        usable = assigner.screen(batch, report)
        usable = np.ones(size, bool) if usable is None else usable
        self._columns.check_row_numbers(batch.table)
        labels, tracks = encode_labels(self._labels(batch.table), size)
        times = self._columns.times.read(batch.table)
        timed = usable & ~np.isnat(times.instants)
        instants, doubts = self._instants(times, timed)
        named = timed & ~_are_blank(labels)[tracks] if labels.num_columns else timed
        segments = self._columns.read_segments(batch.table)
        fixes = Fixes(tracks, instants, batch.x, batch.y, segments, doubts)
        fixes = fixes if named.all() else fixes.take(named)
        counts = [int(np.count_nonzero(rows)) for rows in (usable, timed, named)]
        return Labelled(labels, fixes, counts[0] - counts[1], counts[1] - counts[2])

    def _labels(self, table: pa.Table) -> pa.Table:
        ids = self._columns.ids + self._columns.twins
        names = [self._names[at].strip() for at in ids]
        return pa.table([tidy_labels(table.column(at)) for at in ids], names=names)

    def _instants(self, times: Times, timed: BoolArray) -> tuple[IntArray, IntArray | None]:
        """The `times` and `doubts` of fixes."""
        instants, zone = times.instants.view(np.int64), self.options.time_zone
        odd = timed & (times.zoned != bool(self._columns.kind.tz))
        if self._columns.times.reader.counts_ticks or not odd.any():
            return instants, None
        if zone is None:
            row = int(odd.argmax())
            has, others = ("an", "none") if times.zoned[row] else ("no", "one")
            cause = f"has a time with {has} offset from UTC, and other rows have {others}"
            advice = "so their order is unknown. Give each its offset, or give "
            raise RowError(row, f"{cause}, {advice}", Option("time_zone"))
        first, last, exists = instants_of(np.where(odd, instants, 0), zone)
        if not exists.all():
            row = int(exists.argmin())
            cause = f"has the time {times.wall[row].item()}, which clocks in {zone} skipped"
            advice = "For a clock that kept no summer time, give its offset, as in "
            raise RowError(row, f"{cause}. {advice}", Option("time_zone", "+01:00"))
        return np.where(odd, first, instants), last - first if (last > first).any() else None

    def _notes(self, finder: StayFinder, failed: int, unset: int) -> Iterator[InputWarning]:
        if failed:
            where = f"at 0, 0, {TOO_FAR} from the fixes before and after"
            yield Note(f"Skipped {counted(failed, 'row')} {where}.")
        if unset:
            when = "dated 1970-01-01 or 1980-01-06, years before the rest of the track"
            yield Note(f"Skipped {counted(unset, 'row')} with an unset clock: {when}.")
        if finder.gaps:
            gaps = f"No crossing was made up in {counted(finder.gaps, 'gap')} in the tracks. "
            yield Note(gaps, Option("max_gap"), " sets the longest move to follow, or none.")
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


def _gap_limits(
    batches: Callable[[], Iterable[Fixes]], tracks: int, max_gap: float | None
) -> FloatArray | None:
    """The longest move to follow in each track."""
    if max_gap is not None:
        return None if max_gap == math.inf else np.full(tracks, max_gap)
    if all(spans.max() <= _SHORTEST_GAP for _, spans in durations(batches(), tracks)):
        return np.full(tracks, float(_SHORTEST_GAP))
    return np.maximum(_MEDIANS * median_moves(batches(), tracks), _SHORTEST_GAP)


def _follow(
    log: FixLog, assigner: ZoneAssigner, margin: float, max_gap: float | None
) -> tuple[StayFinder, int]:
    """Also returns the number of failed fixes. `margin` is in metres if the zones have a CRS."""
    zones = assigner.zones
    body, projected = ellipsoid_of(zones.crs), zones.is_on_globe and not zones.geographic
    crs = zones.crs if projected else None
    # A move across over half of a world map went out at one side and in at the other.
    max_width = math.inf if crs is None else math.pi * body.radius / nominal_scale(crs)
    batches: Callable[[], Iterable[Fixes]] = log.batches
    if assigner.degrees:
        batches = partial(without_failed_fixes, log.batches, log.tracks, body)
    finder = StayFinder(
        store_of(zones),
        log.tracks,
        limits=_gap_limits(batches, log.tracks, max_gap),
        max_gap=math.inf if max_gap is None else max_gap,
        max_width=max_width,
    )
    failed = len(log)
    for fixes in batches():
        failed -= len(fixes.x)
        x, y = assigner.move(fixes.x, fixes.y)
        x, y = onto_map(x, y) if zones.geographic else (x, y)
        fixes = fixes._replace(x=x, y=y)
        fixes = fixes if np.isfinite(x).all() else fixes.take(np.isfinite(x))
        scales = rough_scales(fixes.x, fixes.y, crs) if margin and crs is not None else np.ones(1)
        finder.follow(fixes, margin / scales)
    return finder, failed
