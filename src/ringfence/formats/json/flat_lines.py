"""JSON Lines of flat records, parsed by Arrow with no Python object for a row.

Arrow is told each column's type, since it would take text for timestamps and round large integers.
A file that strays from those types is left to the general reader, which gives the same table.
"""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.core.arrays import EXACT_INTEGERS

_BLOCK = 2**22


class FlatLines:
    """A file's batches, which wait in `spool` until the last has been found to fit."""

    has_geometry = False

    def __init__(self, spool: IO[bytes]) -> None:
        self.rows = 0
        self.crs_names: set[str] = set()
        self._spool, self._batches = spool, 0

    def read(self, path: Path, schema: pa.Schema) -> bool:
        """Whether every line of a UTF-8 file is a record of these columns."""
        with path.open("rb") as file:
            while block := file.read(_BLOCK) + file.readline(_BLOCK):
                if (table := _parse(block, schema)) is None:
                    return False
                pickle.dump(table, self._spool, pickle.HIGHEST_PROTOCOL)
                self.rows, self._batches = self.rows + len(table), self._batches + 1
        return True

    def tables(self) -> Iterator[pa.Table]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in range(self._batches))


def _parse(block: bytes, schema: pa.Schema) -> pa.Table | None:
    import pyarrow.json

    if not block.lstrip().startswith(b"{"):  # A first line that is null crashes Arrow 21.
        return None
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(block),
            pyarrow.json.ReadOptions(use_threads=False, block_size=2 * _BLOCK),
            pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except pa.ArrowException:
        return None
    floats = (column for column in table.columns if column.type == pa.float64())
    may_be_rounded = any((pc.max(pc.abs(each)).as_py() or 0) >= EXACT_INTEGERS for each in floats)
    return None if may_be_rounded else table
