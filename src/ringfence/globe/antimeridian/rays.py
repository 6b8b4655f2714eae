"""Rays in longitude and latitude, which go the short way round."""

import numpy as np

from ringfence.core.arrays import FloatArray, IntArray
from ringfence.plane.boundary import Edges, Rays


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
