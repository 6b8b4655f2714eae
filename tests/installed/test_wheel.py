"""The wheel, installed outside the checkout. Run these with `make test-wheel`."""

import importlib.metadata
import importlib.util
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import ringfence as rf
from ringfence.native import cpu, loader

ROOT = Path(__file__).parents[2]
DATA = ROOT / "examples" / "data"
COMMAND = Path(sysconfig.get_path("scripts"), "ringfence")
TRIANGLE = "import ringfence as rf; shape = rf.Polygon([(0, 0), (4, 0), (0, 4)]); "


def files_of_the_package():
    return set(Path(rf.__file__).parent.rglob("*"))


def run_without_compiling(command, folder):
    """The output of a process that has an empty home folder, and must not import the compiler."""
    (home := folder / "home").mkdir()
    before = files_of_the_package()
    environment = {"HOME": str(home), "PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "ringfence.native.compiler" in imported and not {"llvmlite", "numba"} & imported
    assert not list(home.iterdir()) and files_of_the_package() == before
    return done.stdout


def test_this_is_not_the_checkout():
    assert Path(rf.__file__).is_relative_to(sysconfig.get_path("platlib"))


def test_the_tags_say_what_the_code_was_built_for():
    wheel = importlib.metadata.distribution("ringfence")
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    assert f"Tag: {python}-{python}" in wheel.read_text("WHEEL")
    assert "-any" not in wheel.read_text("WHEEL")
    if cpu.LEVELS[0] not in loader.built_levels():
        assert "manylinux" not in wheel.read_text("WHEEL")


def test_no_compiler_was_installed():
    assert not any(map(importlib.util.find_spec, ("llvmlite", "numba", "ziglang")))


@pytest.mark.skipif(sys.platform != "linux", reason="manylinux is for Linux")
def test_the_library_needs_no_more_than_manylinux_2_17():
    (wheel,) = ROOT.glob("dist/*.whl")
    shown = subprocess.check_output([sys.executable, "-m", "auditwheel", "show", wheel], text=True)
    glibc = re.search(r'following platform tag: "manylinux_2_(\d+)_', " ".join(shown.split()))
    assert glibc and int(glibc[1]) <= 17, shown


@pytest.mark.skipif(sys.platform != "linux", reason="needs prctl")
def test_it_runs_where_executable_memory_is_denied(tmp_path):
    # PR_SET_MDWE does what systemd's MemoryDenyWriteExecute asks for.
    deny = "import ctypes; print(ctypes.CDLL(None).prctl(65, 1, 0, 0, 0)); "
    command = [sys.executable, "-c", deny + TRIANGLE + "print(shape.contains(1, 1))"]
    status, answer = run_without_compiling(command, tmp_path).split()
    if status != "0":
        pytest.skip("needs Linux 6.3")
    assert answer == "True"


def test_tag(tmp_path):
    command = [COMMAND, "tag", DATA / "cities_110m.csv", DATA / "countries_110m.geojson"]
    rows = run_without_compiling(command, tmp_path).splitlines()
    assert "Kenya" in next(row for row in rows if row.startswith("Nairobi,"))


def test_hull(tmp_path):
    command = [COMMAND, "hull", DATA / "bird_migration.csv", "--by", "species", "-o", "out.geojson"]
    run_without_compiling(command, tmp_path)
    assert len(rf.read_zones(tmp_path / "out.geojson")) > 1


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("print(shape.contains(1, 1), shape.contains(3, 3))", "True False"),
        ("print(*(event.kind for event in rf.Trigger([shape]).update('a', (1, 1))))", "enter"),
        ("print(rf.warm_up())", "None"),  # It loads every kernel.
    ],
    ids=["contains", "trigger", "warm_up"],
)
def test_the_library(code, expected, tmp_path):
    output = run_without_compiling([sys.executable, "-c", TRIANGLE + code], tmp_path)
    assert output.strip() == expected


def test_a_callers_code_passes_mypy(tmp_path):
    caller = ROOT / "tests" / "typing" / "caller.py"
    command = [sys.executable, "-m", "mypy", "--config-file=", "--warn-unused-ignores", caller]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
