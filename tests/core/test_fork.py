"""A child that is forked in the middle of another thread's first query still answers."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import os, signal, sys, threading, time
import ringfence as rf

shape = {shape}
inside = threading.Event()

class Slow:
    def find_spec(self, name, *_):
        if name == "{module}" and not inside.is_set():
            inside.set()
            time.sleep(0.3)

sys.meta_path.insert(0, Slow())
(thread := threading.Thread(target=lambda: {query})).start()
while not inside.wait(0.01):
    assert thread.is_alive(), "the query did not import {module}"
if os.fork() == 0:
    signal.alarm(100)
    {query}
    os._exit(0)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
ZONES = 'rf.Zones([[(0, 0), (1, 0), (0, 1)]], crs="EPSG:4326")'
BOW_TIE = "rf.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)])"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    ("shape", "query", "module"),
    [
        (ZONES, "shape.lookup(5, 5, crs=3857)", "pyproj.crs"),
        (BOW_TIE, "shape.area", "shapely.lib"),
        (BOW_TIE, "shape.mask((2, 2))", "ringfence.kernels.raster"),
    ],
)
def test_the_child_answers(shape, query, module):
    script = SCRIPT.format(shape=shape, query=query, module=module)
    assert subprocess.run([sys.executable, "-c", script], timeout=400).returncode == 0
