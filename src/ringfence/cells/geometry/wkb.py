"""Columns of little-endian WKB, to and from arrays, with no Python object for a row.

Only points, and polygons with no height, are read here. The layout is that of OGC Simple Features,
part 1, section 8.2, with PostGIS's flags.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ringfence.cells.columns import Column, flat_cells, holds_bytes
from ringfence.cells.geometry.geometries import polygons_in_wkb
from ringfence.cells.parsers.wkb_points import PointForm, read_points, read_viewed_points
from ringfence.cells.text_buffers import as_texts, bytes_of, scratch
from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.outlines import Outlines

_POINT = np.dtype([("order", "u1"), ("kind", "<u4"), ("x", "<f8"), ("y", "<f8")])
_POINT_HEAD = b"\1\1\0\0\0"
_FLAT_POINT = PointForm(_POINT.itemsize, len(_POINT_HEAD), head=1)
_POINT_KINDS = (1, 1001, 2001, 3001)  # With Z, M or both.
_EWKB_FLAGS = 0xE0000000  # Z, M and SRID.
_HAS_SRID = 0x20000000
_FEW_ROWS = 512  # Arrow copies so many cells in the time that a kernel takes to call.
_HEX_POINT = r"(?i)^(?:\\x|0x)?01(?:[0-9a-f]{2}){20,40}$"


def encode_points(x: FloatArray, y: FloatArray) -> pa.Array:
    points = np.empty(len(x), _POINT)
    points["order"], points["kind"], points["x"], points["y"] = 1, 1, x, y
    valid = np.packbits(np.isfinite(x) & np.isfinite(y), bitorder="little")
    buffers = [pa.py_buffer(valid), pa.py_buffer(points.view(np.uint8))]
    return pa.Array.from_buffers(pa.binary(_POINT.itemsize), len(x), buffers).cast(pa.binary())


def flat_points(wkb: pa.Array) -> tuple[BoolArray, FloatArray, FloatArray]:
    """Which cells are finite points as `encode_points` writes them, and the x and y of those."""
    x, y = _points_like(wkb, _FLAT_POINT)
    chosen = np.isfinite(x) & np.isfinite(y)
    return (chosen, x, y) if chosen.all() else (chosen, x[chosen], y[chosen])


def uniform_points(wkb: Column) -> tuple[FloatArray, FloatArray, set[int]]:
    """x, y and SRID of the points that are laid out as the first cell is. Other cells give NaN."""
    first = next((cell.as_py() for cell in flat_cells(wkb[:16]) if cell.is_valid), b"")
    kind = int.from_bytes(first[1:5], "little")
    x_at = 9 if kind & _HAS_SRID else 5
    if first[:1] != b"\1" or kind & ~_EWKB_FLAGS not in _POINT_KINDS or len(first) < x_at + 16:
        return *_points_like(wkb, _FLAT_POINT), set()
    form = PointForm(len(first), x_at, int.from_bytes(first[1:x_at], "little", signed=True))
    return *_points_like(wkb, form), {int.from_bytes(first[5:x_at], "little")}


def _points_like(wkb: Column, form: PointForm) -> tuple[FloatArray, FloatArray]:
    """x and y of the cells that have this form, and NaN for the others."""
    points, start = scratch(2 * len(wkb), np.float64).reshape(2, len(wkb)), 0
    for cells in filter(len, getattr(wkb, "chunks", [wkb])):
        own = points[:, start : start + len(cells)]
        x, y = own.view(np.int64)
        done = _read_in_place(cells, form, x, y) if cells.type == pa.binary_view() else 0
        if done < len(cells):
            rest = as_texts(flat_cells(cells[done:], pa.large_binary()))
            read_points(rest, form, x[done:], y[done:])
        if cells.null_count:
            own[:, cells.is_null().to_numpy(False)] = np.nan
        start += len(cells)
    return points[0], points[1]


def _views(cells: pa.Array) -> NDArray[np.int32]:
    """Four integers a cell: its size, its first bytes, its buffer, and its offset there."""
    return np.frombuffer(cells.buffers()[1] or b"", np.int32, 4 * len(cells), 16 * cells.offset)


def _read_in_place(cells: pa.Array, form: PointForm, x: IntArray, y: IntArray) -> int:
    """Read views while they come in long runs from one buffer. Returns how many were read."""
    views, buffers, row = _views(cells), cells.buffers()[2:], 0
    for _ in range(len(cells) // _FEW_ROWS):
        buffer = views.item(4 * row + 2)  # A cell that is null or short has none.
        data = np.frombuffer(buffers[buffer] if 0 <= buffer < len(buffers) else b"", np.uint8)
        row += read_viewed_points(views[4 * row :], buffer, data, form, x[row:], y[row:])
        if row == len(cells):
            break
    return row


def from_hex(text: pa.Array) -> pa.Array | None:
    """The bytes of the cells that could be points in hexadecimal. None if there are none."""
    fitting = pc.match_substring_regex(text, _HEX_POINT).fill_null(False)
    if not fitting.true_count:
        return None
    digits = pc.replace_substring_regex(pc.if_else(fitting, text, ""), r"^.[xX]", "")
    starts = as_texts(digits).offsets
    data = bytes.fromhex(bytes_of(digits).tobytes().decode())
    buffers = [fitting.buffers()[1], pa.py_buffer(starts // 2), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(text), buffers)


def are_plain_points(wkb: pa.Array) -> bool:
    """Whether every geometry that is there is one point with no height."""
    return bool(pc.all(pc.starts_with(wkb, _POINT_HEAD), min_count=0).as_py())


def plain_polygons(cells: Column) -> Outlines | None:
    """One zone a cell. None unless all are polygons or multipolygons with no height or SRID."""
    if not holds_bytes(cells.type) or cells.null_count or not len(cells):
        return None
    sizes = np.concatenate([_sizes(chunk) for chunk in getattr(cells, "chunks", [cells])])
    return polygons_in_wkb(sizes, lambda rows: bytes_of(flat_cells(cells[rows])))


def _sizes(cells: pa.Array) -> IntArray:
    if cells.type == pa.binary_view():  # Arrow cannot measure these.
        return _views(cells)[::4].astype(np.int64)
    return np.diff(as_texts(flat_cells(cells)).offsets)
