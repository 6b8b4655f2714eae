"""Which shapes touch which zones, and how much of each shape a zone covers.

The pairs are exact. What a pair shares is clipped by a kernel if both are short convex rings, and
otherwise by GEOS. The pieces are then measured by the caller's rule, on a plane or on the globe.
"""

from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfence.cells.geometry.geometries import outlines_from_shapely
from ringfence.core.arrays import BoolArray, FloatArray, IntArray, ObjectArray, frozen
from ringfence.core.lazy import lazy_property
from ringfence.core.lines import AREA, paths_of, shapes_of, zone_dimensions
from ringfence.core.outlines import Outlines, bounds_of_runs, frozen_outlines
from ringfence.core.ragged import Rings, offsets, owners, ring_zones, take_zones
from ringfence.core.threads import run_interruptibly, run_ranges
from ringfence.kernels.boundary.convex_clip import WoundRings, clip_pairs, fill_windings
from ringfence.kernels.boundary.touching_pairs import (
    MEETS,
    RELATION_BITS,
    UNSETTLED,
    WITHIN,
    ZONE_BITS,
    list_touching,
    place_boxes,
)
from ringfence.kernels.index.packed_rtree import PartTree
from ringfence.plane.areas import shoelace
from ringfence.plane.locate import GrowingIndex, PairTally
from ringfence.plane.overlay import valid_shapes, vertex_starts
from ringfence.plane.rtree import part_tree_of

#: The area of each zone of some outlines whose holes wind against their shells.
MeasureAreas = Callable[[Outlines], FloatArray]
#: The length of each of some lines.
MeasureLengths = Callable[[Rings], FloatArray]

# Each is some milliseconds of work, after which Ctrl-C is seen.
SHAPES_AT_ONCE, CONVEX_PAIRS_AT_ONCE, GEOS_PAIRS_AT_ONCE = 1 << 14, 1 << 12, 1 << 10
# A shape under this share of the map's width is likely to lie in one cell of the index.
SMALL = 1 / 512
# Searching the trees for one shape costs about what so many edges cost the cell index to build.
EDGES_A_SEARCH = 24
# A shape reads its cell's list twice, so it repays the index that two points would.
POINTS_A_SHAPE = 2


class Pairs(NamedTuple):
    """(2, m) numbers of shapes and of zones, sorted; and how each shape lies to its zone."""

    numbers: IntArray
    relations: NDArray[np.int8]

    def with_touches(self, shapes: IntArray, zones: IntArray) -> "Pairs":
        """These pairs and some more, which may be among them already."""
        numbers = np.hstack([self.numbers, [shapes, zones]])
        firsts = np.unique(numbers[0] << ZONE_BITS | numbers[1], return_index=True)[1]
        relations = np.pad(self.relations, (0, len(shapes)), constant_values=MEETS)
        return Pairs(frozen(numbers[:, firsts]), relations[firsts])


class Operand:
    """One side of an intersection. What is derived from its zones is kept, for the next batch."""

    def __init__(self, outlines: Outlines) -> None:
        self.outlines = outlines

    @lazy_property
    def trees(self) -> PartTree:
        size = len(self.outlines.vertices)
        return run_interruptibly(lambda: part_tree_of(self.outlines), size=size)

    @lazy_property
    def rings(self) -> WoundRings:
        return _wound(self.outlines)

    def convex_rings(self, zones: IntArray) -> IntArray:
        """Each zone's ring, if that is all that it has and the kernel can clip it, or else -1."""
        first, stop = self.outlines.part_starts[self.outlines.zone_starts[[zones, zones + 1]]]
        is_convex = stop - first == 1
        is_convex[is_convex] = self.rings.windings[first[is_convex]] != 0
        return np.where(is_convex, first, -1)

    def for_geos(self, zones: IntArray) -> ObjectArray:
        """`geos_shapes` of some zones."""
        shapes, is_known = self._converted
        if len(new := np.unique(zones[~is_known[zones]])):
            shapes[new] = geos_shapes(take_zones(self.outlines, new))
            is_known[new] = True
        return shapes[zones]

    @lazy_property
    def _converted(self) -> tuple[ObjectArray, BoolArray]:
        return np.empty(self.outlines.zone_count, object), np.zeros(self.outlines.zone_count, bool)


#: An operand, and its zone in each of some pairs.
Side = tuple[Operand, IntArray]


