"""Number the groups that labels name, in order of first appearance."""

import itertools
import sys
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfence.core.arrays import IntArray
from ringfence.errors import InputError
from ringfence.kernels.grouping import number_groups, number_rows

_SAMPLE = 2048


def number_labels(groups: Any, size: int) -> tuple[NDArray[Any], IntArray]:
    """The distinct labels, and each point's position among them. Missing labels form one group."""
    labels, numbers = _number_column(groups) or _number_array(_as_labels(groups))
    if len(numbers) != size:
        raise InputError(
            f"groups needs one label for each of {size:,} points, not {len(numbers):,}"
        )
    return labels, numbers


def _number_column(groups: Any) -> tuple[NDArray[Any], IntArray] | None:
    """A data frame's column of text, numbered by Arrow with no Python string made for a row."""
    pa = sys.modules.get("pyarrow")
    declared = str(getattr(groups, "dtype", getattr(groups, "type", ""))).lower()
    is_text = declared.startswith(("str", "large_string", "categor", "dictionary"))
    if pa is None or not is_text or declared.startswith("struct"):
        return None
    try:
        column = pa.chunked_array([groups] if isinstance(groups, pa.Array) else groups)
    except (TypeError, ValueError):  # Such as categories of mixed types.
        return None
    coded = column.dictionary_encode().combine_chunks()
    if coded.null_count or "string" not in str(coded.type):
        return None
    labels, numbers = coded.dictionary.to_numpy(zero_copy_only=False), coded.indices.to_numpy()
    if not pa.types.is_dictionary(column.type):
        return labels, numbers.astype(np.int64)
    used, numbers = _number_array(numbers)  # Categories come in an order of their own.
    labels, merged = _number_objects(labels[used])
    return labels, merged[numbers]


def _number_array(labels: NDArray[Any]) -> tuple[NDArray[Any], IntArray]:
    if labels.dtype.kind in "US":
        firsts, numbers = _number_by_bytes(labels)
        return labels[firsts].astype(object), numbers
    if labels.dtype.kind == "O" and _shares_objects(labels):
        firsts, numbers = _number_by_bytes(labels)
        distinct, merged = _number_objects(labels[firsts])
        return distinct, numbers if len(distinct) == len(firsts) else merged[numbers]
    if labels.dtype.kind in "OT":
        return _number_objects(labels)
    codes, least, most = _dense_codes(labels)
    table, firsts = np.zeros(most - least + 1, np.int64), np.empty(most - least + 1, np.int64)
    numbers = np.empty(len(labels), np.int64)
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


def _shares_objects(labels: NDArray[Any]) -> bool:
    """Whether equal labels are often one object, which its address then names."""
    return len(labels) > _SAMPLE and len(set(map(id, labels[:_SAMPLE]))) < 0.99 * _SAMPLE


def _number_by_bytes(labels: NDArray[Any]) -> tuple[IntArray, IntArray]:
    """Where each distinct value first appears, and each row's number. An object is its address."""
    width = -(-labels.itemsize // 4)
    if labels.dtype.kind == "O":
        words = np.frombuffer(labels.tobytes(), np.int32)
    else:
        padded = labels.astype(f"S{4 * width}") if labels.dtype.kind == "S" else labels
        words = np.require(padded, requirements=["C", "A"]).view(np.int32)
    numbers, room = np.empty(len(labels), np.int64), 1 << min(len(labels).bit_length(), 16)
    while True:
        firsts = np.empty(room, np.int64)
        count = number_rows(words, width, np.zeros(2 * room, np.int64), firsts, numbers)
        if count >= 0:
            return firsts[:count], numbers
        room *= 8


def _number_objects(labels: NDArray[Any]) -> tuple[NDArray[Any], IntArray]:
    numbers: dict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels))
    except TypeError as error:
        raise InputError(f"a group's label must be hashable: {error}") from None
    if set(map(type, numbers)) <= {str}:
        return np.fromiter(numbers, object, len(numbers)), codes
    distinct: dict[Any, int] = defaultdict(itertools.count().__next__)
    merged = np.fromiter(map(distinct.__getitem__, map(label_key, numbers)), np.int64, len(numbers))
    return np.fromiter(distinct, object, len(distinct)), merged[codes]


def label_key(label: Any) -> Any:
    """The label as a dictionary key. Every NaN becomes the same one, which can be found again."""
    return np.nan if isinstance(label, float | np.floating) and np.isnan(label) else label
