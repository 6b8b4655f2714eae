"""Compressed files, zips, Arrow's formats, and the folders of data sets."""

import bz2
import datetime
import gzip
import io
import json
import shutil
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from ringfence.cells.row_sizes import MOST_BATCH_BYTES, row_bytes
from ringfence.coordinates.resolve import ReadOptions
from ringfence.errors import InputError
from ringfence.formats.dataset import open_points

TEXT = b"lon,lat\n1,2\n3,4\n"
TABLE = pa.table({"lon": [1.0, 3.0], "lat": [2, 4]})


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def zipped(method=zipfile.ZIP_DEFLATED, **members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def parquet(table, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **options)
    return sink.getvalue().to_pybytes()


def arrow(table, new=pa.ipc.new_file, compression=None):
    sink = pa.BufferOutputStream()
    with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


FILES = {
    "p.csv.gz": gzip.compress(TEXT),
    "p.csv.bz2": bz2.compress(TEXT[:9]) + bz2.compress(TEXT[9:]),
    "p.csv.zst": zstd(TEXT[:9]) + zstd(TEXT[9:]),
    "p.parquet.zst": zstd(parquet(TABLE)),
    "p.zip": zipped(**{"d/p.csv": TEXT, "__MACOSX/d/._p.csv": "", "a.txt": "", "meta.json": ""}),
    "text.zip": zipped(**{"occurrence.txt": TEXT, "README.txt": "Hello"}),
    "parquet.zip": zipped(**{"p.parquet": parquet(TABLE)}),
    "p.feather": arrow(TABLE, compression="lz4"),
    "p.arrows": arrow(TABLE, pa.ipc.new_stream),
}


@pytest.mark.parametrize("name", FILES)
def test_by_name_and_on_standard_input(read, monkeypatch, name):
    assert read(FILES[name], name).points == [(1, 2), (3, 4)]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(FILES[name]))))
    with open_points(["-"], ReadOptions(), root="-") as source:
        assert [x for piece in source.pieces(9, None) for x in piece.load().x] == [1, 3]


@pytest.mark.parametrize("name", FILES)
def test_cut_off(read, name):
    with pytest.raises(InputError, match="cut off or damaged"):
        read(FILES[name][:-12], name)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT, "not the .parquet file"),
        (b"", "empty"),
        (b"PARE....PARE", "encrypted"),
        (b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
        (zipped(zipfile.ZIP_BZIP2, **{"p.csv": TEXT}), "Unzip it first"),
    ],
)
def test_a_sound_file_is_not_called_damaged(read, content, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read(content, "p.parquet")
    assert "damaged (" not in str(caught.value)


def test_a_closed_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(InputError, match="standard input: it is closed"):
        open_points(["-"], ReadOptions(), root="-").__enter__()


def test_json_on_standard_input(monkeypatch):
    point = {"type": "Point", "coordinates": [1, 2]}
    features = [{"type": "Feature", "properties": {}, "geometry": point}]
    data = json.dumps({"type": "FeatureCollection", "features": features}).encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
    with open_points(["-"], ReadOptions(), root="-") as source:
        assert next(source.pieces(9, None)).load().y.tolist() == [2]


def test_a_zip_of_several_tables_needs_a_choice(read):
    data = zipped(**{"stops.txt": TEXT, "routes.txt": "id\n"})
    with pytest.raises(InputError, match=r"points_layer= from 'stops.txt', 'routes.txt'"):
        read(data, "feed.zip")
    assert len(read(data, "feed.zip", points_layer="stops").points) == 2


LONG_ROWS = (b"1,2," + b"a" * 1019 + b"\n") * 2**12  # 4 MiB.


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("p.zst", lambda: zstd(b"x,y,n\n") + zstd(LONG_ROWS) * 2000),
        ("p.bz2", lambda: bz2.compress(b"x,y,n\n") + bz2.compress(LONG_ROWS) * 2000),
        ("p.zip", lambda: zipped(**{"p.csv": b"x,y,n\n" + LONG_ROWS * 9})),
        ("p.xlsx", lambda: zipped(**{"[Content_Types].xml": LONG_ROWS * 9})),
    ],
)
def test_what_unpacks_to_too_much_is_refused_early(tmp_path, name, make):
    (path := tmp_path / name).write_bytes(make())
    with (
        pytest.raises(InputError, match="200 times its size"),
        open_points([str(path)], ReadOptions(), root=str(path)) as source,
    ):
        for count, _ in enumerate(source.pieces(2**17, None)):
            assert count < 24


