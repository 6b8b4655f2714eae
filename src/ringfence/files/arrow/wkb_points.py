"""Geometry columns of points, to and from two arrays, with no Python object for a point."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ringfence.errors import (
    InputError,
)
from ringfence.geometry.core.arrays import FloatArray

_POINT = np.dtype([("order", "u1"), ("kind", "<u4"), ("x", "<f8"), ("y", "<f8")])


def holds_wkb(kind: pa.DataType) -> bool:
    return getattr(kind, "storage_type", kind) in (pa.binary(), pa.large_binary(), pa.binary_view())


def decode_points(column: pa.ChunkedArray) -> tuple[FloatArray, FloatArray]:
    """x and y, which are NaN for a geometry that is missing or not one point."""
    cells = column.combine_chunks()
    cells = getattr(cells, "storage", cells)
    if pa.types.is_struct(cells.type):  # GeoParquet's native encoding.
        x, y = (pc.struct_field(cells, axis).to_numpy(zero_copy_only=False) for axis in "xy")
        return x, y
    wkb = cells.cast(pa.large_binary())
    if len(wkb) and not wkb.null_count:
        offsets = np.frombuffer(wkb.buffers()[1], np.int64, len(wkb) + 1, 8 * wkb.offset)
        if (np.diff(offsets) == _POINT.itemsize).all():
            plain = np.frombuffer(wkb.buffers()[2], _POINT, len(wkb), offsets[0])
            if (plain["order"] == 1).all() and (plain["kind"] == 1).all():
                return plain["x"].copy(), plain["y"].copy()
    return _decode_any(wkb)


def check_points(sample: pa.ChunkedArray) -> None:
    """Refuse a column whose first geometries are all lines or polygons."""
    if holds_wkb(sample.type) and np.isnan(decode_points(sample)[0]).all():
        shapes = [shape for shape in to_shapes(sample) if shape is not None and not shape.is_empty]
        if shapes:
            raise InputError(
                f"it holds {shapes[0].geom_type}s, not single points. For tag and count, "
                "POINTS comes before ZONES"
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
