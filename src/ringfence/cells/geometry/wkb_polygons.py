"""A column of WKB polygons as outlines, with no object made for any of them."""

import numpy as np
import pyarrow as pa

from ringfence.cells.parsers.wkb_polygons import RING_BYTES, VERTEX_BYTES, read_polygons
from ringfence.core.outlines import Outlines, make_outlines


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
