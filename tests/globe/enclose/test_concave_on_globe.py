import numpy as np
import pyproj
import pytest
import shapely

import ringfence as rf

GEOD = pyproj.Geod(ellps="WGS84")
PLACES = [(14, 61), (180, -17), (-179.99, 70), (0, 90), (40, -89.9), (0.3, 0.1)]


def letter_c(count=400):
    angles, radii = np.random.default_rng(2).uniform((0.7, 0.6), (5.6, 1), (count, 2)).T
    return radii * np.sin(angles), radii * np.cos(angles)


def placed(east, north, centre):
    starts = np.full((len(east), 2), centre, float).T
    return GEOD.fwd(*starts, np.degrees(np.arctan2(east, north)), np.hypot(east, north))[:2]


def outlined(lon, lat, **options):
    """The one row, once its outline is seen to be valid and to cover every point."""
    (row,) = rf.hull({"lon": lon, "lat": lat}, shape="concave", **options).to_pylist()
    outline = shapely.from_wkb(row["geometry"])
    assert outline.is_valid and shapely.intersects_xy(outline, lon, lat).all()
    assert shapely.box(-180, -90, 180, 90).covers(outline)
    if outline.area:
        assert shapely.is_ccw(shapely.get_exterior_ring(shapely.get_parts(outline))).all()
    return row


@pytest.mark.parametrize("metres", [1, 20_000, 1_000_000])
@pytest.mark.parametrize("centre", PLACES, ids=str)
def test_it_is_the_planar_hull_in_metres_anywhere(centre, metres):
    east, north = np.multiply(letter_c(), metres)
    lon, lat = placed(east, north, centre)
    for options in {}, {"ratio": 0}, {"max_edge": metres / 3}:
        row, planar = outlined(lon, lat, **options), rf.concave_hull(east, north, **options)
        error = 1e-3 if metres < 1e6 else 2e-2
        assert row["area"] == pytest.approx(planar.area, rel=error)
        assert row["perimeter"] == pytest.approx(planar.perimeter, rel=error)
    assert outlined(lon[::-1], lat[::-1], **options) == row


@pytest.mark.parametrize("options", [{}, {"ratio": 0}, {"ratio": 1}], ids=str)
@pytest.mark.parametrize(
    ("lons", "lats"),
    [
        (np.arange(10, 11, 0.1), np.arange(60, 61, 0.1)),
        (np.arange(-40, 41, 10), np.arange(-30, 31, 10)),
        ([178, 179, 180, -180, -179], [-1, 0, 1]),
        ([180, -179, -178], [10, 11]),
        (np.arange(-180, 181, 30), [70, 80, 90]),
        ([0, 20, 40], [-90, -85, -80]),
        (np.arange(0, 50), [45]),
    ],
)
def test_grids_are_covered_though_their_rows_are_curves_on_the_map(lons, lats, options):
    lon, lat = np.array(np.meshgrid(lons, lats), float).reshape(2, -1)
    convex = rf.hull({"lon": lon, "lat": lat})["area"][0].as_py()
    row = outlined(lon, lat, **options)
    assert 0 < row["area"] < 1.1 * convex
    assert row == outlined(lon[::-1], lat[::-1], **options)


@pytest.mark.parametrize(
    "points",
    [
        [(5, 5)],
        [(5, 5), (60, 40), (5, 5)],
        [(5, 5), (5, 6), (5, 9)],
        [(170, 0), (175, 0), (-170, 0)],
        [(0, 90), (50, 90), (100, 90)],
        [(0, -30), (120, -30), (-120, -30), (0, 80)],
    ],
)
def test_a_line_or_more_than_a_hemisphere_gets_the_convex_hull(points):
    lon, lat = np.array(points, float).T
    assert [outlined(lon, lat)] == rf.hull({"lon": lon, "lat": lat}).to_pylist()


@pytest.mark.parametrize("crs", ["EPSG:32618", "EPSG:2263", "EPSG:3857"])
def test_max_edge_is_on_the_ground_in_any_projection(crs):
    lon, lat = placed(*np.multiply(letter_c(), 5000), (-74, 40.7))
    x, y = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(lon, lat)
    table = rf.hull(
        {"x": x, "y": y}, points_crs=crs, shape="concave", max_edge="1km", area_unit="m2"
    )
    assert table["area"][0].as_py() == pytest.approx(
        outlined(lon, lat, max_edge=1000)["area"], 3e-3
    )
