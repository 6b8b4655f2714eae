"""The labels of a job's groups: which rows belong together, and in what order.

A label keeps its type, an extension type included, so that it comes back as it went in.
"""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import (
    Column,
    flat_cells,
    holds_text,
    interval_parts,
    is_text,
    value_type,
)
from ringfence.cells.group_labels import number_values
from ringfence.cells.numbers import DEGREES, to_floats
from ringfence.cells.to_text import to_text
from ringfence.core.arrays import IntArray

_MOST_COMPARED = 10_000  # More labels than this were not typed by hand.
_TYPED_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def tidy_labels(column: Column) -> pa.Array:
    """Make equal the labels that look the same: in spaces, composed accents or the sign of 0."""
    kind, cells = value_type(column.type), flat_cells(column)
    if isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(cells.cast(kind.storage_type))
    if pa.types.is_floating(kind):
        cells = cells.cast(pa.float64()) if kind == pa.float16() else cells
        return pc.add(cells, pa.scalar(0, cells.type))
    if not is_text(kind):
        return cells
    coded = cells.dictionary_encode()
    texts = pc.utf8_trim_whitespace(coded.dictionary)
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        spaced = (text.replace("\N{NO-BREAK SPACE}", " ") for text in texts.to_pylist())
        texts = pa.array([unicodedata.normalize("NFC", text) for text in spaced], texts.type)
    return texts.take(coded.indices)


def encode_labels(labels: pa.Table, size: int) -> tuple[pa.Table, IntArray]:
    """The distinct rows in order of first appearance, and each row's number among them."""
    if not labels.num_columns:
        return labels, np.zeros(size, np.int64)
    (firsts, numbers), *others = map(number_values, _keys(labels.columns))
    for other in others:
        firsts, numbers = number_values(pa.array(numbers * size + other.numbers))
    return labels.take(firsts), numbers


def encode_cells(cells: pa.Table, size: int) -> tuple[pa.Table, IntArray]:
    """`encode_labels` of the tidied cells. Each distinct text is tidied only once."""
    names, columns = cells.column_names, cells.columns
    keys = [flat_cells(each) if holds_text(each.type) else tidy_labels(each) for each in columns]
    distinct, numbers = encode_labels(pa.table(keys, names), size)
    if not any(map(holds_text, cells.schema.types)):
        return distinct, numbers
    tidied = pa.table(list(map(tidy_labels, distinct.columns)), names)
    labels, merged = encode_labels(tidied, len(distinct))
    return labels, numbers if len(labels) == len(distinct) else merged[numbers]


def label_order(labels: pa.Table) -> pa.Array:
    """The rows in ascending order. Text that holds numbers goes by them, so 2 comes before 10."""
    keys = []
    for key in _keys(labels.columns):
        keys += [to_floats(key, DEGREES), key] if is_text(key.type) else [key]
    table = pa.table({str(at): key for at, key in enumerate(keys)})
    return pc.sort_indices(table, [(name, "ascending") for name in table.column_names])


def lookalikes(labels: pa.Table) -> tuple[str, str] | None:
    """Two labels that differ only in letter case, width, kind of quote or dash, or closing stop."""
    for column in (each for each in labels[:_MOST_COMPARED].columns if is_text(each.type)):
        seen: dict[str, str] = {}
        for label in column.unique().drop_null().to_pylist():
            folded = re.sub(r"[.,;]$", "", unicodedata.normalize("NFKC", label).casefold())
            folded = folded.translate(_TYPED_MARKS)
            if seen.setdefault(folded, label) != label:
                return seen[folded], label
    return None


def _keys(columns: list[Column]) -> list[pa.Array]:
    """Arrays that Arrow can hash and sort, and that compare as the columns do."""
    keys = []
    for cells in map(flat_cells, columns):
        kind = cells.type
        if pa.types.is_struct(kind):  # The two ends of pandas' intervals.
            keys += _keys(cells.flatten())
        elif pa.types.is_interval(kind):  # SQL compares them with months of 30 days.
            months, days, nanoseconds = interval_parts(cells)
            more_days, rest = np.divmod(nanoseconds, 86400 * 10**9)
            missing = np.asarray(cells.is_null(), bool)
            keys += [pa.array(30 * months + days + more_days, mask=missing), pa.array(rest)]
        elif pa.types.is_decimal(kind) and kind.bit_width < 128:
            keys.append(cells.cast(pa.decimal128(kind.precision, kind.scale)))
        else:
            keys.append(to_text(cells) if pa.types.is_nested(kind) else cells)
    return keys
