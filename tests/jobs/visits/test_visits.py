import random
from datetime import UTC, datetime, timedelta

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import shapely

import ringfence as rf
from ringfence.plane.motion.zone_store import ZoneStore
from tests.reference import visits as reference_visits

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")
SQUARE = [shapely.box(10, 40, 14, 44)]


def table_of(rows, names=("id", "time", "lon", "lat")):
    return pa.table(list(map(list, zip(*rows, strict=True))), names=list(names))


def stays(rows, zones=SQUARE, **options):
    found = rf.visits(table_of(rows), zones, **options)
    names = ["enter", "leave", "points", "entered", "left"]
    return [tuple(row.values()) for row in found.select(names).to_pylist()]


def random_case(seed):
    """On a small grid, tracks often rest on borders, run along them and pass through corners."""
    chance = random.Random(seed)

    def place():
        return chance.randint(1, 6), chance.randint(1, 6)

    zones = [[[[place() for _ in range(chance.randint(3, 5))]]] for _ in range(3)]
    zones.append([[[(1, 1), (6, 1), (6, 6), (1, 6)], [(3, 3), (3, 5), (5, 5), (5, 3)]]])
    rows = [(chance.choice("abc"), chance.randint(0, 60), *place()) for _ in range(40)]
    return sorted(rows, key=lambda row: row[1]) if seed % 2 else rows, zones


def assert_matches(found, expected):
    def by_zone(row):
        return row["id"], row["zone_index"]

    assert len(found) == len(expected)
    for ours, exact in zip(sorted(found, key=by_zone), sorted(expected, key=by_zone), strict=True):
        times = {name: pytest.approx(float(exact[name]), abs=1e-6) for name in ("enter", "leave")}
        assert {name: ours[name] for name in exact} == exact | times


@pytest.mark.parametrize("seed", range(12))
def test_stays_match_the_exact_reference(seed, batches):
    rows, zones = random_case(seed)
    gap, axes = (5 if seed % 3 else np.inf), (("x", "y") if seed % 4 < 2 else ("lon", "lat"))
    shapes = [shapely.Polygon(rings[0], rings[1:]) for (rings,) in zones]
    found = rf.visits(table_of(rows, ("id", "time", *axes)), shapes, max_gap=gap).to_pylist()
    assert_matches(found, reference_visits.visits(rows, zones, gap))
    tracks = list(dict.fromkeys(row[0] for row in rows))
    assert found == sorted(found, key=lambda row: (tracks.index(row["id"]), row["enter"]))


@pytest.mark.parametrize("seed", range(8))
def test_default_gaps_match_the_exact_reference(seed, batches):
    """Each track has its own pace, and no move is within the estimate's 1% of the limit."""
    (rows, zones), chance = random_case(seed), random.Random(seed)
    paces, clocks = {"a": 5, "b": 60, "c": 3600}, dict.fromkeys("abc", 0)
    for at, (track, _, *place) in enumerate(rows):
        clocks[track] += paces[track] * chance.choice([0, 1, 1, 1, 2, 10, 11, 70])
        rows[at] = (track, clocks[track], *place)
    if seed % 2:
        chance.shuffle(rows)
    shapes = [shapely.Polygon(rings[0], rings[1:]) for (rings,) in zones]
    found = rf.visits(table_of(rows, ("id", "time", "x", "y")), shapes).to_pylist()
    assert_matches(found, reference_visits.visits(rows, zones, None))


def test_a_parked_van_stays_through_a_gap_unless_a_limit_is_given():
    rows = [("a", time, 11, 41) for time in (0, 5, 10, 20, 9000)] + [("a", 19_000, 15, 41)]
    with pytest.warns(rf.Note, match="2 gaps"):
        assert stays(rows) == [(0, 9000, 5, False, False)]
    assert stays(rows, max_gap="1h") == [(0, 20, 4, False, False), (9000, 9000, 1, False, False)]
    assert stays(rows, max_gap="none") == [(0, 16_500, 5, False, True)]


def test_a_new_segment_is_a_gap(batches):
    lon = [9, 11, 12, 13, 13, 13, 15, 9]
    table = {
        "track_fid": [0] * 8,
        "track_seg_id": [0, 0, 0, 0, 0, 1, 2, 3],
        "time": range(0, 80, 10),
    }
    table = pd.DataFrame(table | {"lon": lon, "lat": 41})
    for options in {}, {"max_gap": "1h"}:
        found = rf.visits(table, SQUARE, **options)
        assert found[["enter", "leave", "left"]].to_numpy().tolist() == [[5, 50, False]]
    assert rf.visits(table, SQUARE, max_gap="none")["left"].tolist() == [True, True]


@pytest.mark.parametrize("crs", [None, 4326])
def test_a_line_is_a_tripwire(crs):
    lines = [[(2, 1), (2, 4), (5, 4)], [(1, 1), (6, 6)]]
    zones = rf.Zones([shapely.LineString(line) for line in lines], crs=crs)
    rows, names = random_case(1)[0], ("id", "time", *(("lon", "lat") if crs else "xy"))
    found = rf.visits(table_of(rows, names), zones).to_pylist()
    assert len(found) > 10
    assert_matches(found, reference_visits.visits(rows, [[[a + a[-2:0:-1]]] for a in lines]))


