"""Follow tracks through zones that stand still, and pair their enters and leaves into stays."""

from typing import NamedTuple

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.kernels.motion.broad_phase import MOST
from ringfence.kernels.motion.moves import ENTER, WHOLE_MOVE, Targets
from ringfence.plane.motion.fixes import Fixes, TrackRuns, order_by
from ringfence.plane.motion.tracker import NO_RADIUS, Tracker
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
    """Starts and ends of stays. `before` counts the track's fixes up to there."""

    tracks: IntArray
    zones: IntArray
    times: IntArray
    before: IntArray
    crossed: BoolArray

    def take(self, rows: IntArray | BoolArray) -> "_Ends":
        return _Ends._make(column[rows] for column in self)


class StayFinder:
    """Takes each track's fixes in time order, a batch at a time, and keeps only the last of each.

    A gap is a move that is not followed: one that lasts longer than its track's entry in `limits`,
    begins a new segment, or spans more than `max_width` in x. A stay whose zone covers both ends of
    a gap goes on, unless the gap lasts over `max_gap`. With no `limits`, only width makes a gap.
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
        self._tracker = Tracker(store)
        self._fixes_before_grid = len(store.trees.vertices) // _EDGES_A_FIX
        self._counts, self._last_times, self._last_segments = np.zeros((3, tracks), np.int64)
        self._last_x, self._last_y = np.zeros((2, tracks))
        self._ends: list[_Ends] = []
        self._tracker.reserve(tracks)
        #: How many moves were not followed, and how many went somewhere in no time.
        self.gaps = self.jumps = 0

    def follow(self, fixes: Fixes, margins: FloatArray) -> None:
        """Take finite fixes that are sorted by track and time, with one margin or one for each."""
        if not len(fixes.tracks):
            return
        runs, times, store = TrackRuns(fixes), fixes.times, self._tracker.store
        earlier = runs.previous(times, self._last_times)
        fresh = self._fresh_starts(fixes, runs, times - earlier)
        if 0 <= self._fixes_before_grid < len(times):
            store.index_edges(0, MOST)
        self._fixes_before_grid -= len(times)
        slots = np.where(fresh, ~fixes.tracks, fixes.tracks)
        targets = Targets(slots, fixes.x, fixes.y, NO_RADIUS, margins)
        rows, zones, kinds, shares = self._tracker.advance(targets, 1)[0].T

        tracks, spans, is_cut = fixes.tracks[rows], times[rows] - earlier[rows], fresh[rows]
        when = earlier[rows] + np.rint(shares / WHOLE_MOVE * spans).astype(np.int64)
        when = np.where(is_cut & (kinds == ENTER), times[rows], when)
        heads = runs.heads[np.searchsorted(runs.heads, rows, "right") - 1]
        ends = _Ends(tracks, zones, when, self._counts[tracks] + rows - heads, ~is_cut)
        self._counts[runs.tracks] += runs.sizes

        # A stay goes on if the fix after a gap enters the zone that the gap made it leave.
        at_gaps = np.flatnonzero(is_cut & (spans <= self._max_gap))
        keys = rows[at_gaps] * store.count + zones[at_gaps]
        _, places, repeats = np.unique(keys, return_inverse=True, return_counts=True)
        self._ends.append(ends.take(np.delete(np.arange(len(rows)), at_gaps[repeats[places] > 1])))

    def finish(self) -> Stays:
        """End every track, and return the stays by track and time."""
        zones, sizes = self._tracker.memberships(slice(None))
        own = np.arange(len(sizes)).repeat(sizes)
        last = _Ends(own, zones, self._last_times[own], self._counts[own], np.zeros(len(own), bool))
        ends = _Ends._make(map(np.concatenate, zip(*self._ends, last, strict=True)))
        by_track = order_by(ends.tracks, len(sizes))
        # In one track and zone, enters and leaves alternate.
        pairs = order_by(ends.zones[by_track], self._tracker.store.count).reshape(-1, 2)
        enters, leaves = map(ends.take, by_track[pairs[pairs[:, 0].argsort()]].T)
        return Stays(
            enters.tracks,
            enters.zones,
            enters.times,
            np.maximum(enters.times, leaves.times),  # Each is rounded.
            leaves.before - enters.before,
            enters.crossed,
            leaves.crossed,
        )

    def _fresh_starts(self, fixes: Fixes, runs: TrackRuns, spans: IntArray) -> BoolArray:
        """Which fixes are not joined to the one before."""
        x_before = runs.previous(fixes.x, self._last_x)
        y_before = runs.previous(fixes.y, self._last_y)
        fresh = np.abs(fixes.x - x_before) > self._max_width
        if self._limits is not None:
            fresh |= spans > self._limits[runs.tracks].repeat(runs.sizes)
            if fixes.segments is not None:
                fresh |= fixes.segments != runs.previous(fixes.segments, self._last_segments)
        is_jump = (spans == 0) & ((fixes.x != x_before) | (fixes.y != y_before))
        firsts = runs.heads[self._counts[runs.tracks] == 0]
        fresh[firsts], is_jump[firsts] = True, False
        self.gaps += int(np.count_nonzero(fresh)) - len(firsts)
        self.jumps += int(np.count_nonzero(is_jump))
        return fresh
