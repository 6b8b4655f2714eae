"""The length and heading of the shortest way between two places on an ellipsoid.

On the Earth it is good to a tenth of a millimetre. Lengths here are in equatorial radii, and
angles in radians. Equal places give 0. Near the antipode the published iteration fails to
converge, so there the longitude on the auxiliary sphere is found by bisection.

Source: Vincenty, "Direct and inverse solutions of geodesics on the ellipsoid with application of
nested equations", Survey Review 23 (1975).
"""

import math

from ringfence.native.compiler import helper, inlined

# The sine and cosine of a reduced latitude: its angle on the auxiliary sphere.
Reduced = tuple[float, float]

# A step gains two digits or more, except near the antipode, where halving takes over.
FIXED_POINT_STEPS, MOST_STEPS = 12, 70


@inlined
def reduced(latitude: float, flattening: float) -> Reduced:
    sine, cosine = (1 - flattening) * math.sin(latitude), math.cos(latitude)
    length = math.sqrt(sine * sine + cosine * cosine)
    return sine / length, cosine / length


@inlined
def sphere_arc(a: Reduced, b: Reduced, turn: float) -> tuple[float, float, float]:
    """The east and north parts of the way from `a` to `b`, and the cosine of its arc."""
    # In this form the north part keeps its digits over a short way.
    half = math.sin(turn / 2)
    north = (a[1] * b[0] - a[0] * b[1]) + 2 * a[0] * b[1] * half * half
    return b[1] * math.sin(turn), north, a[0] * b[0] + a[1] * b[1] * (1 - 2 * half * half)


@helper
def geodesic(a: Reduced, b: Reduced, gap: float, flattening: float) -> tuple[float, float, float]:
    """The length from `a` to `b`, which is `gap` east of it, from -pi to pi; and the east and
    north parts of the heading at `a`."""
    f, goal = flattening, abs(gap)
    low, high, turn = goal, math.pi, goal  # The gap on the auxiliary sphere is in this range.
    for step in range(MOST_STEPS):
        east, north, cosine = sphere_arc(a, b, turn)
        sine = math.sqrt(east * east + north * north)
        if sine == 0 and cosine > 0:
            return 0.0, 0.0, 0.0
        arc = math.atan2(sine, cosine)
        bearing = a[1] * east / sine if sine else 0.0  # The sine of the heading at the equator.
        if step == MOST_STEPS - 1:  # Opposite latitudes: on the sphere, any heading would do.
            bearing = min((turn - goal) / (f * arc), a[1])
        tilt = max(1 - bearing * bearing, 0.0)
        middle = cosine - 2 * a[0] * b[0] / tilt if tilt else 0.0
        c = f / 16 * tilt * (4 + f * (4 - 3 * tilt))
        lag = arc + c * sine * (middle + c * cosine * (2 * middle * middle - 1))
        better = goal + (1 - c) * f * bearing * lag
        if abs(better - turn) <= 2.0**-44 * turn:
            break
        low, high = (turn, high) if better > turn else (low, turn)
        turn = better if step < FIXED_POINT_STEPS and low < better < high else (low + high) / 2
    heading = math.copysign(east / sine, gap), north / sine
    return arc_length(arc, sine, cosine, middle, tilt, f), heading[0], heading[1]


@inlined
def arc_length(
    arc: float, sine: float, cosine: float, middle: float, tilt: float, flattening: float
) -> float:
    """The length on the ellipsoid of an arc of the auxiliary sphere."""
    polar = 1 - flattening
    u = tilt * (1 / (polar * polar) - 1)
    scale = 1 + u / 16384 * (4096 + u * (-768 + u * (320 - 175 * u)))
    b = u / 1024 * (256 + u * (-128 + u * (74 - 47 * u)))
    square = middle * middle
    inner = cosine * (2 * square - 1) - b / 6 * middle * (4 * sine * sine - 3) * (4 * square - 3)
    return polar * scale * (arc - b * sine * (middle + b / 4 * inner))
