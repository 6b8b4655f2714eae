"""One rule judges points that declare no CRS, in every query, grid and job."""

import warnings

import numpy as np
import pandas as pd
import pytest
import shapely

import ringfence as rf
from ringfence.shapes.placement import Fit, place_table
from ringfence.shapes.zone_map import zone_map

# Manhattan, roughly, in feet and in degrees.
FEET, DEGREES = (975e3, 190e3, 1010e3, 260e3), (-74.03, 40.69, -73.9, 40.88)
IN_FEET, IN_DEGREES = (988e3, 215e3), (-73.985, 40.758)
LOS_ANGELES = (-118.2, 34.0)

QUERIES = {
    "lookup": lambda zones, points, **crs: zones.lookup(points, **crs),
    "smallest": lambda zones, points, **crs: zones.lookup(points, overlap="smallest", **crs),
    "match": lambda zones, points, **crs: zones.match(points, **crs),
    "join": lambda zones, points, **crs: zones.join(points, **crs),
    "count": lambda zones, points, **crs: zones.count(points, **crs),
    "nearest": lambda zones, points, **crs: zones.nearest(points, **crs),
    "locate": lambda zones, points, **crs: zones.locate(points, zone=0, **crs),
    "raycast": lambda zones, points, **crs: zones.raycast(points, points, **crs),
}


def projected():
    return rf.Zones([shapely.box(*FEET)], crs=2263)


def geographic():
    return rf.Zones([shapely.box(*DEGREES)], crs=4326)


def assumed():
    return rf.read_zones([shapely.box(*DEGREES)])


def undeclared(box=FEET):
    return rf.Zones([shapely.box(*box)])


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
@pytest.mark.parametrize("copies", [None, 1, 1000])
@pytest.mark.parametrize(
    ("make", "point", "crs"),
    [(projected, IN_DEGREES, 4326), (geographic, IN_FEET, 2263), (assumed, IN_FEET, 2263)],
)
def test_every_query_refuses_points_in_the_other_kind_of_crs(query, copies, make, point, crs):
    zones, points = make(), [point] * copies if copies else point
    with pytest.raises(rf.InputError, match="name their CRS with crs="):
        query(zones, points)
    query(zones, points, crs=crs)
    assert np.all(zones.lookup(points, crs=crs) == 0)
    assert np.all(zones.lookup(points, crs="none") == -1)


@pytest.mark.parametrize("make", [projected, geographic, assumed, undeclared])
@pytest.mark.parametrize(
    "point",
    [LOS_ANGELES, (0, 0), (-999, -999), (-9999.0, 40.7), (-74, -999.9), (-99, -99), (1e20, 1e20)],
)
def test_honest_misses_and_markers_are_in_no_zone(make, point):
    assert make().lookup(*point) == -1
    assert make().lookup([point, (np.nan, 1), (np.inf, 1)]).tolist() == [-1] * 3


def test_a_point_may_leave_a_level_that_happens_to_fit_degrees():
    level = [shapely.box(0, 0, 80, 60)]
    assert rf.Zones(level).lookup(1e6, 5e6) == rf.read_zones(level).lookup(40.0, 700.0) == -1
    assert rf.read_zones(level, geographic=False).lookup({"x": [1e6], "y": [5e6]}) == [-1]


def test_one_good_point_among_many_bad_ones_is_enough():
    for zones, good, bad in (projected(), IN_FEET, IN_DEGREES), (geographic(), IN_DEGREES, IN_FEET):
        points = np.tile(bad, (200_000, 1))
        points[-2] = good
        assert np.flatnonzero(zones.lookup(points) == 0).tolist() == [199_998]


