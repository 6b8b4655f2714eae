"""Tag: every input row, with its zone's fields appended."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa

from ringfence.earth.crs import WGS84
from ringfence.errors import InputWarning
from ringfence.files.arrow.column_names import added_names
from ringfence.files.arrow.wkb_points import encode_points, holds_wkb
from ringfence.files.points.source import Batch, Source, take_rows
from ringfence.files.write.by_extension import Format
from ringfence.files.write.result import ResultSchema, Rows
from ringfence.geometry.core.arrays import IntArray
from ringfence.jobs.assign_zones import Assignment, ZoneAssigner, zone_fields
from ringfence.jobs.options import Names
from ringfence.jobs.run_stats import RunStats
from ringfence.jobs.stream import Run


class TagJob:
    """`as_map` asks for a geometry on every row, which is made from the coordinates if need be."""

    def __init__(self, assigner: ZoneAssigner, fields: Names, *, as_map: bool) -> None:
        self.assigner = assigner
        layout = assigner.layout
        own = layout.geometry is not None and holds_wkb(layout.schema.types[layout.geometry])
        self._adds_points = as_map and not own
        lookup = zone_fields(assigner.zones, fields)
        measures = {"zone_distance": pa.float64()} if assigner.max_distance is not None else {}
        measures |= {"geometry": pa.binary()} if self._adds_points else {}
        # Our own columns choose their names before the zones' fields do.
        index, *chosen = lookup.column_names
        index, *names = added_names(layout.schema.names, [index, *measures, *chosen])
        geometry, crs = (layout.geometry, layout.geometry_crs) if own else (None, None)
        if self._adds_points:
            geometry = len(layout.schema) + len(names)
            crs = layout.crs or (WGS84 if layout.lonlat else assigner.zones.crs_as_given)
        self.form = ResultSchema(
            layout.schema,
            lookup.rename_columns([index, *names[len(measures) :]]),
            pa.schema(zip(names, measures.values(), strict=False)),
            geometry,
            crs,
        )

    def write(self, source: Source, run: Run, file_format: Format, path: Path | None) -> None:
        writer = file_format.writer(self.form)

        def work(batch: Batch, stats: RunStats) -> object:
            return writer.encode(self._rows(batch, self.assigner.assign(batch, stats)))

        self.assigner.zones.expect(source.rows)
        with closing(run.map(work, source, added_row_bytes=writer.row_bytes)) as encoded:
            notes = writer.save(encoded, path)
        run.stats.add_notes(notes)

    def warnings(self, stats: RunStats) -> list[InputWarning]:
        return self.assigner.warnings(stats)

    def table(self, source: Source, run: Run) -> pa.Table:
        """The whole result, in memory."""

        def work(batch: Batch, stats: RunStats) -> pa.Table:
            return self.form.table(self._rows(batch, self.assigner.assign(batch, stats)))

        self.assigner.zones.expect(source.rows)
        return pa.concat_tables([self.form.schema.empty_table(), *run.map(work, source)])

    def columns(self, source: Source, run: Run) -> tuple[pa.Table, IntArray | None]:
        """Only the appended columns, and the input row of each if any row is repeated."""
        form = ResultSchema(pa.schema([]), self.form.lookup, self.form.measures)

        def work(batch: Batch, stats: RunStats) -> tuple[pa.Table, IntArray | None, int]:
            assignment = self.assigner.assign(batch, stats)
            added = form.table(Rows([], assignment.zones, _distances(assignment)))
            return added, assignment.rows, stats.rows

        self.assigner.zones.expect(source.rows)
        parts = list(run.map(work, source))
        added = pa.concat_tables([form.schema.empty_table(), *(part[0] for part in parts)])
        if len(added) == run.stats.rows:
            return added, None
        copies = [
            np.ones(size, int) if rows is None else np.bincount(rows) for _, rows, size in parts
        ]
        return added, np.repeat(np.arange(run.stats.rows), np.concatenate(copies))

    def _rows(self, batch: Batch, assignment: Assignment) -> Rows:
        own, x, y = batch.table.columns, batch.x, batch.y
        if assignment.rows is not None:
            own = [take_rows(column, assignment.rows) for column in own]
            x, y = x[assignment.rows], y[assignment.rows]
        points = [encode_points(x, y)] if self._adds_points else []
        return Rows(own, assignment.zones, _distances(assignment) + points)


def _distances(assignment: Assignment) -> list[pa.Array]:
    distances = assignment.distances
    return [] if distances is None else [pa.array(distances, mask=np.isnan(distances))]
