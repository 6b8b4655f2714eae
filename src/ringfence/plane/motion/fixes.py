"""Timed positions of many tracks, in batches, and how long their moves take."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.kernels.grouping import sort_by_group

Values = TypeVar("Values", IntArray, FloatArray)

_NO_TIME = np.iinfo(np.int64).min
# A duration's bin is the exponent and first 7 bits of its float64, so bins are under 0.8% wide.
_DROPPED_BITS = 52 - 7
_BIN_BITS = 64 - _DROPPED_BITS


class Fixes(NamedTuple):
    """Tracks are numbered from 0, and times are whole ticks of any clock.

    The last two columns are None where they would be all zeros.
    """

    tracks: IntArray
    times: IntArray
    x: FloatArray
    y: FloatArray
    #: A track's recording stopped wherever this number changes.
    segments: IntArray | None = None
    #: How much later the fix may have been taken, if its hour occurred twice.
    doubts: IntArray | None = None

    def take(self, rows: IntArray | BoolArray | slice) -> "Fixes":
        return Fixes._make(None if column is None else column[rows] for column in self)

    @staticmethod
    def join(parts: "list[Fixes]") -> "Fixes":
        if len(parts) == 1:
            return parts[0]
        parts, columns = [_NO_FIXES, *parts], []
        for pieces in zip(*parts, strict=True):
            filled = (
                np.zeros_like(part.times) if piece is None else piece
                for part, piece in zip(parts, pieces, strict=True)
            )
            is_used = any(piece is not None for piece in pieces)
            columns.append(np.concatenate(list(filled)) if is_used else None)
        return Fixes._make(columns)

    def by_track(self, tracks: int) -> "Fixes":
        """Sorted by track, of so many tracks. Each track's fixes keep their order."""
        is_sorted = (self.tracks[1:] >= self.tracks[:-1]).all()
        return self if is_sorted else self.take(order_by(self.tracks, tracks))

    def by_track_and_time(self, tracks: int) -> "Fixes":
        """Fixes at one time keep their order."""
        order = np.argsort(self.times, kind="stable")
        return self.take(order[order_by(self.tracks[order], tracks)])


_NO_FIXES = Fixes(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))


def order_by(groups: IntArray, count: int) -> IntArray:
    return sort_by_group(groups, count)[1]


class TrackRuns:
    """The run of rows that each track has in a batch, which is sorted by track and has a row."""

    def __init__(self, fixes: Fixes) -> None:
        changes = np.flatnonzero(fixes.tracks[1:] != fixes.tracks[:-1])
        self.heads, self.tails = np.append(0, changes + 1), np.append(changes, len(fixes.x) - 1)
        self.tracks, self.sizes = fixes.tracks[self.heads], self.tails - self.heads + 1

    def previous(self, values: Values, last: Values) -> Values:
        """For each row, the value in its track's row before, which may be in an earlier batch.

        `last` has each track's last value so far, and is brought up to date.
        """
        shifted = np.roll(values, 1)
        shifted[self.heads], last[self.tracks] = last[self.tracks], values[self.tails]
        return shifted


def durations(batches: Iterable[Fixes], tracks: int) -> Iterator[tuple[Fixes, IntArray]]:
    """Each batch, and how long the move to each of its fixes took. A track's first fix gets 0."""
    last = np.full(tracks, _NO_TIME)
    for fixes in batches:
        earlier = TrackRuns(fixes).previous(fixes.times, last)
        yield fixes, np.where(earlier == _NO_TIME, 0, fixes.times - earlier)


def median_moves(batches: Iterable[Fixes], tracks: int) -> FloatArray:
    """How long each track's lower median move takes, rounded up by under 0.8%, or 0 if it has none.

    Moves that take no time do not count, so that repeated rows change nothing. A histogram with
    logarithmic bins, as in Masson, Rim and Lee's DDSketch (2019), keeps the memory bounded.
    """
    nothing = np.empty(0, np.int64)
    parts, waiting = [(nothing, nothing)], 0
    for fixes, spans in durations(batches, tracks):
        bins = spans.astype(np.float64).view(np.int64) >> _DROPPED_BITS
        parts.append(np.unique((fixes.tracks << _BIN_BITS | bins)[spans > 0], return_counts=True))
        waiting += len(parts[-1][0])
        if waiting > len(parts[0][0]):
            parts, waiting = [_added(parts)], 0
    keys, counts = _added(parts)
    totals = np.bincount(keys >> _BIN_BITS, counts, tracks).astype(np.int64)
    ranks = (np.cumsum(totals) - totals // 2)[totals > 0]
    bins = keys[np.searchsorted(np.cumsum(counts), ranks)] % 2**_BIN_BITS
    medians = np.zeros(tracks)
    medians[totals > 0] = ((bins + 1) << _DROPPED_BITS).view(np.float64)
    return medians


def _added(histograms: list[tuple[IntArray, IntArray]]) -> tuple[IntArray, IntArray]:
    keys, counts = map(np.concatenate, zip(*histograms, strict=True))
    distinct, rows = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(rows, counts).astype(np.int64)
