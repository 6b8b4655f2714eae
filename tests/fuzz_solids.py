"""The fuzzer's cases for three dimensions."""

import numpy as np

import ringfence as rf
from tests.reference import solids


def cloud(rng, make, most):
    """Points with the trouble of `make`, which may also lie in a plane or a line."""
    layout = rng.choice(
        [(0, 1, 2), (0, 1, 2), (0, 2, 3), (0, 1, 1), (2, 0, 2), (0, 1, 4), (0, 0, 0)]
    )
    level = make()[0]
    rows = [(*make(), *make(), level) for _ in range(rng.randint(1, most))]
    return np.array(rows, float)[:, layout]


def probes_near(rng, make, points):
    """The points, places between them, and places in line with them along the axes."""
    others = np.array([rng.choice(points) for _ in range(12)])
    mixed = [[rng.choice(points)[axis] for axis in range(3)] for _ in range(12)]
    above = [(*rng.choice(points)[:2], make()[0]) for _ in range(6)]
    return np.vstack([others[:4], others[:6] / 2 + others[6:] / 2, mixed, above])


def hulls_3d(rng, make):
    points = cloud(rng, make, rng.choice([6, 14, 30]))
    hull = rf.convex_hull_3d(points)
    solids.check_hull(points, hull)
    solids.check_locations(hull, probes_near(rng, make, points))
    shuffled = points[rng.sample(range(len(points)), len(points))]
    again = rf.convex_hulls_3d(shuffled, groups=[0] * len(points))[0]
    assert np.array_equal(shuffled[again.faces], points[hull.faces])


def enclosing_solids(rng, make):
    points = cloud(rng, make, 6)
    if np.abs(points).max() < 1e307:  # Beyond, a corner may not fit a float.
        hull = rf.convex_hull_3d(points)
        solids.check_sphere(points, hull.min_sphere())
        solids.check_box(points, hull.oriented_box())


def meshes(rng, make):
    """Tetrahedra that overlap, share vertices, face either way, or have no volume."""
    vertices, faces = cloud(rng, make, 10), []
    for _ in range(rng.randint(1, 5)):
        a, b, c, d = rng.choices(range(len(vertices)), k=4)
        faces += [(a, c, b), (a, b, d), (a, d, c), (b, c, d)]
    solids.check_locations(rf.Mesh(vertices, faces), probes_near(rng, make, vertices))


CHECKS = [hulls_3d, enclosing_solids, meshes]
