"""The length and heading of the shortest way between two places on an ellipsoid.

On the Earth it is good to 15 nm, as pyproj's is. Lengths here are in equatorial radii, and angles
in radians. Equal places give 0.

A geodesic is a great circle on Bessel's auxiliary sphere, where its gap in longitude is a little
wider. That gap is found by Vincenty's iteration, and near the antipode, where the iteration fails,
by bisection. The integrals along the circle are summed until their terms vanish.

Sources: Vincenty, "Direct and inverse solutions of geodesics on the ellipsoid with application of
nested equations", Survey Review 23 (1975); Karney, "Algorithms for geodesics", Journal of Geodesy
87 (2013).
"""

import math

from ringfence.kernels.exact.orientation import ROUNDOFF
from ringfence.native.compiler import helper, inlined

# The sine and cosine of a reduced latitude: its angle on the auxiliary sphere.
Reduced = tuple[float, float]

# A step gains two digits or more, except near the antipode, where halving takes over.
FIXED_POINT_STEPS, MOST_STEPS = 12, 128
# Between antipodes of the sphere any heading would do, so one place is moved by this much.
NUDGE = 2.0**-60


@inlined
def reduced(latitude: float, flattening: float) -> Reduced:
    sine, cosine = (1 - flattening) * math.sin(latitude), math.cos(latitude)
    length = math.sqrt(sine * sine + cosine * cosine)
    return sine / length, cosine / length


@inlined
def sphere_arc(a: Reduced, b: Reduced, side: float, turn: float) -> tuple[float, float, float]:
    """The east and north parts of the way from `a` to `b`, and the cosine of its arc.

    `turn` is the longitude of `b` from the meridian of `a`, or for a `side` of -1 from the opposite
    meridian. In this form the parts keep their digits both near `a` and near its antipode.
    """
    half, north = math.sin(turn / 2), a[1] * b[0] - side * a[0] * b[1]
    north = NUDGE if side < 0 and abs(north) < NUDGE else north
    out, versine = side * b[1], 2 * half * half
    cosine = a[0] * b[0] + a[1] * out * (1 - versine)
    return out * math.sin(turn), north + a[0] * out * versine, cosine


@inlined
def integrals(
    a: Reduced, b: Reduced, rises: tuple[float, float], bearing: float, arc: float, e2: float
) -> tuple[float, float]:
    """The length of an arc of the sphere on the ellipsoid, and how much less longitude it spans.

    With c for the squared cosine of the latitude, those are the integrals of √(1 - e² c) and of
    `bearing` (1 - √(1 - e² c)) / c. The root is a binomial series, and the integral of each power
    of c follows from the two before it, by parts. `rises` has the rate of the latitude's sine at
    each end, and `bearing` is the sine of the heading at the equator.
    """
    start, end, square = a[0] * rises[0], b[0] * rises[1], bearing * bearing
    before, moment, weight, n = 0.0, arc, e2 / 2, 0.0
    length, lag = arc, 0.0
    while weight > ROUNDOFF / 16:
        lag += weight * moment
        after = end - start + (n + 1) * (1 + square) * moment - n * square * before
        before, moment, n = moment, after * (1 / (n + 2)), n + 2
        length -= weight * moment
        start, end, weight = start * a[1] ** 2, end * b[1] ** 2, weight * (e2 * (n - 1) / (n + 2))
    return length, bearing * lag


@helper
def geodesic(a: Reduced, b: Reduced, gap: float, flattening: float) -> tuple[float, float, float]:
    """The length from `a` to `b`, which is `gap` east of it, from -pi to pi; and the east and
    north parts of the heading at `a`."""
    e2 = flattening * (2 - flattening)
    if abs(gap) > math.pi / 2:
        side, goal, high = -1.0, abs(gap) - math.pi, 0.0
        turn = goal
    else:  # For a short way, this first guess is all that is needed.
        side, goal, high = 1.0, abs(gap), math.pi
        turn = min(goal / math.sqrt(1 - e2 * (a[1] + b[1]) ** 2 / 4), high)
    low = goal
    for step in range(MOST_STEPS):
        east, north, cosine = sphere_arc(a, b, side, turn)
        sine = math.sqrt(east * east + north * north)
        if sine == 0:
            return 0.0, 0.0, 0.0
        east, north = east / sine, north / sine
        rises = a[1] * north, a[1] * north * cosine - a[0] * sine
        length, lag = integrals(a, b, rises, a[1] * east, math.atan2(sine, cosine), e2)
        better = goal + lag
        miss = better - turn
        if miss * miss <= ROUNDOFF * sine:
            break
        low, high = (turn, high) if miss > 0 else (low, turn)
        turn = better if step < FIXED_POINT_STEPS and low < better < high else (low + high) / 2
    # The way ends `miss` west of `b`. With that made up to first order, its square is negligible.
    return length + a[1] * east * miss, math.copysign(east, gap), north
