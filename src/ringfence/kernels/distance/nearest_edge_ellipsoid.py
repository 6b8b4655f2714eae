"""The nearest edge on an ellipsoid, for edges that are straight in longitude and latitude.

The tree bounds the edges in geocentric coordinates, where there is no antimeridian, no pole and no
trigonometry. A first walk finds the edge nearest by the chord through the body. A second measures
the geodesic to each edge that could still be nearer, since a chord is never longer than its
geodesic. The nearest place on an edge is found by the method of false position.

Lengths are in equatorial radii. Those that differ only by rounding are a tie, which goes to the
first zone. A point off the globe has no nearest edge. The walk is that of `tree_walk`, and the
lengths are those of `geodesic`.
"""

import math
from typing import NamedTuple

import numpy as np

from ringfence.kernels.distance.geodesic import Reduced, geodesic, reduced
from ringfence.kernels.distance.tree_walk import EdgeRuns, leaves_for, nearest_first
from ringfence.kernels.measure.rings import precedes
from ringfence.kernels.primitives import Segment, edge_at
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import greater, lesser, unsigned
from ringfence.native.types import Column, FloatRows, Ints, OutFloatRows, OutInts

# Along an edge of at most this many degrees, the approach to a point is so nearly linear that
# each step of false position gains two digits or more.
LONGEST_EDGE = 1.0
REFINING_STEPS = 4
# What rounding can do to a length: 0.1 µm on the Earth. Lengths closer than this are a tie.
ROUNDING = 2.0**-46

Vector = tuple[float, float, float]


class GeocentricEdges(NamedTuple):
    """The edges in space. `boxes` has the least and the greatest corner for each row of the tree.
    `positions` has each vertex, and how far the edge from it may bow away from its chord."""

    boxes: FloatRows
    positions: FloatRows
    flattening: float


class Target(NamedTuple):
    edges: GeocentricEdges
    position: Vector
    longitude: float
    latitude: Reduced


# How long a chord may be and still matter, then the least length, and the winning zone with the
# longitude and latitude of its nearest place.
Best = tuple[float, float, int, float, float]


@inlined
def geocentric(longitude: float, latitude: Reduced, flattening: float) -> Vector:
    east = math.radians(longitude)
    sine, cosine = latitude
    return cosine * math.cos(east), cosine * math.sin(east), (1 - flattening) * sine


@kernel
def fill_positions(vertices: FloatRows, flattening: float, positions: OutFloatRows) -> None:
    """Write the rows of `GeocentricEdges.positions`."""
    for i in range(len(vertices)):
        latitude = reduced(math.radians(vertices[i, 1]), flattening)
        positions[i, 0], positions[i, 1], positions[i, 2] = geocentric(
            vertices[i, 0], latitude, flattening
        )
        after = min(i + 1, len(vertices) - 1)
        span = abs(vertices[after, 0] - vertices[i, 0]) + abs(vertices[after, 1] - vertices[i, 1])
        # A curve bows by an eighth of its second derivative, which flattening raises a little.
        positions[i, 3] = math.radians(span) ** 2 / 8 / (1 - flattening) ** 3 + ROUNDING


@inlined
def box_chord(runs: EdgeRuns, target: Target, row: int) -> float:
    box, total = target.edges.boxes[unsigned(row)], 0.0
    for axis in range(3):
        gap = greater(
            greater(box[axis] - target.position[axis], target.position[axis] - box[axis + 3]), 0.0
        )
        total += gap * gap
    return math.sqrt(total)


@inlined
def edge_chord(target: Target, start: int) -> tuple[float, float]:
    """The distance to the chord of an edge, and how far the edge may be from that chord."""
    a, b = target.edges.positions[unsigned(start)], target.edges.positions[unsigned(start + 1)]
    ex, ey, ez = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    dx, dy, dz = target.position[0] - a[0], target.position[1] - a[1], target.position[2] - a[2]
    along, square = dx * ex + dy * ey + dz * ez, ex * ex + ey * ey + ez * ez
    share = lesser(along / square, 1.0) if along > 0 else 0.0
    dx, dy, dz = dx - share * ex, dy - share * ey, dz - share * ez
    return math.sqrt(dx * dx + dy * dy + dz * dz), a[3]


@inlined
def try_chord(
    runs: EdgeRuns, target: Target, start: int, zone: int, best: tuple[float, int, int]
) -> tuple[float, int, int]:
    chord, bow = edge_chord(target, start)
    if best[1] < 0 and chord - bow <= best[0]:
        return lesser(chord + bow, best[0]), start, zone
    return (chord + bow, start, zone) if chord + bow < best[0] else best


