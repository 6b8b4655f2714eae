"""On a real cluster of worker processes, against the results of one process."""

import os
import signal
import threading
import time

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client

import ringfence as rf
from ringfence.cli import main
from ringfence.jobs.cluster import local_cluster
from ringfence.shapes.zone_map import zone_map

PARTS = 12


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def points():
    random = np.random.default_rng(0)
    size = 60_000
    herd = random.integers(0, 30, size)
    lon = (random.normal(herd * 12, 8) + 180) % 360 - 180
    lon[::1000] = np.nan
    return pd.DataFrame({"herd": herd, "lon": lon, "lat": random.uniform(-60, 70, size)})


@pytest.fixture(scope="module")
def folder(points, tmp_path_factory):
    folder = tmp_path_factory.mktemp("points")
    for number, rows in enumerate(np.array_split(np.arange(len(points)), PARTS)):
        points.iloc[rows].to_parquet(folder / f"{number}.parquet", index=False)
    return folder


@pytest.fixture(scope="module")
def countries(examples):
    return examples / "countries_110m.geojson"


def test_a_lazy_frame_gives_the_same_results(client, points, countries):
    lazy, zones = dd.from_pandas(points, npartitions=PARTS), rf.read_zones(countries)
    for job in (
        lambda table: rf.tag(table, zones),
        lambda table: rf.count(table, zones),
        lambda table: rf.hull(table, by="herd"),
    ):
        result = job(lazy)
        assert isinstance(result, dd.DataFrame)
        pd.testing.assert_frame_equal(result.compute(), job(points))
        pd.testing.assert_series_equal(result.dtypes, job(points).dtypes)


def test_zones_reach_each_worker_once(client, points, countries, tmp_path, request):
    # Every two seconds Dask drops an idle worker's copy, which it fetches again if it steals work.
    client.amm.stop()
    request.addfinalizer(client.amm.start)

    class Witness:
        def __reduce__(self):
            return arrive, ()

    def arrive():
        with (tmp_path / str(os.getpid())).open("a") as log:
            log.write("*")
        return Witness()

    zones = rf.read_zones(countries)
    vars(zone_map(zones).reference)["witness"] = Witness()
    tagged = rf.tag(dd.from_pandas(points, npartitions=3 * PARTS), zones)
    assert tagged["zone_index"].count().compute() > 0
    arrivals = [tmp_path / str(pid) for pid in client.run(os.getpid).values()]
    assert {log.read_text() for log in arrivals if log.exists()} == {"*"}


@pytest.mark.parametrize("command", ["count", "hull"])
def test_commands_give_the_same_file(client, folder, countries, tmp_path, command):
    line = [command, str(folder), *([str(countries)] if command == "count" else ["--by", "herd"])]
    there = ["--scheduler", client.scheduler.address, "--plot", str(tmp_path / "map.png")]
    assert main([*line, "-o", str(tmp_path / "here.csv")]) == 0
    assert main([*line, "-o", str(tmp_path / "there.csv"), *there]) == 0
    assert (tmp_path / "here.csv").read_text() == (tmp_path / "there.csv").read_text()


def test_a_workers_complaint_reaches_the_user(client, countries, tmp_path, capsys):
    (tmp_path / "1.csv").write_text("lon,lat\n1,2\n")
    (tmp_path / "2.csv").write_text("lon,lat\n1,2,3\n")
    line = ["tag", f"{tmp_path}/*.csv", str(countries), "-o", str(tmp_path / "out")]
    assert main([*line, "--scheduler", client.scheduler.address]) == 2
    assert "2.csv: line 2" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_worker_killed_in_mid_run_loses_nothing(client, folder, countries, tmp_path, capsys):
    before = set(client.run(os.getpid).values())

    def die_while_writing(dask_worker):
        def watch():
            while not any(tmp_path.glob(".ringfence-*/.ringfence-*/*")):
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGKILL)

        threading.Thread(target=watch, daemon=True).start()

    line = ["tag", str(folder), str(countries), "-o"]
    assert main([*line, str(tmp_path / "here.parquet")]) == 0
    summary = capsys.readouterr().err.splitlines()[-5]
    client.run(die_while_writing, workers=list(client.nthreads())[:1])
    assert main([*line, str(tmp_path / "there"), "--scheduler", client.scheduler.address]) == 0
    assert summary in capsys.readouterr().err
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != before
    assert len(list((tmp_path / "there").iterdir())) == PARTS
    pd.testing.assert_frame_equal(
        *(pd.read_parquet(tmp_path / n) for n in ("here.parquet", "there"))
    )
