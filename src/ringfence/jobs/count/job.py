"""Count: one row a zone, or a zone and group, with the number of its points and their sums."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ringfence.cells.columns import holds_numbers, holds_text
from ringfence.cells.group_labels import number_values
from ringfence.cells.names import find_column
from ringfence.coordinates.column_names import added_names
from ringfence.coordinates.resolve import Batch
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.errors import InputError, InputWarning, Note, Option, counted, within
from ringfence.formats.result import Summary
from ringfence.formats.source import Source
from ringfence.jobs.assign_zones import ZoneAssigner, written_shapes
from ringfence.jobs.count.columns import Numbers, ValueColumn, skipped_cells, value_columns
from ringfence.jobs.count.regions import EachZone, ZonesPerValue
from ringfence.jobs.count.tally import ColumnTally, ExactSums, Skipped, Tally, merge_tallies
from ringfence.jobs.group_columns import (
    GroupColumn,
    group_columns,
    grouped_positions,
    number_groups,
)
from ringfence.jobs.group_keys import label_order, lookalikes
from ringfence.jobs.job import Inputs, Outcome, SummaryJob, about
from ringfence.jobs.options import AREA_UNITS, CountOptions
from ringfence.jobs.pairs import Pairs
from ringfence.jobs.report import Report
from ringfence.jobs.stream import Preview, Run
from ringfence.shapes.zone_map import ZoneMap

if TYPE_CHECKING:
    from ringfence.plot.job_figures import Figure


class CountJob(SummaryJob[CountOptions, Tally]):
    draws_points = False

    def __init__(self, options: CountOptions, points: Preview, inputs: Inputs) -> None:
        super().__init__(options, points, inputs)
        self.assigner = assigner = ZoneAssigner(
            options,
            points,
            inputs,
            overlap=options.overlap,
            default="each",
            max_distance=options.max_distance,
            apportion=options.apportion,
            density=options.density is not None,
        )
        zones, self.crs = assigner.zones, assigner.zones.crs
        chosen = np.ones(len(zones), bool) if assigner.chosen is None else assigner.chosen
        if options.per:
            self._regions: EachZone = ZonesPerValue(zones, assigner.fields.remove_column(0), chosen)
        else:
            self._regions = EachZone(zones, assigner.fields, chosen)
        if options.per and options.apportion:
            # Where a region's zones overlap, their shares would add up to more than its own.
            united = self._regions.map
            self._regions = EachZone(united, self._regions.fields, self._regions.chosen)
            assigner.matcher = replace(assigner.matcher, zones=united)
        if options.density:
            _require_areas_on_globe(zones)
        self._as_map = inputs.as_map or options.geometry
        first = next(points.batches(), None) if self.keep else None
        sample = self.layout.schema.empty_table() if first is None else first.table
        with about(inputs.file):
            self._groups = group_columns(points, options)
            self._values = value_columns(
                sample, assigner.layout, options, fixed_types=inputs.fixed_types
            )
        plotted = "density" if options.density else "count"
        self._plotted = self._plottable(inputs.plot_value) if inputs.plot_value else plotted

    @staticmethod
    def columns_read(options: CountOptions, names: Sequence[str]) -> list[str]:
        summed = (at for at, _ in options.statistics(names))
        return [names[at] for at in dict.fromkeys([*grouped_positions(names, options), *summed])]

    def gather(self, source: Source, run: Run) -> Tally:
        if self.keep or self.options.per or self.options.apportion:
            with closing(self.assigner.map(self._tally, source, run, keep=self.keep)) as parts:
                tally = self.merge(parts)
        else:
            tally = self._count_only(source, run)
        run.report.refuse_totals_row()
        return tally

    def merge(self, parts: Iterable[Tally]) -> Tally:
        if tally := merge_tallies(parts):
            return tally
        return self._tally(Batch(self.layout.schema.empty_table(), *np.empty((2, 0))), Report())

    def finish(self, tally: Tally, run: Run) -> Outcome:
        self.assigner.finish(run.report)
        self.assigner.count_matches(run.report)
        run.report.add(self._warnings(tally, run.report))
        return Outcome(self._summary(tally), partial(self._draw, tally, run.report))

    def _warnings(self, tally: Tally, report: Report) -> list[InputWarning]:
        warnings: list[InputWarning] = [note for group in self._groups for note in group.notes]
        matched = report.matched + report.near
        read: list[GroupColumn | ValueColumn] = [*self._groups, *self._values]
        for column, skipped in zip(read, tally.skipped, strict=True):
            if skipped.cells:
                warnings.append(_skipped_note(column, skipped, of_all=skipped.cells == matched))
        if pair := lookalikes(tally.keys.remove_column(0)):
            warnings.append(InputWarning("{!r} and {!r} were counted apart.".format(*pair)))
        return warnings

    def _summary(self, tally: Tally) -> Summary:
        """Rows are in order of zone, and then of their labels."""
        tally = tally if self._groups else tally.by_zone(self._regions.chosen)
        keys, measures = tally.keys, pa.table(self._measures(tally))
        if self._groups:
            keys, measures = keys.take(order := label_order(keys)), measures.take(order)
        regions, fields = keys.column(0), self._regions.fields
        if self._as_map:
            shapes = written_shapes(self._regions.map).take(regions)
            measures = measures.append_column("geometry", shapes)
        labels = list(map(GroupColumn.labels, self._groups, keys.columns[1:]))
        index = [] if self.options.per else fields.column_names[:1]
        taken = [*index, *measures.column_names]
        titles = added_names(taken, [group.title for group in self._groups], prefix="group_")
        names = [*index, *added_names(taken + titles, fields.column_names[len(index) :]), *titles]
        lookup = pa.table([*fields.take(regions).columns, *labels], names=names)
        return Summary(lookup, measures, self.crs if self._as_map else None)

    def _draw(self, tally: Tally, report: Report, figure: "Figure") -> None:
        name, noun = self._plotted, report.noun
        is_density = name == "density" and self.options.density
        label = f"{noun}s per {self.options.density}".replace("2", "²") if is_density else name
        value = None if name == "count" else (label, self._by_zone(tally, name))
        counts, matched = self._by_zone(tally, "count"), report.matched + report.near
        figure.draw_counts(self._regions.map, counts, value, noun=noun, matched=matched)

    def _plottable(self, name: str) -> str:
        """The measure, or numeric field of the zones, that this name means."""
        fields = [
            field.name
            for field in self._regions.fields.schema
            if holds_numbers(field.type) and not holds_text(field.type)
            if field.name != "zone_index"
        ]
        statistics = [
            each
            for each, (at, _) in self._statistics().items()
            if not pa.types.is_temporal(self._values[at].kind)
        ]
        density = ["density"] if self.options.density else []
        names = list(dict.fromkeys(["count", *density, *statistics, *fields]))
        return names[find_column(names, name, what="column to plot called")]

    def _by_zone(self, tally: Tally, name: str) -> FloatArray:
        """A column to plot, over all of each zone's groups: NaN where it has no value."""
        measures = self._measures(tally.by_zone(np.ones_like(self._regions.chosen)))
        column = measures[name] if name in measures else self._regions.fields[name]
        values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return np.where(self._regions.chosen, values, np.nan)

    def _statistics(self) -> dict[str, tuple[int, str]]:
        """Each added column's name, and which value column and statistic it is."""
        pairs = [(at, each) for at, value in enumerate(self._values) for each in value.statistics]
        wanted = [f"{self._values[at].name.strip()}_{each}" for at, each in pairs]
        return dict(zip(added_names([], wanted, prefix="_"), pairs, strict=True))

    def _measures(self, tally: Tally) -> dict[str, pa.Array]:
        counts = tally.counts if tally.shares is None else tally.shares.floats()
        measures = {"count": pa.array(counts)}
        if self.options.density:
            areas = self._regions.areas()[tally.zones] / AREA_UNITS[self.options.density][1]
            measures["density"] = pa.array(counts / areas, from_pandas=True)
        for name, (at, each) in self._statistics().items():
            with within(f"column {self._values[at].name!r}"):
                measures[name] = tally.columns[at].statistic(each)
        return measures

    def _count_only(self, source: Source, run: Run) -> Tally:
        counts = np.zeros(len(self.assigner.zones), np.int64)
        for more in self.assigner.map(self._count, source, run, keep=()):
            counts += more
        filled = np.flatnonzero(counts)
        return Tally(pa.table({"zone": filled}), counts[filled])

    def _count(self, batch: Batch, report: Report) -> IntArray:
        """Each zone's rows. The pairs of rows in several zones need not be listed."""
        found, matcher = self.assigner.assign(batch, report), self.assigner.matcher
        counts = np.bincount(found.listed.zones + 1, minlength=len(matcher.zones) + 1)[1:]
        return counts + matcher.totals(found) if len(found.unlisted) else counts

    def _tally(self, batch: Batch, report: Report) -> Tally:
        found, table = self.assigner.assign(batch, report), batch.table
        labels, codes = number_groups(self._groups, table)
        numbers = [value.read(table) for value in self._values]
        pieces = self.assigner.matcher.pairs(found)
        tally = self.merge(self._tally_of(pairs, labels, codes, numbers) for pairs in pieces)
        unread = [
            np.asarray(keys.is_null())[codes] if group.period else False
            for group, keys in zip(self._groups, labels.columns, strict=True)
        ]
        unread += [~each.valid for each in numbers]
        positions = [group.at for group in self._groups] + [value.at for value in self._values]
        matched = found.zones >= 0
        skipped = [
            skipped_cells(table.column(at), matched & rows)
            for at, rows in zip(positions, unread, strict=True)
        ]
        return tally._replace(skipped=skipped)

    def _tally_of(
        self, pairs: Pairs, labels: pa.Table, codes: IntArray, numbers: list[Numbers]
    ) -> Tally:
        pairs = self._regions.regions_of(pairs.take(pairs.zones >= 0))
        rows, shares = pairs.row_numbers, pairs.measures if self.options.apportion else None
        coded = pairs.zones * len(labels) + codes[rows] if self._groups else pairs.zones
        is_dense = max(len(labels), 1) * len(self._regions.chosen) <= len(rows)
        firsts, cells = number_values(coded if is_dense else pa.array(coded))
        size, own = len(firsts), codes[rows[firsts]]
        keys = {name: labels[name].take(own) for name in labels.column_names}
        columns = []
        for column, (values, valid, kind) in zip(self._values, numbers, strict=True):
            has = slice(None) if valid.all() else valid[rows]
            used = values[rows[has]], cells[has]
            own_shares = None if shares is None else shares[has]
            columns.append(ColumnTally.of(*used, size, column.statistics, kind, own_shares))
        totals = None if shares is None else ExactSums.of(shares, cells, size)
        table = pa.table({"zone": pairs.zones[firsts]} | keys)
        return Tally(table, np.bincount(cells, minlength=size), columns, shares=totals)


def _require_areas_on_globe(zones: ZoneMap) -> None:
    if zones.dimension < 2:
        raise InputError(Option("density"), " needs zones with an area, not points or lines")
    if not zones.is_on_globe:
        cause = " needs zones whose unit is known: name their CRS with "
        raise InputError(Option("density"), cause, Option("zones_crs"))


def _skipped_note(
    column: GroupColumn | ValueColumn, skipped: Skipped, *, of_all: bool
) -> InputWarning:
    example = "" if skipped.example is None else f", such as {skipped.example!r:.40}"
    rows = f"in {counted(skipped.cells, 'matched row')}{example}"
    kind = InputWarning if of_all else Note
    if isinstance(column, GroupColumn):
        return kind(f"Column {column.name!r} has no time {rows}. Their {column.period} is empty.")
    return kind(f"Column {column.name!r} has no number {rows}. Those cells were skipped.")
