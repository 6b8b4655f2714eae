"""The command and every engine tell the same things about the same rows."""

import warnings

import dask.dataframe as dd
import duckdb
import geopandas
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
import shapely

import ringfence as rf
from ringfence.cli import main
from ringfence.jobs import stream

NESTED = [shapely.box(1000, 0, 1100, 100), shapely.box(1004, 4, 1006, 6)]
TILES = [shapely.box(1000, 0, 1005, 9), shapely.box(1005, 0, 1010, 9)]
# Brooklyn, in New York's state plane, which is in feet.
IN_FEET = geopandas.GeoDataFrame(geometry=[shapely.box(97e4, 14e4, 103e4, 21e4)], crs=2263)
BROOKLYN, LOS_ANGELES, BROOKLYN_IN_FEET = (-73.95, 40.65), (-118.2, 34.0), (1e6, 175_000.0)


def on_a_file(job, table, zones, **options):
    pyarrow.csv.write_csv(table, "points.csv")
    return job("points.csv", zones, **options)


WAYS = {
    "file": on_a_file,
    "arrow": lambda job, t, z, **o: job(t, z, **o),
    "pandas": lambda job, t, z, **o: job(t.to_pandas(), z, **o),
    "stream": lambda job, t, z, **o: job(t.to_reader(4000), z, **o).read_all(),
    "duckdb": lambda job, t, z, **o: job(duckdb.connect().from_arrow(t), z, **o).fetchall(),
    "polars": lambda job, t, z, **o: job(pl.from_arrow(t).lazy(), z, **o).collect(),
    "dask": lambda job, t, z, **o: job(dd.from_pandas(t.to_pandas(), 1), z, **o).compute(),
}
every_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
both_jobs = pytest.mark.parametrize("job", [rf.tag, rf.count])


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table_of(points):
    return pa.table(dict(zip("xy", zip(*points, strict=True), strict=True)))


def told(way, job, points, zones, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        way(job, table_of(points), zones, **options)
    return [each.message for each in caught if isinstance(each.message, rf.InputWarning)]


@every_way
@both_jobs
def test_rows_inside_several_zones_get_a_note_unless_a_rule_was_given(way, job):
    points = [(1005, 5), (1005, 5), (1050, 50)]
    (note,) = told(way, job, points, NESTED)
    assert isinstance(note, rf.Note)
    assert "2 rows lay in several zones" in str(note)
    assert "overlap=" in str(note)
    assert told(way, job, points, NESTED, overlap="first") == []


@both_jobs
def test_a_shared_border_is_no_overlap_and_hides_none(job):
    on_border = [(1005, 1)] * 100
    assert told(WAYS["arrow"], job, on_border, TILES) == []
    assert len(told(WAYS["arrow"], job, [*on_border, (1004.5, 5)], [*TILES, NESTED[1]])) == 1


@every_way
@both_jobs
def test_rows_that_are_all_far_from_the_zones_get_a_warning(way, job):
    (warning,) = told(way, job, [(5000, 0)], NESTED)
    assert "bounding box, (1000, 0) to (1100, 100)" in str(warning)
    is_partition = job is rf.tag and way in (WAYS["polars"], WAYS["dask"])
    assert isinstance(warning, rf.Note) == is_partition


def test_no_warning_where_far_rows_gave_an_answer_or_one_was_in_the_box():
    apart, arrow = [TILES[0], shapely.box(2000, 0, 2005, 9)], WAYS["arrow"]
    assert told(arrow, rf.count, [(1500, 5)], apart) == []
    assert told(arrow, rf.tag, [(990, 5)], apart, max_distance=20) == []
    track = {"time": [0, 1], "x": [990, 3000], "y": [5, 5]}
    with warnings.catch_warnings(action="error"):
        assert len(rf.visits(track, apart)) == 2
    with pytest.warns(rf.InputWarning, match="bounding box"):
        rf.visits(track | {"y": [50, 50]}, apart)


@every_way
@both_jobs
@pytest.mark.parametrize("first, late", [(LOS_ANGELES, BROOKLYN), (BROOKLYN, BROOKLYN_IN_FEET)])
def test_late_rows_that_contradict_the_first_are_refused(way, job, first, late, monkeypatch):
    monkeypatch.setattr(stream, "BATCH_ROWS", 4000)
    with warnings.catch_warnings(action="ignore"), pytest.raises(Exception, match="points_crs="):
        way(job, table_of([first] * 12_000 + [late] * 5), IN_FEET)


@pytest.mark.parametrize("command", ["tag", "count", "visits --id none"])
def test_the_command_then_writes_nothing(command, tmp_path, capsys):
    table = table_of([LOS_ANGELES] * 12_000 + [BROOKLYN] * 5)
    pyarrow.csv.write_csv(table.append_column("time", [range(len(table))]), "points.csv")
    IN_FEET.to_file("zones.gpkg")
    assert main([*command.split(), "points.csv", "zones.gpkg", "-o", "out.csv"]) == 2
    assert "--points-crs" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["points.csv", "zones.gpkg"]


def test_a_partition_of_bad_rows_after_good_ones_stays_unmatched():
    frame = dd.from_pandas(table_of([BROOKLYN_IN_FEET] * 3 + [BROOKLYN] * 3).to_pandas(), 2)
    with pytest.warns(rf.Note, match="partition"):
        assert rf.tag(frame, IN_FEET).compute()["zone_index"].count() == 3


def test_longitudes_up_to_540_are_places():
    points = {"lon": [379.5, -340.5, 541, -999], "lat": [5] * 4}
    with pytest.warns(rf.Note, match="No usable coordinates in 2 rows"):
        tagged = rf.tag(points, [shapely.box(19, 0, 20, 9)])
    assert tagged["zone_index"].to_pylist() == [0, 0, None, None]
