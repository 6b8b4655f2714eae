"""Edges that are great circles or geodesics, as chains of edges that are straight in degrees.

Each edge is halved until its middle is within the tolerance of the true path. Neighbours cut a
shared edge at the same points, so no gap opens between them. An edge between antipodes is refused.

The paths are pyproj's, from Karney, "Algorithms for geodesics", Journal of Geodesy 87 (2013).
"""

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray
from ringfence.core.outlines import Outlines, check_limits, make_outlines
from ringfence.core.ragged import Rings, reduce_runs, ring_zones
from ringfence.errors import InputError
from ringfence.globe.ellipsoid import Ellipsoid, short_way

TOLERANCE = 10.0  # Metres.

# An edge that crosses the equator bows both ways, and may be true at its middle alone. Over this
# many degrees, such an edge strays by under a metre.
_LONGEST_STEP = 1.0
_ANTIPODAL = 180 - 1e-6


def densify(outlines: Outlines, body: Ellipsoid) -> Outlines:
    """Outlines within `TOLERANCE` of the shortest paths on `body` between these vertices.

    Every vertex is kept as it is. Edges that cross 180° are to be taken the short way.
    """
    vertices, starts = rings = Rings.of(outlines)
    edges = np.flatnonzero(rings.edge_starts())
    lengths = _degrees_apart(vertices[edges], vertices[edges + 1])
    for edge in edges[lengths > _ANTIPODAL][:1]:
        zone = ring_zones(outlines)[np.searchsorted(starts, edge, "right") - 1]
        raise InputError(f"zone {zone} has an edge between antipodes, which has no shortest path")
    check_limits(vertices=int(lengths.sum() / _LONGEST_STEP))
    while len(edges):
        first, second = vertices[edges], vertices[edges + 1]
        middles = _middles(first, second, body)
        bowed = _is_bowed(first, second, middles, body)
        edges = edges[bowed]
        check_limits(vertices=len(vertices) + len(edges))
        vertices = np.insert(vertices, edges + 1, middles[bowed], axis=0)
        starts = starts + np.searchsorted(edges, starts)
        edges = ((edges + np.arange(len(edges)))[:, None] + [0, 1]).ravel()
    return make_outlines(vertices, starts, outlines.part_starts, outlines.zone_starts)


def refuse_inside_out(outlines: Outlines) -> None:
    """Refuse densified outlines if the left of any shell is the larger side of the globe."""
    shells = Rings.of(outlines).take(outlines.part_starts[:-1])
    east, north = shells.steps().T
    east = short_way(east)
    heights = np.sin(np.radians(shells.vertices[:, 1] + north / 2))
    turns = np.round(reduce_runs(np.add, east, shells.starts, 0) / 360)
    # The area on the left, in a unit of which the sphere has 720. It is negative for the outside.
    left = 360 * np.abs(turns) - reduce_runs(np.add, east * heights, shells.starts, 0)
    for part in np.flatnonzero((left < -1e-9) | ((turns != 0) & (left > 360)))[:1]:
        zone = np.searchsorted(outlines.zone_starts, part, "right") - 1
        raise InputError(
            f"zone {zone} runs clockwise, and the declared orientation makes it the rest of the "
            "globe: reverse its ring, or split it into parts smaller than a hemisphere"
        )


def _middles(first: FloatArray, second: FloatArray, body: Ellipsoid) -> FloatArray:
    # Neighbours walk a shared edge opposite ways, and must cut it at the very same points.
    swap = (first[:, :1] > second[:, :1]) | (
        (first[:, :1] == second[:, :1]) & (first[:, 1:] > second[:, 1:])
    )
    start, end = np.where(swap, second, first), np.where(swap, first, second)
    geodesics = body.geodesics()
    azimuths, _, metres = geodesics.inv(*start.T, *end.T)
    middles = np.column_stack(geodesics.fwd(start[:, 0], start[:, 1], azimuths, metres / 2)[:2])
    # Rounding must not push an edge along 180° to the other side of the map.
    middles[:, 0] = np.where(start[:, 0] == end[:, 0], start[:, 0], middles[:, 0])
    return middles


def _is_bowed(
    first: FloatArray, second: FloatArray, middles: FloatArray, body: Ellipsoid
) -> BoolArray:
    step = second - first
    step[:, 0] = short_way(step[:, 0])
    # Half the tolerance, as the middle need not be where an edge strays most.
    strays = _degrees_apart(first + step / 2, middles) * body.metres_a_degree > TOLERANCE / 2
    return strays | (_degrees_apart(first, second) > _LONGEST_STEP)


def _degrees_apart(first: FloatArray, second: FloatArray) -> FloatArray:
    (x1, y1), (x2, y2) = np.radians(first).T, np.radians(second).T
    haversine = np.sin((y2 - y1) / 2) ** 2 + np.cos(y1) * np.cos(y2) * np.sin((x2 - x1) / 2) ** 2
    return np.degrees(2 * np.arcsin(np.sqrt(haversine.clip(0, 1))))
