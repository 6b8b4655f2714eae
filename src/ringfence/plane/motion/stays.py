"""Follow tracks through zones that stand still, and pair their enters and leaves into stays."""

from typing import NamedTuple, TypeVar

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.kernels.grouping import sort_by_group
from ringfence.kernels.motion.moves import ENTER, WHOLE_MOVE, Targets
from ringfence.plane.motion.tracker import NO_GRID, NO_RADIUS, Tracker, grid_of
from ringfence.plane.motion.zone_store import ZoneStore

Values = TypeVar("Values", IntArray, FloatArray)

_EDGES_A_FIX = 16  # With fewer fixes, the grid of edges costs more than it saves.


class Fixes(NamedTuple):
    """Timed positions. Tracks are numbered from 0, and times are whole ticks of any clock."""

    tracks: IntArray
    times: IntArray
    x: FloatArray
    y: FloatArray

    def take(self, rows: IntArray | BoolArray | slice) -> "Fixes":
        return Fixes(self.tracks[rows], self.times[rows], self.x[rows], self.y[rows])

    @staticmethod
    def join(parts: "list[Fixes]") -> "Fixes":
        if len(parts) == 1:
            return parts[0]
        return Fixes(*map(np.concatenate, zip(NO_FIXES, *parts, strict=True)))

    def track_ends(self) -> tuple[IntArray, IntArray]:
        """The first and last row of each track. There is a row, and they are sorted by track."""
        changes = np.flatnonzero(self.tracks[1:] != self.tracks[:-1])
        return np.append(0, changes + 1), np.append(changes, len(self.tracks) - 1)

    def in_track_order(self, tracks: int) -> "Fixes":
        """Sorted by track and time, of so many tracks. Fixes at one time keep their order."""
        fixes = self
        if (fixes.tracks[1:] < fixes.tracks[:-1]).any():
            fixes = fixes.take(_order_by(fixes.tracks, tracks))
        steps_back = (fixes.times[1:] < fixes.times[:-1]) & (fixes.tracks[1:] == fixes.tracks[:-1])
        if not steps_back.any():
            return fixes
        order = np.argsort(fixes.times, kind="stable")
        return fixes.take(order[_order_by(fixes.tracks[order], tracks)])


NO_FIXES = Fixes(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))


class Stays(NamedTuple):
    """`entered` and `left` are false where the track's end or a gap cut a stay short."""

    tracks: IntArray
    zones: IntArray
    enters: IntArray
    leaves: IntArray
    points: IntArray
    entered: BoolArray
    left: BoolArray


class _Ends(NamedTuple):
    """Starts, or ends, of stays. `before` counts the track's fixes up to there."""

    tracks: IntArray
    zones: IntArray
    times: IntArray
    before: IntArray
    crossed: BoolArray

    def take(self, rows: IntArray | BoolArray) -> "_Ends":
        return _Ends._make(column[rows] for column in self)

    @staticmethod
    def join(parts: "list[_Ends]") -> "_Ends":
        return _Ends._make(map(np.concatenate, zip(*parts, strict=True)))


