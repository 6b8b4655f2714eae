"""Hulls, spheres and point in mesh in three dimensions, by brute force and with no rounding."""

import itertools
import math
import random
from collections import Counter
from fractions import Fraction

import numpy as np

import ringfence as rf


def whole(*groups):
    """Each group of points as tuples of integers, and the power of two that made them so."""
    exact = [[tuple(map(Fraction, point)) for point in np.asarray(g).tolist()] for g in groups]
    unit = max((x.denominator for g in exact for point in g for x in point), default=1)
    return *([tuple(int(x * unit) for x in point) for point in g] for g in exact), unit


def minus(a, b):
    return tuple(x - y for x, y in zip(a, b, strict=True))


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def cross(u, v):
    return u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]


def normal(a, b, c):
    return cross(minus(b, a), minus(c, a))


def height(a, b, c, p):
    return dot(normal(a, b, c), minus(p, a))


def on_segment(a, b, p):
    return not any(normal(a, b, p)) and dot(minus(a, p), minus(b, p)) <= 0


def on_triangle(a, b, c, p):
    edges, up = ((a, b), (b, c), (c, a)), normal(a, b, c)
    if not any(up):
        return any(on_segment(*edge, p) for edge in edges)
    return not height(a, b, c, p) and all(dot(normal(*edge, p), up) >= 0 for edge in edges)


def locate(triangles, p):
    """By a ray in a random direction, which is drawn again if it meets an edge."""
    if any(on_triangle(*triangle, p) for triangle in triangles):
        return 0
    rng, triangles = random.Random(0), [each for each in triangles if any(normal(*each))]
    while True:
        q, winding = tuple(x + rng.randint(-(10**9), 10**9) for x in p), 0
        for a, b, c in triangles:
            sides = [height(p, q, *edge) for edge in ((a, b), (b, c), (c, a))]
            if 0 in sides and not min(sides) < 0 < max(sides):
                if any(normal(p, a, b)) and any(normal(p, b, c)) and any(normal(p, c, a)):
                    break
            elif min(sides) > 0 > height(a, b, c, p):
                winding += 1
            elif max(sides) < 0 < height(a, b, c, p):
                winding -= 1
        else:
            return 1 if winding else -1


def check_locations(solid, probes):
    mesh = rf.Mesh(solid)
    vertices, points, _ = whole(mesh.vertices, probes)
    triangles = [[vertices[at] for at in face] for face in mesh.faces]
    expected = [locate(triangles, point) for point in points]
    assert solid.locate(probes).tolist() == expected
    assert [solid.locate(*point) for point in np.asarray(probes).tolist()] == expected
    assert solid.contains(probes).tolist() == [each > 0 for each in expected]
    assert solid.covers(probes).tolist() == [each >= 0 for each in expected]


def is_close(value, exact):
    if abs(exact) > 1e308:
        return value > 1e307
    return abs(Fraction(value) - exact) <= abs(exact) / 10**10 + Fraction(1e-320)


def check_hull(given, hull):
    """The faces prove themselves: they close up, and no point is above any."""
    points, unit = whole(given)
    corners, faces = [points[at] for at in hull.indices], hull.faces.tolist()
    assert corners == sorted(set(corners))
    assert hull.indices.tolist() == [points.index(corner) for corner in corners]
    assert len(faces) == max(2 * len(corners) - 4, 0)
    if len(corners) < 3:
        assert all(on_segment(corners[0], corners[-1], point) for point in points)
        assert hull.volume == hull.area == 0
        return
    edges = Counter((face[at - 1], face[at]) for face in faces for at in range(3))
    assert all(edges[b, a] == count for (a, b), count in edges.items())
    triangles = [[points[at] for at in face] for face in faces]
    assert all(any(normal(*triangle)) for triangle in triangles)
    assert all(height(*triangle, point) <= 0 for triangle in triangles for point in set(points))
    volume = -sum(height(*triangle, corners[0]) for triangle in triangles)
    assert is_close(hull.volume, Fraction(volume, 6 * unit**3))
    for corner in corners:
        if volume:  # The corner alone is farthest along the sum of its faces' normals.
            normals = [normal(*triangle) for triangle in triangles if corner in triangle]
            way = tuple(map(sum, zip(*normals, strict=True)))
            assert [point for point in set(points) if dot(way, minus(point, corner)) >= 0] == [
                corner
            ]
        else:
            others = itertools.combinations_with_replacement(set(corners) - {corner}, 3)
            assert not any(on_triangle(*triangle, corner) for triangle in others)
    assert volume or all(any(on_triangle(*each, point) for each in triangles) for point in points)


def circumcenter(a, *others):
    """The point nearest to these that is equally far from each, by Gram and Schmidt's process."""
    center, basis = tuple(map(Fraction, a)), []
    for point in others:
        way = minus(point, a)
        for earlier in basis:
            way = minus(
                way, [x * Fraction(dot(way, earlier)) / dot(earlier, earlier) for x in earlier]
            )
        if not any(way):
            return None
        gap = dot(minus(point, center), minus(point, center)) - dot(
            minus(a, center), minus(a, center)
        )
        center = minus(center, [-x * gap / (2 * dot(way, way)) for x in way])
        basis.append(way)
    return center


def check_sphere(given, sphere):
    points, (center,), ((radius, _, _),), unit = whole(
        given, [sphere.center], [[sphere.radius] * 3]
    )

    def reach(center):
        return max(dot(minus(point, center), minus(point, center)) for point in points)

    supports = (each for k in range(1, 5) for each in itertools.combinations(set(points), k))
    best = min(filter(None, itertools.starmap(circumcenter, supports)), key=reach)
    assert sphere.center == tuple(float(x / unit) for x in best)
    assert reach(center) <= radius**2
    assert (
        max(Fraction(sphere.radius) - 4 * Fraction(math.ulp(sphere.radius)), 0) * unit
    ) ** 2 <= reach(center)


def check_box(given, box):
    axes = [tuple(map(Fraction, axis)) for axis in box.axes]
    assert np.allclose(np.array(box.axes) @ np.transpose(box.axes), np.eye(3), rtol=0, atol=1e-14)
    assert np.linalg.det(box.axes) > 0
    for point in np.asarray(given).tolist():
        step = minus(map(Fraction, point), map(Fraction, box.center))
        assert all(
            2 * abs(dot(step, axis)) <= side for axis, side in zip(axes, box.size, strict=True)
        )
    assert rf.convex_hull_3d(box.corners).covers(given).all()
