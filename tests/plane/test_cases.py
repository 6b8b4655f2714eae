"""Other projects' test cases, generated hard ones, and faults reported against other libraries."""

import json

import numpy as np
import pytest

import ringfence as rf
from tests import paths, reference, strategies

LOCATIONS = {"inside": 1, "boundary": 0, "outside": -1}


def cases_in(shared, name, *kinds):
    cases = json.loads((shared / "cases" / f"{name}.json").read_text())["cases"]
    cases = [case for case in cases if not kinds or case["kind"] in kinds]
    assert cases
    return cases


def reported(shared, name):
    (case,) = (case for case in cases_in(shared, "reported") if case["name"] == name)
    return case


def expected_locations(case):
    expected = list(case["expected"])
    for difference in case.get("disagreement", []):
        expected[difference["index"]] = difference["oracle"]
    return [LOCATIONS[word] for word in expected]


def test_orientation(shared):
    cases = cases_in(shared, "public/orient_robust_predicates")
    a, b, c = np.array([case["points"] for case in cases]).transpose(1, 0, 2)
    assert rf.orientation(a, b, c).tolist() == [case["expected"] for case in cases]


@pytest.mark.parametrize(
    "name", ["hard/locate", *(f"public/locate_{peer}" for peer in ["hao", "jts", "tg", "turf"])]
)
def test_locations(shared, name):
    for case in cases_in(shared, name):
        polygon = rf.Polygon.from_geometry(case["geometry"])
        paths.check_locations(polygon, case["points"], expected_locations(case))


def test_reported_locations(shared):
    for case in [*cases_in(shared, "reported", "locate"), reported(shared, "non-finite-query")]:
        polygon = rf.Polygon.from_geometry(case["geometry"])
        if case["expected"] == "error":
            with pytest.raises(ValueError, match="point 0: float64 cannot hold"):
                polygon.locate(case["points"])
        else:
            paths.check_locations(polygon, case["points"], expected_locations(case))


@pytest.mark.parametrize("name", ["public/shapes_earcut", "public/shapes_antimeridian"])
def test_invalid_shapes_against_the_reference(shared, name):
    rng = np.random.default_rng(0)
    for case in cases_in(shared, name):
        polygon = rf.Polygon.from_geometry(case["geometry"])
        parts = [[ring.tolist() for ring in part] for part in polygon.parts]
        probes = strategies.probes_of(parts) or [(0, 0)]
        points = [probes[at] for at in rng.integers(len(probes), size=16)]
        paths.check_locations(polygon, points, [reference.locate(parts, p) for p in points])


@pytest.mark.parametrize("name", ["hard/hull", "public/hull_jts", "public/hull_turf", "reported"])
def test_hulls(shared, name):
    for case in cases_in(shared, name, *["hull"] * (name == "reported")):
        expected = case["disagreement"]["oracle"] if "disagreement" in case else case["expected"]
        hull = rf.convex_hull(case["points"])
        assert sorted(hull.vertices.tolist()) == sorted(expected), case["name"]
        paths.check_hull(case["points"], reference.hull(case["points"]))


def test_reported_nan_among_hull_points(shared):
    points = np.array(reported(shared, "nan-in-point-set")["points"], float)
    with pytest.raises(ValueError, match="point 2 is not finite"):
        rf.convex_hull(points)


def test_reported_shared_border(shared):
    case = reported(shared, "shared-border-join")
    covering = [[z for z, word in enumerate(row) if word != "outside"] for row in case["expected"]]
    paths.check_zones(case["geometries"], case["points"], covering)


def test_reported_area_that_means_perimeter(shared):
    case = reported(shared, "area-means-perimeter")
    hull = rf.convex_hull(case["points"])
    assert {"area": hull.area, "perimeter": hull.perimeter} == case["expected"]
