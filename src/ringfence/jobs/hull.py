"""Hull: one enclosing shape a group. The hull of hulls merges batches, threads and machines."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ringfence.cells.names import find_column
from ringfence.coordinates.column_names import added_names
from ringfence.coordinates.crs import WGS84, in_degrees, is_on_globe, parse_crs
from ringfence.coordinates.resolve import Batch, PointSchema
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.ragged import offsets
from ringfence.errors import InputError, InputWarning, Note, Option, counted
from ringfence.formats.results.result import Summary
from ringfence.formats.source import Source
from ringfence.globe.ellipsoid import ellipsoid_of
from ringfence.globe.enclose.groups import (
    Enclosures,
    alternated,
    candidate_rows,
    central_rows,
    enclose,
    groups_far_from_origin,
)
from ringfence.jobs.group_keys import encode_labels, lookalikes, tidy_labels
from ringfence.jobs.hull_options import (
    AREA_UNITS,
    HullOptions,
    erosion_of,
    read_percents,
    require_known_unit,
)
from ringfence.jobs.options import split_names
from ringfence.jobs.run_stats import Example, Picture, RunStats
from ringfence.jobs.stream import Run

_LEAST_BACKLOG = 2**16
# Of so few points a third are corners, so finding those early saves little and costs a second hull.
_FEW_A_GROUP, _MOST_UNPRUNED = 24, 2**19
# Metres. A receiver with no fix writes 0, 0, so that is believed only this near its group.
_NEAR_ORIGIN = 1_000_000
_NO_ROW = 2**62


class Groups(NamedTuple):
    """The groups met so far, in order of first appearance, and the points that still matter.

    Points at longitude 0, latitude 0 are only counted, since the end will show if they are real.
    """

    labels: pa.Table
    counts: IntArray
    codes: IntArray
    x: FloatArray
    y: FloatArray
    zeros: IntArray  # How many of each group's `counts` are at 0, 0.
    first_zeros: IntArray  # The row of each group's first.
    rows: int
    picture: Picture | None = None


class HullJob:
    def __init__(self, layout: PointSchema, options: HullOptions) -> None:
        self.layout = layout
        self.shape = options.shape
        self.percents = read_percents(options.percent)
        # Which points are far, or on a concave outline, is known only at the end.
        self.holds_all = self.percents != [100] or self.shape == "concave"
        self._erosion = erosion_of(options.shape, options.ratio, options.max_edge)
        self._options = options
        by = split_names(options.by, layout.schema.names)
        self.crs = layout.crs or (WGS84 if layout.lonlat else None)
        self.geographic = layout.lonlat if layout.crs is None else in_degrees(layout.crs)
        if not is_on_globe(self.crs):
            require_known_unit(options.area_unit, options.max_edge)
        self._by = list(dict.fromkeys(find_column(layout.schema.names, name) for name in by))
        self.keep = [layout.schema.names[at] for at in self._by]
        for field in map(layout.schema.field, self._by):
            if pa.types.is_nested(field.type):
                raise InputError(f"column {field.name!r} holds {field.type}, which names no group")

    def gather(self, source: Source, run: Run) -> Groups:
        with closing(run.map(self._groups, source, keep=self.keep)) as parts:
            groups = self.merge(parts)
        run.stats.refuse_totals_row()
        return groups

    def merge(self, parts: Iterable[Groups]) -> Groups:
        """Merge parts in order, whenever the backlog outgrows what is kept: linear time in all."""
        backlog: list[Groups] = []
        waiting = 0
        for part in parts:
            backlog.append(part)
            waiting += len(part.x) + (_LEAST_BACKLOG // 8 if part.picture else 1)
            if waiting > max(2 * len(backlog[0].x), _LEAST_BACKLOG):
                backlog = [self._merged(backlog)]
                waiting = len(backlog[0].x)
        if len(backlog) == 1:
            return backlog[0]
        return self._merged(backlog) if backlog else self._no_groups()

    def warnings(self, stats: RunStats, groups: Groups) -> list[InputWarning]:
        warnings = stats.warnings(self.layout)
        if pair := lookalikes(groups.labels):
            warnings.append(
                InputWarning(
                    f"The labels {pair[0]!r} and {pair[1]!r} look alike, but are two groups."
                )
            )
        if (least := min(self.percents)) <= 1:
            few = f" keeps only {least:g}% of the points. For {100 * least:g}%, give "
            given, meant = Option("percent", f"{least:g}"), f"{100 * least:g}."
            warnings.append(InputWarning(given, few, meant))
        named = self._options.plane or self._options.x
        if not (named or self.crs) and {"z", "Z"} & set(self.layout.schema.names):
            unused = "Column z was not used. For the ground of a y-up engine, add "
            warnings.append(Note(unused, Option("plane", "xz"), "."))
        return warnings + self._unit_notes(groups)

    def _unit_notes(self, groups: Groups) -> list[InputWarning]:
        """Where the measures are not in the unit that the caller may think."""
        if self.crs is None:
            fits = len(groups.x) and np.abs(groups.x).max() <= 360 and np.abs(groups.y).max() <= 90
            options = self._options
            if not fits or options.plane or options.points_crs is not None:
                return []
            planar = "x and y were taken as planar. If they are degrees, name them with "
            return [Note(planar, Option("lon"), " and ", Option("lat"), " to measure in metres.")]
        if self.geographic or not is_on_globe(self.crs):
            return []
        axis = parse_crs(self.crs).axis_info[0]
        if axis.unit_name == "metre" or self._options.area_unit:
            return []
        return [Note(f"The CRS's unit is the {axis.unit_name}, but the measures are in metres.")]

    def _area_unit(self) -> tuple[str, float]:
        return AREA_UNITS[self._options.area_unit or "m2"]

    def headline(self, stats: RunStats, outlines: int) -> str:
        units = f"{self._area_unit()[0]} and metres"
        units = units if is_on_globe(self.crs) else "the coordinates' own units"
        return (
            f"{counted(stats.rows, 'row')}: {counted(outlines, 'outline')}, {stats.unusable:,} "
            f"skipped without usable coordinates. Area and perimeter are in {units}."
        )

    def summary(self, groups: Groups, stats: RunStats) -> Summary:
        return self.enclose(groups, stats)[0]

    def enclose(self, groups: Groups, stats: RunStats) -> tuple[Summary, Enclosures]:
        """One row for each group and percent, group by group."""
        points = self._with_real_zeros(groups, stats)
        each = [self._outlined(percent, *points) for percent in self.percents]
        shapes = alternated([shapes for shapes, _ in each])
        columns = {
            "points": np.column_stack([counts for _, counts in each]).ravel(),
            "area": shapes.areas / self._area_unit()[1],
            "perimeter": shapes.perimeters,
            "geometry": shapes.geometries,
        }
        if len(each) > 1:
            columns = {"percent": np.resize(self.percents, len(shapes.groups))} | columns
        labels = (
            groups.labels.take(pa.array(shapes.groups, pa.int64())) if self._by else pa.table({})
        )
        names = added_names(list(columns), labels.column_names, prefix="group_")
        return Summary(labels.rename_columns(names), pa.table(columns), self.crs), shapes

    def _outlined(
        self, percent: float, codes: IntArray, x: FloatArray, y: FloatArray, counts: IntArray
    ) -> tuple[Enclosures, IntArray]:
        """The outlines of one percent, and how many points each was drawn round."""
        if percent < 100:
            kept = central_rows(x, y, codes, percent, geographic=self.geographic)
            codes, x, y = codes[kept], x[kept], y[kept]
            counts = np.bincount(codes, minlength=len(counts))
        threads = self._options.threads
        shapes = enclose(
            x, y, codes, shape=self.shape, erosion=self._erosion, crs=self.crs, threads=threads
        )
        return shapes, counts[shapes.groups]

    def _with_real_zeros(
        self, groups: Groups, stats: RunStats
    ) -> tuple[IntArray, FloatArray, FloatArray, IntArray]:
        """The codes, x, y and counts. Failed fixes go to `stats`, and other zeros are put back."""
        codes, x, y, zeros = groups.codes, groups.x, groups.y, groups.zeros.copy()
        if not zeros.any():
            return codes, x, y, groups.counts
        rest, body = zeros[codes] > 0, ellipsoid_of(self.crs)
        failed = groups_far_from_origin(x[rest], y[rest], codes[rest], _NEAR_ORIGIN, body)
        counts = groups.counts.copy()
        counts[failed] -= zeros[failed]
        cause = "0, 0, which is over 1,000 km from the rest of its group"
        rows = np.sort(groups.first_zeros[failed])[:3].tolist()
        examples = [Example("", row + 1, cause) for row in rows]
        stats.merge(RunStats(unusable=int(zeros[failed].sum()), examples=examples))
        zeros[failed] = 0
        wants_all = self.holds_all or groups.picture is not None
        real = np.arange(len(zeros)).repeat(zeros if wants_all else zeros > 0)
        if groups.picture is not None:
            groups.picture.add(np.zeros(len(real)), np.zeros(len(real)), real)
        return np.append(codes, real), np.pad(x, (0, len(real))), np.pad(y, (0, len(real))), counts

    def _groups(self, batch: Batch, stats: RunStats) -> Groups:
        usable = stats.screen(batch, self.layout, degrees=self.geographic)
        labels, codes = encode_labels(self._labels(batch.table), len(batch.x))
        x, y, size = batch.x, batch.y, len(labels) if self._by else 1
        at_zero = np.flatnonzero((x == 0) & (y == 0) if self.geographic else False)
        zeros, first_zeros = np.bincount(codes[at_zero], minlength=size), np.full(size, _NO_ROW)
        np.minimum.at(first_zeros, codes[at_zero], at_zero)
        picture, stats.picture = stats.picture, None  # Its kinds are renumbered with the groups.
        if len(at_zero):
            usable = np.ones(len(x), bool) if usable is None else usable
            usable[at_zero] = False
        if usable is not None:
            codes, x, y = codes[usable], x[usable], y[usable]
        if picture is not None:
            picture.add(x, y, codes)
        counts = np.bincount(codes, minlength=size) + zeros
        found = Groups(labels, counts, codes, x, y, zeros, first_zeros, len(batch.x), picture)
        return self._pruned(found)

    def _labels(self, table: pa.Table) -> pa.Table:
        names = [name.strip() for name in self.keep]
        return pa.table([tidy_labels(table.column(at)) for at in self._by], names=names)

    def _merged(self, parts: Sequence[Groups]) -> Groups:
        sizes = [len(part.counts) for part in parts]
        tables = pa.concat_tables([part.labels for part in parts], promote_options="permissive")
        labels, merged = encode_labels(tables, sum(sizes))
        counts, zeros = np.zeros((2, merged.max(initial=-1) + 1), np.int64)
        np.add.at(counts, merged, np.concatenate([part.counts for part in parts]))
        np.add.at(zeros, merged, np.concatenate([part.zeros for part in parts]))
        before, first_zeros = offsets([part.rows for part in parts]), np.full(len(zeros), _NO_ROW)
        firsts = np.concatenate([part.first_zeros for part in parts]) + before[:-1].repeat(sizes)
        np.minimum.at(first_zeros, merged, firsts)
        codes, picture = [], None
        for part, renumber in zip(parts, np.split(merged, np.cumsum(sizes)[:-1]), strict=True):
            codes.append(renumber[part.codes])
            if part.picture is not None:
                picture = picture or type(part.picture)()
                picture.merge(part.picture, renumber)
        x, y = (
            np.concatenate([part.x for part in parts]),
            np.concatenate([part.y for part in parts]),
        )
        found = labels, counts, np.concatenate(codes), x, y, zeros, first_zeros, int(before[-1])
        return self._pruned(Groups(*found, picture))

    def _pruned(self, groups: Groups) -> Groups:
        if self.holds_all:
            return groups
        if len(groups.x) <= min(_FEW_A_GROUP * len(groups.counts), _MOST_UNPRUNED):
            return groups
        kept = candidate_rows(
            groups.x, groups.y, groups.codes, shape=self.shape, geographic=self.geographic
        )
        return groups._replace(codes=groups.codes[kept], x=groups.x[kept], y=groups.y[kept])

    def _no_groups(self) -> Groups:
        return self._groups(self.layout.batch(self.layout.schema.empty_table()), RunStats())
