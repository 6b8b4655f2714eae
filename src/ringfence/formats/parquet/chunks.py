"""Making one Parquet file of the column chunks of others, without decoding them.

A chunk's pages hold no positions, so they can be moved as bytes, and only the footer is written
anew. Page indexes and Bloom filters lie outside the chunks, and are left behind. Arrow has no call
for any of this. The fields' numbers are those of the format's parquet.thrift.
"""

import itertools
from collections.abc import Iterable
from typing import IO, NamedTuple

import pyarrow as pa

from ringfence.formats.parquet import thrift
from ringfence.formats.parquet.thrift import Struct

_MAGIC = b"PAR1"
_COPY_BYTES = 2**20

# Fields of FileMetaData, SchemaElement, RowGroup, ColumnChunk and ColumnMetaData, a line for each.
_SCHEMA, _FILE_ROWS, _ROW_GROUPS, _CREATED_BY, _COLUMN_ORDERS, _ENCRYPTION = 2, 3, 4, 6, 7, 8
_CHILDREN, _LOGICAL_TYPE = 5, 10
_COLUMNS, _GROUP_SIZE, _GROUP_ROWS, _GROUP_START, _GROUP_STORED_SIZE = 1, 2, 3, 5, 6
_OTHER_FILE, _UNUSED_OFFSET, _METADATA = 1, 2, 3
_SIZE, _STORED_SIZE, _DATA_START, _DICTIONARY_START = 6, 7, 9, 11

# The fields of ColumnMetaData that hold wherever the chunk is: types, counts and statistics.
_MOVABLE = {*range(1, 9), 12, 13, 16}


class Chunk(NamedTuple):
    """The pages of one leaf column in one row group."""

    file: pa.NativeFile
    metadata: Struct

    @property
    def start(self) -> int:
        """Some writers give an offset of zero for none."""
        return min(filter(None, map(self.metadata.get, (_DICTIONARY_START, _DATA_START))))

    @property
    def stop(self) -> int:
        return self.start + self.metadata[_STORED_SIZE]

    def moved_to(self, start: int) -> Struct:
        """Its metadata in a file where it starts there."""
        moved = {number: value for number, value in self.metadata.items() if number in _MOVABLE}
        for number in (_DATA_START, _DICTIONARY_START):
            if offset := self.metadata.get(number):
                moved[number] = offset - self.start + start
        return dict(sorted(moved.items()))


class Column(NamedTuple):
    """A column of the table: its elements of the schema, and the numbers of its leaves."""

    elements: list[Struct]
    leaves: slice


class RowGroup(NamedTuple):
    rows: int
    columns: list[list[Chunk]]


class ChunkedFile:
    """A Parquet file that Arrow has opened, and so has a well-formed footer."""

    def __init__(self, file: pa.NativeFile) -> None:
        size = int.from_bytes(file.read_at(4, file.size() - 8), "little")
        self._file, self._footer_start = file, file.size() - 8 - size
        self.footer = thrift.decode(file.read_at(size, self._footer_start))
        self.columns = _columns_of(self.footer[_SCHEMA])

    def row_groups(self) -> list[RowGroup]:
        """Those that have rows."""
        groups = []
        for group in self.footer[_ROW_GROUPS]:
            chunks = [Chunk(self._file, chunk[_METADATA]) for chunk in group[_COLUMNS]]
            groups.append(RowGroup(group[_GROUP_ROWS], [chunks[c.leaves] for c in self.columns]))
        return [group for group in groups if group.rows]

    def is_self_contained(self) -> bool:
        """Whether every chunk lies within it, unencrypted."""
        groups = [group[_COLUMNS] for group in self.footer[_ROW_GROUPS] if group[_GROUP_ROWS]]
        if _ENCRYPTION in self.footer or any(
            len(chunks) != self.columns[-1].leaves.stop for chunks in groups
        ):
            return False
        for entry in itertools.chain.from_iterable(groups):
            chunk = Chunk(self._file, entry.get(_METADATA, {}))
            if _OTHER_FILE in entry or not chunk.metadata.get(_DATA_START):
                return False
            if not len(_MAGIC) <= chunk.start < chunk.stop <= self._footer_start:
                return False
        return True

    def is_written_like(self, other: "ChunkedFile") -> bool:
        """Whether one footer can describe the chunks of both."""
        fields = _SCHEMA, _CREATED_BY, _COLUMN_ORDERS
        return all(self.footer.get(field) == other.footer.get(field) for field in fields)

    def footer_with(self, other: "ChunkedFile", copied: set[int], geometry: int | None) -> Struct:
        """Its footer, for a file whose `copied` columns have the chunks of the other.

        The writer's name is the other's, since readers work round old faults by it. The `geometry`
        column loses its logical type, whose CRS an option may have overruled.
        """
        root, elements, orders = self.footer[_SCHEMA][0], [], []
        for at in range(len(self.columns)):
            file = other if at in copied else self
            own = [dict(element) for element in file.columns[at].elements]
            if at == geometry:
                own[0].pop(_LOGICAL_TYPE, None)
            elements += own
            orders += file.footer.get(_COLUMN_ORDERS, [])[file.columns[at].leaves]
        footer = self.footer | {
            _SCHEMA: [root, *elements],
            _CREATED_BY: other.footer[_CREATED_BY],
            _COLUMN_ORDERS: orders,
        }
        if not other.footer.get(_COLUMN_ORDERS):
            del footer[_COLUMN_ORDERS]  # A file has one for every leaf, or none.
        return footer


def _columns_of(schema: list[Struct]) -> list[Column]:
    """The schema is a tree, listed depth first from its root."""
    columns, at, leaves = [], 1, 0
    while at < len(schema):
        first, first_leaf, awaited = at, leaves, 1
        while awaited:
            children = schema[at].get(_CHILDREN, 0)
            at, leaves, awaited = at + 1, leaves + (children == 0), awaited + children - 1
        columns.append(Column(schema[first:at], slice(first_leaf, leaves)))
    return columns


class ChunkWriter:
    """Writes a file front to back, so it may be a pipe."""

    def __init__(self, file: IO[bytes]) -> None:
        self.rows = 0
        self._file, self._size = file, file.write(_MAGIC)
        self._groups: list[bytes] = []

    def add_row_group(self, rows: int, chunks: Iterable[Chunk]) -> None:
        start, entries, size = self._size, [], 0
        for chunk in chunks:
            entries.append({_UNUSED_OFFSET: 0, _METADATA: chunk.moved_to(self._size)})
            size += chunk.metadata[_SIZE]
            self._copy(chunk)
        group = {
            _COLUMNS: entries,
            _GROUP_SIZE: size,
            _GROUP_ROWS: rows,
            _GROUP_START: start,
            _GROUP_STORED_SIZE: self._size - start,
        }
        self._groups.append(thrift.encode(group))
        self.rows += rows

    def finish(self, footer: Struct) -> None:
        """End the file with this footer, which is that of a file without rows."""
        groups = thrift.encoded_list(self._groups)
        data = thrift.encode(footer | {_FILE_ROWS: self.rows, _ROW_GROUPS: groups})
        self._file.write(data + len(data).to_bytes(4, "little") + _MAGIC)

    def _copy(self, chunk: Chunk) -> None:
        stop = chunk.stop
        for at in range(chunk.file.seek(chunk.start), stop, _COPY_BYTES):
            self._size += self._file.write(chunk.file.read_buffer(min(stop - at, _COPY_BYTES)))
