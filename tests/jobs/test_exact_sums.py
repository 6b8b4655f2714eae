import math
from fractions import Fraction

import numpy as np
import pytest

from ringfence.jobs.count.tally import ExactSums


@pytest.mark.parametrize("powers", [(0, 5), (-60, 60), (-1074, -1000), (-1074, 1000)])
def test_sums_and_means_are_correctly_rounded_however_they_are_split(powers):
    random = np.random.default_rng(3)
    values = np.ldexp(random.normal(size=600), random.integers(*powers, 600))
    values, cells = np.append(values, -values[:400]), random.integers(0, 5, 600)
    cells = np.append(cells, cells[:400])
    pieces = np.array_split(random.permutation(len(values)), 7)
    parts = [ExactSums.of(values[rows], cells[rows], 6) for rows in pieces]
    sums = ExactSums.merged(parts, [np.arange(6)] * 7, 6)
    own = [values[cells == cell].tolist() for cell in range(6)]
    assert sums.floats().tolist() == [math.fsum(each) for each in own]
    assert sums.floats(np.full(6, 7)).tolist() == [float(sum(map(Fraction, e)) / 7) for e in own]


def test_a_sum_past_the_largest_float_is_infinite_and_its_mean_is_not():
    most = np.finfo(float).max
    sums = ExactSums.of(np.array([most, most, -most, -most, most]), np.array([0, 0, 1, 1, 2]), 3)
    assert sums.floats().tolist() == [math.inf, -math.inf, most]
    assert sums.floats(np.array([2, 2, 1])).tolist() == [most, -most, most]


@pytest.mark.parametrize("kind", [np.int64, np.uint64])
def test_integers_of_any_size(kind):
    ends = np.iinfo(kind)
    values = np.random.default_rng(4).integers(ends.min, ends.max, 99, kind)
    assert ExactSums.of(values, np.zeros(99, int), 1).integers()[0] == sum(values.tolist())
