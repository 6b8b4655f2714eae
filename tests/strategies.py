"""Coordinates that make naive geometry fail: ties, near ties, and extreme scales."""

import math

from hypothesis import strategies as st

LARGEST, SMALLEST = 1.7976931348623157e308, 5e-324

# (scale, offset) for a small integer grid. Scales that are not powers of two break its ties by
# one rounding; the others keep them, and put grid points on the index's cell borders.
FRAMES = [
    (1, 0),
    (0.25, 0),
    (0.1, 0),
    (1 / 3, 1e-3),
    (1e-3, 4.5e6),
    (2.0**-30, 2.0**22),
    (1, 2.0**52),
    (SMALLEST, 0),
    (1e-310, 0),
    (1e-162, 0),
    (1e154, 0),
    (2e307, 0),
]
EXTREMES = [0.0, SMALLEST, 2.0**-1022, 1e-200, 1e-17, 0.1, 1.0, 3.0, 1e17, 1e200, LARGEST]

any_float = st.floats(allow_nan=False, allow_infinity=False)
extreme = st.sampled_from(EXTREMES + [-value for value in EXTREMES])


def nudged(value, ulps):
    moved = math.nextafter(value, ulps * math.inf) if ulps else value
    return moved if math.isfinite(moved) else value


@st.composite
def point_kinds(draw):
    """A strategy for points that all share one kind of trouble."""
    kind = draw(st.sampled_from(["grid", "grid", "nudged", "extreme", "any"]))
    if kind in ("extreme", "any"):
        value = extreme if kind == "extreme" else any_float
        return st.tuples(value, value)
    reach = draw(st.sampled_from([2, 4, 8]))
    ulps = st.sampled_from([0, 0, -1, 1] if kind == "nudged" else [0])

    def axis(scale, offset):
        on_grid = st.integers(-reach, reach).map(lambda step: float(step * scale + offset))
        return st.builds(nudged, on_grid, ulps)

    x_frame = draw(st.sampled_from(FRAMES))
    y_frame = draw(st.sampled_from([x_frame, x_frame, draw(st.sampled_from(FRAMES))]))
    return st.tuples(axis(*x_frame), axis(*y_frame))


def multipolygons(point):
    ring = st.lists(point, min_size=1, max_size=9)
    return st.lists(st.lists(ring, min_size=1, max_size=2), max_size=3)


def probes_of(parts):
    """Each vertex, the middle of each edge, and points level with and above vertices."""
    probes = []
    for ring in (ring for part in parts for ring in part):
        for (ax, ay), (bx, by) in zip(ring, [*ring[1:], *ring[:1]], strict=True):
            probes += [(ax, ay), (ax / 2 + bx / 2, ay / 2 + by / 2), (ax, by), (nudged(ax, -1), ay)]
    return probes


@st.composite
def zones_and_points(draw, most_zones=1):
    point = draw(point_kinds())
    zones = draw(st.lists(multipolygons(point), min_size=1, max_size=most_zones))
    points = draw(st.lists(point, min_size=1, max_size=12))
    return zones, points + [probe for parts in zones for probe in probes_of(parts)][:80]


@st.composite
def point_sets(draw, most=40):
    return draw(st.lists(draw(point_kinds()), max_size=most))
