"""Polygons and lines as the rows of `tag`, `count` and `hull`."""

import warnings
from decimal import Decimal

import geopandas
import numpy as np
import pyarrow as pa
import pytest
import shapely
from shapely import box

import ringfence as rf
from ringfence.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")

ZONES = [box(1000, 1000, 1010, 1010), box(1010, 1000, 1020, 1010)]
SHAPES = [
    box(1001, 1001, 1002, 1002),
    box(1009, 1001, 1013, 1002),
    shapely.LineString([(1004, 1005), (1012, 1005)]),
    box(1020, 1000, 1021, 1001),  # It only touches.
    None,
    shapely.Point(1010, 1005),
    box(1019, 1001, 1023, 1002),
]
VALUES = [4, 8, 16, 32, 64, 128, 256]


def rows_of(shapes, **columns):
    return pa.table({"row": range(len(shapes)), "wkt": shapely.to_wkt(shapes), **columns})


def shares(result):
    columns = (result[name].to_pylist() for name in ("row", "zone_index", "zone_share"))
    return [pair for pair in zip(*columns, strict=True) if pair[1:] != (None, None)]


def test_a_row_takes_the_zone_that_holds_most_of_it():
    found = rf.tag(rows_of(SHAPES), ZONES)
    assert found["wkt"] == rows_of(SHAPES)["wkt"]
    assert shares(found) == [(0, 0, 1), (1, 1, 0.75), (2, 0, 0.75), (5, 0, 1), (6, 1, 0.25)]
    assert rf.count(rows_of(SHAPES), ZONES)["count"].to_pylist() == [3, 2]
    assert rf.tag(rows_of(SHAPES), ZONES, keep="outside")["row"].to_pylist() == [3, 4]


def test_all_gives_each_zone_that_holds_some_of_a_row():
    found = rf.tag(rows_of(SHAPES), ZONES, overlap="all")
    assert found["row"].to_pylist() == [0, 1, 1, 2, 2, 3, 4, 5, 5, 6]
    assert found["zone_share"].to_pylist() == [1, 0.25, 0.75, 0.75, 0.25, None, None, 1, 1, 0.25]
    assert rf.count(rows_of(SHAPES), ZONES, overlap="all")["count"].to_pylist() == [4, 4]


def test_the_rule_chooses_among_equal_shares():
    nested, row = [box(900, 900, 1100, 1100), *ZONES], rows_of(SHAPES[:2])
    assert shares(rf.tag(row, nested)) == [(0, 0, 1), (1, 0, 1)]
    assert shares(rf.tag(row, nested, overlap="smallest")) == [(0, 1, 1), (1, 0, 1)]
    with pytest.raises(rf.InputError, match="row 2 is in zones 0 and 1"):
        rf.tag(row, ZONES, overlap="error")
    stores = pa.table({"x": [1000, 1011], "y": [1000, 1000]})
    found = rf.tag(row, stores, radius=50, points_crs="none")
    assert shares(found) == [(0, 0, 1), (1, 1, 1)]


def test_only_a_row_that_is_wholly_in_several_zones_gets_a_note():
    with pytest.warns(rf.Note, match="1 row lay in several zones and took the one that holds most"):
        rf.count(rows_of(SHAPES[:1]), [*ZONES, ZONES[0]])
    with warnings.catch_warnings(action="error"):
        rf.count(rows_of(SHAPES[:4]), ZONES)


@pytest.mark.parametrize("kind", [int, float, str, lambda value: Decimal(value) + Decimal("0.00")])
def test_apportion(kind):
    rows = rows_of(SHAPES, v=list(map(kind, VALUES)))
    found = rf.count(rows, ZONES, apportion=True, sum="v", mean="v", max="v").to_pydict()
    assert found["count"] == [3, 1.25]
    assert found["v_sum"] == [4 + 2 + 12 + 128, 6 + 4 + 64]
    assert found["v_mean"] == [146 / 3, 74 / 1.25]
    assert found["v_max"] == [128, 256]


@pytest.mark.parametrize(
    ("wkt", "expected"),
    [
        ("LINESTRING (10 1, 10 5)", [0.5, 0.5]),
        ("LINESTRING (6 1, 10 1, 10 5)", [0.75, 0.25]),
        ("LINESTRING (10 8, 10 12)", [0.25, 0.25]),
        ("LINESTRING (8 0, 16 0)", [0.25, 0.75]),
        ("MULTIPOINT (10 1, 6 1)", [0.75, 0.25]),
    ],
)
@pytest.mark.parametrize("crs", [None, 4326])
def test_what_lies_on_a_border_is_apportioned_once(wkt, expected, crs):
    zones = rf.Zones([box(0, 0, 10, 10), box(10, 0, 20, 10)], crs=crs)
    rows = {"wkt": ["POLYGON ((1 1, 2 1, 2 2, 1 1))", wkt]}
    found = rf.count(rows, zones, apportion=True, points_crs=crs or "none")["count"].to_numpy()
    assert found - [1, 0] == pytest.approx(expected, abs=0.002 if crs else 0)
    assert found.sum() == pytest.approx(1 + sum(expected), abs=1e-9 if sum(expected) == 1 else 1e-3)


def test_a_line_inside_two_zones_counts_in_both():
    found = rf.count(rows_of(SHAPES[2:3]), [*ZONES, ZONES[0]], apportion=True)
    assert found["count"].to_pylist() == [0.75, 0.25, 0.75]


