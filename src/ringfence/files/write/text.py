"""Text put together a column at a time, for the formats that are markup."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_TEXT = pa.large_string()


def joined(*pieces: str | pa.Array) -> pa.Array:
    """Each row's pieces end to end, or null where any is null."""
    parts = [pa.scalar(each, _TEXT) if isinstance(each, str) else each for each in (*pieces, "")]
    return pc.binary_join_element_wise(*parts)


def joined_runs(cells: pa.Array, starts: np.ndarray, separator: str = "") -> pa.Array:
    runs = pa.LargeListArray.from_arrays(np.asarray(starts, np.int64), cells)
    return pc.binary_join(runs, pa.scalar(separator, _TEXT))


def as_bytes(cells: pa.Array) -> pa.Buffer:
    """All the cells, end to end."""
    return joined_runs(cells, np.array([0, len(cells)]))[0].as_buffer()


def replaced(cells: pa.Array, replacements: dict[str, str]) -> pa.Array:
    """With each text replaced in turn. Most never occur, which one search of the bytes shows."""
    data = bytes(cells.buffers()[2] or b"")
    for old, new in replacements.items():
        if old.encode() in data:
            cells = pc.replace_substring(cells, old, new)
    return cells
