"""Many rings in two flat arrays, and the array work that reshapes them without a Python loop."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ringfence.core.arrays import BoolArray, FloatArray, IntArray, ObjectArray
from ringfence.core.outlines import Outlines, frozen_outlines, make_outlines
from ringfence.kernels.measure.rings import copy_runs

Scalar = TypeVar("Scalar", bound=np.generic)


def offsets(sizes: ArrayLike) -> IntArray:
    """Where each of several runs starts, and where the last one ends.

    >>> offsets([2, 0, 3])
    array([0, 2, 2, 5])
    """
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def owners(starts: IntArray) -> IntArray:
    """The run that each item belongs to.

    >>> owners(np.array([0, 2, 2, 5]))
    array([0, 0, 2, 2, 2])
    """
    return np.arange(len(starts) - 1).repeat(starts[1:] - starts[:-1])


def spread(firsts: IntArray | int, sizes: IntArray) -> IntArray:
    """The ranges from each of `firsts`, one after another.

    >>> spread(np.array([10, 20]), np.array([2, 3]))
    array([10, 11, 20, 21, 22])
    """
    starts = offsets(sizes)
    return np.repeat(firsts - starts[:-1], sizes) + np.arange(starts[-1])


def bounded_ranges(sizes: NDArray[np.integer], most: int) -> Iterator[tuple[int, int]]:
    """Consecutive ranges of runs, each of one run or with at most `most` items in all.

    >>> list(bounded_ranges(np.array([2, 1, 5, 1]), 3))
    [(0, 2), (2, 3), (3, 4)]
    """
    totals, start = offsets(sizes), 0
    while start < len(sizes):
        stop = max(int(np.searchsorted(totals, totals[start] + most, "right")) - 1, start + 1)
        yield start, stop
        start = stop


def reduce_runs(
    reducer: np.ufunc, values: NDArray[Scalar], starts: IntArray, empty: float
) -> NDArray[Scalar]:
    """`reducer` over each run of `values`, and `empty` for a run of none."""
    result = np.full(len(starts) - 1, empty, dtype=values.dtype)
    filled = starts[:-1] < starts[1:]
    result[filled] = reducer.reduceat(values, starts[:-1][filled])
    return result


class Rings(NamedTuple):
    """Ring `i` is `vertices[starts[i]:starts[i + 1]]`."""

    vertices: FloatArray
    starts: IntArray

    @classmethod
    def of(cls, outlines: Outlines) -> "Rings":
        return cls(outlines.vertices, outlines.ring_starts)

    @classmethod
    def joined(cls, several: Sequence["Rings"]) -> "Rings":
        sizes = np.concatenate([rings.sizes for rings in several])
        return cls(np.concatenate([rings.vertices for rings in several]), offsets(sizes))

    @property
    def sizes(self) -> IntArray:
        return np.diff(self.starts)

    def rows(self, which: IntArray) -> IntArray:
        """The rows of `vertices` that make up these rings."""
        return spread(self.starts[which], self.sizes[which])

    def take(self, which: IntArray) -> "Rings":
        return take_runs(self.vertices, self.starts[:-1][which], self.sizes[which])

    def keep(self, wanted: BoolArray) -> "Rings":
        """The same rings with only the wanted vertices."""
        rows = np.flatnonzero(wanted)
        return Rings(self.vertices.take(rows, axis=0), np.searchsorted(rows, self.starts))

    def extent(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The least and greatest in each ring of one value a vertex."""
        return (
            reduce_runs(np.minimum, values, self.starts, np.inf),
            reduce_runs(np.maximum, values, self.starts, -np.inf),
        )

    def closed(self) -> "Rings":
        """Open rings, none of them empty, with each one's first vertex again at its end."""
        firsts = self.vertices[self.starts[:-1]]
        vertices = np.insert(self.vertices, self.starts[1:], firsts, axis=0)
        return Rings(vertices, offsets(self.sizes + 1))

    def as_zones(self) -> Outlines:
        """One zone a ring."""
        each = np.arange(len(self.starts))
        return make_outlines(self.vertices, self.starts, each, each)

    def edge_starts(self) -> BoolArray:
        """Which vertices of closed rings start an edge: all but the last of each."""
        mask = np.ones(len(self.vertices), dtype=bool)
        mask[self.starts[1:][self.sizes > 0] - 1] = False
        return mask

    def neighbours(self) -> tuple[IntArray, IntArray]:
        """The row before and the row after each vertex, going round its ring."""
        before, after = np.arange(len(self.vertices)) - 1, np.arange(len(self.vertices)) + 1
        filled = self.sizes > 0
        first, last = self.starts[:-1][filled], self.starts[1:][filled] - 1
        before[first], after[last] = last, first
        return before, after

    def steps(self) -> FloatArray:
        """The edge from each vertex of closed rings, which is zero from a ring's last."""
        steps = np.empty(self.vertices.shape)
        np.subtract(self.vertices[1:], self.vertices[:-1], out=steps[:-1])
        steps[self.starts[1:][self.sizes > 0] - 1] = 0
        return steps

    def subdivided(self, longest: float) -> "Rings":
        """Closed rings, with each edge cut evenly into steps of at most `longest` in x and y."""
        least = np.maximum(*np.abs(self.steps()).T) / longest
        cut = np.flatnonzero(least > 1)
        pieces = np.ceil(least[cut]).astype(np.int64)
        added, firsts = offsets(pieces - 1), np.append(0, cut + 1)
        vertices = np.empty((len(least) + added[-1], 2))
        _copy(self.vertices, firsts, np.diff(firsts, append=len(least)), firsts + added, vertices)
        edge, whole = cut.repeat(pieces - 1), pieces.repeat(pieces - 1)[:, None]
        gone = spread(1, pieces - 1)[:, None]
        # Symmetric in the two ends, so that neighbours cut a shared edge at the same points.
        between = (self.vertices[edge] * (whole - gone) + self.vertices[edge + 1] * gone) / whole
        vertices[edge + 1 + np.arange(len(edge))] = between
        return Rings(vertices, self.starts + added[np.searchsorted(cut, self.starts)])


