"""Number the groups that labels name, in order of first appearance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfence.errors import InputError
from ringfence.geometry.core.arrays import IntArray
from ringfence.kernels.grouping import number_groups


def number_labels(groups: Any, size: int) -> tuple[NDArray[Any], IntArray]:
    """The distinct labels, and each point's position among them. Missing labels form one group."""
    labels = _as_labels(groups)
    if labels.size != size:
        raise InputError(f"groups needs one label for each of {size:,} points, not {labels.size:,}")
    if labels.dtype.kind in "OUST":
        return _number_objects(labels)
    codes, least, most = _dense_codes(labels)
    table, firsts = np.zeros(most - least + 1, np.int64), np.empty(most - least + 1, np.int64)
    numbers = np.empty(size, np.int64)
    return labels[firsts[: number_groups(codes, least, table, firsts, numbers)]], numbers


def _as_labels(groups: Any) -> NDArray[Any]:
    if isinstance(groups, np.ma.MaskedArray):
        groups = groups.ravel().tolist()
    if isinstance(groups, list | tuple):
        # NumPy would turn 1 and "1" into one label, and a tuple into several.
        return np.fromiter(groups, object, len(groups))
    labels = np.asarray(groups).ravel()
    declared = str(getattr(groups, "dtype", getattr(groups, "type", ""))).lower()
    if labels.dtype.kind == "f" and "int" in declared:  # Nulls made NumPy round the integers.
        return _as_labels(groups.to_pylist() if hasattr(groups, "to_pylist") else list(groups))
    return labels


def _dense_codes(labels: NDArray[Any]) -> tuple[IntArray, int, int]:
    """An integer for each label, and their range, which is small enough for a table."""
    if labels.dtype.kind in "iu" and len(labels):
        least, most = int(labels.min()), int(labels.max())
        if most - least <= 4 * len(labels) and most < 2**63:
            return np.require(labels, np.int64, ["C", "A"]), least, most
    distinct, codes = np.unique(labels, return_inverse=True)
    return codes.astype(np.int64, copy=False), 0, len(distinct)


def _number_objects(labels: NDArray[Any]) -> tuple[NDArray[Any], IntArray]:
    values = labels.tolist()
    try:
        numbers = dict.fromkeys(values, 0)
    except TypeError as error:
        raise InputError(f"a group's label must be hashable: {error}") from None
    distinct: dict[Any, int] = {}
    for label in numbers:
        numbers[label] = distinct.setdefault(label_key(label), len(distinct))
    codes = np.fromiter(map(numbers.__getitem__, values), np.int64, len(values))
    return np.fromiter(distinct, object, len(distinct)), codes


def label_key(label: Any) -> Any:
    """The label as a dictionary key. Every NaN becomes the same one, which can be found again."""
    return np.nan if isinstance(label, float | np.floating) and np.isnan(label) else label
