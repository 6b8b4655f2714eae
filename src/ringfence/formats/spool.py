"""Rows kept on disk, for the writers that must see the last row before they write the first."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa


def write_spool(file: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    with pa.ipc.new_stream(file, schema) as stream:
        for table in tables:
            stream.write_table(table)


class Spool:
    """The tables of `write_spool`, as often as they are wanted."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def __iter__(self) -> Iterator[pa.Table]:
        self._file.seek(0)
        return (pa.table(batch) for batch in pa.ipc.open_stream(self._file) if len(batch))


@contextlib.contextmanager
def spooled(schema: pa.Schema, tables: Iterable[pa.Table], output: Path | None) -> Iterator[Spool]:
    """It is beside the output's draft if there is one, since the temporary folder may be memory."""
    folder = output.parent if output and not output.exists() else None
    with tempfile.TemporaryFile(dir=folder) as file:
        write_spool(file, schema, tables)
        yield Spool(file)