def take_runs(vertices: FloatArray, firsts: IntArray, sizes: IntArray) -> Rings:
    """Runs of vertices, of these sizes from each of `firsts` on, one after another."""
    starts = offsets(sizes)
    taken = np.empty((starts[-1], 2))
    _copy(vertices, firsts, sizes, starts, taken)
    return Rings(taken, starts)


def _copy(
    vertices: FloatArray, firsts: IntArray, sizes: IntArray, places: IntArray, out: FloatArray
) -> None:
    firsts, sizes = np.ascontiguousarray(firsts, np.int64), np.ascontiguousarray(sizes, np.int64)
    copy_runs(np.ascontiguousarray(vertices, np.float64), firsts, sizes, places, out)


def ring_zones(outlines: Outlines) -> IntArray:
    """The zone of each ring."""
    return owners(outlines.zone_starts)[owners(outlines.part_starts)]


def take_zones(outlines: Outlines, zones: IntArray) -> Outlines:
    """These zones alone, in this order."""
    part_counts = np.diff(outlines.zone_starts)[zones]
    parts = spread(outlines.zone_starts[zones], part_counts)
    ring_counts = np.diff(outlines.part_starts)[parts]
    rings = Rings.of(outlines).take(spread(outlines.part_starts[parts], ring_counts))
    return frozen_outlines(*rings, offsets(ring_counts), offsets(part_counts))


def assemble(
    rings: Rings,
    parts: IntArray,
    zones: IntArray,
    zone_count: int,
    *,
    rank: IntArray | None = None,
    kept: tuple[Rings, IntArray] | None = None,
) -> Outlines:
    """Outlines from rings in any order. Those with the same zone and part number form a part,
    within which they go by `rank`, if there is one.

    `kept` chooses some rings of a whole map, which are numbered ahead of `rings`. That way the
    map is copied only once.
    """
    source, chosen = kept or (rings, np.empty(0, np.int64))
    sizes = np.append(source.sizes[chosen], rings.sizes)
    order = np.lexsort((parts, zones) if rank is None else (rank, parts, zones))
    order = order[sizes[order] > 0]
    starts, places = offsets(sizes[order]), np.zeros(len(sizes), np.int64)
    places[order], vertices = starts[:-1], np.empty((starts[-1], 2))
    _copy(source.vertices, source.starts[chosen], sizes[: len(chosen)], places, vertices)
    _copy(rings.vertices, rings.starts[:-1], rings.sizes, places[len(chosen) :], vertices)

    parts, zones = parts[order], zones[order]
    firsts = np.flatnonzero((np.diff(parts, prepend=0) != 0) | (np.diff(zones, prepend=-1) != 0))
    zone_starts = offsets(np.bincount(zones[firsts], minlength=zone_count))
    return make_outlines(vertices, starts, np.append(firsts, len(order)), zone_starts)


def to_shapely(outlines: Outlines) -> ObjectArray:
    """One shapely MultiPolygon a zone, for writing."""
    import shapely

    rings = Rings.of(outlines)
    # GEOS takes no ring of under four vertices, so a shorter one repeats its last.
    repeats = np.ones(len(rings.vertices), dtype=np.int64)
    short = (rings.sizes > 0) & (rings.sizes < 4)
    repeats[rings.starts[1:][short] - 1] = 5 - rings.sizes[short]
    return shapely.from_ragged_array(
        shapely.GeometryType.MULTIPOLYGON,
        np.repeat(rings.vertices, repeats, axis=0),
        (offsets(repeats)[rings.starts], outlines.part_starts.copy(), outlines.zone_starts.copy()),
    )