def test_points_are_no_zones_to_stay_in_but_a_round_object_touches_them():
    zones = rf.Zones([shapely.Point(11, 41)])
    with pytest.raises(rf.InputError, match="radius"):
        stays([("a", 0, 9, 41)], zones)
    for radius, kinds in (0.4, []), (0.5, ["enter", "leave"]):
        trigger = rf.Trigger(zones)
        trigger.update("a", (9, 41.5), radius=radius)
        assert [event.kind for event in trigger.update("a", (13, 41.5), radius=radius)] == kinds


def test_migrating_birds_stay_as_long_as_shapely_finds(shared):
    import geopandas

    birds = pd.read_csv(shared / "data" / "bird_migration.csv", parse_dates=["date"])
    countries = geopandas.read_file(shared / "data" / "countries_110m.geojson").geometry
    shapes = shapely.make_valid(countries.to_numpy())
    expected = {}
    for species, own in birds.sort_values("date").groupby("species"):
        places, seconds = own[["lon", "lat"]].to_numpy(), own["date"].diff().dt.total_seconds()[1:]
        moves = shapely.linestrings(np.stack([places[:-1], places[1:]], axis=1))
        for move, zone in shapely.STRtree(shapes).query(moves, "intersects").T:
            length = moves[move].length
            share = (moves[move] & shapes[zone]).length / length if length else 1
            if share < 1 and seconds.iloc[move] > 10 * 86400:  # A gap, among daily fixes.
                continue
            expected[species, zone] = expected.get((species, zone), 0) + share * seconds.iloc[move]
    found = rf.visits(shared / "data" / "bird_migration.csv", countries, id="species").to_pandas()
    totals = found.groupby(["species", "zone_index"])["seconds"].sum().to_dict()
    assert len(totals) > 50
    assert totals == pytest.approx(expected, abs=0.01)


def test_a_track_that_grazes_a_slanted_border_has_exact_times():
    ring = [(0.1, 0.3), (0.9, 2.7), (0.0, 3.0)]
    rows = [("a", 1000 * n, x, 3 * x) for n, x in enumerate(np.linspace(0.15, 0.85, 40).tolist())]
    found = rf.visits(table_of(rows, ("id", "time", "x", "y")), [ring]).to_pylist()
    assert len(found) > 3
    assert_matches(found, reference_visits.visits(rows, [[[ring]]]))


@pytest.mark.parametrize("seed", range(4))
def test_merged_parts_give_the_result_of_the_whole(seed, batches):
    frame, zones = table_of(random_case(seed)[0]).to_pandas(), [shapely.box(2, 2, 4, 5)]
    merged = rf.visits(dd.from_pandas(frame, npartitions=4), zones, max_gap=9).compute()
    assert merged.to_dict("records") == rf.visits(frame, zones, max_gap=9).to_dict("records")


def test_a_move_goes_the_short_way_over_the_antimeridian():
    zones = [shapely.box(179, 0, 181, 2), shapely.box(-1, 0, 1, 2), shapely.box(-178, 0, -177, 2)]
    rows = [("a", 0, 176, 1), ("a", 80, -176, 1), ("a", 160, 176, 1)]
    times = [stay[:2] for stay in stays(rows, rf.Zones(zones, crs=4326))]
    assert times == [(30, 50), (60, 70), (90, 100), (110, 130)]


def test_a_move_off_one_side_of_a_projected_map_does_not_cross_it():
    zones = rf.Zones([shapely.box(-1e5, 0, 1e5, 1e6)], crs=3857)
    assert stays([("a", 0, 179, 1), ("a", 80, -179, 1)], zones) == []


@pytest.mark.parametrize("crs", [4326, 3857, 32633])
def test_a_margin_is_in_metres_on_the_ground(crs, batches):
    import geopandas

    zones = geopandas.GeoSeries([shapely.box(14.99, 59.99, 15.01, 60)], crs=4326).to_crs(crs)
    north = [-50, 50, -50, 90, -50, -50, -50, 950]
    rows = [("a", 100 * n, 15, 60 + metres / 111_412) for n, metres in enumerate(north)]
    assert len(stays(rows, zones)) == 3
    assert stays(rows, zones, margin="100m") == [(0, pytest.approx(615, abs=0.1), 7, False, True)]


@pytest.mark.parametrize("latitude", [-50, 0, 70])
def test_a_margin_is_in_metres_all_over_a_projected_map(latitude):
    import geopandas

    boxes = [shapely.box(10, north - 1, 11, north) for north in (-50, 0, 70)]
    zones = geopandas.GeoSeries(boxes, crs=4326).to_crs(3857)
    north = [-500, 980, -500, 1020, -500]
    rows = [("a", 100 * n, 10.5, latitude + metres / 111_200) for n, metres in enumerate(north)]
    assert [stay[2] for stay in stays(rows, zones, margin="1km")] == [3, 1]


