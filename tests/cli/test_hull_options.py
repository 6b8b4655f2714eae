import json

import dask.dataframe as dd
import pandas as pd
import pytest
import shapely
from shapely.geometry import shape

import ringfence as rf
from ringfence.jobs import stream


def properties(outcome):
    return [feature["properties"] for feature in outcome.features]


@pytest.fixture
def birds(examples):
    return examples / "bird_migration.csv"


def test_several_percents_give_what_each_gives_alone(run, birds):
    together = run("hull --by species --percent 95,50 --percent 100 --plot p.png", birds).features
    for place, percent in enumerate([95, 50, 100]):
        features = together[place::3]
        assert {feature["properties"].pop("percent") for feature in features} == {percent}
        assert features == run(f"hull --by species --percent {percent}", birds).features


def test_a_label_called_percent_is_kept_beside_the_percent(run, write):
    write("p.csv", "percent,x,y\na,0,0\na,4,0\na,0,3\n")
    first = properties(run("hull p.csv --by percent --percent 50,100"))[0]
    assert (first["group_percent"], first["percent"]) == ("a", 50)


def test_a_share_given_for_a_percent_gets_a_warning(run):
    assert "For 95%, give 95" in run("hull points.csv --quiet --percent 50,0.95").err
    assert "keeps only" not in run("hull points.csv --percent 1.5").err


def test_many_percents_with_no_groups_are_whole_features(run):
    percents = list(range(40, 101))
    written = run("hull points.csv --percent", ",".join(map(str, percents))).out
    rows = [feature["properties"] for feature in json.loads(written)["features"]]
    assert [row["percent"] for row in rows] == percents
    assert {tuple(row) for row in rows} == {("percent", "points", "area", "perimeter")}


@pytest.mark.parametrize("percent", ["50,", "50,101", "0", "half"])
def test_a_mistaken_percent_is_refused(run, percent):
    assert run("hull points.csv --percent", percent).refused("--percent", "at most 100")
    with pytest.raises(rf.InputError, match="percent= must be above 0"):
        rf.hull("points.csv", percent=percent)


@pytest.mark.parametrize(
    ("unit", "metres", "name"),
    [
        ("m2", 1, "square metres"),
        ("km2", 1000**2, "square kilometres"),
        ("ha", 100**2, "hectares"),
        ("acre", 43560 * 0.3048**2, "acres"),
        ("mi2", (5280 * 0.3048) ** 2, "square miles"),
    ],
)
def test_the_area_unit_changes_only_the_area(run, unit, metres, name):
    (plain,), outcome = properties(run("hull points.csv")), run("hull points.csv --area-unit", unit)
    assert properties(outcome) == [plain | {"area": pytest.approx(plain["area"] / metres)}]
    assert f"{name} and metres" in outcome.err


def test_an_area_unit_needs_a_crs_and_a_known_name(run, write):
    write("p.csv", "x,y\n0,0\n4,0\n0,3\n")
    assert run("hull p.csv --area-unit ha").refused("--area-unit ha", "--points-crs")
    with pytest.raises(rf.InputError, match="m2, km2, ha, acre, mi2"):
        rf.hull("points.csv", area_unit="sqkm")


@pytest.mark.parametrize("kind", ["hull", "concave"])
def test_dask_gives_the_same_rows(birds, kind):
    frame, options = pd.read_csv(birds), {"by": "species", "percent": [50, 95], "area_unit": "km2"}
    options["shape"] = kind
    lazy, eager = rf.hull(dd.from_pandas(frame, 3), **options), rf.hull(frame, **options)
    assert list(lazy.columns) == list(eager.columns)
    assert lazy.compute(scheduler="sync").to_numpy().tolist() == eager.to_numpy().tolist()


@pytest.mark.parametrize("options", ["", "--ratio 0", "--max-edge 300km --percent 90,100"])
def test_concave_bird_ranges_are_valid_and_cover_their_fixes(run, birds, options):
    features = run(f"hull --by species --shape concave --plot p.png {options}", birds).features
    convex = {row["species"]: row["area"] for row in properties(run("hull --by species", birds))}
    fixes = pd.read_csv(birds).set_index("species")[["lon", "lat"]]
    for feature in features:
        row, outline = feature["properties"], shape(feature["geometry"])
        assert outline.is_valid and outline.geom_type == "Polygon"
        assert shapely.intersects_xy(outline, fixes.loc[row["species"]]).sum() >= row["points"]
        assert 0 < row["area"] < convex[row["species"]]


@pytest.mark.parametrize("plane", ["xy", "xz"])
def test_a_concave_hull_sees_every_batch_whole(run, write, monkeypatch, plane):
    monkeypatch.setattr(stream, "BATCH_ROWS", 40)
    rows = [f"{x},{y}\n" for x in range(10) for y in range(10) if x < 3 or y < 3]
    write("p.csv", f"x,{plane[1]}\n" + "".join(rows))
    (row,) = properties(run(f"hull p.csv --plane {plane} --shape concave --max-edge 1.5"))
    assert (row["points"], row["area"]) == (51, 32.5)


def test_mistaken_concave_options_are_named(run, write):
    write("p.csv", "x,y\n0,0\n4,0\n0,3\n")
    assert run("hull p.csv --ratio 0.3").refused("--ratio", "--shape concave")
    assert run("hull p.csv --shape concave --ratio 30").refused("from 0 to 1")
    assert run("hull p.csv --shape concave --ratio 0 --max-edge 2").refused("not both")
    assert run("hull p.csv --shape concave --max-edge 2km").refused(
        "--max-edge 2km", "--points-crs"
    )
    assert run("hull p.csv --shape concave --max-edge far").refused("--max-edge", "km")
