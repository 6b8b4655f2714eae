"""Drop the fixes at exactly 0, 0 that are far from the fixes before and after them."""

from collections.abc import Iterable, Iterator

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.globe.ellipsoid import Ellipsoid
from ringfence.jobs.visits.fix_log import in_track_order
from ringfence.plane.motion.stays import NO_FIXES, Fixes

_NEAR_ORIGIN = 1_000_000  # Metres.


class FailedFixes:
    """A track's last zeros wait for its next fix, or for the end of the table."""

    def __init__(self, tracks: int, body: Ellipsoid) -> None:
        self.count, self._body = 0, body
        self._last = np.full((2, tracks), np.nan)  # Each track's last place that is not 0, 0.
        self._waiting = NO_FIXES

    def dropped_from(self, batches: Iterable[Fixes]) -> Iterator[Fixes]:
        for fixes in batches:
            if len(self._waiting.x):
                fixes = in_track_order(Fixes.join([self._waiting, fixes]), self._last.shape[1])
            yield self._screened(fixes)
        last = self._last[:, self._waiting.tracks]
        kept = np.isnan(last[0]) | self._is_near(last)
        self.count += int(np.count_nonzero(~kept))
        yield self._waiting.take(kept)

    def _screened(self, fixes: Fixes) -> Fixes:
        is_zero = (fixes.x == 0) & (fixes.y == 0)
        if not is_zero.any():
            self._remember(fixes)
            return fixes
        zeros, others = np.flatnonzero(is_zero), np.flatnonzero(~is_zero)
        rest, tracks, at = fixes.take(others), fixes.tracks[zeros], np.searchsorted(others, zeros)
        before, after = _places(rest, at - 1, tracks), _places(rest, at, tracks)
        before = np.where(np.isnan(before), self._last[:, tracks], before)
        real = self._is_near(before) | self._is_near(after)
        waits = ~real & np.isnan(after[0])
        self._waiting = fixes.take(zeros[waits])
        self.count += int(np.count_nonzero(~real & ~waits))
        self._remember(rest)
        is_zero[zeros[real]] = False
        return fixes.take(~is_zero)

    def _remember(self, fixes: Fixes) -> None:
        if len(fixes.x):
            tails = fixes.track_ends()[1]
            self._last[:, fixes.tracks[tails]] = fixes.x[tails], fixes.y[tails]

    def _is_near(self, places: FloatArray) -> BoolArray:
        origin = np.zeros(places.shape[1])
        if not len(origin):
            return origin > 0
        return np.asarray(self._body.geodesics().inv(origin, origin, *places)[2]) <= _NEAR_ORIGIN


def _places(fixes: Fixes, rows: IntArray, tracks: IntArray) -> FloatArray:
    """The x and y of these rows, or NaN where a row is not one of that track's."""
    places, own = np.full((2, len(rows)), np.nan), (rows >= 0) & (rows < len(fixes.x))
    own[own] = fixes.tracks[rows[own]] == tracks[own]
    places[:, own] = fixes.x[rows[own]], fixes.y[rows[own]]
    return places
