import pytest

from ringfence.cells.names import find_column
from ringfence.coordinates.column_names import ColumnChoice
from ringfence.errors import InputError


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
        ("Rechtswert,Hochwert", (0, 1, False)),
        ("XCOORD,YCOORD", (0, 1, False)),
        ("y_lat,x_lon", (1, 0, True)),
        ("Latitude (N),Longitude (E)", (1, 0, True)),
        ("Latitude (°N),Longitude (°W)", (1, 0, True)),
        ("BREITENGRAD,LÄNGENGRAD,Länge,Breite", (1, 0, True)),
        ("Länge,Breite,pos_x,pos_y", (2, 3, False)),
        ("Szerokość geograficzna,Długość geograficzna", (1, 0, True)),
        ("Latitudine,Longitudine", (1, 0, True)),
        ("Широта,Долгота", (1, 0, True)),
        ("站点经度,站点纬度", (0, 1, True)),
        ("緯度,経度", (1, 0, True)),
        ("Vĩ độ,Kinh độ", (1, 0, True)),
        ("lon,lat,Längengrad,Breitengrad", (0, 1, True)),
        ("LatD,LatM,LatS,NS,LonD,LonM,LonS,EW", (4, 0, True)),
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
        ("lat_min,lon_min,lat_max,lon_max", "several pairs"),
        ("a,b,c,d,e,f,g,h,i,j,k,l,m,gps_pos1,gps_pos2", "among 'gps_pos1', 'gps_pos2', 'a'"),
    ],
)
def test_doubt_is_refused(header, message):
    with pytest.raises(InputError, match=message):
        ColumnChoice().find(header.split(","))


def test_columns_named_like_degrees_are_degrees_however_they_are_picked():
    assert ColumnChoice.from_options({"x": "LON", "y": "lat"}).find(["lon", "lat"]).lonlat
    assert ColumnChoice.from_options({"lon": "a", "lat": "b"}).find(["a", "b"]).lonlat
    assert not ColumnChoice.from_options({"x": "a", "y": "b"}).find(["a", "b"]).lonlat


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(InputError, match=r"no field 'naem' among .* Did you mean 'NAME'\?"):
        find_column(["code", "NAME"], "naem", what="field")
