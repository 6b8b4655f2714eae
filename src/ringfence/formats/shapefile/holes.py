"""Which of a Shapefile's rings are holes.

The format tells them by their winding, and GDAL trusts that, but many programs wind them otherwise.
Finding every ring's place takes longer than reading the file, so only the shapes whose rings are
not where their winding says are sorted out again.
"""

import numpy as np

from ringfence.cells.geometry.features import nest_rings
from ringfence.core.arrays import IntArray
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import Rings, owners, ring_zones
from ringfence.plane.rtree import locate_in_zones, part_tree_of


def with_true_holes(outlines: Outlines) -> Outlines:
    """The same rings, with a hole being a ring within another."""
    return nest_rings(outlines, misplaced_rings(outlines))


def misplaced_rings(outlines: Outlines) -> IntArray:
    """All the rings of each zone that has one out of its place."""
    rings, zones, parts = Rings.of(outlines), ring_zones(outlines), owners(outlines.part_starts)
    tested = np.flatnonzero((np.bincount(zones)[zones] > 1) & (rings.sizes > 0))
    if not len(tested):
        return tested
    misplaced = tested[_locations(outlines, rings, tested, zones[tested]).max(axis=0) > 0]
    holes = tested[tested != outlines.part_starts[parts[tested]]]
    holed, shell_of = np.unique(parts[holes], return_inverse=True)
    shells = rings.take(outlines.part_starts[holed]).as_zones()
    astray = holes[_locations(shells, rings, holes, shell_of).min(axis=0) < 0]
    wrong = zones[np.concatenate([misplaced, astray])]
    return np.flatnonzero(np.isin(zones, wrong))


def _locations(outlines: Outlines, rings: Rings, which: IntArray, zones: IntArray) -> np.ndarray:
    """Where two vertices of each ring are in a zone. One alone may be where two rings touch."""
    firsts = rings.starts[which]
    x, y = rings.vertices[np.concatenate([firsts, firsts + rings.sizes[which] // 2])].T
    trees = part_tree_of(outlines)
    return locate_in_zones(trees, outlines.zone_starts, x, y, np.tile(zones, 2)).reshape(2, -1)
