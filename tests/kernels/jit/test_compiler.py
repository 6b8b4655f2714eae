"""Numba's traps, each caused for real. Most run on a copy of the package with a cold cache."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import ringfence as rf
from ringfence.kernels.exact.orientation import filtered_determinant
from ringfence.kernels.hull import interior_filter
from ringfence.kernels.jit.compiler import Kernel, kernel
from ringfence.kernels.jit.types import Floats
from ringfence.kernels.locate import convex_sign_test, grid_query

BOUNDS = "import ringfence as rf; print(rf.Polygon([(1, 2), (5, 3), (2, 7)]).bounds)"
EXPECTED = "(1.0, 2.0, 5.0, 7.0)"
COUNT_COMPILES = """
from numba.core import event
with event.install_recorder("numba:compile") as compiles:
    {}
print(len(compiles.buffer))
"""


class Install:
    """A copy of the package, and Python processes that use it."""

    def __init__(self, folder):
        self.kernels = folder / "ringfence" / "kernels"
        skip = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(rf.__file__).parent, self.kernels.parent, ignore=skip)
        self.environment = {**os.environ, "PYTHONPATH": str(folder)}
        self.environment.pop("NUMBA_CACHE_DIR", None)

    def start(self, code):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([sys.executable, "-c", code], env=self.environment, **pipes)

    def run(self, code):
        return self.start(code).communicate()[0].strip()


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def test_eight_cold_processes_fill_one_cache_and_an_upgrade_outdates_it(install):
    processes = [install.start(BOUNDS) for _ in range(8)]
    assert [process.communicate()[0].strip() for process in processes] == [EXPECTED] * 8
    assert install.run(COUNT_COMPILES.format(BOUNDS)) == f"{EXPECTED}\n0"
    assert len(list(install.kernels.rglob("*.nbc"))) == 1  # Only what the call needs.

    # Change a callee in another folder than the cached kernel's own.
    callee = install.kernels / "jit" / "intrinsics.py"
    callee.write_text(callee.read_text().replace('fcmp_ordered("<"', 'fcmp_ordered("=="'))
    assert install.run(BOUNDS) == "(inf, inf, 5.0, 7.0)"


def test_with_no_writable_folder_it_runs_uncached(install, tmp_path):
    blocked = install.kernels / "measure" / "__pycache__"
    blocked.touch()  # Permissions would not stop root.
    (tmp_path / "tmp").mkdir()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(blocked))
    install.environment |= {**homes, "TMPDIR": str(tmp_path / "tmp")}
    assert install.run(BOUNDS) == EXPECTED
    assert not list(tmp_path.rglob("*.nb[ic]"))


def test_a_cache_that_cannot_be_saved_is_no_error(install):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    assert install.run(limit + BOUNDS) == EXPECTED


def test_importing_loads_and_compiles_nothing(install):
    heavy = "{'numba', 'numpy', 'pyarrow', 'pyogrio', 'pyproj', 'shapely'}"
    assert install.run(f"import sys, ringfence; print({heavy} & set(sys.modules))") == "set()"
    assert install.run(COUNT_COMPILES.format("import ringfence as rf; rf.Zones, rf.Trigger")) == "0"


def test_after_warm_up_nothing_compiles_or_indexes_whatever_the_input(monkeypatch):
    angles = np.linspace(0, 6, 5000)
    large = rf.Polygon(np.cos(angles) * (2 + angles % 0.1), np.sin(angles))
    zones = rf.Zones([large])
    rf.warm_up()
    monkeypatch.setattr("ringfence.geometry.search.cell_grid.build", None)
    points = np.random.default_rng(0).normal(size=(6000, 2))
    forms = points, points.astype("f4"), np.asfortranarray(points), points[::-3], points[:1]
    with numba.core.event.install_recorder("numba:compile") as compiles:
        for form in forms:
            large.locate(form), large.distance(form[:9]), zones.join(form), zones.count(form)
            hull = rf.convex_hull(form)
            hull.min_circle(), hull.min_rectangle(), hull.covers(0, 0)
            rf.convex_hulls(form, groups=np.arange(len(form)) % 7)
            rf.Trigger([large.transformed(rotate=1)][:0], margin=1).update("a", form[0])
    assert not compiles.buffer


def test_a_fastmath_caller_does_not_loosen_the_predicate():
    @numba.njit(fastmath=True)
    def careless(x):
        return filtered_determinant(0.0, 0.0, x, 1.0, 1.0, x)

    assert careless(2.0) == (3.0, True)
    assert " fast " not in "".join(filtered_determinant.inspect_llvm().values())


@pytest.mark.skipif(numba.config.BOUNDSCHECK, reason="bounds checks keep loops scalar")
@pytest.mark.parametrize(
    ("hot", "instruction"),
    [
        (convex_sign_test.locate_convex, r"llvm\.fmuladd\.v\d+f32"),
        (interior_filter.filter_interior, r"llvm\.fmuladd\.v\d+f32"),
        (grid_query.lookup_many, r"fmul <\d+ x double>"),
    ],
    ids=["convex", "hull", "index"],
)
def test_hot_loops_are_vectorised_with_no_reference_counting(hot, instruction, monkeypatch):
    # Cached code cannot be inspected.
    monkeypatch.setattr("ringfence.kernels.jit.compiler._QuickCache.load_overload", lambda *_: None)
    monkeypatch.setattr("ringfence.kernels.jit.compiler._QuickCache.save_overload", lambda *_: None)
    (code,) = Kernel(hot._function, nogil=True).compile().inspect_llvm().values()
    assert re.search(instruction, code)
    assert not re.search(r"call void @NRT_(in|de)cref", code)
    assert not re.search(r"\b(fast|reassoc|nnan|ninf|contract)\b", code)


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")
def test_bounds_checks_reach_our_kernels():
    @kernel
    def past_the_end(values: Floats) -> float:
        return values[len(values)]

    with pytest.raises(IndexError):
        past_the_end(np.zeros(3))
