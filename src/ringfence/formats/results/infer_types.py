"""Text columns that hold only numbers, as numbers. Every row has a say in the type."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import Column, holds_text
from ringfence.cells.to_text import to_text
from ringfence.formats.metadata import retyped

# No leading zero or plus sign, as in postal codes and telephone numbers, and no code like 12E3.
_NUMBER = r"^-?((0|[1-9]\d*)(\.\d+)?|\.\d+)([eE][+-]\d\d?)?$"
_INTEGER = r"^(0|-?[1-9]\d*)$"
_NOT_SIGNIFICANT = r"^[-0.]+|\.?0*([eE].*)?$|\."
_FLOAT_DIGITS = 17

_INT, _FLOAT = pa.int64(), pa.float64()


def inferred_schema(schema: pa.Schema, tables: Iterable[pa.Table], *, but: int | None) -> pa.Schema:
    """The schema, with numbers for the text columns that all these tables allow, `but` one."""
    texts = [at for at, kind in enumerate(schema.types) if holds_text(kind) and at != but]
    possible, filled = {at: [_INT, _FLOAT] for at in texts}, set()
    for table in tables:
        for at, kinds in possible.items():
            if kinds and len(cells := _cells(table.column(at)).drop_null()):
                filled.add(at)
                possible[at] = [kind for kind in _types_that_hold(cells) if kind in kinds]
        if not any(possible.values()):
            break
    return retyped(schema, {at: possible[at][0] for at in filled if possible[at]})


def with_numbers(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The table in the schema that `inferred_schema` gave."""
    columns = [
        column if column.type == kind else _cells(column).cast(kind)
        for column, kind in zip(table.columns, schema.types, strict=True)
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def _cells(column: Column) -> pa.Array:
    cells = pc.ascii_trim(to_text(column), " ")
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _types_that_hold(cells: pa.Array) -> list[pa.DataType]:
    if not pc.all(pc.match_substring_regex(cells, _NUMBER)).as_py():
        return []
    whole = pc.match_substring_regex(cells, _INTEGER)
    try:
        integers = cells.filter(whole).cast(_INT)
    except pa.ArrowInvalid:
        return []
    kinds = [_INT] if len(integers) == len(cells) else []
    least, most = (end or 0 for end in pc.min_max(integers).as_py().values())
    long = cells.filter(pc.greater(pc.binary_length(cells), _FLOAT_DIGITS))
    digits = pc.binary_length(pc.replace_substring_regex(long, _NOT_SIGNIFICANT, ""))
    exact = max(-least, most) <= 2**53 and (pc.max(digits).as_py() or 0) <= _FLOAT_DIGITS
    return [*kinds, _FLOAT] if exact else kinds
