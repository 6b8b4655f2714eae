"""A disk that fills, at any byte, leaves the earlier file as it was."""

import contextlib
import io
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
import shapely

from ringfence.cli import main
from ringfence.formats.gdal.writer import is_whole, write_layer

resource = pytest.importorskip("resource")

TABLES = ["csv", "csv.gz", "tsv", "parquet", "arrow", "jsonl", "xlsx"]
MAPS = ["geojson", "kml", "gpkg", "fgb", "shp"]
ZONE = '{"type": "Polygon", "coordinates": [[[0, 0], [9, 0], [9, 9], [0, 0]]]}'


def test_the_earlier_file_is_kept(tmp_path):
    # The limit is the whole process's, so it would break pytest's own files.
    child = subprocess.run(
        [sys.executable, "-B", __file__], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert (child.returncode, child.stderr) == (0, "")


@pytest.mark.parametrize("suffix", [".shp", ".shx", ".prj"])
def test_a_part_of_a_shapefile_that_is_cut_short_is_seen(tmp_path, suffix):
    # A limit on each file's size stops the larger copy of the rows first. A full disk need not.
    path, driver = tmp_path / "o.shp", "ESRI Shapefile"
    table = pa.table({"g": [shapely.Point(1, 2).wkb]})
    options = {"driver": driver, "geometry_name": "g", "geometry_type": "Point"}
    write_layer(path, table.schema, [table], crs=4326, **options)
    whole = path.with_suffix(suffix).read_bytes()
    for size in range(len(whole)):
        path.with_suffix(suffix).write_bytes(whole[:size])
        assert not is_whole(path, driver, 1), size


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def run(arguments, limit=None):
    earlier = resource.getrlimit(resource.RLIMIT_FSIZE)
    if limit is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, earlier[1]))
    try:
        with contextlib.redirect_stderr(io.StringIO()) as said:
            return main(arguments), said.getvalue()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, earlier)


def fill_the_disk(name, arguments):
    status, said = run(arguments)
    assert status == 0, said
    before, size = files(), Path(name).stat().st_size
    # A workbook's size varies a little with the time in it.
    limits = {0, size // 2, size - (20 if name == "o.xlsx" else 1)}
    if name.endswith(("gpkg", "fgb", "shp")):
        limits |= {50, size - 100, *range(size - 4096, 0, -4096)}
    for limit in sorted(limits):
        status, said = run(arguments, limit)
        assert status == 2 and said.count("\n") == 1 and len(said) < 300, (name, limit, said)
        assert files() == before, (name, limit)


if __name__ == "__main__":
    Path("z.geojson").write_text(ZONE)
    Path("p.csv").write_text("lon,lat\n" + "".join(f"5,{n / 100}\n" for n in range(300)))
    job = ["tag", "p.csv", "z.geojson", "-o"]
    for suffix in TABLES + MAPS:
        fill_the_disk(f"o.{suffix}", [*job, f"o.{suffix}"])
    for suffix in ("png", "svg"):
        fill_the_disk(f"o.{suffix}", [*job, "o.csv.gz", "--plot", f"o.{suffix}"])
