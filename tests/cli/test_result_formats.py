from pathlib import Path

import pytest

from ringfence.files import atomic
from tests.file_formats import read_layer


def names(pattern, folder="."):
    return sorted(path.name for path in Path(folder).glob(pattern))


FGB = pytest.param("a.fgb", marks=pytest.mark.xfail(reason="GDAL misreads a missing geometry"))


@pytest.mark.parametrize("name", ["a.shp", FGB, "a.kml", "a.jsonl", "a.arrow", "a.xlsx"])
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
