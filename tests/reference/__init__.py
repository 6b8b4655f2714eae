"""Slow, plain and exact answers in rational arithmetic. Nothing here uses Ringfence."""

import math
from fractions import Fraction

INSIDE, BOUNDARY, OUTSIDE = 1, 0, -1


def exact(point):
    return Fraction(float(point[0])), Fraction(float(point[1]))


def cross(a, b, c):
    (ax, ay), (bx, by), (cx, cy) = exact(a), exact(b), exact(c)
    return (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)


def orientation(a, b, c):
    area = cross(a, b, c)
    return (area > 0) - (area < 0)


def edges(ring):
    ring = [(float(x), float(y)) for x, y, *_ in ring]
    return list(zip(ring, ring[1:] + ring[:1], strict=True))


def on_segment(a, b, point):
    between = all(min(a[k], b[k]) <= point[k] <= max(a[k], b[k]) for k in (0, 1))
    return between and cross(a, b, point) == 0


def crosses_ray_up(a, b, point):
    """The ray goes up, where Ringfence's goes right, so that the two share no blind spot."""
    if (a[0] > point[0]) == (b[0] > point[0]):
        return False
    (ax, ay), (bx, by), (x, y) = exact(a), exact(b), exact(point)
    return ay + (by - ay) * (x - ax) / (bx - ax) > y


def locate_in_part(rings, point):
    sides = [edge for ring in rings for edge in edges(ring)]
    if any(on_segment(a, b, point) for a, b in sides):
        return BOUNDARY
    return INSIDE if sum(crosses_ray_up(a, b, point) for a, b in sides) % 2 else OUTSIDE


def locate(parts, point):
    """Where `point` is in a multipolygon, given as a list of lists of rings."""
    point = float(point[0]), float(point[1])
    if not all(map(math.isfinite, point)):
        return OUTSIDE
    return max((locate_in_part(rings, point) for rings in parts), default=OUTSIDE)


def covering(zones, point):
    return [number for number, parts in enumerate(zones) if locate(parts, point) != OUTSIDE]


def hull(points):
    """Corner indices by gift wrapping, counter-clockwise from the lowest y, then the lowest x."""
    first_index = {}
    for index, (x, y) in enumerate(points):
        first_index.setdefault((float(x), float(y)), index)
    if not first_index:
        return []
    corners = [min(first_index, key=lambda point: point[::-1])]
    while True:
        here = best = corners[-1]
        for point in first_index:
            turn = orientation(here, best, point)
            if turn < 0 or (turn == 0 and on_segment(here, point, best)):
                best = point
        if best == corners[0]:
            return [first_index[corner] for corner in corners]
        corners.append(best)


def area(ring):
    return abs(sum(cross((0, 0), a, b) for a, b in edges(ring))) / 2