@inlined
def longest_chord(length: float, flattening: float) -> float:
    """The chord of a geodesic this long is no more than it would be where the body is flattest."""
    radius = 1 / (1 - flattening)
    return 2 * radius * math.sin(min(length / (2 * radius), math.pi / 2)) + 2 * ROUNDING


@helper
def length_and_rate(
    target: Target, x: float, y: float, dx: float, dy: float
) -> tuple[float, float]:
    """The length from a place to the target, and a rate that is positive if going on nears it."""
    flattening, gap = target.edges.flattening, target.longitude - x
    gap -= math.copysign(360, gap) if abs(gap) > 180 else 0.0
    here = reduced(math.radians(y), flattening)
    length, east, north = geodesic(here, target.latitude, math.radians(gap), flattening)
    # The radii of the parallel and of the meridian turn degrees into lengths.
    polar = 1 - flattening
    meridian = math.sqrt(here[0] ** 2 + (polar * here[1]) ** 2) ** 3 / polar
    return length, length * (east * dx * here[1] + north * dy * meridian)


@helper
def edge_length(edge: Segment, target: Target) -> Vector:
    """The least length from an edge to the target, and the place on the edge where it starts."""
    x1, y1, x2, y2 = edge
    if precedes(x2, y2, x1, y1):  # So that two zones agree about the edge that they share.
        x1, y1, x2, y2 = x2, y2, x1, y1
    dx, dy = x2 - x1, y2 - y1
    first, low_rate = length_and_rate(target, x1, y1, dx, dy)
    last, high_rate = length_and_rate(target, x2, y2, dx, dy)
    best = (first, x1, y1) if first <= last else (last, x2, y2)
    low, high = 0.0, 1.0
    for _ in range(REFINING_STEPS):
        if not low_rate > 0 > high_rate:
            break
        share = low + (high - low) * low_rate / (low_rate - high_rate)
        x, y = x1 + share * dx, y1 + share * dy
        length, rate = length_and_rate(target, x, y, dx, dy)
        has_settled = abs(length - best[0]) <= ROUNDING / 16
        if length < best[0]:
            best = (length, x, y)
        if has_settled:
            break
        if rate > 0:
            low, low_rate = share, rate
        else:
            high, high_rate = share, rate
    return best


@helper
def measure_edge(runs: EdgeRuns, target: Target, start: int, zone: int, best: Best) -> Best:
    length, x, y = edge_length(edge_at(runs.vertices, start), target)
    least = min(length, best[1])
    reach = longest_chord(least, target.edges.flattening)
    is_level = length <= best[1] + ROUNDING
    if best[2] < 0:
        wins = is_level
    elif zone == best[2]:
        wins = length < best[1]
    else:
        wins = length < best[1] - ROUNDING or (is_level and zone < best[2])
    if wins:
        return reach, least, zone, x, y
    return reach, least, best[2], best[3], best[4]


@inlined
def try_geodesic(
    runs: EdgeRuns, query: tuple[Target, int], start: int, zone: int, best: Best
) -> Best:
    target, measured = query
    chord, bow = edge_chord(target, start)
    if chord - bow > best[0] or start == measured:
        return best
    return measure_edge(runs, target, start, zone, best)


@inlined
def box_chord_again(runs: EdgeRuns, query: tuple[Target, int], row: int) -> float:
    return box_chord(runs, query[0], row)


walk_chords = nearest_first(box_chord, try_chord)
walk_geodesics = nearest_first(box_chord_again, try_geodesic)


@kernel
def nearest_places(
    runs: EdgeRuns,
    edges: GeocentricEdges,
    x: Column,
    y: Column,
    spans: Ints,
    limit: float,
    zones: OutInts,
    places: OutFloatRows,
) -> None:
    """Write the zone and the place of each point's nearest edge within `limit`, or zone -1."""
    reach = longest_chord(limit, edges.flattening)
    for i in range(len(zones)):
        best = (reach, limit, -1, np.nan, np.nan)
        if abs(x[i]) <= 180 and abs(y[i]) <= 90:
            latitude = reduced(math.radians(y[i]), edges.flattening)
            target = Target(edges, geocentric(x[i], latitude, edges.flattening), x[i], latitude)
            leaves = leaves_for(spans, i)
            _, start, zone = walk_chords(runs, target, (reach, -1, -1), leaves)
            if start >= 0:
                best = measure_edge(runs, target, start, zone, best)
                best = walk_geodesics(runs, (target, start), best, leaves)
        zones[i], places[i, 0], places[i, 1] = best[2], best[3], best[4]
