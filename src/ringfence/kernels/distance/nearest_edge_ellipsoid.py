"""The nearest edge on the ellipsoid, for edges that are straight in longitude and latitude.

Nearness is judged by the chord through the Earth, which has no seam and no poles.
"""

import math

import numpy as np

from ringfence.kernels.distance.nearest_edge import EdgeRuns
from ringfence.kernels.index.packed_rtree import MAX_WALK, children, push_by_distance
from ringfence.kernels.jit.compiler import helper, kernel
from ringfence.kernels.jit.intrinsics import stack_array
from ringfence.kernels.jit.types import Column, OutFloatRows, OutInts
from ringfence.kernels.measure.rings import precedes
from ringfence.kernels.primitives import Box, box_at, edge_at

RADIUS = 6_378_137.0
FLATTENING = 1 / 298.257223563
ECCENTRICITY_SQUARED = FLATTENING * (2 - FLATTENING)
# A little under the least radius of curvature, which is that of a meridian at the equator.
TIGHTEST_RADIUS = 6_335_000.0

# Along an edge of at most this many degrees, the approach to a point is so nearly linear that
# each step of the secant method gains two digits or more.
LONGEST_EDGE = 1.0
SECANT_STEPS = 4

Vector = tuple[float, float, float]


@helper
def position(longitude: float, latitude: float) -> Vector:
    """A place in metres from the Earth's centre."""
    east, north = math.radians(longitude), math.radians(latitude)
    sine = math.sin(north)
    normal = RADIUS / math.sqrt(1 - ECCENTRICITY_SQUARED * sine * sine)
    out = normal * math.cos(north)
    return out * math.cos(east), out * math.sin(east), normal * (1 - ECCENTRICITY_SQUARED) * sine


@helper
def sight(target: Vector, x: float, y: float, dx: float, dy: float) -> tuple[float, float]:
    """The chord from a place to `target`, and a rate that is positive if going on nears it."""
    here = position(x, y)
    to_x, to_y, to_z = target[0] - here[0], target[1] - here[1], target[2] - here[2]
    east, north = math.radians(x), math.radians(y)
    sine, cosine = math.sin(north), math.cos(north)
    eastwards = to_y * math.cos(east) - to_x * math.sin(east)
    northwards = to_z * cosine - (to_x * math.cos(east) + to_y * math.sin(east)) * sine
    meridional = (1 - ECCENTRICITY_SQUARED) / (1 - ECCENTRICITY_SQUARED * sine * sine)
    approach = eastwards * dx * cosine + northwards * dy * meridional
    return math.sqrt(to_x * to_x + to_y * to_y + to_z * to_z), approach


@helper
def edge_chord(x1: float, y1: float, x2: float, y2: float, target: Vector) -> Vector:
    """The least chord from an edge to `target`, and the longitude and latitude where it starts."""
    if precedes(x2, y2, x1, y1):  # So that two zones agree about the edge that they share.
        x1, y1, x2, y2 = x2, y2, x1, y1
    dx, dy = x2 - x1, y2 - y1
    first, low_rate = sight(target, x1, y1, dx, dy)
    last, high_rate = sight(target, x2, y2, dx, dy)
    best = (first, x1, y1) if first <= last else (last, x2, y2)
    low, high = 0.0, 1.0
    for _ in range(SECANT_STEPS):
        if not low_rate > 0 > high_rate:
            break
        share = low + (high - low) * low_rate / (low_rate - high_rate)
        x, y = x1 + share * dx, y1 + share * dy
        chord, rate = sight(target, x, y, dx, dy)
        if chord < best[0]:
            best = (chord, x, y)
        if rate > 0:
            low, low_rate = share, rate
        else:
            high, high_rate = share, rate
    return best


@helper
def box_chord(box: Box, x: float, y: float, cosine: float) -> float:
    """No more than the chord to anywhere in a box: the haversine rule on the tightest sphere."""
    north = max(box[1] - y, y - box[3], 0.0)
    east = max(min(max(box[0] - x, x - box[2]), 360 - max(box[2] - x, x - box[0])), 0.0)
    narrowest = max(math.cos(math.radians(max(-box[1], box[3]))), 0.0)
    across, up = math.sin(math.radians(east) / 2), math.sin(math.radians(north) / 2)
    return 2 * TIGHTEST_RADIUS * math.sqrt(up * up + cosine * narrowest * across * across)


@helper
def nearest_on_globe(runs: EdgeRuns, x: float, y: float, limit: float) -> tuple[int, float, float]:
    """The zone and the place of the nearest edge within a chord of `limit`, or zone -1."""
    tree, zone, near = runs.tree, -1, (limit, np.nan, np.nan)
    target, cosine = position(x, y), math.cos(math.radians(y))
    walk, reach = stack_array(MAX_WALK, np.int64), stack_array(MAX_WALK, np.float64)
    walk[0], reach[0] = len(tree.level_starts) - 2, 0.0
    waiting = int(abs(x) <= 180 and abs(y) <= 90)
    while waiting:
        waiting -= 1
        node, level = walk[waiting] >> 8, walk[waiting] & 255
        if reach[waiting] > near[0]:
            continue
        if level == 0:
            for start in range(runs.starts[node], runs.stops[node]):
                x1, y1, x2, y2 = edge_at(runs.vertices, start)
                found = edge_chord(x1, y1, x2, y2, target)
                wins_tie = found[0] == near[0] and not 0 <= zone <= runs.zones[node]
                if found[0] < near[0] or wins_tie:
                    zone, near = runs.zones[node], found
            continue
        base = waiting
        first, stop = children(tree, level, node)
        for child in range(first, stop):
            box = box_at(tree.boxes, tree.level_starts[level - 1] + child)
            chord = box_chord(box, x, y, cosine)
            if chord <= near[0]:
                entry = child << 8 | level - 1
                waiting = push_by_distance(walk, reach, base, waiting, entry, chord)
    return zone, near[1], near[2]


@kernel
def nearest_places(
    runs: EdgeRuns, x: Column, y: Column, limit: float, zones: OutInts, places: OutFloatRows
) -> None:
    """Write `nearest_on_globe` for each point."""
    for i in range(len(zones)):
        zones[i], places[i, 0], places[i, 1] = nearest_on_globe(runs, x[i], y[i], limit)
