import csv
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from ringfence.cli import main

SOURCE = Path(__file__).parents[2] / "src"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out, newline="")))

    @property
    def features(self):
        assert self.status == 0, self.err
        return json.loads(self.out)["features"]

    def column(self, name):
        return [row[name] for row in self.rows]

    def refused(self, *words):
        lines = [line for line in self.err.splitlines() if not line.startswith("Compiling")]
        assert (self.status, len(lines) <= 2) == (2, True), self.err
        for word in words:
            assert word in self.err
        return True


def box(left, bottom, right, top, **properties):
    ring = [[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]]
    geometry = {"type": "Polygon", "coordinates": [ring]}
    return {"type": "Feature", "properties": properties, "geometry": geometry}


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file in the working folder, which holds zones.geojson and points.csv."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        if isinstance(content, list):
            content = json.dumps({"type": "FeatureCollection", "features": content})
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    write.box = box
    zones = [box(0, 40, 10, 50, name="big", code="001"), box(4, 44, 6, 46, name="small", code="2")]
    write("zones.geojson", zones)
    write("points.csv", "id,lon,lat\na,1,41\nb,5,45\nc,10.001,45\nd,,\n")
    return write


@pytest.fixture
def run(write, capsys):
    """Run a command in this process."""

    def run(line, *more):
        try:
            status = main([*line.split(), *map(str, more)])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def start(write):
    """Start a command as a process of its own."""
    started = []

    def start(line, *, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        env = os.environ | {"PYTHONPATH": str(SOURCE)} | (env or {})
        command = [sys.executable, "-m", "ringfence", *line.split()]
        # A test run in the background ignores Ctrl-C, and the command would inherit that.
        if os.name == "posix":
            options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        started.append(subprocess.Popen(command, env=env, **(pipes | options)))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
