"""`tag` from Parquet to Parquet copies the input's column chunks where it can."""

import datetime
import decimal
import json
import os

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

import ringfence as rf
from ringfence.cli import main
from ringfence.formats.parquet import copy_writer, thrift
from ringfence.formats.parquet.chunks import ChunkWriter

ROWS = 500
ADDED = ["zone_index", "name", "tags"]
pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Small row groups are copied here, and batches do not line up with them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(copy_writer, "_LEAST_GROUP_ROWS", 50)
    monkeypatch.setattr(copy_writer, "_TASK_BYTES", 4000)
    monkeypatch.setattr("ringfence.jobs.stream.BATCH_ROWS", 77)
    boxes = shapely.to_wkt(shapely.box([0, 4], 40, [5, 8], 50))
    zones = {"name": ["west", None], "tags": [[{"a": 1, "b": "x"}], []], "wkt": boxes}
    pq.write_table(pa.table(zones), "zones.parquet")


def points(rows=ROWS):
    random, numbers = np.random.default_rng(0), range(rows)
    day = datetime.datetime(2024, 3, 1)
    table = {
        "id": np.arange(rows),
        "stops": [[{"n": n, "at": [0.5] * (n % 3)}] * (n % 4) if n % 5 else None for n in numbers],
        "lon": pa.array(random.uniform(0, 10, rows), mask=np.arange(rows) % 50 == 7),
        "text": [f"é{n}" if n % 3 else None for n in numbers],
        "kind": pa.array([f"k{n % 3}" for n in numbers]).dictionary_encode(),
        "price": [decimal.Decimal(n) / 100 for n in numbers],
        "time": pa.array([day + datetime.timedelta(n) for n in numbers], pa.timestamp("us")),
        "flag": [n % 2 == 0 for n in numbers],
        "lat": random.uniform(41, 49, rows),
    }
    return pa.table(table)


def tag(source="in.parquet", *options, out="out.parquet"):
    assert (
        main(["tag", str(source), "zones.parquet", "--zones-crs", "4326", "-o", out, *options]) == 0
    )


def chunks_of(path):
    """Each leaf column's bytes, a row group at a time."""
    metadata, data, found = pq.read_metadata(path), pa.OSFile(str(path)).read(), {}
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns) if group.num_rows else ()):
            start = chunk.dictionary_page_offset or chunk.data_page_offset
            pages = data[start : start + chunk.total_compressed_size]
            found.setdefault(chunk.path_in_schema, []).append(pages)
    return found


def is_copied(source="in.parquet"):
    return chunks_of(source).items() <= chunks_of("out.parquet").items()


def codecs(path="out.parquet"):
    group = pq.read_metadata(path).row_group(0)
    return {group.column(at).compression for at in range(group.num_columns)}


def assert_right(source="in.parquet", **options):
    """Each reader finds the input's columns as it does in the input, and the library's zones."""
    expected = rf.tag(source, "zones.parquet", zones_crs=4326, **options)
    added = expected.select(expected.column_names[expected.column_names.index("zone_index") :])
    readers = (
        lambda path: pq.read_table(path, page_checksum_verification=True),
        lambda path: pl.read_parquet(path).to_arrow(),
        lambda path: pa.table(duckdb.connect().read_parquet(path)),
    )
    for read in readers:
        given, result = read(source), read("out.parquet")
        assert result.column_names == given.column_names + added.column_names
        own = result.select(given.column_names)
        assert own.schema.types == given.schema.types
        assert own.to_pylist() == given.to_pylist()
        assert result.select(added.column_names).to_pylist() == added.to_pylist()


def by_duckdb(table, options):
    odd = "uuid() AS key, 'a'::ENUM('a', 'b') AS choice, MAP {id: text} AS pairs, (id % 9)::UINT8"
    query = f"SELECT *, {odd} AS small, time::TIME AS hour FROM given"
    with duckdb.connect() as database:
        database.register("given", table)
        database.execute(f"COPY ({query}) TO 'in.parquet' ({options})")


def by_arrow(table, **options):
    pq.write_table(table, "in.parquet", row_group_size=180, **options)


