import pickle
import warnings

import geopandas
import numpy as np
import pyproj
import pytest
import shapely

import ringfence as rf
from ringfence.coordinates.crs import Reprojection, parse_crs
from ringfence.plane import cell_grid

PIXELS = [shapely.box(0, 0, 640, 480)]
SMALL = [shapely.box(-170, 0, -160, 10)]


def lookup(zones, x, y, *, lonlat, **options):
    table = dict(zip(("lon", "lat") if lonlat else "xy", (x, y), strict=True))
    with warnings.catch_warnings(action="ignore", category=rf.InputWarning):
        return rf.tag(table, zones, **options)["zone_index"].fill_null(-1).to_pylist()


def test_points_move_into_the_zones_feet(shared):
    zones = rf.read_zones(shared / "data/nyc_boroughs.zip")
    x, y = [-73.9857, 286.0143, -73.9857 - 720, 0, -73.9], [40.7484, 40.7484, 40.7484, 0, 95]
    found = lookup(zones, x, y, lonlat=True)
    manhattan = zones.attributes["BoroName"].to_pylist().index("Manhattan")
    assert found == [manhattan, manhattan, -1, -1, -1]
    assert (zones.crs.to_epsg(), zones.geographic) == (2263, False)


def test_projected_points_meet_zones_in_degrees():
    assert lookup(rf.read_zones(SMALL), [-18.4e6], [5e5], lonlat=False, points_crs="EPSG:3857") == [
        0
    ]


def test_x_and_y_stay_planar_unless_a_crs_or_the_user_says_otherwise():
    assert lookup(rf.read_zones(SMALL), [195], [5], lonlat=True) == [0]
    assert lookup(rf.read_zones(SMALL), [195, -165], [5, 5], lonlat=False) == [-1, 0]
    assert lookup(rf.read_zones(SMALL, crs="EPSG:4326"), [195], [5], lonlat=False) == [0]
    assert lookup(rf.read_zones(SMALL, geographic=True), [195], [5], lonlat=False) == [0]
    assert lookup(rf.read_zones(SMALL, geographic=False), [195], [5], lonlat=True) == [-1]


@pytest.mark.parametrize("crs", [None, "EPSG:4326"])
def test_longitudes_against_pixels_are_refused(crs):
    zones = rf.read_zones(PIXELS, crs=crs)
    assert lookup(zones, [600], [400], lonlat=False) == [0]
    with pytest.raises(rf.InputError, match=r"\(640, 480\).*zones_crs="):
        lookup(zones, [1], [1], lonlat=True)
    with pytest.raises(rf.InputError, match="not degrees"):
        rf.read_zones(PIXELS, crs=crs, geographic=True)


def test_a_frame_brings_its_crs_and_an_option_replaces_it():
    frame = geopandas.GeoDataFrame({"name": ["a"]}, geometry=PIXELS, crs=3857)
    assert lookup(rf.read_zones(frame), [0.001], [0.001], lonlat=True) == [0]
    assert rf.read_zones(rf.read_zones(frame), crs=32631).crs.to_epsg() == 32631
    assert rf.read_zones(frame).attributes.to_pydict() == {"name": ["a"]}


@pytest.mark.parametrize("lonlat", [False, True])
@pytest.mark.parametrize("options", [{}, {"zones_crs": 4269}, {"antimeridian": "long"}])
@pytest.mark.parametrize("make", [rf.Zones, rf.read_zones])
def test_job_after_job_finds_the_index_built(make, options, lonlat, monkeypatch):
    zones, builds, build = make([*SMALL, shapely.box(170, 0, 190, 9)]), [], cell_grid.build
    monkeypatch.setattr(cell_grid, "build", lambda *given: builds.append(1) or build(*given))
    for _ in range(3):
        assert lookup(zones, [-165], [5], lonlat=lonlat, **options) == [0]
    assert len(builds) == 1


def test_a_geographic_crs_in_grads_is_not_taken_for_degrees():
    zones = rf.read_zones([shapely.box(-1, 54, 1, 55)], crs="EPSG:4807")  # From the Paris meridian.
    assert lookup(zones, [2.35, 0.5], [48.86, 54.5], lonlat=True) == [0, -1]


def test_unknown_and_unrelated_systems_are_named():
    with pytest.raises(rf.InputError, match="'EPSG:0' is not a known CRS"):
        parse_crs("EPSG:0")
    with pytest.raises(rf.InputError, match=r"no way from .* to 'site'"):
        Reprojection("EPSG:4326", 'LOCAL_CS["site",UNIT["metre",1]]')


def test_a_ballpark_datum_shift_gets_a_warning():
    grid = "+proj=tmerc +lat_0=49 +lon_0=-2 +k=0.9996012717 +x_0=400000 +y_0=-100000 +ellps=airy"
    square, london = (
        shapely.box(529_993, 180_308, 530_093, 180_408),
        {"lon": [-0.1276], "lat": [51.5072]},
    )
    with pytest.warns(rf.InputWarning, match="ballpark"):
        rf.tag(london, [square], zones_crs=grid)
    with pytest.warns(rf.InputWarning, match="ballpark") as caught:
        rf.Zones([square], crs=grid).lookup(london)
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert rf.tag(london, [square], zones_crs=27700)["zone_index"].to_pylist() == [0]


def test_zones_with_no_crs_are_on_the_points_own_body():
    mars = pyproj.CRS("IAU_2015:49900")
    tagged = rf.tag(
        {"lon": [2], "lat": [0]}, [shapely.box(0, -1, 1, 1)], points_crs=mars, max_distance="99km"
    )
    assert tagged["zone_distance"][0].as_py() == pytest.approx(3_396_190 * np.pi / 180)
    zones = rf.Zones([shapely.box(-180, -90, 180, 0)], crs=mars)
    assert zones.areas[0] == pytest.approx(2 * np.pi * 3_396_190**2)
    assert rf.tag({"lon": [2], "lat": [-5]}, zones)["zone_index"].to_pylist() == [0]


def test_proj_fetches_no_grid_and_leaves_its_setting_as_found(listener, monkeypatch):
    crs = f"+proj=longlat +ellps=GRS80 +nadgrids=@{listener.url}/grid.tif +type=crs"
    x, y = np.array([-0.1276]), np.array([51.5072])
    offline = Reprojection("EPSG:4326", 27700)(x, y)
    switch = pyproj.network.set_network_enabled
    monkeypatch.setenv("PROJ_NETWORK_ENDPOINT", listener.url)
    switch(True)
    try:
        pickle.loads(pickle.dumps(Reprojection("EPSG:4326", crs)))(x, y)
        assert Reprojection("EPSG:4326", 27700)(x, y) == offline
        with pytest.raises(rf.InputError, match="no way from"):
            Reprojection("EPSG:4326", "IAU_2015:49900")
        assert not listener.requests
        pyproj.Transformer.from_crs("EPSG:4326", crs).transform(1, 1)
        assert listener.requests  # As PROJ does by itself, with the setting as we found it.
    finally:
        switch(False)