def touching_pairs(
    shapes: Outlines, zones: Operand, threads: int | None, index: GrowingIndex | None = None
) -> Pairs:
    """Every shape and zone that share a point. With `index`, small shapes are placed sooner."""
    placed = np.full(shapes.zone_count, UNSETTLED)
    if index is not None:
        _place_small(shapes, index, zones.trees.parts.boxes[-1], placed, threads)
    within, rest = np.flatnonzero(placed >= 0), np.flatnonzero(placed == UNSETTLED)
    searched = _search(among(shapes, rest)[0], rest, zones, threads)
    keys = np.concatenate(
        [(within << ZONE_BITS | placed[within]) << RELATION_BITS | WITHIN, *searched]
    )
    keys.sort()
    numbers = keys >> np.array([[RELATION_BITS + ZONE_BITS], [RELATION_BITS]])
    numbers[1] &= (1 << ZONE_BITS) - 1
    return Pairs(frozen(numbers), (keys & (1 << RELATION_BITS) - 1).astype(np.int8))


def _place_small(
    shapes: Outlines,
    index: GrowingIndex,
    map_box: FloatArray,
    placed: IntArray,
    threads: int | None,
) -> None:
    """Fill in `placed`, if enough of the shapes are small to repay the cell index."""
    boxes = bounds_of_runs(shapes.vertices, vertex_starts(shapes))
    with np.errstate(over="ignore", invalid="ignore"):
        small = np.count_nonzero(boxes[:, 2] - boxes[:, 0] < SMALL * (map_box[2] - map_box[0]))
    if not small or (index.points_seen + small) * EDGES_A_SEARCH < index.edges:
        return
    cells = index.for_points(POINTS_A_SHAPE * int(small), threads)

    def work(start: int, stop: int) -> None:
        place_boxes(*cells.arrays, boxes[start:stop], placed[start:stop])

    run_ranges(work, len(boxes), chunk=cells.chunk, threads=threads)


def _search(
    shapes: Outlines, numbers: IntArray, zones: Operand, threads: int | None
) -> list[IntArray]:
    """The pairs that `list_touching` finds, for shapes that have these numbers."""
    trees, zone_starts = zones.trees, zones.outlines.zone_starts
    sides = part_tree_of(shapes), shapes.zone_starts, numbers, trees, zone_starts
    tally, zone_count = PairTally(), len(zone_starts) - 1

    def work(first: int, stop: int) -> list[IntArray]:
        leaves = np.empty(len(trees.leaf_parts) + 1, np.int64)
        known, found = np.zeros(zone_count, np.int64), []
        room = np.empty(zone_count + 4 * SHAPES_AT_ONCE, np.int64)
        while first < stop:
            first, count = list_touching(*sides, first, stop, leaves, known, room)
            tally.add(count)
            found.append(room[:count].copy())
        return found

    return list(chain(*run_ranges(work, len(numbers), chunk=SHAPES_AT_ONCE, threads=threads)))


def among(outlines: Outlines, numbers: IntArray) -> tuple[Outlines, IntArray]:
    """The zones that these numbers name, once each, and the numbers that they have there."""
    is_named = np.zeros(outlines.zone_count, bool)
    is_named[numbers] = True
    if is_named.all():
        return outlines, numbers
    return take_zones(outlines, np.flatnonzero(is_named)), np.cumsum(is_named)[numbers] - 1


def totals_by(groups: IntArray, values: FloatArray, count: int) -> FloatArray:
    """The sum of the values in each of so many groups. With no values, NumPy gives integers."""
    return np.bincount(groups, values, count).astype(np.float64, copy=False)


def shared_areas(
    first: Side, second: Side, measure: MeasureAreas, threads: int | None
) -> FloatArray:
    """The area that each pair shares."""
    (ours, firsts), (theirs, seconds) = first, second
    areas, is_done = np.empty(len(firsts)), np.zeros(len(firsts), bool)
    rings, windows = ours.convex_rings(firsts), theirs.convex_rings(seconds)
    convex = np.flatnonzero((rings >= 0) & (windows >= 0))

    def clip(start: int, stop: int) -> None:
        rows = convex[start:stop]
        pieces, is_done[rows] = _clipped(ours.rings, rings[rows], theirs.rings, windows[rows])
        areas[rows] = measure(pieces)

    run_ranges(clip, len(convex), chunk=CONVEX_PAIRS_AT_ONCE, threads=threads)
    if len(rest := np.flatnonzero(~is_done)):
        import shapely

        def measure_shapes(pieces: ObjectArray) -> FloatArray:
            return measure(outlines_from_shapely(shapely.orient_polygons(pieces)))

        sides = (ours, firsts[rest]), (theirs, seconds[rest])
        areas[rest] = _by_geos(*sides, measure_shapes, threads)
    return areas


