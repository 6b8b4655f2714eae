"""Sums keep their column's kind, and labels come back as they went in."""

import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction

import dask
import dask.dataframe
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import shapely

import ringfence as rf
from ringfence.cells.to_text import to_text
from ringfence.jobs import stream

BOXES = [shapely.box(0, 0, 4, 4), shapely.box(4, 0, 8, 4)]
ALL = dict.fromkeys(("sum", "mean", "min", "max"), "v")
LOCKED = {"enable_external_access": False}
ENGINES = {
    "arrow": (lambda table: table, pa.table),
    "stream": (lambda table: table.to_reader(7), pa.table),
    "pandas": (lambda table: table.to_pandas(), pa.table),
    "polars": (pl.from_arrow, lambda result: result.to_arrow()),
    "lazy": (lambda table: pl.from_arrow(table).lazy(), lambda result: result.collect().to_arrow()),
    "duckdb": (lambda table: duckdb.connect().from_arrow(table), pa.table),
    "locked": (lambda table: duckdb.connect(config=LOCKED).from_arrow(table), pa.table),
}


def in_first_box(values):
    return {"lon": [1.0] * len(values), "lat": [1.0] * len(values), "v": values}


def statistics(row):
    return [row[f"v_{name}"] for name in ALL]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("digits", [8, 30])
def test_decimals_are_exact(engine, digits, monkeypatch):
    monkeypatch.setattr(stream, "BATCH_ROWS", 16)
    rng = random.Random(digits)
    values = [Decimal(f"{rng.randrange(-(10**digits), 10**digits)}e-2") for _ in range(50)]
    give, take = ENGINES[engine]
    table = pa.table(in_first_box(pa.array([*values, None], pa.decimal128(digits + 1, 2))))
    with pytest.warns(rf.Note, match="no number in 1"):
        first, empty = take(rf.count(give(table), BOXES, **ALL)).to_pylist()
    total = sum(map(Fraction, values))
    assert statistics(first) == [total, round(total / 50, 8), min(values), max(values)]
    assert statistics(empty) == [0, None, None, None]


@pytest.mark.parametrize(
    "kind", [pa.decimal32(5, 2), pa.decimal64(12, 2), pa.decimal128(5, 2), pa.decimal256(50, 2)]
)
def test_decimals_of_every_width(kind):
    table = in_first_box(pa.array([Decimal("0.10"), Decimal("0.20"), Decimal("-0.01")], kind))
    row = rf.count(table, BOXES, **ALL).to_pylist()[0]
    assert list(map(str, statistics(row))) == ["0.29", "0.09666667", "-0.01", "0.20"]
    assert rf.count(table, BOXES, by="v")["v"].to_pylist() == sorted(table["v"].to_pylist())


def test_partitions_of_decimals_with_different_places():
    frame = pd.DataFrame(in_first_box([Decimal("1.5"), Decimal("0.25"), Decimal(7)]))
    with dask.config.set({"dataframe.convert-string": False}):
        result = rf.count(dask.dataframe.from_pandas(frame, 3), BOXES, **ALL)
        row = result.compute(scheduler="sync").iloc[0]
    assert list(map(str, statistics(row))) == ["8.75", "2.91666667", "0.25", "7.00"]


@pytest.mark.parametrize("engine", ENGINES)
def test_durations(engine):
    give, take = ENGINES[engine]
    spans = [timedelta(seconds=10), timedelta(days=2, seconds=21)]
    result = rf.count(give(pa.table(in_first_box(spans))), BOXES, **ALL)
    row = result.df().iloc[0] if hasattr(result, "df") else take(result).to_pylist()[0]
    assert statistics(row) == [spans[0] + spans[1], timedelta(days=1, seconds=15.5), *spans]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "times",
    [
        [date(1960, 1, 1), date(2024, 3, 1)],
        [time(1), time(23, 59, 1)],
        [datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, 0, 0, 0, 1, tzinfo=UTC)],
    ],
)
def test_times_have_minima_and_maxima(engine, times):
    give, take = ENGINES[engine]
    table = pa.table(in_first_box(times[::-1]))
    row = take(rf.count(give(table), BOXES, min="v", max="v")).to_pylist()[0]
    assert [row["v_min"], row["v_max"]] == times
    with pytest.raises(rf.InputError, match="not numbers"):
        rf.count(give(table), BOXES, sum="v")


