"""Thrift's compact protocol, in which a Parquet file's footer is written.

A struct is read as a dict by field number. Integers of 32 and 64 bits, structs and lists of structs
are decoded, and any other value stays as its bytes. Maps and sets, which Parquet does not use, are
refused. Apache's own package takes three times as long without generated classes, and with them it
drops the fields that they do not know, such as a newer logical type.
"""

from typing import Any, NamedTuple

Struct = dict[int, Any]

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST = range(1, 10)
_STRUCT = 12
_FIXED_SIZES = {_TRUE: 0, _FALSE: 0, _BYTE: 1, _DOUBLE: 8}  # A boolean field is all in its header.


class Int32(int):
    """Any other `int` is written with 64 bits."""


class Undecoded(NamedTuple):
    kind: int
    data: bytes


_KINDS = {Int32: _I32, int: _I64, list: _LIST, dict: _STRUCT}


def decode(data: bytes) -> Struct:
    """Raises LookupError if the data is no struct.

    >>> decode(encode({1: [{2: -5}], 40: Int32(7)}))
    {1: [{2: -5}], 40: 7}
    """
    return _read_struct(data, 0)[0]


def encode(struct: Struct) -> bytes:
    out = bytearray()
    _write_struct(struct, out)
    return bytes(out)


def encoded_list(structs: list[bytes]) -> Undecoded:
    """A list of structs that are already encoded, and so take far less memory."""
    out = bytearray([min(len(structs), 15) << 4 | _STRUCT])
    if len(structs) >= 15:
        _write_varint(len(structs), out)
    return Undecoded(_LIST, b"".join([out, *structs]))


def _read_struct(data: bytes, at: int) -> tuple[Struct, int]:
    struct: Struct = {}
    number = 0
    while header := data[at]:
        number, at = number + (header >> 4), at + 1
        if header < 16:  # The field's number is too far from the last to fit in the header.
            number, at = _read_integer(data, at)
        struct[number], at = _read_value(data, at, header & 15)
    return struct, at + 1


def _read_value(data: bytes, start: int, kind: int) -> tuple[object, int]:
    if kind in (_I64, _I32):
        value, at = _read_integer(data, start)
        return (value if kind == _I64 else Int32(value)), at
    if kind == _STRUCT:
        return _read_struct(data, start)
    if kind == _LIST:
        count, item_kind, at = data[start] >> 4, max(data[start] & 15, _BYTE), start + 1
        if count == 15:
            count, at = _read_varint(data, at)
        items = []
        for _ in range(count):
            item, at = _read_value(data, at, item_kind)
            items.append(item)
        if item_kind == _STRUCT:
            return items, at
    elif kind == _BINARY:
        at = sum(_read_varint(data, start))
    elif kind == _I16:
        at = _read_varint(data, start)[1]
    else:
        at = start + _FIXED_SIZES[kind]
    return Undecoded(kind, data[start:at]), at


def _read_integer(data: bytes, at: int) -> tuple[int, int]:
    """The lowest bit is the sign."""
    value, at = _read_varint(data, at)
    return value >> 1 ^ -(value & 1), at


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while (byte := data[at]) > 127:
        value, shift, at = value | (byte & 127) << shift, shift + 7, at + 1
    return value | byte << shift, at + 1


def _write_struct(struct: Struct, out: bytearray) -> None:
    last = 0
    for number, value in struct.items():
        kind = _KINDS.get(type(value)) or value.kind
        if 0 < number - last < 16:
            out.append(number - last << 4 | kind)
        else:
            out.append(kind)
            _write_integer(number, out)
        last = number
        if isinstance(value, Undecoded):
            out += value.data
        elif isinstance(value, int):
            _write_integer(value, out)
        elif isinstance(value, dict):
            _write_struct(value, out)
        else:
            out += encoded_list(list(map(encode, value))).data
    out.append(0)


def _write_integer(value: int, out: bytearray) -> None:
    _write_varint(value << 1 ^ value >> 63, out)


def _write_varint(value: int, out: bytearray) -> None:
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    out.append(value)
