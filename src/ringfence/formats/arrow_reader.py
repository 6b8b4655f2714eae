"""Reading points from Arrow files and streams, and Feather. Columns keep their types."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO

import pyarrow as pa

from ringfence.cells.row_sizes import bounded_slices
from ringfence.coordinates.resolve import (
    SAMPLE_ROWS,
    LazyBatch,
    PointSchema,
    ReadOptions,
    Source,
    lay_out,
)
from ringfence.errors import InputError
from ringfence.formats.parquet.geoparquet import geometry_column

_LACKING = re.compile(r"not (yet )?(supported|implemented|built)|unsupported|encrypt", re.I)


def open_arrow_file(file: pa.NativeFile, options: ReadOptions) -> Source:
    with damage_named():
        reader = pa.ipc.open_file(file)
    count = reader.num_record_batches
    return _source(reader.schema, map(reader.get_batch, range(count)), options, count)


def open_arrow_stream(stream: IO[bytes], options: ReadOptions) -> Source:
    with damage_named():
        reader = pa.ipc.open_stream(stream)
    return _source(reader.schema, iter(reader), options, None)


def lay_out_typed(sample: pa.Table, options: ReadOptions) -> PointSchema:
    """`lay_out` for a table whose metadata may declare a geometry."""
    column = None if options.cells_only else geometry_column(sample.schema)
    if column is None:
        return lay_out(sample, options)
    if column.encoding not in ("wkb", "wkt", "point") and options.columns.x is None:
        raise InputError(f"its geometries are of type {column.encoding}, not points")
    position = sample.schema.get_field_index(column.name)
    return lay_out(sample, options, geometry=position, geometry_crs=column.crs)


@contextlib.contextmanager
def damage_named() -> Iterator[None]:
    """Name what Arrow raises while it reads a file that starts as one of its own."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        reason = str(error).strip()
        if isinstance(error, NotImplementedError) or _LACKING.search(reason):
            raise InputError(f"it uses a feature that Arrow does not read ({reason})") from error
        raise InputError(f"cut off or damaged ({reason})") from error


def _source(
    schema: pa.Schema, batches: Iterator[pa.RecordBatch], options: ReadOptions, count: int | None
) -> Source:
    batches = _validated(batches)
    head: list[pa.RecordBatch] = []
    while sum(map(len, head)) < SAMPLE_ROWS and (batch := next(batches, None)) is not None:
        head.append(batch)
    layout = lay_out_typed(pa.Table.from_batches(head, schema)[:SAMPLE_ROWS], options)

    def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
        first = (head.pop(0) for _ in range(len(head)))
        for done, batch in enumerate(itertools.chain(first, batches), 1):
            for part in bounded_slices(pa.Table.from_batches([batch], schema), rows):
                yield LazyBatch(partial(layout.batch, part), done / count if count else None)

    return Source(layout, pieces, rows=len(head[0]) * count if head and count else 0)


def _validated(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    with damage_named():
        for batch in batches:
            batch.validate(full=True)  # The format has offsets, and Arrow trusts them.
            yield batch