def test_times_in_text_have_them_too():
    table = in_first_box(["2024-03-01T00:30+02:00", "2024-02-29T23:00Z"])
    assert rf.count(table, BOXES, min="v")["v_min"][0].as_py() == datetime(
        2024, 2, 29, 22, 30, tzinfo=UTC
    )
    table = in_first_box(["03/04/2024", "04/03/2024"])
    with pytest.raises(rf.InputError, match="time_format"):
        rf.count(table, BOXES, max="v")
    latest = rf.count(table, BOXES, max="v", time_format="%d/%m/%Y")["v_max"]
    assert latest[0].as_py() == datetime(2024, 4, 3)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("dtype", "values"), [(pl.Int128, [-5, 2**127 - 1]), (pl.UInt128, [1, 2**128 - 2])]
)
def test_large_integers_of_polars(dtype, values, lazy):
    frame = pl.DataFrame(in_first_box(pl.Series(values, dtype=dtype)))
    given = frame.lazy() if lazy else frame
    row = rf.count(given, BOXES, **ALL).lazy().collect().row(0, named=True)
    assert statistics(row) == [sum(values), sum(values) / 2, *values]
    for result in rf.count(given, BOXES, by="v"), rf.hull(given, by="v"), rf.tag(given, BOXES):
        assert result.lazy().collect()["v"].equals(frame["v"], check_dtypes=True)
    with pytest.raises(rf.InputError, match="too large"):
        rf.count(pl.concat([frame, frame]), BOXES, sum="v")
    assert rf.convex_hulls([(0, 0), (1, 1)], groups=frame["v"]).labels.tolist() == values


@pytest.mark.parametrize("config", [{}, LOCKED])
@pytest.mark.parametrize(
    "value",
    [
        "(1::HUGEINT << 120) + i",
        "(1::UHUGEINT << 127) + i::UHUGEINT",
        "(i / 7)::DECIMAL(30, 9)",
        "to_days(i::INT) + to_seconds(i)",
        "to_months(i::INT)",
        "md5(i::VARCHAR)::UUID",
        "('1:00:0' || i || '+02')::TIMETZ",
        "('1' || i % 2)::BIT",
        "i::BIGNUM",
    ],
)
def test_labels_agree_with_duckdb(value, config):
    rows = f"SELECT 1.0::DOUBLE lon, 1.0::DOUBLE lat, {value} v FROM range(3) t(i), range(2)"
    given = duckdb.connect(config=config).sql(rows)
    expected = given.aggregate("v, count(*)").order("v").fetchall()
    for result in rf.count(given, BOXES, by="v"), rf.hull(given, by="v"):
        found = result.project("v, COLUMNS('count|points')").order("v")
        assert (found.types[0], found.fetchall()) == (given.types[2], expected)


@pytest.mark.parametrize(
    "value", ["(1::HUGEINT << 120) + i", "(i / 7)::DECIMAL(30, 9)", "(i - 5)::DECIMAL(4, 1)"]
)
def test_sums_agree_with_duckdb(value):
    given = duckdb.connect().sql(f"SELECT 1.0 lon, 1.0 lat, {value} v FROM range(99) t(i)")
    expected = given.aggregate("sum(v), min(v), max(v)")
    found = rf.count(given, BOXES, **ALL).project("v_sum, v_min, v_max").limit(1)
    assert (found.types, found.fetchall()) == (expected.types, expected.fetchall())


def test_months_have_no_sum():
    with pytest.raises(rf.InputError, match="column 'v': an interval of months"):
        rf.count(duckdb.connect().sql("SELECT 1 lon, 1 lat, INTERVAL 1 MONTH v"), BOXES, sum="v")


