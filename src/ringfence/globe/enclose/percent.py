"""The share of each group that is nearest its mean: the minimum convex polygon of ecology."""

from collections.abc import Sequence

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.ragged import offsets, owners
from ringfence.globe.enclose.spherical_hulls import unit_vectors
from ringfence.kernels.enclose.exact_mean import fill_excesses, fill_means

# What rounding can add to the gap between two distances, as a share of the mean and the distance.
_ROUNDING = 2.0**-49


def is_central(
    x: FloatArray, y: FloatArray, starts: IntArray, percent: float, *, geographic: bool
) -> BoolArray:
    """Whether each point is among the `percent` of its run that lie nearest to the run's mean.

    The number is rounded up, and points that tie with the last one kept are kept too. On a plane
    that is decided exactly. On the globe, distances tie if sines and cosines cannot part them.

    >>> is_central(np.array([0.0, 1, 2, 50]), np.zeros(4), np.array([0, 4]), 75, geographic=False)
    array([ True,  True,  True, False])
    """
    groups = owners(starts)
    wanted = np.maximum(np.ceil(np.round(np.diff(starts) * percent / 100, 9)).astype(np.int64), 1)
    distances, sizes = _from_means(list(unit_vectors(x, y)) if geographic else [x, y], starts)
    cutoffs = _ranked(distances, groups, wanted)
    doubts = (_ROUNDING * (sizes + cutoffs) + 1e-322)[groups]
    gaps = distances - cutoffs[groups]
    if geographic:
        return gaps <= doubts

    kept, close = gaps < -doubts, np.flatnonzero(np.abs(gaps) <= doubts)
    excesses = np.empty(len(close))
    radii = np.where(cutoffs > 0, 4 * cutoffs.clip(max=1e307), 5e-324)
    fill_excesses(x, y, starts, radii, close, excesses)
    lacking = wanted - np.bincount(groups[kept], minlength=len(wanted))
    kept[close] = excesses <= _ranked(excesses, groups[close], lacking)[groups[close]]
    return kept


def _from_means(axes: Sequence[FloatArray], starts: IntArray) -> tuple[FloatArray, FloatArray]:
    """Each point's distance from its mean, and each mean's from zero. Both are divided by 4, so
    that none overflows."""
    distances, sizes, means = (
        np.zeros(starts[-1]),
        np.zeros(len(starts) - 1),
        np.empty(len(starts) - 1),
    )
    for axis in axes:
        fill_means(axis, starts, means)
        distances = np.hypot(distances, axis / 4 - (means / 4).repeat(np.diff(starts)))
        sizes = np.hypot(sizes, means / 4)
    return distances, sizes


def _ranked(values: FloatArray, groups: IntArray, ranks: IntArray) -> FloatArray:
    """Each group's value of that rank, counted from 1."""
    return values[np.lexsort((values, groups))[offsets(np.bincount(groups))[:-1] + ranks - 1]]
