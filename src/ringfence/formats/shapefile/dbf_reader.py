"""What GDAL does not tell of a dBASE table: its deleted rows, language byte and raw text."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfence.errors import InputError

_CHUNK_BYTES = 2**20

# The language bytes of each code page, as dBASE, FoxPro and Esri assign them.
_LANGUAGE_BYTES = {
    "cp437": "01 09 0b 0d 0f 11 15 18 19 1b",
    "cp737": "6a 86",
    "cp850": "02 0a 0e 10 12 14 16 1a 1d 25 37",
    "cp852": "1f 22 23 40 64 87",
    "cp857": "6b 88",
    "cp860": "24",
    "cp861": "67",
    "cp863": "1c 6c",
    "cp865": "08 17 66",
    "cp866": "26 65",
    "cp874": "50 7c",
    "cp932": "13 7b",
    "cp949": "4e 79",
    "cp950": "4f 78",
    "cp1250": "c8",
    "cp1251": "c9",
    "cp1252": "03 58 59",
    "cp1253": "cb",
    "cp1254": "ca",
    "cp1255": "7d",
    "cp1256": "7e",
    "cp1257": "cc",
    "gb18030": "4d 7a",
    "mac-cyrillic": "96",
    "mac-greek": "98",
    "mac-latin2": "97",
    "mac-roman": "04",
}
CODE_PAGES = {byte: page for page, own in _LANGUAGE_BYTES.items() for byte in bytes.fromhex(own)}
#: "The system's code page", which many programs write whatever the text.
ANSI = 0x57


class Dbf(NamedTuple):
    path: Path
    rows: int
    header_bytes: int
    row_bytes: int
    language: int  # The "language driver" byte, which stands for a code page.

    @classmethod
    def open(cls, path: Path) -> "Dbf":
        with path.open("rb") as file:
            table = cls(path, *struct.unpack("<4xIHH17xB", file.read(30).ljust(30, b"\xff")))
        if path.stat().st_size < table.header_bytes + table.rows * table.row_bytes:
            raise InputError(f"its {path.suffix} file is cut off")
        return table

    def deleted(self) -> NDArray[np.bool_]:
        """Which rows an editor has marked as deleted, and left in place."""
        marks = [rows[:, 0] == ord("*") for rows in self._chunks()]
        return np.concatenate([np.zeros(0, bool), *marks])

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
