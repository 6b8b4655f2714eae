from decimal import Decimal

import duckdb
import geopandas
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import shapely

import ringfence as rf
from ringfence.engines import duckdb_relation

ODD = 'who"; DROP TABLE t; --'
RNG = np.random.default_rng(5)
HOURS = np.datetime64("2024-03-30", "us") + np.arange(500) * np.timedelta64(1, "h")
TABLE = pa.table(
    {
        ODD: RNG.choice(["a", "b", "c"], 500),
        "time": np.arange(500.0),
        "instant": pa.array(HOURS, pa.timestamp("us", "UTC")),
        "clock": HOURS,
        "day": HOURS.astype("M8[D]"),
        "fare": pa.array([Decimal(cents) / 100 for cents in range(500)], pa.decimal128(9, 2)),
        "lon": RNG.uniform(-2, 12, 500),
        "lat": RNG.uniform(38, 52, 500),
    }
)
ENGINES = {
    "polars": (lambda t: pl.from_arrow(t).lazy(), lambda t: t.collect(engine="streaming")),
    "duckdb": (lambda t: duckdb.connect().from_arrow(t), lambda t: t.to_arrow_table()),
    "stream": (lambda t: t.to_reader(70), lambda t: t.read_all()),
}
JOBS = {
    "tag": lambda t, z: rf.tag(t, z, overlap="all"),
    "keep": lambda t, z: rf.tag(t, z, keep="inside", border_distance=True),
    "count": lambda t, z: rf.count(t, z),
    "sums": lambda t, z: rf.count(t, z, by=[ODD], sum="time"),
    "hull": lambda t, z: rf.hull(t, by=[ODD]),
    "days": lambda t, z: rf.count(t, z, by="day", sum="fare", min="instant", max="clock"),
    "visits": lambda t, z: rf.visits(t, z, id=[ODD], time="time"),
    "instants": lambda t, z: rf.visits(t, z, id=[ODD], time="instant"),
    "clocks": lambda t, z: rf.visits(t, z, id=[ODD], time="clock"),
}


@pytest.fixture(scope="module")
def zones():
    boxes = [shapely.box(0, 40, 10, 50), shapely.box(4, 44, 6, 46)]
    return geopandas.GeoDataFrame({"it's": ["big", "small"]}, geometry=boxes, crs=4326)


@pytest.mark.parametrize("rows", [0, 500])
@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("engine", ENGINES)
def test_engines_give_the_result_of_a_table_in_memory(zones, engine, job, rows):
    (make, collect), table = ENGINES[engine], TABLE[:rows]
    result = JOBS[job](given := make(table), zones)
    assert type(result) is type(given)
    assert pa.table(collect(result)).to_pydict() == JOBS[job](table, zones).to_pydict()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "columns",
    [{"where": ["POINT (5 41)"]}, {"x": [5.0], "y": [41.0]}, {"lon (W)": [-5.0], "lat": [41.0]}],
)
def test_first_rows_tell_how_to_read_the_points(zones, engine, columns):
    (make, collect), table = ENGINES[engine], pa.table(columns)
    result = pa.table(collect(rf.tag(make(table), zones)))
    assert result.to_pydict() == rf.tag(table, zones).to_pydict()


def test_a_lazy_frame_is_not_run_until_it_is_collected(zones):
    runs = []
    frame = pl.from_arrow(TABLE)
    lazy = pl.defer(lambda: runs.append(1) or frame, schema=frame.schema)
    tagged, counts = rf.tag(lazy, zones), rf.count(lazy, zones)
    assert not runs
    inside = tagged.filter(pl.col("zone_index") == 0).select(pl.len()).collect().item()
    assert inside == counts.collect()["count"][0] > 0


