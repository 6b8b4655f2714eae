"""Writing Parquet and GeoParquet."""

import base64
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ringfence.cells.columns import Column, is_text
from ringfence.cells.row_sizes import row_bytes
from ringfence.cells.take_cells import as_indices, take_cells
from ringfence.errors import InputWarning
from ringfence.formats.atomic import open_output
from ringfence.formats.metadata import as_geoparquet, true_metadata
from ringfence.formats.parquet.chunks import ChunkedFile, ChunkWriter, RowGroup
from ringfence.formats.result import ResultSchema, Rows, Writer
from ringfence.formats.source import StoredFile

_MOST_CODED_ZONES = 2**13  # Each row group repeats the whole dictionary.
_REPEATS_SAMPLE_ROWS = 2**13
_LEVELS = {"GZIP": 3, "BROTLI": 3}  # Arrow's are 9 and 8, which take many times as long.


class ParquetWriter(Writer):
    """Each batch is encoded as a file of its own, on any thread, and becomes one row group.

    Arrow's writer encodes a file on one thread, and has no call that appends an encoded row group.
    """

    def __init__(self, form: ResultSchema, compression: str | None = None) -> None:
        super().__init__(form)
        self._compression = compression or "SNAPPY"
        self._schema = form.with_distinct_names()
        if form.geometry is not None:
            self._schema = as_geoparquet(self._schema, form.geometry, form.crs)
        coded = len(form.lookup) <= _MOST_CODED_ZONES
        self._lookup = {
            at: _ZoneField(column, coded=coded)
            for at, column in enumerate(form.lookup.columns, len(form.own))
        }
        self._fields = [
            field.with_type(self._lookup[at].type) if at in self._lookup else field
            for at, field in enumerate(self._schema)
        ]
        sizes = [field.cell_bytes for field in self._lookup.values()]
        self.row_bytes = sum(sizes)
        #: The most that an added cell takes before it is encoded.
        self.cell_bytes = max([8, *sizes])

    def copying(self, files: Sequence[StoredFile], threads: int) -> Writer:
        from ringfence.formats.parquet.copy_writer import copy_writer  # It imports this module.

        return copy_writer(self, files, threads) or self

    def encode(self, rows: Rows) -> RowGroup | None:
        return self.encode_columns(rows, range(len(self._fields))) if len(rows.keys) else None

    def encode_columns(self, rows: Rows, positions: Sequence[int]) -> RowGroup:
        """Only the result's columns at these positions."""
        indices = as_indices(rows.keys)
        given = dict(enumerate(rows.own))
        given |= enumerate(rows.measures, len(rows.own) + len(self._lookup))
        columns: list[Column] = []
        with_dictionary, with_statistics = [], []
        for at in positions:
            column = self._lookup[at].take(indices) if at in self._lookup else given[at]
            if at == self.form.geometry and hasattr(column.type, "storage_type"):
                column = column.cast(column.type.storage_type)
            columns.append(column)
            if at in self._lookup or _repeats(column):
                with_dictionary.append(self._fields[at].name)
            if at not in self._lookup or at == len(rows.own):  # Of a zone's, only its number.
                with_statistics.append(self._fields[at].name)
        schema, file = pa.schema(self._fields[at] for at in positions), pa.BufferOutputStream()
        pq.write_table(
            pa.Table.from_arrays(columns, schema=schema),
            file,
            row_group_size=len(indices),
            compression=self._compression,
            compression_level=_LEVELS.get(self._compression),
            use_dictionary=with_dictionary,
            write_statistics=with_statistics,
            write_page_index=False,
            store_schema=False,
        )
        (group,) = ChunkedFile(pa.BufferReader(file.getvalue())).row_groups()
        return group

    def save(self, encoded: Iterable[RowGroup | None], path: Path | None) -> list[InputWarning]:
        with open_output(path) as file:
            writer = ChunkWriter(file)
            for rows, columns in filter(None, encoded):
                writer.add_row_group(rows, chain.from_iterable(columns))
            writer.finish(self.without_rows(writer.rows).footer)
        return []

    def without_rows(self, rows: int) -> ChunkedFile:
        """A file with the schema and metadata for so many rows."""
        file = pa.BufferOutputStream()
        with pq.ParquetWriter(file, pa.schema(self._fields), store_schema=False) as writer:
            # Readers take the types from here, so they see strings and not our dictionaries.
            schema = self._schema.with_metadata(true_metadata(self._schema, rows))
            types = {b"ARROW:schema": base64.b64encode(schema.serialize())}
            writer.add_key_value_metadata((schema.metadata or {}) | types)
        return ChunkedFile(pa.BufferReader(file.getvalue()))


class _ZoneField:
    """One field of the zones. If `coded`, text is given as codes, which Parquet stores unread."""

    def __init__(self, column: pa.ChunkedArray, *, coded: bool) -> None:
        self._cells, self._dictionary, self.type = column.combine_chunks(), None, column.type
        if coded and is_text(column.type):
            encoded = self._cells.dictionary_encode()
            self._cells, self._dictionary = encoded.indices.cast(pa.int16()), encoded.dictionary
            self.type = pa.dictionary(pa.int16(), column.type)
        self.cell_bytes = int(row_bytes(pa.table([self._cells], ["cell"])).max(initial=1))

    def take(self, indices: pa.Array) -> pa.Array:
        cells = take_cells(self._cells, indices)
        if self._dictionary is None:
            return cells
        return pa.DictionaryArray.from_arrays(cells, self._dictionary, safe=False)


def _repeats(column: Column) -> bool:
    """Whether a dictionary would pay. Trying one on coordinates doubles the time of a write."""
    sample = column[:_REPEATS_SAMPLE_ROWS]
    try:
        return 2 * len(pc.unique(sample)) <= len(sample)
    except pa.ArrowNotImplementedError:
        return False
