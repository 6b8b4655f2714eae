"""Points and zones come in the same formats, under the same packings."""

import bz2
import gzip
import io
import sys
import zipfile

import geopandas
import pyarrow as pa
import pytest
import shapely

import ringfence as rf
from ringfence.formats import input_file, registry
from tests.formats.layer_samples import read_points, save

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")

BOXES = [shapely.box(0, 0, 1, 1), shapely.box(2, 0, 3, 1)]
POINTS = [[0.5, 0.5], [2.5, 0.5]]
PACKERS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def written(path, shapes):
    table = pa.table({"name": ["a", "b"], "wkt": shapely.to_wkt(shapes)})
    if path.suffix == ".arrows":
        with pa.ipc.new_stream(path, table.schema) as stream:
            stream.write(table)
    elif path.suffix == ".csv":
        table.to_pandas().to_csv(path, index=False)
    else:
        options = {".fgb": {"SPATIAL_INDEX": "NO"}, ".kml": {"driver": "LIBKML"}}.get(
            path.suffix, {}
        )
        save(path, shapes, {"name": ["a", "b"]}, **options)
    return path


@pytest.mark.parametrize("wrapping", [*PACKERS, ".zip", "stdin", "no name", "folder", "glob"])
@pytest.mark.parametrize(
    "suffix", [".csv", ".parquet", ".arrows", ".geojson", ".gpkg", ".fgb", ".kml", ".gml"]
)
def test_every_format_in_every_wrapping(tmp_path, monkeypatch, suffix, wrapping):
    def wrapped(name, shapes):
        (folder := tmp_path / name).mkdir()
        data = (path := written(folder / f"a{suffix}", shapes)).read_bytes()
        other = folder / f"{path.name}{wrapping}"
        if wrapping in PACKERS:
            other.write_bytes(PACKERS[wrapping](data))
        elif wrapping == ".zip":
            with zipfile.ZipFile(other, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.write(path, f"inner/{path.name}")
        elif wrapping == "stdin":
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
        others = {"stdin": "-", "folder": folder, "glob": folder / f"*{suffix}"}
        return (
            path.rename(folder / "data") if wrapping == "no name" else others.get(wrapping, other)
        )

    assert rf.read_zones(wrapped("zones", BOXES)).lookup(POINTS).tolist() == [0, 1]
    assert read_points(wrapped("points", shapely.points(POINTS)))[1] == POINTS


def test_the_parts_of_a_folder_are_one_map(tmp_path):
    for year, box in enumerate(BOXES):
        (tmp_path / f"year={year}").mkdir()
        save(tmp_path / f"year={year}" / "a.parquet", [box], {"n": [year]})
    zones = rf.read_zones(tmp_path)
    assert zones.lookup(POINTS).tolist() == [0, 1]
    assert zones.attributes.to_pydict() == {"n": [0, 1], "year": ["0", "1"]}
    geopandas.GeoDataFrame({"n": [2]}, geometry=BOXES[:1], crs=3857).to_parquet(
        tmp_path / "year=1" / "b.parquet"
    )
    with pytest.raises(rf.InputError, match="CRS"):
        rf.read_zones(tmp_path)


def test_only_streamed_gzip_may_unpack_without_our_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "ALWAYS_UNPACKED_BYTES", 2**19)
    path = tmp_path / "a.csv.gz"
    path.write_bytes(gzip.compress(b"x,y,radius\n" + (b"1,2,3" + b" " * 2000 + b"\n") * 2000))
    assert len(read_points(path)[1]) == 2000
    with pytest.raises(rf.InputError, match="200 times its size"):
        rf.read_zones(path)


def test_zones_that_pack_a_hundred_times_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "ALWAYS_UNPACKED_BYTES", 2**16)
    rows = "".join(f'{n},"{BOXES[0].wkt}",{"a" * 600}\n' for n in range(5000))
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(f"n,wkt,note\n{rows}".encode()))
    assert len(rows) > 100 * path.stat().st_size
    assert len(rf.read_zones(path)) == 5000


def test_the_table_names_each_suffix_once_and_only_code_that_exists():
    suffixes = [suffix for each in registry.FORMATS for suffix in each.suffixes]
    assert len(suffixes) == len(set(suffixes))
    for each in registry.FORMATS:
        for reference in filter(None, (each.rows, each.layers, each.writer)):
            assert callable(registry.load(reference))


def test_a_header_is_not_taken_for_a_formats_magic(tmp_path):
    (path := tmp_path / "a.csv").write_text("PARENT_ID,x,y\n7,1,2\n")
    assert read_points(path)[1] == [[1, 2]]


def test_a_table_of_zones_has_no_layers_and_no_field_for_a_closing_delimiter(tmp_path):
    (path := tmp_path / "a.csv").write_text(f'name,wkt,\na,"{BOXES[0].wkt}",\n')
    assert rf.read_zones(path).attributes.to_pydict() == {"name": ["a"]}
    with pytest.raises(rf.InputError, match="has no layers: leave out layer="):
        rf.read_zones(path, layer="parks")
