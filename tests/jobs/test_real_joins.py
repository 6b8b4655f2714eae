"""Joins by distance and by share on real data, against geopandas and pyproj."""

import geopandas
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely

import ringfence as rf

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")

EQUAL_AREA, KOREA = 6933, 5179


@pytest.fixture(scope="module")
def places(shared):
    table = pd.read_csv(shared / "data/places.csv.gz", usecols=["longitude", "latitude"])
    points = geopandas.points_from_xy(table.longitude, table.latitude)
    return geopandas.GeoDataFrame(geometry=points, crs=4326)


@pytest.fixture(scope="module")
def provinces(shared):
    outlines = geopandas.read_file(shared / "data/korea_provinces.kml").force_2d().make_valid()
    return geopandas.GeoDataFrame(geometry=outlines)


def test_the_nearest_cities(shared, places):
    path, sample = shared / "data/cities_110m.csv", places[::700]
    cities, x, y = pd.read_csv(path), sample.geometry.x.to_numpy(), sample.geometry.y.to_numpy()
    ends = np.broadcast_arrays(x[:, None], y[:, None], cities.lon, cities.lat)
    metres = pyproj.Geod(ellps="WGS84").inv(*ends)[2]
    three = rf.tag(sample, path, nearest=3)
    assert three.zone_index.tolist() == metres.argsort(axis=1)[:, :3].ravel().tolist()
    assert three.zone_distance.tolist() == pytest.approx(np.sort(metres)[:, :3].ravel())
    within = rf.count(sample, path, max_distance="500km", overlap="all")
    assert within["count"].tolist() == (metres <= 5e5).sum(axis=0).tolist()
    circles = rf.tag(sample, path, radius="500km").zone_index.fillna(-1)
    assert (
        circles.tolist() == np.where(metres.min(axis=1) < 5e5, metres.argmin(axis=1), -1).tolist()
    )


def test_the_nearest_border(places, provinces):
    rings = provinces.to_crs(KOREA).boundary.explode().dropna()
    lines = geopandas.GeoSeries([shapely.LineString(r.coords[:-1]) for r in rings], crs=KOREA)
    towns = places.cx[125:130, 33:39].to_crs(KOREA)
    least = geopandas.sjoin_nearest(towns, lines.to_frame("geometry"), distance_col="d").d
    least = least.groupby(level=0).min().to_numpy()
    found = rf.tag(towns, lines, max_distance="inf")
    # Neighbours share their borders, so either may be named. The map's scale is within 0.1% of 1.
    chosen = towns.distance(lines[found.zone_index.to_numpy(int)], align=False)
    assert chosen.to_numpy() == pytest.approx(least, rel=1e-6)
    assert found.zone_distance.to_numpy(float) == pytest.approx(least, rel=1e-3)


def test_districts_in_provinces(shared, provinces):
    districts = geopandas.read_file(shared / "data/korea_districts.topo.json").make_valid()[::7]
    rows = geopandas.GeoDataFrame(
        {"row": range(len(districts))}, geometry=districts.values, crs=4326
    )
    pieces = geopandas.overlay(rows, provinces.reset_index(names="zone"), keep_geom_type=True)
    whole = rows.to_crs(EQUAL_AREA).area.to_numpy()
    pieces["share"] = pieces.to_crs(EQUAL_AREA).area / whole[pieces.row]
    largest = pieces.sort_values("share").groupby("row").last()
    found = rf.tag(rows, provinces, keep="inside")
    assert (found.row.tolist(), found.zone_index.tolist()) == (
        largest.index.tolist(),
        largest.zone.tolist(),
    )
    assert found.zone_share.tolist() == pytest.approx(largest.share.tolist(), abs=1e-4)
    sums = rf.count(rows, provinces, apportion=True, sum="row").row_sum
    expected = (pieces.share * pieces.row).groupby(pieces.zone).sum()
    assert sums[expected.index].tolist() == pytest.approx(expected.tolist(), rel=1e-4)


def test_places_per_continent(shared, places):
    path, sample = shared / "data/countries_110m.geojson", places[::20]
    countries = geopandas.read_file(path)
    found = rf.count(sample, path, per="continent", density="km2").set_index("continent")
    counts = sample.sjoin(countries).groupby("continent").size().reindex(found.index, fill_value=0)
    areas = countries.segmentize(0.1).to_crs(EQUAL_AREA).area.groupby(countries.continent).sum()
    assert found["count"].tolist() == counts.tolist()
    assert found.density.tolist() == pytest.approx((1e6 * counts / areas).tolist(), rel=1e-4)
