"""Jobs that go by distance: points and lines as zones, the k nearest, and circles."""

import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
import shapely

import ringfence as rf
from ringfence.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")

STORES = pa.table({"name": ["A", "B"], "lon": [10, 10.05], "lat": [50.0, 50.0]})


def scene(kind, seed):
    """Zones and points on a small grid, so that ties are common, and all their distances."""
    rng = np.random.default_rng(seed)
    corners = rng.integers(1000, 1012, (9, 2)).astype(float)
    ends = corners + np.eye(2)[rng.integers(0, 2, 9)] * rng.integers(1, 5, (9, 1))
    shapes = {
        "points": shapely.points(corners),
        "lines": shapely.linestrings(np.stack([corners, ends], axis=1)),
        "boxes": shapely.box(*corners.T, *(ends + 1).T),
    }[kind]
    x, y = rng.integers(997, 1018, (2, 60)).astype(float)
    x[5] = np.nan
    distances = shapely.distance(shapely.points(x, y)[:, None], shapes)
    distances[5] = np.nan
    return (
        pa.table({"row": range(60), "x": pa.array(x, from_pandas=True), "y": y}),
        rf.Zones(list(shapes)),
        distances,
    )


def pairs_of(result):
    columns = (result[name].to_pylist() for name in ("row", "zone_index", "zone_distance"))
    return list(zip(*columns, strict=True))


def expected_pairs(distances, choose):
    return [
        pair
        for row, own in enumerate(distances)
        for pair in [(row, zone, own[zone]) for zone in choose(own)] or [(row, None, None)]
    ]


scenes = pytest.mark.parametrize(
    ("kind", "seed"), [(kind, seed) for kind in ("points", "lines", "boxes") for seed in range(3)]
)


@scenes
@pytest.mark.parametrize("limit", [0, 3, np.inf])
def test_every_zone_within_a_distance(kind, seed, limit):
    points, zones, distances = scene(kind, seed)
    options = {"max_distance": limit, "overlap": "all"}
    expected = expected_pairs(distances, lambda own: np.flatnonzero(own <= limit))
    assert pairs_of(rf.tag(points, zones, **options)) == expected
    inside = [pair for pair in expected if pair[1] is not None]
    assert pairs_of(rf.tag(points, zones, keep="inside", **options)) == inside
    near = distances <= limit
    assert rf.count(points, zones, **options)["count"].to_pylist() == near.sum(axis=0).tolist()
    sums = rf.count(points, zones, sum="row", **options)["row_sum"]
    assert sums.to_pylist() == (np.arange(60) @ near).tolist()


@scenes
@pytest.mark.parametrize(("k", "limit"), [(1, None), (3, None), (3, 2), (10**9, 5)])
def test_the_k_nearest(kind, seed, k, limit):
    points, zones, distances = scene(kind, seed)

    def choose(own):
        return [z for z in np.argsort(own, kind="stable")[:k] if own[z] <= (limit or np.inf)]

    found = rf.tag(points, zones, nearest=k, max_distance=limit)
    assert pairs_of(found) == expected_pairs(distances, choose)


def test_pairs_keep_their_order_across_pieces(monkeypatch):
    points, zones, _ = scene("boxes", 0)
    cases = [{"overlap": "all"}, {"overlap": "all", "max_distance": 3}, {"nearest": 4}]
    whole = [rf.tag(points, zones, **options) for options in cases]
    monkeypatch.setattr("ringfence.jobs.tag.MOST_PAIRS", 3)
    monkeypatch.setattr("ringfence.jobs.stream.BATCH_ROWS", 7)
    assert [rf.tag(points, zones, **options) for options in cases] == whole


def test_memory_does_not_grow_with_the_pairs():
    rng = np.random.default_rng(0)
    zones = rf.Zones(list(shapely.points(rng.uniform(1000, 2000, (500, 2)))))

    def peak(rows):
        points = dict(zip("xy", rng.uniform(1000, 2000, (2, rows)), strict=True))
        tracemalloc.start()
        counts = rf.count(points, zones, max_distance="inf", overlap="all", threads=1)["count"]
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert set(counts.to_pylist()) == {rows}
        return most

    peak(10)
    assert peak(6000) < 1.5 * peak(1500)


def test_a_circle_is_chosen_by_its_centre():
    points = {"lon": [10.05, 10.01], "lat": [50, 50]}

    def names(**options):
        return rf.tag(points, STORES, radius="5km", **options)["name"].to_pylist()

    assert names() == names(overlap="nearest") == ["B", "A"]
    assert names(overlap="first") == names(where="name=A") == ["A", "A"]
    assert rf.count(points, STORES, radius="5km")["count"].to_pylist() == [2, 2]
    assert rf.count(points, STORES, radius="5km", overlap="nearest")["count"].to_pylist() == [1, 1]


def test_a_road_is_found_beside_a_loop_and_written_as_a_line():
    wkt = ["LINESTRING(10 50,10.02 50)", "LINESTRING(10 50.01,10.001 50.01,10 50.011,10 50.01)"]
    roads, crash = pa.table({"wkt": wkt}), {"lon": [10.01], "lat": [50.0001]}
    found = rf.tag(crash, roads, max_distance="5km").to_pylist()[0]
    assert (found["zone_index"], found["zone_distance"]) == (0, pytest.approx(11.12, abs=0.01))
    written = rf.count(crash, roads, max_distance="30m", geometry=True)["geometry"].to_pylist()
    assert shapely.equals(shapely.from_wkb(written), shapely.from_wkt(wkt)).all()


@pytest.mark.parametrize(
    ("zones", "options", "message"),
    [
        (STORES, {}, "no polygons, only points.*max_distance.*radius"),
        (["LINESTRING(10 50,11 50)"], {}, "no polygons, only lines.*max_distance"),
        ([shapely.box(9, 49, 11, 51)], {"overlap": "nearest"}, "not circles.*max_distance"),
        (STORES, {"nearest": 2, "overlap": "all"}, "nearest.* and overlap.*Keep one"),
        (STORES, {"nearest": 0}, "1 or more"),
    ],
)
def test_refusals(zones, options, message):
    with pytest.raises(rf.InputError, match=message):
        rf.tag({"lon": [10.0], "lat": [50.0]}, zones, **options)


@pytest.mark.parametrize("job", ["tag", "count"])
@pytest.mark.parametrize("wkt", ["POINT (10 50)", "LINESTRING (10 50, 11 51)"])
def test_the_picture_has_the_zones(job, wkt, tmp_path):
    (tmp_path / "p.csv").write_text("lon,lat\n10.5,50.2\n")
    (tmp_path / "z.csv").write_text(f'name,wkt\na,"{wkt}"\n')
    points, zones, picture = (str(tmp_path / name) for name in ("p.csv", "z.csv", "a.svg"))
    assert main([job, points, zones, "--max-distance", "inf", "--plot", picture]) == 0
    drawn = (tmp_path / "a.svg").read_text()
    for_rows = 1 if job == "tag" else 0
    assert drawn.count('id="PathCollection') > for_rows and "near" in drawn


def test_the_caption_counts_points_and_not_pairs(tmp_path):
    (tmp_path / "p.csv").write_text("lon,lat\n10,50\n11,50\n")
    points, picture = str(tmp_path / "p.csv"), tmp_path / "a.svg"
    within = ["--max-distance", "inf", "--overlap", "all"]
    assert main(["count", points, points, *within, "--plot", str(picture)]) == 0
    assert "2 points near 2 zones" in picture.read_text()
