"""Columns of WKB points and polygons, to and from arrays, with no Python object for a row."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ringfence.cells.parsers.wkb_polygons import RING_BYTES, VERTEX_BYTES, read_polygons
from ringfence.cells.to_text import Column
from ringfence.core.arrays import BoolArray, FloatArray
from ringfence.core.outlines import Outlines, make_outlines
from ringfence.errors import InputError

_POINT = np.dtype([("order", "u1"), ("kind", "<u4"), ("x", "<f8"), ("y", "<f8")])
_EWKB_FLAGS = 0xE0000000  # Z, M and SRID.
_HAS_SRID = 0x20000000
_POINT_HEAD = b"\1\1\0\0\0"


def holds_wkb(kind: pa.DataType) -> bool:
    return getattr(kind, "storage_type", kind) in (pa.binary(), pa.large_binary(), pa.binary_view())


def decode_points(column: pa.ChunkedArray) -> tuple[FloatArray, FloatArray]:
    """x and y, which are NaN for a geometry that is missing or not one point."""
    cells = column.combine_chunks()
    cells = getattr(cells, "storage", cells)
    if pa.types.is_struct(cells.type):  # GeoArrow's separate coordinates.
        x, y = (pc.struct_field(cells, axis) for axis in "xy")
    elif pa.types.is_fixed_size_list(cells.type):  # Its interleaved ones.
        x, y = (pc.list_element(cells, axis) for axis in range(2))
    else:
        wkb = cells.cast(pa.large_binary())
        return _decode_alike(wkb) or _decode_any(wkb)
    x, y = (axis.cast(pa.float64()).to_numpy(zero_copy_only=False) for axis in (x, y))
    return x, y


def flat_points(wkb: pa.Array) -> tuple[BoolArray, FloatArray, FloatArray]:
    """Which cells are finite points as `encode_points` writes them, and the x and y of those."""
    wkb = wkb.cast(pa.large_binary())
    chosen = pc.binary_length(wkb).fill_null(0).to_numpy() == _POINT.itemsize
    if not chosen.any():
        return chosen, np.empty(0), np.empty(0)
    cells = wkb if chosen.all() else wkb.filter(chosen)
    start = np.frombuffer(cells.buffers()[1], np.int64, 1, 8 * cells.offset)[0]
    points = np.frombuffer(cells.buffers()[2], _POINT, len(cells), start)
    x, y = points["x"].copy(), points["y"].copy()
    usable = (points["order"] == 1) & (points["kind"] == 1) & np.isfinite(x) & np.isfinite(y)
    if usable.all():
        return chosen, x, y
    chosen[chosen] = usable
    return chosen, x[usable], y[usable]


def srids_of(wkb: pa.Array) -> set[int]:
    """The codes of the CRSs that PostGIS's extended WKB names."""
    heads = pc.unique(pc.binary_slice(wkb, 0, 5)).drop_null().to_pylist()
    found = set()
    for head in heads:
        order: Literal["little", "big"] = "little" if head[:1] == b"\1" else "big"
        if int.from_bytes(head[1:], order) & _HAS_SRID:
            alike = wkb.filter(pc.equal(pc.binary_slice(wkb, 0, 5), head))
            codes = pc.unique(pc.binary_slice(alike, 5, 9)).to_pylist()
            found |= {int.from_bytes(code, order) for code in codes}
    return found


def _decode_alike(wkb: pa.Array) -> tuple[FloatArray, FloatArray] | None:
    """The points, if every cell is a little-endian point of the same form."""
    if not len(wkb) or wkb.null_count:
        return None
    offsets = np.frombuffer(wkb.buffers()[1], np.int64, len(wkb) + 1, 8 * wkb.offset)
    first = wkb[0].as_py()
    kind = int.from_bytes(first[1:5], "little")
    x_at = 9 if kind & _HAS_SRID else 5
    is_point = kind & ~_EWKB_FLAGS in (1, 1001, 2001, 3001) and len(first) >= x_at + 16
    if not (is_point and (np.diff(offsets) == len(first)).all()):
        return None
    form = np.dtype(
        {
            "names": ["order", "kind", "x", "y"],
            "formats": ["u1", "<u4", "<f8", "<f8"],
            "offsets": [0, 1, x_at, x_at + 8],
            "itemsize": len(first),
        }
    )
    points = np.frombuffer(wkb.buffers()[2], form, len(wkb), offsets[0])
    if (points["order"] == 1).all() and (points["kind"] == kind).all():
        return points["x"].copy(), points["y"].copy()
    return None


def check_points(sample: pa.ChunkedArray) -> None:
    """Refuse a column whose first geometries are all lines or polygons."""
    if holds_wkb(sample.type) and np.isnan(decode_points(sample)[0]).all():
        shapes = [shape for shape in to_shapes(sample) if shape is not None and not shape.is_empty]
        if shapes:
            raise not_points(shapes[0].geom_type)


def not_points(kind: str) -> InputError:
    return InputError(
        f"it holds {kind}s, not single points. For tag and count, POINTS comes before ZONES"
    )


def _decode_any(wkb: pa.Array) -> tuple[FloatArray, FloatArray]:
    import shapely

    shapes = to_shapes(wkb)
    lone = shapely.get_num_geometries(shapes) == 1  # Many programs save a point as a multipoint.
    points = shapely.get_geometry(shapes, 0)
    points[~lone | shapely.is_empty(points)] = None
    return shapely.get_x(points), shapely.get_y(points)


def to_shapes(column: pa.Array | pa.ChunkedArray) -> NDArray[np.object_]:
    """Shapely geometries, with None for one that is missing or unreadable."""
    import shapely

    try:
        return shapely.from_wkb(column.to_numpy(zero_copy_only=False), on_invalid="ignore")
    except NotImplementedError as error:
        raise InputError("its geometry has curved edges, and is not points") from error


def encode_points(x: FloatArray, y: FloatArray) -> pa.Array:
    points = np.empty(len(x), _POINT)
    points["order"], points["kind"], points["x"], points["y"] = 1, 1, x, y
    valid = np.packbits(np.isfinite(x) & np.isfinite(y), bitorder="little")
    buffers = [pa.py_buffer(valid), pa.py_buffer(points.view(np.uint8))]
    return pa.Array.from_buffers(pa.binary(_POINT.itemsize), len(x), buffers).cast(pa.binary())


def plain_wkb(column: Column) -> pa.Array:
    cells = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return getattr(cells, "storage", cells).cast(pa.binary())


def are_plain_points(wkb: pa.Array) -> bool:
    """Whether every geometry that is there is one point with no height."""
    return bool(pc.all(pc.starts_with(wkb, _POINT_HEAD), min_count=0).as_py())


def plain_polygons(cells: pa.Array) -> Outlines | None:
    """One zone a cell. None unless all are plain polygons: shapely reads the rest."""
    if cells.type != pa.large_binary() or cells.null_count or not len(cells):
        return None
    _, offsets, data = cells.buffers()
    starts = np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset)
    size = int(starts[-1] - starts[0])
    if not size:
        return None
    vertices = np.empty((size // VERTEX_BYTES, 2))
    rings, parts = np.empty((2, size // RING_BYTES + 1), np.int64)
    zones = np.empty(len(cells) + 1, np.int64)
    written = vertices.reshape(-1).view(np.uint8)
    if not read_polygons(np.frombuffer(data, np.uint8), starts, written, rings, parts, zones):
        return None
    parts = parts[: zones[-1] + 1].copy()
    rings = rings[: parts[-1] + 1].copy()
    return make_outlines(vertices[: rings[-1]], rings, parts, zones)
