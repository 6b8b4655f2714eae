import pickle

import numpy as np

from ringfence.jobs.sample import SAMPLE_SIZE, PointSample


def contents(sample):
    return [column.tolist() for column in (sample.x, sample.y, sample.kinds, sample.counts)]


def test_a_sample_is_bounded_even_and_free_of_batching():
    x, y = (axis.ravel() for axis in np.mgrid[0.0:600, 0.0:600])
    kinds = (np.arange(len(x)) % 9000 == 0).astype(int)
    whole, merged = PointSample(), PointSample()
    whole.add(x, y, kinds)
    for rows in np.array_split(np.arange(len(x)), 6)[::-1]:
        part = PointSample()
        part.add(x[rows], y[rows], 1 - kinds[rows])
        merged.merge(pickle.loads(pickle.dumps(part)), codes=[1, 0])
    assert contents(merged) == contents(whole)
    assert not whole.is_complete
    assert not merged.is_complete
    assert SAMPLE_SIZE <= len(whole.x) <= SAMPLE_SIZE + 40
    assert whole.counts.tolist() == [len(x) - 40, 40]
    assert np.count_nonzero(whole.kinds) == 40
    assert np.ptp(np.histogram2d(whole.x, whole.y, 4)[0]) < 0.06 * SAMPLE_SIZE / 16


def test_repeats_are_counted_but_kept_once_and_unusable_points_are_neither():
    sample = PointSample()
    sample.add(np.array([1.0, 1, np.nan]), np.array([2.0, 2, 0]), np.array([1, 1, 0]))
    assert contents(sample) == [[1], [2], [1], [0, 2]]
    assert sample.is_complete
