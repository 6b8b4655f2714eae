"""Nearest edges, rays and overlap in rational arithmetic, and room by trying every candidate."""

import itertools
from fractions import Fraction

import numpy as np

from tests import reference
from tests.reference import cross, exact


def edges_of(parts):
    """As `Polygon.edges` numbers them."""
    found = []
    for ring in (ring for part in parts for ring in part):
        sides = reference.edges(ring)
        found += sides[:-1] if len(sides) > 1 and sides[-1][0] == sides[-1][1] else sides
    return found


def foot(a, b, point):
    (ax, ay), (bx, by), (x, y) = exact(a), exact(b), exact(point)
    square = (bx - ax) ** 2 + (by - ay) ** 2
    share = min(max(((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / square, 0), 1) if square else 0
    return ax + share * (bx - ax), ay + share * (by - ay)


def squared_distance(a, b, point):
    return sum(
        (there - here) ** 2 for there, here in zip(foot(a, b, point), exact(point), strict=True)
    )


def first_time(a, b, start, end):
    """The least time from 0 to 1 at which a ray is on an edge, or None."""
    if reference.on_segment(a, b, start):
        return Fraction(0)
    before, after = cross(a, b, start), cross(a, b, end)
    if before != after:
        time = before / (before - after)
        return time if 0 <= time <= 1 and cross(start, end, a) * cross(start, end, b) <= 0 else None
    k = int(start[0] == end[0])
    origin, span = Fraction(start[k]), Fraction(end[k]) - Fraction(start[k])
    met = [vertex for vertex in (a, b) if reference.on_segment(start, end, vertex)]
    return min(((Fraction(vertex[k]) - origin) / span for vertex in met), default=None)


def hits(zones, start, end):
    """The time, zone and edge of every meeting, in order."""
    times = [
        (first_time(a, b, start, end), zone, edge)
        for zone, parts in enumerate(zones)
        for edge, (a, b) in enumerate(edges_of(parts))
    ]
    return sorted(each for each in times if each[0] is not None)


def walls(parts):
    """The row, the two ends and the number of covered sides of each stretch of edge that does not
    have the shape on both sides. The vertices must be small whole numbers."""
    edges, found = edges_of(parts), []
    for row, (a, b) in enumerate(edges):
        times = {0, 1, *(first_time(*other, a, b) for other in edges)}
        times |= {first_time(c, c, a, b) for c, _ in edges}
        (x, y), (dx, dy) = exact(a), (Fraction(b[0] - a[0]), Fraction(b[1] - a[1]))
        for start, stop in itertools.pairwise(sorted(times - {None})):
            middle, hair = Fraction(start + stop) / 2, Fraction(1, 10**20)
            sides = sum(
                is_within(parts, x + middle * dx - off * dy, y + middle * dy + off * dx)
                for off in (hair, -hair)
            )
            if sides < 2:
                ends = [(x + time * dx, y + time * dy) for time in (start, stop)]
                found.append((row, *ends, sides))
    return found


def is_within(parts, x, y):
    """For a point in fractions that is on no edge."""
    for part in parts:
        edges = ((*exact(a), *exact(b)) for a, b in edges_of([part]))
        crossed = sum(
            (y1 > y) != (y2 > y) and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1)
            for x1, y1, x2, y2 in edges
        )
        if crossed % 2:
            return True
    return False


def intersect(parts, others):
    pairs = itertools.product(edges_of(parts), edges_of(others))
    if any(first_time(*edge, *other) is not None for edge, other in pairs):
        return True
    ways = ((parts, others), (others, parts))
    return any(reference.locate(one, a) >= 0 for one, two in ways for a, _ in edges_of(two))


def has_room(parts, point, radius):
    is_clear = all(
        squared_distance(*edge, point) >= Fraction(radius) ** 2 for edge in edges_of(parts)
    )
    return is_clear and reference.locate(parts, point) >= 0


def distance_to_room(parts, point, radius):
    """In floats: how far the nearest point with room is, or infinity. That is on a line or circle
    that keeps the radius from an edge or vertex: straight out from it, or where two cross."""
    a, b = np.array(edges_of(parts)).view(complex)[..., 0].T
    p = complex(*point)
    along = np.array(
        [(end - start) / abs(end - start) for start, end in zip(a, b, strict=True) if start != end]
    )
    lines = [
        (start + side * radius * u, u)
        for start, u in zip(a[a != b], along, strict=True)
        for side in (1j, -1j)
    ]
    candidates = [p, *(o + ((p - o) / u).real * u for o, u in lines)]
    candidates += [c + radius * ((p - c) / abs(p - c) if p != c else 1) for c in a]
    for (o, u), (q, v) in itertools.combinations(lines, 2):
        if (u / v).imag:
            candidates.append(o + u * ((q - o) / v).imag / (u / v).imag)
    for (o, u), c in itertools.product(lines, a):
        if abs((local := (c - o) / u).imag) <= radius:
            half = (radius**2 - local.imag**2) ** 0.5
            candidates += [o + u * (local.real + half), o + u * (local.real - half)]
    for c, d in itertools.combinations(a, 2):
        if 0 < abs(d - c) <= 2 * radius:
            half = (radius**2 / abs(d - c) ** 2 - 0.25) ** 0.5
            candidates += [c + (d - c) * (0.5 + 1j * half), c + (d - c) * (0.5 - 1j * half)]
    z = np.array(candidates)[:, None]
    shares = np.clip(((z - a) / np.where(a == b, 1, b - a)).real, 0, 1)
    clear = z[np.abs(a + shares * (b - a) - z).min(axis=1) >= radius * (1 - 1e-11), 0]
    for each in clear[np.argsort(np.abs(clear - p))]:
        if reference.locate(parts, (each.real, each.imag)) >= 0:
            return abs(each - p)
    return np.inf
