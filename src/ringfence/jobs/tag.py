"""Tag: every input row, with its zone's fields appended."""

import sys
import uuid
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from ringfence.cells.columns import holds_bytes
from ringfence.cells.geometry.wkb import encode_points
from ringfence.cells.take_cells import as_indices, take_cells, take_rows
from ringfence.coordinates.column_names import added_names
from ringfence.coordinates.resolve import Batch
from ringfence.core.arrays import BoolArray, IntArray
from ringfence.core.ragged import offsets
from ringfence.errors import InputError, Option
from ringfence.formats.output import OutputFormat, converted, inferred_schema, with_numbers
from ringfence.formats.result import ResultSchema, Rows
from ringfence.formats.source import Source
from ringfence.globe.ellipsoid import ellipsoid_of
from ringfence.jobs.assign_zones import Assignment, ZoneAssigner
from ringfence.jobs.job import Inputs, Job
from ringfence.jobs.options import TagOptions
from ringfence.jobs.report import Report
from ringfence.jobs.stream import Preview, Run, batch_rows


class TagJob(Job[TagOptions]):
    """`write`, `table` or `columns` gives the rows of a table or of a part. `finish` comes last."""

    def __init__(self, options: TagOptions, points: Preview, inputs: Inputs) -> None:
        super().__init__(options, points, inputs)
        self.assigner = assigner = ZoneAssigner(
            options, points, inputs, overlap=options.overlap, max_distance=options.max_distance
        )
        if options.border_distance:
            assigner.note_distance_unit()
        layout = assigner.layout
        own = layout.geometry is not None and holds_bytes(layout.schema.types[layout.geometry])
        self._adds_points = inputs.as_map and not own
        lookup, prefix = assigner.fields, options.prefix or ""
        asked = {
            "zone_distance": options.max_distance is not None,
            "border_distance": options.border_distance,
        }
        measures = {prefix + name: pa.float64() for name in asked if asked[name]}
        measures |= {"geometry": pa.binary()} if self._adds_points else {}
        # Our own columns choose their names before the zones' fields do.
        index, *chosen = (prefix + name for name in lookup.column_names)
        index, *names = added_names(layout.schema.names, [index, *measures, *chosen])
        geometry, crs = (layout.geometry, layout.geometry_crs) if own else (None, None)
        if self._adds_points:
            geometry, zones_crs = len(layout.schema) + len(names), assigner.zones.crs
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

    def write(self, source: Source, run: Run, file_format: OutputFormat, path: Path | None) -> None:
        writer = file_format.writer(self.form)

        def work(batch: Batch, report: Report) -> Iterator[object]:
            encoded = map(writer.encode, self._slices(batch, report, writer.row_bytes))
            # Most batches are one slice. Any more wait for the writer, or memory would grow.
            return chain(list(islice(encoded, 1)), encoded)

        self.assigner.prepare(source, run)
        with closing(run.map(work, source, added_row_bytes=writer.row_bytes)) as batches:
            notes = writer.save(chain.from_iterable(batches), path)
        run.report.add(notes)

    def write_part(self, file_format: OutputFormat, folder: Path, source: Source, run: Run) -> Path:
        """Write under a name of its own, so that a worker's retry shares no file."""
        path = folder / f"{uuid.uuid4().hex}{file_format.suffix}"
        self.write(source, run, file_format, path)
        return path

    def finish(self, report: Report, *, whole: bool = True) -> None:
        """Complete the report of the `whole` table or of one partition, or refuse."""
        self.assigner.finish(report, whole=whole)
        self.assigner.count_matches(report)

    def table(self, source: Source, run: Run) -> pa.Table:
        """The whole result, in memory."""

        def work(batch: Batch, report: Report) -> list[pa.Table]:
            return list(map(self.form.table, self._slices(batch, report, 0)))

        self.assigner.prepare(source, run)
        tables = chain.from_iterable(run.map(work, source))
        whole = pa.concat_tables([self.form.schema.empty_table(), *tables])
        return self._converted(whole, self.form.geometry, run, infer=self.options.infer_types)

    def columns(self, source: Source, run: Run) -> tuple[pa.Table, IntArray | None]:
        """Only the appended columns, and the input row of each if any is repeated or left out."""
        lookup = self._appended_lookup()
        schema = pa.schema([*lookup.schema, *self.form.measures])

        def work(batch: Batch, report: Report) -> tuple[pa.Table, IntArray | slice, int]:
            found = self.assigner.assign(batch, report)
            ((rows, zones),) = self._kept(found, report, sys.maxsize // 4)
            indices = as_indices(zones)  # These are `zone_index` too.
            fields = [take_cells(column, indices) for column in lookup.columns[1:]]
            added = [indices, *fields, *self._measures(batch, found, rows, zones)]
            return pa.Table.from_arrays(added, schema=schema), rows, len(batch.x)

        self.assigner.prepare(source, run)
        parts = list(run.map(work, source))
        added = pa.concat_tables([table for table, _, _ in parts] or [schema.empty_table()])
        added = self._converted(added, added.num_columns - 1, run, infer=False)
        if all(isinstance(rows, slice) for _, rows, _ in parts):
            return added, None
        ranges = pairwise(offsets([size for _, _, size in parts]))
        return added, np.concatenate([np.arange(*next(ranges))[rows] for _, rows, _ in parts])

    def _converted(
        self, table: pa.Table, geometry: int | None, run: Run, *, infer: bool
    ) -> pa.Table:
        crs, to_crs = self.form.crs, self.options.to_crs
        table, notes = converted(
            table, geometry=geometry, crs=crs, to_crs=to_crs, infer_types=infer
        )
        run.report.add(notes)
        return table

    def _appended_lookup(self) -> pa.Table:
        """Types are inferred from all the zones, so that every partition gets the same."""
        lookup = self.form.lookup
        if self.options.to_crs is not None and not self._adds_points:
            raise InputError(
                "a table keeps its own geometry, so ",
                Option("to_crs"),
                " has none to write. Reproject the table, or pass its file's path",
            )
        if self.options.infer_types:
            lookup = with_numbers(lookup, inferred_schema(lookup.schema, [lookup], but=None))
        return lookup

    def _slices(self, batch: Batch, report: Report, added_row_bytes: int) -> Iterator[Rows]:
        """A batch's results, in slices of bounded size however many zones overlap."""
        found = self.assigner.assign(batch, report)
        if report.several and self.assigner.overlap == "all":
            added_row_bytes += batch.table.nbytes // len(batch.x)
        for rows, zones in self._kept(found, report, 2 * batch_rows(added_row_bytes)):
            if not len(zones):
                continue
            if isinstance(rows, slice):
                own = batch.table[rows].columns
            else:
                own = [take_rows(column, rows) for column in batch.table.columns]
            yield Rows(own, zones, self._measures(batch, found, rows, zones))

    def _kept(
        self, found: Assignment, report: Report, most: int
    ) -> Iterator[tuple[IntArray | slice, IntArray]]:
        """The rows to write and their zones, about `most` at once, in one piece at least."""
        if report.several and self.assigner.overlap == "all":
            for rows, zones in self.assigner.pairs(found, most):
                kept = self._is_kept(zones)
                yield rows[kept], zones[kept]
            return
        for start in range(0, max(len(found.zones), 1), most):
            zones = found.zones[start : start + most]
            if self.options.keep == "all":
                yield slice(start, start + len(zones)), zones
            else:
                rows = np.flatnonzero(self._is_kept(zones))
                yield start + rows, zones[rows]

    def _is_kept(self, zones: IntArray) -> BoolArray:
        return np.where(zones >= 0, self.options.keep != "outside", self.options.keep != "inside")

    def _measures(
        self, batch: Batch, found: Assignment, rows: IntArray | slice, zones: IntArray
    ) -> list[pa.Array]:
        distances = [] if found.distances is None else [found.distances[rows]]
        if self.options.border_distance:
            distances.append(
                self.assigner.zones.border_distances(self.assigner.at(found, rows), zones)
            )
        points = [encode_points(batch.x[rows], batch.y[rows])] if self._adds_points else []
        return [pa.array(each, from_pandas=True) for each in distances] + points
