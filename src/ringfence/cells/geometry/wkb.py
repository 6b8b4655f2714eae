"""A result's column of geometry, in the two forms that spare writers from making shapes."""

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.to_text import Column

_POINT_HEAD = b"\1\1\0\0\0"


def plain_wkb(column: Column) -> pa.Array:
    cells = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return getattr(cells, "storage", cells).cast(pa.binary())


def are_plain_points(wkb: pa.Array) -> bool:
    """Whether every geometry that is there is one point with no height."""
    return bool(pc.all(pc.starts_with(wkb, _POINT_HEAD), min_count=0).as_py())
