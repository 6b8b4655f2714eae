"""Zones in arrays with room to spare, under R-trees that are kept up as zones move, come and go.

A new zone goes after the last, and a dropped one leaves a gap. When the room runs out, the zones
are laid out afresh with half as much again, so on average a change costs what its zones do.
"""

import copy
import math
from typing import Self

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.outlines import Outlines, bounds_of_runs
from ringfence.core.ragged import offsets, owners, reduce_runs, spread, take_zones
from ringfence.kernels.index.packed_rtree import EMPTY, FAN, RUN, PartTree, RTree, stack_levels
from ringfence.kernels.motion.broad_phase import UNSURE, EdgeGrid, list_edges
from ringfence.kernels.motion.enter_leave import STATE_COLUMNS, MoveScratch
from ringfence.kernels.motion.moves import PERIOD, PLANE, Spheroid
from ringfence.kernels.motion.zone_poses import (
    CHANGED_AT,
    FIRST_PART,
    IS_PERIODIC,
    JUMPED_AT,
    MOST_POSES,
    MOVES,
    STOP_PART,
    ZONE_COLUMNS,
    Poses,
    move_zones,
    refit_zones,
)
from ringfence.plane.rtree import pack, pack_by_place

# The least spare room, in zones, parts or rings.
SPARE = 16
# Indexing is done once searches may have lost about ten times what it costs, in visits to a node.
INDEX_COST, INDEX_COST_A_PART = 400_000, 100
# The grid of more vertices would take too much of a frame.
MOST_IN_A_FRAME = 50_000
# An update that no mover has seen.
_UNSEEN = 1 << 62
_CELLS_AN_EDGE = 2
_FEWEST_CELLS, _MOST_CELLS = 2**16, 2**22
# Far more than adding 360° rounds. A move this near the sides only takes the longer way.
_SIDE_SLACK = 2.0**-30
_NONE = np.empty(0, np.int32)
_NO_GRID = EdgeGrid(_NONE, _NONE, _NONE, np.ones(1, np.uint8), (0.0,) * 4, (1, 1), (0.0, 0.0), 0)

# The zones, their rows of `Poses.zones`, their past poses, and the updates that ended those.
_Compacted = tuple[Outlines, IntArray, FloatArray, IntArray]


def _gather(source: PartTree, firsts: IntArray, stops: IntArray) -> Outlines:
    """The zones that have these ranges of parts."""
    parts = spread(firsts, stops - firsts)
    part_sizes = source.part_starts[parts + 1] - source.part_starts[parts]
    rings = spread(source.part_starts[parts], part_sizes)
    ring_sizes = source.ring_starts[rings + 1] - source.ring_starts[rings]
    rows = spread(source.ring_starts[rings], ring_sizes)
    starts = offsets(ring_sizes), offsets(part_sizes), offsets(stops - firsts)
    return Outlines(source.vertices.take(rows, axis=0), *starts)


