"""Follow tracks through zones that stand still, and pair their enters and leaves into stays."""

from typing import NamedTuple

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.kernels.motion.moves import ENTER, WHOLE_MOVE, Targets
from ringfence.plane.motion.fixes import Fixes, order_by, previous_in_track
from ringfence.plane.motion.tracker import NO_GRID, NO_RADIUS, Tracker, grid_of
from ringfence.plane.motion.zone_store import ZoneStore

_EDGES_A_FIX = 16  # With fewer fixes, the grid of edges costs more than it saves.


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

    A gap is a move that is not followed: one that lasts longer than its track's entry in `limits`,
    begins a new segment, or spans more than `max_width` in x. A stay whose zone covers both ends of
    a gap goes on, unless the gap lasts over `max_gap`. With no `limits`, only width makes a gap.

    A track that goes on from the last batch has its own slot among the movers. Each fresh start
    borrows a spare slot, after those.
    """

    def __init__(
        self,
        store: ZoneStore,
        tracks: int,
        *,
        limits: FloatArray | None = None,
        max_gap: float = np.inf,
        max_width: float = np.inf,
    ) -> None:
        self._limits, self._max_gap, self._max_width = limits, max_gap, max_width
        self._tracker, self._grid = Tracker(store), NO_GRID
        self._fixes_before_grid = len(store.trees.vertices) // _EDGES_A_FIX
        self._counts, self._last_times, self._last_segments = np.zeros((3, tracks), np.int64)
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
        entering = np.flatnonzero(kinds == ENTER)
        leaves = ends.take(np.flatnonzero(kinds != ENTER))

        ended = previous_in_track(slots, heads, tracks)[restarts] if len(restarts) else restarts
        cuts, gaps = self._cut(ended, fixes.tracks[restarts], earlier[restarts], before(restarts))
        if len(cuts.zones):
            # A stay goes on if the fix after a gap enters the zone that the gap made it leave.
            after, count = restarts[gaps], self._tracker.store.count
            may_go_on = times[after] - earlier[after] <= self._max_gap
            cut, begun = after * count + cuts.zones, (rows * count + zones)[entering]
            goes_on = may_go_on & np.isin(cut, begun)
            cuts, entering = cuts.take(~goes_on), entering[~np.isin(begun, cut[goes_on])]
            leaves = _Ends.join([leaves, cuts])
            leaves = leaves.take(np.lexsort((leaves.before, leaves.tracks)))
        self._enters.append(ends.take(entering))
        self._leaves.append(leaves)
        self._tracker.transfer(slots[tails], tracks)
        self._tracker.reset(slice(len(self._counts), None))
        self._counts[tracks] += tails - heads + 1
        self._last_times[tracks] = times[tails]
        if fixes.segments is not None:
            self._last_segments[tracks] = fixes.segments[tails]
        self._last_x[tracks], self._last_y[tracks] = fixes.x[tails], fixes.y[tails]

    def finish(self) -> Stays:
        """End every track, and return the stays by track and time."""
        tracks = np.arange(len(self._counts))
        cuts, _ = self._cut(tracks, tracks, self._last_times, self._counts)
        enters = _Ends.join([cuts.take(tracks[:0]), *self._enters])
        leaves = _Ends.join([*self._leaves, cuts])
        enters, outs = (
            enters.take(order_by(enters.tracks, len(tracks))),
            order_by(leaves.tracks, len(tracks)),
        )
        # In one track and zone they alternate, so the same place in either order is one stay.
        zones, partners = self._tracker.store.count, np.empty_like(outs)
        partners[order_by(enters.zones, zones)] = outs[order_by(leaves.zones[outs], zones)]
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
        fresh = np.zeros(len(spans), bool)
        if self._limits is not None:
            long = np.flatnonzero(spans > self._limits[tracks].min())
            fresh[long] = spans[long] > self._limits[fixes.tracks[long]]
            if (segments := fixes.segments) is not None:
                fresh |= segments != previous_in_track(segments, heads, self._last_segments[tracks])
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

    def _cut(
        self, slots: IntArray, tracks: IntArray, times: IntArray, before: IntArray
    ) -> tuple[_Ends, IntArray]:
        """The ends of the stays that are open in these slots, and the slots' positions for each."""
        zones, sizes = self._tracker.memberships(slots)
        own = np.arange(len(slots)).repeat(sizes)
        return _Ends(tracks[own], zones, times[own], before[own], np.zeros(len(own), bool)), own


def _run_of(rows: IntArray, heads: IntArray) -> IntArray:
    return np.searchsorted(heads, rows, "right") - 1
