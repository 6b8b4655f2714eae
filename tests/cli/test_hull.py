import geopandas
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

import ringfence as rf
from ringfence.jobs import stream
from tests.reference.globe import hull_measures


def properties(outcome):
    return [feature["properties"] for feature in outcome.features]


def test_groups_come_in_order_of_first_appearance(run, write):
    write("p.csv", "who,x,y\nb,0,0\n007,5,5\nb ,4,0\nlost,,\nb,0,3\nb,1,1\n")
    outcome = run("hull p.csv --by WHO")
    assert properties(outcome) == [
        {"who": "b", "points": 4, "area": 6, "perimeter": 12},
        {"who": "007", "points": 1, "area": 0, "perimeter": 0},
    ]
    assert "1 skipped" in outcome.err


def test_bird_ranges_cover_their_points_and_are_in_square_metres(run, examples):
    path = examples / "bird_migration.csv"
    assert run("hull --by species -o ranges.gpkg", path).status == 0
    ranges = geopandas.read_file("ranges.gpkg").set_index("species")
    birds = geopandas.pd.read_csv(path)
    assert ranges["points"].to_dict() == birds["species"].value_counts().to_dict()
    outlines = ranges.geometry[birds["species"]].to_numpy()
    assert shapely.intersects_xy(outlines, birds["lon"], birds["lat"]).all()
    equal_area = ranges.segmentize(0.1).to_crs(6933).area
    np.testing.assert_allclose(ranges["area"], equal_area, rtol=1e-4)
    for species, rows in birds.groupby("species"):
        true = hull_measures(rows[["lon", "lat"]])[0]
        assert ranges["area"][species] == pytest.approx(true, rel=1e-6)


@pytest.mark.parametrize("options", ["", "--percent 99", "--shape box"])
@pytest.mark.parametrize("rows", [2, 100])
def test_a_failed_fix_is_unusable_only_far_from_its_group(run, monkeypatch, options, rows):
    monkeypatch.setattr(stream, "BATCH_ROWS", rows)
    groups = {
        "far": [(14.1, 61.1), (14.2, 61.1), (0, 0), (14.2, 61.15), (0, 0)],
        "near": [(0, 0), (5, 5), (6, 5)],
        "round": [(-40, -30), (40, -30), (0, 40), (0, 0)],
        "beside": [(-40, 5), (40, 5), (0, 40), (0, 0)],
        "alone": [(0, 0), (0, 0)],
    }
    table = [{"id": id, "lon": x, "lat": y} for id, points in groups.items() for x, y in points]
    pq.write_table(pa.Table.from_pylist(table), "p.parquet")
    outcome = run(f"hull p.parquet --by id {options}")
    # The quantile drops the farthest of "round". In "beside", two tie for that.
    kept = [3, 3, 3 if "percent" in options else 4, 4, 2]
    assert [row["points"] for row in properties(outcome)] == kept
    assert properties(outcome)[0]["area"] < 4e7
    assert "2 skipped" in outcome.err
    assert "row 3: 0, 0" in outcome.err
    with pytest.warns(rf.Note, match="2 rows, first in row 3"):
        rf.hull("p.parquet", by="id")


def test_the_unit_that_is_used_is_named(run, write):
    write("p.csv", "x,y\n987000,212000\n990000,212000\n990000,215000\n")
    outcome = run("hull p.csv --points-crs EPSG:2263")
    assert properties(outcome)[0]["area"] == pytest.approx(4.5e6 * 0.3048**2, rel=1e-4)
    assert "square metres" in outcome.err
    assert "own units" in run("hull p.csv").err
    with pytest.warns(rf.Note, match="US survey foot, but the measures are in metres"):
        rf.hull("p.csv", points_crs=2263)


def test_x_and_y_that_could_be_degrees_are_planar_with_a_note(run, write):
    write("p.csv", "X,Y\n14,61\n15,61\n15,62\n")
    outcome = run("hull p.csv")
    assert (properties(outcome)[0]["area"], "--lon and --lat" in outcome.err) == (0.5, True)
    assert "--lon" not in run("hull p.csv --points-crs none").err
    write("p.csv", "lon,lat\n0,0\n40,60\n0,60\n")
    assert properties(run("hull p.csv --points-crs none"))[0]["area"] == 1200


