"""Convex spherical polygons as rings in longitude and latitude that cover them.

A polygon is first grown by more than all later rounding can take back. Each meridian meets it in
one stretch, so its outline is a south side and a north side that never touch, and cutting it at
180 degrees is only a matter of where they stop. A side that would pass round a pole is that pole.

An eastward great-circle arc is drawn as steps that are straight in longitude and latitude.
On that map an arc bows towards its nearer pole. So chords lie south of it in the north, and
tangents lie south of it in the south. A line of those never passes north of the arc. Steps are
split until the line is within a tolerance of the arc, so the south side of a polygon can be drawn
to cover it. The north side is drawn with the globe upside down.
"""

import math
from typing import NamedTuple

import numpy as np

from ringfence.kernels.enclose.unit_vectors import (
    RADIAN,
    from_axis,
    longitude_of,
    sine_cosine,
    store_vector,
    vector_at,
    vector_of,
)
from ringfence.kernels.exact.triple_product import Vector, cross, dot, height, minor, moved, unit
from ringfence.kernels.hull.spherical_quickhull import Links, list_range, quickhull
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.types import FloatRows, Floats, Ints, OutFloatRows, OutIntRows, OutInts

# A place on an arc: longitude, latitude, the latitude's cosine, and the arc's slope on the map.
Station = tuple[float, float, float, float]

# Degrees. A longer step could be read as going the other way round the world.
LONGEST_STEP = 90.0
# Degrees: two floats at 360. A shorter step is not split.
SHORTEST_STEP = 1.2e-13
PAST_POLE = -90 - 3e-14
# Radians, or 32 nm on Earth. From degrees to a vector and back a place moves by under 2e-15.
MARGIN = 5e-15
# A corner whose mitre would be over 140 margins long is squared off.
SHARPEST = 1e-4
# Rounding cannot turn an edge round if it is this long.
CLEAR_EDGE = 1e-11
NEAR_POLE = math.nextafter(90.0, 0.0)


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


class OutlineScratch(NamedTuple):
    """Each array has twice as many entries as the largest polygon has corners, and 4 more."""

    links: Links
    grown: OutFloatRows
    ring: OutInts


@helper
def grow(corners: FloatRows, start: int, stop: int, scratch: OutlineScratch) -> int:
    """Fill `scratch.ring` with the corners of the grown polygon. Returns 0 for the whole sphere."""
    count, is_convex = 0, stop - start > 2
    here = vector_at(corners, start)
    if stop - start == 1:  # Any direction will do for an edge of no length.
        behind = unit(cross(here, (0.0, 0.0, 1.0) if abs(here[2]) < 0.5 else (1.0, 0.0, 0.0)))
    else:
        behind = unit(cross(vector_at(corners, stop - 1), here))
    for corner in range(start, max(stop, start + 2)):
        following = vector_at(corners, corner + 1 if corner + 1 < stop else start)
        ahead = cross(here, following) if stop - start > 1 else moved(behind, -2.0, behind)
        is_convex &= dot(ahead, ahead) > CLEAR_EDGE**2
        ahead = unit(ahead)
        bluntness = 1 + dot(behind, ahead)
        if bluntness > SHARPEST:
            mitre = moved(here, -MARGIN / bluntness, moved(behind, 1.0, ahead))
            store_vector(scratch.grown, count, mitre)
            count += 1
        else:
            for normal, tip in ((behind, cross(behind, here)), (ahead, cross(here, ahead))):
                store_vector(scratch.grown, count, moved(here, MARGIN, moved(tip, -1.0, normal)))
                count += 1
            is_convex = False
        here, behind = following, ahead

    a, b = vector_at(scratch.grown, count - 2), vector_at(scratch.grown, count - 1)
    for corner in range(count):
        scratch.ring[corner], c = corner, vector_at(scratch.grown, corner)
        is_convex = is_convex and height(a, b, cross(a, b), c) > 0
        a, b = b, c
    if is_convex:
        return count
    first = list_range(scratch.links.queue, 0, count, 1)
    count, whole = quickhull(scratch.grown, scratch.links, first, scratch.ring)
    return 0 if whole else count


@inlined
def corner_of(scratch: OutlineScratch, size: int, corner: int, side: float) -> Vector:
    """A corner of the ring, with the globe upside down if `side` is -1."""
    x, y, z = vector_at(scratch.grown, scratch.ring[corner if corner < size else corner % size])
    return x, side * y, side * z


@inlined
def runs_east(scratch: OutlineScratch, size: int, edge: int, side: float) -> bool:
    """Whether longitude increases along an edge, exactly."""
    a, b = corner_of(scratch, size, edge, side), corner_of(scratch, size, edge + 1, side)
    return minor(a[0], b[1], a[1], b[0]) > 0


@helper
def eastward_edges(scratch: OutlineScratch, size: int, side: float) -> tuple[int, int]:
    """The first of the edges that run east, and how many do."""
    first, count, last_did = 0, 0, runs_east(scratch, size, size - 1, side)
    for edge in range(size):
        does = runs_east(scratch, size, edge, side)
        first, count, last_did = edge if does and not last_did else first, count + does, does
    return first, count


@inlined
def contains_pole(scratch: OutlineScratch, size: int) -> bool:
    """A convex ring goes round a pole if all its edges run east, or all run west."""
    return (
        max(eastward_edges(scratch, size, 1.0)[1], eastward_edges(scratch, size, -1.0)[1]) == size
    )


