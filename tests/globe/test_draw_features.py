import numpy as np
import pyarrow as pa
import pyproj
import pytest

import ringfence as rf
from ringfence.cells.geometry.features import Features
from ringfence.core.outlines import outlines_of_parts
from ringfence.globe.draw_features import draw_features
from ringfence.shapes.zone_map import ZoneMap
from tests.formats.layer_samples import DATA

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")

EARTH, SPHERE = pyproj.Geod(ellps="WGS84"), pyproj.Geod(a=6_378_137, f=0)


def around(lon, lat, metres):
    azimuths = np.random.default_rng(0).uniform(0, 360, 3000)
    return EARTH.fwd(*np.broadcast_arrays(lon, lat, azimuths, metres))[:2]


def test_circles_are_true_to_a_hundredth_of_a_percent_anywhere():
    circles = [(9, 45, 0.5), (0, 90, 1e4), (180, -17, 800), (-60, 70, 1e5), (10, 89, 1.11e5)]
    circles += [(170, -80, 3e6), (30, 10, 9e6), (20, 60, 1.5e5)]
    table = pa.table(dict(zip(["lon", "lat", "radius"], np.transpose(circles), strict=True)))
    zones = rf.read_zones(table)
    for zone, (lon, lat, metres) in enumerate(circles):
        assert np.count_nonzero(zones.join(*around(lon, lat, metres * 0.9999))[1] == zone) == 3000
        assert zone not in zones.join(*around(lon, lat, metres * 1.0001))[1]
    assert zones.areas[[0, 2]] == pytest.approx(np.pi * np.array([0.5, 800]) ** 2, rel=1e-4)


def test_circles_in_a_projected_crs_are_geodesic():
    project = pyproj.Transformer.from_crs(4326, 3857, always_xy=True).transform
    x, y = project(10, 60)
    zones = rf.read_zones(pa.table({"x": [x], "y": [y]}), radius=1000, crs=3857)
    assert (zones.lookup(*project(*around(10, 60, 999.9))) == 0).all()
    assert (zones.lookup(*project(*around(10, 60, 1000.1))) == -1).all()


@pytest.mark.parametrize(
    ("columns", "radius"),
    [
        ({}, "1.5km"),
        ({}, 1500),
        ({"Radius": ["1500"]}, None),
        ({"radius": ["1.5 km"]}, None),
        ({"lat": ["45,5"], "lon": ["9,25"], "radius": ["1.500"]}, None),
        ({"lat": ["45,5"], "lon": ["9,25"], "radius": ["1,5 km"]}, None),
        ({"radius": ["1\xa0500"]}, None),
        ({"radius_km": [1.5]}, "radius_km"),
        ({"Reach (feet)": [1500 / 0.3048]}, "reach (feet)"),
        ({"radius": [1.5], "radius_units": ["kilometers"]}, None),
    ],
)
def test_ways_to_give_a_radius(columns, radius):
    with pytest.warns(rf.Note, match="Made 1 circle"):
        zones = rf.read_zones(pa.table({"lat": [45], "lon": [9], **columns}), radius=radius)
    assert zones.areas[0] == pytest.approx(np.pi * 1500**2, rel=1e-4)


def test_a_typed_radius_is_not_read_with_the_decimal_commas_of_text():
    table = pa.table({"lat": ["45,5"], "lon": ["9,25"], "radius": [1.125]})
    with pytest.warns(rf.Note, match="Made 1 circle"):
        assert rf.read_zones(table).areas[0] == pytest.approx(np.pi * 1.125**2, rel=1e-3)


def test_circles_from_a_file():
    zones = rf.read_zones(DATA / "circles.csv", radius="radius_m")
    assert zones.lookup([(-73.98, 40.754), (-73.98, 40.755), (-73.78, 40.65)]).tolist() == [
        0,
        -1,
        1,
    ]


