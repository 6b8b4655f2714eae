"""Delaunay triangles, concave hulls and alpha shapes by their definitions, in whole numbers."""

import itertools
import math
from fractions import Fraction

import numpy as np

import ringfence as rf
from ringfence.kernels.triangulate.alpha_shape import alpha_rings
from ringfence.plane.hull import carve
from tests import reference


def cross(a, b, c):
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def square(a, b):
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2


def sides(triangle):
    return list(zip(triangle, triangle[1:] + triangle[:1], strict=True))


def from_least(triangle):
    return min(triangle[at:] + triangle[:at] for at in range(3))


def in_circle(a, b, c, d):
    """Positive if d is inside the circle through a, b and c, which turn left."""
    return sum(square(p, d) * cross(d, q, r) for p, q, r in [(a, b, c), (b, c, a), (c, a, b)])


class Triangulation:
    """Vertices are numbered from the lowest y, then x. `rows` has each one's first place."""

    def __init__(self, points):
        firsts = {}
        for row, (x, y) in enumerate(points):
            firsts.setdefault((float(y), float(x)), row)
        self.rows = [firsts[place] for place in sorted(firsts)]
        self.floats = [place[::-1] for place in sorted(firsts)]
        self.scale = max(Fraction(value).denominator for place in firsts for value in place)
        self.whole = [tuple(int(Fraction(v) * self.scale) for v in p) for p in self.floats]
        self.triangles = set()
        for a, b, c in itertools.combinations(range(len(firsts)), 3):
            if turn := cross(self.whole[a], self.whole[b], self.whole[c]):
                triangle = (a, b, c) if turn > 0 else (a, c, b)
                others = (d for d in range(len(firsts)) if d not in triangle)
                if not any(self.is_inside(*triangle, d) for d in others):
                    self.triangles.add(triangle)

    def is_inside(self, *four):
        """On a tie, the highest of the four is lifted a little further off the paraboloid."""
        a, b, c, d = (self.whole[vertex] for vertex in four)
        lifted = [cross(d, b, c), cross(d, c, a), cross(d, a, b), -cross(a, b, c)]
        return (in_circle(a, b, c, d) or lifted[four.index(max(four))]) > 0

    def length(self, edge):
        """As floats give it, with a power of two taken out where they would overflow."""
        (ax, ay), (bx, by) = (self.floats[vertex] for vertex in edge)
        dx, dy = bx - ax, by - ay
        size = dx * dx + dy * dy
        scale = 1 if 2.0**-900 < size < 2.0**900 else 2.0**600 if size < 1 else 2.0**-600
        dx, dy = dx * scale, dy * scale
        return math.sqrt(dx * dx + dy * dy) / scale

    def limit(self, ratio):
        lengths = {triangle: list(map(self.length, sides(triangle))) for triangle in self.triangles}
        if ratio is None:
            reaches, spare = [], 0.5 + len(self.rows).bit_length() / 8
            for vertex in range(len(self.rows)):
                own = [triangle for triangle in lengths if vertex in triangle]
                edges = sorted(self.length((vertex, end)) for end in set().union(*own) - {vertex})
                reaches.append(min(max(lengths[triangle]) for triangle in own) + spare * edges[1])
            finite = sorted(filter(math.isfinite, reaches)) or [math.inf]
            return finite[-1 - len(reaches) // 50]
        least, most = min(map(min, lengths.values())), max(map(max, lengths.values()))
        return ratio and (
            most if ratio == 1 or most == math.inf else least + ratio * (most - least)
        )

    def too_long(self, edges, limit):
        long = (edge for edge in edges if self.length(edge) > limit)
        return sorted(long, key=lambda edge: (-self.length(edge), edge))

    def concave(self, limit, allow_holes, shortest_first):
        kept = set(self.triangles)
        owner = {edge: triangle for triangle in kept for edge in sides(triangle)}

        def inland(edge):
            return set(owner[edge]) - {start for start, _ in boundary(kept)}

        def erode():
            while edges := [edge for edge in self.too_long(boundary(kept), limit) if inland(edge)]:
                kept.remove(owner[edges[0]])

        erode()
        seeds = [edge for each in kept for edge in self.too_long(sides(each), limit)[:1]]
        seeds.sort(key=lambda edge: (self.length(edge) * (1 if shortest_first else -1), edge))
        for edge in seeds if allow_holes else []:
            if len(inland(edge)) == 3:
                kept.remove(owner[edge])
                erode()
        return kept

    def squared_radius(self, triangle):
        a, b, c = (self.whole[vertex] for vertex in triangle)
        product = square(a, b) * square(b, c) * square(c, a)
        return Fraction(product, 4 * (cross(a, b, c) * self.scale) ** 2)

    def rings(self, shape):
        """A shape's parts, as open rings of vertex numbers."""
        number = {place: vertex for vertex, place in enumerate(self.floats)}
        return [
            [tuple(number[x, y] for x, y in ring[:-1].tolist()) for ring in part]
            for part in shape.parts
        ]


def boundary(triangles):
    edges = {edge for triangle in triangles for edge in sides(triangle)}
    return {(a, b) for a, b in edges if (b, a) not in edges}


def components(triangles):
    """The sets of triangles that are joined by their edges."""
    parts = []
    for triangle in triangles:
        beside = {(b, a) for a, b in sides(triangle)}
        met = [part for part in parts if beside & boundary(part)]
        parts = [part for part in parts if part not in met] + [{triangle}.union(*met)]
    return parts


def built_triangles(points):
    """The kernel's triangles, as rows of the input."""
    size, mesh = len(points), carve.new_mesh(len(points))
    mesh.words[:] = -1
    arguments = np.arange(size), math.inf, mesh, carve.curve(), carve.new_rings(3 * size, size)
    if not alpha_rings(*np.array(points, float).T, *arguments):
        return np.empty((0, 3), int)
    distinct = len(np.unique(np.array(points, float) + 0.0, axis=0))
    corners = mesh.words.reshape(-1, 8)[: 2 * distinct - 2, :3]
    return mesh.rows[corners[corners.min(axis=1) >= 0]]


def check_rings(mesh, shape, triangles):
    """Simple rings in their fixed order, each part with the boundary of one component."""
    parts = mesh.rings(shape)
    edges = [sorted(edge for ring in part for edge in sides(ring)) for part in parts]
    assert sorted(edges) == sorted(sorted(boundary(part)) for part in components(triangles))
    assert parts == sorted(parts)
    for part in parts:
        assert part[1:] == sorted(part[1:])
        for place, ring in enumerate(part):
            assert len(set(ring)) == len(ring) and ring[0] == min(ring)
            area = sum(cross((0, 0), mesh.whole[a], mesh.whole[b]) for a, b in sides(ring))
            assert (area > 0) == (place == 0)


def check(rng, points):
    """Compare the triangles, and shapes of some random sizes, with the reference."""
    mesh = Triangulation(points)
    number = {row: vertex for vertex, row in enumerate(mesh.rows)}
    built = [from_least(tuple(map(number.get, rows))) for rows in built_triangles(points).tolist()]
    assert sorted(built) == sorted(mesh.triangles)
    if not built:
        assert rf.concave_hull(points).indices.tolist() == reference.hull(points)
        assert rf.alpha_shape(points, radius=math.inf).parts == []
        return
    edge = mesh.length(rng.choice(built)[:2])
    for options in {}, {"ratio": rng.choice([0, 1, rng.random() ** 2])}, {"max_edge": edge}:
        limit = options.get("max_edge") or mesh.limit(options.get("ratio"))
        hull = rf.concave_hull(points, allow_holes=(holes := rng.random() < 0.5), **options)
        assert hull.max_edge == limit and hull.covers(points).all()
        check_rings(mesh, hull, mesh.concave(limit, holes, "ratio" in options))
        (rings,) = mesh.rings(hull)
        assert hull.indices.tolist() == [mesh.rows[vertex] for ring in rings for vertex in ring]
    squared = mesh.squared_radius(rng.choice(built))
    near = float(min(Fraction(math.isqrt(int(squared * 4**1200)), 2**1200), Fraction(1e308)))
    for radius in math.nextafter(near, 0), near, math.nextafter(near, math.inf):
        small = [each for each in built if mesh.squared_radius(each) <= Fraction(radius) ** 2]
        check_rings(mesh, rf.alpha_shape(points, radius=radius), small)