@helper
def south_side(
    scratch: OutlineScratch,
    size: int,
    side: float,
    west: float,
    east: float,
    tolerance: float,
    out: OutFloatRows,
) -> int:
    """Write the south side between two meridians, and return its number of vertices."""
    first, edges = eastward_edges(scratch, size, side) if size else (0, 0)
    count = 0
    if not edges:
        steps = math.ceil((east - west) / LONGEST_STEP)
        for step in range(steps):
            count = add_vertex(out, count, west + (east - west) * step / steps, -90.0)
        return add_vertex(out, count, east, -90.0)
    a = corner_of(scratch, size, first, side)
    start = longitude_of(a)
    start -= 360 * math.ceil((start - west) / 360)
    for edge in range(first, first + (2 * size + 1 if edges == size else edges)):
        b = corner_of(scratch, size, edge + 1, side)
        stop = longitude_of(b)
        stop = max(stop + 360 * np.rint((start + 90 - stop) / 360), start)
        if stop > west:
            normal = unit(cross(a, b))
            if count:
                here = station_of(normal, start, a, from_axis(a))
            else:
                here = station_at(normal, west)
                count = add_vertex(out, count, west, here[1])
            if stop >= east:
                return follow_arc(normal, here, station_at(normal, east), tolerance, out, count)
            there = station_of(normal, stop, b, from_axis(b))
            count = follow_arc(normal, here, there, tolerance, out, count)
        a, start = b, stop
    return count


@helper
def write_piece(
    scratch: OutlineScratch,
    size: int,
    west: float,
    east: float,
    tolerance: float,
    out: OutFloatRows,
) -> int:
    """Write the closed ring between two meridians. It fills `out` only if it does not fit."""
    count, shift = 0, 360.0 if west >= 180 else 0.0
    for side in (1.0, -1.0):
        line = out[count:]
        start, stop = (west, east) if side > 0 else (-east, -west)
        length = south_side(scratch, size, side, start, stop, tolerance, line)
        if length >= len(line) - 1:
            return len(out)
        length -= line[length - 2, 0] == stop  # It would lie along the closing edge.
        for row in range(length):
            line[row, 0] = side * line[row, 0] - shift
            line[row, 1] = side * min(line[row, 1], NEAR_POLE)
        count += length
    out[count, 0], out[count, 1] = out[0, 0], out[0, 1]
    return count + 1


@helper
def span_of(corners: FloatRows, start: int, stop: int) -> tuple[float, float]:
    """Meridians that are just clear of a polygon's corners, and well within the grown polygon."""
    origin = longitude_of(vector_at(corners, start))
    west, east = np.inf, -np.inf
    for corner in range(start, stop):
        point = vector_at(corners, corner)
        longitude, clearance = longitude_of(point), 0.4 * MARGIN * RADIAN / from_axis(point)
        longitude += 360 * np.rint((origin - longitude) / 360)
        west, east = min(west, longitude - clearance), max(east, longitude + clearance)
    shift = 360 * np.floor((west + 180) / 360)
    return west - shift, east - shift


@kernel
def outline_polygons(
    corners: FloatRows,
    starts: Ints,
    tolerances: Floats,
    scratch: OutlineScratch,
    out: OutFloatRows,
    sizes: OutIntRows,
) -> int:
    """Write each polygon's one or two rings, and their sizes. Returns how many polygons fit.

    On average a ring is within its tolerance, in degrees, of the polygon's edges.
    """
    count = 0
    for polygon in range(len(sizes)):
        start, stop = starts[polygon], starts[polygon + 1]
        size = grow(corners, start, stop, scratch)
        west, east = -180.0, 180.0
        if size and not contains_pole(scratch, size):
            west, east = span_of(corners, start, stop)
        sizes[polygon, 0] = sizes[polygon, 1] = 0
        for piece in range(2 if east > 180 else 1):
            left, right = (180.0, east) if piece else (west, min(east, 180.0))
            length = write_piece(scratch, size, left, right, tolerances[polygon], out[count:])
            sizes[polygon, piece], count = length, count + length
            if count == len(out):
                return polygon
    return len(sizes)


@kernel
def outline_arcs(ends: FloatRows, tolerances: Floats, out: OutFloatRows, sizes: OutIntRows) -> int:
    """The same for lines. Each runs east, from its row's first two numbers to the last two."""
    count = 0
    for arc in range(len(sizes)):
        a, b = vector_of(ends[arc, 0], ends[arc, 1]), vector_of(ends[arc, 2], ends[arc, 3])
        normal, crosses = unit(cross(a, b)), ends[arc, 2] < ends[arc, 0]
        sizes[arc, 0] = sizes[arc, 1] = 0
        for piece in range(1 + crosses):
            here = station_at(normal, -180.0 if piece else ends[arc, 0])
            there = station_at(normal, 180.0 if crosses and not piece else ends[arc, 2])
            line = out[count:]
            length = add_vertex(line, 0, here[0], here[1])
            length = follow_arc(normal, here, there, -tolerances[arc], line, length)
            sizes[arc, piece], count = length, count + length
            if count == len(out):
                return arc
        out[count - sizes[arc, 0] - sizes[arc, 1], 1], out[count - 1, 1] = (
            ends[arc, 1],
            ends[arc, 3],
        )
    return len(sizes)
