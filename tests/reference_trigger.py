"""What a trigger with no margin must report, by locating a point in every stretch of the move."""

from fractions import Fraction
from itertools import pairwise

from tests.reference import edges, exact


def det(ax, ay, bx, by):
    return ax * by - ay * bx


def covers(parts, x, y):
    for rings in parts:
        odd = False
        for a, b in (edge for ring in rings for edge in edges(ring)):
            (ax, ay), (bx, by) = exact(a), exact(b)
            in_box = min(ax, bx) <= x <= max(ax, bx) and min(ay, by) <= y <= max(ay, by)
            if in_box and det(bx - ax, by - ay, x - ax, y - ay) == 0:
                return True
            odd ^= (ax > x) != (bx > x) and ay + (by - ay) * (x - ax) / (bx - ax) > y
        if odd:
            return True
    return False


def times_of_interest(zones, start, end):
    """Every time at which the move crosses an edge's line, or passes nearest to a vertex."""
    (x, y), (to_x, to_y) = exact(start), exact(end)
    dx, dy = to_x - x, to_y - y
    times = {Fraction(0), Fraction(1)}
    for ring in (ring for parts in zones for rings in parts for ring in rings):
        for a, b in edges(ring):
            (ax, ay), (bx, by) = exact(a), exact(b)
            if speed := det(bx - ax, by - ay, dx, dy):
                times.add(det(bx - ax, by - ay, ax - x, ay - y) / speed)
            elif dx or dy:
                times.add(((ax - x) * dx + (ay - y) * dy) / (dx * dx + dy * dy))
    return sorted(time for time in times if 0 <= time <= 1)


def events_along(zones, path):
    """For each position of `path`, the (zone, kind) events of the move to it."""
    inside, reports = set(), []
    for start, end in pairwise([path[0], *path]):
        times = times_of_interest(zones, start, end)
        (x, y), (to_x, to_y) = exact(start), exact(end)
        reports.append([])
        for time in sorted(times + [(a + b) / 2 for a, b in pairwise(times)]):
            point = x + (to_x - x) * time, y + (to_y - y) * time
            now = {zone for zone, parts in enumerate(zones) if covers(parts, *point)}
            reports[-1] += [(zone, "enter") for zone in sorted(now - inside)]
            reports[-1] += [(zone, "leave") for zone in sorted(inside - now)]
            inside = now
    return reports


def squared_distance(parts, point):
    """To the nearest edge."""
    (x, y), found = exact(point), []
    for a, b in (edge for rings in parts for ring in rings for edge in edges(ring)):
        (ax, ay), (bx, by) = exact(a), exact(b)
        length = (bx - ax) ** 2 + (by - ay) ** 2
        share = min(max(((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / (length or 1), 0), 1)
        found.append((ax + (bx - ax) * share - x) ** 2 + (ay + (by - ay) * share - y) ** 2)
    return min(found)
