import datetime as dt
import pickle
from decimal import Decimal
from pathlib import Path

import geopandas
import pyarrow as pa
import pyogrio
import pytest
import shapely

import ringfence as rf
from ringfence.formats import shapefile as shapefile
from ringfence.formats.output import output_format
from tests.file_formats import RESULT_READERS, read_kml, read_layer

NEW = ["out.shp", "out.fgb", "out.kml", "out.jsonl", "out.arrow", "out.xlsx"]
POINTS = ["POINT (0.30000000000000004 1e-20)", None, "POINT (-179.5 -89)"]
HOLED = "POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0), (1 1, 1 2, 2 2, 1 1), (4 4, 4 5, 5 5, 4 4))"
AREAS = [HOLED, "MULTIPOLYGON (((20 0, 21 0, 21 1, 20 0)), ((30 0, 31 0, 31 1, 30 0)))"]
TEXTS = ["00501", "<b>&amp;</b>]]>\"'\\", "서울\r\n\t🦉"]


def read(path):
    return RESULT_READERS[path.name](path)


@pytest.mark.parametrize("name", NEW)
def test_text_order_and_every_digit_are_kept(save, name):
    shares = [5e-324, None, -1.2345678901234567e300]
    rows = read(save(name, {'a<&">': TEXTS, "share": shares}, POINTS)[0])
    assert [row['a<&">'] for row in rows] == TEXTS
    assert [float(row["share"]) if row["share"] else None for row in rows] == shares
    assert [row["geometry"] for row in rows] == list(shapely.from_wkt(POINTS))


@pytest.mark.filterwarnings("ignore:.*declares no CRS")
@pytest.mark.parametrize("name", NEW)
def test_our_reader_takes_polygons_back_as_zones(save, name):
    zones = rf.read_zones(save(name, {"code": ["001", "b"]}, AREAS)[0])
    tagged = rf.tag({"lon": [8, 1.2, 30.9], "lat": [1, 1.8, 0.1]}, zones)
    assert tagged["code"].to_pylist() == ["001", None, "b"]


@pytest.mark.parametrize("name", NEW)
def test_a_result_of_no_rows(save, name):
    assert read(save(name, {"code": pa.array([], pa.string())}, [])[0]) == []


@pytest.mark.parametrize("name", NEW)
def test_columns_of_any_type(save, name):
    def coded(words):
        return pa.chunked_array([pa.array([word]).dictionary_encode() for word in words])

    columns = {
        "coded": coded("abc"),
        "codes": coded([1.5, 2.5, 3.5]),
        "inside": pa.chunked_array(
            pa.ListArray.from_arrays([0, 1], c) for c in coded("abc").chunks
        ),
        "view": pa.array(["x", None, "z"], pa.string_view()),
        "nothing": pa.nulls(3),
        "bytes": [b"\0\xff", None, b""],
        "record": [{"a": 1}, None, {"a": None}],
        "money": [Decimal("1.50"), None, Decimal("-20.25")],
        "huge": pa.array([2**64 - 1, 0, None], pa.uint64()),
        "single": pa.array([0.1, float("nan"), float("inf")], pa.float32()),
        "day": [dt.date(2024, 2, 29), None, dt.date(1, 1, 1)],
        "time": [dt.time(1, 2, 3), None, dt.time(0)],
        "instant": pa.array([0, None, 1], pa.timestamp("ns", "Europe/Paris")),
        "wait": pa.array([1, 2, None], pa.duration("s")),
    }
    rows = read(save(name, columns, POINTS)[0])
    assert [row["coded"] for row in rows] == ["a", "b", "c"]
    assert [str(rows[0][key]) for key in ("huge", "view")] == [str(2**64 - 1), "x"]
    assert float(rows[2]["money"]) == -20.25
    assert str(rows[0]["day"]).startswith("2024-02-29")


@pytest.mark.parametrize("name", ["out.shp", "OUT.SHP", "OUT.FGB", "out.arrow", "out.jsonl"])
def test_the_crs_is_declared(save, name):
    path, _ = save(name, {"code": ["a", "b"]}, AREAS, to_crs="EPSG:32631")
    assert rf.tag({"lon": [8], "lat": [1]}, path)["code"].to_pylist() == ["a"]
    if name != "out.jsonl":
        load = geopandas.read_feather if name == "out.arrow" else geopandas.read_file
        assert load(path).crs.to_epsg() == 32631


