"""Every path against the rational reference, on generated trouble."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ringfence as rf
from tests import paths, reference, strategies


@settings(max_examples=400)
@given(strategies.point_kinds().flatmap(lambda point: st.lists(point, min_size=3, max_size=12)))
def test_orientation(points):
    a, b, others = points[0], points[1], points[2:]
    expected = [reference.orientation(a, b, c) for c in others]
    assert rf.orientation(a, b, others).tolist() == expected
    assert [rf.orientation(a, b, c) for c in others] == expected


@settings(max_examples=250)
@given(strategies.zones_and_points())
def test_locations(case):
    (parts,), points = case
    expected = [reference.locate(parts, point) for point in points]
    paths.check_locations(paths.polygon_of(parts), points, expected)


@settings(max_examples=200)
@given(strategies.point_sets(), st.booleans())
def test_locations_in_convex_polygons(points, clockwise):
    ring = [points[corner] for corner in reference.hull(points)][:: -1 if clockwise else 1]
    polygon = rf.Polygon(ring)
    assert polygon.is_convex == (len(ring) > 2)
    points = points + strategies.probes_of([[ring]])
    paths.check_locations(polygon, points, [reference.locate([[ring]], p) for p in points])


@settings(max_examples=120)
@given(strategies.zones_and_points(most_zones=4))
def test_zones(case):
    zones, points = case
    covering = [reference.covering(zones, point) for point in points]
    paths.check_zones(list(map(paths.polygon_of, zones)), points, covering)


@settings(max_examples=300)
@given(strategies.point_sets())
def test_hulls(points):
    paths.check_hull(points, reference.hull(points))


@pytest.mark.parametrize("step", [1, 0.1, 2.0**-1070, 2.0**1015])
def test_every_point_of_a_grid_against_a_scribble_on_it(step):
    ring = (np.random.default_rng(1).integers(0, 17, (40, 2)) * step).tolist()
    points = [(i / 2 * step, j / 2 * step) for i in range(-1, 34) for j in range(-1, 34)]
    paths.check_locations(rf.Polygon(ring), points, [reference.locate([[ring]], p) for p in points])


def test_a_tiny_detailed_zone_in_a_huge_map():
    rng = np.random.default_rng(2)
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    tiny = (np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(0.5, 1, (200, 1)) + 7).tolist()
    zones = [[[tiny]], [[[(-1e9, -1e9), (1e9, -1e9), (1e9, 1e9 + 1)]]]]
    points = strategies.probes_of(zones[0])[::3] + rng.uniform(6, 8, (200, 2)).tolist()
    covering = [reference.covering(zones, point) for point in points]
    paths.check_zones(list(map(paths.polygon_of, zones)), points, covering)
