"""A bounded sample of any number of points, for drawing."""

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray, IntArray

# The kinds of points that were looked up in zones. The first three count the covering zones.
UNMATCHED, MATCHED, SEVERAL, NEAR = range(4)
SAMPLE_SIZE = 100_000
# The first few kinds keep this many each, so that a rare outcome is still seen.
_RARE_KINDS, _RARE_SIZE = 10, 500


class PointSample:
    """Counts points by kind, and keeps those whose coordinates have the lowest hashes.

    So the sample is even, holds no place twice for one kind, and does not depend on the order or
    batches in which the points came. Points that are not finite are left out.
    """

    def __init__(self) -> None:
        self.x, self.y = np.empty(0), np.empty(0)
        self.kinds = np.empty(0, np.int64)
        self.counts = np.zeros(0, np.int64)
        self.is_complete = True
        self._cutoffs = np.full(_RARE_KINDS + 1, np.iinfo(np.uint64).max)

    def add(self, x: FloatArray, y: FloatArray, kinds: IntArray) -> None:
        """Take in points, each with a kind numbered from 0."""
        usable = np.isfinite(x) & np.isfinite(y)
        x, y, kinds = x[usable], y[usable], np.asarray(kinds, np.int64)[usable]
        self._count(np.bincount(kinds))
        self._offer(x, y, kinds)

    def merge(self, other: "PointSample", codes: IntArray | None = None) -> None:
        """Take in another sample, whose kind `k` is this one's `codes[k]`."""
        codes = np.arange(len(other.counts)) if codes is None else np.asarray(codes, np.int64)
        self._count(np.bincount(codes[: len(other.counts)], other.counts).astype(np.int64))
        self.is_complete &= other.is_complete
        self._offer(other.x, other.y, codes[other.kinds])

    def _count(self, more: IntArray) -> None:
        self.counts = np.pad(self.counts, (0, max(len(more) - len(self.counts), 0)))
        self.counts[: len(more)] += more

    def _offer(self, x: FloatArray, y: FloatArray, kinds: IntArray) -> None:
        low = self._is_low(_hashes(x, y), kinds)
        x, y = np.append(self.x, x[low]), np.append(self.y, y[low])
        kinds = np.append(self.kinds, kinds[low])
        hashes = _hashes(x, y)
        # The kind changes only the lowest bits, so the order stays that of the hashes.
        order = np.unique(hashes ^ kinds.view(np.uint64), return_index=True)[1]
        if len(order) > SAMPLE_SIZE:
            self._cutoffs[:] = hashes[order[SAMPLE_SIZE - 1]]
            for kind in range(_RARE_KINDS):
                own = hashes[order[kinds[order] == kind]]
                rare = own[_RARE_SIZE - 1] if len(own) >= _RARE_SIZE else np.iinfo(np.uint64).max
                self._cutoffs[kind] = max(self._cutoffs[kind], rare)
        kept = self._is_low(hashes[order], kinds[order])
        self.is_complete &= bool(low.all() and kept.all())
        self.x, self.y, self.kinds = x[order[kept]], y[order[kept]], kinds[order[kept]]

    def _is_low(self, hashes: np.ndarray, kinds: IntArray) -> BoolArray:
        return hashes <= self._cutoffs[np.minimum(kinds, _RARE_KINDS)]


def _hashes(x: FloatArray, y: FloatArray) -> np.ndarray:
    mixed = np.zeros(len(x), np.uint64)
    for values in x, y:
        mixed += np.ascontiguousarray(values, np.float64).view(np.uint64)
        for multiplier in 0xBF58476D1CE4E5B9, 0x94D049BB133111EB:  # SplitMix64's.
            mixed ^= mixed >> np.uint64(31)
            mixed *= np.uint64(multiplier)
    return mixed
