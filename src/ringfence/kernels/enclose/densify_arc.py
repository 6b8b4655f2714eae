"""Approximate an eastward great-circle arc by steps that are straight in longitude and latitude.

On that map an arc bows towards its nearer pole. So chords lie south of it in the north, and
tangents lie south of it in the south. A line of those never passes north of the arc. Steps are
split until the line is within a tolerance of the arc, so the south side of a polygon can be drawn
to cover it. The north side is drawn with the globe upside down.
"""

import math

from ringfence.kernels.enclose.unit_vectors import RADIAN, sine_cosine
from ringfence.kernels.exact.triple_product import Vector
from ringfence.native.compiler import helper, inlined
from ringfence.native.types import OutFloatRows

# A place on an arc: longitude, latitude, the latitude's cosine, and the arc's slope on the map.
Station = tuple[float, float, float, float]

# Degrees. A longer step could be read as going the other way round the world.
LONGEST_STEP = 90.0
# Degrees: two floats at 360. A shorter step is not split.
SHORTEST_STEP = 1.2e-13
PAST_POLE = -90 - 3e-14


@inlined
def station_of(normal: Vector, longitude: float, point: Vector, cosine: float) -> Station:
    """For a point of the arc, whose longitude and distance from the axis are known."""
    slope = (normal[0] * point[1] - normal[1] * point[0]) * cosine / normal[2]
    return longitude, math.atan2(point[2], cosine) * RADIAN, cosine, slope


@helper
def station_at(normal: Vector, longitude: float) -> Station:
    east, ahead = sine_cosine(longitude)
    tangent = -(normal[0] * ahead + normal[1] * east) / normal[2]
    square = 1 / (1 + tangent * tangent)
    slope = (normal[0] * east - normal[1] * ahead) * square / normal[2]
    return longitude, math.atan(tangent) * RADIAN, math.sqrt(square), slope


@helper
def add_vertex(out: OutFloatRows, count: int, longitude: float, latitude: float) -> int:
    """Append to a line that runs east, and return its length, which stops at that of `out`.

    Where rounding puts three vertices on one meridian the middle one goes: it could be a spike.
    """
    if count == len(out):
        return count
    if count and longitude <= out[count - 1, 0]:
        longitude = out[count - 1, 0]
        if count == 1 or longitude == out[count - 2, 0]:
            count -= 1
        if count and latitude == out[count - 1, 1]:
            return count
    out[count, 0], out[count, 1] = longitude, latitude
    return count + 1


@inlined
def meeting_of_tangents(a: Station, b: Station) -> tuple[float, float]:
    """How far from a to b the two tangents meet, as a share, and how far north of the chord."""
    east, north = b[0] - a[0], b[1] - a[1]
    early, late = a[3] * east - north, north - b[3] * east
    if not early * late > 0:  # The arc is straight to within rounding.
        return 0.5, 0.0
    share = late / (early + late)
    return share, early * share


@helper
def follow_bow(
    normal: Vector, a: Station, end: Station, tolerance: float, out: OutFloatRows, count: int
) -> int:
    """Add the vertices after `a`, up to `end`, of an arc that keeps to one side of the equator.

    On average they are within `abs(tolerance)` degrees of it: south of it if that is positive,
    and on it otherwise.
    """
    step, on_tangent = LONGEST_STEP, False
    while count < len(out):
        left = end[0] - a[0]
        is_last = left <= step
        b = end if is_last else station_at(normal, a[0] + left / math.ceil(left / step))
        east, north, cosine = b[0] - a[0], b[1] - a[1], max(a[2], b[2])
        share, bow = meeting_of_tangents(a, b)
        by_tangents = bow < 0 < tolerance
        apex = a[1] + share * north + bow
        # A parabola parts the triangle of its chord and tangents in the ratio of two to one.
        area = abs(bow) * east * cosine * (1 / 6 if by_tangents else 1 / 3)
        allowed = abs(tolerance) * math.sqrt(north * north + (east * cosine) ** 2)
        scale = 0.9 * math.sqrt(allowed / area) if area > 0 else 2.0
        if by_tangents and apex < PAST_POLE:
            scale = min(scale, 0.5)
        if scale < 0.9 and east > 2 * SHORTEST_STEP:
            step = max(east * max(scale, 0.1), 2 * SHORTEST_STEP)
            if step < 0.95 * east:
                continue
        if by_tangents:
            # Between two tangents' meetings, `a` is in line with both and adds nothing.
            count -= on_tangent and count > 1
            count = add_vertex(out, count, min(a[0] + share * east, b[0]), max(apex, -90.0))
        before = count
        count = add_vertex(out, count, b[0], b[1])
        if is_last:
            break
        on_tangent = by_tangents and count > before
        a, step = b, min(max(east * min(scale, 2.0), 2 * SHORTEST_STEP), LONGEST_STEP)
    return count


@helper
def follow_arc(
    normal: Vector, a: Station, b: Station, tolerance: float, out: OutFloatRows, count: int
) -> int:
    """`follow_bow` for any arc. Its `normal` is a unit long, and points north of the equator."""
    if a[1] * b[1] < 0:
        east, ahead = sine_cosine(a[0])
        below, rise = normal[0] * ahead + normal[1] * east, normal[0] * east - normal[1] * ahead
        way = 1.0 if a[1] < 0 else -1.0
        longitude = min(a[0] + math.atan2(max(way * below, 0.0), way * rise) * RADIAN, b[0])
        slope = way * math.sqrt(normal[0] * normal[0] + normal[1] * normal[1]) / normal[2]
        on_equator = (longitude, 0.0, 1.0, slope)
        count, a = follow_bow(normal, a, on_equator, tolerance, out, count), on_equator
    return follow_bow(normal, a, b, tolerance, out, count)
