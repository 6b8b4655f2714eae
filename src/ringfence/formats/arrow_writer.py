"""Writing Arrow's file format, which is also Feather. A geometry is GeoArrow's WKB."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from ringfence.cells.geometry.wkb import plain_wkb
from ringfence.cells.numbers import as_strings, holds_text
from ringfence.cells.to_text import Column
from ringfence.coordinates.column_names import distinct_names
from ringfence.errors import InputWarning
from ringfence.formats.atomic import open_output
from ringfence.formats.results.result import ResultSchema, Rows
from ringfence.formats.results.schemas import declaring, retyped


class ArrowWriter:
    def __init__(self, form: ResultSchema) -> None:
        names = distinct_names(form.schema.names)
        schema = pa.schema(map(pa.Field.with_name, form.schema, names), form.schema.metadata)
        plain = {at: _uncoded(kind) for at, kind in enumerate(schema.types)}
        schema = retyped(schema, {at: t for at, t in plain.items() if t != schema.field(at).type})
        if form.geometry is not None:
            schema = declaring(schema, form.geometry, form.crs, moved=False)
        self._form, self._schema = form, schema
        self.row_bytes = form.lookup_row_bytes()

    def encode(self, rows: Rows) -> pa.Table:
        columns = [
            plain_wkb(column) if at == self._form.geometry else _decoded(column)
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
    return as_strings(column) if is_category else column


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
