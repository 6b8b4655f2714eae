import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ringfence as rf
from ringfence.core.threads import run_ranges, thread_count
from ringfence.plane import cell_grid

SCRIBBLE = np.random.default_rng(0).random((3000, 2))
POINTS = np.random.default_rng(1).random((300_000, 2))


def test_thread_count(monkeypatch):
    monkeypatch.setenv("RINGFENCE_THREADS", "3")
    assert (thread_count(None), thread_count(5)) == (3, 5)
    monkeypatch.setenv("RINGFENCE_THREADS", "many")
    with pytest.raises(ValueError, match=r"RINGFENCE_THREADS must be .* not 'many'"):
        thread_count(None)
    for bad in (0, -1, 1.5):
        with pytest.raises(ValueError, match="threads must be a whole number"):
            rf.Polygon(SCRIBBLE).contains(POINTS[:2], threads=bad)


def test_chunks_really_run_side_by_side_and_come_back_in_order():
    together = threading.Barrier(3)

    def work(start, stop):
        together.wait(60)
        return start, stop

    assert run_ranges(work, 5, chunk=2, threads=3) == [(0, 2), (2, 4), (4, 5)]


def test_an_error_in_a_late_chunk_reaches_the_caller():
    x = np.zeros(500_000, np.int64)
    x[400_000] = 2**53 + 1
    with pytest.raises(ValueError, match="point 400000"):
        rf.Polygon(SCRIBBLE[:5]).contains(x, 0, threads=3)


def test_eight_threads_make_the_first_query_and_one_builds(monkeypatch):
    expected = rf.Zones([SCRIBBLE]).lookup(POINTS)
    builds, build = [], cell_grid.build
    monkeypatch.setattr(cell_grid, "build", lambda *args: builds.append(1) or build(*args))
    zones, together = rf.Zones([SCRIBBLE]), threading.Barrier(8)

    def query(_):
        together.wait(60)
        return zones.lookup(POINTS, threads=2)

    with ThreadPoolExecutor(8) as pool:
        assert all(np.array_equal(found, expected) for found in pool.map(query, range(8)))
    assert builds == [1]


FORK = """
import multiprocessing, numpy as np, ringfence as rf
points = np.random.default_rng(0).random((400_000, 2))
zones = rf.Zones([points[:50]])
def work(_):
    return zones.count(points, threads=2).item(), len(rf.convex_hull(points, threads=2))
expected = work(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(work, range(4)) == [expected] * 4)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_use_threads():
    done = subprocess.run([sys.executable, "-c", FORK], capture_output=True, text=True, timeout=300)
    assert done.stdout.strip() == "True", done.stderr


# Each call would take minutes or hours, so stopping at all shows that the signal was seen.
ENDLESS = """
import signal, numpy as np, ringfence as rf
signal.signal(signal.SIGINT, signal.default_int_handler)
shape = rf.Polygon(np.resize([(0.0, 0.0), (1.0, 1.0)], (200_000, 2)))
zones, x = rf.Zones([shape]), np.broadcast_to(0.3, 20_000_000)
for call in (shape.locate, zones.lookup, zones.count, shape.distance):
    call(x[:3], 0.3)
    try:
        print("started", flush=True)
        call(x, 0.3, threads=2)
    except KeyboardInterrupt:
        print("stopped", flush=True)
"""


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_stops_a_long_call():
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS], stdout=subprocess.PIPE, text=True
    ) as child:
        watchdog = threading.Timer(200, child.kill)
        watchdog.start()
        try:
            for _ in range(4):
                assert child.stdout.readline() == "started\n"
                time.sleep(0.5)
                child.send_signal(signal.SIGINT)
                assert child.stdout.readline() == "stopped\n"
        finally:
            watchdog.cancel()
            child.kill()