WRITERS = {
    "arrow": by_arrow,
    "indexed": lambda t: by_arrow(
        t, write_page_index=True, write_page_checksum=True, data_page_size=99, write_batch_size=9
    ),
    "version 2": lambda t: by_arrow(t, data_page_version="2.0", use_dictionary=False),
    "bare": lambda t: by_arrow(
        t, store_schema=False, use_compliant_nested_type=False, store_decimal_as_integer=True
    ),
    "polars": lambda t: pl.from_arrow(t).write_parquet("in.parquet", row_group_size=180),
    "pandas": lambda t: t.to_pandas().set_index("time").to_parquet("in.parquet"),
    "duckdb": lambda t: by_duckdb(t, "COMPRESSION zstd"),  # It writes Bloom filters.
    "duckdb 2": lambda t: by_duckdb(t, "PARQUET_VERSION V2"),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("threads", ["1", "3"])
def test_the_chunks_of_any_usual_writer_are_copied(writer, threads):
    if writer.startswith("duckdb"):  # The oldest Polars cannot read a MAP or a UUID at all.
        pytest.importorskip("polars", "2")
    WRITERS[writer](points())
    tag("in.parquet", "--threads", threads, "--border-distance")
    assert is_copied()
    assert codecs() == codecs("in.parquet")
    assert_right(border_distance=True)
    # A filter goes by statistics, and by any page index or Bloom filter that the footer names.
    wanted = list(range(1, ROWS, 3))
    found = duckdb.sql("SELECT id FROM 'out.parquet' WHERE kind = 'k1' ORDER BY id").fetchall()
    assert [row[0] for row in found] == wanted
    lazy = pl.scan_parquet("out.parquet").filter(pl.col("id") == 400, pl.col("lat") > 0)
    assert lazy.collect()["text"].to_list() == ["é400"]


def test_the_two_level_lists_of_avro_are_copied(tmp_path):
    kind = pa.list_(pa.field("array", pa.int32(), nullable=False))
    lists = pa.array([[n] * (n % 3) if n % 5 else None for n in range(ROWS)], kind)
    by_arrow(points().select(["lon", "lat"]).append_column("old", lists), store_schema=False)
    data = (tmp_path / "in.parquet").read_bytes()
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    footer = thrift.decode(data[start:-8])
    *others, middle, leaf = footer[2]
    footer[2] = [*others, leaf | {3: middle[3], 4: thrift.Undecoded(8, b"\5array")}]
    for group in footer[4]:
        group[1][-1][3][3] = thrift.Undecoded(9, b"\x28\3old\5array")
    end = thrift.encode(footer)
    end += len(end).to_bytes(4, "little") + b"PAR1"
    (tmp_path / "in.parquet").write_bytes(data[:start] + end)
    tag()
    assert is_copied()
    assert "old.array" in chunks_of("out.parquet")
    assert_right()


def test_pandas_gets_its_index_back_and_other_metadata_stays():
    table = pa.Table.from_pandas(points().select(["text", "lon", "lat"]).to_pandas()[::2])
    by_arrow(table.replace_schema_metadata(table.schema.metadata | {b"source": b"survey"}))
    tag()
    assert is_copied()
    assert pd.read_parquet("out.parquet").index.equals(pd.RangeIndex(0, ROWS, 2))
    assert pq.read_metadata("out.parquet").metadata[b"source"] == b"survey"


@pytest.mark.parametrize("name", ["spark", "spark_ts"])
def test_sparks_files_are_copied(shared, name):
    (source,) = map(str, (shared / "cases" / "faults" / name).glob("*.parquet"))
    tag(source)
    assert chunks_of(source)["lon"] == chunks_of("out.parquet")["lon"]
    assert pq.read_table("out.parquet").equals(rf.tag(source, "zones.parquet", zones_crs=4326))
    assert pl.read_parquet("out.parquet").height == len(duckdb.read_parquet("out.parquet"))


def test_int96_times_alone_are_encoded_again():
    far = pa.array([datetime.datetime(9999, 1, 1)] * ROWS, pa.timestamp("us"))
    by_arrow(points().add_column(1, "until", far), use_deprecated_int96_timestamps=True)
    tag()
    given, written = chunks_of("in.parquet"), chunks_of("out.parquet")
    assert [name for name in given if given[name] != written[name]] == ["until", "time"]
    assert pq.read_table("out.parquet")["until"].to_pylist() == far.to_pylist()
    assert pl.read_parquet("out.parquet")["time"].to_list() == points()["time"].to_pylist()
    assert duckdb.sql("SELECT DISTINCT year(until) FROM 'out.parquet'").fetchall() == [(9999,)]


def test_a_geometry_takes_the_crs_that_was_given_for_it(shared):
    source = shared / "cases" / "faults" / "duck_pt_V2.parquet"
    tag(source, "--points-crs", "EPSG:4258")
    assert is_copied(source)
    metadata = pq.read_metadata("out.parquet")
    (column,) = json.loads(metadata.metadata[b"geo"])["columns"].values()
    assert column["crs"]["id"]["code"] == 4258
    assert "Geometry" not in str(metadata.schema)
    assert pl.read_parquet("out.parquet").height == len(duckdb.read_parquet("out.parquet"))


def test_row_groups_without_rows_and_files_without_row_groups():
    table = points()
    with pq.ParquetWriter("in.parquet", table.schema) as writer:
        for part in (table[:0], table[:300], table[:0], table[300:]):
            writer.write_table(part)
    tag()
    assert is_copied()
    assert_right()
    pq.ParquetWriter("in.parquet", table.schema).close()
    tag()
    assert pq.read_table("out.parquet").column_names == table.column_names + ADDED


def test_several_files_with_keys_in_their_folders(tmp_path):
    table = points()
    for day, part in enumerate((table[:100], table[:0], table[100:])):
        (tmp_path / "days" / f"day={day}").mkdir(parents=True)
        pq.write_table(part, f"days/day={day}/a.parquet", row_group_size=150)
    tag("days")
    sizes = [len(pages) for pages in chunks_of("out.parquet").values()]
    assert set(sizes) == {4}
    expected = rf.tag("days", "zones.parquet", zones_crs=4326)
    assert pq.read_table("out.parquet").to_pylist() == expected.to_pylist()
    assert pl.read_parquet("out.parquet")["day"].to_list() == ["0"] * 100 + ["2"] * 400
    tag("days", out="parts")
    assert (
        chunks_of("days/day=2/a.parquet").items() <= chunks_of("parts/part-00002.parquet").items()
    )


@pytest.mark.parametrize("other", ["unit", "order", "writer", "required"])
def test_files_that_are_written_differently_are_decoded(tmp_path, other):
    table = pa.table({"lon": [1.0], "lat": [45.0], "wait": pa.array([2000], pa.duration("ms"))})
    (tmp_path / "two").mkdir()
    pq.write_table(table, "two/a.parquet")
    unit = table.set_column(2, "wait", table["wait"].cast(pa.duration("s")))
    required = table.cast(pa.schema(field.with_nullable(False) for field in table.schema))
    second = {"unit": unit, "order": table.select([1, 0, 2]), "required": required}.get(other)
    if second is None:
        pl.from_arrow(table).write_parquet("two/b.parquet")
    else:
        pq.write_table(second, "two/b.parquet")
    tag("two")
    assert pq.read_table("out.parquet").select(range(3)).to_pylist() == table.to_pylist() * 2


@pytest.mark.parametrize(
    ("limit", "value"),
    [("_MOST_GROUP_ROWS", 179), ("_MOST_COLUMN_BYTES", 999), ("_LEAST_GROUP_ROWS", 300)],
)
def test_huge_and_tiny_row_groups_are_decoded(monkeypatch, limit, value):
    monkeypatch.setattr(copy_writer, limit, value)
    by_arrow(points())
    tag()
    assert not is_copied()
    assert_right()


def test_the_chunks_of_an_unknown_writer_are_decoded(tmp_path):
    by_arrow(points())
    path = tmp_path / "in.parquet"
    path.write_bytes(path.read_bytes().replace(b"parquet-cpp", b"fastparquet"))
    tag()
    assert pq.read_metadata("out.parquet").created_by.startswith("parquet-cpp")
    assert_right()


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_every_result_keeps_the_inputs_compression(codec):
    by_arrow(points(), compression=codec)
    for options in ("", "--keep inside", "--overlap all", "--infer-types", "--to-crs 3857"):
        tag("in.parquet", *options.split())
        assert codecs() == codecs("in.parquet"), options
    tag("in.parquet", "--infer-types", out="parts")
    assert codecs("parts/part-00000.parquet") == codecs("in.parquet")
    for job in (["count", "in.parquet", "zones.parquet"], ["hull", "in.parquet"]):
        assert main([*job, "-o", "out.parquet"]) == 0
        assert codecs() == codecs("in.parquet")


def test_a_file_that_changes_meanwhile_is_refused(monkeypatch, capsys, tmp_path):
    by_arrow(points())
    add = ChunkWriter.add_row_group
    monkeypatch.setattr(
        ChunkWriter, "add_row_group", lambda *given: (add(*given), os.utime("in.parquet", (1, 1)))
    )
    assert main(["tag", "in.parquet", "zones.parquet", "-o", "out.parquet"]) == 2
    assert "it changed while it was being read" in capsys.readouterr().err
    assert not (tmp_path / "out.parquet").exists()


def test_a_later_file_that_is_cut_off_is_named(tmp_path, capsys):
    (tmp_path / "two").mkdir()
    pq.write_table(points(), "two/a.parquet")
    (tmp_path / "two/b.parquet").write_bytes((tmp_path / "two/a.parquet").read_bytes()[:-99])
    assert main(["tag", "two", "zones.parquet", "-o", "out.parquet"]) == 2
    assert "b.parquet: it is cut off or damaged" in capsys.readouterr().err


def test_a_later_file_with_an_encrypted_column_is_refused(tmp_path, capsys):
    encryption = pytest.importorskip("pyarrow.parquet.encryption")

    class Keys(encryption.KmsClient):
        def wrap_key(self, key, name):
            return key.hex()

    settings = encryption.EncryptionConfiguration(
        footer_key="a", column_keys={"b": ["text"]}, plaintext_footer=True, double_wrapping=False
    )
    factory = encryption.CryptoFactory(lambda _: Keys())
    secret = factory.file_encryption_properties(encryption.KmsConnectionConfig(), settings)
    (tmp_path / "two").mkdir()
    pq.write_table(points(), "two/a.parquet")
    pq.write_table(points(), "two/b.parquet", encryption_properties=secret)
    for source in ("two", "two/b.parquet"):
        assert main(["tag", source, "zones.parquet", "-o", "out.parquet"]) == 2
        assert "b.parquet: it is cut off or damaged, or uses a feature" in capsys.readouterr().err