@pytest.mark.parametrize("name", ["duck_pt_NONE.parquet", "duck_pt_V2.parquet"])
def test_parquets_own_geometry_type(read, faults, name):
    found = read(faults / name)
    point = shapely.from_wkb(found.table["geom"][0].as_py())
    assert (found.points, found.layout.crs) == ([(point.x, point.y)], "EPSG:4326")


@pytest.mark.parametrize("save", [parquet, arrow])
@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("wkb", pa.array([shapely.Point(1, 2).wkb, None])),
        ("wkt", pa.array(["POINT (1 2)", None])),
        ("point", pa.array([{"x": 1.0, "y": 2.0}, None])),
        ("point", pa.array([[1.0, 2.0], [float("nan")] * 2], pa.list_(pa.float64(), 2))),
    ],
)
def test_geoarrow(read, save, kind, cells):
    marks = {"name": f"geoarrow.{kind}", "metadata": '{"crs": "EPSG:3857"}'}
    field = pa.field("g", cells.type, metadata={f"ARROW:extension:{k}": marks[k] for k in marks})
    found = read(save(pa.table([cells], schema=pa.schema([field]))), "points")
    assert (found.points, str(found.layout.crs)) == ([(1, 2), None], "EPSG:3857")


def test_int96_times_keep_their_year_and_their_nanoseconds(read, faults):
    assert read(faults / "spark_ts").table["valid_to"][0].as_py() == datetime.datetime(9999, 12, 31)
    old = TABLE.append_column("t", [[[datetime.datetime(1500, 1, 2)], None]])
    fine = TABLE.append_column("t", pa.array([1, 10**18 + 1], pa.timestamp("ns")))
    for table in (old, fine):
        found = read(parquet(table, use_deprecated_int96_timestamps=True), "p.parquet")
        assert found.table["t"].equals(table["t"])


@pytest.mark.parametrize("save", [parquet, arrow])
@pytest.mark.parametrize("coded", [False, True])
def test_text_that_turns_large_late_comes_in_small_batches(read, save, coded):
    text = pa.DictionaryArray.from_arrays([0] * 5000 + [1] * 6000, ["", "a" * 15_000])
    table = pa.table({"x": [1] * 11_000, "y": [2] * 11_000})
    table = table.append_column("t", text if coded else text.cast(pa.string()))
    found = read(save(table), "points", rows=2**17)
    assert found.table["t"].cast(pa.string()).equals(table["t"].cast(pa.string()))
    assert max(row_bytes(batch).sum() for batch in found.batches) < 2.1 * MOST_BATCH_BYTES


@pytest.mark.parametrize("encoding", ["dictionary", "DELTA_BYTE_ARRAY"])
@pytest.mark.parametrize("first", ["", None])
def test_only_text_that_is_sure_to_be_short_is_decoded_in_large_steps(read, encoding, first):
    codes = [0] * 40_000 + [1] * 34_000 + [2] * 6000
    text = pa.array([first, "b", "a" * 15_000]).take(codes)
    table, file = pa.table({"x": codes, "y": codes, "t": text}), io.BytesIO()
    coded = encoding == "dictionary"
    how = {} if coded else {"use_dictionary": False, "column_encoding": {"t": encoding}}
    pq.write_table(table[:40_000].set_column(2, "t", pa.array(["c"] * 40_000)), file, **how)
    short = read(file.getvalue(), "points", rows=2**17)
    assert (short.table["t"].num_chunks == 1) == coded
    pq.write_table(table, file := io.BytesIO(), row_group_size=40_000, **how)
    found = read(file.getvalue(), "points", rows=2**17)
    assert found.table.equals(table)
    assert max(b.get_total_buffer_size() for b in found.batches) < 4 * MOST_BATCH_BYTES


def test_the_null_partition(read, faults):
    assert read(faults / "hive").table["k"].to_pylist() == [None, "a"]


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("pattern", ["t", ".", "t/data", "t/data/*.parquet", "**/*.parquet"])
def test_a_table_with_a_log_is_refused(read, tmp_path, log, pattern):
    for name in (log, "data/part.parquet"):
        (tmp_path / "t" / name).parent.mkdir(parents=True)
        (tmp_path / "t" / name).write_bytes(parquet(TABLE))
    with pytest.raises(InputError, match=r"(Delta|Iceberg) table.*data frame"):
        read(tmp_path / pattern)
    shutil.rmtree((tmp_path / "t" / log).parent)
    assert len(read(tmp_path / pattern).points) == 2
