import geopandas
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import shapely

import ringfence as rf
from ringfence.jobs import stream

POINTS = {"lon": [1.0, 5.0, 20.0, None], "lat": [41, 45, 45, 45], "who": ["b", "a", "b", "a"]}


@pytest.fixture
def zones():
    fields = {"name": ["big", "small"], "id": [2**60 + 1, 2], "open": [True, False]}
    boxes = [shapely.box(0, 40, 10, 50), shapely.box(4, 44, 6, 46)]
    return geopandas.GeoDataFrame(fields, geometry=boxes, crs=4326)


def test_pandas_keeps_its_index_and_types(zones):
    frame = pd.DataFrame(POINTS, index=pd.Index([7, 7, 3, 1], name="key"))
    frame = frame.astype({"who": "category", "lat": "int8"})
    frame[0] = [object(), 1, "mixed", None]
    frame.attrs["source"] = "survey"
    before = frame.copy()
    result = rf.tag(frame, zones)
    pd.testing.assert_frame_equal(result[frame.columns], before)
    pd.testing.assert_frame_equal(frame, before)
    assert result.attrs == {"source": "survey"}
    assert result["id"].tolist() == [2**60 + 1, 2**60 + 1, pd.NA, pd.NA]
    assert result["open"].dtype == "boolean"


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_each_kind_comes_back_as_itself(zones, make, monkeypatch):
    monkeypatch.setattr(stream, "BATCH_ROWS", 3)
    table = make(POINTS)
    result = rf.tag(table, zones, fields="name", overlap="all")
    assert type(result) is type(table)
    assert pa.table(result)["who"].to_pylist() == ["b", "a", "a", "b", "a"]
    assert pa.table(result)["name"].to_pylist() == ["big", "big", "small", None, None]
    assert len(rf.tag(table[:0], zones)) == 0
    assert pa.table(rf.count(table, zones, overlap="smallest"))["count"].to_pylist() == [1, 1]
    assert list(np.asarray(rf.hull(table, by="who")["points"])) == [2, 1]


def test_every_cell_of_a_result_can_be_written(zones):
    zones = zones.assign(size=[1.5, 2.5], since=pd.to_datetime(["2020-01-01", "2021-01-01"]))
    frame = pd.DataFrame(POINTS)[:2]
    for result in rf.tag(frame, zones, max_distance="1km"), rf.count(frame, zones, mean="lon"):
        for name in result.columns:
            result.loc[0, name] = result.loc[1, name]
        assert result.iloc[0].tolist() == result.iloc[1].tolist()
    assert (frame["lon"].tolist(), zones["size"].tolist()) == ([1, 5], [1.5, 2.5])


def test_polars_gets_short_long_and_missing_text(zones):
    names = ["a name that does not fit in a view", None]
    result = rf.tag(pl.DataFrame(POINTS), zones.assign(name=names, code=["a", "b"]), overlap="all")
    assert result["name"].to_list() == [names[0], names[0], None, None, None]
    assert result["code"].to_list() == ["a", "a", "b", None, None]


def test_string_views_can_be_repeated(zones):
    table = pa.table(POINTS | {"who": pa.array(POINTS["who"], pa.string_view())})
    assert rf.tag(table, zones, overlap="all")["who"].to_pylist() == ["b", "a", "a", "b", "a"]


def test_a_geodataframe_brings_its_points_and_crs(zones):
    points = geopandas.points_from_xy([1, 20], [41, 41], crs=4326).to_crs(3857)
    result = rf.tag(geopandas.GeoDataFrame(geometry=points), zones, fields=["name"])
    assert (type(result), result.crs) == (geopandas.GeoDataFrame, 3857)
    assert result["name"].fillna("").tolist() == ["big", ""]


def test_numbers_and_text_in_one_column(zones):
    frame = pd.DataFrame({"lon": [1.5, "5,5", "n/a"], "lat": 45})
    assert rf.tag(frame, zones)["zone_index"].tolist() == [0, 0, pd.NA]


def test_zones_may_be_a_path(examples):
    cities = pd.DataFrame({"lon": [2.35], "lat": [48.86]})
    assert "France" in rf.tag(cities, examples / "countries_110m.geojson").iloc[0].dropna().tolist()


def test_hulls_of_a_pandas_frame_are_shapely_objects():
    frame = pd.DataFrame({"x": [0, 4, 0, 9], "y": [0, 0, 3, 9], "id": [2**60 + 1] * 3 + [None]})
    result = rf.hull(frame.assign(id=pd.array([2**60 + 1] * 3 + [None])), by="id")
    assert result["id"].tolist() == [2**60 + 1, pd.NA]
    assert result["geometry"][0].equals(shapely.Polygon([(0, 0), (4, 0), (0, 3)]))


def test_messages_name_keywords(zones):
    with pytest.warns(UserWarning, match="lon='lat' lat='lon'") as caught:
        rf.tag(pa.table({"lat": [1], "lon": [41]}), zones)
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match="lon= and lat="):
        rf.tag(pa.table({"a": [1]}), zones)
    with pytest.raises(ValueError, match="row 2 is in zones 0 and 1"):
        rf.tag(pa.table(POINTS), zones, overlap="error")
    with pytest.raises(TypeError, match="not list"):
        rf.tag([POINTS], zones)


@pytest.mark.parametrize(
    "labels",
    [
        pd.Index(["x", "y", "0"]),
        pd.Index(["x", "y", "0"], name="axis"),
        pd.Index(["x", "y", "0"], dtype=object),
        pd.Index(["x", "y", 0]),
    ],
    ids=["plain", "named", "objects", "mixed"],
)
def test_tag_keeps_the_labels_of_columns_and_shares_them_with_no_other_result(labels):
    frame, zones = pd.DataFrame([[1.0, 1.0, 5.0]], columns=labels), [[(0, 0), (4, 0), (0, 4)]]
    expected = labels.append(pd.Index(["zone_index"]))
    rf.tag(frame, zones).columns.name = "changed"
    pd.testing.assert_index_equal(rf.tag(frame, zones).columns, expected)
