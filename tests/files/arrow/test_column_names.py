import pytest

from ringfence.errors import InputError
from ringfence.files.arrow.column_names import ColumnChoice, find_column


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("id, LAT ,Lng", (2, 1, True)),
        ("decimalLatitude,decimalLongitude", (1, 0, True)),
        ("DECIMALLONGITUDE,DECIMALLATITUDE", (0, 1, True)),
        ("pickup_longitude,pickup_latitude,latency,along", (0, 1, True)),
        ("location-long,location-lat", (0, 1, True)),
        ("Latitude (deg),Longitude (deg)", (1, 0, True)),
        ("정류장위도,정류장경도", (1, 0, True)),
        ("lon,lat,accel_x,accel_y", (0, 1, True)),
        ("lon,lat,long_name", (0, 1, True)),
        ("Y,X,Z", (1, 0, False)),
        ("POINT_X,POINT_Y", (0, 1, False)),
        ("X좌표,Y좌표", (0, 1, False)),
        ("Easting,Northing", (0, 1, False)),
    ],
)
def test_usual_names(header, expected):
    assert ColumnChoice().find(header.split(",")) == expected


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("a_lon,a_lat,b_lon,b_lat", "'a_lon' and 'a_lat'; 'b_lon' and 'b_lat'.*lon="),
        ("lon,lat,x,y", "several pairs"),
        ("lon,lat,lat", "twice"),
        ("start_lon,end_lat", "no coordinate columns"),
        ("Latitude (N),Longitude (W)", "no coordinate columns"),
    ],
)
def test_doubt_is_refused(header, message):
    with pytest.raises(InputError, match=message):
        ColumnChoice().find(header.split(","))


def test_columns_named_like_degrees_are_degrees_however_they_are_picked():
    assert ColumnChoice.from_options(x="LON", y="lat").find(["lon", "lat"]).lonlat
    assert ColumnChoice.from_options(lon="a", lat="b").find(["a", "b"]).lonlat
    assert not ColumnChoice.from_options(x="a", y="b").find(["a", "b"]).lonlat


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(InputError, match=r"no field 'naem' among .* Did you mean 'NAME'\?"):
        find_column(["code", "NAME"], "naem", what="field")
