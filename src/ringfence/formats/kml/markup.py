"""XML put together a column at a time, in which users' text stays text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.text_buffers import bytes_of

#: What XML 1.0 cannot hold in any form.
FORBIDDEN = [chr(code) for code in (*range(32), 0xFFFE, 0xFFFF) if chr(code) not in "\t\n\r"]

# A parser would turn a bare carriage return into a line feed.
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;"}
_TEXT = pa.large_string()


def glued(*pieces: str | pa.Array) -> pa.Array:
    """Each row's pieces end to end, or null where any is null."""
    parts = [pa.scalar(each, _TEXT) if isinstance(each, str) else each for each in (*pieces, "")]
    return pc.binary_join_element_wise(*parts)


def joined_runs(cells: pa.Array, starts: np.ndarray, separator: str = "") -> pa.Array:
    runs = pa.LargeListArray.from_arrays(np.asarray(starts, np.int64), cells)
    return pc.binary_join(runs, pa.scalar(separator, _TEXT))


def replaced(cells: pa.Array, replacements: dict[str, str]) -> pa.Array:
    """With each text replaced in turn. Most never occur, which one search of the bytes shows."""
    data = bytes_of(cells).tobytes()
    for old, new in replacements.items():
        if old.encode() in data:
            cells = pc.replace_substring(cells, old, new)
    return cells


def escaped(cells: pa.Array) -> pa.Array:
    return replaced(cells, _ENTITIES)