def outcome(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            found = call()
        except rf.InputError as error:
            return str(error).replace("points_crs", "crs").replace("zones_crs", "crs")
    return found, ["read as longitude" in str(each.message) for each in caught].count(True)


@pytest.mark.parametrize(
    ("zones", "names", "rows", "expected"),
    [
        (projected(), "xy", [IN_FEET], (1, 0)),
        (projected(), "xy", [IN_DEGREES, (-999, -999)], (1, 1)),
        (projected(), "xy", [(np.nan, np.nan)] * 10_000 + [IN_DEGREES], (1, 1)),
        (projected(), "xy", [LOS_ANGELES] * 10_000 + [IN_DEGREES], "would lie among them"),
        (projected(), "xy", [IN_DEGREES] * 10_000 + [IN_FEET], "could be degrees, or"),
        (geographic(), "xy", [IN_FEET], "are not degrees"),
        (geographic(), "xy", [IN_FEET, LOS_ANGELES], (0, 0)),
        (undeclared(DEGREES), "xy", [IN_FEET], "are not degrees"),
        (undeclared(), "xy", [IN_DEGREES], "seem to be longitude and latitude"),
        (undeclared(), ("lon", "lat"), [IN_DEGREES], "which are not degrees"),
        (undeclared((600, 600, 900, 900)), "xy", [(5, 5)], (0, 0)),
        (rf.Zones([shapely.box(-2e7, -2e7, 2e7, 2e7)], crs=3857), "xy", [(5, 5)], "or could be"),
    ],
)
def test_a_query_on_a_table_agrees_with_a_job(zones, names, rows, expected):
    table = pd.DataFrame(rows, columns=list(names), dtype=float)
    found = outcome(lambda: zones.count(table).item())
    assert found == outcome(lambda: rf.count(table, zones)["count"].sum())
    assert expected in found if isinstance(expected, str) else found == expected


@pytest.mark.parametrize("batch", [1, 2, 7])
def test_the_verdict_does_not_depend_on_the_batches(batch):
    x, y = np.array([IN_FEET, LOS_ANGELES, IN_FEET, (-999, 0), (-999, 0), LOS_ANGELES, IN_FEET]).T
    placement = place_table(
        zone_map(geographic()), crs=None, lonlat=False, first_rows=(x[:2], y[:2])
    )
    fits = [placement.tally(x[at : at + batch], y[at : at + batch]) for at in range(0, 7, batch)]
    placement.confirm(sum(fits[: 6 // batch], Fit()))
    with pytest.raises(rf.InputError, match=r"\(988000, 215000\) are not degrees"):
        placement.confirm(sum(fits, Fit()))


@pytest.mark.parametrize(
    ("make", "transform", "crs"),
    [
        (projected, (0.01, 0, -74.5, 0, -0.01, 41.2), 4326),
        (projected, (0.01, 0.001, 285.5, 0.001, -0.01, 41.2), 4326),
        (geographic, (900, 0, 950e3, 0, -900, 270e3), 2263),
        (assumed, (900, 0, 950e3, 0, -900, 270e3), 2263),
    ],
)
def test_a_grid_in_another_crs_is_refused_or_reprojected(make, transform, crs):
    zones, (a, b, c, d, e, f) = make(), transform
    with pytest.raises(rf.InputError, match="crs="):
        zones.rasterize((100, 100), transform)
    v, u = np.indices((100, 100)) + 0.5
    image = zones.rasterize((100, 100), transform, crs=crs)
    assert (image == 0).sum() > 200
    assert np.array_equal(image, zones.lookup(u * a + v * b + c, u * d + v * e + f, crs=crs))


def test_a_grid_in_metres_round_the_origin_is_refused():
    with pytest.raises(rf.InputError, match="are not degrees"):
        geographic().rasterize((40, 40), (1e6, 0, -2e7, 0, -1e6, 2e7))


def test_a_grid_that_only_misses_the_zones_is_empty():
    assert (projected().rasterize((9, 9), (1, 0, -120, 0, -1, 35)) == -1).all()
    assert (projected().rasterize((9, 9), (99, 0, 5e5, 0, -99, 5e5)) == -1).all()
    assert (geographic().rasterize((9, 9), (1, 0, 0, 0, -1, 95)) == -1).all()
    assert geographic().rasterize((0, 9)).size == 0
