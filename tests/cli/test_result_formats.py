import os
from pathlib import Path

import geopandas
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ringfence.formats import atomic
from ringfence.jobs.stream import Run
from tests.file_formats import read_layer


def names(pattern, folder="."):
    return sorted(path.name for path in Path(folder).glob(pattern))


@pytest.mark.parametrize("name", ["a.shp", "a.fgb", "a.kml", "a.jsonl", "a.arrow", "a.xlsx"])
def test_tagged_points_can_be_tagged_again(run, name):
    assert run(f"tag points.csv zones.geojson -o {name}").status == 0
    again = run(f"tag {name} zones.geojson")
    assert again.column("id") == list("abcd")
    assert again.column("code") == again.column("zone_code") == ["001", "001", "", ""]


def test_no_sidecar_of_an_earlier_shapefile_survives(run, write):
    for name in "a.shp", "a.prj", "a.qix", "a.DBF", "a.shp.xml", "a.csv", "a.b.prj":
        write(name, "old")
    assert run("hull", write("plane.csv", "x,y\n0,0\n900,0\n0,900\n"), "-o", "a.shp").status == 0
    assert names("a.*") == ["a.b.prj", "a.cpg", "a.csv", "a.dbf", "a.shp", "a.shx"]
    assert read_layer(Path("a.shp"))[0]["area"] == 405000


def test_a_shapefile_that_cannot_be_put_in_place_leaves_the_old_one(run, monkeypatch):
    run("count points.csv zones.geojson -o a.shp")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    renames = atomic.renames
    monkeypatch.setattr(atomic, "renames", lambda d, t: [*renames(d, t)[:-1], (d, t / "no")])
    assert run("tag points.csv zones.geojson -o a.shp").refused("not written")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
def test_no_sidecar_replaces_an_input(run):
    Path("points.csv").rename("a.dbf")
    Path("points.csv").symlink_to("a.dbf")
    assert run("tag points.csv zones.geojson -o a.shp").refused("a.dbf, which is an input")


def test_parts_have_their_sidecars(run, write):
    write("in/1.csv", "lon,lat\n1,41\n")
    write("in/2.csv", "lon,lat\n2,42\n")
    Path("out.shp").mkdir()
    for _ in range(2):
        assert run("tag in zones.geojson -o out.shp").status == 0
    ends = ["cpg", "dbf", "prj", "shp", "shx"]
    assert names("*", "out.shp") == [f"part-0000{n}.{end}" for n in (0, 1) for end in ends]
    assert read_layer(Path("out.shp/part-00001.shp"))[0]["lon"] == "2"


def test_all_the_parts_get_one_schema(run, write):
    write("in/1.csv", "zip,fare,lon,lat\n10001,1,3,0\n")
    write("in/2.csv", "zip,fare,lon,lat\n00501,2.50,2,42\n")
    Path("out.parquet").mkdir()
    assert run("tag in zones.geojson -o out.parquet --to-crs EPSG:32631 --infer-types").status == 0
    first, second = map(geopandas.read_parquet, sorted(Path("out.parquet").iterdir()))
    assert (first["zip"][0], repr(first["fare"].item()), second["fare"][0]) == ("10001", "1.0", 2.5)
    assert (first.crs.to_epsg(), first.geometry[0].x) == (32631, pytest.approx(500000))


def test_what_cannot_be_written_is_refused_before_the_work(run, write, monkeypatch):
    monkeypatch.delattr(Run, "map")
    pq.write_table(pa.table({"lon": np.ones(2**20), "lat": np.ones(2**20)}), "many.parquet")
    assert run("tag many.parquet zones.geojson -o a.xlsx").refused("1,048,575 rows")
    plane = write("plane.csv", "x,y\n0,0\n900,0\n0,900\n")
    assert run(f"hull {plane} -o a.kml").refused("no CRS", "--points-crs")
