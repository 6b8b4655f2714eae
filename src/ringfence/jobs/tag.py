"""Tag: every input row, with its zone's fields appended."""

import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ringfence.cells.geometry.wkb import encode_points, holds_wkb
from ringfence.cells.take_cells import as_indices, take_cells, take_rows
from ringfence.coordinates.column_names import added_names
from ringfence.coordinates.resolve import Batch
from ringfence.core.arrays import BoolArray, IntArray
from ringfence.errors import InputError, InputWarning, Option
from ringfence.formats.by_extension import Format
from ringfence.formats.results.infer_types import inferred_schema, with_numbers
from ringfence.formats.results.result import ResultSchema, Rows
from ringfence.formats.source import Source
from ringfence.globe.ellipsoid import ellipsoid_of
from ringfence.jobs.assign_zones import Assignment, ZoneAssigner, zone_fields
from ringfence.jobs.conversions import convert_table
from ringfence.jobs.options import Names, TagOptions
from ringfence.jobs.run_stats import RunStats
from ringfence.jobs.stream import Run, batch_rows


class TagJob:
    """`as_map` asks for a geometry on every row, which is made from the coordinates if need be."""

    def __init__(self, assigner: ZoneAssigner, fields: Names, *, as_map: bool) -> None:
        self.assigner = assigner
        layout, options = assigner.layout, assigner.options
        assert isinstance(options, TagOptions)
        self._options = options
        own = layout.geometry is not None and holds_wkb(layout.schema.types[layout.geometry])
        self._adds_points = (as_map or options.to_crs is not None) and not own
        lookup, prefix = zone_fields(assigner.zones, fields), options.prefix or ""
        asked = {
            "zone_distance": assigner.max_distance is not None,
            "border_distance": options.border_distance,
        }
        measures = {prefix + name: pa.float64() for name in asked if asked[name]}
        measures |= {"geometry": pa.binary()} if self._adds_points else {}
        # Our own columns choose their names before the zones' fields do.
        index, *chosen = (prefix + name for name in lookup.column_names)
        index, *names = added_names(layout.schema.names, [index, *measures, *chosen])
        geometry, crs = (layout.geometry, layout.geometry_crs) if own else (None, None)
        if self._adds_points:
            geometry, zones_crs = len(layout.schema) + len(names), assigner.zones.crs_as_given
            crs = layout.crs or (
                ellipsoid_of(zones_crs).degrees_crs if layout.lonlat else zones_crs
            )
        self.form = ResultSchema(
            layout.schema,
            lookup.rename_columns([index, *names[len(measures) :]]),
            pa.schema(zip(names, measures.values(), strict=False)),
            geometry,
            crs,
        )

    def write(self, source: Source, run: Run, file_format: Format, path: Path | None) -> None:
        writer = file_format.writer(self.form)

        def work(batch: Batch, stats: RunStats) -> Iterator[object]:
            encoded = map(writer.encode, self._slices(batch, stats, writer.row_bytes))
            # Most batches are one slice. Any more wait for the writer, or memory would grow.
            return chain(list(islice(encoded, 1)), encoded)

        self.assigner.zones.expect(source.rows, threads=run.threads)
        with closing(run.map(work, source, added_row_bytes=writer.row_bytes)) as batches:
            notes = writer.save(chain.from_iterable(batches), path)
        run.stats.add_notes(notes)

    def warnings(self, stats: RunStats) -> list[InputWarning]:
        return self.assigner.warnings(stats)

    def table(self, source: Source, run: Run) -> pa.Table:
        """The whole result, in memory."""

        def work(batch: Batch, stats: RunStats) -> list[pa.Table]:
            return list(map(self.form.table, self._slices(batch, stats, 0)))

        self.assigner.zones.expect(source.rows, threads=run.threads)
        tables = chain.from_iterable(run.map(work, source))
        whole = pa.concat_tables([self.form.schema.empty_table(), *tables])
        return convert_table(whole, self.form.geometry, self.form.crs, self._options, run.stats)

    def columns(self, source: Source, run: Run) -> tuple[pa.Table, IntArray | None]:
        """Only the appended columns, and the input row of each if any is repeated or left out."""
        lookup = self._appended_lookup()
        schema = pa.schema([*lookup.schema, *self.form.measures])

        def work(batch: Batch, stats: RunStats) -> tuple[pa.Table, Any, int]:
            found = self.assigner.assign(batch, stats)
            ((rows, zones),) = self._kept(found, stats, sys.maxsize // 4)
            copies = np.maximum(found.covering, 1) if self.assigner.overlap == "all" else 1
            if self._options.keep != "all":
                copies = copies * self._is_kept(found.zones)
            indices = as_indices(zones)  # These are `zone_index` too.
            fields = [take_cells(column, indices) for column in lookup.columns[1:]]
            added = [indices, *fields, *self._measures(batch, found, rows, zones)]
            return pa.Table.from_arrays(added, schema=schema), copies, len(batch.x)

        self.assigner.zones.expect(source.rows, threads=run.threads)
        parts = list(run.map(work, source))
        added = pa.concat_tables([part[0] for part in parts] or [schema.empty_table()])
        options = replace(self._options, infer_types=False)
        added = convert_table(added, added.num_columns - 1, self.form.crs, options, run.stats)
        if len(added) == run.stats.rows and (self._options.keep == "all" or not parts):
            return added, None
        copies = np.concatenate([np.broadcast_to(*part[1:]) for part in parts])
        return added, np.repeat(np.arange(run.stats.rows), copies)

    def _appended_lookup(self) -> pa.Table:
        """Types are inferred from all the zones, so that every partition gets the same."""
        lookup = self.form.lookup
        if self._options.to_crs is not None and not self._adds_points:
            raise InputError(
                "a table keeps its own geometry, so ",
                Option("to_crs"),
                " has none to write. Reproject the table, or pass its file's path",
            )
        if self._options.infer_types:
            lookup = with_numbers(lookup, inferred_schema(lookup.schema, [lookup], but=None))
        return lookup

    def _slices(self, batch: Batch, stats: RunStats, added_row_bytes: int) -> Iterator[Rows]:
        """A batch's results, in slices of bounded size however many zones overlap."""
        found = self.assigner.assign(batch, stats)
        if stats.several and self.assigner.overlap == "all":
            added_row_bytes += batch.table.nbytes // len(batch.x)
        for rows, zones in self._kept(found, stats, 2 * batch_rows(added_row_bytes)):
            if not len(zones):
                continue
            if isinstance(rows, slice):
                own = batch.table[rows].columns
            else:
                own = [take_rows(column, rows) for column in batch.table.columns]
            yield Rows(own, zones, self._measures(batch, found, rows, zones))

    def _kept(
        self, found: Assignment, stats: RunStats, most: int
    ) -> Iterator[tuple[IntArray | slice, IntArray]]:
        """The rows to write and their zones, about `most` at once, in one piece at least."""
        if stats.several and self.assigner.overlap == "all":
            for rows, zones in self.assigner.pairs(found, most):
                kept = self._is_kept(zones)
                yield rows[kept], zones[kept]
            return
        for start in range(0, max(len(found.zones), 1), most):
            zones = found.zones[start : start + most]
            if self._options.keep == "all":
                yield slice(start, start + len(zones)), zones
            else:
                rows = np.flatnonzero(self._is_kept(zones))
                yield start + rows, zones[rows]

    def _is_kept(self, zones: IntArray) -> BoolArray:
        return np.where(zones >= 0, self._options.keep != "outside", self._options.keep != "inside")

    def _measures(
        self, batch: Batch, found: Assignment, rows: IntArray | slice, zones: IntArray
    ) -> list[pa.Array]:
        distances = [] if found.distances is None else [found.distances[rows]]
        if self._options.border_distance:
            x, y = found.x[rows], found.y[rows]
            distances.append(self.assigner.zones.border_distances(x, y, zones))
        points = [encode_points(batch.x[rows], batch.y[rows])] if self._adds_points else []
        return [pa.array(each, from_pandas=True) for each in distances] + points
