"""What GDAL does not tell of a dBASE table: its deleted rows, and its text as bytes."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ringfence.errors import InputError

_CHUNK_BYTES = 2**20
_CONTINUATION = 0b10  # The top bits of each byte of a UTF-8 character but its first.


class Dbf(NamedTuple):
    path: Path
    rows: int
    header_bytes: int
    row_bytes: int

    @classmethod
    def open(cls, path: Path) -> "Dbf":
        with path.open("rb") as file:
            table = cls(path, *struct.unpack("<4xIHH", file.read(12).ljust(12, b"\xff")))
        if path.stat().st_size < table.header_bytes + table.rows * table.row_bytes:
            raise InputError(f"its {path.suffix} file is cut off")
        return table

    def deleted(self) -> NDArray[np.bool_]:
        """Which rows an editor has marked as deleted, and left in place."""
        marks = [rows[:, 0] == ord("*") for rows in self._chunks()]
        return np.concatenate([np.zeros(0, bool), *marks])

    def is_ascii(self) -> bool:
        return all(map(bytes.isascii, self.text()))

    def is_utf8(self) -> bool:
        """Whether every name and cell is UTF-8, with no character cut in two."""
        names, ends = self._layout()
        try:
            names.decode()
            for rows in filter(lambda rows: rows.max() > 127, self._chunks()):
                # Arrow checks several times as fast as Python decodes.
                pa.array([rows.tobytes()], pa.binary()).cast(pa.string())
                if (rows[:, ends[ends < self.row_bytes]] >> 6 == _CONTINUATION).any():
                    return False
        except (UnicodeDecodeError, pa.ArrowInvalid):
            return False
        return True

    def text(self) -> Iterator[bytes]:
        """The fields' names, then the rows that are not all ASCII. A line ends each cell."""
        names, ends = self._layout()
        yield names
        for rows in self._chunks():
            if rows.max() > 127:
                wanted = (rows.max(axis=1) > 127) & (rows[:, 0] != ord("*"))
                yield np.insert(rows[wanted], ends, ord("\n"), axis=1).tobytes()

    def _layout(self) -> tuple[bytes, NDArray[np.int64]]:
        """The names of the fields, a line each, and where each ends in a row."""
        with self.path.open("rb") as file:
            header = file.read(self.header_bytes)
        fields = [header[at : at + 32] for at in range(32, len(header) - 31, 32)]
        fields = fields[: next((at for at, f in enumerate(fields) if f[0] == 13), len(fields))]
        ends = np.minimum(1 + np.cumsum([field[16] for field in fields], dtype=int), self.row_bytes)
        return b"".join(field[:11].partition(b"\0")[0] + b"\n" for field in fields), ends

    def _chunks(self) -> Iterator[NDArray[np.uint8]]:
        step = _CHUNK_BYTES // max(self.row_bytes, 1)
        with self.path.open("rb") as file:
            file.seek(self.header_bytes)
            for start in range(0, self.rows if self.row_bytes else 0, step):
                data = file.read(min(step, self.rows - start) * self.row_bytes)
                yield np.frombuffer(data, np.uint8).reshape(-1, self.row_bytes)