@pytest.mark.parametrize("percent", [100, 80])
def test_the_batch_size_changes_nothing(run, monkeypatch, percent):
    random = np.random.default_rng(1)
    group, size = random.integers(0, 5000, 150_000), 150_000
    lon = (random.normal(group % 2 * 180, 5, size) + 180) % 360 - 180
    columns = {"a": group // 70, "b": group % 70, "lon": lon, "lat": random.normal(0, 5, size)}
    pq.write_table(pa.table(columns), "p.parquet")
    results = []
    for rows in (size, 7000):
        monkeypatch.setattr(stream, "BATCH_ROWS", rows)
        run(f"hull p.parquet --by a,b --percent {percent} -o out.parquet")
        results.append(pq.read_table("out.parquet"))
    assert len(results[0]) == 5000
    assert results[0].equals(results[1])


def test_labels_that_look_the_same_are_one_group_and_near_misses_are_named(run, write):
    write("p.csv", "who,x,y\nZo\u00eb,0,0\nZoe\u0308,1,0\nAl,0,1\nAL.,1,1\n")
    outcome = run("hull p.csv --by who --quiet")
    assert [row["points"] for row in properties(outcome)] == [2, 1, 1]
    assert "'Al' and 'AL.' look alike" in outcome.err
    write("p.csv", "who,x,y\nRoss's,0,0\nRoss\u2019s,1,1\n")
    assert "look alike" in run("hull p.csv --by who --quiet").err


def test_a_row_of_totals_is_no_point(run, write):
    write("p.csv", "name,x,y\na,1,2\nb,3,1\nTotal,4,3\n")
    assert run("hull p.csv").refused("p.csv: the last row, 3, holds totals")
    write("p.csv", "station,x,y\nEsso,1,2\nShell,3,1\nTotal,2,3\n")
    assert properties(run("hull p.csv"))[0]["points"] == 3


def test_a_misspelt_feature_is_not_lost(run, write):
    point = {"type": "Point", "coordinates": [1, 2]}
    good = {"type": "Feature", "properties": {"type": "feature"}, "geometry": point}
    assert properties(run("hull", write("p.geojson", [good])))[0]["points"] == 1
    shouted = [good | {"type": "FEATURE"}, good]
    assert properties(run("hull", write("p.geojson", shouted)))[0]["points"] == 2


def test_percent_drops_the_farthest(run, write):
    write("p.csv", "x,y\n0,0\n2,0\n2,2\n0,2\n50,50\n")
    assert properties(run("hull p.csv --percent 80")) == [{"points": 4, "area": 4, "perimeter": 8}]


@pytest.mark.parametrize(
    ("shape", "area"), [("hull", 2), ("box", 4), ("rectangle", 2), ("circle", np.pi)]
)
def test_shapes_on_the_ground_plane(run, write, shape, area):
    write("p.csv", "x,y,z\n1,7,0\n0,8,1\n-1,9,0\n0,7,-1\n")
    (result,) = properties(run(f"hull p.csv --plane xz --shape {shape}"))
    assert result["area"] == pytest.approx(area, rel=0.01)


def test_a_label_keeps_clear_of_the_measures_and_of_formulas(run, write):
    write("p.csv", "area,x,y\n=A1,0.30000000000000004,0\n")
    run("hull p.csv --by area -o out.csv")
    assert geopandas.pd.read_csv("out.csv").iloc[0].to_dict() == {
        "group_area": "'=A1",
        "points": 1,
        "area": 0,
        "perimeter": 0,
        "geometry": "POINT (0.30000000000000004 0)",
    }


def test_a_geojson_of_pixels_is_planar(run, write):
    def points(*pairs):
        shapes = [{"type": "Point", "coordinates": pair} for pair in pairs]
        return [{"type": "Feature", "properties": {}, "geometry": shape} for shape in shapes]

    write("p.geojson", points([400, 400], [800, 400], [400, 700]))
    assert properties(run("hull p.geojson"))[0]["area"] == 60_000
    write("p.geojson", points([0, 0], [4, 0], [0, 3]))
    assert properties(run("hull p.geojson --points-crs none"))[0]["area"] == 6


@pytest.mark.parametrize("rows", ["", "a,n/a,1\n"])
@pytest.mark.parametrize("by", ["", "--by id"])
def test_no_points_give_no_outline(run, write, rows, by):
    write("p.csv", f"id,x,y\n{rows}")
    outcome = run(f"hull p.csv {by}")
    assert outcome.features == []
    assert ("No row has usable coordinates" in outcome.err) == bool(rows)