def test_json_lines_without_geometry_are_records(save):
    path, _ = save("out.jsonl", {"a": [1.0, float("nan")], "b": ["\n", None]})
    assert path.read_text() == '{"a": 1.0, "b": "\\n"}\n{"a": null, "b": null}\n'


def test_a_shapefile_says_what_it_cut(save):
    columns = {"population_2020": [1, 2, 3], "population": ["é" * 127, "x" + "é" * 127, None]}
    path, said = save("out.shp", columns, POINTS)
    assert "'population_2020' is 'populati_2'" in said
    assert "cut short 1 value of 'population'" in said
    assert [(row["populati_2"], row["population"]) for row in read(path)] == [
        (1, "é" * 127),
        (2, "x" + "é" * 126),
        (3, None),
    ]


def test_a_shapefile_takes_the_type_of_its_polygons_wherever_they_come(save):
    shapes = ["POINT (1 1)", "LINESTRING (0 0, 1 1)", None, HOLED]
    path, said = save("out.shp", {"n": [1, 2, 3, 4]}, shapes)
    assert [row["geometry"] and row["geometry"].area for row in read(path)] == [None] * 3 + [80]
    assert "1 Point (first in row 1)" in said
    assert "1 LineString (first in row 2)" in said


def test_a_shapefile_holds_points_among_multipoints_and_their_heights(save):
    path, said = save("out.shp", {"n": [1, 2]}, ["POINT Z (1 2 3)", "MULTIPOINT Z (4 5 6)"])
    assert [row["geometry"].geoms[0].z for row in read(path)] == [3, 6]
    assert not said


@pytest.mark.parametrize(("text", "shape"), [("x" * 250, POINTS[0]), ("x", HOLED)])
def test_a_shapefile_is_refused_just_past_its_limit(save, monkeypatch, text, shape):
    path, _ = save("out.shp", {"a": [text] * 9}, [shape] * 9)
    size = max(path.stat().st_size, path.with_suffix(".dbf").stat().st_size)
    monkeypatch.setattr(shapefile, "MOST_BYTES", size)
    save("fits.shp", {"a": [text] * 9}, [shape] * 9)
    monkeypatch.setattr(shapefile, "MOST_BYTES", size - 1)
    with pytest.raises(rf.InputError, match="2 GB"):
        save("over.shp", {"a": [text] * 9}, [shape] * 9)


def test_kml_is_in_degrees_and_gdal_reads_its_fields(save):
    columns = {"animal": ["a\x01", "b"], "big": [1, 2**40], "small": [1, 2], "ok": [True, False]}
    path, said = save("out.kml", columns, ["POINT (500000 0)", AREAS[1]], crs="EPSG:32631")
    first, second = read_layer(path)
    assert first["geometry"].coords[0][:2] == pytest.approx((3, 0))
    assert (first["Name"], first["small"], second["big"]) == ("a\ufffd", 1, str(2**40))
    assert [row["ok"] for row in read_kml(path)] == [True, False]
    assert "'animal'" in said


def test_flatgeobuf_counts_its_features(save):
    assert pyogrio.read_info(save("out.fgb", {"n": [1, 2, 3]}, POINTS)[0])["features"] == 3


@pytest.mark.parametrize(
    ("name", "to_crs", "words"),
    [
        ("a.xls", None, r"one of \.csv.*\.xlsx"),
        ("a.gpkg", "utm", "to_crs=: 'utm' is not a known CRS"),
        ("a.gpkg", "EPSG:4978", "geographic or projected"),
        ("a.kml", "EPSG:3857", "always in EPSG:4326"),
    ],
)
def test_a_mistaken_option_is_refused_before_there_is_a_writer(name, to_crs, words):
    with pytest.raises(rf.InputError, match=words):
        output_format(Path(name), default=".csv", to_crs=to_crs)


def test_a_format_can_travel_to_a_worker():
    found = output_format(Path("a.shp"), default=".csv", to_crs="EPSG:3857", infer_types=True)
    assert pickle.loads(pickle.dumps(found)) == found
