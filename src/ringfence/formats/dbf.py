"""dBASE tables, which hold the fields of a Shapefile or a MapInfo table."""

import datetime
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ringfence.cells.columns import Column, value_type
from ringfence.cells.text_buffers import bytes_of, joined
from ringfence.cells.to_text import to_text
from ringfence.errors import InputError, InputWarning, counted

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
MOST_FIELDS = 255
_NAME_BYTES, _TEXT_BYTES = 10, 254
_INTEGER_WIDTH = 18  # Readers take a wider number for a float.
_FLOAT_WIDTH, _DECIMALS = 24, 15  # As GDAL declares them. The text has the digits that it needs.
_BYTES_AT_ONCE = 2**24
_HALF_A_CHARACTER = rb"([\xC0-\xFF]|[\xE0-\xFF][\x80-\xBF]|[\xF0-\xFF][\x80-\xBF]{2})$"


class Dbf(NamedTuple):
    """What GDAL does not tell of a table: its deleted rows, language byte and raw text."""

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
        """The fields' names, then the columns that are not all ASCII. Each cell is a line."""
        names, ends = self._layout()
        yield names
        for rows in self._chunks():
            is_high = rows.max(axis=0) > 127
            for start, end in pairwise([1, *ends.tolist()]):
                if is_high[start:end].any():
                    cells = rows[rows[:, 0] != ord("*"), start - 1 : end]
                    cells[:, 0] = ord("\n")
                    yield cells.tobytes()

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


def deleted_rows(table: Path | None) -> int:
    return int(Dbf.open(table).deleted().sum()) if table else 0


@dataclass
class _Field:
    name: str
    code: str  # dBASE's: Character, Numeric, Logical or Date.
    decimals: int = 0
    width: int = 1
    cut: int = 0

    @classmethod
    def of(cls, field: pa.Field) -> "_Field":
        kind = value_type(field.type)
        if pa.types.is_floating(kind):
            return cls(field.name, "N", _DECIMALS, _FLOAT_WIDTH)
        if pa.types.is_decimal(kind) or pa.types.is_integer(kind):
            scale = max(getattr(kind, "scale", 0), 0)
            return cls(field.name, "N", scale, scale + 2 if scale else 1)
        if pa.types.is_date(kind):
            return cls(field.name, "D", width=len("2024-12-31"))
        return cls(field.name, "L" if pa.types.is_boolean(kind) else "C")

    @property
    def size(self) -> int:
        return {"L": 1, "D": 8}.get(self.code, self.width)

    def measure(self, column: Column) -> None:
        text = to_text(column)
        lengths = pc.binary_length(text)
        self.width = min(max(self.width, pc.max(lengths).as_py() or 0), _TEXT_BYTES)
        self.cut += pc.greater(lengths, _TEXT_BYTES).true_count
        long = self.code == "N" and not self.decimals and self.width > _INTEGER_WIDTH
        if long or (self.code == "D" and self.width > len("2024-12-31")):
            self.code = "C"

    def cells(self, column: Column) -> pa.Array:
        text = to_text(column)
        if self.code == "N":
            if pa.types.is_floating(column.type):
                text = pc.if_else(pc.is_finite(column), text, None)
            return pc.ascii_lpad(text.fill_null(""), self.size)
        if self.code == "L":
            text = pc.ascii_upper(pc.utf8_slice_codeunits(text, 0, 1)).fill_null("?")
        elif self.code == "D":
            text = pc.replace_substring(text, "-", "").fill_null("0" * self.size)
        elif self.cut:
            heads = pc.binary_slice(text.cast(pa.large_binary()), 0, _TEXT_BYTES)
            text = pc.replace_substring_regex(heads, _HALF_A_CHARACTER, b"").cast(text.type)
        return pc.ascii_rpad(text.fill_null(""), self.size)


class DbfWriter:
    """`measure` every row, and then `write` them.

    GDAL's writer keeps 15 decimals, and rewrites the file to widen a field.
    """

    def __init__(self, schema: pa.Schema) -> None:
        self.rows = 0
        self._fields = [_Field.of(field) for field in schema]
        self._names = short_names(schema.names)

    @property
    def size(self) -> int:
        return self._header_bytes + self.rows * self._row_bytes + 1

    @property
    def _header_bytes(self) -> int:
        return 32 * len(self._fields) + 33

    @property
    def _row_bytes(self) -> int:
        return 1 + sum(field.size for field in self._fields)

    def measure(self, table: pa.Table) -> None:
        self.rows += len(table)
        for field, column in zip(self._fields, table.columns, strict=True):
            field.measure(column)

    def write(self, file: IO[bytes], tables: Iterable[pa.Table]) -> None:
        today = datetime.datetime.now(datetime.UTC)
        sizes = self.rows, self._header_bytes, self._row_bytes
        file.write(struct.pack("<4BI2H20x", 3, today.year - 1900, today.month, today.day, *sizes))
        for name, field in zip(self._names, self._fields, strict=True):
            described = name.encode(), field.code.encode(), field.size, field.decimals
            file.write(struct.pack("<11sc4x2B14x", *described))
        file.write(b"\r")
        for table in tables:
            for batch in table.to_batches(_BYTES_AT_ONCE // self._row_bytes):
                cells = map(_Field.cells, self._fields, batch.columns)
                file.write(bytes_of(joined([" ", *cells], len(batch))).data)
        file.write(b"\x1a")

    def warnings(self) -> list[InputWarning]:
        pairs = zip(self._fields, self._names, strict=True)
        renamed = [f"{field.name!r} is {name!r}" for field, name in pairs if field.name != name]
        cut = [f"{counted(f.cut, 'value')} of {f.name!r}" for f in self._fields if f.cut]
        causes = {
            f"A Shapefile's field names are distinct and at most {_NAME_BYTES} bytes, so": renamed,
            f"A Shapefile's text is at most {_TEXT_BYTES} bytes, which cut short": cut,
        }
        return [InputWarning(f"{why} {', '.join(what)}.") for why, what in causes.items() if what]


def short_names(names: list[str]) -> list[str]:
    """Names that a table can hold. Those that it can hold already are the last to change.

    >>> short_names(["population_2020", "population", "POPULATION", "größenordnung", ""])
    ['populati_2', 'population', 'POPULATI_3', 'größenor', 'column_5']
    """
    wanted = [name.replace("\0", "").strip() or f"column_{at}" for at, name in enumerate(names, 1)]
    whole = {name.lower(): at for at, name in reversed([*enumerate(wanted)])}
    taken = {name for name in whole if len(name.encode()) <= _NAME_BYTES}
    for at, name in enumerate(wanted):
        if len(name.encode()) <= _NAME_BYTES and whole[name.lower()] == at:
            continue
        for ending in ["", *(f"_{copy}" for copy in range(2, len(names) + 2))]:
            stem = name.encode()[: _NAME_BYTES - len(ending)].decode(errors="ignore").rstrip()
            if (stem + ending).lower() not in taken:
                break
        wanted[at] = stem + ending
        taken.add(wanted[at].lower())
    return wanted
