"""Number the groups that a sequence of labels names, in order of first appearance.

Labels are compared as Python compares dictionary keys, and come back as they went in. The jobs,
whose labels are a table's cells, also tidy them: see `jobs.group_keys`.
"""

import itertools
import sys
from collections import defaultdict
from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from ringfence.core.arrays import IntArray, ObjectArray
from ringfence.errors import InputError
from ringfence.kernels.grouping import number_groups

# The types that may hold text, as pandas, Polars and Arrow name them.
_TEXT_TYPES = ("str", "large_string", "categor", "dictionary", "enum")


def number_labels(groups: ArrayLike, size: int) -> tuple[np.ndarray, IntArray]:
    """The distinct labels, and each point's position among them. Missing labels form one group."""
    labels, numbers = _number_text_column(groups) or _number_array(_as_array(groups))
    if len(numbers) != size:
        raise InputError(
            f"groups needs one label for each of {size:,} points, not {len(numbers):,}"
        )
    return labels, numbers


def label_key(label: Hashable) -> Hashable:
    """The label as a dictionary key. Every NaN becomes the same one, which can be found again."""
    return np.nan if isinstance(label, float | np.floating) and np.isnan(label) else label


def _declared_type(groups: object) -> str:
    return str(getattr(groups, "dtype", getattr(groups, "type", ""))).lower()


def _number_text_column(groups: object) -> tuple[ObjectArray, IntArray] | None:
    """A data frame's column of text is numbered by Arrow, with no Python string made for a row."""
    if "pyarrow" not in sys.modules or not _declared_type(groups).startswith(_TEXT_TYPES):
        return None
    import pyarrow as pa

    from ringfence.cells.columns import flat_cells, holds_text

    try:
        column = pa.chunked_array(groups if hasattr(groups, "__arrow_c_stream__") else [groups])
    except (TypeError, ValueError, NotImplementedError):  # Such as categories of mixed types.
        return None
    if not holds_text(column.type):
        return None
    coded = flat_cells(column).dictionary_encode()
    if coded.null_count:  # Each library has its own value for a missing label.
        return None
    return coded.dictionary.to_numpy(False), coded.indices.to_numpy().astype(np.int64)


def _as_array(groups: ArrayLike) -> np.ndarray:
    declared = _declared_type(groups)
    if isinstance(groups, np.ma.MaskedArray):
        groups = groups.ravel().tolist()
    if not isinstance(groups, list | tuple) and "int128" not in declared:
        labels = np.asarray(groups).ravel()
        if labels.dtype.kind != "f" or "int" not in declared:  # Else nulls made NumPy round them.
            return labels
    # NumPy would turn 1 and "1" into one label, and a tuple into several.
    return np.fromiter(getattr(groups, "to_pylist", lambda: groups)(), object)  # type: ignore[arg-type]


def _number_array(labels: np.ndarray) -> tuple[np.ndarray, IntArray]:
    if labels.dtype.kind in "OUST":
        return _number_objects(labels.astype(object, copy=False))
    codes, least, most = _dense_codes(labels)
    table, firsts = np.zeros(most - least + 1, np.int64), np.empty(most - least + 1, np.int64)
    numbers = np.empty(len(labels), np.int64)
    return labels[firsts[: number_groups(codes, least, table, firsts, numbers)]], numbers


def _dense_codes(labels: np.ndarray) -> tuple[IntArray, int, int]:
    """An integer for each label, and their range, which is small enough for a table."""
    if labels.dtype.kind in "iu" and len(labels):
        least, most = int(labels.min()), int(labels.max())
        if most - least <= 4 * len(labels) and most < 2**63:
            return np.require(labels, np.int64, ["C", "A"]), least, most
    distinct, codes = np.unique(labels, return_inverse=True)
    return codes.astype(np.int64, copy=False), 0, len(distinct)


def _number_objects(labels: ObjectArray) -> tuple[ObjectArray, IntArray]:
    numbers: dict[Hashable, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels))
    except TypeError as error:
        raise InputError(f"a group's label must be hashable: {error}") from None
    if set(map(type, numbers)) <= {str}:
        return np.fromiter(numbers, object, len(numbers)), codes
    distinct: dict[Hashable, int] = defaultdict(itertools.count().__next__)
    merged = np.fromiter(map(distinct.__getitem__, map(label_key, numbers)), np.int64, len(numbers))
    return np.fromiter(distinct, object, len(distinct)), merged[codes]
