"""Databases, open files and URLs, as points and as zones."""

import contextlib
import gzip
import http.server
import io
import sqlite3
import sys
import threading
import traceback
import zipfile
from decimal import Decimal

import fsspec
import openpyxl
import pandas as pd
import pytest
import shapely
from fsspec.implementations.memory import MemoryFileSystem

import ringfence as rf
from ringfence.cli import main
from ringfence.formats import download, input_file
from ringfence.formats.paths import display_name

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")

DEPOT = shapely.box(10, 50, 11, 51)
ZONES = shapely.to_geojson(DEPOT).encode()
POINTS = "name,lon,lat\nZürich,10.5,50.5\nb,12,50.5\n".encode()


def database(path, **tables):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        for name, (columns, rows) in tables.items():
            connection.execute(f"CREATE TABLE {name} ({columns})")
            marks = ",".join("?" * (columns.count(",") + 1))
            connection.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)
    return path


@pytest.mark.parametrize("name", ["a.db", "a.sqlite"])
def test_sqlite_gives_points_and_zones_with_no_value_changed(tmp_path, name):
    path = database(
        tmp_path / name,
        stops=("id INTEGER, lon REAL, lat REAL", [(2**62 + 1, 10.5, 50.5), (2, "NA", 50.5)]),
        depots=("name TEXT, shape BLOB", [("north", DEPOT.wkb)]),
        notes=("text TEXT", [("none",)]),
    )
    assert rf.tag(path, path).select(["id", "lon", "name"]).to_pylist() == [
        {"id": 2**62 + 1, "lon": "10.5", "name": "north"},
        {"id": 2, "lon": "NA", "name": None},
    ]


def test_one_of_several_tables_is_chosen(tmp_path):
    path = database(
        tmp_path / "a.db", a=("p, q", [(10.5, 50.5)] * 2500), b=("lon, lat", []), c=("r", [])
    )
    assert rf.count(path, [DEPOT])["count"].to_pylist() == [0]
    assert rf.count(path, [DEPOT], points_layer="a", x="p", y="q")["count"].to_pylist() == [2500]
    with pytest.raises(rf.InputError, match=r"'a', 'c'.*points_layer="):
        rf.count(database(tmp_path / "b.db", a=("p, q", []), c=("r", [])), [DEPOT])


def test_decimals_from_a_driver_are_coordinates():
    rows = [(Decimal("10.500000"), Decimal("50.5")), (Decimal("12.0"), Decimal("50.5"))]
    zones, frame = rf.Zones([DEPOT]), pd.DataFrame(rows, columns=["lon", "lat"])
    assert zones.lookup(rows).tolist() == zones.lookup(frame).tolist() == [0, -1]
    assert zones.lookup(rows[0]) == 0
    assert rf.count(frame, zones)["count"].tolist() == [1]


@pytest.mark.parametrize(
    "opened",
    [
        io.BytesIO,
        lambda data: io.BytesIO(gzip.compress(data)),
        lambda data: io.StringIO(data.decode()),
    ],
)
def test_an_open_file_is_read_and_left_open(opened):
    points, zones = opened(POINTS), opened(ZONES)
    found = rf.tag(points, zones)
    assert (found["name"].to_pylist(), found["zone_index"].to_pylist()) == (
        ["Zürich", "b"],
        [0, None],
    )
    assert not (points.closed or zones.closed)
    assert rf.read_zones(opened(ZONES)).bounds == DEPOT.bounds


def test_an_open_file_has_its_name_in_messages(tmp_path):
    (tmp_path / "a.parquet").write_bytes(b"PAR1")
    with (
        (tmp_path / "a.parquet").open("rb") as file,
        pytest.raises(rf.InputError, match=r"a\.parquet: .*cut off"),
    ):
        rf.hull(file)


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        (b"II*\0\x08\0\0\0", "raster"),
        (b"\x89HDF\r\n", "NetCDF"),
        (b"\x0e\x10\x43\x08\0\1\0\0.FIT", "as GPX"),
        (b"<!DOCTYPE html><html>", "web page"),
    ],
)
def test_other_kinds_of_file_are_named(start, cause):
    with pytest.raises(rf.InputError, match=cause):
        rf.hull(io.BytesIO(start + b"\xff" * 99))


def test_a_strict_workbook_is_named():
    plain, strict = io.BytesIO(), io.BytesIO()
    openpyxl.Workbook().save(plain)
    usual = b"schemas.openxmlformats.org/spreadsheetml/2006/main"
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(strict, "w") as new:
        for name in old.namelist():
            new.writestr(
                name, old.read(name).replace(usual, b"purl.oclc.org/ooxml/spreadsheetml/main")
            )
    with pytest.raises(rf.InputError, match="Strict Open XML"):
        rf.hull(io.BytesIO(strict.getvalue()))


