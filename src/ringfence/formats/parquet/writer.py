"""Writing Parquet, and GeoParquet when the result has a geometry."""

import base64
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ringfence.cells.columns import is_text
from ringfence.cells.take_cells import as_indices, take_cells
from ringfence.coordinates.column_names import distinct_names
from ringfence.errors import InputWarning
from ringfence.formats.atomic import open_output
from ringfence.formats.metadata import true_metadata
from ringfence.formats.parquet.footer import MAGIC, RowGroup, file_end
from ringfence.formats.parquet.geoparquet import as_geoparquet
from ringfence.formats.results.result import ResultSchema, Rows

_MOST_CODED_ZONES = 2**13  # Each row group repeats the whole dictionary.
_SAMPLE_ROWS = 2**13


class ParquetWriter:
    """Each batch is encoded as a file of its own, on any thread, and becomes one row group."""

    def __init__(self, form: ResultSchema) -> None:
        names = distinct_names(form.schema.names)
        fields = [field.with_name(name) for field, name in zip(form.schema, names, strict=True)]
        self._form = form
        self._schema = pa.schema(fields, form.schema.metadata)
        if form.geometry is not None:
            self._schema = as_geoparquet(self._schema, form.geometry, form.crs)
        fields = list(self._schema)
        self._added = names[len(form.own) : len(form.own) + form.lookup.num_columns]
        coded = len(form.lookup) <= _MOST_CODED_ZONES
        self._lookup = [_Field(column, coded=coded) for column in form.lookup.columns]
        uncoded = [at for at, kind in enumerate(form.lookup.schema.types) if not is_text(kind)]
        taken = replace(form, lookup=form.lookup.select(uncoded)) if coded else form
        self.row_bytes = 2 * len(self._lookup) + taken.lookup_row_bytes()
        for at, field in enumerate(self._lookup, len(form.own)):
            fields[at] = fields[at].with_type(field.type)
        self._stored = pa.schema(fields)

    def encode(self, rows: Rows) -> RowGroup | None:
        if not len(rows.keys):
            return None
        indices = as_indices(rows.keys)
        looked_up = [field.take(indices) for field in self._lookup]
        columns = [*rows.own, *looked_up, *rows.measures]
        if (at := self._form.geometry) is not None and hasattr(columns[at].type, "storage_type"):
            columns[at] = columns[at].cast(columns[at].type.storage_type)
        table, file = pa.Table.from_arrays(columns, schema=self._stored), pa.BufferOutputStream()
        own = [name for name in self._stored.names if name not in self._added]
        with pq.ParquetWriter(
            file,
            self._stored,
            use_dictionary=self._added + [name for name in own if _repeats(table[name])],
            write_statistics=own + self._added[:1],
            write_page_index=False,
            store_schema=False,
        ) as writer:
            writer.write_table(table, row_group_size=len(table))
        return RowGroup(file.getvalue(), len(table))

    def save(self, encoded: Iterable[RowGroup | None], path: Path | None) -> list[InputWarning]:
        groups: list[bytes] = []
        with open_output(path) as file:
            rows, offset = 0, file.write(MAGIC)
            for group in filter(None, encoded):
                groups.append(group.described(offset, len(groups)))
                rows, offset = rows + group.rows, offset + file.write(group.pages)
            file.write(file_end(self._without_rows(rows), groups, rows))
        return []

    def _without_rows(self, rows: int) -> pa.Buffer:
        """A file with the schema and metadata for so many rows."""
        file = pa.BufferOutputStream()
        with pq.ParquetWriter(file, self._stored, store_schema=False) as writer:
            # Readers take the types from here, so they see strings and not our dictionaries.
            schema = self._schema.with_metadata(true_metadata(self._schema, rows))
            types = {b"ARROW:schema": base64.b64encode(schema.serialize())}
            writer.add_key_value_metadata((schema.metadata or {}) | types)
        return file.getvalue()


class _Field:
    """One field of the zones. If `coded`, text is given as codes, which Parquet stores unread."""

    def __init__(self, column: pa.ChunkedArray, *, coded: bool) -> None:
        self._cells, self._dictionary, self.type = column.combine_chunks(), None, column.type
        if coded and is_text(column.type):
            encoded = self._cells.dictionary_encode()
            self._cells, self._dictionary = encoded.indices.cast(pa.int16()), encoded.dictionary
            self.type = pa.dictionary(pa.int16(), column.type)

    def take(self, indices: pa.Array) -> pa.Array:
        cells = take_cells(self._cells, indices)
        if self._dictionary is None:
            return cells
        return pa.DictionaryArray.from_arrays(cells, self._dictionary, safe=False)


def _repeats(column: pa.ChunkedArray) -> bool:
    """Whether a dictionary would pay. Trying one on coordinates doubles the time of a write."""
    sample = column[:_SAMPLE_ROWS]
    try:
        return 2 * len(pc.unique(sample)) <= len(sample)
    except pa.ArrowNotImplementedError:
        return False
