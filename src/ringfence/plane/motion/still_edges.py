"""Build the grid of edges through which recorded tracks are followed."""

import math

import numpy as np

from ringfence.kernels.motion.edge_grid import UNSURE, EdgeGrid, list_edges
from ringfence.kernels.motion.moves import TURN
from ringfence.kernels.motion.zone_poses import FIRST_PART, STOP_PART
from ringfence.plane.motion.zone_store import ZoneStore

_NONE = np.empty(0, np.int32)
NO_GRID = EdgeGrid(_NONE, _NONE, _NONE, (0.0, 0.0, 0.0, 0.0), (0, 0), (0.0, 0.0))

_CELLS_AN_EDGE = 2
_FEWEST_CELLS, _MOST_CELLS = 2**14, 2**22
# Far more than adding a turn rounds. A move this near the sides only takes the longer way.
_SIDE_SLACK = 2.0**-30


def grid_of(store: ZoneStore, *, on_globe: bool) -> EdgeGrid:
    """For a store that has not changed since it was made. `NO_GRID` if the zones have no extent."""
    trees, table = store.trees, store.poses.zones[: store.count]
    part_starts = trees.part_starts[: table[:, STOP_PART].max(initial=0) + 1]
    ring_starts = trees.ring_starts[: part_starts[-1] + 1]
    left, bottom, right, top = trees.parts.boxes[-1].tolist()
    width, height, edges = right - left, top - bottom, int(ring_starts[-1])
    if edges > 2**27 or not all(2.0**-500 < side < 2.0**500 for side in (width, height)):
        return NO_GRID
    sides = -math.inf, math.inf
    if on_globe:
        west, east = max(right - TURN, -TURN / 2), min(left + TURN, TURN / 2)
        sides = west + _SIDE_SLACK, east - _SIDE_SLACK
    is_whole = table[:, STOP_PART] - table[:, FIRST_PART] == 1
    owners = trees.part_zones[: len(part_starts) - 1]
    zones = np.where(is_whole[owners], owners, UNSURE).astype(np.int32)
    zones = zones.repeat(np.diff(ring_starts[part_starts]))

    cells, most = min(max(_CELLS_AN_EDGE * edges, _FEWEST_CELLS), _MOST_CELLS), 8 * edges + 2**20
    while True:  # Long edges pass through many cells, so those may have to be fewer.
        columns = int(min(max(math.sqrt(cells * width / height), 1), cells))
        shape = columns, cells // columns
        frame = left, bottom, shape[0] / width, shape[1] / height
        grid = EdgeGrid(np.zeros(math.prod(shape) + 1, np.int32), _NONE, zones, frame, shape, sides)
        if (total := list_edges(trees.vertices, ring_starts, grid, most)) <= most:
            break
        cells = max(cells // 4, 1)
    np.cumsum(grid.starts, out=grid.starts)
    grid = grid._replace(edges=np.empty(total, np.int32))
    list_edges(trees.vertices, ring_starts, grid, most)
    return grid
