import math
import re
import subprocess
import sys
from datetime import date, datetime
from pathlib import Path

import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import shapely

import ringfence as rf
from ringfence.jobs import stream

ROOT = Path(__file__).parents[2]
BOXES = [shapely.box(0, 0, 4, 4), shapely.box(4, 0, 8, 4), shapely.box(2, 1, 5, 3)]
STATISTICS = dict.fromkeys(("sum", "mean", "min", "max"), "v")


@pytest.fixture(scope="module")
def trips():
    random = np.random.default_rng(5)
    x, y = random.integers(-1, 10, 900), random.integers(0, 6, 900)  # Many are on borders.
    times = np.datetime64("2024-02-28T00:00:00") + random.integers(0, 3 * 86400, 900)
    values = random.normal(size=900) * 10.0 ** random.integers(-9, 9, 900)
    kinds = random.choice(["b", "a"], 900)
    return pd.DataFrame({"x": x, "y": y, "t": times.astype(str), "k": kinds, "v": values})


def zones_by_rule(point, rule):
    covering = [at for at, box in enumerate(BOXES) if box.covers(point)]
    inside = [at for at in covering if BOXES[at].contains(point)]
    smallest = sorted(covering, key=lambda at: BOXES[at].area)
    return {
        "each": inside or covering[:1],
        "all": covering,
        "first": covering[:1],
        "smallest": smallest[:1],
    }[rule]


@pytest.mark.parametrize("rule", ["each", "all", "first", "smallest"])
def test_groups_and_sums_follow_the_overlap_rule(trips, rule, monkeypatch):
    cells = {}
    for row in trips.itertuples():
        for zone in zones_by_rule(shapely.Point(row.x, row.y), rule):
            cells.setdefault((zone, date.fromisoformat(row.t[:10]), row.k), []).append(row.v)
    monkeypatch.setattr(stream, "BATCH_ROWS", 100)
    table = pa.Table.from_pandas(trips)
    result = rf.count(table, BOXES, overlap=rule, by="t:day,k", **STATISTICS)
    assert result.column_names[:5] == ["zone_index", "t_day", "k", "count", "v_sum"]
    assert [tuple(row.values()) for row in result.to_pylist()] == [
        (*key, len(v), math.fsum(v), pytest.approx(math.fsum(v) / len(v), 1e-15), min(v), max(v))
        for key, v in sorted(cells.items())
    ]
    plain, summed = (rf.count(table, BOXES, overlap=rule, **more) for more in ({}, STATISTICS))
    assert plain["count"] == summed["count"]


def test_partitions_and_order_change_no_digit(trips):
    options = {"by": "t:hour", **STATISTICS}
    shuffled = dask.dataframe.from_pandas(trips.sample(frac=1, random_state=1), 11, sort=False)
    lazy = rf.count(shuffled, BOXES, **options).compute(scheduler="sync")
    pd.testing.assert_frame_equal(lazy, rf.count(trips, BOXES, **options), check_exact=True)


@pytest.mark.parametrize(
    ("period", "label"),
    [
        ("hour", datetime(2024, 1, 1)),
        ("day", date(2024, 1, 1)),
        ("month", "2024-01"),
        ("year", 2024),
    ],
)
def test_periods_go_by_the_clock_as_written(period, label):
    text = pa.array(["2024-01-01T00:30:00+02:00", "2024-01-01T00:59:59+02:00", None])
    for times in text, text.cast(pa.timestamp("ms", "Europe/Athens")):
        with pytest.warns(match="no time in 1 matched row"):
            result = rf.count({"x": [1] * 3, "y": [1] * 3, "t": times}, BOXES, by=f"t:{period}")
        assert result.to_pydict() == {
            "zone_index": [0, 0],
            f"t_{period}": [label, None],
            "count": [2, 1],
        }


