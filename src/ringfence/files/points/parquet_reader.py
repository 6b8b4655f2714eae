"""Reading points from Parquet and GeoParquet. Columns keep their types."""

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from ringfence.errors import (
    InputError,
)
from ringfence.files.arrow.geoparquet import geometry_column
from ringfence.files.points.source import LazyBatch, PointSchema, ReadOptions, Source, lay_out

_MOST_BATCH_BYTES = 2**24
_SAMPLE_ROWS = 1000


def open_parquet(file: pa.NativeFile, options: ReadOptions) -> Source:
    # Unbuffered, a row group's whole column would be read at once, however large.
    parquet = pq.ParquetFile(
        file, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True
    )
    schema = parquet.schema_arrow
    first = next(parquet.iter_batches(_SAMPLE_ROWS, use_threads=False), None)
    sample = pa.Table.from_batches([first] if first else [], schema)
    layout = _lay_out(sample, options)
    row_bytes = sample.nbytes // max(len(sample), 1) + 1

    def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
        names = None if keep is None else _needed(layout, keep)
        done = 0
        rows = max(min(rows, _MOST_BATCH_BYTES // row_bytes), 1)
        for batch in parquet.iter_batches(rows, columns=names, use_threads=False):
            done += len(batch)
            table = pa.table(batch) if names is None else _padded(batch, schema)
            yield LazyBatch(partial(layout.batch, table), done / parquet.metadata.num_rows)

    return Source(layout, pieces, rows=parquet.metadata.num_rows)


def _lay_out(sample: pa.Table, options: ReadOptions) -> PointSchema:
    column = None if options.cells_only else geometry_column(sample.schema)
    if column is None:
        return lay_out(sample, options)
    if column.encoding.lower() not in ("wkb", "point") and options.columns.x is None:
        raise InputError(f"its geometries are of type {column.encoding}, not points")
    position = sample.schema.get_field_index(column.name)
    return lay_out(sample, options, geometry=position, geometry_crs=column.crs)


def _needed(layout: PointSchema, keep: Sequence[str]) -> list[str] | None:
    names = layout.schema.names
    if len(set(names)) < len(names):
        return None
    return [name for at, name in enumerate(names) if at in layout.positions or name in keep]


def _padded(batch: pa.RecordBatch, schema: pa.Schema) -> pa.Table:
    read, unread = set(batch.schema.names), pa.nulls(len(batch))
    return pa.table(
        [batch[name] if name in read else unread for name in schema.names], schema.names
    )