class Files(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        name = self.path.partition("?")[0].rpartition("/")[2]
        if (data := {"p.csv": POINTS, "cut.csv": POINTS, "zones": ZONES}.get(name)) is None:
            self.send_error(403 if name == "locked.csv" else 404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(data) + 10 * (name == "cut.csv")))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Files) as server:
        server.requests = []
        server.url = (
            f"http://ann:secret@127.0.0.1:{server.server_port}/secret/{{}}?key=%2Fsecret".format
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_each_address_is_fetched_once_as_it_was_written(server, capsys, tmp_path):
    picture = tmp_path / "map.svg"
    assert main(["count", server.url("p.csv"), server.url("zones"), "--plot", str(picture)]) == 0
    out, err = capsys.readouterr()
    assert out.splitlines() == ["zone_index,count", "0,1"]
    assert "secret" not in err + picture.read_text()
    assert server.requests == [
        (f"/secret/{name}?key=%2Fsecret", "Basic YW5uOnNlY3JldA==") for name in ("p.csv", "zones")
    ]


@pytest.mark.parametrize("read", [rf.hull, rf.read_zones])
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gone.csv", r"gone\.csv: the server has no such file"),
        ("locked.csv", "403 Forbidden"),
        ("cut.csv", "cut off"),
        ("a.shp", "zip"),
    ],
)
def test_a_failed_download_names_its_cause_and_no_secret(server, read, name, cause):
    with pytest.raises(rf.InputError, match=cause) as caught:
        read(server.url(name))
    assert "secret" not in "".join(traceback.format_exception(caught.value)).replace(
        "and_no_secret", ""
    )


def test_a_download_has_a_limit(server, monkeypatch):
    monkeypatch.setattr(input_file, "MAX_SCRATCH_BYTES", 10)
    with pytest.raises(rf.InputError, match="limit of 10 bytes"):
        rf.hull(server.url("p.csv"))


@pytest.mark.parametrize("quiet", [[], ["--quiet"]])
def test_a_terminal_gets_a_bar_unless_quiet(server, monkeypatch, quiet):
    import tqdm

    real, terminal = tqdm.tqdm, io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(tqdm, "tqdm", lambda **options: real(**options | {"delay": 0}))
    monkeypatch.setattr(sys, "stderr", terminal)
    assert main(["hull", server.url("p.csv"), *quiet]) == 0
    assert ("B/s" in terminal.getvalue()) == (not quiet)


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_a_store_is_read_through_fsspec(monkeypatch, scheme):
    class Store(MemoryFileSystem):
        store, pseudo_dirs = {}, [""]

        @classmethod
        def _strip_protocol(cls, path):
            return super()._strip_protocol(path.removeprefix(f"{scheme}://"))

    def public_bucket(protocol, anon=False):
        if protocol == "s3" and not anon:
            raise PermissionError
        return Store()

    monkeypatch.setattr(fsspec, "filesystem", public_bucket)
    monkeypatch.setattr(download, "find_spec", lambda _: None)
    with pytest.raises(ImportError, match=r"pip install (s3|gcs)fs"):
        rf.hull(f"{scheme}://bucket/data/p.csv")
    monkeypatch.setattr(download, "find_spec", bool)
    Store().pipe(f"{scheme}://bucket/data/p.csv", POINTS)
    assert rf.count(f"{scheme}://bucket/data/p.csv", [DEPOT])["count"].to_pylist() == [1]
    for name, cause in ("data", "a folder"), ("gone.csv", "no such file"):
        with pytest.raises(rf.InputError, match=cause):
            rf.hull(f"{scheme}://bucket/{name}")


def test_other_protocols_are_refused(tmp_path):
    with pytest.raises(rf.InputError, match="only https"):
        rf.hull(tmp_path.as_uri())


@pytest.mark.parametrize(
    "url",
    [
        "https://secret@example.org/a.csv#secret",
        "https://ann:secret/secret@example.org/a.csv",
        "https://ann:secret?secret@example.org/a.csv",
        "https://example.org/a.csv?mail=ann@secret/secret.csv",
        "https://example.org/a.csv;session=secret",
        "https://example.org/secret",
        "/vsicurl/https://ann:secret@example.org/a.shp",
    ],
)
def test_what_is_shown_of_an_address(url):
    assert "secret" not in display_name(url)
