import json
from pathlib import Path

import geopandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TAG = "tag points.csv zones.geojson"


def test_the_sample_gives_the_expected_file(run, shared):
    files = shared / "cases" / "files"
    outcome = run("tag", files / "points.csv", files / "zones.geojson", "-o", "out.csv")
    assert Path("out.csv").read_bytes() == (files / "expected.csv").read_bytes()
    assert "8 rows: 5 matched, 2 unmatched, 1 without usable coordinates. 2 lay in" in outcome.err
    assert "row 6 of" in outcome.err


@pytest.mark.parametrize(
    "form", ["bom_crlf.csv", "cp949.csv", "semicolon.csv", "title_rows.csv", "utf16.txt"]
)
def test_each_saved_form_gives_the_same_zones(run, shared, form):
    files = shared / "cases" / "files"
    outcome = run("tag", files / f"points_{form}", files / "zones.geojson")
    assert outcome.column("zone_index") == ["0", "0", "", "1", "2", "", "1", ""]
    assert next(iter(outcome.rows[0].values())) == "00501"


def test_real_places_keep_their_text(run, shared):
    data = shared / "data"
    rows = run("tag --fields NAME", data / "places.csv.gz", data / "countries_10m.zip").rows
    assert len(rows) == 234_908
    windhoek = next(row for row in rows if row["name"] == "Windhoek")
    assert (windhoek["country_code"], windhoek["zone_NAME"]) == ("NA", "Namibia")


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("first", ["a big", "b big", "c ", "d "]),
        ("smallest", ["a big", "b small", "c ", "d "]),
        ("all", ["a big", "b big", "b small", "c ", "d "]),
    ],
)
def test_overlap(run, rule, expected):
    assert [f"{r['id']} {r['name']}" for r in run(f"{TAG} --overlap {rule}").rows] == expected


def test_overlap_error_names_a_row_beyond_the_first_batch(run, write):
    write("points.csv", "lon,lat\n" + "1,41\n" * 200_000 + ",\n5,45\n")
    assert run(f"{TAG} --overlap error -o out.csv").refused("points.csv: row 200001", "0 and 1")
    assert not Path("out.csv").exists()


def test_max_distance_is_in_metres(run):
    rows = run(f"{TAG} --max-distance 100").rows
    assert [row["zone_index"] for row in rows] == ["0", "0", "0", ""]
    assert float(rows[2]["zone_distance"]) == pytest.approx(78.85, abs=0.1)
    assert (rows[0]["zone_distance"], rows[3]["zone_distance"]) == ("0", "")
    assert run(f"{TAG} --max-distance 70").rows[2]["zone_index"] == ""


def test_added_names_never_clash(run, write):
    write("points.csv", "NAME,zone_name,Zone_Index,lon,lat\na,b,c,1,41\n")
    added = run(TAG).out.splitlines()[0].split(",")[5:]
    assert added == ["zone_zone_index", "zone_zone_name", "code"]


def test_added_text_is_no_formula_and_own_cells_are_untouched(run, write):
    fields = {"=head": "=1+1", "number": "-99", "at": "@SUM(A1)", "dash": "-"}
    write("zones.geojson", [write.box(0, 40, 10, 50, **fields)])
    write("points.csv", "+id,lon,lat\n=2+2,1,41\n")
    outcome = run(TAG)
    assert outcome.out.splitlines() == [
        "+id,lon,lat,zone_index,'=head,number,at,dash",
        "=2+2,1,41,0,'=1+1,-99,'@SUM(A1),-",
    ]
    assert "apostrophe" in outcome.err
    assert "apostrophe" not in run(f"{TAG} --fields number").err


def test_swapped_columns_get_a_warning_even_when_quiet(run, write):
    write("points.csv", "lat,lon\n1,41\n5,45\n")
    assert "--lon lat --lat lon" in run(f"{TAG} --quiet").err
    assert run(f"{TAG} --lon lat --lat lon").column("zone_index") == ["0", "0"]


def test_a_latitude_beyond_the_pole_is_named(run, write):
    write("points.csv", "lon,lat\n1,41\n37,126\n-999,41\n")
    outcome = run(TAG)
    assert outcome.column("zone_index") == ["0", "", ""]
    assert "beyond \N{PLUS-MINUS SIGN}90 in 1 of 3" in outcome.err
    assert "2 without usable" in outcome.err


def test_points_move_to_the_zones_crs(run, write, shared):
    write("points.csv", "lon,lat\n-73.9855,40.758\n-73.95,40.65\n")
    outcome = run("tag points.csv", shared / "data" / "nyc_boroughs.zip")
    assert outcome.column("BoroName") == ["Manhattan", "Brooklyn"]


def test_points_crs(run, write):
    write("points.csv", "x,y\n500000,4983000\n")
    assert run(f"{TAG} --points-crs EPSG:32632").column("name") == ["big"]
    assert run(f"{TAG} --points-crs nonsense").refused("nonsense")


def test_game_coordinates_stay_planar(run, write):
    write("zones.geojson", [write.box(-100, -10, 100, 10, name="arena")])
    write("points.csv", "x,y\n0,0\n150,0\n360,0\n")
    assert run(TAG).column("name") == ["arena", "", ""]


def test_parquet_keeps_its_types(run):
    table = pa.table(
        {
            "when": pa.array([1, None], pa.timestamp("ns", "Asia/Seoul")),
            "kind": pa.array(["a", "b"]).dictionary_encode(),
            "tags": [[1], []],
            "lon": pa.array([1, 20], pa.float32()),
            "lat": pa.array([41, 41], pa.int16()),
        }
    )
    pq.write_table(table, "in.parquet")
    run("tag in.parquet zones.geojson -o out.parquet")
    result = pq.read_table("out.parquet")
    assert result.select(table.column_names).equals(pq.read_table("in.parquet"))
    assert result["code"].equals(pa.chunked_array([["001", None]]))
    assert run("tag in.parquet zones.geojson").column("tags") == ["[1]", "[]"]


