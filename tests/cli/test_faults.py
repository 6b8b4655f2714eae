"""Each test causes the real fault, and checks that the earlier output survives it."""

import gzip
import os
import signal
import socket
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = b"a,1.5,41.25\n" * 100_000
HEADER = b"id,lon,lat\n"

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, links or limits")


def drafts():
    return list(Path().glob(".ringfence-*/*"))


def start_writing(start):
    """A `tag` that has written some rows, and waits for more."""
    process = start("tag - zones.geojson -o out.csv")
    process.stdin.write(HEADER + ROWS * 8)
    process.stdin.flush()
    while not any(draft.stat().st_size for draft in drafts()):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    return process


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_leaves_the_earlier_output(start, write, name):
    number = signal.Signals[name]
    write("out.csv", "earlier")
    process = start_writing(start)
    process.send_signal(number)
    status = process.wait(timeout=30)
    assert Path("out.csv").read_text() == "earlier"
    assert b"Traceback" not in process.stderr.read()
    if number != signal.SIGKILL:
        assert (status, drafts()) == (128 + number, [])


@posix
def test_ctrl_c_reaches_a_local_cluster_quietly(start):
    line = "tag points.csv zones.geojson -o out --scheduler local --threads 1 --quiet"
    process = start(line, start_new_session=True)
    while len(psutil.Process(process.pid).children()) < 2:  # The resource tracker and a worker.
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    time.sleep(0.3)
    os.killpg(process.pid, signal.SIGINT)
    assert (process.communicate()[1], process.returncode, drafts()) == (b"", 130, [])


@pytest.mark.parametrize("suffix", ["csv", "parquet", "geojson", "gpkg"])
def test_a_write_that_finds_no_room(start, run, write, suffix):
    resource = pytest.importorskip("resource")
    run("tag points.csv zones.geojson")  # Fills the kernel cache, which could not grow below.
    values = np.random.default_rng(0).uniform(0, 50, (20_000, 2))
    write("big.csv", "lon,lat\n" + "".join(f"{x},{y}\n" for x, y in values))
    write(f"out.{suffix}", "earlier")
    process = start(
        f"tag big.csv zones.geojson -o out.{suffix}",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )
    message = process.communicate()[1].decode()
    assert process.returncode == 2, message
    assert message.startswith(f"ringfence: out.{suffix}: not written")
    assert (Path(f"out.{suffix}").read_text(), drafts()) == ("earlier", [])


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's always-full device")
def test_a_full_device(start):
    with Path("/dev/full").open("wb") as full:
        process = start("tag points.csv zones.geojson", stdout=full)
    assert b"No space left" in process.communicate()[1]
    assert process.returncode == 2


def damaged_parquet():
    sink = pa.BufferOutputStream()
    values = np.arange(400_000) / 1e4
    pq.write_table(pa.table({"lon": values, "lat": values}), sink, write_page_checksum=True)
    data = bytearray(sink.getvalue())
    data[-300_000:-290_000] = bytes(10_000)
    return bytes(data)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("in.csv.gz", lambda: gzip.compress(HEADER + ROWS * 4)[:-30], "cut off"),
        ("in.csv", lambda: HEADER + ROWS + b"b,1.", "line 100002 has 2 cells"),
        ("in.csv", lambda: HEADER + "é,1,2\n".encode() + ROWS + b"caf\xe9,1,2\n", "--encoding"),
        ("in.csv", lambda: HEADER + ROWS + b'b,1,"2\n' + ROWS, "line 100002"),
        ("in.parquet", damaged_parquet, "damaged"),
        ("in.parquet", lambda: damaged_parquet()[:-5], "cut off"),
        ("in.xlsx", lambda: b"PK\x03\x04 and no more", "cut off"),
    ],
)
@pytest.mark.parametrize("out", ["out.csv", "out.gpkg"])
def test_damage_late_in_the_input(run, write, name, content, cause, out):
    write(name, content())
    write(out, "earlier")
    command = "tag" if out == "out.csv" or "gz" not in name else "count"
    assert run(f"{command} {name} zones.geojson -o {out}").refused(name, cause)
    assert (Path(out).read_text(), drafts()) == ("earlier", [])


