"""Every ordinary type of column, through every writer and back."""

import csv
import datetime as dt
import json
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pytest

from ringfence.cli import main

DAY, MOMENT = dt.date(2024, 1, 2), dt.datetime(2024, 1, 2, 3, 4, 5)
UNITS = ("s", "ms", "us", "ns")
COLUMNS = {
    **{f"int{n}": (-(2 ** (n - 1)) + 1, f"int{n}") for n in (8, 16, 32, 64)},
    **{f"uint{n}": (2**n - 1, f"uint{n}") for n in (8, 16, 32, 64)},
    **{f"float{n}": (1.5, f"float{n}") for n in (16, 32, 64)},
    "bool": (True, pa.bool_()),
    "text": ("é", pa.string()),
    "text_large": ("é", pa.large_string()),
    "text_view": ("é", pa.string_view()),
    "text_dict": ("é", pa.dictionary(pa.int8(), pa.string())),
    "bin": (b"\xff\0", pa.binary()),
    "bin_large": (b"\xff\0", pa.large_binary()),
    "bin_view": (b"\xff\0", pa.binary_view()),
    "bin_fixed": (b"\xff\0", pa.binary(2)),
    "date32": (DAY, pa.date32()),
    "date64": (DAY, pa.date64()),
    **{f"naive_{u}": (MOMENT, pa.timestamp(u)) for u in UNITS},
    **{f"utc_{u}": (MOMENT, pa.timestamp(u, "UTC")) for u in UNITS},
    **{f"zoned_{u}": (MOMENT, pa.timestamp(u, "Europe/Paris")) for u in UNITS},
    **{f"time_{u}": (MOMENT.time(), pa.time32(u)) for u in UNITS[:2]},
    **{f"time_{u}": (MOMENT.time(), pa.time64(u)) for u in UNITS[2:]},
    **{f"span_{u}": (dt.timedelta(seconds=90), pa.duration(u)) for u in UNITS},
    "decimal": (Decimal("1.25"), pa.decimal128(9, 2)),
    "null": (None, pa.null()),
    "list": ([1, 2], pa.list_(pa.int64())),
    "struct": ({"a": 1}, pa.struct({"a": pa.int64()})),
}
COLUMNS |= {
    "date_old": (dt.date(1, 2, 3), pa.date32()),
    "int_dict": (7, pa.dictionary(pa.int8(), pa.int64())),
}
TABLE = pa.table({name: pa.array([cell, None], kind) for name, (cell, kind) in COLUMNS.items()})
ZONE = '{"type": "Polygon", "coordinates": [[[0, 0], [9, 0], [9, 9], [0, 0]]]}'


def read(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    if path.suffix == ".arrow":
        return pa.ipc.open_file(path).read_all().to_pylist()
    if path.suffix in (".csv", ".tsv"):
        dialect = "excel" if path.suffix == ".csv" else "excel-tab"
        return list(csv.DictReader(path.read_text("utf-8").splitlines(), dialect=dialect))
    if path.suffix == ".jsonl":
        return list(map(json.loads, path.read_bytes().splitlines()))
    if path.suffix == ".geojson":
        return [each["properties"] for each in json.loads(path.read_bytes())["features"]]
    return pyogrio.read_arrow(path, datetime_as_string=True)[1].to_pylist()


def parsed(cell, like, suffix):
    """A value that a format keeps as text, as the type that it had."""
    if not isinstance(cell, str) or isinstance(like, str):
        return cell
    if isinstance(like, dt.datetime | dt.time):
        # pandas 2 drops the offset in `fromisoformat`.
        return pd.Timestamp(cell) if type(like) is pd.Timestamp else type(like).fromisoformat(cell)
    if isinstance(like, dt.date):
        assert suffix != "gpkg", "a GeoPackage has dates"
        return dt.datetime.fromisoformat(cell).date()
    if isinstance(like, dt.timedelta):
        ticks = cell.rstrip("mnus")
        return pa.scalar(int(ticks), pa.duration(cell[len(ticks) :])).as_py()
    if isinstance(like, bytes):
        assert suffix not in ("gpkg", "fgb"), "these have bytes"
        return bytes.fromhex(cell)
    return json.loads(cell)


@pytest.mark.filterwarnings("ignore:Non-conformant content")  # GDAL's, of an offset from UTC.
@pytest.mark.parametrize(
    "suffix",
    ["csv", "tsv", "parquet", "arrow", "jsonl", "geojson", "gpkg", "fgb", "shp", "kml", "xlsx"],
)
def test_every_type_reads_back(tmp_path, suffix):
    points, zones, out = tmp_path / "p.arrow", tmp_path / "z.geojson", tmp_path / f"o.{suffix}"
    table = TABLE.append_column("lon", [[5.0, 6.0]]).append_column("lat", [[1.0, 1.0]])
    with pa.ipc.new_file(points, table.schema) as file:
        file.write_table(table)
    zones.write_text(ZONE)
    assert main(["tag", str(points), str(zones), "-o", str(out)]) == 0
    full, empty = read(out)
    for name, wanted in TABLE.to_pylist()[0].items():
        if suffix == "xlsx" and isinstance(wanted, dt.datetime):
            wanted = wanted.replace(tzinfo=None)
        assert parsed(full[name] or None, wanted, suffix) == wanted, name
        assert empty[name] in (None, ""), name