class ZoneStore:
    """What `enter_leave.advance` reads. `periodic` marks the zones on a globe that come with their
    own copies 360° apart, as `globe.tracks` makes them.

    `grid` is valid for movers that have seen update `indexed_at`.
    """

    indexed_at: int
    _moved_at: int  # The last update in which any zone moved.
    _used: tuple[int, int, int]  # Vertices, rings and parts, gaps included.
    _is_new: bool  # Whether no grid has been considered since the zones were laid out.
    _unsorted: int  # Parts that were added since the tree was sorted.

    def __init__(
        self, outlines: Outlines, periodic: BoolArray | bool = False, globe: Spheroid = PLANE
    ) -> None:
        self.count, self.globe = outlines.zone_count, globe
        table = np.zeros((self.count, ZONE_COLUMNS), np.int64)
        table[:, IS_PERIODIC] = periodic
        self._lay_out(outlines, table, np.empty((1, 0, 2)), np.zeros((1, self.count), np.int64))

    def outlines_of(self, numbers: IntArray) -> Outlines:
        return _gather(self.trees, *self.poses.zones[numbers].T[[FIRST_PART, STOP_PART]])

    def move(self, numbers: IntArray, vertices: FloatArray, update: int, seen: int) -> None:
        """Give zones as many new vertices as they have. Every mover has seen update `seen`."""
        layers = 2 if seen >= self._moved_at else 1 + MOST_POSES
        if layers > len(self.poses.vertices):
            self._deepen(layers)
        if moved := move_zones.direct(self.trees, self.poses, numbers, vertices, update, seen):
            self._moved_at = update
            self._refit(numbers[:moved])

    def replace(
        self, numbers: IntArray, outlines: Outlines, periodic: BoolArray, update: int, seen: int
    ) -> None:
        """`move` those zones whose vertices pair up with their new ones, and `place` the others."""
        follows = _have_same_rings(outlines, self.outlines_of(numbers))
        if not follows.all():
            jumps = np.flatnonzero(~follows)
            self.place(numbers[jumps], take_zones(outlines, jumps), periodic[jumps], update)
            outlines = take_zones(outlines, np.flatnonzero(follows))
        self.move(numbers[follows], outlines.vertices, update, seen)

    def place(
        self, numbers: IntArray, outlines: Outlines, periodic: BoolArray | bool, update: int
    ) -> None:
        """Put new outlines in place of some zones, which thereby jump, or after the last zone."""
        is_new = numbers >= self.count
        if not is_new.all():
            self.drop(numbers[~is_new], update)
            self.indexed_at = max(self.indexed_at, update)
        sizes = len(outlines.vertices), len(outlines.ring_starts) - 1, len(outlines.part_starts) - 1
        trees, count = self.trees, self.count + int(is_new.sum())
        rooms = len(trees.vertices), len(trees.ring_starts) - 1, len(trees.part_zones)
        if count > len(self.poses.zones) or (np.add(self._used, sizes) > rooms).any():
            self._lay_out(*self._compacted(), extra=sizes)
        parts, self.count = self._append(numbers, outlines), count
        self.poses.zones[numbers, CHANGED_AT] = update
        self.poses.zones[numbers, IS_PERIODIC] = periodic
        self._unsorted += parts
        self._refit(numbers)

    def drop(self, numbers: IntArray, update: int) -> None:
        """Make zones empty."""
        self._refit(numbers)  # This marks their cells.
        table = self.poses.zones
        firsts, stops = table[numbers, FIRST_PART], table[numbers, STOP_PART]
        self.trees.parts.boxes[self._part_leaves[spread(firsts, stops - firsts)]] = EMPTY
        table[numbers] = 0
        table[numbers, CHANGED_AT] = table[numbers, JUMPED_AT] = update

    def expect(self, searches: int, update: int) -> None:
        """Index afresh, once zones that wandered or were added have slowed searches enough."""
        self._waste += searches * (self._unsorted // FAN + (self._moved_at == update))
        self._waste += searches * (INDEX_COST >> 12) * self._is_new
        if self._waste > INDEX_COST + INDEX_COST_A_PART * self._used[2]:
            self._sort()
            self.indexed_at, self._is_new = _UNSEEN, False
            # On a globe, a zone that moves may be seen in other cells than those that it marks.
            if not self.globe[0] and self._used[0] <= MOST_IN_A_FRAME:
                self.index_edges(update, 1)

    def index_edges(self, update: int, most: int) -> None:
        """Make the `grid` of the zones as they stand after an update, if they have an extent."""
        trees, table = self.trees, self.poses.zones[: self.count]
        left, bottom, right, top = trees.parts.boxes[-1].tolist()
        starts = trees.ring_starts[trees.part_starts[: self._used[2] + 1]]
        part_zones, sides = trees.part_zones[: self._used[2]], (-math.inf, math.inf)
        if self.globe[0]:
            # Parts that hang over one side of the map are seen, shifted, on the other.
            boxes = bounds_of_runs(trees.vertices, starts)[table[part_zones, IS_PERIODIC] == 0]
            west, east = boxes[:, 2].max(initial=180), boxes[:, 0].min(initial=-180)
            sides = west - PERIOD + _SIDE_SLACK, east + PERIOD - _SIDE_SLACK
            left, right = max(left, -180), min(right, 180)
        width, height, edges = right - left, top - bottom, self._used[0]
        if edges > 2**27 or not all(2.0**-500 < side < 2.0**500 for side in (width, height)):
            return
        is_whole = table[:, STOP_PART] - table[:, FIRST_PART] == 1
        zones = np.where(is_whole[part_zones], part_zones, UNSURE).astype(np.int32)
        grid = _NO_GRID._replace(zones=zones.repeat(np.diff(starts)), sides=sides, most=most)
        firsts, stops = trees.part_starts[table.T[[FIRST_PART, STOP_PART]]]
        rings, room = spread(firsts, stops - firsts), 8 * edges + 2**18
        cells = min(max(_CELLS_AN_EDGE * edges, _FEWEST_CELLS), _MOST_CELLS)
        while True:  # Long edges pass through many cells, so those may have to be fewer.
            columns = int(min(max(math.sqrt(cells * width / height), 1), cells))
            rows = cells // columns
            frame = left, bottom, columns / width, rows / height
            counts = np.zeros(cells + 1, np.int32)
            grid = grid._replace(starts=counts, frame=frame, shape=(columns, rows))
            if (total := list_edges(trees, rings, grid, room)) <= room:
                break
            cells = max(cells // 4, 1)
        np.cumsum(counts, out=counts)
        self.grid = grid._replace(
            edges=np.empty(total, np.int32), changed=np.zeros(cells, np.uint8)
        )
        list_edges(trees, rings, self.grid, room)
        self.indexed_at = update

    def _lay_out(
        self,
        outlines: Outlines,
        table: IntArray,
        past: FloatArray,
        left_at: IntArray,
        extra: tuple[int, int, int] = (0, 0, 0),
    ) -> None:
        """`past` has layers of the vertices of just those zones that have past poses."""
        spare = SPARE + self.count // 2
        sizes = len(outlines.vertices), len(outlines.ring_starts), len(outlines.part_starts)
        vertices, rings, parts = (
            3 * (a + b) // 2 + spare for a, b in zip(sizes, extra, strict=True)
        )
        zones, runs = self.count + spare, vertices // RUN + SPARE
        self.poses = Poses(
            np.zeros((zones, ZONE_COLUMNS), np.int64),
            np.zeros((len(past), runs * RUN, 2)),
            np.zeros((len(past), zones), np.int64),
        )
        self.poses.zones[: self.count], self.poses.left_at[:, : self.count] = table, left_at
        starts = np.zeros(rings + 1, np.int64), np.zeros(parts + 1, np.int64)
        part_zones, self._part_leaves = np.zeros(parts, np.int64), np.arange(parts)
        self.trees = PartTree(
            self.poses.vertices[0],
            starts[0],
            starts[1],
            part_zones,
            _empty_tree(parts),
            np.arange(parts),
            _empty_tree(runs),
        )
        # On a globe, a part can be in reach three times over.
        self.scratch = MoveScratch(
            np.empty(3 * parts + 1, np.int64),
            np.empty(3 * parts + 1, np.int64),
            np.zeros((zones, STATE_COLUMNS), np.int64),
            np.empty(zones, np.int64),
        )
        self.grid, self.indexed_at, self._is_new = _NO_GRID, _UNSEEN, True
        self._used, self._moved_at = (0, 0, 0), int(left_at.max(initial=0))
        self._append(np.arange(self.count), outlines)
        self.poses.vertices[:, self._moved_rows()] = past
        self._refit(np.arange(self.count))
        self._sort()

    def _append(self, numbers: IntArray, outlines: Outlines) -> int:
        """Write zones after the last. Returns how many parts they have."""
        (vertex, ring, part), trees = self._used, self.trees
        vertices, ring_starts, part_starts, zone_starts = outlines
        trees.vertices[vertex : vertex + len(vertices)] = vertices
        trees.ring_starts[ring : ring + len(ring_starts)] = ring_starts + vertex
        trees.part_starts[part : part + len(part_starts)] = part_starts + ring
        parts = len(part_starts) - 1
        trees.part_zones[part : part + parts] = numbers[owners(zone_starts)]
        self.poses.zones[numbers, FIRST_PART] = zone_starts[:-1] + part
        self.poses.zones[numbers, STOP_PART] = zone_starts[1:] + part
        self._used = vertex + len(vertices), ring + len(ring_starts) - 1, part + parts
        return parts

    def _refit(self, numbers: IntArray) -> None:
        trees = self.trees
        boxes = trees.parts.boxes, trees.runs.boxes
        leaves, period = self._part_leaves, PERIOD if self.globe[0] else 0.0
        refit_zones.direct(trees, self.poses, numbers, leaves, period, *boxes, self.grid)

    def _sort(self) -> None:
        tree, leaf_parts, parts = self.trees.parts, self.trees.leaf_parts, self._used[2]
        by_place, order = pack_by_place(tree.boxes[:parts])
        tree.boxes[:parts], leaf_parts[:parts] = by_place.boxes[:parts], leaf_parts[order]
        self._part_leaves[leaf_parts[:parts]] = np.arange(parts)
        stack_levels(tree.level_starts, tree.boxes)
        self._waste = self._unsorted = 0

    def _moved_rows(self) -> IntArray:
        """The rows of vertices of the zones that have past poses, zone by zone."""
        table = self.poses.zones[: self.count]
        ranges = table[table[:, MOVES] > 0].T[[FIRST_PART, STOP_PART]]
        starts, stops = self.trees.ring_starts[self.trees.part_starts[ranges]]
        return spread(starts, stops - starts)

    def _deepen(self, layers: int) -> None:
        """Add layers for past poses. They take memory only where zones that move write to them."""
        (table, old, left_at), rows = self.poses, self._moved_rows()
        vertices = np.zeros((layers, *old.shape[1:]))
        vertices[0, : self._used[0]], vertices[: len(old), rows] = (
            old[0, : self._used[0]],
            old[:, rows],
        )
        self.poses = Poses(table, vertices, np.pad(left_at, ((0, layers - len(old)), (0, 0))))
        self.trees = self.trees._replace(vertices=vertices[0])

    def _compacted(self) -> _Compacted:
        """All that `_lay_out` needs, with no gaps and no spare room."""
        table, vertices, left_at = self.poses
        outlines, past = self.outlines_of(np.arange(self.count)), vertices[:, self._moved_rows()]
        return outlines, table[: self.count], past, left_at[:, : self.count]

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """Setting the state lays the zones out in new arrays, so it need not be copied first."""
        return copy.copy(self)

    def __getstate__(self) -> tuple[int, Spheroid, _Compacted]:
        return self.count, self.globe, self._compacted()

    def __setstate__(self, state: tuple[int, Spheroid, _Compacted]) -> None:
        self.count, self.globe, zones = state
        self._lay_out(*zones)


def _empty_tree(leaves: int) -> RTree:
    tree = pack(np.broadcast_to(EMPTY, (leaves, 4)))
    return tree._replace(boxes=tree.boxes.copy())


def _have_same_rings(new: Outlines, old: Outlines) -> BoolArray:
    """For each zone, whether both have as many parts, rings in each, and vertices in each ring."""
    if all(map(np.array_equal, new[1:], old[1:])):
        return np.ones(new.zone_count, bool)
    same = np.diff(new.zone_starts) == np.diff(old.zone_starts)
    for level in ("part_starts", "ring_starts"):
        alike = np.flatnonzero(same)
        ours, theirs = take_zones(new, alike), take_zones(old, alike)
        equal = np.diff(getattr(ours, level)) == np.diff(getattr(theirs, level))
        starts = ours.zone_starts if level == "part_starts" else ours.part_starts[ours.zone_starts]
        same[alike] = reduce_runs(np.logical_and, equal, starts, True)
    return same
