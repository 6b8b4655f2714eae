"""The borders of zones on the globe, for rays and distances.

The edges that only close a `cut` zone at the sides of the map are no borders there.
"""

from typing import NamedTuple

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import Rings, owners, ring_zones
from ringfence.globe.antimeridian import SLIVER
from ringfence.plane.boundary import Edges, Rays, boundary_of
from ringfence.plane.walls import walls_of


class Borders(NamedTuple):
    """Open lines. Each has a zone, and starts on the edge from its vertex in `origins`."""

    lines: Rings
    zones: IntArray
    origins: IntArray


def true_borders(drawn: Outlines) -> Borders:
    """The borders of outlines that lie within -180..180.

    An edge along a pole is no border. One along 180° is, where its zone lies on one side only.
    """
    rings, zones = Rings.of(drawn), ring_zones(drawn)
    vertex_zones = zones[owners(rings.starts)]
    x, y = rings.vertices.T
    edges = np.flatnonzero(rings.edge_starts())
    sides, poles = np.sign(x) * (abs(x) >= 180 - SLIVER), np.sign(y) * (abs(y) >= 90 - SLIVER)
    seam, polar = (edges[at[edges] * at[edges + 1] > 0] for at in (sides, poles))
    starts = np.unique(np.concatenate([rings.starts, seam + 1, polar + 1]))
    lines, sources = _one_sided(y[seam], y[seam + 1], sides[seam] > 0, vertex_zones[seam])
    origins = np.concatenate([starts[:-1], seam[sources]])
    joined = Rings.joined([Rings(rings.vertices, starts), lines])
    return Borders(joined, vertex_zones[origins], origins)


def _one_sided(
    starts: FloatArray, ends: FloatArray, is_east: BoolArray, zones: IntArray
) -> tuple[Rings, IntArray]:
    """The stretches of 180° where a zone has an edge on one side of the map but not the other,
    and which of the edges each is on."""
    y = np.concatenate([np.minimum(starts, ends), np.maximum(starts, ends)])
    order = np.lexsort((y, np.tile(zones, 2)))
    steps = np.repeat([1, -1], len(zones))[order]
    y, is_east = y[order], np.tile(is_east, 2)[order]
    east, west = np.cumsum(steps * is_east) > 0, np.cumsum(steps * ~is_east) > 0
    kept = np.flatnonzero((east != west)[:-1] & (np.diff(y) > 0))
    x = np.where(east[kept], 180.0, -180.0).repeat(2)
    vertices = np.column_stack([x, y[kept[:, None] + (0, 1)].ravel()])
    opens = np.arange(len(y)) * ((steps > 0) & np.tile(starts != ends, 2)[order])
    latest = [np.maximum.accumulate(opens * side)[kept] for side in (is_east, ~is_east)]
    return Rings(vertices, 2 * np.arange(len(kept) + 1)), order[np.where(east[kept], *latest)]


def walls_on_globe(drawn: Outlines) -> Edges:
    """The borders of what each zone covers, as rays meet them."""
    walls = walls_of(drawn)
    lines, _, origins = true_borders(walls)
    return Edges(boundary_of(walls, lines, origins, source=drawn))


def cast_on_globe(edges: Edges, rays: Rays, floats: FloatArray, ints: IntArray) -> None:
    """`edges.cast`, for a map and rays within -180..180. A ray that leaves one side of the map
    with no hit goes on from the other."""
    x1, y1, x2, y2 = rays
    ahead = np.where(np.abs(x2 - x1) > 180, x2 - np.copysign(360, x2 - x1), x2)
    edges.cast((x1, y1, ahead, y2), floats, ints)

    rows = np.flatnonzero((np.abs(ahead) >= 180) & (ints[:, 0] < 0))
    x1, y1, ahead, y2 = x1[rows], y1[rows], ahead[rows], y2[rows]
    side = np.copysign(180, ahead)
    gone = np.divide(side - x1, ahead - x1, out=np.zeros(len(rows)), where=ahead != x1)
    later, numbers = floats[rows], ints[rows]
    edges.cast((-side, y1 + gone * (y2 - y1), ahead - 2 * side, y2), later, numbers)
    later[:, 2] = gone + (1 - gone) * later[:, 2]
    floats[rows], ints[rows] = later, numbers