@pytest.mark.parametrize("zones", [[None], [shapely.box(0, 0, 0, 0)]])
@pytest.mark.filterwarnings("ignore::ringfence.InputWarning")
def test_a_margin_on_a_projected_map_with_no_extent(zones):
    rows = [("a", 0, 9, 41), ("a", 60, 15, 41)]
    assert stays(rows, rf.Zones(zones, crs=3857), margin=5) == []


def test_short_stays_are_left_out():
    rows = [("a", 0, 9, 41), ("a", 60, 15, 41), ("a", 90, 9, 41)]
    assert stays(rows, min_stay=timedelta(seconds=40)) == [(10, 50, 0, True, True)]


def test_only_zeros_far_from_both_neighbours_are_failed_fixes(batches):
    zones = [shapely.box(-1, -1, 1, 1)]
    far = [("far", n, *((0, 0) if n % 9 != 4 else (30, 30))) for n in range(20)]
    near = [("near", n, *((0, 0) if n < 19 else (2, 0))) for n in range(20)]
    rows = sorted([*far, *near, ("alone", 3, 0, 0)], key=lambda row: row[1])
    with pytest.warns(rf.Note, match="Skipped 18 rows at 0, 0"):
        assert stays(rows, zones) == [(0, 18.5, 19, False, True), (3, 3, 1, False, False)]


@pytest.mark.parametrize("seed", range(3))
def test_each_run_of_zeros_is_judged_by_its_own_neighbours(seed, batches):
    chance = random.Random(seed)
    places = chance.choices([(0, 0), (2, 0), (30, 30)], [8, 1, 3], k=150)
    rows = [(chance.choice("abc"), time, *place) for time, place in enumerate(places)]

    def is_believed(track, time):
        others = [row for row in rows if row[0] == track and row[2]]
        before, after = [r for r in others if r[1] < time], [r for r in others if r[1] > time]
        return any(row[2] == 2 for row in before[-1:] + after[:1])

    believed = sum(is_believed(*row[:2]) for row in rows if not row[2])
    assert sum(stay[2] for stay in stays(rows, [shapely.box(-1, -1, 1, 1)])) == believed


def test_offsets_order_the_hour_that_comes_twice():
    rows = [("a", "2024-10-27T02:10:00+01:00", 15, 41), ("a", "2024-10-27T02:40:00+02:00", 9, 41)]
    enter = datetime(2024, 10, 27, 0, 45, tzinfo=UTC)
    assert stays(rows) == [(enter, enter + timedelta(minutes=20), 0, True, True)]
    with pytest.warns(rf.InputWarning, match="summer time"):
        stays([(id_, time[:19], *place) for id_, time, *place in rows[::-1]])
    with pytest.raises(rf.InputError, match="row 3 has a time with no offset"):
        stays([*rows, ("a", "2024-10-27T03:00:00", 9, 41)])


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pl.from_pandas, lambda frame: dd.from_pandas(frame, npartitions=3)]
)
def test_tables_keep_their_kind_and_time_zone(convert):
    times = pd.date_range("2024-03-31 01:00", periods=4, freq="h", tz="Europe/Paris")
    frame = convert(pd.DataFrame({"van": 7, "time": times, "lon": [9, 11, 13, 15], "lat": 41}))
    found = rf.visits(frame, SQUARE)
    assert type(found) is type(frame)
    (stay,) = pa.table(found.compute() if hasattr(found, "compute") else found).to_pylist()
    assert (stay["van"], stay["seconds"], stay["points"]) == (7, 7200, 2)
    assert stay["leave"].isoformat() == "2024-03-31T04:30:00+02:00"


@pytest.mark.parametrize("margin", [0, "30km"])
@pytest.mark.parametrize("middle", [20, 178])
def test_the_grid_of_edges_changes_no_stay(monkeypatch, middle, margin):
    """Among zones with shared borders, holes, doubled edges and parts that overlap."""
    chance = np.random.default_rng(middle)
    sites = shapely.points(chance.uniform(-4, 4, (30, 2)) + np.array([middle, 50]))
    discs, frame = shapely.buffer(sites, 0.8), shapely.box(middle - 5, 45, middle + 5, 55)
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(sites)))
    doubled = shapely.Polygon(discs[0].exterior, [discs[0].exterior])
    shapes = [*(cells & frame), frame - discs[1], shapely.MultiPolygon(discs[:20]), doubled]
    lon, lat = np.cumsum(chance.normal(0, 0.3, (2, 20, 150)), axis=2).reshape(2, -1)
    ids, times = np.divmod(np.arange(3000), 150)
    table = {"id": ids, "time": times, "lon": (lon + middle + 180) % 360 - 180, "lat": lat + 50}
    zones = rf.Zones(shapes, crs=4326)
    quick = rf.visits(table, zones, margin=margin)
    monkeypatch.setattr(ZoneStore, "index_edges", lambda *_: None)
    assert len(quick) > 200
    assert_matches(quick.to_pylist(), rf.visits(table, zones, margin=margin).to_pylist())
