"""Count: one row a zone, or a zone and group, with the number of its points and their sums."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.names import find_column
from ringfence.cells.numbers import DEGREES, holds_numbers, holds_text, to_floats
from ringfence.coordinates.column_names import added_names
from ringfence.coordinates.resolve import Batch
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.ragged import to_shapely
from ringfence.errors import InputWarning, Note, counted
from ringfence.formats.results.result import Summary
from ringfence.formats.source import Source
from ringfence.jobs.assign_zones import ZoneAssigner, zone_fields
from ringfence.jobs.count.columns import (
    GroupColumn,
    Numbers,
    ValueColumn,
    group_columns,
    skipped_cells,
    value_columns,
)
from ringfence.jobs.count.tally import ColumnTally, Skipped, Tally, merge_tallies
from ringfence.jobs.group_keys import encode_labels, lookalikes
from ringfence.jobs.options import CountOptions, Names
from ringfence.jobs.run_stats import RunStats
from ringfence.jobs.stream import BATCH_ROWS, Run


class CountJob:
    """`fixed_types` is for an engine that must be told the result's types before the work."""

    def __init__(
        self,
        assigner: ZoneAssigner,
        fields: Names,
        *,
        as_map: bool = False,
        fixed_types: bool = False,
    ) -> None:
        options, sample = assigner.options, assigner.sample
        assert isinstance(options, CountOptions)
        self.assigner = assigner
        self._as_map = as_map or options.geometry or options.to_crs is not None
        self._fields = zone_fields(assigner.zones, fields)
        self._groups = group_columns(sample, options)
        self._values = value_columns(sample, assigner.layout, options, fixed_types=fixed_types)
        self.keep = options.columns_read(sample.column_names)
        assigner.sample = sample.schema.empty_table()  # Workers need not be sent the rows.
        every = np.ones(len(assigner.zones), bool)
        self._chosen = every if assigner.chosen is None else assigner.chosen

    def gather(self, source: Source, run: Run) -> Tally:
        self.assigner.zones.expect(source.rows, threads=run.threads)
        if self.keep:
            nothing = Batch(source.layout.schema.empty_table(), np.empty(0), np.empty(0))
            with closing(run.map(self._tally, source, keep=self.keep)) as parts:
                tally = merge_tallies(chain([self._tally(nothing, RunStats())], parts))
        else:
            tally = self._count_only(source, run)
        run.stats.refuse_totals_row()
        return tally

    def merge(self, parts: Iterable[Tally]) -> Tally:
        return merge_tallies(parts)

    def warnings(self, stats: RunStats, tally: Tally) -> list[InputWarning]:
        warnings, matched = self.assigner.warnings(stats), stats.matched + stats.near
        read: list[GroupColumn | ValueColumn] = [*self._groups, *self._values]
        for column, skipped in zip(read, tally.skipped, strict=True):
            if skipped.cells:
                warnings.append(_skipped_note(column, skipped, of_all=skipped.cells == matched))
        if pair := lookalikes(tally.keys.remove_column(0)):
            warnings.append(InputWarning("{!r} and {!r} were counted apart.".format(*pair)))
        return warnings

    def summary(self, tally: Tally, stats: RunStats) -> Summary:
        """Rows are in order of zone, and then of their labels."""
        tally = tally if self._groups else tally.by_zone(self._chosen)
        order = _order(tally.keys)
        keys, measures = tally.keys.take(order), pa.table(self._measures(tally)).take(order)
        if self._as_map:
            measures = measures.append_column("geometry", self._outlines().take(keys.column(0)))
        labels = list(map(GroupColumn.labels, self._groups, keys.columns[1:]))
        index, *fields = self._fields.column_names
        taken = [index, *measures.column_names]
        titles = added_names(taken, [group.title for group in self._groups], prefix="group_")
        names = [index, *added_names(taken + titles, fields), *titles]
        lookup = pa.table([*self._fields.take(keys.column(0)).columns, *labels], names=names)
        return Summary(lookup, measures, self.assigner.zones.crs_as_given if self._as_map else None)

    def plottable(self, name: str) -> str:
        """The measure, or numeric field of the zones, that this name means."""
        fields = [
            f.name for f in self._fields.schema if holds_numbers(f.type) and not holds_text(f.type)
        ]
        names = list(dict.fromkeys(["count", *self._statistics(), *fields[1:]]))
        return names[find_column(names, name, what="column to plot called")]

    def by_zone(self, tally: Tally, name: str) -> FloatArray:
        """A `plottable` column over all of each zone's groups: NaN where it has no value."""
        measures = self._measures(tally.by_zone(np.ones_like(self._chosen)))
        column = measures[name] if name in measures else self._fields[name]
        values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return np.where(self._chosen, values, np.nan)

    def _statistics(self) -> dict[str, tuple[int, str]]:
        """Each added column's name, and which value column and statistic it is."""
        pairs = [(at, each) for at, value in enumerate(self._values) for each in value.statistics]
        wanted = [f"{self._values[at].name.strip()}_{each}" for at, each in pairs]
        return dict(zip(added_names([], wanted, prefix="_"), pairs, strict=True))

    def _measures(self, tally: Tally) -> dict[str, pa.Array]:
        return {"count": pa.array(tally.counts)} | {
            name: tally.columns[at].statistic(each)
            for name, (at, each) in self._statistics().items()
        }

    def _outlines(self) -> pa.ChunkedArray:
        import shapely

        shapes = shapely.to_wkb(to_shapely(self.assigner.zones.drawn))
        return pa.chunked_array([pa.array(shapes, pa.binary())])

    def _count_only(self, source: Source, run: Run) -> Tally:
        counts = np.zeros(len(self.assigner.zones) + 1, np.int64)  # The last takes zone -1.
        for zones, of_shared in run.map(self._count, source, keep=()):
            np.add.at(counts, zones, 1)
            if of_shared is not None:
                counts[:-1] += of_shared
        filled = np.flatnonzero(counts[:-1])
        return Tally(pa.table({"zone": filled}), counts[filled])

    def _count(self, batch: Batch, stats: RunStats) -> tuple[IntArray, IntArray | None]:
        """The zone of each row that counts once, and the totals of those that may count more."""
        found, rule = self.assigner.assign(batch, stats), self.assigner.overlap
        if not stats.several or rule not in ("each", "all"):
            return found.zones, None
        shared = found.covering > 1
        totals = self.assigner.zones.count(
            found.x[shared], found.y[shared], overlap=rule, threads=1
        )
        return found.zones[~shared], totals

    def _tally(self, batch: Batch, stats: RunStats) -> Tally:
        found, table = self.assigner.assign(batch, stats), batch.table
        groups = [group.read(table) for group in self._groups]
        numbers = [value.read(table) for value in self._values]
        keys = pa.table({str(at): keys for at, (keys, _) in enumerate(groups)})
        labels, codes = encode_labels(keys, len(batch.x))
        pieces = self._pieces(self.assigner.counted(found, 2 * BATCH_ROWS), labels, codes, numbers)
        positions = [group.at for group in self._groups] + [value.at for value in self._values]
        valid = [valid for _, valid in groups] + [each.valid for each in numbers]
        skipped = [
            Skipped()
            if read is None
            else skipped_cells(table.column(at), ~read & (found.zones >= 0))
            for at, read in zip(positions, valid, strict=True)
        ]
        return merge_tallies(pieces)._replace(skipped=skipped)

    def _pieces(
        self,
        pairs: Iterable[tuple[IntArray, IntArray]],
        labels: pa.Table,
        codes: IntArray,
        numbers: list[Numbers],
    ) -> Iterator[Tally]:
        groups = max(len(labels), 1)
        for rows, zones in pairs:
            coded = pa.array(zones * groups + codes[rows]).dictionary_encode()
            cells, size = coded.indices.to_numpy().astype(np.int64), len(coded.dictionary)
            zones, own = np.divmod(coded.dictionary.to_numpy(), groups)
            keys = {"zone": zones} | {name: labels[name].take(own) for name in labels.column_names}
            columns = []
            for column, (values, valid, whole) in zip(self._values, numbers, strict=True):
                has = valid[rows]
                used = values[rows[has]], cells[has]
                columns.append(ColumnTally.of(*used, size, column.statistics, whole))
            yield Tally(pa.table(keys), np.bincount(cells, minlength=size), columns)


def _order(keys: pa.Table) -> pa.Array:
    """Text that holds numbers goes by their values, so that 2 comes before 10."""
    columns = []
    for column in keys.columns:
        columns += [to_floats(column, DEGREES), column] if holds_text(column.type) else [column]
    table = pa.table({str(at): column for at, column in enumerate(columns)})
    return pc.sort_indices(table, [(name, "ascending") for name in table.column_names])


def _skipped_note(
    column: GroupColumn | ValueColumn, skipped: Skipped, *, of_all: bool
) -> InputWarning:
    example = "" if skipped.example is None else f", such as {skipped.example!r:.40}"
    rows = f"in {counted(skipped.cells, 'matched row')}{example}"
    kind = InputWarning if of_all else Note
    if isinstance(column, GroupColumn):
        return kind(f"Column {column.name!r} has no time {rows}. Their {column.period} is empty.")
    return kind(f"Column {column.name!r} has no number {rows}. Those cells were skipped.")
