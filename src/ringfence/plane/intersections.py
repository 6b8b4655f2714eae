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
from ringfence.core.lines import AREA, paths_of, shapes_of, zone_dimensions
from ringfence.core.outlines import Outlines, bounds_of_runs, frozen_outlines
from ringfence.core.ragged import Rings, offsets, owners, ring_zones, take_zones
from ringfence.core.threads import run_ranges
from ringfence.kernels.boundary.convex_clip import clip_pairs, fill_windings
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
from ringfence.plane.overlay import reversed_rings, valid_shapes, vertex_starts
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


def touching_pairs(
    shapes: Outlines,
    zones: PartTree,
    zone_starts: IntArray,
    threads: int | None,
    index: GrowingIndex | None = None,
) -> Pairs:
    """Every shape and zone that share a point. With `index`, small shapes are placed sooner."""
    placed = np.full(shapes.zone_count, UNSETTLED)
    if index is not None:
        _place_small(shapes, index, zones.parts.boxes[-1], placed, threads)
    within, rest = np.flatnonzero(placed >= 0), np.flatnonzero(placed == UNSETTLED)
    searched = _search(among(shapes, rest)[0], rest, zones, zone_starts, threads)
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
    shapes: Outlines, numbers: IntArray, zones: PartTree, zone_starts: IntArray, threads: int | None
) -> list[IntArray]:
    """The pairs that `list_touching` finds, for shapes that have these numbers."""
    sides = part_tree_of(shapes), shapes.zone_starts, numbers, zones, zone_starts
    tally, zone_count = PairTally(), len(zone_starts) - 1

    def work(first: int, stop: int) -> list[IntArray]:
        leaves = np.empty(len(zones.leaf_parts) + 1, np.int64)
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
    outlines: Outlines,
    firsts: IntArray,
    seconds: IntArray,
    measure: MeasureAreas,
    threads: int | None,
) -> FloatArray:
    """The area that zone `firsts[i]` shares with zone `seconds[i]`."""
    areas, is_done = np.empty(len(firsts)), np.zeros(len(firsts), bool)
    wound, rings = _convex_rings(outlines)
    convex = np.flatnonzero((rings[firsts] >= 0) & (rings[seconds] >= 0))

    def clip(start: int, stop: int) -> None:
        rows = convex[start:stop]
        pieces, is_done[rows] = _clipped(wound, rings[firsts[rows]], rings[seconds[rows]])
        areas[rows] = measure(pieces)

    run_ranges(clip, len(convex), chunk=CONVEX_PAIRS_AT_ONCE, threads=threads)
    if len(rest := np.flatnonzero(~is_done)):
        import shapely

        def measure_shapes(pieces: ObjectArray) -> FloatArray:
            return measure(outlines_from_shapely(shapely.orient_polygons(pieces)))

        needed, places = among(outlines, np.stack([firsts[rest], seconds[rest]]))
        ours, theirs = valid_shapes(needed)[places]
        areas[rest] = _by_geos(ours, theirs, measure_shapes, threads)
    return areas


def convex_areas(first: Outlines, second: Outlines) -> list[float] | None:
    """The areas of two shapes and of what they share, if the kernel can clip them unscaled."""
    if len(first.ring_starts) != 2 or len(second.ring_starts) != 2:
        return None
    rings = [first.vertices, second.vertices]
    size = len(rings[0]) + len(rings[1])
    starts, windings = np.array([0, len(rings[0]), size, size]), np.empty(2, np.int8)
    fill_windings(np.concatenate(rings), starts, windings)
    if 0 in (ways := windings.tolist()):
        return None
    both, piece = np.concatenate([rings[0][:: ways[0]], rings[1][:: ways[1]]]), np.empty((size, 2))
    each, ends, is_done = np.arange(4), np.empty(2, np.int64), np.empty(1, np.int8)
    clip_pairs(both, starts, each[:1], each[1:2], piece, ends, is_done)
    starts[3] += ends[1]
    areas = shoelace(Rings(np.concatenate([both, piece]), starts), each)[0].tolist()
    is_moderate = min(areas[:2]) > 2.0**-200 and max(areas[:2]) < 2.0**200
    return areas if is_done[0] and is_moderate else None


def shared_lengths(
    outlines: Outlines,
    firsts: IntArray,
    seconds: IntArray,
    measure: MeasureLengths,
    threads: int | None,
) -> FloatArray:
    """The length of the line `firsts[i]` that zone `seconds[i]` covers."""
    import shapely

    def measure_shapes(pieces: ObjectArray) -> FloatArray:
        parts, rows = shapely.get_parts(pieces, return_index=True)
        lines = Rings(shapely.get_coordinates(parts), offsets(shapely.get_num_coordinates(parts)))
        return totals_by(rows, measure(lines), len(pieces))

    shapes = geos_shapes(outlines)
    return _by_geos(shapes[firsts], shapes[seconds], measure_shapes, threads)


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


def _convex_rings(outlines: Outlines) -> tuple[Rings, IntArray]:
    """The rings, with the convex ones counter-clockwise. And for each zone its ring, if that is
    all that it has and the kernel can clip it, or else -1."""
    windings = np.zeros(len(outlines.ring_starts), np.int8)
    fill_windings(*outlines[:2], windings[:-1])
    starts = outlines.part_starts[outlines.zone_starts]
    is_convex = (np.diff(starts) == 1) & (windings[starts[:-1]] != 0)
    wound = reversed_rings(outlines, windings[:-1] < 0)
    return Rings.of(wound), np.where(is_convex, starts[:-1], -1)


def _clipped(rings: Rings, firsts: IntArray, seconds: IntArray) -> tuple[Outlines, BoolArray]:
    """One zone for each pair of convex rings, and whether the kernel could finish it."""
    ends, each = rings.starts, np.arange(len(firsts) + 1)
    room = (ends[firsts + 1] - ends[firsts] + ends[seconds + 1] - ends[seconds]).sum()
    vertices, starts = np.empty((room, 2)), np.empty_like(each)
    is_done = np.empty(len(firsts), np.int8)
    clip_pairs(*rings, firsts, seconds, vertices, starts, is_done)
    return frozen_outlines(vertices[: starts[-1]], starts, each, each), is_done.view(np.bool_)


def _by_geos(
    firsts: ObjectArray,
    seconds: ObjectArray,
    measure: Callable[[ObjectArray], FloatArray],
    threads: int | None,
) -> FloatArray:
    import shapely

    def work(start: int, stop: int) -> FloatArray:
        with np.errstate(all="ignore"):
            return measure(shapely.intersection(firsts[start:stop], seconds[start:stop]))

    return np.concatenate(run_ranges(work, len(firsts), chunk=GEOS_PAIRS_AT_ONCE, threads=threads))
