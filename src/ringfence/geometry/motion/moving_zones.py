"""A trigger's zones, some of which move from frame to frame."""

import operator
from itertools import compress, count
from typing import Any

import numpy as np

from ringfence.errors import InputError
from ringfence.geometry.core.arrays import frozen
from ringfence.geometry.core.outlines import Outlines
from ringfence.geometry.inputs.points import Plane
from ringfence.geometry.search.rtree import part_tree_of
from ringfence.geometry.shapes.polygon import Polygon
from ringfence.geometry.shapes.zone_inputs import read_polygons
from ringfence.kernels.index.packed_rtree import RTree, stack_levels
from ringfence.kernels.index.part_tree import refit_leaves
from ringfence.kernels.motion import enter_leave

# Parts that wander keep their places in the tree, which slowly makes it worse.
MOST_REFITS = 256


class MovingZones:
    """The zones that movers are tested against, and the update in which each zone last moved."""

    def __init__(self, zones: Any, plane: Plane) -> None:
        outlines, self.plane = read_polygons(zones, plane)
        self.moved_at = np.zeros(outlines.zone_count, np.int64)
        self._rebuild(zones, outlines)

    def move(self, zones: Any, update: int) -> None:
        """Take the zones where they now stand."""
        if self._refits < MOST_REFITS and self._refit(zones, update):
            return
        outlines, expected = read_polygons(zones, self.plane)[0], len(self.moved_at)
        if outlines.zone_count != expected:
            raise InputError(
                f"zones= has {outlines.zone_count} zones, but the trigger has {expected}: "
                "keep each zone's number, with None for one that is gone"
            )
        self.moved_at[:] = update
        self._rebuild(zones, outlines)

    def _rebuild(self, zones: Any, outlines: Outlines) -> None:
        self._polygons = _listed(zones)
        self._refits = 0
        self._starts = outlines.ring_starts[outlines.part_starts[outlines.zone_starts]].tolist()

        # Kernels read the zones through read-only views of arrays that `_refit` writes to.
        self._vertices = outlines.vertices.copy()
        trees = part_tree_of(outlines._replace(vertices=frozen(self._vertices[:])))
        self._boxes = trees.parts.boxes.copy(), trees.runs.boxes.copy()
        self.trees = trees._replace(
            parts=RTree(frozen(self._boxes[0][:]), trees.parts.level_starts),
            runs=RTree(frozen(self._boxes[1][:]), trees.runs.level_starts),
        )
        parts = len(trees.part_zones)
        self.scratch = enter_leave.MoveScratch(
            leaves=np.empty(parts + 1, np.int64),
            odd=np.empty(parts, np.int64),
            zones=np.zeros((outlines.zone_count, enter_leave.ZONE_COLUMNS), np.int64),
            involved=np.empty(outlines.zone_count + parts, np.int64),
        )

    def _refit(self, zones: Any, update: int) -> bool:
        """Overwrite just the polygons that changed, if each has the rings of the one before."""
        known, zones = self._polygons, getattr(zones, "_polygons", zones)
        if known is None or not isinstance(zones, list | tuple) or len(zones) != len(known):
            return False
        changed = list(compress(count(), map(operator.is_not, zones, known)))
        if not all(_is_same_build(zones[zone], known[zone]) for zone in changed):
            return False
        vertices, starts = self._vertices, self._starts
        for zone in changed:
            known[zone], self.moved_at[zone] = zones[zone], update
            vertices[starts[zone] : starts[zone + 1]] = zones[zone]._outlines[0]
        if changed:
            self._refits += 1
            refit_leaves.unchecked(self.trees, self.moved_at, update, *self._boxes)
            stack_levels.unchecked(self.trees.parts.level_starts, self._boxes[0])
            stack_levels.unchecked(self.trees.runs.level_starts, self._boxes[1])
        return True


def _listed(zones: Any) -> list[Polygon | None] | None:
    """The zones, if each is immutable, and so known by its identity not to have moved."""
    zones = getattr(zones, "_polygons", zones)
    is_listed = isinstance(zones, list | tuple) and set(map(type, zones)) <= {Polygon, type(None)}
    return list(zones) if is_listed else None


def _is_same_build(new: Any, old: Any) -> bool:
    """Whether both have the same rings: as one ring each, or through `transformed`."""
    if type(new) is not Polygon or old is None or new._plane != old._plane:
        return False
    (vertices, rings, parts, _), before = new._outlines, old._outlines
    if rings is before.ring_starts and parts is before.part_starts:
        return True
    is_plain = len(rings) == len(parts) == len(before.ring_starts) == len(before.part_starts) == 2
    return is_plain and len(vertices) == len(before.vertices)
