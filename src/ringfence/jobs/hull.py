"""Hull: one enclosing shape a group. The hull of hulls merges batches, threads and machines."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from ringfence.cells.to_text import to_text
from ringfence.coordinates.column_names import added_names
from ringfence.coordinates.crs import MAX_LONGITUDE, WGS84, in_degrees, is_on_globe, parse_crs
from ringfence.coordinates.resolve import Batch
from ringfence.core.arrays import FloatArray, IntArray, ObjectArray
from ringfence.core.ragged import offsets
from ringfence.errors import InputError, InputWarning, Note, Option, Part, counted
from ringfence.formats.result import Summary
from ringfence.formats.source import Source
from ringfence.globe.ellipsoid import ellipsoid_of
from ringfence.globe.enclose.groups import (
    Enclosures,
    alternated,
    candidate_rows,
    central_rows,
    enclose,
    groups_far_from_null_island,
)
from ringfence.globe.failed_fixes import TOO_FAR, at_null_island
from ringfence.globe.units import parse_distance
from ringfence.jobs.group_columns import group_columns, grouped_positions, number_groups
from ringfence.jobs.group_keys import encode_labels, lookalikes
from ringfence.jobs.job import Inputs, Outcome, SummaryJob, about
from ringfence.jobs.options import AREA_UNITS, HullOptions, read_percents
from ringfence.jobs.report import Example, Report
from ringfence.jobs.sample import PointSample
from ringfence.jobs.stream import Preview, Run, merged_in_order
from ringfence.plane.hull.carve import read_erosion

if TYPE_CHECKING:
    from ringfence.plot.job_figures import Figure


_SAMPLE_POINTS = 2**13  # What merging a part's sample costs, counted in points.
# Of so few points a third are corners, so finding those early saves little and costs a second hull.
_FEW_A_GROUP, _MOST_UNPRUNED = 24, 2**19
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
    sample: PointSample | None = None


class HullJob(SummaryJob[HullOptions, Groups]):
    default_suffix = ".geojson"
    samples_cells = False

    def __init__(self, options: HullOptions, points: Preview, inputs: Inputs) -> None:
        super().__init__(options, points, inputs)
        layout, self.shape = self.layout, options.shape
        self.percents = read_percents(options.percent or 100)
        # Which points are far, or on a concave outline, is known only at the end.
        self.holds_all = self.percents != [100] or self.shape == "concave"
        if self.holds_all:
            cause, size = (
                ("--shape concave", 300) if self.shape == "concave" else ("--percent", 160)
            )
            self.memory_note = f"{cause} holds every point in memory: about {size} bytes a row."
        self.crs = layout.crs or (WGS84 if layout.lonlat else None)
        self.geographic = layout.lonlat if layout.crs is None else in_degrees(layout.crs)
        given = options.max_edge
        edge = None if given is None else parse_distance(given, option="max_edge")
        self._erosion = read_erosion(options.ratio, None if edge is None else edge.value)
        self._unit, self._unit_area = AREA_UNITS[options.area_unit or "m2"]
        with about(inputs.file):
            if options.area_unit:
                self._require_unit(Option("area_unit", options.area_unit))
            if edge is not None and edge.has_unit:
                self._require_unit(Option("max_edge", given))
            self._by = group_columns(points, options)

    @staticmethod
    def columns_read(options: HullOptions, names: Sequence[str]) -> list[str]:
        return [names[at] for at in dict.fromkeys(grouped_positions(names, options))]

    def _require_unit(self, option: Option) -> None:
        if not is_on_globe(self.crs):
            raise InputError(
                option,
                " needs coordinates whose unit is known: name their CRS with ",
                Option("points_crs"),
                ", or their columns with ",
                Option("lon"),
                " and ",
                Option("lat"),
            )

    def gather(self, source: Source, run: Run) -> Groups:
        with closing(run.map(self._groups, source, keep=self.keep)) as parts:
            groups = self.merge(parts)
        run.report.refuse_totals_row()
        return groups

    def merge(self, parts: Iterable[Groups]) -> Groups:
        def size(part: Groups) -> int:
            return len(part.x) + (_SAMPLE_POINTS if part.sample else 1)

        if groups := merged_in_order(parts, self._merged, size):
            return groups
        return self._groups(self.layout.batch(self.layout.schema.empty_table()), Report())

    def finish(self, groups: Groups, run: Run) -> Outcome:
        summary, shapes = self._enclose(groups, run.report)
        run.report.add(self._warnings(groups, run.report))
        run.report.headline = self._headline(run.report, len(summary.measures))
        return Outcome(summary, partial(self._draw, summary, shapes, groups.sample))

    def _draw(
        self, summary: Summary, shapes: Enclosures, sample: PointSample | None, figure: "Figure"
    ) -> None:
        labels = (column[:: len(self.percents)] for column in summary.labels)
        columns = [to_text(column).fill_null("").to_pylist() for column in labels]
        names = [", ".join(row) for row in zip(*columns, strict=True)] if columns else None
        axes = ("x", "z" if self.options.plane == "xz" else "y")
        figure.draw_outlines(
            shapes, names, sample or PointSample(), geographic=self.geographic, axes=axes
        )

    def _warnings(self, groups: Groups, report: Report) -> list[InputWarning]:
        warnings = report.coordinate_warnings(self.layout)
        for group, labels in zip(self._by, groups.labels.columns, strict=False):
            warnings += group.notes
            if group.period and (rows := int(groups.counts[np.asarray(labels.is_null())].sum())):
                unread = f"Column {group.name!r} has no time in {counted(rows, 'row')}."
                warnings.append(Note(f"{unread} Their {group.period} is empty."))
        if pair := lookalikes(groups.labels):
            alike = "The labels {!r} and {!r} look alike, but are two groups."
            warnings.append(InputWarning(alike.format(*pair)))
        if (least := min(self.percents)) <= 1:
            few = f" keeps only {least:g}% of the points. For {100 * least:g}%, give "
            given, meant = Option("percent", f"{least:g}"), f"{100 * least:g}."
            warnings.append(InputWarning(given, few, meant))
        named = self.options.plane or self.options.x
        if not (named or self.crs) and {"z", "Z"} & set(self.layout.schema.names):
            unused = "Column z was not used. For the ground of a y-up engine, add "
            warnings.append(Note(unused, Option("plane", "xz"), "."))
        return warnings + self._unit_notes(groups)

    def _unit_notes(self, groups: Groups) -> list[InputWarning]:
        """Where the measures are not in the unit that the caller may think."""
        if self.crs is None:
            fits = (
                len(groups.x)
                and np.abs(groups.x).max() <= MAX_LONGITUDE
                and np.abs(groups.y).max() <= 90
            )
            options = self.options
            if not fits or options.plane or options.points_crs is not None:
                return []
            planar = "x and y were taken as planar. If they are degrees, "
            fix: list[Part] = ["name them with ", Option("lon"), " and ", Option("lat")]
            if self.layout.columns is None:
                fix = ["give ", Option("points_crs", WGS84)]
            return [Note(planar, *fix, " to measure in metres.")]
        if self.geographic or not is_on_globe(self.crs):
            return []
        axis = parse_crs(self.crs).axis_info[0]
        if axis.unit_name == "metre" or self.options.area_unit:
            return []
        return [Note(f"The CRS's unit is the {axis.unit_name}, but the measures are in metres.")]

    def _headline(self, report: Report, outlines: int) -> str:
        units = f"{self._unit} and metres"
        units = units if is_on_globe(self.crs) else "the coordinates' own units"
        return (
            f"{counted(report.rows, 'row')}: {counted(outlines, 'outline')}, {report.unusable:,} "
            f"skipped without usable coordinates. Area and perimeter are in {units}."
        )

    def _enclose(self, groups: Groups, report: Report) -> tuple[Summary, Enclosures]:
        """One row for each group and percent, group by group."""
        points = self._with_real_zeros(groups, report)
        each = [self._outlined(percent, *points) for percent in self.percents]
        shapes = alternated([shapes for shapes, _ in each])
        columns = {
            "points": np.column_stack([counts for _, counts in each]).ravel(),
            "area": shapes.areas / self._unit_area,
            "perimeter": shapes.perimeters,
            "geometry": shapes.geometries,
        }
        if len(each) > 1:
            columns = {"percent": np.resize(self.percents, len(shapes.groups))} | columns
        keys = zip(self._by, groups.labels.columns, strict=True)
        labels = [group.labels(column).take(shapes.groups) for group, column in keys]
        names = added_names(columns, [group.title.strip() for group in self._by], prefix="group_")
        return Summary(pa.table(labels, names), pa.table(columns), self.crs), shapes

    def _outlined(
        self, percent: float, codes: IntArray, x: FloatArray, y: FloatArray, counts: IntArray
    ) -> tuple[Enclosures, IntArray]:
        """The outlines of one percent, and how many points each was drawn round."""
        if percent < 100:
            kept = central_rows(x, y, codes, percent, geographic=self.geographic)
            codes, x, y = codes[kept], x[kept], y[kept]
            counts = np.bincount(codes, minlength=len(counts))
        threads = self.options.threads
        shapes = enclose(
            x, y, codes, shape=self.shape, erosion=self._erosion, crs=self.crs, threads=threads
        )
        return shapes, counts[shapes.groups]

    def _with_real_zeros(
        self, groups: Groups, report: Report
    ) -> tuple[IntArray, FloatArray, FloatArray, IntArray]:
        """The codes, x, y and counts. Failed fixes go to `report`, and other zeros are put back."""
        codes, x, y, zeros = groups.codes, groups.x, groups.y, groups.zeros.copy()
        if not zeros.any():
            return codes, x, y, groups.counts
        rest, body = zeros[codes] > 0, ellipsoid_of(self.crs)
        failed = groups_far_from_null_island(x[rest], y[rest], codes[rest], body)
        counts = groups.counts.copy()
        counts[failed] -= zeros[failed]
        cause = f"0, 0, which is {TOO_FAR} from the rest of its group"
        rows = np.sort(groups.first_zeros[failed])[:3].tolist()
        examples = [Example("", row + 1, cause) for row in rows]
        report.merge(Report(unusable=int(zeros[failed].sum()), examples=examples))
        zeros[failed] = 0
        wants_all = self.holds_all or groups.sample is not None
        real = np.arange(len(zeros)).repeat(zeros if wants_all else zeros > 0)
        if groups.sample is not None:
            groups.sample.add(np.zeros(len(real)), np.zeros(len(real)), real)
        return np.append(codes, real), np.pad(x, (0, len(real))), np.pad(y, (0, len(real))), counts

    def _groups(self, batch: Batch, report: Report) -> Groups:
        usable = report.screen(batch, self.layout, degrees=self.geographic)
        labels, codes = number_groups(self._by, batch.table)
        x, y, size = batch.x, batch.y, len(labels) if self._by else 1
        is_zero = at_null_island(x, y) if self.geographic else np.False_
        if batch.shapes is not None:
            is_zero = is_zero & ~batch.shapes.are_shapes
        at_zero = np.flatnonzero(is_zero)
        zeros, first_zeros = np.bincount(codes[at_zero], minlength=size), np.full(size, _NO_ROW)
        np.minimum.at(first_zeros, codes[at_zero], at_zero)
        sample, report.sample = report.sample, None  # Its kinds are renumbered with the groups.
        if len(at_zero):
            usable = np.ones(len(x), bool) if usable is None else usable
            usable[at_zero] = False
        if batch.shapes is not None:
            rows = np.arange(len(x)) if usable is None else np.flatnonzero(usable)
            owners, x, y = _vertices(batch.shapes.geometries[rows])
            codes = codes[rows[owners]]
        elif usable is not None:
            codes, x, y = codes[usable], x[usable], y[usable]
        if sample is not None:
            sample.add(x, y, codes)
        counts = zeros + (np.bincount(codes, minlength=size) if self._by else len(codes))
        found = Groups(labels, counts, codes, x, y, zeros, first_zeros, len(batch.x), sample)
        return self._pruned(found)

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
        codes, sample = [], None
        for part, renumber in zip(parts, np.split(merged, np.cumsum(sizes)[:-1]), strict=True):
            codes.append(renumber[part.codes])
            if part.sample is not None:
                sample = sample or PointSample()
                sample.merge(part.sample, renumber)
        x = np.concatenate([part.x for part in parts])
        y = np.concatenate([part.y for part in parts])
        found = labels, counts, np.concatenate(codes), x, y, zeros, first_zeros, int(before[-1])
        return self._pruned(Groups(*found, sample))

    def _pruned(self, groups: Groups) -> Groups:
        if self.holds_all:
            return groups
        if len(groups.x) <= min(_FEW_A_GROUP * len(groups.counts), _MOST_UNPRUNED):
            return groups
        kept = candidate_rows(
            groups.x, groups.y, groups.codes, shape=self.shape, geographic=self.geographic
        )
        return groups._replace(codes=groups.codes[kept], x=groups.x[kept], y=groups.y[kept])


def _vertices(shapes: ObjectArray) -> tuple[IntArray, FloatArray, FloatArray]:
    """The shape, x and y of each shape's distinct vertices, so that a ring's first counts once."""
    import shapely

    vertices, rows = shapely.get_coordinates(
        shapely.extract_unique_points(shapes), return_index=True
    )
    x, y = vertices.T.copy()
    return rows, x, y
