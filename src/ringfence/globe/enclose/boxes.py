"""Boxes of meridians and parallels. One whose east is less than its west crosses 180°."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.ragged import Rings
from ringfence.globe.ellipsoid import Ellipsoid, ring_lengths
from ringfence.globe.enclose.wkb import LINE, POINT, POLYGON, to_wkb
from ringfence.kernels.enclose.narrowest_box import MAX_SECTORS, find_boxes

WHOLE_WORLD = (-180.0, -90.0, 180.0, 90.0)
_NODES = 24
_LAST_LONGITUDE = float(np.nextafter(180, 0))
# Which vertices of a ring of seven each type writes, without and with the middles of wide sides.
_WRITTEN = np.array(
    [
        [[1, 0, 0, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0, 0]],
        [[1, 0, 0, 1, 0, 0, 0], [1, 1, 0, 1, 0, 0, 0]],
        [[1, 0, 1, 1, 0, 1, 1], [1, 1, 1, 1, 1, 1, 1]],
    ],
    dtype=bool,
)


class Extremes(NamedTuple):
    """The outermost points of each group."""

    rows: IntArray  # West, south, east and north.
    bounds: FloatArray  # In the same order.
    places: IntArray  # How many different points there are, up to 3.
    needed: BoolArray  # The points that all this rests on, whatever others join them.


def extremes_of(x: FloatArray, y: FloatArray, starts: IntArray, *, any_width: bool) -> Extremes:
    """Without `any_width`, the bounds are the narrowest only where those are under 180° wide."""
    ends, needed = np.empty((len(starts) - 1, 5), np.int64), np.zeros(len(x), np.uint8)
    find_boxes(x, y, starts, MAX_SECTORS if any_width else 2, ends, needed)
    bounds = np.column_stack([(x, y)[side % 2][ends[:, side]] for side in range(4)])
    return Extremes(ends[:, :4], bounds + 0.0, ends[:, 4], needed.view(bool))


def outline_boxes(bounds: FloatArray) -> pa.Array:
    """The WKB of each box: a point or a line if it has no area."""
    west, south, east, north = bounds.T
    crosses = east < west
    types = np.choose((west != east).astype(int) + (south != north), (POINT, LINE, POLYGON))
    # A point on 180° itself keeps a piece on the side where it was written.
    lefts = np.column_stack(
        [np.where(crosses, west.clip(max=_LAST_LONGITUDE), west), np.full_like(west, -180)]
    )
    rights = np.column_stack([np.where(crosses, 180, east), east.clip(min=-_LAST_LONGITUDE)])
    # An edge of over 180° could be read as going the other way round the world.
    written = _WRITTEN[types[:, None] - POINT, (rights - lefts > 180).astype(int)]
    written[~crosses, 1] = False
    rings = _rings(lefts, south[:, None], rights, north[:, None])
    return to_wkb(rings[written], written.sum(axis=2), types)


def measure_boxes(bounds: FloatArray, body: Ellipsoid) -> tuple[FloatArray, FloatArray]:
    """Each area and perimeter, in metres. The sides of a box that circles the globe are none."""
    west, south, east, north = bounds.T
    widths = np.where(east < west, (180 - west) + (east + 180), east - west)
    # Integrated across the box itself, as the area from the equator has too few digits at a pole.
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    latitudes = np.radians((north + south)[:, None] + (north - south)[:, None] * nodes) / 2
    e2 = body.eccentricity_squared
    stretch = (1 - e2) * np.cos(latitudes) / (1 - e2 * np.sin(latitudes) ** 2) ** 2
    areas = body.metres_a_degree**2 * widths * (north - south) * (stretch * weights).sum(axis=1) / 2
    parallels = sum(ring_lengths(_flat(_rings(0, y, 1, y)), body) / 2 for y in (south, north))
    meridians = ring_lengths(_flat(_rings(0, south, 0, north)), body)
    return areas, parallels * widths + meridians * (widths < 360)


def _rings(
    west: FloatArray | float, south: FloatArray, east: FloatArray | float, north: FloatArray
) -> FloatArray:
    w, s, e, n = np.broadcast_arrays(west, south, east, north)
    middle = (w + e) / 2
    ring = np.stack([w, s, middle, s, e, s, e, n, middle, n, w, n, w, s], axis=-1)
    return ring.reshape(*w.shape, 7, 2)


def _flat(rings: FloatArray) -> Rings:
    return Rings(rings.reshape(-1, 2), 7 * np.arange(len(rings) + 1))
