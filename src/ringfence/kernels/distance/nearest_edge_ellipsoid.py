"""The nearest edge on an ellipsoid, for edges that are straight in longitude and latitude.

The tree bounds the edges in geocentric coordinates, where there is no antimeridian, no pole and no
trigonometry. Edges are ranked by the chord through the body, which on a sphere would order them as
their geodesics do. Only where two chords are too close for that are the geodesics measured. The
nearest place on an edge is found by the method of false position.

Lengths are in equatorial radii. Those that differ only by rounding are a tie, which goes to the
first zone. A point off the globe has no nearest edge. The search is that of `ranking`, and the
lengths are those of `geodesic`.
"""

import math
from typing import NamedTuple

import numpy as np

from ringfence.kernels.distance.geodesic import Reduced, geodesic, reduced
from ringfence.kernels.distance.ranking import (
    ALL_ZONES,
    ANY_EDGE,
    Best,
    Found,
    Progress,
    has_room,
    move_entry,
    zone_ranking,
)
from ringfence.kernels.distance.tree_walk import EdgeRuns, leaves_for
from ringfence.kernels.index.packed_rtree import children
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
# Two places that are close together are seen at much the same azimuth and latitude, so the spread
# of their chords shrinks with the gap between them. Up to this chord, a quarter of the way round,
# it was under 0.66 of the whole spread times the gap over the chord, from Earth to Saturn.
SMOOTH_CHORD, SPREAD_RATE = 1.4, 2.0

Vector = tuple[float, float, float]


class GeocentricEdges(NamedTuple):
    """The edges in space. Each column of `sides` has the least and the greatest corner of a node.
    `positions` has each vertex, and how far the edge from it may bow away from its chord."""

    sides: FloatRows
    positions: FloatRows
    radius: float
    flattening: float
    #: The diagonal of the box of all the edges.
    extent: float


class Target(NamedTuple):
    edges: GeocentricEdges
    position: Vector
    sides: FloatRows
    longitude: float
    latitude: Reduced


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


@kernel
def fill_sides(runs: EdgeRuns, positions: FloatRows, sides: OutFloatRows) -> None:
    """Write the columns of `GeocentricEdges.sides`, for a tree that has leaves."""
    level_starts = runs.tree.level_starts
    for leaf in range(len(runs.starts)):
        for axis in range(3):
            low, high = np.inf, -np.inf
            for start in range(runs.starts[leaf], runs.stops[leaf]):
                a, b = positions[unsigned(start)], positions[unsigned(start + 1)]
                low = lesser(lesser(a[axis], b[axis]) - a[3], low)
                high = greater(greater(a[axis], b[axis]) + a[3], high)
            sides[axis, leaf], sides[axis + 3, leaf] = low, high
    for level in range(1, len(level_starts) - 1):
        for row in range(level_starts[level], level_starts[level + 1]):
            first, stop = children(runs.tree, level, row - level_starts[level])
            for axis in range(3):
                low, high = np.inf, -np.inf
                for child in range(level_starts[level - 1] + first, level_starts[level - 1] + stop):
                    low = lesser(sides[axis, child], low)
                    high = greater(sides[axis + 3, child], high)
                sides[axis, row], sides[axis + 3, row] = low, high


@inlined
def bow_of(target: Target, start: int) -> float:
    return target.edges.positions[unsigned(start), 3]


@inlined
def edge_chord(runs: EdgeRuns, target: Target, start: int, best: Best) -> float:
    """The distance to the chord of an edge, or NaN if the edge is out of reach."""
    a, b = target.edges.positions[unsigned(start)], target.edges.positions[unsigned(start + 1)]
    ex, ey, ez = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    dx, dy, dz = target.position[0] - a[0], target.position[1] - a[1], target.position[2] - a[2]
    along, square = dx * ex + dy * ey + dz * ez, ex * ex + ey * ey + ez * ez
    share = lesser(along / square, 1.0) if along > 0 else 0.0
    dx, dy, dz = dx - share * ex, dy - share * ey, dz - share * ez
    chord = math.sqrt(dx * dx + dy * dy + dz * dz)
    return chord if chord - a[3] <= best[1] else np.nan


