"""What a trigger with no margin must report, by locating a point in every stretch of the move."""

import math
from fractions import Fraction
from functools import total_ordering
from itertools import pairwise

from tests.reference import edges, exact


@total_ordering
class Surd:
    """`a + b * sqrt(d)`, exactly. Arithmetic is with fractions, or surds of the same `d`."""

    def __init__(self, a, b=0, d=0):
        self.a, self.b, self.d = a, b, d

    def __add__(self, other):
        other = other if isinstance(other, Surd) else Surd(other)
        return Surd(self.a + other.a, self.b + other.b, self.d)

    def __mul__(self, other):
        other = other if isinstance(other, Surd) else Surd(other)
        a = self.a * other.a + self.b * other.b * self.d
        return Surd(a, self.a * other.b + self.b * other.a, self.d)

    def __sub__(self, other):
        return self + other * -1

    def signed_square(self):
        """A fraction with this number's sign."""
        return self.a * abs(self.a) + self.b * abs(self.b) * self.d

    def __eq__(self, other):
        return (self - other).signed_square() == 0

    def __lt__(self, other):
        return (self - other).signed_square() < 0

    def bounds(self, bits):
        if not self.b:
            return [self.a, self.a]
        root = Fraction(math.isqrt(math.floor(self.d * 4**bits)), 2**bits)
        return sorted([self.a + self.b * root, self.a + self.b * (root + Fraction(1, 2**bits))])


def det(ax, ay, bx, by):
    return ax * by - ay * bx


def relative_edges(before, after, start, end):
    """For each part, each edge's four coordinates as seen from the thing, and their rates."""

    def seen_from(rings, point):
        x, y = exact(point)
        sides = [(*exact(a), *exact(b)) for ring in rings for a, b in pairwise(ring)]
        return [(ax - x, ay - y, bx - x, by - y) for ax, ay, bx, by in sides]

    def with_rates(old, new):
        return [(a, b - a) for a, b in zip(old, new, strict=True)]

    return [
        list(map(with_rates, seen_from(old, start), seen_from(new, end)))
        for old, new in zip(before, after, strict=True)
    ]


def at_time(edge, time):
    return [time * rate + start for start, rate in edge]


def covers(parts, time):
    """The ray goes up, where Ringfence's goes right."""
    for part in parts:
        odd = False
        for edge in part:
            ax, bx = at_time(edge[::2], time)
            if (ax > 0 and bx > 0) or (ax < 0 and bx < 0):
                continue
            ay, by = at_time(edge[1::2], time)
            if (turn := det(ax, ay, bx, by)) == 0 and ax * bx + ay * by <= 0:
                return True
            odd ^= (ax > 0) != (bx > 0) and (turn > 0) == (ax > 0)
        if odd:
            return True
    return False


def roots(at_0, at_half, at_1):
    """The roots `a + b * sqrt(d)` of the quadratic with these values. Equal ones come out equal."""
    square = 2 * (at_0 - 2 * at_half + at_1)
    linear = at_1 - at_0 - square
    if not square:
        return [(-at_0 / linear, 0, 0)] if linear else []
    middle = -linear / square / 2
    if (d := middle * middle - at_0 / square) < 0:
        return []
    root = Fraction(math.isqrt(d.numerator), math.isqrt(d.denominator))
    return [(middle + b * root, 0, 0) if root * root == d else (middle, b, d) for b in (-1, 1)]


def times_of_interest(zones):
    """In order: each time at which the thing is on an edge's line or level with a vertex, and a
    time between each two of those."""
    found = {(Fraction(0), 0, 0), (Fraction(1), 0, 0)}
    for edge in (edge for parts in zones for part in parts for edge in part):
        thrice = [at_time(edge, Fraction(halves, 2)) for halves in range(3)]
        if any(turns := [det(*now) for now in thrice]):
            found.update(roots(*turns))
        else:
            found.update(root for axis in zip(*thrice, strict=True) for root in roots(*axis))
    times, bits = [time for root in found if 0 <= (time := Surd(*root)) <= 1], 8
    while True:
        times.sort(key=lambda time: time.bounds(bits))
        gaps = [(a.bounds(bits)[1], b.bounds(bits)[0]) for a, b in pairwise(times)]
        if all(low < high for low, high in gaps):
            break
        bits *= 4
    for time, gap in zip(times, [*gaps, None], strict=True):
        yield time if time.b else time.a
        yield from [sum(gap) / 2] if gap else []


def build(parts):
    """The sizes of a zone's rings, which are stored closed."""
    return [list(map(len, rings)) for rings in closed(parts)]


def closed(parts):
    return [[[*r, r[0]] if len(r) == 1 or r[0] != r[-1] else r for r in rings] for rings in parts]


def events_of_move(before, after, start, end, inside):
    """The (zone, kind) events of one move, and the zones that the thing is then in.

    `start` is None for a new thing.
    """
    followed = {
        zone: relative_edges(closed(old), closed(new), start, end)
        for zone, (old, new) in enumerate(zip(before, after, strict=True))
        if start is not None and build(old) == build(new)
    }
    still, events = [relative_edges(new, new, end, end) for new in map(closed, after)], []
    for time in times_of_interest(followed.values()):
        now = {zone for zone, parts in followed.items() if covers(parts, time)}
        now |= inside - set(followed)
        if time == 1:
            now = {zone for zone, parts in enumerate(still) if covers(parts, time)}
        events += [(zone, "leave") for zone in sorted(inside - now)]
        events += [(zone, "enter") for zone in sorted(now - inside)]
        inside = now
    return events, inside


def events_among(frames, path):
    """The events of the move to each position of `path`, as the zones go through `frames`."""
    inside, reports = set(), []
    for zones, move in zip(pairwise([frames[0], *frames]), pairwise([None, *path]), strict=True):
        events, inside = events_of_move(*zones, *move, inside)
        reports.append(events)
    return reports


def events_along(zones, path):
    """`events_among` zones that stand still."""
    return events_among([zones] * len(path), path)


def squared_distance(parts, point):
    """To the nearest edge."""
    (x, y), found = exact(point), []
    for a, b in (edge for rings in parts for ring in rings for edge in edges(ring)):
        (ax, ay), (bx, by) = exact(a), exact(b)
        length = (bx - ax) ** 2 + (by - ay) ** 2
        share = min(max(((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / (length or 1), 0), 1)
        found.append((ax + (bx - ax) * share - x) ** 2 + (ay + (by - ay) * share - y) ** 2)
    return min(found)