def test_apportion_per_value_measures_the_union():
    zones = pa.table({"k": [1, 1], "wkt": [ZONES[0].wkt, box(1005, 1000, 1011, 1010).wkt]})
    found = rf.count(rows_of(SHAPES[1:2]), zones, per="k", apportion=True)
    assert found.to_pydict() == {"k": [1], "count": [0.5]}


@pytest.mark.parametrize("seed", range(3))
def test_a_tiling_keeps_the_total_in_any_batches(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    sites = shapely.multipoints(rng.uniform(1000, 1100, (12, 2)))
    tiles = shapely.get_parts(shapely.voronoi_polygons(sites, extend_to=box(900, 900, 1200, 1200)))
    plots = shapely.buffer(shapely.points(rng.uniform(1000, 1100, (50, 2))), 8, quad_segs=2)
    rows = pa.table({"geometry": shapely.to_wkb(plots), "v": rng.integers(0, 100, 50)})
    found = rf.count(rows, list(tiles), apportion=True, sum="v")
    exact = shapely.area(shapely.intersection(plots[:, None], tiles)) / shapely.area(plots)[:, None]
    assert found["v_sum"].to_numpy() == pytest.approx(rows["v"].to_numpy() @ exact)
    assert sum(found["count"].to_pylist()) == pytest.approx(50)
    monkeypatch.setattr("ringfence.jobs.stream.BATCH_ROWS", 7)
    assert rf.count(rows, list(tiles), apportion=True, sum="v") == found


def test_rows_move_to_the_zones_and_keep_their_geometry(tmp_path):
    zones = geopandas.GeoSeries([box(-74, 40, -73, 41), box(-73, 40, -72, 41)], crs=4326)
    rows = geopandas.GeoDataFrame(geometry=[box(-73.01, 40.5, -72.97, 40.51)], crs=4326)
    rows = rows.to_crs(32618)
    rows.to_file(tmp_path / "rows.gpkg")
    zones.to_file(tmp_path / "zones.gpkg")
    paths = [str(tmp_path / name) for name in ("rows.gpkg", "zones.gpkg", "out.gpkg", "out.png")]
    assert main(["tag", *paths[:2], "-o", paths[2], "--plot", paths[3]]) == 0
    for found in rf.tag(rows, zones), geopandas.read_file(paths[2]):
        assert (found.crs, found.geometry[0]) == (rows.crs, rows.geometry[0])
        assert (found.zone_index[0], found.zone_share[0]) == (1, pytest.approx(0.75, abs=1e-4))


def test_text_shapes_become_a_map():
    rows = pa.table({"wkt": ["SRID=4326;LINESTRING (1 1, 2 2)"]})
    found = rf.tag(rows, rf.Zones([box(0, 0, 3, 3)], crs=4326), to_crs=4326)
    assert shapely.from_wkb(found["geometry"][0].as_py()).wkt == "LINESTRING (1 1, 2 2)"


def test_a_row_across_the_antimeridian():
    rows = {"wkt": [None, "SRID=4326;POLYGON ((179 0, -177 0, -177 1, 179 1, 179 0))"]}
    zones = rf.Zones([box(170, -5, 180, 5), box(-180, -5, -170, 5)], crs=4326)
    with pytest.raises(rf.InputError, match=r"^row 2 has an edge.*antimeridian"):
        rf.tag(rows, zones)
    found = rf.tag(rows, zones, overlap="all", antimeridian="short")["zone_share"][1:].to_pylist()
    assert found == pytest.approx([0.25, 0.75])


@pytest.mark.parametrize("bad", ["2 95", "2 NaN", "inf 2"])
def test_a_row_with_a_bad_vertex_is_unusable(bad):
    rows = {"wkt": [f"SRID=4326;LINESTRING (1 1, {end})" for end in ("2 2", bad)]}
    with pytest.warns(rf.InputWarning, match="No usable coordinates in 1 row|beyond"):
        assert rf.tag(rows, [box(0, 0, 3, 3)])["zone_index"].to_pylist() == [0, None]


def test_shapes_after_many_points_count_but_cannot_be_tagged():
    rows = rows_of([shapely.Point(1001, 1001)] * 12_000 + [SHAPES[1]])
    assert rf.count(rows, ZONES)["count"].to_pylist() == [12_000, 1]
    with pytest.raises(rf.InputError, match=r"row 12001 is not one point.*zone_share"):
        rf.tag(rows, ZONES)


@pytest.mark.parametrize("option", [{"max_distance": 0}, {"nearest": 1}, {"border_distance": True}])
def test_distances_need_points(option):
    with pytest.raises(rf.InputError, match=f"{next(iter(option))}.* measures from points"):
        rf.tag(rows_of(SHAPES), ZONES, **option)


def test_hull_encloses_the_vertices():
    found = rf.hull(rows_of(SHAPES, k=list("aaabbbb")), by="k").to_pylist()
    assert [row["points"] for row in found] == [10, 9]
    for row, shapes in zip(found, (SHAPES[:3], SHAPES[3:]), strict=True):
        assert shapely.from_wkb(row["geometry"]).equals(shapely.union_all(shapes).convex_hull)


def test_a_vertex_at_zero_is_no_failed_fix():
    rows = {"wkt": ["SRID=4326;LINESTRING (0 0, 40 40, 40 41)", "SRID=4326;POINT (41 41)"]}
    assert rf.hull(rows)["points"].to_pylist() == [4]
