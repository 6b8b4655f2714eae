"""`where` and `fields`: which zones a job uses, and which of their fields."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.names import find_column, matching_columns
from ringfence.cells.numbers import MARKS, to_floats
from ringfence.cells.to_text import to_text
from ringfence.core.arrays import BoolArray
from ringfence.errors import InputError, Option
from ringfence.jobs.group_keys import tidy_labels
from ringfence.jobs.options import Names, Where, ZoneOptions, conditions_of, split_names


def fields_used(options: ZoneOptions, names: list[str]) -> set[int] | None:
    """None for all: circles look to other fields for their units, and a refusal lists them all."""
    if options.fields is None or options.radius is not None or matching_columns(names, "radius"):
        return None
    wanted = [*split_names(options.fields, names), *dict(conditions_of(options.where))]
    found = [matching_columns(names, name) for name in wanted]
    return {at for at, *_ in found} if all(len(each) == 1 for each in found) else None


def zone_fields(attributes: pa.Table | None, zones: int, fields: Names) -> pa.Table:
    """`zone_index` and the chosen fields, one row a zone. None chooses them all."""
    table = pa.table({}) if attributes is None else attributes
    known = table.column_names
    chosen: Sequence[int] = range(len(known))
    if fields is not None:
        wanted = split_names(fields, known)
        chosen = list(dict.fromkeys(find_column(known, name, what="field") for name in wanted))
    columns = [
        column.cast(pa.large_string()) if column.type == pa.string_view() else column
        for column in map(table.column, chosen)
    ]
    names = ["zone_index", *(known[at] for at in chosen)]
    return pa.table([pa.array(np.arange(zones)), *columns], names=names)


def chosen_zones(attributes: pa.Table | None, where: Where) -> BoolArray | None:
    """Which zones have one of the values given for each field. None stands for all."""
    table = pa.table({}) if attributes is None else attributes
    wanted: dict[int, BoolArray] = {}
    for field, values in conditions_of(where):
        at = find_column(table.column_names, field, what="field")
        found = _having(table.column(at), values, table.column_names[at])
        wanted[at] = found | wanted.get(at, False)
    if not wanted:
        return None
    chosen = np.logical_and.reduce(list(wanted.values()))
    if not chosen.any():
        raise InputError("no zone meets every condition of ", Option("where"))
    return chosen


def _having(column: pa.ChunkedArray, given: object, field: str) -> BoolArray:
    cells = tidy_labels(to_text(column)).fill_null("")
    known = cells.unique().to_pylist()
    if isinstance(given, str):
        given = split_names(given, known) or [""]
    values = list(given) if np.iterable(given) and not isinstance(given, Mapping) else [given]
    texts = _as_cells(values, column.type)
    present = set(known)
    what = f"zone with the {field}"
    found = [
        text if text in present else known[find_column(known, text, what=what)] for text in texts
    ]
    return np.asarray(pc.is_in(cells, pa.array(found, cells.type)))


def _as_cells(values: Sequence[object], kind: pa.DataType) -> list[str]:
    """The values as a field of this type is written, so that 7, "7" and "7.0" are one number."""
    texts = pa.array(["" if value is None else str(value) for value in values], pa.large_string())
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        numbers = to_floats(texts, MARKS["."])
        texts = pc.if_else(np.abs(numbers) < 2**53, to_text(pa.array(numbers)), texts)
    return tidy_labels(texts).to_pylist()
