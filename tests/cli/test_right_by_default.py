"""Ordinary runs that could give a wrong answer, or destroy data, without a word."""

import os
import subprocess
import sys
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import ringfence as rf


def test_ranges_that_overlap_each_count_their_own_birds(run, examples):
    birds = examples / "bird_migration.csv"
    ranges = run("hull", birds, "--by", "species", "-o", "ranges.geojson")
    assert ranges.status == 0
    points = pd.read_csv(birds)
    where = np.array([zone.locate(points) for zone in rf.read_zones("ranges.geojson")])
    on_borders_only = where[:, where.max(axis=0) == 0].argmax(axis=0)
    expected = (where > 0).sum(axis=1) + np.bincount(on_borders_only, minlength=10)
    assert run("count", birds, "ranges.geojson").column("count") == list(map(str, expected))
    assert expected.min() > 300
    assert "0" in run("count --overlap first", birds, "ranges.geojson").column("count")


def test_a_bare_distance_on_x_and_y_that_could_be_degrees(run, write):
    write("xy.csv", "X,Y\n2.35,48.86\n-74.0005,40.705\n")
    write("depot.geojson", [write.box(-74, 40.7, -73.99, 40.71)])
    job = "tag xy.csv depot.geojson --max-distance"
    assert run(f"{job} 100").refused("100m", "--points-crs none")
    near = run(f"{job} 100m")
    assert near.column("zone_index") == ["", "0"]
    assert float(near.column("zone_distance")[1]) == pytest.approx(42.25, abs=0.01)
    assert "read as longitude and latitude" in near.err
    assert run(f"{job} 100 --points-crs none").column("zone_index") == ["0", "0"]
    assert run(f"{job} 100m --points-crs none").refused("has a unit")
    assert run(f"{job} 100parsecs").refused("--max-distance", "km")


def projected(name, crs, *bounds):
    frame = geopandas.GeoDataFrame(geometry=[shapely.box(*bounds)], crs=4326)
    frame.to_crs(crs).to_file(name)


def test_x_and_y_against_projected_zones(run, write):
    write("xy.csv", "X,Y\n0,0\n-93.5,41.5\n-999,-999\n-93.5,44.5\n")
    projected("utm.gpkg", 32615, -94, 41, -93, 42)
    assert run("tag xy.csv utm.gpkg").column("zone_index") == ["", "0", "", ""]
    assert run("count xy.csv utm.gpkg").column("count") == ["1"]
    assert run("tag xy.csv utm.gpkg --points-crs none").column("zone_index") == [""] * 4
    point = run("tag xy.csv utm.gpkg -o out.geojson")
    assert point.status == 0 and geopandas.read_file("out.geojson").crs == 4326

    projected("world.gpkg", 3857, -170, -80, 170, 80)
    assert run("tag xy.csv world.gpkg").refused("--points-crs")
    write("metres.csv", "x,y\n0,0\n434000,289000\n")
    assert run("tag metres.csv world.gpkg").column("zone_index") == ["0", "0"]


def test_metres_against_zones_in_degrees(run, write):
    write("grid.csv", "Easting,Northing\n434000,289000\n")
    assert run("tag grid.csv zones.geojson").refused("434000", "--points-crs")
    assert run("count grid.csv zones.geojson --points-crs none").column("count") == ["0", "0"]
    write("game.csv", "x,y\n500,500\n600,600\n1,41\n")
    assert run("tag game.csv zones.geojson").column("zone_index") == ["", "", "0"]


def test_the_library_says_what_the_summary_says():
    zones = rf.Zones([shapely.box(4e5, 45e5, 5e5, 46e5)], crs=32615)
    with pytest.warns(rf.Note) as caught:
        rf.tag({"x": [-93.5, None], "y": [41.5, 1]}, zones, max_distance=5)
    said = " ".join(str(warning.message) for warning in caught)
    for words in "read as longitude and latitude", "metres", "1 row, first in row 2":
        assert words in said
    assert {each.filename for each in caught if each.category is rf.Note} == {__file__}


def test_a_repeated_list_adds_up_and_any_other_option_is_refused(run, write):
    write("pairs.csv", "a,b,x,y\n1,1,0,0\n1,2,0,0\n2,1,0,0\n")
    assert len(run("hull pairs.csv --by a --by b").features) == 3
    row = run("tag points.csv zones.geojson --fields code --fields name").rows[0]
    assert list(row)[-2:] == ["code", "name"]
    assert run("hull pairs.csv --shape box --shape circle").refused("--shape is given twice")
    assert run("hull pairs.csv -o a.csv -o b.csv").refused("given twice")


@pytest.mark.parametrize(
    "line",
    [
        "tag points.csv zd -o zd/z.geojson",
        "count points.csv zd -o link.geojson",
        "tag pd zones.geojson -o pd/a.csv",
        "tag pd/*.csv zones.geojson -o pd/a.csv",
        "tag points.csv zd -o zd",
        "tag points.csv zones.shp -o dbf.csv",
        "hull points.csv -o both.csv --plot both.png",
    ],
)
@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
def test_no_output_replaces_a_file_of_the_run(run, write, line):
    write("zd/z.geojson", [write.box(0, 0, 9, 9)])
    write("pd/a.csv", "lon,lat\n1,1\n")
    geopandas.read_file("zones.geojson").to_file("zones.shp")
    os.link("zd/z.geojson", "link.geojson")
    Path("dbf.csv").symlink_to("zones.dbf")
    Path("both.png").symlink_to("both.csv")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert run(line).refused("overwrite")
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("tag points.csv zones.geojson >&-", 2, "standard output is closed"),
        ("tag points.csv zones.geojson -o out.csv >&- <&-", 0, "4 rows"),
        ("tag points.csv zones.geojson 2>&-", 0, ""),
        ("tag points.csv zones.geojson >> points.csv", 2, "goes to this input"),
        ("tag - zones.geojson -o points.csv < points.csv", 2, "overwrite"),
    ],
)
def test_closed_and_redirected_streams(write, line, status, words):
    before = Path("points.csv").read_bytes()
    done = subprocess.run(
        f"'{sys.executable}' -m ringfence {line}", shell=True, capture_output=True, text=True
    )
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr
    assert "rows" not in done.stdout
    assert Path("points.csv").read_bytes() == before


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory")
@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("tag --overlap smallest", 0),
        ("count --overlap all", 0),
        ("tag --overlap error", 2),
        ("tag --overlap all --fields= -o all.parquet", 0),
    ],
)
def test_memory_does_not_grow_with_overlap(write, run, line, status):
    """All 30 million pairs at once would take 480 MB, and several times that to sort."""
    write("nested.geojson", [write.box(-side, -side, side, side) for side in range(1000, 1500)])
    write("many.csv", "x,y\n" + "500,700\n" * 60_000)
    write("few.csv", "x,y\n500,700\n")
    assert run(f"{line} few.csv nested.geojson").status == status  # Compiling takes memory too.
    command = [sys.executable, "-c", PEAK, *line.split(), "many.csv", "nested.geojson"]
    last = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()[-1].split()
    assert int(last[0]) == status and int(last[2]) < 400_000


PEAK = """
import sys
from ringfence.cli import main
print(main(sys.argv[1:]), *[line.strip() for line in open("/proc/self/status") if "VmHWM" in line])
"""
