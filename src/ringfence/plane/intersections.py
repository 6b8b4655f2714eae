"""Which shapes touch which zones, and how much of each shape a zone covers.

The pairs are exact. What a pair shares is clipped by a kernel if both are short convex rings, and
otherwise by GEOS. The pieces are then measured by the caller's rule, on a plane or on the globe.
"""

from collections.abc import Callable
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ringfence.cells.geometry.geometries import outlines_from_shapely
from ringfence.core.arrays import BoolArray, FloatArray, IntArray, ObjectArray, frozen
from ringfence.core.lazy import lazy_property
from ringfence.core.lines import AREA, paths_of, shapes_of, zone_dimensions
from ringfence.core.outlines import Outlines, bounds_of_runs, frozen_outlines
from ringfence.core.ragged import Rings, offsets, owners, ring_zones, take_zones
from ringfence.core.threads import run_ranges
from ringfence.kernels.boundary.convex_clip import NOT_KNOWN, WoundRings, clip_pairs, fill_windings
from ringfence.kernels.boundary.touching_pairs import MEETS, RELATION_BITS, ZONE_BITS, list_touching
from ringfence.kernels.index.packed_rtree import PartTree
from ringfence.plane.areas import shoelace
from ringfence.plane.locate import GrowingIndex, PairTally
from ringfence.plane.overlay import valid_shapes, vertex_starts
from ringfence.plane.rtree import curve_order, part_tree_of

Value = TypeVar("Value", bound=np.generic)
#: The area of each zone of some outlines whose holes wind against their shells.
MeasureAreas = Callable[[Outlines], FloatArray]
#: The length of each of some lines.
MeasureLengths = Callable[[Rings], FloatArray]

# Each is some milliseconds of work, after which Ctrl-C is seen.
SHAPES_AT_ONCE, CONVEX_PAIRS_AT_ONCE, GEOS_PAIRS_AT_ONCE = 1 << 12, 1 << 12, 1 << 10


class TouchingPairs(NamedTuple):
    """(2, m) numbers of shapes and of zones, sorted; and how each shape lies to its zone."""

    numbers: IntArray
    relations: NDArray[np.int8]

    def with_touches(self, shapes: IntArray, zones: IntArray) -> "TouchingPairs":
        """These pairs and some more, which may be among them already."""
        numbers = np.hstack([self.numbers, [shapes, zones]])
        firsts = np.unique(numbers[0] << ZONE_BITS | numbers[1], return_index=True)[1]
        relations = np.pad(self.relations, (0, len(shapes)), constant_values=MEETS)
        return TouchingPairs(frozen(numbers[:, firsts]), relations[firsts])


class PerZone(Generic[Value]):
    """A value for each zone of some outlines, which is worked out when it is first asked for."""

    def __init__(
        self, outlines: Outlines, work: Callable[[Outlines], NDArray[Value]], kind: type[Value]
    ) -> None:
        self._outlines, self._work = outlines, work
        self._values = np.empty(outlines.zone_count, kind)
        self._is_known = np.zeros(outlines.zone_count, bool)

    def __getitem__(self, zones: IntArray) -> NDArray[Value]:
        if len(new := zones[~self._is_known[zones]]):
            named, places = among(self._outlines, new)
            self._values[new] = self._work(named)[places]
            self._is_known[new] = True
        return self._values[zones]


class Operand:
    """One side of an intersection. What is derived from its zones is kept, for the next batch."""

    def __init__(self, index: GrowingIndex) -> None:
        self._index, self.outlines = index, index.outlines

    @property
    def trees(self) -> PartTree:
        return self._index.trees

    @lazy_property
    def rings(self) -> WoundRings:
        return _rings_of(self.outlines)

    def convex_rings(self, zones: IntArray) -> IntArray:
        """Each zone's ring, if that is all that it has and the kernel can clip it, or else -1."""
        first, stop = self.outlines.part_starts[self.outlines.zone_starts[[zones, zones + 1]]]
        is_convex = stop - first == 1
        fill_windings(self.rings, first[is_convex])
        is_convex[is_convex] = self.rings.windings[first[is_convex]] != 0
        return np.where(is_convex, first, -1)

    @lazy_property
    def for_geos(self) -> PerZone[np.object_]:
        return PerZone(self.outlines, geos_shapes, np.object_)


#: An operand, and its zone in each of some pairs.
Side = tuple[Operand, IntArray]


def touching_pairs(shapes: Outlines, zones: Operand, threads: int | None) -> TouchingPairs:
    """Every shape and zone that share a point."""
    are_same, zone_count = shapes is zones.outlines, zones.outlines.zone_count
    order, tally = np.arange(shapes.zone_count), PairTally()
    if not are_same:  # Along a curve, each shape finds in the cache what the one before it read.
        order = curve_order(bounds_of_runs(shapes.vertices, vertex_starts(shapes)))
        shapes = take_zones(shapes, order)
    own = zones.trees if are_same else part_tree_of(shapes)
    others = zones.trees, zones.outlines.zone_starts, are_same

    def work(start: int, stop: int) -> list[IntArray]:
        leaves = np.empty(len(zones.trees.leaf_parts) + 1, np.int64)
        known, found = np.zeros(zone_count, np.int64), []
        room = np.empty(zone_count + 4 * SHAPES_AT_ONCE, np.int64)
        while start < stop:
            chosen = own, shapes.zone_starts[start:], order[start:stop]
            done, count = list_touching(*chosen, *others, leaves, known, room)
            tally.add(count)
            found.append(room[:count].copy())
            start += done
        return found

    pieces = run_ranges(work, len(order), chunk=SHAPES_AT_ONCE, threads=threads)
    keys = np.sort(np.concatenate([order[:0], *chain(*pieces)]))
    numbers = keys >> np.array([[RELATION_BITS + ZONE_BITS], [RELATION_BITS]])
    numbers[1] &= (1 << ZONE_BITS) - 1
    return TouchingPairs(frozen(numbers), (keys & (1 << RELATION_BITS) - 1).astype(np.int8))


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
    ring, window, each = _rings_of(first), _rings_of(second), np.arange(4)
    fill_windings(ring, each[:1])
    fill_windings(window, each[:1])
    if not (ring.windings[0] and window.windings[0]):
        return None
    size = len(ring.vertices) + len(window.vertices)
    piece = np.empty((size, 2))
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


def _rings_of(outlines: Outlines) -> WoundRings:
    return WoundRings(*outlines[:2], np.full(len(outlines.ring_starts) - 1, NOT_KNOWN, np.int8))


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

    ours, theirs = (operand.for_geos[zones] for operand, zones in (first, second))

    def work(start: int, stop: int) -> FloatArray:
        with np.errstate(all="ignore"):
            return measure(shapely.intersection(ours[start:stop], theirs[start:stop]))

    return np.concatenate(run_ranges(work, len(ours), chunk=GEOS_PAIRS_AT_ONCE, threads=threads))