def test_a_mapping_has_the_circles_that_a_file_has():
    pin = {"geometry": {"type": "Point", "coordinates": [9, 45]}, "properties": {"radius": 5}}
    collection = {"type": "FeatureCollection", "features": [pin]}
    with pytest.warns(rf.Note, match="in metres"):
        assert rf.Zones(collection).lookup([(9, 45.00004), (9, 49)]).tolist() == [0, -1]
    assert rf.Zones(collection, geographic=False).lookup(9, 49) == 0
    counts = rf.count(pa.table({"x": [9], "y": [49]}), collection, points_crs="none")
    assert counts["count"].to_pylist() == [1]


def test_a_row_without_a_radius_or_a_centre_keeps_its_number():
    table = pa.table({"x": [400, None, 0], "y": [0, 0, 0], "radius": [None, 1, 2]})
    zones = rf.read_zones(table, geographic=False)
    assert (zones.non_polygons, zones.lookup(1.99, 0), zones.lookup(2.01, 0)) == (2, 2, -1)


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"radius": [-1]}, {}, "holds '-1', which is no radius"),
        ({"radius": ["1,500"]}, {}, "decimal mark or between thousands"),
        ({"r": ["wide"]}, {"radius": "r"}, "holds 'wide'"),
        ({}, {"radius": "size"}, "neither a distance nor a field. The fields are 'x', 'y'"),
        ({}, {"radius": "inf"}, "limit"),
        ({}, {"radius": "10000km"}, "over the limit of 9,567,206 m"),
        ({}, {"radius": 5, "geographic": "declared"}, "metres or in the units of x and y"),
        ({"x": [600]}, {"radius": "5m"}, "needs a CRS"),
        ({"x": ["POLYGON ((0 0, 1 0, 0 1))"]}, {"radius": 5}, "there are none"),
    ],
)
def test_circles_that_are_refused(columns, options, cause):
    with pytest.raises(rf.InputError, match=cause):
        rf.read_zones(pa.table({"x": [1], "y": [2]} | columns), **options)


def drawn(ring, **declared):
    features = Features(outlines_of_parts([[np.array(ring, float)]]), **declared)
    features, way = draw_features(features)
    return rf.Zones(ZoneMap.of(features.outlines, crs=features.crs, antimeridian=way))


@pytest.mark.parametrize(("edges", "globe"), [("spherical", SPHERE), ("karney", EARTH)])
@pytest.mark.parametrize(
    "ring",
    [
        [(-120, 30), (-70, 30), (-70, 49), (-120, 49)],
        [(-30, -20), (30, 20), (-30, 60)],
        [(170, -40), (-100, -50), (-170, 10)],
        [(0, 80), (120, 80), (-120, 80)],
        [(0, 70), (90, 70), (30, 90)],
        [(0, 70), (90, 60), (180, 70)],
    ],
)
def test_geodesic_edges_are_followed_to_ten_metres(ring, edges, globe):
    zones = drawn(ring, edges=edges, oriented=True)
    for start, end in zip(ring, ring[1:] + ring[:1], strict=True):
        azimuth, _, length = globe.inv(*start, *end)
        along = np.linspace(0.01, 0.99, 999) * length
        lon, lat, back = globe.fwd(*np.broadcast_arrays(*map(float, start), azimuth, along))
        for turn, zone in (90, 0), (-90, -1):
            beside = globe.fwd(lon, lat, back + turn, np.full(len(lon), 10.0))[:2]
            assert (zones.lookup(*beside) == zone).all()
    with pytest.raises(rf.InputError, match="rest of the globe"):
        drawn(ring[::-1], edges=edges, oriented=True)


def test_neighbours_share_every_vertex_of_their_border():
    one = drawn([(0, 40), (50, 45), (20, 70)], edges="spherical").outlines.vertices
    other = drawn([(50, 45), (0, 40), (20, 0)], edges="spherical").outlines.vertices
    count = np.flatnonzero((one == (50, 45)).all(axis=1))[0] + 1
    assert count > 100
    assert one[:count].tolist() == other[:count][::-1].tolist()


def test_edges_that_have_no_shortest_path_are_refused():
    with pytest.raises(rf.InputError, match="antipodes"):
        drawn([(0, 0), (180, 0), (90, 50)], edges="spherical")
    with pytest.raises(rf.InputError, match="not in degrees"):
        drawn([(0, 0), (500, 0), (0, 500)], edges="spherical")
