"""Batches that wait, on disk if there are many, until the last one has been seen."""

import mmap
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Generic, NamedTuple, TypeVar, cast

import pyarrow as pa

T = TypeVar("T")

_ALIGNMENT = 64  # Arrow's, so that mapped columns are used where they lie.


class _Record(NamedTuple):
    start: int
    size: int
    is_table: bool


class Spool(Generic[T]):
    """A list of Arrow tables, or of anything that can be pickled, to be read any number of times.

    The first `memory` bytes of items stay in memory. The rest go to a nameless file in `folder`,
    which lasts as long as the spool. A pickled spool takes all its items with it.
    """

    def __init__(
        self, items: Iterable[T] = (), *, memory: int = 2**22, folder: Path | None = None
    ) -> None:
        self._room, self._folder = memory, folder
        self._in_memory: list[T] = []
        self._records: list[_Record] = []
        self._file: IO[bytes] | None = None
        for item in items:
            self.append(item)

    def append(self, item: T) -> None:
        if self._file is None:
            self._room -= _size_of(item)
            if self._room >= 0:
                self._in_memory.append(item)
                return
            # Unbuffered, a full disk is reported here and not when the file is collected.
            self._file = tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        data = memoryview(_serialised(item))
        end = self._file.seek(0, 2)
        start = self._file.seek(end + -end % _ALIGNMENT)
        self._records.append(_Record(start, len(data), isinstance(item, pa.Table)))
        while len(data):
            data = data[self._file.write(data) :]

    def __len__(self) -> int:
        return len(self._in_memory) + len(self._records)

    def __iter__(self) -> Iterator[T]:
        """The items, with one at a time in memory."""
        yield from self._in_memory
        for start, size, is_table in self._records:
            assert self._file is not None
            self._file.seek(start)
            yield cast(T, _restored(memoryview(self._file.read(size)), is_table))

    def mapped(self) -> list[T]:
        """All the items at once. Tables on disk are mapped and not read, and outlive the spool."""
        if self._file is None:
            return list(self._in_memory)
        data = memoryview(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ))
        on_disk = [_restored(data[at : at + size], kind) for at, size, kind in self._records]
        return self._in_memory + cast(list[T], on_disk)

    def __reduce__(self) -> tuple[type["Spool[T]"], tuple[list[T]]]:
        return Spool, (list(self),)


def folder_beside(output: Path | None) -> Path | None:
    """A writer's scratch files go beside its draft, since the temporary folder may be memory."""
    return None if output is None or output.exists() else output.parent  # A pipe exists already.


def spool_beside(output: Path | None, tables: Iterable[pa.Table]) -> Spool[pa.Table]:
    return Spool(tables, folder=folder_beside(output))


def _size_of(item: object) -> int:
    if isinstance(item, pa.Table):
        return item.get_total_buffer_size()
    arrays: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(item, pickle.HIGHEST_PROTOCOL, buffer_callback=arrays.append)
    return len(rest) + sum(memoryview(array).nbytes for array in arrays)


def _serialised(item: object) -> bytes | pa.Buffer:
    """A pickled slice of a table would take the whole table's buffers with it."""
    if not isinstance(item, pa.Table):
        return pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, item.schema) as stream:
        stream.write_table(item)
    return sink.getvalue()


def _restored(data: memoryview, is_table: bool) -> object:
    return pa.ipc.open_stream(pa.py_buffer(data)).read_all() if is_table else pickle.loads(data)
