"""A Shapefile's table. GDAL's writer keeps 15 decimals, and rewrites the file to widen a field."""

import datetime
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import Column, value_type
from ringfence.cells.text_buffers import bytes_of, joined
from ringfence.cells.to_text import to_text
from ringfence.errors import InputWarning, counted

MOST_FIELDS = 255
_NAME_BYTES, _TEXT_BYTES = 10, 254
_INTEGER_WIDTH = 18  # Readers take a wider number for a float.
_FLOAT_WIDTH, _DECIMALS = 24, 15  # As GDAL declares them. The text has the digits that it needs.
_BYTES_AT_ONCE = 2**24
_HALF_A_CHARACTER = rb"([\xC0-\xFF]|[\xE0-\xFF][\x80-\xBF]|[\xF0-\xFF][\x80-\xBF]{2})$"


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


class DbfTable:
    """`measure` every row, and then `write` them."""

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