def test_integers_stay_exact():
    table = {"x": [1, 1], "y": [1, 1], "v": [2**63 - 1, 2**63 - 2], "paid": [True, True]}
    first, empty, _ = rf.count(table, BOXES, sum="v,paid", min="v").to_pylist()
    assert (first["v_sum"], first["v_min"], first["paid_sum"]) == (2**64 - 3, 2**63 - 2, 2)
    assert (empty["v_sum"], empty["v_min"]) == (0, None)


def test_text_in_a_lazy_table_has_the_type_that_was_promised():
    lazy = rf.count(pl.LazyFrame({"x": [1], "y": [1], "v": ["2"]}), BOXES, sum="v", max="v")
    assert lazy.collect().schema == lazy.collect_schema()
    assert lazy.collect()["v_sum"].to_list() == [2, 0, 0]


def test_cells_without_a_number_are_skipped_and_counted(run, write):
    write("t.csv", "lon,lat,n,fare\n1,41,2,1.25\n1,41,3,\n1,41,4,free\n1,41,5,2\n30,30,6,x\n")
    outcome = run("count t.csv zones.geojson --fields code --sum n --sum fare --mean fare --max n")
    assert outcome.out.splitlines() == [
        "zone_index,code,count,n_sum,n_max,fare_sum,fare_mean",
        "0,001,4,14,5,3.25,1.625",
        "1,2,0,0,,0,",
    ]
    assert "'fare' has no number in 2 matched rows, such as 'free'" in outcome.err


def test_labels_that_are_numbers_are_in_their_order(run, write):
    write("t.csv", "lon,lat,k\n1,41,b\n1,41,10\n1,41,a\n1,41, 2\n1,41,2\n")
    assert run("count t.csv zones.geojson --by k").column("k") == ["2", "10", "a", "b"]


def test_the_decimal_mark_of_a_value(run, write):
    write("de.csv", "lon;lat;v\n1,5;41,5;1.234\n")
    write("en.csv", 'lon,lat,v\n1.5,41.5,"1,234"\n')
    write("open.csv", 'lon,lat,v\n1,41,"1,234"\n')
    for options in "de.csv", "en.csv", "open.csv --decimal .":
        assert run(f"count {options} zones.geojson --sum v").column("v_sum")[0] == "1234"
    assert run("count open.csv zones.geojson --sum v").refused("column 'v'", "--decimal")


def test_mistakes_are_refused_before_the_work(run, write, monkeypatch):
    write("t.csv", "lon,lat,time,fare\n1,41,03/04/2024,2\n")
    done = run("count t.csv zones.geojson --by time:day --time-format %d/%m/%Y")
    assert done.column("time_day") == ["2024-04-03"]
    monkeypatch.delattr(stream.Run, "map")
    for options, *words in [
        ("--sum fair", "Did you mean 'fare'"),
        ("--by time:decade", "hour, day, week, month, year"),
        ("--by tme:day", "'lat', 'time'"),
        ("--by time:day", "either way", "--time-format"),
        ("--by time:day --time-format %Q", "%Y"),
        ("--by time:day --time-format %Y-%m-%d", "does not fit"),
        ("--time-format %Y", "--by"),
        ("--sum fare --plot a.png --plot-value fare", "'count', 'fare_sum'"),
        ("--plot-value count", "--plot"),
    ]:
        assert run(f"count t.csv zones.geojson {options}").refused(*words)


def test_where_and_outlines_and_names_that_clash(run, write):
    write("t.csv", "lon,lat,count,name\n5,45,x,y\n")
    assert run("count t.csv zones.geojson --where name=small").column("zone_index") == ["1"]
    features = run("count t.csv zones.geojson --by count,name -o a.geojson")
    assert features.status == 0
    assert rf.read_zones("a.geojson").attributes.column_names == [
        *("zone_index", "zone_name", "code", "group_count", "name", "count")
    ]
    outlined = rf.count(pd.DataFrame({"x": [1], "y": [1]}), BOXES, geometry=True)
    assert shapely.equals(list(outlined["geometry"]), BOXES).all()