def test_a_closed_pipe_ends_quietly(start, run, write):
    run("tag points.csv zones.geojson")
    write("big.csv", HEADER + ROWS * 4)
    process = start("tag big.csv zones.geojson")
    assert process.stdout.readline().startswith(b"id,lon,lat,zone_index")
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (141, b"")


def test_a_result_has_the_access_rights_of_any_new_file(run, write):
    """Python gives a Windows folder an owner-only list for mode 0o700, and files inherit it."""
    modes = []
    mkdir = os.mkdir
    with mock.patch("os.mkdir", lambda path, mode=0o777: (modes.append(mode), mkdir(path, mode))):
        run("tag points.csv zones.geojson -o out.csv")
    assert Path("out.csv").stat().st_mode == Path(write("new.csv", "")).stat().st_mode
    assert modes[0] == (0o777 if sys.platform == "win32" else 0o700)


def test_times_in_utc_need_no_time_zone_database(run):
    times = pa.array([0, 60], pa.timestamp("ms", "UTC"))
    pq.write_table(pa.table({"lon": [1, 2], "lat": [41, 41], "time": times}), "p.parquet")
    assert run("tag p.parquet zones.geojson").column("time")[0].endswith("00Z")
    assert run("visits p.parquet zones.geojson").column("enter")[0].endswith("00Z")
    assert run("tag p.parquet zones.geojson -o out.xlsx").status == 0


@pytest.mark.parametrize("line", ["tag", "tag -o out.xlsx", "visits"])
def test_a_time_zone_that_the_system_does_not_know(run, line):
    times = pa.array([0, 60], pa.timestamp("ms", "Mars/Olympus"))
    pq.write_table(pa.table({"lon": [1, 2], "lat": [41, 41], "time": times}), "p.parquet")
    assert run(f"{line} p.parquet zones.geojson").refused("Mars/Olympus", "time zone database")


@posix
@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
def test_output_through_a_link_keeps_the_link_and_the_mode(run, write):
    Path(write("real.csv", "earlier")).chmod(0o600)
    Path("link.csv").symlink_to("real.csv")
    run("tag points.csv zones.geojson -o link.csv")
    assert Path("real.csv").read_text().startswith("id,")
    assert (Path("link.csv").is_symlink(), Path("real.csv").stat().st_mode & 0o777) == (True, 0o600)
    os.link("points.csv", "same.csv")
    assert run("tag points.csv zones.geojson -o same.csv").refused("overwrite the input")


@pytest.mark.parametrize("name", ["p.csv", "p.parquet", "p.geojson", "*.parquet"])
def test_a_url_is_not_handed_to_gdal(run, name):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/{name}"
        assert run("hull", f"/vsicurl/{url}").refused("not a local file")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_file_names_that_are_not_utf8(run):
    name = os.fsdecode(b"caf\xe9.parquet")
    assert run("tag points.csv zones.geojson --quiet -o", name).status == 0
    assert len(run("hull --quiet --plot map.svg", name).features) == 1


def test_parquet_on_standard_input(start):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"lon": [1.0], "lat": [41.0]}), sink)
    out, _ = start("tag - zones.geojson --fields name").communicate(sink.getvalue().to_pybytes())
    assert out == b"lon,lat,zone_index,name\n1,41,0,big\n"


def test_only_what_is_needed_is_imported(start):
    def imports(line):
        log = start(line, env={"PYTHONPROFILEIMPORTTIME": "1"}).communicate()[1].decode()
        return {entry.rpartition("|")[2].strip() for entry in log.splitlines()}

    assert not imports("tag --help") & {"numpy", "numba", "pyarrow"}
    loaded = imports("tag points.csv zones.geojson")
    assert "ringfence.native.compiler" in loaded
    assert not loaded & {"pandas.core", "matplotlib", "dask", "openpyxl"}
