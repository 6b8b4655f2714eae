"""The members of cells that are objects: Arrow's structs, or JSON as text."""

import contextlib
import json
from collections.abc import Collection, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import Column, flat_cells, holds_text
from ringfence.cells.frames import object_text

_MOST_MEMBERS = 256  # Objects whose keys are data, such as ids, would make a column of each.


def holds_objects(column: Column) -> bool:
    if holds_text(column.type):
        return bool(pc.starts_with(flat_cells(column), "{").true_count)
    return bool(pa.types.is_struct(column.type))


def members(column: Column, name: str, wanted: Collection[str] = ()) -> dict[str, Column]:
    """A column for each member at any depth, with null where a cell lacks it.

    Of text, only the `wanted` members are kept, if any are named.

    >>> members(pa.array(['{"at": {"x": 1.5}}', "?"]), "stop")["stop.at.x"].to_pylist()
    ['1.5', None]
    """
    if not holds_text(column.type):
        table = pa.table({name: column})
        while any(map(pa.types.is_struct, table.schema.types)):
            table = table.flatten()
        return dict(zip(table.column_names, table.columns, strict=True))
    found: dict[str, list[str | None]] = {path: [None] * len(column) for path in wanted}
    for row, text in enumerate(column.to_pylist()):
        with contextlib.suppress(ValueError, RecursionError):
            for path, value in _leaves(json.loads(text or "{}"), name):
                if not wanted and path not in found and len(found) < _MOST_MEMBERS:
                    found[path] = [None] * len(column)
                if path in found:
                    found[path][row] = object_text(value)
    return {path: pa.array(cells, pa.string()) for path, cells in found.items()}


def _leaves(value: object, path: str) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _leaves(member, f"{path}.{key}")
    else:
        yield path, value
