"""GeoJSON that holds nothing but polygons, with no Python object made for a vertex or a ring."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ringfence.cells.geometry.geojson import features_in
from ringfence.cells.parsers.geojson_polygons import (
    MULTIPOLYGON_DEPTH,
    POLYGON_DEPTH,
    Lifted,
    lift_polygons,
)
from ringfence.cells.parsers.spans import WINDOW
from ringfence.core.outlines import Outlines, make_outlines
from ringfence.core.ragged import offsets
from ringfence.errors import InputError
from ringfence.formats.json.documents import check_text, parse_values

_KINDS = (("Polygon", POLYGON_DEPTH), ("MultiPolygon", MULTIPOLYGON_DEPTH))
# The shortest text of a vertex, and of a ring, a part and a zone that hold one.
_LEAST_BYTES = tuple(map(len, ("[0,0],", "[[0,0]],", "[[[0,0]]],", '"coordinates":[[[0,0]]]')))
# Room for the worst case is seven times the file. Up to here, no map has too many vertices.
_MOST_BYTES = 2**29


def lift_geojson(path: Path) -> tuple[list[Any], Outlines] | None:
    """The file's values, without their coordinates, and the outlines of their features.

    None unless it is sound UTF-8, and each feature has a polygon or no geometry.
    """
    if (size := path.stat().st_size) > _MOST_BYTES:
        return None
    vertices, *levels = (size // least + 2 for least in _LEAST_BYTES)
    starts = (np.empty(room, np.int64) for room in levels)
    texts = np.empty((2, size + WINDOW), np.uint8)
    out = Lifted._make([np.empty((vertices, 2)), *starts, *texts])
    zones, kept, unread = lift_polygons(np.memmap(path, mode="r"), out)
    if zones <= 0:
        return None
    parts = out.part_starts[: out.zone_starts[zones] + 1].copy()
    rings = out.ring_starts[: parts[-1] + 1].copy()
    corners = out.vertices[: rings[-1]]
    try:
        if unread:
            corners[np.isnan(corners)] = json.loads(b"[%b]" % out.unread[: unread - 1].tobytes())
        check_text([text := str(out.rest[:kept].data, "utf-8")])
        documents = parse_values(text)
        filled = [_has_polygon(each) for document in documents for each in features_in(document)]
    except (InputError, ValueError, OverflowError):  # The whole text tells better what is wrong.
        return None
    if None in filled or filled.count(True) != zones:
        return None
    zone_starts = out.zone_starts[offsets(np.array(filled, bool))]
    return documents, make_outlines(corners, rings, parts, zone_starts)


def _has_polygon(feature: Any) -> bool | None:
    """None for what has some other geometry, or is no feature."""
    if type(feature) is not dict:
        return None
    if type(geometry := feature.get("geometry")) is not dict:
        return False if geometry is None else None
    return (geometry.get("type"), geometry.get("coordinates")) in _KINDS or None