MONTHS = pd.PeriodIndex(["2024-10", "2024-02", None, "2024-10"], freq="M")


@pytest.mark.parametrize(
    "labels",
    [
        MONTHS,
        MONTHS.astype("category"),
        MONTHS.astype(object),
        pd.cut([20, 1, 99, 21], [0, 15, 40]),
        pd.qcut([20, 1, 5, 21], 2),
        pd.Series([2**70, 5, None, 2**70], dtype=object),
    ],
)
def test_labels_agree_with_pandas(labels):
    frame = pd.DataFrame(in_first_box(labels))
    expected = frame.groupby("v", observed=True).size()
    counts, hulls = rf.count(frame, BOXES, by="v"), rf.hull(frame, by="v")
    assert counts["count"].sum() == 4
    assert list(map(repr, counts["v"].dropna())) == list(map(repr, expected.index))
    assert counts.dropna()["count"].tolist() == expected.tolist()
    assert dict(hulls.dropna()[["v", "points"]].to_numpy()) == expected.to_dict()


def test_periods_have_minima():
    result = rf.count(pd.DataFrame(in_first_box(MONTHS.dropna())), BOXES, min="v")
    assert result["v_min"].tolist() == [pd.Period("2024-02"), pd.NaT]


@pytest.mark.parametrize("config", [{}, LOCKED, {"python_enable_replacements": False}])
def test_duckdb_results_leave_the_catalog_alone(config, monkeypatch):
    monkeypatch.setattr("ringfence.engines.duckdb_relation.BATCH_ROWS", 2)
    database = duckdb.connect(config=config)
    database.execute(
        """CREATE TABLE ringfence_result AS SELECT 1 + i / 7 AS lon, 1 AS lat,
        ['NULL', NULL, ' a, ''b" \\ ]', '', 'é'][i + 1] AS s, {'k': [s, NULL]} AS nested,
        '\\x00\\xFF'::BLOB AS b, [1e-320, 'nan', '-inf', 0.1][i + 1]::DOUBLE AS f,
        MAP {i: [1.23456789012345678901]} AS m, [i, 2]::INT[2] AS a,
        union_value(n := i)::UNION(t TEXT, n BIGINT) AS u,
        'POINT (0.30000000000000004 1)'::GEOMETRY AS g,
        'a'::ENUM('a', 'b') AS e, TIMESTAMP_NS '2024-01-01 00:00:00.123456789' AS t
        FROM range(5) t(i)"""
    )
    given = database.table("ringfence_result").project("*, row(lat, s) AS unnamed")
    expected = given.project("COLUMNS(*)::VARCHAR, '0'").fetchall()
    tagged, nothing = (rf.tag(rows, BOXES, x="lon", y="lat") for rows in (given, given.limit(0)))
    assert tagged.types == nothing.types == [*given.types, tagged.types[-1]]
    assert tagged.project("COLUMNS(*)::VARCHAR").fetchall() == expected
    assert tagged.project("union_tag(u)").fetchall()[0] == ("n",)
    assert nothing.fetchall() == []
    assert database.sql("SHOW ALL TABLES").project("name").fetchall() == [("ringfence_result",)]


def test_a_read_only_database(tmp_path):
    with duckdb.connect(tmp_path / "a.db") as database:
        database.execute("CREATE TABLE t AS SELECT 1 lon, 1 lat")
    with duckdb.connect(tmp_path / "a.db", read_only=True) as database:
        assert rf.tag(database.table("t"), BOXES).fetchall() == [(1, 1, 0)]


@pytest.mark.parametrize(
    "unit", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "D", "h", "min", "s", "ms", "ns"]
)
def test_periods_are_written_as_pandas_writes_them(unit):
    periods = pd.PeriodIndex(["2024-10-05 13:01:02.5", "1960-02-29", None], freq=unit)
    assert to_text(pa.array(periods)).to_pylist() == [*map(str, periods[:2]), None]
    assert to_text(pa.array(periods[:0])).to_pylist() == []