def test_fields_of_every_type_reach_parquet_with_their_gaps(run, write):
    first = {"text": None, "whole": 2**60, "real": None, "flag": True, "never": None}
    second = {"text": "b", "whole": None, "real": 0.5, "flag": None, "never": None}
    write("zones.geojson", [write.box(0, 40, 2, 50, **first), write.box(4, 44, 6, 46, **second)])
    run(f"{TAG} -o out.parquet")
    rows = pq.read_table("out.parquet", columns=list(first)).to_pylist()
    assert rows == [first, second, dict.fromkeys(first), dict.fromkeys(first)]


@pytest.mark.parametrize("suffix", ["geojson", "gpkg"])
def test_map_output_reads_back_as_points(run, write, suffix):
    write("points.csv", "fid,geometry,lon,lat\n007,x,1.0000000000000002,41\n007,y,,\n")
    run(f"{TAG} -o out.{suffix}")
    outcome = run(f"tag out.{suffix} zones.geojson --fields code")
    assert outcome.column("fid") == ["007", "007"]
    assert outcome.column("zone_code") == ["001", ""]
    assert "POINT (1.0000000000000002 41)" in outcome.out


@pytest.mark.parametrize("encoding", ["WKB", "geoarrow"])
def test_geoparquet_points_bring_their_crs(run, encoding):
    points = geopandas.points_from_xy([1, 20], [41, 41], crs=4326).to_crs(3857)
    geopandas.GeoDataFrame(geometry=points).to_parquet("in.parquet", geometry_encoding=encoding)
    run("tag in.parquet zones.geojson -o out.parquet")
    result = geopandas.read_parquet("out.parquet")
    assert (result.crs, result["name"].fillna("").tolist()) == (3857, ["big", ""])
    run("tag in.parquet zones.geojson -o out.geojson")
    assert geopandas.read_file("out.geojson").crs == 3857


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "tsv", "parquet", "geojson", "gpkg"])
def test_a_table_of_no_rows_gives_an_empty_result(run, write, suffix):
    write("points.csv", "lon,lat\n")
    assert run(f"{TAG} -o out.{suffix}").status == 0
    assert run(f"tag out.{suffix} zones.geojson").rows == []


def test_a_folder_is_one_table_or_a_part_a_file(run, write):
    write("in/year=2023/part10.csv", "id,lon,lat\nb,5,45\n")
    write("in/year=2023/part2.csv", "lat;lon;id\n41;1;a\n")
    write("in/_logs/other.csv", "unrelated")
    assert [(r["id"], r["year"]) for r in run("tag in zones.geojson").rows] == [
        ("a", "2023"),
        ("b", "2023"),
    ]
    for _ in range(2):
        assert run("tag in/*/part*.csv zones.geojson -o out").status == 0
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "part-00000.csv",
        "part-00001.csv",
    ]
    write("out/mine.txt", "")
    assert run("tag in zones.geojson -o out").refused("not a folder of parts")
    write("in/year=2024/part1.csv", "other,lon,lat\nb,5,45\n")
    assert run("tag in zones.geojson").refused("part1.csv", "other")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("tag absent.csv zones.geojson", ["absent.csv", "no such file"]),
        ("tag points.csv absent.shp", ["absent.shp", "no such file"]),
        ("tag zones.geojson points.csv", ["zones.geojson", "POINTS comes before ZONES"]),
        (f"{TAG} --lon east --lat lat", ["points.csv", "'east'", "'lon'"]),
        (f"{TAG} --lon lon", ["--lat"]),
        (f"{TAG} --fields nom", ["zones.geojson", "'nom'", "'name'"]),
        (f"{TAG} --max-distance 5kg", ["5kg"]),
        (f"{TAG} --threads 0", ["--threads"]),
        (f"{TAG} --plot map.jpg", [".png"]),
        (f"{TAG} -o out.xls", [".parquet"]),
        (f"{TAG} -o nowhere/out.csv", ["no folder"]),
        (f"{TAG} -o ./points.csv", ["overwrite the input"]),
        (f"{TAG} -o zones.geojson", ["overwrite the input"]),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(run, line, words):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = run(line)
    assert outcome.refused(*words)
    assert outcome.out == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_zones_with_no_polygons_are_refused_and_stray_features_counted(run, write):
    point = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [1, 2]}}
    write("zones.geojson", [point])
    assert run(TAG).refused("zones.geojson", "no polygons")
    write("zones.geojson", [point, write.box(0, 40, 10, 50)])
    outcome = run(TAG)
    assert outcome.column("zone_index")[0] == "1"
    assert "1 feature with no polygon" in outcome.err


def test_count(run):
    count = "count points.csv zones.geojson"
    assert run(count).out == "zone_index,name,code,count\n0,big,001,2\n1,small,2,1\n"
    assert run(f"{count} --overlap all --max-distance 100").column("count") == ["3", "1"]
    run(f"{count} --fields code -o out.geojson")
    feature = json.loads(Path("out.geojson").read_text())["features"][0]
    assert feature["properties"] == {"zone_index": 0, "code": "001", "count": 2}
    assert geopandas.read_file("out.geojson").total_bounds.tolist() == [0, 40, 10, 50]


@pytest.mark.parametrize("line", [TAG, "count points.csv zones.geojson", "hull points.csv --by id"])
def test_plot(run, line):
    assert run(f"{line} --plot map.svg").status == 0
    assert "<svg" in Path("map.svg").read_text()
