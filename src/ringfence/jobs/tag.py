"""Tag: every input row, with its zone's fields appended."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa

from ringfence.earth.crs import WGS84
from ringfence.files.arrow.column_names import added_names
from ringfence.files.arrow.wkb_points import encode_points, holds_wkb
from ringfence.files.points.source import Batch, Source, take_rows
from ringfence.files.write.by_extension import Format
from ringfence.files.write.result import Form, Rows
from ringfence.jobs.assign_zones import Ints, Placement, Placer, zone_fields
from ringfence.jobs.run_stats import Tally
from ringfence.jobs.stream import Run


class TagJob:
    """`as_map` asks for a geometry on every row, which is made from the coordinates if need be."""

    def __init__(self, placer: Placer, fields: Sequence[str] | None, *, as_map: bool) -> None:
        self.placer = placer
        layout = placer.layout
        own = layout.geometry is not None and holds_wkb(layout.schema.types[layout.geometry])
        self._adds_points = as_map and not own
        lookup = zone_fields(placer.zones, fields)
        measures = {"zone_distance": pa.float64()} if placer.max_distance is not None else {}
        measures |= {"geometry": pa.binary()} if self._adds_points else {}
        # Our own columns choose their names before the zones' fields do.
        index, *fields = lookup.column_names
        index, *names = added_names(layout.schema.names, [index, *measures, *fields])
        geometry, crs = (layout.geometry, layout.geometry_crs) if own else (None, None)
        if self._adds_points:
            geometry = len(layout.schema) + len(names)
            crs = layout.crs or (WGS84 if layout.lonlat else placer.zones.crs_as_given)
        self.form = Form(
            layout.schema,
            lookup.rename_columns([index, *names[len(measures) :]]),
            pa.schema(zip(names, measures.values(), strict=False)),
            geometry,
            crs,
        )

    def write(self, source: Source, run: Run, file_format: Format, path: Path | None) -> None:
        writer = file_format.writer(self.form)

        def work(batch: Batch, tally: Tally) -> object:
            return writer.encode(self._rows(batch, self.placer.place(batch, tally)))

        self.placer.zones.expect(source.rows)
        with closing(run.map(work, source, added_row_bytes=writer.row_bytes)) as encoded:
            notes = writer.save(encoded, path)
        run.tally.notes += notes

    def columns(self, source: Source, run: Run) -> tuple[pa.Table, Ints | None]:
        """Only the appended columns, and the input row of each if any row is repeated."""
        form = Form(pa.schema([]), self.form.lookup, self.form.measures)

        def work(batch: Batch, tally: Tally) -> tuple[pa.Table, Ints | None, int]:
            placement = self.placer.place(batch, tally)
            added = form.table(Rows([], placement.zones, _distances(placement)))
            return added, placement.rows, tally.rows

        self.placer.zones.expect(source.rows)
        parts = list(run.map(work, source))
        added = pa.concat_tables([form.schema.empty_table(), *(part[0] for part in parts)])
        if len(added) == run.tally.rows:
            return added, None
        copies = [
            np.ones(size, int) if rows is None else np.bincount(rows) for _, rows, size in parts
        ]
        return added, np.repeat(np.arange(run.tally.rows), np.concatenate(copies))

    def _rows(self, batch: Batch, placement: Placement) -> Rows:
        own, x, y = batch.table.columns, batch.x, batch.y
        if placement.rows is not None:
            own = [take_rows(column, placement.rows) for column in own]
            x, y = x[placement.rows], y[placement.rows]
        points = [encode_points(x, y)] if self._adds_points else []
        return Rows(own, placement.zones, _distances(placement) + points)


def _distances(placement: Placement) -> list[pa.Array]:
    distances = placement.distances
    return [] if distances is None else [pa.array(distances, mask=np.isnan(distances))]