@pytest.mark.parametrize("most_held", [0, 2**30])
def test_a_relation_keeps_its_types_and_connection(zones, most_held, monkeypatch):
    monkeypatch.setattr(duckdb_relation, "_MOST_HELD", most_held)
    database = duckdb.connect()
    database.execute(
        """CREATE TEMP TABLE t AS SELECT 5.5 AS lon, 41.5 AS lat, uuid() AS u, '101'::BIT AS b,
        'a'::ENUM('a', 'it''s') AS e, (1::HUGEINT << 126) + 1 AS h, '1:00:00+02'::TIMETZ AS z"""
    )
    given = database.table("t")
    tagged, counts = rf.tag(given, zones), rf.count(given, zones)
    assert tagged.types[:7] == given.types
    for _ in range(2):
        assert tagged.fetchall() == [(*given.fetchall()[0], 0, "big")]
    assert tagged.set_alias("a").join(counts.set_alias("b"), "zone_index").shape[0] == 1
    assert database.sql("SELECT zone_index FROM tagged JOIN t USING (u)").fetchall() == [(0,)]


def test_a_stream_is_read_on_demand_and_numbers_its_rows_throughout(zones):
    batches = iter([pa.record_batch({"lon": [5.0, lon], "lat": [41, 41]}) for lon in (1.0, np.nan)])
    schema = pa.schema({"lon": pa.float64(), "lat": pa.int64()})
    result = rf.tag(pa.RecordBatchReader.from_batches(schema, batches), zones)
    assert batches.__length_hint__() == 2
    with pytest.warns(UserWarning, match="1 row, first in row 4:"):
        assert result.read_all()["zone_index"].to_pylist() == [0, 0, 0, None]


def test_a_geodataframe_gives_outlines_with_their_crs(zones):
    points = geopandas.points_from_xy([1, 2, 1], [41, 41, 42], crs=4326).to_crs(3857)
    frame = geopandas.GeoDataFrame(geometry=points)
    assert rf.hull(frame).crs == 3857
    assert rf.hull(frame, to_crs=32631).crs == 32631
    counts = rf.count(frame, zones, geometry=True)
    assert counts.crs == 4326
    assert counts.geom_equals(zones).all()


def test_a_lazy_result_cannot_infer_the_types_of_its_groups():
    with pytest.raises(rf.InputError, match=r"infer_types.* cannot go with .*by"):
        rf.hull(pl.from_arrow(TABLE).lazy(), by=ODD, infer_types=True)


def test_reprojecting_on_another_librarys_threads_does_not_crash(zones):
    projected, frame = zones.to_crs(3857), pl.from_arrow(TABLE).lazy()
    expected = rf.tag(TABLE, projected, overlap="first")["zone_index"].to_pylist()
    for _ in range(4):
        tagged = rf.tag(frame, projected, overlap="first")
        assert tagged.collect(engine="streaming")["zone_index"].to_list() == expected
        assert rf.count(frame, projected, overlap="first").collect()["count"][0] == expected.count(
            0
        )
        stream = rf.tag(TABLE.to_reader(70), projected, overlap="first")
        assert duckdb.from_arrow(stream).to_arrow_table()["zone_index"].to_pylist() == expected


def test_a_lazy_sum_that_outgrows_its_promised_type_is_refused(zones):
    frame = pl.LazyFrame({"lon": [1.0] * 2, "lat": [41.0] * 2, "n": [2**62] * 2})
    # Polars 1.34 wraps the error in one of its own.
    raised = rf.InputError if pl.__version__ != "1.34.0" else pl.exceptions.ComputeError
    with pytest.raises(raised, match="'n_sum' is too large for 64-bit integers"):
        rf.count(frame, zones, sum="n").collect()


@pytest.mark.parametrize(("engine", "old"), [("duckdb", "1.4.4"), ("polars", "1.9.0")])
def test_an_engine_that_is_too_old_is_named(zones, engine, old, monkeypatch):
    table = ENGINES[engine][0](TABLE)
    monkeypatch.setattr(f"{engine}.__version__", old)
    with pytest.raises(ImportError, match=f"needs {engine} 1.* or later, and {old} is installed"):
        rf.tag(table, zones)
