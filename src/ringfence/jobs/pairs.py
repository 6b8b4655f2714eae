"""The one step that gives a batch's rows their zones, whatever the rule and whatever the rows.

`Matcher.match` finds pairs of a row and a zone, each with its distance or share. Where a rule can
give a row any number of zones, it only notes the row, and `Matcher.pairs` lists those pairs later,
a piece at a time. So memory does not grow with the pairs, and `tag` and `count` know no rule.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfence.cells.geometry.geometries import outlines_of_any
from ringfence.coordinates.points import Points
from ringfence.core.arrays import BoolArray, FloatArray, IntArray, ObjectArray
from ringfence.core.ragged import bounded_ranges, take_zones, to_shapely
from ringfence.errors import Option
from ringfence.jobs.stream import BATCH_ROWS, RowError
from ringfence.plane.locate import count_in_every
from ringfence.shapes.zone_map import ZoneMap

Rule = Literal["each", "first", "smallest", "nearest", "all", "error"]

#: How many pairs to hold at once.
MOST_PAIRS = 2 * BATCH_ROWS
# Where zones overlap, so few of the rows that several cover nearly always show it.
_FEW_SHARED = 64
_PAIR_BYTES = 64
_SHAPE_BYTES = 2**11
_NO_ROWS = np.empty(0, np.int64)


class Pairs(NamedTuple):
    """Rows of a batch and their zones. A row that has no zone is paired with -1."""

    #: A slice stands for consecutive rows with one pair each, so that none need be copied.
    rows: IntArray | slice
    zones: IntArray
    #: The distance to the zone, or the share of the row that is in it, if either is measured.
    measures: FloatArray | None = None

    @property
    def row_numbers(self) -> IntArray:
        return np.r_[self.rows] if isinstance(self.rows, slice) else self.rows

    def take(self, which: IntArray | BoolArray) -> "Pairs":
        kept = np.flatnonzero(which) if which.dtype == bool else which
        rows = self.rows.start + kept if isinstance(self.rows, slice) else self.rows[kept]
        return Pairs(rows, self.zones[kept], None if self.measures is None else self.measures[kept])

    def between(self, start: int, stop: int) -> "Pairs":
        """The pairs from number `start` up to number `stop`."""
        rows, zones = self.rows, self.zones[start:stop]
        if isinstance(rows, slice):
            rows = slice(rows.start + start, rows.start + start + len(zones))
        else:
            rows = rows[start:stop]
        return Pairs(rows, zones, None if self.measures is None else self.measures[start:stop])

    def merged(self, other: "Pairs") -> "Pairs":
        """These pairs and those of other rows, in order of row."""
        rows = np.concatenate([self.row_numbers, other.row_numbers])
        measures = None
        if self.measures is not None and other.measures is not None:
            measures = np.concatenate([self.measures, other.measures])
        both = Pairs(rows, np.concatenate([self.zones, other.zones]), measures)
        return both.take(np.argsort(rows, kind="stable"))


class ShapeRows(NamedTuple):
    """The rows of a batch that are not single points, and their shapes, as one zone each."""

    rows: IntArray
    shapes: ZoneMap


class Matches(NamedTuple):
    """What is known of a batch at once. `x` and `y` are in the zones' coordinates."""

    x: FloatArray
    y: FloatArray
    #: For each row, one of its zones or -1, and how many zones it lies in.
    zones: IntArray
    covering: NDArray[np.int32]
    #: In order of row, the pairs of all rows but those that are `unlisted`.
    listed: Pairs
    unlisted: IntArray = _NO_ROWS
    #: Whether a row was found wholly inside several zones, and not just on their borders.
    overlapping: bool = False