@inlined
def chord_spread(chord: float, gap: float, flattening: float) -> float:
    """How much longer than this chord another from the same point may be, if its geodesic is no
    longer and their far ends are at most `gap` apart.

    By Schur's theorem, a chord lies between those of equally long arcs of the body's least and
    greatest radius of curvature. With s for the sine of half the arc, it grows with the radius at
    a rate of at most 2 s³ (1 + 2 s²) / 3.
    """
    least, greatest = (1 - flattening) ** 2, 1 / (1 - flattening)
    sine = chord * (0.5 / least)
    spread = (greatest - least) * (2 / 3) * sine**3 * (1 + 2 * sine * sine)
    is_close = chord < SMOOTH_CHORD and SPREAD_RATE * gap < chord
    return spread * SPREAD_RATE * gap / chord if is_close else spread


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
def edge_length(edge: Segment, target: Target) -> float:
    """The least length from an edge to the target."""
    x1, y1, x2, y2 = edge
    if precedes(x2, y2, x1, y1):  # So that two zones agree about the edge that they share.
        x1, y1, x2, y2 = x2, y2, x1, y1
    dx, dy = x2 - x1, y2 - y1
    first, low_rate = length_and_rate(target, x1, y1, dx, dy)
    if dx == 0 and dy == 0:
        return first
    last, high_rate = length_and_rate(target, x2, y2, dx, dy)
    least, low, high = min(first, last), 0.0, 1.0
    for _ in range(REFINING_STEPS):
        if not low_rate > 0 > high_rate:
            break
        share = low + (high - low) * low_rate / (low_rate - high_rate)
        length, rate = length_and_rate(target, x1 + share * dx, y1 + share * dy, dx, dy)
        if abs(length - least) <= ROUNDING / 16:
            return min(length, least)
        least = min(length, least)
        if rate > 0:
            low, low_rate = share, rate
        else:
            high, high_rate = share, rate
    return least


@inlined
def measured_length(runs: EdgeRuns, target: Target, found: Found, row: int) -> float:
    """The length of an entry's geodesic, which is measured only once."""
    row = unsigned(row)
    if math.isnan(found.lengths[row]):
        found.lengths[row] = edge_length(edge_at(runs.vertices, found.edges[row]), target)
    return found.lengths[row]


@inlined
def widest_gap(target: Target, start: int, other: int) -> float:
    """At least the distance between any place on one edge and any on another."""
    a, b = target.edges.positions[unsigned(start)], target.edges.positions[unsigned(other)]
    lengths = math.sqrt(8 * a[3]) + math.sqrt(8 * b[3])  # See `fill_positions`.
    return abs(a[0] - b[0]) + abs(a[1] - b[1]) + abs(a[2] - b[2]) + lengths


@inlined
def is_nearer(runs: EdgeRuns, target: Target, found: Found, row: int, other: int) -> bool:
    row, other = unsigned(row), unsigned(other)
    edge, rival = found.edges[row], found.edges[other]
    lead = found.distances[other] - found.distances[row]
    bows = bow_of(target, edge) + bow_of(target, rival)
    chord = lesser(found.distances[row], found.distances[other]) + bows
    spread = chord_spread(chord, widest_gap(target, edge, rival), target.edges.flattening)
    if abs(lead) > bows + spread:
        return lead > 0
    lead = measured_length(runs, target, found, other) - measured_length(runs, target, found, row)
    if found.zones[row] == found.zones[other] or abs(lead) > ROUNDING:
        return lead > 0
    return found.zones[row] < found.zones[other]


@inlined
def reach_of(target: Target, found: Found, row: int) -> float:
    chord = found.distances[unsigned(row)] + bow_of(target, found.edges[unsigned(row)])
    return chord + chord_spread(chord, target.edges.extent, target.edges.flattening) + ROUNDING


rank_zones = zone_ranking(edge_chord, is_nearer, reach_of)


@kernel
def find_near_places(
    runs: EdgeRuns,
    edges: GeocentricEdges,
    x: Column,
    y: Column,
    spans: Ints,
    k: int,
    limit: float,
    found: Found,
    counts: OutInts,
) -> int:
    """As `find_near_zones`, with the limit and the distances in metres."""
    reach, progress = longest_chord(limit / edges.radius, edges.flattening), Progress(0, 0, 0)
    # Chords are rough, so only a zone's nearest edge tells whether it is within the limit.
    k = ALL_ZONES if k == ANY_EDGE else k
    for i in range(len(counts)):
        if not has_room(found, k, progress):
            return i
        counts[i] = 0
        if not (abs(x[i]) <= 180 and abs(y[i]) <= 90):
            continue
        latitude = reduced(math.radians(y[i]), edges.flattening)
        position = geocentric(x[i], latitude, edges.flattening)
        target = Target(edges, position, edges.sides, x[i], latitude)
        if len(spans):  # The point before may have had another zone.
            progress = Progress(progress.stop, progress.stop, progress.tries)
        progress = rank_zones(runs, target, found, k, reach, leaves_for(spans, i), progress)
        kept = progress.first
        for row in range(progress.first, progress.stop):
            found.distances[row] = measured_length(runs, target, found, row) * edges.radius
            move_entry(found, row, kept)
            kept += found.distances[row] <= limit
        progress, counts[i] = Progress(progress.first, kept, progress.tries), kept - progress.first
    return len(counts)
