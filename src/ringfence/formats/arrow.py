"""Arrow files and streams, and Feather. Columns keep their types, and a geometry is WKB."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from ringfence.cells.columns import Column, flat_cells, holds_text, register_periods
from ringfence.coordinates.resolve import SAMPLE_ROWS, ReadOptions, lay_out_typed
from ringfence.errors import InputWarning
from ringfence.formats.atomic import open_output
from ringfence.formats.input_file import InputFile, refusing
from ringfence.formats.metadata import as_geoarrow, retyped
from ringfence.formats.result import ResultSchema, Rows, Writer
from ringfence.formats.source import Source, batches_of


def open_rows(file: InputFile, options: ReadOptions) -> Source:
    """An Arrow file, which knows how many batches it has, or a stream."""
    register_periods()
    with damage_named():
        if file.stream.peek().startswith(b"ARROW1"):
            reader = pa.ipc.open_file(file.stack.enter_context(pa.OSFile(bytes(file.on_disk()))))
            count = reader.num_record_batches
            batches = map(reader.get_batch, range(count))
        else:
            reader = pa.ipc.open_stream(file.stream)
            count, batches = 0, reader
    tables = _validated(batches)
    head = [reader.schema.empty_table()]
    while sum(map(len, head)) < SAMPLE_ROWS and (table := next(tables, None)) is not None:
        head.append(table)
    layout = lay_out_typed(pa.concat_tables(head)[:SAMPLE_ROWS], options)
    total = count * sum(map(len, head[:2]))
    every = itertools.chain(iter(head), tables)
    return Source(layout, lambda most, _keep: batches_of(layout, every, most, total), rows=total)


def damage_named() -> contextlib.AbstractContextManager[None]:
    """Name what Arrow raises while it reads a file that starts as one of its own."""
    cause = "it is cut off or damaged, or uses a feature that Arrow does not read"
    return refusing((pa.ArrowException, OSError), cause)


def _validated(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    with damage_named():
        for batch in batches:
            batch.validate(full=True)  # The format has offsets, and Arrow trusts them.
            yield pa.Table.from_batches([batch])


class ArrowWriter(Writer):
    def __init__(self, form: ResultSchema) -> None:
        super().__init__(form)
        schema = form.with_distinct_names()
        kinds = {at: _uncoded(kind) for at, kind in enumerate(schema.types)}
        schema = retyped(schema, {at: t for at, t in kinds.items() if t != schema.field(at).type})
        if form.geometry is not None:
            schema = as_geoarrow(schema, form.geometry, form.crs)
        self._schema = schema

    def encode(self, rows: Rows) -> pa.Table:
        columns = [
            flat_cells(column, pa.binary()) if at == self.form.geometry else _decoded(column)
            for at, column in enumerate(self.form.table(rows).columns)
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
