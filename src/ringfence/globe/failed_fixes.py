"""The rule for a failed fix.

A receiver with no fix often writes longitude 0, latitude 0, the place known as Null Island. A point
that is exactly there is believed only if its neighbours come within 1,000 km of it, or it has none.
In a group its neighbours are the hull of the other points. In a track they are the nearest fixes
before and after it that are somewhere else.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.globe.ellipsoid import Ellipsoid
from ringfence.plane.motion.fixes import Fixes, TrackRuns

_BELIEVED_WITHIN = 1_000_000  # Metres.
#: The rule, for messages.
TOO_FAR = f"over {_BELIEVED_WITHIN // 1000:,} km"


def at_null_island(x: FloatArray, y: FloatArray) -> BoolArray:
    """Which points may be failed fixes."""
    return (x == 0) & (y == 0)


def are_near_null_island(x: FloatArray, y: FloatArray, body: Ellipsoid) -> BoolArray:
    """Which places would vouch for a neighbour at 0, 0."""
    if not len(x):
        return np.zeros(0, bool)
    metres = body.geodesics().inv(np.zeros(len(x)), np.zeros(len(x)), x, y)[2]
    return np.asarray(metres) <= _BELIEVED_WITHIN


def without_failed_fixes(
    batches: Callable[[], Iterable[Fixes]], tracks: int, body: Ellipsoid
) -> Iterator[Fixes]:
    """The batches, less their failed fixes. Each is sorted by track and time, and has a fix.

    A tracker may be stuck at 0, 0 for any number of batches. So that none has to wait, they are
    read once to judge each run of zeros, and again to drop the runs that failed.
    """
    if not any(at_null_island(fixes.x, fixes.y).any() for fixes in batches()):
        yield from batches()
        return
    count, judged, vouched = 0, [], []
    for found in _zero_runs(batches(), tracks):
        count = max(count, found.runs.max(initial=-1) + 1)
        judged.append(found.bordered)
        vouched.append(found.bordered[are_near_null_island(*found.neighbours, body)])
    has_failed = np.zeros(count, bool)
    has_failed[np.concatenate(judged)] = True
    has_failed[np.concatenate(vouched)] = False
    for found in _zero_runs(batches(), tracks):
        kept = np.ones(len(found.fixes.x), bool)
        kept[found.zeros] = ~has_failed[found.runs]
        if kept.any():
            yield found.fixes.take(kept)


class _ZeroRuns(NamedTuple):
    """One batch's share of the runs of consecutive zeros, which are numbered as they begin."""

    fixes: Fixes
    zeros: IntArray  # The rows at 0, 0.
    runs: IntArray  # The run of each.
    neighbours: tuple[FloatArray, FloatArray]  # Places just before a run, or just after one.
    bordered: IntArray  # The run of each.


def _zero_runs(batches: Iterable[Fixes], track_count: int) -> Iterator[_ZeroRuns]:
    last_x, last_y = np.full((2, track_count), np.nan)
    last_runs, count = np.zeros(track_count, np.int64), 0
    for fixes in batches:
        tracks, x, y = TrackRuns(fixes), fixes.x, fixes.y
        x_before, y_before = tracks.previous(x, last_x), tracks.previous(y, last_y)
        is_zero, was_zero = at_null_island(x, y), at_null_island(x_before, y_before)
        begins, ends = is_zero & ~was_zero, was_zero & ~is_zero

        # Each row gets the latest run to begin in its track, which may be from an earlier batch.
        begun = np.cumsum(begins)
        is_carried: BoolArray = begun == (begun - begins)[tracks.heads].repeat(tracks.sizes)
        runs = np.where(is_carried, last_runs[fixes.tracks], count + begun - 1)
        count, last_runs[tracks.tracks] = count + begun[-1], runs[tracks.tails]

        begins &= ~np.isnan(x_before)
        neighbours = np.append(x_before[begins], x[ends]), np.append(y_before[begins], y[ends])
        zeros = np.flatnonzero(is_zero)
        yield _ZeroRuns(fixes, zeros, runs[zeros], neighbours, np.append(runs[begins], runs[ends]))