@dataclass(frozen=True)
class Matcher:
    """A rule, and the zones that it is applied to."""

    zones: ZoneMap
    #: For a row in several zones.
    overlap: Rule
    #: Whether to find out if zones overlap at a row, which matters if the user chose no rule.
    finds_overlaps: bool = False
    #: How far a zone may be from a point. None if it must cover the point.
    limit: float | None = None
    #: How many of the nearest zones each point gets, in place of the rule.
    nearest: int | None = None
    #: Whether to measure the share of each row that is in its zone, which is 1 for a point.
    shares: bool = False
    #: Whether a shape gets every zone that holds some of it, whatever the rule is for points.
    splits_shapes: bool = False

    @property
    def row_bytes(self) -> int:
        """What `match` holds for each row, roughly, beyond what it holds for any point."""
        return _SHAPE_BYTES if self.shares else _PAIR_BYTES * (self.nearest or 0)

    @property
    def takes_all_within(self) -> bool:
        return self.overlap == "all" and self.limit is not None

    def match(self, x: FloatArray, y: FloatArray, shapes: ShapeRows | None = None) -> Matches:
        """For a row that is a shape, `x` and `y` are a point of it."""
        if shapes is None:
            return self._match_points(x, y)
        only_points = x.copy()
        only_points[shapes.rows] = np.nan
        return self._with_shapes(self._match_points(only_points, y)._replace(x=x), shapes)

    def pairs(self, found: Matches) -> Iterator[Pairs]:
        """Every pair, in no order. All those of one row come in one piece."""
        yield found.listed
        yield from self._unlisted_pairs(found, MOST_PAIRS)

    def pairs_by_row(self, found: Matches, most: int) -> Iterator[Pairs]:
        """Every pair, in order of row, at most `most` at once, and in one piece at least."""
        for piece in self._pieces_by_row(found, most):
            for start in range(0, max(len(piece.zones), 1), most):
                yield piece.between(start, start + most)

    def totals(self, found: Matches) -> IntArray:
        """How many of the unlisted rows each zone gets. Zones that cover them need no list."""
        if not self.takes_all_within:
            return self._in_every(found, found.unlisted, borders_too=self.overlap == "all")
        totals = np.zeros(len(self.zones), np.int64)
        for piece in self._unlisted_pairs(found, MOST_PAIRS):
            np.add.at(totals, piece.zones, 1)
        return totals

    def at(self, found: Matches, rows: IntArray | slice) -> Points:
        """These rows' points, as the zones' queries take them."""
        return self.zones.points(found.x[rows], found.y[rows])

    def _match_points(self, x: FloatArray, y: FloatArray) -> Matches:
        zones, covering = self.zones.match(self.zones.points(x, y))
        found = Matches(x, y, zones, covering, Pairs(slice(0, len(x)), zones))
        if self.nearest is not None:
            return self._k_nearest(found, self.nearest)
        is_shared = covering > 1
        shared = is_shared.nonzero()[0]
        if len(shared) and self.overlap == "error":
            first, second, *_ = self.zones.join(self.at(found, shared[:1]))[1]
            raise _in_several(shared[0], first, second)
        if len(shared) and self.overlap in ("smallest", "nearest"):
            zones[shared] = self.zones.lookup(self.at(found, shared), self.overlap)
        listed = found.listed
        if self.limit is not None:
            distances, lost = np.zeros(len(x)), np.flatnonzero(zones < 0)
            zones[lost], distances[lost] = self.zones.near.nearest(self.at(found, lost), self.limit)
            listed = listed._replace(measures=distances)
        elif self.shares:
            listed = listed._replace(measures=np.where(zones >= 0, 1.0, np.nan))
        unlisted = _NO_ROWS
        if self.takes_all_within:
            listed, unlisted = listed.take(zones < 0), np.flatnonzero(zones >= 0)
        elif len(shared) and self.overlap in ("each", "all"):
            listed, unlisted = listed.take(~is_shared), shared
        overlapping = self.finds_overlaps and len(shared) > 0 and self._overlap_at(found, shared)
        return Matches(x, y, zones, covering, listed, unlisted, overlapping)

    def _k_nearest(self, found: Matches, k: int) -> Matches:
        assert self.limit is not None
        zones, distances = self.zones.near.k_nearest(self.at(found, slice(None)), k, self.limit)
        kept = zones >= 0
        kept[:, 0] = True
        listed = Pairs(np.nonzero(kept)[0], zones[kept], distances[kept])
        return found._replace(zones=zones[:, 0], listed=listed)

    def _with_shapes(self, found: Matches, shapes: ShapeRows) -> Matches:
        """A shape that only touches a zone has no share in it, and so is not in it."""
        from ringfence.shapes.overlaps import overlaps_of

        overlaps = overlaps_of(shapes.shapes, self.zones)
        (numbers, zones), shares = overlaps.pairs, overlaps.share
        if self.splits_shapes and self.overlap == "each":
            shares = _with_borders_once(shapes.shapes, self.zones, overlaps.pairs, shares)
        held = Pairs(shapes.rows[numbers], zones, shares).take(shares > 0)
        np.add.at(found.covering, held.row_numbers, 1)
        if self.overlap == "error" and (found.covering > 1).any():
            row = int(np.argmax(found.covering > 1))
            raise _in_several(row, *held.zones[held.rows == row][:2])
        largest = self._largest_shares(found, held)
        # The shapes were paired with -1 so far, which now holds only for those in no zone.
        others = found.listed.take(~np.isin(found.listed.row_numbers, largest.row_numbers))
        found.zones[largest.rows] = largest.zones
        takes_all = self.splits_shapes or self.overlap == "all"
        listed = others.merged(held if takes_all else largest)
        if not takes_all and not len(found.unlisted):
            listed = listed._replace(rows=found.listed.rows)  # Still one pair for each row.
        in_several = self.finds_overlaps and (np.diff(numbers[shares == 1]) == 0).any()
        return found._replace(listed=listed, overlapping=found.overlapping or bool(in_several))

    def _largest_shares(self, found: Matches, held: Pairs) -> Pairs:
        """Of zones that hold equal shares of a row, the rule chooses."""
        assert held.measures is not None
        rows, ranks = held.row_numbers, held.zones
        if self.overlap == "smallest":
            ranks = self.zones.areas.ranks[held.zones]
        elif self.overlap == "nearest":
            ranks = 1 * (self.zones.lookup(self.at(found, rows), "nearest") != held.zones)
        order = np.lexsort((ranks, -held.measures, rows))
        return held.take(order[np.diff(rows, prepend=-1) > 0])

    def _overlap_at(self, found: Matches, shared: IntArray) -> bool:
        """Whether zones overlap at one of these rows, and do not merely share a border there."""
        parts = filter(len, np.split(shared, [_FEW_SHARED]))
        return any(
            self._in_every(found, rows, borders_too=False).sum() > len(rows) for rows in parts
        )

    def _in_every(self, found: Matches, rows: IntArray, *, borders_too: bool) -> IntArray:
        return count_in_every(self.zones.index, self.at(found, rows), borders_too, 1)

    def _pieces_by_row(self, found: Matches, most: int) -> Iterator[Pairs]:
        listed, start = found.listed, 0
        for piece in self._unlisted_pairs(found, min(most, MOST_PAIRS)):
            stop = int(np.searchsorted(listed.row_numbers, piece.row_numbers.max()))
            yield listed.between(start, stop).merged(piece)
            start = stop
        yield listed.between(start, len(listed.zones))

    def _unlisted_pairs(self, found: Matches, most: int) -> Iterator[Pairs]:
        """About `most` at once, for one range of rows after another."""
        unlisted = found.unlisted
        if not len(unlisted):
            return
        if self.takes_all_within:
            assert self.limit is not None
            pieces = self.zones.near.pairs(self.at(found, unlisted), self.limit, most)
            for rows, zones, distances in pieces:
                if len(rows):
                    yield Pairs(unlisted[rows], zones, distances)
            return
        join = self.zones.join_as_counted if self.overlap == "each" else self.zones.join
        for start, stop in bounded_ranges(found.covering[unlisted], most):
            rows = unlisted[start:stop]
            points, zones = join(self.at(found, rows))
            if found.listed.measures is None:
                yield Pairs(rows[points], zones)
            else:  # A zone that covers a point holds all of it, and is at no distance.
                yield Pairs(rows[points], zones, np.full(len(zones), float(self.shares)))