def convex_areas(first: Outlines, second: Outlines) -> list[float] | None:
    """The areas of two shapes and of what they share, if the kernel can clip them unscaled."""
    if len(first.ring_starts) != 2 or len(second.ring_starts) != 2:
        return None
    ring, window = _wound(first), _wound(second)
    if not (ring.windings[0] and window.windings[0]):
        return None
    size = len(ring.vertices) + len(window.vertices)
    each, piece = np.arange(4), np.empty((size, 2))
    ends, is_done = np.empty(2, np.int64), np.empty(1, np.int8)
    clip_pairs(ring, each[:1], window, each[:1], piece, ends, is_done)
    starts = np.array([0, len(ring.vertices), size, size + ends[1]])
    rings = Rings(np.concatenate([ring.vertices, window.vertices, piece]), starts)
    areas = shoelace(rings, each)[0].tolist()
    is_moderate = min(areas[:2]) > 2.0**-200 and max(areas[:2]) < 2.0**200
    return areas if is_done[0] and is_moderate else None


def shared_lengths(
    lines: Side, zones: Side, measure: MeasureLengths, threads: int | None
) -> FloatArray:
    """The length of each pair's line that its zone covers."""
    import shapely

    def measure_shapes(pieces: ObjectArray) -> FloatArray:
        parts, rows = shapely.get_parts(pieces, return_index=True)
        paths = Rings(shapely.get_coordinates(parts), offsets(shapely.get_num_coordinates(parts)))
        return totals_by(rows, measure(paths), len(pieces))

    return _by_geos(lines, zones, measure_shapes, threads)


def geos_shapes(outlines: Outlines) -> ObjectArray:
    """Each zone's area as a valid shapely geometry, or else its lines or points."""
    is_area = zone_dimensions(outlines) == AREA
    shapes = np.empty(len(is_area), object)
    for zones, convert in (is_area, valid_shapes), (~is_area, shapes_of):
        if zones.any():
            shapes[zones] = convert(take_zones(outlines, np.flatnonzero(zones)))
    return shapes


def edges_as_zones(outlines: Outlines) -> tuple[Outlines, IntArray]:
    """Each edge or lone point as a line of its own, and the zone that it is from."""
    paths = paths_of(outlines)
    starts = np.flatnonzero(paths.edge_starts())
    vertices = paths.vertices.take((starts[:, None] + (0, 1, 0)).ravel(), axis=0)
    edges = Rings(vertices, 3 * np.arange(len(starts) + 1)).as_zones()
    return edges, ring_zones(outlines)[owners(paths.starts)[starts]]


def _wound(outlines: Outlines) -> WoundRings:
    rings = WoundRings(*outlines[:2], np.empty(len(outlines.ring_starts) - 1, np.int8))
    fill_windings(rings)
    return rings


def _clipped(
    rings: WoundRings, firsts: IntArray, windows: WoundRings, seconds: IntArray
) -> tuple[Outlines, BoolArray]:
    """One zone for each pair of convex rings, and whether the kernel could finish it."""
    room = (rings.starts[firsts + 1] - rings.starts[firsts]).sum()
    room += (windows.starts[seconds + 1] - windows.starts[seconds]).sum()
    each, is_done = np.arange(len(firsts) + 1), np.empty(len(firsts), np.int8)
    vertices, starts = np.empty((room, 2)), np.empty_like(each)
    clip_pairs(rings, firsts, windows, seconds, vertices, starts, is_done)
    return frozen_outlines(vertices[: starts[-1]], starts, each, each), is_done.view(np.bool_)


def _by_geos(
    first: Side, second: Side, measure: Callable[[ObjectArray], FloatArray], threads: int | None
) -> FloatArray:
    import shapely

    ours, theirs = (operand.for_geos(zones) for operand, zones in (first, second))

    def work(start: int, stop: int) -> FloatArray:
        with np.errstate(all="ignore"):
            return measure(shapely.intersection(ours[start:stop], theirs[start:stop]))

    return np.concatenate(run_ranges(work, len(ours), chunk=GEOS_PAIRS_AT_ONCE, threads=threads))
