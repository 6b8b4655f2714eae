import itertools
import random

import numpy as np
import pytest

from ringfence.kernels.triangulate.delaunay import SIDE, hilbert_curve
from tests.reference import concave as reference_concave
from tests.reference.concave import built_triangles, cross, in_circle, sides

RNG = np.random.default_rng(5)
STEPS = np.arange(1500)
# Whole numbers, so that Python's own arithmetic is the judge.
LARGE = {
    "scattered": RNG.integers(0, 2**50, (1500, 2)),
    "grid": np.mgrid[:40, :40].reshape(2, -1).T,
    "slanting grid": np.mgrid[:40, :40].reshape(2, -1).T @ [[3, 4], [-4, 3]] + 2**40,
    "repeats": RNG.integers(0, 25, (3000, 2)),
    "circle": (2**51 * np.column_stack([np.cos(STEPS), np.sin(STEPS)])).astype(np.int64),
    "two lines": np.column_stack([STEPS, STEPS % 2]),
    "line and point": np.vstack([np.column_stack([STEPS, 3 * STEPS]), [(5, 14)]]),
    "far clusters": RNG.integers(0, 1000, (1500, 2)) + 2**50 * (STEPS[:, None] % 2),
}


@pytest.mark.parametrize("name", LARGE)
def test_every_edge_is_locally_delaunay_and_the_triangles_tile_the_hull(name):
    points = list(map(tuple, LARGE[name].tolist()))
    triangles = [tuple(points[row] for row in rows) for rows in built_triangles(points).tolist()]
    opposite = {edge: each[at - 1] for each in triangles for at, edge in enumerate(sides(each))}
    assert len(opposite) == 3 * len(triangles)
    assert set(opposite.values()) == set(points)
    assert all(cross(*triangle) > 0 for triangle in triangles)
    rim = {a: b for a, b in opposite if (b, a) not in opposite}
    assert all(cross(a, b, rim[b]) >= 0 for a, b in rim.items())
    assert len(triangles) == 2 * len(set(points)) - 2 - len(rim)
    inner = ((a, b, c, opposite[b, a]) for (a, b), c in opposite.items() if rim.get(a) != b)
    assert all(in_circle(*four) <= 0 for four in inner)


@pytest.mark.parametrize("scale", [1, 0.1, 5e-324, 1e-160, 1e155, 2e307])
def test_twelve_points_on_one_circle_follow_the_rule_for_ties(scale):
    steps = itertools.product(range(-5, 6), repeat=2)
    points = [(x * scale, y * scale) for x, y in steps if x * x + y * y == 25]
    reference_concave.check(random.Random(1), points)


def test_the_hilbert_curve_steps_from_each_cell_to_a_neighbour():
    rows, columns = np.divmod(hilbert_curve().argsort(), SIDE)
    assert (np.abs(np.diff(rows)) + np.abs(np.diff(columns)) == 1).all()
