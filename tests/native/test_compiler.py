"""Numba's traps, each caused for real."""

import ast
import math
import re
from pathlib import Path

import numba
import numpy as np
import pytest

import ringfence as rf
from ringfence.kernels.exact.orientation import filtered_determinant
from ringfence.kernels.hull import convex_hull
from ringfence.kernels.locate import convex_sign_test, grid_query
from ringfence.native import loader
from ringfence.native.compiler import all_kernels, kernel
from ringfence.native.types import Floats


def test_after_warm_up_nothing_loads_or_indexes_whatever_the_input(monkeypatch):
    angles = np.linspace(0, 6, 5000)
    large = rf.Polygon(np.cos(angles) * (2 + angles % 0.1), np.sin(angles))
    zones = rf.Zones([large])
    rf.warm_up()
    monkeypatch.setattr("ringfence.plane.cell_grid.build", None)
    points = np.random.default_rng(0).normal(size=(6000, 2))
    forms = points, points.astype("f4"), np.asfortranarray(points), points[::-3], points[:1]
    monkeypatch.setattr(loader, "function", None)
    for form in forms:
        large.locate(form), large.distance(form[:9]), zones.join(form), zones.count(form)
        hull = rf.convex_hull(form)
        hull.min_circle(), hull.min_rectangle(), hull.covers(0, 0)
        rf.convex_hulls(form, groups=np.arange(len(form)) % 7)
        rf.Trigger([large.transformed(rotate=1)][:0], margin=1).update("a", form[0])
    assert large.contains(0, 0)


def test_a_fastmath_caller_does_not_loosen_the_predicate():
    @numba.njit(fastmath=True)
    def careless(x):
        return filtered_determinant(0.0, 0.0, x, 1.0, 1.0, x)

    assert careless(2.0) == (3.0, True)
    assert " fast " not in "".join(careless.inspect_llvm().values())


@pytest.mark.skipif(numba.config.BOUNDSCHECK, reason="bounds checks keep loops scalar")
@pytest.mark.parametrize(
    ("hot", "instruction"),
    [
        (convex_sign_test.locate_convex, r"llvm\.fmuladd\.v\d+f32"),
        (convex_hull.find_hulls, r"llvm\.fmuladd\.v\d+f32"),
        (grid_query.lookup_many, r"fmul <\d+ x double>"),
    ],
    ids=["convex", "hull", "index"],
)
def test_hot_loops_are_vectorised_with_no_reference_counting(hot, instruction):
    code = hot.compiled().llvm_code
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


def test_a_kernel_that_needs_numbas_runtime_is_refused():
    @kernel
    def gamma(value: float) -> float:
        return math.gamma(value)

    with pytest.raises(TypeError, match="needs Numba for numba_gamma"):
        gamma(3.0)


def test_folders_can_be_left_out_of_all_kernels():
    assert convex_hull.find_hulls in all_kernels()
    rest = all_kernels(without=["hull"])
    assert convex_hull.find_hulls not in rest and grid_query.lookup_many in rest


def test_only_one_file_imports_numba():
    importers = set()
    for source in Path(rf.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", None) or each.name for each in node.names]
                importers.update(source.name for name in names if name.split(".")[0] == "numba")
    assert importers == {"numba_private.py"}
