"""Joining Parquet files of one schema, so that threads can encode row groups side by side.

Arrow's writer encodes a file on one thread, and has no call that appends an encoded row group.
Pages hold no positions, so only the footer needs mending. It is in Thrift's compact protocol, and
the numbers of its fields are those of parquet.thrift.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pyarrow as pa

MAGIC = b"PAR1"

_BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _STRUCT = 3, 4, 5, 6, 7, 8, 9, 12
_NUM_ROWS, _ROW_GROUPS = 3, 4

# The numbers that change with a row group's place in the file, by the fields that lead to them.
_Fields = Mapping[int, "str | _Fields"]
_COLUMN_METADATA: _Fields = {9: "offset", 10: "offset", 11: "offset"}
_ROW_GROUP: _Fields = {1: {2: "offset", 3: _COLUMN_METADATA}, 5: "offset", 7: "ordinal"}


class _Number(NamedTuple):
    meaning: str
    start: int
    stop: int
    value: int


class RowGroup:
    """The one row group of a Parquet file that has no page index and no Bloom filter."""

    def __init__(self, file: pa.Buffer, rows: int) -> None:
        self.rows = rows
        self.pages, self._footer = _parts(file)
        self._numbers: list[_Number] = []
        fields = _top_fields(self._footer, self._numbers)
        start, self._stop = next(span for number, span in fields if number == _ROW_GROUPS)
        self._start = start + 1  # After the list's length.

    def described(self, offset: int, ordinal: int) -> bytes:
        """Its entry in the footer of a file where its pages start at `offset`."""
        parts, done = [], self._start
        for meaning, start, stop, value in self._numbers:
            # An offset of zero stands for none, and an ordinal has 16 bits.
            moved = (
                value and value + offset - len(MAGIC) if meaning == "offset" else ordinal % 2**15
            )
            parts += [self._footer[done:start], _varint(2 * moved)]
            done = stop
        return b"".join([*parts, self._footer[done : self._stop]])


def file_end(empty_file: pa.Buffer, groups: list[bytes], rows: int) -> bytes:
    """What follows the pages: the footer of a file without rows, with these row groups put in."""
    footer = _parts(empty_file)[1]
    spans = dict(_top_fields(footer, []))
    count = len(groups)
    length = bytes([min(count, 15) << 4 | _STRUCT]) + (_varint(count) if count >= 15 else b"")
    footer = b"".join(
        [
            footer[: spans[_NUM_ROWS][0]],
            _varint(2 * rows),
            footer[spans[_NUM_ROWS][1] : spans[_ROW_GROUPS][0]],
            length,
            *groups,
            footer[spans[_ROW_GROUPS][1] :],
        ]
    )
    return footer + len(footer).to_bytes(4, "little") + MAGIC


def _parts(file: pa.Buffer) -> tuple[pa.Buffer, bytes]:
    """The pages and the footer."""
    start = len(file) - 8 - int.from_bytes(file[-8:-4].to_pybytes(), "little")
    return file[len(MAGIC) : start], file[start:-8].to_pybytes()


def _top_fields(footer: bytes, found: list[_Number]) -> Iterator[tuple[int, tuple[int, int]]]:
    """Each field's number and where its value is, as far as the row groups."""
    at = number = 0
    while number < _ROW_GROUPS:
        number, start = number + (footer[at] >> 4), at + 1
        wanted = _ROW_GROUP if number == _ROW_GROUPS else {}
        at = _skip(footer, start, footer[at] & 15, wanted, found)
        yield number, (start, at)


def _skip(data: bytes, at: int, kind: int, wanted: "str | _Fields", found: list[_Number]) -> int:
    """Where the value at `at` ends. The numbers in it that are `wanted` are added to `found`."""
    if kind in (_I16, _I32, _I64):
        value, stop = _read_varint(data, at)
        if isinstance(wanted, str):
            found.append(_Number(wanted, at, stop, value // 2))
        return stop
    if kind == _STRUCT:
        assert not isinstance(wanted, str)
        number = 0
        while header := data[at]:
            number, at = number + (header >> 4), at + 1
            if header < 16:  # The field's number is too far from the last to fit in the header.
                doubled, at = _read_varint(data, at)
                number = doubled // 2
            if header & 15 >= _BYTE:  # A boolean is all in its header.
                at = _skip(data, at, header & 15, wanted.get(number, {}), found)
        return at + 1
    if kind == _LIST:
        count, kind, at = data[at] >> 4, data[at] & 15, at + 1
        if count == 15:
            count, at = _read_varint(data, at)
        for _ in range(count):
            at = _skip(data, at, max(kind, _BYTE), wanted, found)
        return at
    if kind == _BINARY:
        return sum(_read_varint(data, at))
    return at + {_BYTE: 1, _DOUBLE: 8}[kind]


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while (byte := data[at]) > 127:
        value, shift, at = value | (byte & 127) << shift, shift + 7, at + 1
    return value | byte << shift, at + 1


def _varint(value: int) -> bytes:
    """Thrift doubles a signed number first, to keep the lowest bit for its sign."""
    digits = bytearray()
    while value > 127:
        digits.append(value & 127 | 128)
        value >>= 7
    return bytes([*digits, value])
