"""Number the groups that labels name, in order of first appearance.

Labels are compared as Python compares dictionary keys, or as Arrow compares cells, and missing ones
form one group. Each kind of label is turned into small integers by a library, and one kernel
numbers those. The jobs first make a table's cells comparable: see `jobs.group_keys`.
"""

import itertools
import sys
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ringfence.core.arrays import IntArray, ObjectArray
from ringfence.errors import InputError
from ringfence.kernels.grouping import number_groups

if TYPE_CHECKING:
    import pyarrow as pa

Labels = NDArray[np.generic]

# The types that may hold text, as pandas, Polars and Arrow name them.
_TEXT_TYPES = ("str", "large_string", "categor", "dictionary", "enum")
# Python takes longer to hash so many labels than Arrow takes to load.
_WORTH_LOADING_ARROW = 1_000_000


class Numbering(NamedTuple):
    #: The row at which each group first appears.
    firsts: IntArray
    #: Each row's group.
    numbers: IntArray


def number_values(values: "Labels | pa.Array") -> Numbering:
    """Number the distinct values of a flat array."""
    codes = _codes(values) if isinstance(values, np.ndarray) else _arrow_codes(values)
    least, most = (int(codes.min()), int(codes.max())) if len(codes) else (0, 0)
    if most - least > 4 * len(codes) or most >= 2**63:  # Too sparse for a table.
        return number_values(np.unique(codes, return_inverse=True)[1])
    table, firsts = np.zeros(most - least + 1, np.int64), np.empty(most - least + 1, np.int64)
    wide, numbers = np.require(codes, np.int64, ["C", "A"]), np.empty(len(codes), np.int64)
    return Numbering(firsts[: number_groups(wide, least, table, firsts, numbers)], numbers)


def number_labels(groups: ArrayLike | Iterable[Hashable], size: int) -> tuple[Labels, Numbering]:
    """Number a user's labels for `size` points. The distinct ones come back as they went in."""
    texts = _text_column(groups)
    values = _as_array(groups) if texts is None else texts
    if len(values) != size:
        raise InputError(f"groups needs one label for each of {size:,} points, not {len(values):,}")
    numbering = number_values(values)
    labels = np.asarray(values.take(numbering.firsts))
    return labels.astype(object) if labels.dtype.kind in "UST" else labels, numbering


def label_key(label: Hashable) -> Hashable:
    """The label as a dictionary key. Every NaN becomes the same one, which can be found again."""
    return np.nan if isinstance(label, float | np.floating) and np.isnan(label) else label


def _declared_type(groups: object) -> str:
    return str(getattr(groups, "dtype", getattr(groups, "type", ""))).lower()


def _text_column(groups: object) -> "pa.Array | None":
    """A data frame's column of text, with no Python string made for a row."""
    if "pyarrow" not in sys.modules or not _declared_type(groups).startswith(_TEXT_TYPES):
        return None
    import pyarrow as pa

    from ringfence.cells.columns import flat_cells, holds_text

    try:
        column = pa.chunked_array(groups if hasattr(groups, "__arrow_c_stream__") else [groups])
    except (TypeError, ValueError, NotImplementedError):  # Such as categories of mixed types.
        return None
    cells = flat_cells(column) if holds_text(column.type) else None
    # Each library has its own value for a missing label.
    return None if cells is None or cells.null_count else cells


def _as_array(groups: ArrayLike | Iterable[Hashable]) -> Labels:
    declared = _declared_type(groups)
    if isinstance(groups, np.ma.MaskedArray):
        groups = groups.ravel().tolist()
    if not isinstance(groups, list | tuple) and "int128" not in declared:
        labels = np.asarray(groups).ravel()
        if labels.dtype.kind != "f" or "int" not in declared:  # Else nulls made NumPy round them.
            return labels
    # NumPy would turn 1 and "1" into one label, and a tuple into several.
    return np.fromiter(getattr(groups, "to_pylist", lambda: groups)(), object)  # type: ignore[arg-type]


def _codes(values: Labels) -> NDArray[np.integer]:
    """Integers that are equal where the values are."""
    kind = values.dtype.kind
    if kind in "iu":
        return values  # type: ignore[return-value]
    if kind not in "OUST":
        return np.unique(values, return_inverse=True)[1]
    if kind == "T" or len(values) < 2 or not values.itemsize:
        return _object_codes(values.astype(object, copy=False))
    # An array of objects holds their addresses, and equal addresses need only one hash.
    keys = np.frombuffer(values.tobytes(), np.intp) if kind == "O" else values
    if keys[0] == keys[1]:  # Labels often come in runs.
        heads = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        return _codes(values[heads]).repeat(np.diff(heads, append=len(values)))
    if "pyarrow" in sys.modules or len(values) >= _WORTH_LOADING_ARROW:
        if kind != "O":
            return _byte_codes(np.ascontiguousarray(values))
        if keys[0] in keys[1:]:
            firsts, numbers = number_values(_byte_codes(keys))
            return _object_codes(values[firsts].astype(object))[numbers]
    return _object_codes(values.astype(object, copy=False))


def _arrow_codes(cells: "pa.Array") -> NDArray[np.integer]:
    return cells.dictionary_encode(null_encoding="encode").indices.to_numpy()


def _byte_codes(values: Labels) -> NDArray[np.integer]:
    """Codes that are equal where the values' bytes are."""
    import pyarrow as pa

    kind = pa.int64() if values.itemsize == 8 else pa.binary(values.itemsize)
    return _arrow_codes(pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)]))


def _object_codes(labels: ObjectArray) -> IntArray:
    numbers: dict[Hashable, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels))
    except TypeError as error:
        raise InputError(f"a group's label must be hashable: {error}") from None
    if not any(issubclass(kind, float | np.floating) for kind in set(map(type, numbers))):
        return codes
    merged: dict[Hashable, int] = defaultdict(itertools.count().__next__)
    return np.fromiter(map(merged.__getitem__, map(label_key, numbers)), np.int64)[codes]
