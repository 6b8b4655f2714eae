"""Coordinates in several columns or in one, from a file and from each kind of data frame."""

import io

import dask.dataframe as dd
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import shapely

import ringfence as rf

POINT = shapely.Point(-9.5, -45.25)
EWKB = shapely.to_wkb(shapely.set_srid(POINT, 4326), hex=True, include_srid=True)
ZONES = [shapely.box(-9.5001, -45.2501, -9.4999, -45.2499)]
TABLES = [
    "lat,lon\n45°15'S,9°30'W\n",
    "y,x\n45°15'S,9°30'W\n",
    "Latitude,N/S,Longitude,E/W\n45.25,S,9.5,W\n",
    "lat,lon,lat_dir,lon_dir\n45.25,9.5,south,west\n",
    "GPSLatitudeRef,GPSLatitude,GPSLongitudeRef,GPSLongitude\nS,45.25,W,9.5\n",
    "lat,a,lon,b\n45.25,S,9.5,W\n",
    "lat,lon,hemisphere\n45.25,9.5,SW\n",
    "lat,ns,lon,ew\n4515.000,S,00930.000,W\n",
    "Latitude (S),Longitude (W)\n45.25,9.5\n",
    "Latitude (N),Longitude (W)\n-45.25,-9.5\n",
    "lat_deg,lat_min,lat_hem,lon_deg,lon_min,lon_hem\n45,15,S,9,30,W\n",
    "LatD,LatM,LatS,NS,LonD,LonM,LonS,EW\n45,14,60,S,9,30,0,W\n",
    "latdeg,latmin,londeg,lonmin\n-45,15.0,-9,30\n",
    "Latitude,Minutes,Longitude,Minutes.1\n-45,15,-9,30\n",
    "lat,lon,lat_min,lon_min\n-45.25,-9.5,1,2\n",
    "lat,lon,wind_dir,size\n-45.25,-9.5,E,N\n",
    "n,geom\na,POINT (-9.5 -45.25)\n",
    "n,geom\na,SRID=4326;point z(-9.5 -45.25 7)\n",
    "wkt\nMULTIPOINT ((-9.5 -45.25))\n",
    f"n,geom\na,{EWKB}\n",
    f"n,geom\na,{shapely.to_wkb(POINT, hex=True, byte_order=0).lower()}\n",
    'n,Location\na,"(-45.25, -9.5)"\n',
    'n,Location\na,"1 Main St\n(-45.25, -9.5)"\n',
    'n,Geo Point\na,"-45.25,-9.5"\n',
    'n,lonlat\na,"-9.5,-45.25"\n',
    'n,coordinates\na,"[-9.5, -45.25]"\n',
    "n,position\na,45°15'S 9°30'W\n",
]


@pytest.mark.parametrize("text", TABLES)
def test_in_a_file(read, text):
    assert read(text).points == [(-9.5, -45.25)]


@pytest.mark.filterwarnings("ignore::ringfence.errors.Note")
@pytest.mark.parametrize("text", TABLES)
def test_in_a_frame(text):
    frame = pd.read_csv(io.StringIO(text))
    for table in (frame, pl.from_pandas(frame), pa.table(frame)):
        assert pa.table(rf.tag(table, ZONES))["zone_index"].to_pylist() == [0]


@pytest.mark.filterwarnings("ignore::ringfence.errors.Note")
@pytest.mark.parametrize("text", [TABLES[2], TABLES[5], TABLES[10], TABLES[16], TABLES[21]])
def test_dask_keeps_the_columns_that_it_needs(text):
    table = dd.from_pandas(pd.read_csv(io.StringIO(text)), npartitions=1)
    assert rf.count(table, ZONES).compute(scheduler="sync")["count"].tolist() == [1]


@pytest.mark.parametrize("cell", [POINT, POINT.wkb])
def test_objects_and_bytes_in_a_plain_frame(cell):
    frame = pd.DataFrame({"where": [cell, None], "other": [object(), 1]})
    with pytest.warns(rf.Note, match="No usable coordinates in 1 row"):
        assert rf.tag(frame, ZONES)["zone_index"].tolist() == [0, pd.NA]


@pytest.mark.parametrize(
    ("text", "options", "points"),
    [
        ("lat,lon,size\n45,9,S\n", {}, [(9, 45)]),
        ("lat,lon,lat_min,lon_min,lat_max,lon_max\n45,9,44,8,46,10\n", {}, [(9, 45)]),
        ("lat_d,lat_m,lon_d,lon_m\n-0,30,0,30\n1,61,1,0\n1,x,1,0\n", {}, [(0.5, -0.5), None, None]),
        ("lat,ns,lon,ew\n1,S,2,E\n1,?,2,E\n-1,,2,\n", {}, [(2, -1), None, (2, -1)]),
        ("lat,ns,lon,ew\n1,S,2,W\n", {"points_crs": "none"}, [(2, 1)]),
        ("1.5\tS\t2.5\tW\n", {"no_header": True, "lat": "1", "lon": "3"}, [(-2.5, -1.5)]),
        ('n,p\na,"(1, 2, 3)"\n', {}, [(1, 2)]),
        ('n,p\na,"(1, 2, 3)"\n', {"plane": "xz"}, [(1, 3)]),
        ('n,p\na,"(1, 2)"\n', {"points_crs": "none"}, [(1, 2)]),
        ("n,p\na,POINT (1\N{NO-BREAK SPACE}2)\n", {}, [(1, 2)]),
        ('n,p\na,"(500, 700)"\n', {}, [(500, 700)]),
        ('n,p\na,"(151.2, -33.9)"\n', {}, [(151.2, -33.9)]),
        ("n,p\na,POINT (1 2)\nb,POINT EMPTY\nc,\nd,POINT(3 4)\n", {}, [(1, 2), None, None, (3, 4)]),
        (f"n,p\na,{EWKB}\nb,\n", {}, [(-9.5, -45.25), None]),
        ("a,b\nPOINT (1 2),POINT (3 4)\n", {"lon": "b", "lat": "b"}, [(3, 4)]),
    ],
)
def test_what_is_and_is_not_a_part(read, text, options, points):
    assert read(text, **options).points == points


def test_guesses_are_told_and_a_named_crs_is_used(read):
    assert "'Latitude', 'N/S'" in read(TABLES[2]).notes
    assert "'Location' was read as latitude, longitude" in read(TABLES[21]).notes
    assert read(f"n,p\na,{EWKB}\n").layout.crs == "EPSG:4326"
    assert read("n,p\na,SRID=3857;POINT(1 2)\n").layout.crs == "EPSG:3857"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lat,lat_hem,lon,lon_hem\n1,1,2,0\n", "hemisphere"),
        ("lat,ns,lon,ew\n1,S,2,O\n", "hemisphere"),
        ("n,p\na,SRID=3857;POINT(1 2)\nb,SRID=4326;POINT(1 2)\n", "several CRSs"),
        ("a,b\nPOINT (1 2),POINT (3 4)\n", "several columns.*geometry_column='a'"),
        ('n,p\na,"POLYGON ((0 0, 1 0, 0 1, 0 0))"\n', "Polygons, not single points"),
        ("n;price\na;45,5\n", "no coordinate columns"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(rf.InputError, match=message):
        read(text)
