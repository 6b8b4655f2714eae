"""Arrow files and streams, and Feather. Columns keep their types, and a geometry is WKB."""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa

from ringfence.cells.columns import Column, flat_cells, holds_text
from ringfence.cells.geometry.geometry_column import geometry_column
from ringfence.cells.row_sizes import bounded_slices
from ringfence.coordinates.column_names import distinct_names
from ringfence.coordinates.resolve import SAMPLE_ROWS, PointSchema, ReadOptions, lay_out
from ringfence.errors import InputError, InputWarning
from ringfence.formats.atomic import open_output
from ringfence.formats.input_file import InputFile
from ringfence.formats.metadata import retyped
from ringfence.formats.parquet.geoparquet import as_geoarrow
from ringfence.formats.results.result import ResultSchema, Rows
from ringfence.formats.source import LazyBatch, Source

_LACKING = re.compile(r"not (yet )?(supported|implemented|built)|unsupported|encrypt", re.I)


def open_rows(file: InputFile, options: ReadOptions) -> Source:
    """An Arrow file, which knows how many batches it has, or a stream."""
    with damage_named():
        if file.stream.peek().startswith(b"ARROW1"):
            reader = pa.ipc.open_file(file.stack.enter_context(pa.OSFile(bytes(file.on_disk()))))
            count = reader.num_record_batches
            batches = map(reader.get_batch, range(count))
        else:
            reader = pa.ipc.open_stream(file.stream)
            count, batches = None, reader
    return _source(reader.schema, iter(batches), options, count)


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


class ArrowWriter:
    def __init__(self, form: ResultSchema) -> None:
        names = distinct_names(form.schema.names)
        schema = pa.schema(map(pa.Field.with_name, form.schema, names), form.schema.metadata)
        kinds = {at: _uncoded(kind) for at, kind in enumerate(schema.types)}
        schema = retyped(schema, {at: t for at, t in kinds.items() if t != schema.field(at).type})
        if form.geometry is not None:
            schema = as_geoarrow(schema, form.geometry, form.crs)
        self._form, self._schema = form, schema
        self.row_bytes = form.lookup_row_bytes()

    def encode(self, rows: Rows) -> pa.Table:
        columns = [
            flat_cells(column, pa.binary()) if at == self._form.geometry else _decoded(column)
            for at, column in enumerate(self._form.table(rows).columns)
        ]
        return pa.Table.from_arrays(columns, schema=self._schema)

    def save(self, encoded: Iterable[pa.Table], path: Path | None) -> list[InputWarning]:
        with open_output(path) as file, pa.ipc.new_file(file, self._schema) as writer:
            for table in encoded:
                writer.write_table(table)
        return []


def _decoded(column: Column) -> Column:
    is_category = pa.types.is_dictionary(column.type) and holds_text(column.type)
    return flat_cells(column, pa.string()) if is_category else column


def _uncoded(kind: pa.DataType) -> pa.DataType:
    """A file has one dictionary for a column, and each batch comes with its own."""
    if pa.types.is_dictionary(kind):
        return pa.string() if holds_text(kind) else kind.value_type
    if "dictionary<" not in str(kind):
        return kind
    if pa.types.is_struct(kind):
        return pa.struct(field.with_type(_uncoded(field.type)) for field in kind)
    if pa.types.is_map(kind):
        return pa.map_(_uncoded(kind.key_type), _uncoded(kind.item_type))
    return pa.large_list(_uncoded(kind.value_type))
