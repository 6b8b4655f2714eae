"""Outlines as well-known binary, written from flat arrays with no geometry object between."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.ragged import offsets, spread

POINT, LINE, POLYGON = 1, 2, 3
_MULTI = 3  # Added to a type.
# Little-endian, the type, and up to two counts: of a polygon's rings, and of vertices or parts.
_HEADER = np.dtype([("order", "u1"), ("type", "<u4"), ("first", "<u4"), ("second", "<u4")])


def to_wkb(vertices: FloatArray, sizes: IntArray, types: IntArray | int) -> pa.Array:
    """One geometry for each row of `sizes`, which has the number of vertices in each of its parts.

    A size of 0 is no part. A polygon is one closed ring.

    >>> to_wkb(np.array([[1.0, 2.0]]), np.array([[1]]), POINT)[0].as_py().hex()
    '0101000000000000000000f03f0000000000000040'
    """
    types = np.broadcast_to(types, len(sizes))[:, None]
    parts = np.count_nonzero(sizes, axis=1)
    headers = np.ones((len(sizes), 1 + sizes.shape[1]), _HEADER)
    headers["type"][:, :1], headers["first"][:, 0] = types + _MULTI, parts
    headers["type"][:, 1:], headers["second"][:, 1:] = types, sizes
    headers["first"][:, 1:] = np.where(types == POLYGON, 1, sizes)
    header_bytes = np.column_stack([9 * (parts > 1), (1 + 4 * types) * (sizes > 0)])
    lengths = header_bytes.copy()
    lengths[:, 1:] += 16 * sizes
    starts = offsets(lengths.ravel())

    data, is_vertex = np.empty(starts[-1], np.uint8), np.ones(starts[-1], bool)
    places = spread(starts[:-1], header_bytes.ravel())
    is_used = np.arange(_HEADER.itemsize) < header_bytes.reshape(-1, 1)
    data[places], is_vertex[places] = headers.view(np.uint8).ravel()[is_used.ravel()], False
    data[is_vertex] = np.ascontiguousarray(vertices, "<f8").view(np.uint8).ravel()
    ends = starts[:: headers.shape[1]].copy()
    return pa.Array.from_buffers(
        pa.large_binary(), len(sizes), [None, pa.py_buffer(ends), pa.py_buffer(data)]
    )


def interleaved(arrays: Sequence[tuple[IntArray, pa.Array]]) -> pa.Array:
    """One array from several, each of which comes with the places where its values go."""
    filled = [(places, values) for places, values in arrays if len(places)]
    if len(filled) == 1:
        return filled[0][1]
    order = np.argsort(np.concatenate([places for places, _ in filled]))
    return pa.concat_arrays([values for _, values in filled]).take(order)
