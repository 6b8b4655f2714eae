"""Writing a result that is its Parquet input with columns added, without decoding the input.

The result has the input's row groups. Each has the input's column chunks, byte for byte, and then
those of the added columns. Their values, compression, statistics and checksums are so unchanged.
An input that cannot be copied safely, or in bounded memory, is left to `ParquetWriter`.
"""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from operator import call
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ringfence.core.pipeline import in_order
from ringfence.errors import InputError, InputWarning
from ringfence.formats.atomic import open_output
from ringfence.formats.parquet.chunks import ChunkedFile, ChunkWriter, RowGroup
from ringfence.formats.parquet.writer import ParquetWriter
from ringfence.formats.result import Rows, Writer
from ringfence.formats.source import StoredFile

# An added column is encoded a whole row group at a time, so these bound the memory.
_MOST_GROUP_ROWS = 2**22
_MOST_COLUMN_BYTES = 2**26
_TASK_BYTES = 2**23
# Smaller row groups cost more to keep than to merge, in time and in the result's size.
_LEAST_GROUP_ROWS = 2**15
_MOST_FOOTER_BYTES = 2**23  # Decoded, it takes some 20 times as much.

# The result keeps the name of the input's writer. Readers take short cuts for some names, such as
# fastparquet's, that the added columns would break, and early parquet-mr misstated chunks' sizes.
_KNOWN_WRITERS = re.compile(
    r"parquet-cpp|parquet-rs|datafusion|Polars|DuckDB|parquet-mr version (?!1\.[0-7]\.)"
)


class _Input(NamedTuple):
    """Files that are written alike, and the rows in each of their row groups."""

    files: Sequence[StoredFile]
    first: ChunkedFile
    copied: set[int]  # The positions of the columns that are copied.
    sizes: list[int]


def copy_writer(encoder: ParquetWriter, files: Sequence[StoredFile], threads: int) -> Writer | None:
    """See `Writer.copying`. None if these files are not to be copied."""
    form, given = encoder.form, _copyable_input(files)
    if (
        given is None
        or form.with_distinct_names().names != form.schema.names
        or max(given.sizes, default=0) > _MOST_GROUP_ROWS
        or max(given.sizes, default=0) * encoder.cell_bytes > _MOST_COLUMN_BYTES
        or sum(given.sizes) < _LEAST_GROUP_ROWS * (len(given.sizes) - len(files))
    ):
        return None
    return _CopyWriter(encoder, given, threads)


def _copyable_input(files: Sequence[StoredFile]) -> _Input | None:
    given = None
    for stored in files:
        with pa.OSFile(bytes(stored.path)) as file:
            if (opened := _open_if_copyable(file)) is None:
                return None
        leaves, chunked = opened
        if given is None:
            # INT96 times become ordinary ones, as in any other result.
            times = {leaf.name for leaf in leaves if leaf.physical_type == "INT96"}
            schema = leaves.to_arrow_schema()
            copied = {at for at, name in enumerate(schema.names) if name not in times}
            given = _Input(files, chunked, copied, [])
        elif not (chunked.is_written_like(given.first) and leaves.to_arrow_schema() == schema):
            return None
        given.sizes.extend(group.rows for group in chunked.row_groups())
    return given


def _open_if_copyable(file: pa.NativeFile) -> tuple[pq.ParquetSchema, ChunkedFile] | None:
    """None also for a damaged file, of which the reader will tell when it gets there."""
    with contextlib.suppress(pa.ArrowException, OSError, LookupError):
        metadata = pq.read_metadata(file)
        if (
            metadata.serialized_size <= _MOST_FOOTER_BYTES
            and _KNOWN_WRITERS.match(metadata.created_by)
            and all(c.path == c.name for c in metadata.schema if c.physical_type == "INT96")
            and (chunked := ChunkedFile(file)).is_self_contained()
        ):
            return metadata.schema, chunked
    return None


class _CopyWriter(Writer):
    """Columns that are not copied come from the rows: the added ones, and `columns_read`."""

    def __init__(self, encoder: ParquetWriter, given: _Input, threads: int) -> None:
        super().__init__(form := encoder.form)
        self._encoder, self._input, self._threads = encoder, given, threads
        self._encoded = [at for at in range(len(form.schema)) if at not in given.copied]
        self.columns_read = [n for at, n in enumerate(form.own.names) if at not in given.copied]
        self.row_bytes = 0

    def encode(self, rows: Rows) -> pa.Table:
        """The rows in a small form, in which to wait for the rest of their row group."""
        unused = pa.nulls(len(rows.keys))
        own = [unused if at in self._input.copied else cells for at, cells in enumerate(rows.own)]
        columns = [*own, pa.array(rows.keys.astype(np.int32)), *rows.measures]
        return pa.table(columns, [""] * len(columns))

    def save(self, encoded: Iterable[pa.Table], path: Path | None) -> list[InputWarning]:
        files, first, copied, _ = self._input
        tasks = in_order(call, self._tasks(iter(encoded)), self._threads)
        with open_output(path) as file, contextlib.closing(tasks):
            writer, positions = ChunkWriter(file), range(len(self.form.schema))
            added = (chunks for _, outcome in tasks for chunks in outcome().columns)
            for rows, own in _row_groups(files):
                columns = (own[at] if at in copied else next(added) for at in positions)
                writer.add_row_group(rows, chain.from_iterable(columns))
            next(added, None)  # The job does not end until it is asked for more.
            _check_unchanged(files)
            empty = self._encoder.without_rows(writer.rows)
            writer.finish(empty.footer_with(first, copied, self.form.geometry))
        return []

    def _tasks(self, tables: Iterator[pa.Table]) -> Iterator[Callable[[], RowGroup]]:
        """Each encodes a few columns of one row group."""
        own = len(self.form.own)
        for table in _regrouped(tables, self._input.sizes):
            rows = Rows(table.columns[:own], table[own].to_numpy(), table.columns[own + 1 :])
            step = max(_TASK_BYTES // (len(table) * self._encoder.cell_bytes), 1)
            for start in range(0, len(self._encoded), step):
                yield partial(self._encoder.encode_columns, rows, self._encoded[start:][:step])


def _row_groups(files: Iterable[StoredFile]) -> Iterator[RowGroup]:
    for stored in files:
        with pa.OSFile(bytes(stored.path)) as file:
            _check_unchanged([stored])
            yield from ChunkedFile(file).row_groups()


def _check_unchanged(files: Iterable[StoredFile]) -> None:
    """The coordinates and the chunks are read apart, and must be those of the same rows."""
    for stored in files:
        if StoredFile.at(stored.path) != stored:
            raise InputError(f"{stored.path}: it changed while it was being read. Run it again")


def _regrouped(tables: Iterator[pa.Table], sizes: Iterable[int]) -> Iterator[pa.Table]:
    """The same rows, in tables of these sizes."""
    miscounted = InputError("the input does not have the number of rows that its footer states")
    waiting: list[pa.Table] = []
    for size in sizes:
        while sum(map(len, waiting)) < size:
            if (table := next(tables, None)) is None:
                raise miscounted
            waiting.append(table)
        whole = pa.concat_tables(waiting)
        yield whole[:size]
        waiting = [whole[size:]]
    if any(map(len, chain(waiting, tables))):
        raise miscounted