def _with_borders_once(
    shapes: ZoneMap, zones: ZoneMap, pairs: IntArray, shares: FloatArray
) -> FloatArray:
    """The shares of sorted `pairs`, with what lies on a border divided among the zones there.

    A line along a border is in both zones. So a row's shares on each zone's border are scaled to
    add up to its share on all those borders together. What lies inside a zone stays as it is.
    """
    import shapely

    from ringfence.shapes.overlaps import overlaps_of

    rows, held = pairs
    in_several = np.bincount(rows[shares > 0], minlength=len(shapes)) > 1
    doubtful = (in_several & (shapes.dimensions < 2))[rows] & (shares > 0)
    if not doubtful.any():
        return shares
    lines = shapes.only(np.isin(np.arange(len(shapes)), rows[doubtful]))
    near = np.unique(held[doubtful])
    borders = shapely.boundary(to_shapely(take_zones(zones.drawn, near)))
    on_each = overlaps_of(lines, drawn_like(zones, borders))
    line, border = on_each.pairs[:, on_each.share > 0]
    if not len(line):
        return shares
    at = np.searchsorted(rows * len(zones) + held, line * len(zones) + near[border])
    on_border = np.minimum(on_each.share[on_each.share > 0], shares[at])
    network = shapely.union_all(borders[np.unique(border)][None], axis=1)
    on_any = overlaps_of(lines, drawn_like(zones, network))
    once = np.bincount(on_any.pairs[0], on_any.share, len(shapes))
    totals = np.bincount(line, on_border)
    shares = shares.copy()
    shares[at] -= on_border * (1 - np.minimum(once[line] / totals[line], 1))
    return shares


def drawn_like(zones: ZoneMap, geometries: ObjectArray) -> ZoneMap:
    """A map of shapely geometries that were made from the `drawn` outlines of these zones."""
    # What is drawn is already cut at 180°, so an edge that is still long is meant to be.
    return ZoneMap.of(
        outlines_of_any(geometries), crs=zones.crs, geographic=zones.geographic, antimeridian="long"
    )


def _in_several(row: int, first: int, second: int) -> RowError:
    cause = f"is in zones {first} and {second}. Choose between them with "
    return RowError(int(row), cause, Option("overlap", "first"), ", smallest or all")
