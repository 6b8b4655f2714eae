"""A Shapefile's polygons straight from its bytes, in a fraction of the time that GDAL takes."""

from pathlib import Path

import numpy as np

from ringfence.cells.parsers.shp_polygons import group_rings, read_records
from ringfence.cells.parsers.wkb_polygons import RING_BYTES, VERTEX_BYTES
from ringfence.core.outlines import Outlines, make_outlines
from ringfence.formats.gdal.integrity import sidecar
from ringfence.formats.shapefile.dbf_reader import Dbf
from ringfence.formats.shapefile.holes import misplaced_rings

_HEADER_BYTES = 100


def plain_shapes(path: Path, shape_type: int) -> Outlines | None:
    """One zone a record. None unless all are in order, each shell with its holes behind it."""
    index, table = sidecar(path, ".shx"), sidecar(path, ".dbf")
    if index is None or table is None or Dbf.open(table).deleted().any():
        return None
    data, count = np.memmap(path, mode="r"), Dbf.open(table).rows
    words = np.fromfile(index, ">u4", 2 * count, offset=_HEADER_BYTES).astype(np.int64)
    starts = 2 * words[::2] + 8  # The index counts pairs of bytes, from each record's header.
    stops = starts + 2 * words[1::2]
    if not count or (starts < np.append(_HEADER_BYTES, stops[:-1])).any() or stops[-1] > len(data):
        return None
    vertices = np.empty((len(data) // VERTEX_BYTES, 2))
    rings, zones = np.empty(len(data) // RING_BYTES + 1, np.int64), np.empty(count + 1, np.int64)
    if not read_records(data, starts, stops, shape_type, vertices.ravel().view("B"), rings, zones):
        return None
    rings = rings[: zones[-1] + 1].copy()
    group_rings(vertices, rings, zones, parts := np.empty_like(rings))
    outlines = make_outlines(vertices[: rings[-1]], rings, parts[: zones[-1] + 1], zones)
    return None if not rings[-1] or len(misplaced_rings(outlines)) else outlines