def test_a_table_of_no_rows(run, write):
    write("t.csv", "lon,lat,t,k,v\n")
    outcome = run(
        "count t.csv zones.geojson --by t:month,k --min v --plot a.png --plot-value v_min"
    )
    assert (outcome.status, outcome.out) == (0, "zone_index,name,code,t_month,k,count,v_min\n")


def test_the_picture_is_coloured_by_a_value_over_all_groups(run, write, monkeypatch):
    drawn = []
    monkeypatch.setattr(
        "ringfence.plot.job_figures._add_scale",
        lambda ax, values, label, **_: drawn.append((label, values.tolist())) or sys.exit(0),
    )
    write("t.csv", "lon,lat,k,v\n1,41,a,1\n1,41,a,2\n1,41,b,-9\n")
    run("count t.csv zones.geojson --by k --mean v --plot a.svg --plot-value v_mean")
    assert drawn == [("v_mean", [-2])]


def test_the_recipe_with_a_pipe(start):
    Path("examples").symlink_to(ROOT / "examples")
    recipes = (ROOT / "docs/how-to/tables.md").read_text("utf-8")
    lines = re.search(r"ringfence (tag --prefix.*) \|\n +ringfence (.*)", recipes)
    second = start(lines[2], stdin=start(lines[1], stdin=subprocess.DEVNULL).stdout)
    assert second.wait(120) == 0
    journeys, districts = (
        pd.read_csv("journeys.csv"),
        rf.read_zones("examples/data/districts.geojson"),
    )
    for end in "pickup", "dropoff":
        expected = districts.lookup(journeys[f"{end}_lon"], journeys[f"{end}_lat"])
        assert journeys[f"{end}_zone_index"].fillna(-1).tolist() == expected.tolist()


def test_a_price_that_could_be_a_thousand_times_more(run, write):
    rows = "lon;lat;price;tip\n1.5;41.5;1,659;0,5\n1.5;41.5;1,729;1\n"
    write("p.csv", rows)
    write("shown.csv", rows + "1.5;41.5;2,5;1\n")
    assert run("count p.csv zones.geojson --sum price").refused("column 'price'", "--decimal")
    for options, total in [
        ("p.csv --decimal ,", "3.388"),
        ("p.csv --decimal .", "3388"),
        ("p.csv --sum tip", "3.388"),
        ("shown.csv", "5.888"),
    ]:
        assert run(f"count {options} zones.geojson --sum price").column("price_sum")[0] == total


@pytest.mark.parametrize(("early", "late"), [("1.5", "2,5"), ("1,5", "2.5"), ("7", "2,5")])
def test_later_rows_must_fit_the_decimal_mark_of_the_first(early, late):
    values = ["1.234", *[early] * 2 * stream.BATCH_ROWS, late]
    table = {"x": np.ones(len(values)), "y": np.ones(len(values)), "v": values}
    with pytest.raises(rf.InputError, match=f"'{late}' does not fit.*decimal="):
        rf.count(table, BOXES, sum="v")
    assert rf.count(table, BOXES, max="v", decimal=",")["v_max"][0].as_py() == 1234


def test_pandas_periods_in_a_file_are_not_their_ordinals(tmp_path):
    months = pd.PeriodIndex(["2024-10", "2024-01", "2024-10"], freq="M")
    pd.DataFrame({"lon": 1.0, "lat": 1.0, "month": months}).to_parquet(tmp_path / "p.parquet")
    (tmp_path / "z.csv").write_text('wkt\n"POLYGON ((0 0, 4 0, 0 4, 0 0))"\n')
    # In a process of its own, since the command hides pandas.
    command = [sys.executable, "-m", "ringfence", "count", "p.parquet", "z.csv", "--by", "month"]
    command += ["--max", "month"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.splitlines()[1:] == ["0,2024-01,1,2024-01", "0,2024-10,2,2024-10"]
