import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely

import ringfence as rf

GEODESICS = pyproj.Geod(ellps="WGS84")


def test_a_prefix_names_the_columns_and_picks_the_coordinates(run, write):
    write("trips.csv", "from_lon,from_lat,to_lon,to_lat\n1,41,20,20\n")
    write("first.csv", run("tag trips.csv zones.geojson --prefix from_ --fields name").out)
    (row,) = run("tag first.csv zones.geojson --prefix to_ --max-distance 1 --fields name").rows
    assert list(row.items())[4:] == [
        *[("from_zone_index", "0"), ("from_name", "big")],
        *[("to_zone_index", ""), ("to_name", ""), ("to_zone_distance", "")],
    ]
    assert run("tag trips.csv zones.geojson --prefix via_").refused("several pairs")


@pytest.mark.parametrize(
    ("options", "inside", "outside"),
    [
        ({}, "ab", "cd"),
        ({"overlap": "all"}, "abb", "cd"),
        ({"max_distance": "1km"}, "abc", "d"),
        ({"where": "name=small"}, "b", "acd"),
    ],
)
@pytest.mark.filterwarnings("ignore:No usable")
def test_inside_and_outside_part_the_rows(run, options, inside, outside):
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    for keep, ids in ("inside", inside), ("outside", outside):
        assert run(f"tag points.csv zones.geojson --keep {keep} {flags}").column("id") == list(ids)
        tagged = rf.tag(pd.read_csv("points.csv"), "zones.geojson", keep=keep, **options)
        assert tagged["id"].tolist() == list(ids)
        assert tagged["zone_index"].isna().tolist() == [keep == "outside"] * len(ids)


def test_as_many_rows_repeated_as_left_out(write):
    points = {"lon": [20, 5], "lat": [20, 45]}
    tagged = rf.tag(points, "zones.geojson", keep="inside", overlap="all")
    assert tagged["lon"].to_pylist() == [5, 5]


@pytest.mark.parametrize("name", ["a.parquet", "a.gpkg", "a.xlsx", "a.geojson"])
def test_no_row_may_be_kept(run, write, name):
    write("far.csv", "lon,lat\n-20,-20\n")
    assert run(f"tag far.csv zones.geojson --keep inside -o {name}").status == 0


def test_where_leaves_zones_out_and_keeps_their_numbers(run, write):
    names = ["A", "B, the", "C"]
    write("z.geojson", [write.box(0, 40, 10, 50, name=n, size=i / 2) for i, n in enumerate(names)])

    def zones(*conditions):
        flags = [word for condition in conditions for word in ("--where", condition)]
        return run("tag points.csv z.geojson --overlap all", *flags)

    for conditions, expected in [
        (["name=c, A"], "02"),
        (["name=B, the", "NAME=C"], "12"),
        (["name=A,C", "size=1.0"], "2"),
    ]:
        rows = zones(*conditions).rows
        assert "".join(row["zone_index"] for row in rows if row["id"] == "a") == expected
    assert zones("name=D").refused("'D'", "'A', 'B, the', 'C'")
    assert zones("nme=A").refused("'name', 'size'")
    assert zones("A").refused("name=A,B")
    assert zones("name=A", "size=1").refused("no zone meets")
    tagged = rf.tag({"lon": [1], "lat": [41]}, "z.geojson", where={"size": [0.5, 1]})
    assert tagged["zone_index"].to_pylist() == [1]


def test_border_distance_is_to_the_own_zone_or_else_the_nearest():
    random = np.random.default_rng(1)
    shapes = shapely.buffer(
        shapely.points(random.uniform(0, 900, (80, 2))), random.uniform(5, 99, 80)
    )
    x, y = random.uniform(0, 1000, (2, 1500))
    tagged = rf.tag(pd.DataFrame({"x": x, "y": y}), shapes, overlap="all", border_distance=True)
    points, own = shapely.points(tagged[["x", "y"]]), tagged["zone_index"].fillna(-1).to_numpy(int)
    outlines = np.append(shapely.boundary(shapes), shapely.union_all(shapes))
    assert (own < 0).any() and len(own) > len(x)
    assert tagged["border_distance"].tolist() == pytest.approx(
        shapely.distance(points, outlines[own])
    )


@pytest.mark.parametrize(
    ("shape", "point", "nearest"),
    [
        (shapely.box(170, -40, 190, 40), (179.9, 0), (170, 0)),
        (shapely.box(170, -40, 180, 40) | shapely.box(-180, -40, -175, 40), (179.9, 0), (-175, 0)),
        (shapely.box(170, -40, 180, 40), (179.9, 0), (180, 0)),
        (shapely.box(170, -40, 180, 40) | shapely.box(-180, 9, -175, 40), (179.9, 0), (180, 0)),
        (shapely.box(-180, -90, 180, -70), (179.9, -89), (179.9, -70)),
        (shapely.box(5, -40, 10, 40), (11, 0), (10, 0)),
    ],
)
def test_a_cut_is_no_border(shape, point, nearest):
    zones = rf.Zones([shapely.segmentize(shape, 20)], crs="EPSG:4326")
    tagged = rf.tag({"lon": [point[0]], "lat": [point[1]]}, zones, border_distance=True)
    assert tagged["border_distance"][0].as_py() == pytest.approx(GEODESICS.inv(*point, *nearest)[2])


@pytest.mark.filterwarnings("ignore:Distances are in metres")
def test_border_distance_is_in_metres_and_empty_where_there_is_none(run, write):
    zones = rf.Zones([shapely.box(0, -1e6, 1e6, 1e6)], crs="EPSG:3857")
    tagged = rf.tag({"lon": [1], "lat": [0]}, zones, border_distance=True)
    assert tagged["border_distance"][0].as_py() == pytest.approx(GEODESICS.inv(0, 0, 1, 0)[2])
    assert run("tag points.csv zones.geojson --border-distance").column("border_distance")[3] == ""
    write("world.geojson", [write.box(-180, -90, 180, 90)])
    assert set(run("tag points.csv world.geojson --border-distance").column("border_distance")) == {
        ""
    }
