"""How many bytes rows take once they are written out, so that batches can be cut by size."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import is_view
from ringfence.core.arrays import FloatArray

MOST_BATCH_BYTES = 2**24

# Writers make several copies of long text, on each thread, and gain nothing by large batches of it.
_LONG_ROW_BYTES = 2**11
_SMALL_BATCH_BYTES = 2**22


def row_bytes(table: pa.Table) -> FloatArray:
    sizes = np.zeros(len(table))
    for column in table.columns if len(table) else ():
        sizes += np.concatenate([_cell_bytes(chunk) for chunk in column.chunks])
    return sizes


def bounded_slices(table: pa.Table, rows: int) -> Iterator[pa.Table]:
    """Slices of at most this many rows, and of about `MOST_BATCH_BYTES` at most."""
    shared = any(map(_shares_values, table.schema.types))
    for start in range(0, len(table), rows):
        part = table.slice(start, rows)
        most = min(1.25 * MOST_BATCH_BYTES, max(_LONG_ROW_BYTES * len(part), _SMALL_BATCH_BYTES))
        if not shared and part.get_total_buffer_size() <= most:
            yield part
            continue
        ends = np.cumsum(row_bytes(part))
        shares = ends // (_SMALL_BATCH_BYTES if ends[-1] > most else np.inf)
        starts = np.flatnonzero(np.diff(shares, prepend=-1)).tolist()
        for first, stop in zip(starts, [*starts[1:], len(part)], strict=True):
            yield part.slice(first, stop - first)


def _shares_values(kind: pa.DataType) -> bool:
    """Whether many cells can point at the same bytes."""
    children = (kind.field(at).type for at in range(kind.num_fields))
    return pa.types.is_dictionary(kind) or is_view(kind) or any(map(_shares_values, children))


def _cell_bytes(cells: pa.Array) -> FloatArray:
    cells = getattr(cells, "storage", cells)
    kind = cells.type
    if not len(cells):
        return np.zeros(0)
    if isinstance(cells, pa.DictionaryArray):
        sizes = np.append(_cell_bytes(cells.dictionary), 0)
        return sizes[cells.indices.cast(pa.int64()).fill_null(-1).to_numpy()]
    if kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return pc.binary_length(cells).fill_null(0).to_numpy() + 4.0
    if is_view(kind):  # Each view is 16 bytes, and starts with its length.
        views = np.frombuffer(cells.buffers()[1], np.uint32, 4 * len(cells), 16 * cells.offset)
        return views[::4] * cells.is_valid().to_numpy(zero_copy_only=False) + 4.0
    if isinstance(cells, pa.StructArray):
        return sum(map(_cell_bytes, cells.flatten()), np.zeros(len(cells)))
    if isinstance(cells, pa.ListArray | pa.LargeListArray):
        ends = cells.offsets.to_numpy()
        totals = np.cumsum(np.append(0, _cell_bytes(cells.values[ends[0] : ends[-1]])))
        return np.diff(totals[ends - ends[0]]) + 4.0
    return np.full(len(cells), cells.nbytes / len(cells))