class StayFinder:
    """Takes each track's fixes in time order, a batch at a time, and keeps only the last of each.

    A move is not followed if it lasts over `max_gap`, or spans more than `max_width` in x.

    A track that goes on from the last batch has its own slot among the movers. Each fresh start
    borrows a spare slot, after those.
    """

    def __init__(
        self,
        store: ZoneStore,
        tracks: int,
        *,
        max_gap: float = np.inf,
        max_width: float = np.inf,
    ) -> None:
        self._max_gap, self._max_width = max_gap, max_width
        self._tracker, self._grid = Tracker(store), NO_GRID
        self._fixes_before_grid = len(store.trees.vertices) // _EDGES_A_FIX
        self._counts, self._last_times = np.zeros((2, tracks), np.int64)
        self._last_x, self._last_y = np.zeros((2, tracks))
        self._enters: list[_Ends] = []
        self._leaves: list[_Ends] = []
        self._tracker.reserve(tracks)
        #: How many moves were not followed, and how many went somewhere in no time.
        self.gaps = self.jumps = 0

    def follow(self, fixes: Fixes, margins: FloatArray) -> None:
        """Take finite fixes that are sorted by track and time, with one margin or one for each."""
        if not len(fixes.tracks):
            return
        heads, tails = fixes.track_ends()
        tracks, times = fixes.tracks[heads], fixes.times
        earlier = previous_in_track(times, heads, self._last_times[tracks])
        fresh = self._fresh_starts(fixes, heads, times - earlier)
        starts, restarts = np.union1d(heads, np.flatnonzero(fresh)), np.flatnonzero(fresh)
        slots = np.where(fresh[starts], len(self._counts) + np.cumsum(fresh[starts]) - 1, 0)
        slots += np.where(fresh[starts], 0, fixes.tracks[starts])
        self._tracker.reserve(len(self._counts) + len(restarts))
        slots = slots.repeat(np.diff(starts, append=len(times)))

        def before(rows: IntArray) -> IntArray:
            """How many fixes of its track come before each of these."""
            return self._counts[fixes.tracks[rows]] + rows - heads[_run_of(rows, heads)]

        if 0 <= self._fixes_before_grid < len(slots):
            self._grid = grid_of(self._tracker.store)
        self._fixes_before_grid -= len(slots)
        targets = Targets(slots, fixes.x, fixes.y, NO_RADIUS, margins)
        rows, zones, kinds, shares = self._tracker.advance(targets, 1, self._grid)[0].T
        span = np.where(fresh[rows], 0, times[rows] - earlier[rows])
        when = times[rows] - span + np.rint(shares / WHOLE_MOVE * span).astype(np.int64)
        ends = _Ends(fixes.tracks[rows], zones, when, before(rows), ~fresh[rows])
        self._enters.append(ends.take(np.flatnonzero(kinds == ENTER)))
        leaves = ends.take(np.flatnonzero(kinds != ENTER))

        ended = previous_in_track(slots, heads, tracks)[restarts] if len(restarts) else restarts
        cuts = self._cut(ended, fixes.tracks[restarts], earlier[restarts], before(restarts))
        if len(cuts.zones):
            leaves = _Ends.join([leaves, cuts])
            leaves = leaves.take(np.lexsort((leaves.before, leaves.tracks)))
        self._leaves.append(leaves)
        self._tracker.transfer(slots[tails], tracks)
        self._tracker.reset(slice(len(self._counts), None))
        self._counts[tracks] += tails - heads + 1
        self._last_times[tracks] = times[tails]
        self._last_x[tracks], self._last_y[tracks] = fixes.x[tails], fixes.y[tails]

    def finish(self) -> Stays:
        """End every track, and return the stays by track and time."""
        tracks = np.arange(len(self._counts))
        cuts = self._cut(tracks, tracks, self._last_times, self._counts)
        enters = _Ends.join([cuts.take(tracks[:0]), *self._enters])
        leaves = _Ends.join([*self._leaves, cuts])
        enters, outs = (
            enters.take(_order_by(enters.tracks, len(tracks))),
            _order_by(leaves.tracks, len(tracks)),
        )
        # In one track and zone they alternate, so the same place in either order is one stay.
        zones, partners = self._tracker.store.count, np.empty_like(outs)
        partners[_order_by(enters.zones, zones)] = outs[_order_by(leaves.zones[outs], zones)]
        leaves = leaves.take(partners)
        return Stays(
            enters.tracks,
            enters.zones,
            enters.times,
            np.maximum(enters.times, leaves.times),  # Each is rounded.
            leaves.before - enters.before,
            enters.crossed,
            leaves.crossed,
        )

    def _fresh_starts(self, fixes: Fixes, heads: IntArray, spans: IntArray) -> BoolArray:
        """Which fixes are not joined to the one before."""
        tracks = fixes.tracks[heads]
        firsts = heads[self._counts[tracks] == 0]
        fresh = spans > self._max_gap if self._max_gap < np.inf else np.zeros(len(spans), bool)
        at_once = spans == 0
        at_once[firsts] = False
        if self._max_width < np.inf or at_once.any():
            dx = fixes.x - previous_in_track(fixes.x, heads, self._last_x[tracks])
            dy = fixes.y - previous_in_track(fixes.y, heads, self._last_y[tracks])
            self.jumps += int(np.count_nonzero(at_once & ((dx != 0) | (dy != 0))))
            fresh |= np.abs(dx) > self._max_width
        fresh[firsts] = True
        self.gaps += int(np.count_nonzero(fresh)) - len(firsts)
        return fresh

    def _cut(self, slots: IntArray, tracks: IntArray, times: IntArray, before: IntArray) -> _Ends:
        """The ends of the stays that are open in these slots."""
        zones, sizes = self._tracker.memberships(slots)
        tracks, times, before = (column.repeat(sizes) for column in (tracks, times, before))
        return _Ends(tracks, zones, times, before, np.zeros(len(zones), bool))


def _order_by(groups: IntArray, count: int) -> IntArray:
    return sort_by_group(groups, count)[1]


def previous_in_track(values: Values, heads: IntArray, carried: Values) -> Values:
    """For each row, the value in its track's row before. Each track's first row, which is in
    `heads`, gets the value that was `carried` from the last batch."""
    shifted = np.roll(values, 1)
    shifted[heads] = carried
    return shifted


def _run_of(rows: IntArray, heads: IntArray) -> IntArray:
    return np.searchsorted(heads, rows, "right") - 1
