"""Tag: every input row, with its zone's fields appended."""

import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from ringfence.cells.columns import holds_bytes, is_text
from ringfence.cells.geometry.wkb import encode_points
from ringfence.cells.take_cells import as_indices, take_cells, take_rows
from ringfence.coordinates.column_names import added_names
from ringfence.coordinates.resolve import Batch
from ringfence.core.arrays import IntArray
from ringfence.errors import InputError, Option
from ringfence.formats.output import OutputFormat, with_inferred_types
from ringfence.formats.result import ResultSchema, Rows
from ringfence.formats.source import Source
from ringfence.globe.ellipsoid import ellipsoid_of
from ringfence.jobs.assign_zones import ZoneAssigner
from ringfence.jobs.job import Inputs, Job
from ringfence.jobs.options import TagOptions
from ringfence.jobs.pairs import MOST_PAIRS, Matches, Pairs
from ringfence.jobs.report import Report
from ringfence.jobs.stream import Preview, Result, Run, batch_rows
from ringfence.jobs.to_crs import GeometryMover, result_crs


class TagJob(Job[TagOptions]):
    """`write`, `table` or `columns` gives the rows of a table or of a part. `finish` comes last."""

    def __init__(self, options: TagOptions, points: Preview, inputs: Inputs) -> None:
        super().__init__(options, points, inputs)
        self.assigner = assigner = ZoneAssigner(
            options,
            points,
            inputs,
            overlap=options.overlap,
            max_distance=options.max_distance,
            nearest=options.nearest,
        )
        if options.border_distance:
            assigner.note_distance_unit()
        layout = assigner.layout
        own = layout.geometry is not None and holds_bytes(layout.schema.types[layout.geometry])
        self._adds_geometry = inputs.as_map and not own
        lookup, prefix = assigner.fields, options.prefix or ""
        asked = {
            "zone_distance": assigner.matcher.limit is not None,
            "zone_share": assigner.matcher.shares,
            "border_distance": options.border_distance,
        }
        measures = {prefix + name: pa.float64() for name in asked if asked[name]}
        measures |= {"geometry": pa.binary()} if self._adds_geometry else {}
        # Our own columns choose their names before the zones' fields do.
        index, *chosen = (prefix + name for name in lookup.column_names)
        index, *names = added_names(layout.schema.names, [index, *measures, *chosen])
        geometry, crs = (layout.geometry, layout.geometry_crs) if own else (None, None)
        if self._adds_geometry:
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
        self._geometry_crs = crs
        if self.to_crs is not None:
            self.form = self.form.in_crs(result_crs(crs, self.to_crs))

    @property
    def keeps_rows(self) -> bool:
        """Whether each input row is written once, in order, with its own cells unchanged."""
        matcher = self.assigner.matcher
        repeats = matcher.overlap == "all" or (matcher.nearest or 1) > 1
        return self.options.keep == "all" and not repeats and self.to_crs is None

    def write(self, source: Source, run: Run, file_format: OutputFormat, path: Path | None) -> None:
        writer = file_format.writer(self.form)
        if self.keeps_rows:
            writer = writer.copying(source.stored, run.threads)
        encoded = self._encoded(writer.encode, source, run, writer.row_bytes, writer.columns_read)
        with closing(encoded):
            run.report.add(writer.save(encoded, path))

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
        tables = self._encoded(self.form.table, source, run, 0)
        whole = pa.concat_tables([self.form.schema.empty_table(), *tables])
        return with_inferred_types(whole) if self.options.infer_types else whole

    def columns(
        self, source: Source, run: Run, *, text_as_views: bool = False
    ) -> tuple[pa.Table, IntArray | None]:
        """Only the appended columns, and the input row of each if any is repeated or left out.

        Polars holds text as views, which are quicker to make for each zone than for each row.
        """
        lookup, mover = self._appended_lookup(), self._mover()
        if text_as_views and source.rows > len(lookup):
            views = [f.with_type(pa.string_view()) if is_text(f.type) else f for f in lookup.schema]
            lookup = lookup.cast(pa.schema(views))
        _, *zone_fields = lookup.columns
        schema = pa.schema([*lookup.schema, *self.form.measures])

        def added_to(batch: Batch, found: Matches, pairs: Pairs) -> pa.Table:
            indices = as_indices(pairs.zones)  # These are `zone_index` too.
            fields = [take_cells(column, indices) for column in zone_fields]
            added = [indices, *fields, *self._measures(batch, found, pairs, mover)]
            return pa.Table.from_arrays(added, schema=schema)

        def work(batch: Batch, report: Report) -> list[tuple[pa.Table, IntArray | slice]]:
            found = self.assigner.assign(batch, report)
            pieces = self._kept(found, MOST_PAIRS)
            return [(added_to(batch, found, pairs), pairs.rows) for pairs in pieces]

        tables, rows, start = [], [], 0
        for pieces in self.assigner.map(work, source, run):
            tables += [table for table, _ in pieces]
            rows += [(start, own) for _, own in pieces]
            start = run.report.rows
        added = pa.concat_tables(tables or [schema.empty_table()])
        run.report.add(mover.warnings() if mover else ())
        if all(isinstance(own, slice) for _, own in rows):
            return added, None
        return added, np.concatenate([start + np.r_[own] for start, own in rows])

    def _mover(self) -> GeometryMover | None:
        """Each run has its own, since it counts what is lost."""
        return None if self.to_crs is None else GeometryMover(self._geometry_crs, self.to_crs)

    def _appended_lookup(self) -> pa.Table:
        """Types are inferred from all the zones, so that every partition gets the same."""
        if self.to_crs is not None and not self._adds_geometry:
            raise InputError(
                "a table keeps its own geometry, so ",
                Option("to_crs"),
                " has none to write. Reproject the table, or pass its file's path",
            )
        lookup = self.form.lookup
        return with_inferred_types(lookup) if self.options.infer_types else lookup

    def _encoded(
        self,
        encode: Callable[[Rows], Result],
        source: Source,
        run: Run,
        row_bytes: int,
        keep: Sequence[str] | None = None,
    ) -> Generator[Result, None, None]:
        """The whole result in slices, each of which `encode` has made `row_bytes` a row larger."""
        mover = self._mover()

        def work(batch: Batch, report: Report) -> Iterator[Result]:
            encoded = map(encode, self._slices(batch, report, row_bytes, mover))
            # Most batches are one slice. Any more wait for the reader, or memory would grow.
            return chain(list(islice(encoded, 1)), encoded)

        batches = self.assigner.map(work, source, run, keep=keep, row_bytes=row_bytes)
        with closing(batches):
            yield from chain.from_iterable(batches)
        run.report.add(mover.warnings() if mover else ())

    def _slices(
        self, batch: Batch, report: Report, added_row_bytes: int, mover: GeometryMover | None
    ) -> Iterator[Rows]:
        """A batch's results, in slices of bounded size however many zones a row has.

        The report is filled at once, and the slices are made as they are asked for.
        """
        found = self.assigner.assign(batch, report)
        if len(found.unlisted) or len(found.listed.zones) > len(batch.x):
            added_row_bytes += batch.table.nbytes // len(batch.x)

        def rows_of(pairs: Pairs) -> Rows:
            if isinstance(pairs.rows, slice):
                own = batch.table[pairs.rows].columns
            else:
                own = [take_rows(column, pairs.rows) for column in batch.table.columns]
            if mover and not self._adds_geometry:
                at = self.form.geometry
                own[at] = pa.chunked_array([mover.move(own[at])])
            return Rows(own, pairs.zones, self._measures(batch, found, pairs, mover))

        pieces = self._kept(found, 2 * batch_rows(added_row_bytes))
        return (rows_of(pairs) for pairs in pieces if len(pairs.zones))

    def _kept(self, found: Matches, most: int) -> Iterator[Pairs]:
        """The pairs to write, at most `most` at once, and in one piece at least."""
        keep = self.options.keep
        for pairs in self.assigner.matcher.pairs_by_row(found, most):
            yield pairs if keep == "all" else pairs.take((pairs.zones >= 0) == (keep == "inside"))

    def _measures(
        self, batch: Batch, found: Matches, pairs: Pairs, mover: GeometryMover | None
    ) -> list[pa.Array]:
        numbers = [] if pairs.measures is None else [pairs.measures]
        if self.options.border_distance:
            points = self.assigner.matcher.at(found, pairs.rows)
            numbers.append(self.assigner.zones.border_distances(points, pairs.zones))
        measures = [pa.array(each, from_pandas=True) for each in numbers]
        if self._adds_geometry:
            geometry = _as_wkb(batch, pairs.rows)
            measures.append(mover.move(geometry) if mover else geometry)
        return measures


def _as_wkb(batch: Batch, rows: IntArray | slice) -> pa.Array:
    if batch.shapes is None:
        return encode_points(batch.x[rows], batch.y[rows])
    import shapely

    return pa.array(shapely.to_wkb(batch.shapes.geometries[rows], flavor="iso"), pa.binary())
