"""Group labels: which rows belong together."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.numbers import is_text
from ringfence.cells.to_text import to_text
from ringfence.core.arrays import IntArray

_MOST_COMPARED = 10_000  # More labels than this were not typed by hand.
_TYPED_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def tidy_labels(column: pa.ChunkedArray) -> pa.Array:
    """Make equal the labels that look the same: in spaces, composed accents or the sign of 0."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if isinstance(column.type, pa.BaseExtensionType):
        return to_text(column)
    if column.type == pa.float64():
        return pc.add(column, 0.0).combine_chunks()
    if not is_text(column.type):
        return column.combine_chunks()
    coded = column.cast(pa.large_string()).combine_chunks().dictionary_encode()
    texts = pc.utf8_trim_whitespace(coded.dictionary)
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        spaced = (text.replace("\N{NO-BREAK SPACE}", " ") for text in texts.to_pylist())
        texts = pa.array([unicodedata.normalize("NFC", text) for text in spaced], texts.type)
    return texts.take(coded.indices)


def encode_labels(labels: pa.Table, size: int) -> tuple[pa.Table, IntArray]:
    """The distinct rows in order of first appearance, and each row's number among them."""
    codes = np.zeros(size, np.int64)
    if not labels.num_columns:
        return labels, codes
    for at, column in enumerate(labels.columns):
        more = _codes(column.combine_chunks())
        codes = _codes(pa.array(codes * size + more)) if at else more
    first_rows = np.searchsorted(np.maximum.accumulate(codes), np.arange(codes.max(initial=-1) + 1))
    return labels.take(first_rows), codes


def lookalikes(labels: pa.Table) -> tuple[str, str] | None:
    """Two labels that differ only in letter case, width, kind of quote or dash, or closing stop."""
    for column in labels[:_MOST_COMPARED].columns:
        seen: dict[str, str] = {}
        for label in column.drop_null().to_pylist() if is_text(column.type) else ():
            plain = re.sub(r"[.,;]$", "", unicodedata.normalize("NFKC", label).casefold())
            plain = plain.translate(_TYPED_MARKS)
            if seen.setdefault(plain, label) != label:
                return seen[plain], label
    return None


def _codes(values: pa.Array) -> IntArray:
    return values.dictionary_encode(null_encoding="encode").indices.to_numpy().astype(np.int64)
