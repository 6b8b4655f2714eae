import dask.dataframe as dd
import pandas as pd
import pytest

import ringfence as rf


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


def test_dask_gives_the_same_rows(birds):
    frame, options = pd.read_csv(birds), {"by": "species", "percent": [50, 95], "area_unit": "km2"}
    lazy, eager = rf.hull(dd.from_pandas(frame, 3), **options), rf.hull(frame, **options)
    assert list(lazy.columns) == list(eager.columns)
    assert lazy.compute(scheduler="sync").to_numpy().tolist() == eager.to_numpy().tolist()
