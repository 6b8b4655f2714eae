"""The enclosing shapes by brute force in rational arithmetic, and checks of their promises."""

import math
import sys
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tests import reference
from tests.reference import exact

LARGEST = Fraction(sys.float_info.max)
# "A few": how far a corner may be from the true one, in ulps of the largest coordinate.
CORNER_ULPS = 6


class Frame(NamedTuple):
    area: Fraction
    slant: tuple  # Orders frames by the angle of the long side.
    long_side: tuple
    length_squared: Fraction
    width_squared: Fraction
    across_squared: Fraction
    corners: list


def hull_corners(points):
    return [exact(points[index]) for index in reference.hull(points)]


def squared_distance(a, b):
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2


def upwards(x, y):
    return (x, y) if (y, x) > (0, 0) else (-x, -y)


def slant(direction):
    x, y = direction
    return (1, -x / y) if y else (0, 0)


def frame_along(corners, ex, ey):
    norm = ex * ex + ey * ey
    along = [x * ex + y * ey for x, y in corners]
    across = [y * ex - x * ey for x, y in corners]
    back, front, bottom, top = min(along), max(along), min(across), max(across)
    base, height = front - back, top - bottom
    sides = [(base, upwards(ex, ey)), (height, upwards(-ey, ex))]
    (length, direction), (width, _) = sorted(sides, key=lambda side: (-side[0], slant(side[1])))
    box = [
        ((s * ex - t * ey) / norm, (s * ey + t * ex) / norm)
        for s, t in [(back, bottom), (front, bottom), (front, top), (back, top)]
    ]
    squares = length**2 / norm, width**2 / norm, height**2 / norm
    return Frame(base * height / norm, slant(direction), direction, *squares, box)


def frames(points):
    """The tightest rectangle along each edge of the hull."""
    corners = hull_corners(points)
    if len(corners) == 1:
        return [frame_along(corners, Fraction(1), Fraction(0))]
    edges = zip(corners, corners[1:] + corners[:1], strict=True)
    return [frame_along(corners, b[0] - a[0], b[1] - a[1]) for a, b in edges]


def circle_through(points):
    a = points[0]
    if len(points) < 3:
        return (a[0] + points[-1][0]) / 2, (a[1] + points[-1][1]) / 2
    (ux, uy), (vx, vy) = ((x - a[0], y - a[1]) for x, y in points[1:])
    uu, vv, divisor = ux * ux + uy * uy, vx * vx + vy * vy, 2 * (ux * vy - uy * vx)
    return a[0] + (uu * vy - vv * uy) / divisor, a[1] + (vv * ux - uu * vx) / divisor


def least_circle(points):
    """Centre and squared radius: take in the farthest point, solve those few, and repeat."""
    corners = hull_corners(points)
    support, centre, squared = (corners[0],), corners[0], 0
    while True:
        farthest = max(corners, key=lambda corner: squared_distance(corner, centre))
        if squared_distance(farthest, centre) <= squared:
            return centre, squared
        few = (*support, farthest)
        tried = [
            (subset, circle_through(subset)) for k in (2, 3) for subset in combinations(few, k)
        ]
        squared, support, centre = min(
            (squared_distance(subset[0], middle), subset, middle)
            for subset, middle in tried
            if all(squared_distance(p, middle) <= squared_distance(subset[0], middle) for p in few)
        )


def ulp(value):
    return Fraction(math.ulp(float(min(abs(value), LARGEST))))


def assert_root(value, square, ulps=2):
    """`value` is the square root of `square` to rounding, and infinite only if that overflows."""
    if math.isinf(value):
        assert square >= (LARGEST - ulps * ulp(LARGEST)) ** 2
    else:
        slack = ulps * ulp(value)
        assert max(Fraction(value) - slack, 0) ** 2 <= square <= (Fraction(value) + slack) ** 2


def assert_rounded(point, true):
    assert all(abs(a - b) <= ulp(b) for a, b in zip(exact(point), true, strict=True))


def check_rectangle(points, rectangle, plane=None):
    """`points` are pairs, so (x, z) if `plane` is "xz"."""
    best = min(frames(points))
    assert rectangle.length >= rectangle.width
    assert_root(rectangle.length, best.length_squared)
    assert_root(rectangle.width, best.width_squared)
    assert_root(rectangle.area, best.area**2)
    assert_rounded(rectangle.center, circle_through(best.corners[::2]))
    x, y = (float(part / max(map(abs, best.long_side))) for part in best.long_side)
    assert 0 <= rectangle.angle < 180
    assert abs(rectangle.angle - math.degrees(math.atan2(y, x))) < 1e-12

    assert rectangle.corners.shape == (4, 2)
    largest = max(abs(value) for corner in best.corners for value in corner)
    slack = CORNER_ULPS * ulp(largest)
    if not np.isfinite(rectangle.corners).all():
        assert largest + slack > LARGEST
        assert not np.isnan(rectangle.corners).any()
        return
    ring = [exact(corner) for corner in rectangle.corners]
    assert ring[0] == min(ring, key=lambda corner: corner[::-1])
    ring = ring[::-1] if plane == "xz" else ring
    assert any(
        all(
            abs(ring[(k + shift) % 4][axis] - best.corners[k][axis]) <= slack
            for k in range(4)
            for axis in (0, 1)
        )
        for shift in range(4)
    )
    for corner in hull_corners(points):
        assert reference.locate([[ring]], corner) != reference.OUTSIDE
    for a, b in reference.edges(ring):
        assert all(reference.orientation(a, b, corner) >= 0 for corner in ring)


def check_circle(points, circle):
    centre, squared = least_circle(points)
    assert_rounded(circle.center, centre)
    slack = 2 * ulp(max(map(abs, centre))) + 4 * ulp(circle.radius)
    radius = LARGEST if math.isinf(circle.radius) else Fraction(circle.radius)
    assert max(radius - slack, 0) ** 2 <= squared
    for x, y in np.asarray(points, float).tolist():
        dx, dy = x - circle.center[0], y - circle.center[1]
        assert math.hypot(dx, dy) <= circle.radius
        if math.isfinite(circle.radius):
            assert np.hypot(dx, dy) <= circle.radius
            assert squared_distance(exact((x, y)), exact(circle.center)) <= radius**2


def check_diameter(points, diameter):
    corners = hull_corners(points)
    assert_root(diameter, max(squared_distance(a, b) for a in corners for b in corners))


def check_width(points, width):
    assert_root(width, min(frame.across_squared for frame in frames(points)))
