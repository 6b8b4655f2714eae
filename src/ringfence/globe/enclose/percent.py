"""The points of each group that ecology's minimum convex polygon keeps (Mohr, 1947).

A point is kept if its distance from the group's mean is at most a quantile of those distances. The
quantile is Hyndman and Fan's type 7, the default of R and NumPy, as in adehabitatHR and amt. It
lies from one sorted distance up to, but short of, the next, so only its rank matters.
"""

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
    """Whether each point is within the `percent` quantile of its run's distances from the mean.

    The nearest points beyond that are added until three distinct ones are kept, if there are three.

    >>> x = np.array([0.0, 1, 2, 3, 50])
    >>> is_central(x, np.zeros(5), np.array([0, 5]), 95, geographic=False)
    array([ True,  True,  True,  True, False])
    """
    sizes, axes = np.diff(starts), list(unit_vectors(x, y)) if geographic else [x, y]
    # Rounding keeps a rank that is whole in decimals, as 29% of 100 is, from falling just short.
    ranks = 1 + np.floor(np.round((sizes - 1) * percent / 100, 9)).astype(np.int64)
    kept = _nearest(axes, starts, ranks)
    for _ in range(2):  # Ties are kept together, so the next point is always at a new place.
        counts = np.add.reduceat(kept, starts[:-1], dtype=np.int64)
        is_short = (counts < sizes) & ~_has_three_places(axes, starts, kept)
        if not is_short.any():
            break
        rows = is_short.repeat(sizes)
        short_axes = [axis[rows] for axis in axes]
        kept[rows] = _nearest(short_axes, offsets(sizes[is_short]), counts[is_short] + 1)
    return kept


def _nearest(axes: Sequence[FloatArray], starts: IntArray, wanted: IntArray) -> BoolArray:
    """The `wanted` points of each run that are nearest its mean, and any that tie with the last.

    On a plane that is decided exactly. Unit vectors are rounded already, so their distances tie if
    rounding cannot part them.
    """
    groups = owners(starts)
    distances, sizes = _from_means(axes, starts)
    cutoffs = _ranked(distances, groups, wanted)
    doubts = (_ROUNDING * (sizes + cutoffs) + 1e-322)[groups]
    gaps = distances - cutoffs[groups]
    if len(axes) == 3:
        return gaps <= doubts

    kept, close = gaps < -doubts, np.flatnonzero(np.abs(gaps) <= doubts)
    excesses = np.empty(len(close))
    radii = np.where(cutoffs > 0, 4 * cutoffs.clip(max=1e307), 5e-324)
    fill_excesses(axes[0], axes[1], starts, radii, close, excesses)
    lacking = wanted - np.bincount(groups[kept], minlength=len(wanted))
    kept[close] = excesses <= _ranked(excesses, groups[close], lacking)[groups[close]]
    return kept


def _has_three_places(axes: Sequence[FloatArray], starts: IntArray, kept: BoolArray) -> BoolArray:
    """Whether three of each run's kept points are distinct."""
    rows, sizes, others = np.arange(len(kept)), np.diff(starts), kept
    for _ in range(2):  # Strike out one of the points that are left, and its copies.
        chosen = np.maximum.reduceat(np.where(others, rows, 0), starts[:-1])
        others = others & np.any([axis != axis[chosen].repeat(sizes) for axis in axes], axis=0)
    return np.logical_or.reduceat(others, starts[:-1])


def _from_means(axes: Sequence[FloatArray], starts: IntArray) -> tuple[FloatArray, FloatArray]:
    """Each point's distance from its mean, and each mean's from zero. Both are divided by 4, so
    that none overflows."""
    distances, (sizes, means) = np.zeros(starts[-1]), np.zeros((2, len(starts) - 1))
    for axis in axes:
        fill_means(axis, starts, means)
        distances = np.hypot(distances, axis / 4 - (means / 4).repeat(np.diff(starts)))
        sizes = np.hypot(sizes, means / 4)
    return distances, sizes


def _ranked(values: FloatArray, groups: IntArray, ranks: IntArray) -> FloatArray:
    """Each group's value of that rank, counted from 1."""
    return values[np.lexsort((values, groups))[offsets(np.bincount(groups))[:-1] + ranks - 1]]
