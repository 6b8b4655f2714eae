"""Files past a limit are refused by a process that has too little memory and time to load them."""

import gzip
import io
import json
import struct
import subprocess
import sys
import zipfile

import geopandas
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

import ringfence as rf
from ringfence.core import outlines
from ringfence.formats import input_file
from ringfence.formats.json import documents

SCRIPT = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from ringfence.cli.process import skip_unused_imports
skip_unused_imports()
import ringfence as rf
for path in sys.argv[1:]:
    try:
        rf.read_zones(path)
    except rf.InputError as error:
        print(error)
"""


def boxes(count):
    return geopandas.GeoDataFrame(geometry=[shapely.box(0, 0, 1, 1)] * count, crs=4326)


def deep_json(path):
    path.write_text('{"features": ' + "[" * 5_000_000)


def long_json(path):
    with path.open("wb") as file:
        file.truncate(documents.MAX_JSON_BYTES + 1)


def one_arc_over_and_over(path):
    land = {"type": "Polygon", "arcs": [[0] * 100_000]}
    path.write_text(
        json.dumps({"type": "Topology", "arcs": [[[0, 0]] * 50_000], "objects": {"": land}})
    )


def too_many_rows(path):
    column = {"primary_column": "g", "columns": {"g": {"encoding": "WKB"}}}
    table = pa.table({"g": pa.nulls(outlines.MAX_ZONES + 1, pa.binary())})
    pq.write_table(table.replace_schema_metadata({"geo": json.dumps(column)}), path)


def packed_spaces(path):
    path.write_bytes(gzip.compress(b" " * 2**24) * 16)


def one_nested_row(path):
    path.write_bytes(gzip.compress(b'[{"lon":1,"lat":1,"a":[') + gzip.compress(b"[]," * 10**6) * 40)


def many_empty_lists(path):
    path.write_bytes(gzip.compress(b"[" + b"[]," * 11 * 10**6 + b"[]]"))


def packed_rows(path):
    row = b'"POLYGON ((0 0, 4 0, 0 4, 0 0))",' + b"a" * 990 + b"\n"
    path.write_bytes(gzip.compress(b"wkt,name\n") + gzip.compress(row * 2**12) * 170)


def packed_twice(path):
    """Each packing alone is within the limit."""
    text = (np.random.default_rng(0).bytes(2**7).hex().encode() + b" " * 2**14) * 2**12
    with zipfile.ZipFile(inner := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.geojson", text)
    path.write_bytes(gzip.compress(inner.getvalue()))


def one_long_cell_over_and_over(path):
    cells = pa.DictionaryArray.from_arrays([0] * 10**5, ["a" * 10**5])
    pq.write_table(pa.table({"wkt": cells}), path, store_schema=False)


def zipped_spaces(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.geojson", b" " * 2**26)


def too_many_circles(path):
    count = outlines.MAX_VERTICES // 256
    pq.write_table(pa.table(dict.fromkeys(["lon", "lat", "radius"], pa.repeat(1, count))), path)


def huge_shapefile(path):
    boxes(1).to_file(path)
    with path.open("r+b") as file:
        file.truncate(18 * outlines.MAX_VERTICES)
        file.seek(24)
        file.write(struct.pack(">i", 9 * outlines.MAX_VERTICES))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and sparse files")
def test_refusals_need_little_memory_and_time(tmp_path):
    cases = [
        ("deep.json", deep_json, "limit of 100 levels"),
        ("long.json", long_json, "limit of 4,294,967,296 bytes"),
        ("arcs.json", one_arc_over_and_over, "more vertices than the limit of 100,000,000"),
        ("rows.parquet", too_many_rows, "more zones than the limit of 20,000,000"),
        ("a.geojson.gz", packed_spaces, "unpacks to more than the limit"),
        ("row.json.gz", one_nested_row, "limit of 200 times its size"),
        ("lists.json.gz", many_empty_lists, "limit of 200 times its size"),
        ("rows.csv.gz", packed_rows, "limit of 200 times its size"),
        ("a.zip.gz", packed_twice, "limit of 200 times its size"),
        ("cells.parquet", one_long_cell_over_and_over, "limit of 200 times its size"),
        ("a.zip", zipped_spaces, "unpacks to more than the limit"),
        ("circles.parquet", too_many_circles, "more vertices than the limit"),
        ("huge.shp", huge_shapefile, "more vertices than the limit of 100,000,000"),
    ]
    for name, make, _ in cases:
        make(tmp_path / name)
    paths = [tmp_path / name for name, _, _ in cases]
    result = subprocess.run([sys.executable, "-c", SCRIPT, *paths], capture_output=True, text=True)
    assert result.stderr == ""
    for line, (name, _, cause) in zip(result.stdout.splitlines(), cases, strict=True):
        assert name in line
        assert cause in line


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.shp", "a.kml"])
@pytest.mark.parametrize(("limit", "enough"), [("MAX_ZONES", 10), ("MAX_VERTICES", 50)])
def test_the_limit_itself_is_allowed(tmp_path, monkeypatch, name, limit, enough):
    boxes(10).to_file(tmp_path / name)
    monkeypatch.setattr(outlines, limit, enough)
    assert len(rf.read_zones(tmp_path / name)) == 10
    monkeypatch.setattr(outlines, limit, enough - 1)
    with pytest.raises(rf.InputError, match=f"limit of {enough - 1}"):
        rf.read_zones(tmp_path / name)


@pytest.mark.parametrize("chunk", [1, 2, 3, 1000])
def test_only_brackets_outside_strings_are_nesting(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(documents, "_CHUNK", chunk)
    path, text = tmp_path / "a.json", json.dumps('\\"[[{\\\\' * 40)
    path.write_text("[" * 100 + text + "]" * 100)
    assert len(documents.read_json(path, dict)) == 1
    path.write_text(f"[{text}," + "[" * 100 + "]" * 101)
    with pytest.raises(rf.InputError, match="limit of 100 levels"):
        documents.read_json(path, dict)


def test_a_zip_is_weighed_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "MAX_SCRATCH_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.geojson", " " * 1001)
    with pytest.raises(rf.InputError, match="limit of 1,000 bytes"):
        rf.read_zones(tmp_path / "a.zip")
