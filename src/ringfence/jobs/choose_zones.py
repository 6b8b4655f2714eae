"""`where`: which zones a job uses."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.names import find_column
from ringfence.cells.numbers import MARKS, to_floats
from ringfence.cells.to_text import to_text
from ringfence.core.arrays import BoolArray
from ringfence.errors import InputError, Option
from ringfence.jobs.group_keys import tidy_labels
from ringfence.jobs.options import Where, conditions_of, split_names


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
