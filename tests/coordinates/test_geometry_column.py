"""One column of geometry: named for a job, or given by itself to a query."""

import geopandas
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import shapely

import ringfence as rf
from ringfence.cli import main

ZONES = rf.Zones([shapely.box(0, 40, 10, 50), shapely.box(10, 40, 20, 50)], crs=4326)
STARTS = geopandas.GeoSeries.from_xy([1, 11, 30], [41, 42, 43], crs=4326)
ENDS = STARTS[::-1].reset_index(drop=True)
WKB = [*STARTS.to_wkb(), None]
WKT = [*STARTS.to_wkt(), None]


def zones_of(table):
    table = table.collect() if isinstance(table, pl.LazyFrame) else table
    return pa.array(table["zone_index"]).to_pylist()


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_the_option_chooses_among_columns(kind):
    table = kind({"start": STARTS.to_wkb().tolist(), "end": ENDS.to_wkb().tolist()})
    assert zones_of(rf.tag(table, ZONES, geometry_column="start")) == [0, 1, None]
    assert zones_of(rf.tag(table, ZONES, geometry_column="End")) == [None, 1, 0]
    with pytest.raises(rf.InputError, match="geometry_column='start'"):
        rf.tag(table, ZONES)


@pytest.mark.parametrize("form", ["frame", "geoarrow", "file"])
def test_each_column_keeps_the_crs_that_it_declares(form, tmp_path):
    columns = {"start": STARTS.to_crs(32631), "end": ENDS.to_crs(3857)}
    frame = geopandas.GeoDataFrame(columns, geometry="start")
    frame.to_parquet(tmp_path / "trips.parquet")
    forms = {"frame": frame, "geoarrow": pa.table(frame.to_arrow())}
    table = forms.get(form, tmp_path / "trips.parquet")
    assert zones_of(rf.tag(table, ZONES, geometry_column="start")) == [0, 1, None]
    assert zones_of(rf.tag(table, ZONES, geometry_column="end")) == [None, 1, 0]
    assert zones_of(rf.tag(table, ZONES, lon="end", lat="end")) == [None, 1, 0]


def test_the_command_takes_it_and_it_wins_over_names(tmp_path, capsys):
    (points := tmp_path / "p.csv").write_text("lon,lat,end\n1,41,POINT (11 42)\n")
    (zones := tmp_path / "z.geojson").write_text(shapely.to_geojson(shapely.box(10, 40, 20, 50)))
    assert main(["tag", str(points), str(zones), "--geometry-column", "end", "-q"]) == 0
    assert capsys.readouterr().out.splitlines()[1] == "1,41,POINT (11 42),0"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"geometry_column": "at", "lon": "n"}, "geometry_column= and lon= both"),
        ({"geometry_column": "n"}, "'n' .* neither geometry"),
        ({"geometry_column": "nowhere"}, "no column 'nowhere'"),
    ],
)
def test_a_mistaken_option_is_refused(options, message):
    with pytest.raises(rf.InputError, match=message):
        rf.tag({"at": WKB, "n": [1, 2, 3, 4]}, ZONES, **options)


@pytest.mark.parametrize("cells", [WKB, WKT], ids=["wkb", "wkt"])
@pytest.mark.parametrize(
    "kind",
    [
        pl.Series,
        pd.Series,
        pa.array,
        lambda cells: np.array(cells, object),
        lambda cells: pa.chunked_array([cells[:1], cells[1:]]),
    ],
)
def test_a_column_is_the_points_of_a_query(kind, cells):
    assert ZONES.lookup(kind(cells)).tolist() == [0, 1, -1, -1]
    assert np.array_equal(rf.xy(kind(cells)), [[1, 11, 30, np.nan], [41, 42, 43, np.nan]], True)
    assert sorted(rf.convex_hull(kind(cells[:3])).indices) == [0, 1, 2]
    assert ZONES.lookup(kind(cells)[:0]).tolist() == []


@pytest.mark.parametrize("encoding", ["WKB", "geoarrow"])
def test_a_column_of_geoarrow_brings_its_crs(encoding):
    pytest.importorskip("polars", "2")  # The oldest has no extension types.
    table = pa.table(STARTS.to_crs(3857).to_frame("at").to_arrow(geometry_encoding=encoding))
    assert ZONES.lookup(pl.from_arrow(table)["at"]).tolist() == [0, 1, -1]


def test_other_text_is_still_no_points():
    with pytest.raises(rf.InputError):
        ZONES.lookup(pl.Series(["north", "south", "east", "west"]))
