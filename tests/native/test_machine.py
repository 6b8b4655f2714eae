"""What is asked of the CPU, of CPython and of NumPy before any kernel runs."""

import llvmlite.binding as llvm
import pytest

from ringfence.errors import InstallError
from ringfence.native import cpu, layout

x86 = pytest.mark.skipif(cpu.ARCHITECTURE != "x86_64", reason="needs x86-64")
OLD_NUMPY = dict.fromkeys(("AVX2", "FMA3", "F16C", "AVX512_SKX"), True)


@x86
@pytest.mark.parametrize(
    ("changes", "best"),
    [
        ({}, "x86-64-v4"),
        ({"AVX512_SKX": False}, "x86-64-v3"),
        ({"AVX2": False}, "x86-64"),
        ({"FMA3": False}, "x86-64"),
        ({"X86_V3": True, "X86_V4": True}, "x86-64-v4"),
        ({"X86_V3": True, "X86_V4": False}, "x86-64-v3"),
        ({"X86_V3": False, "X86_V4": False}, "x86-64"),
    ],
    ids=str,
)
def test_a_level_needs_every_feature(changes, best, monkeypatch):
    monkeypatch.delenv("RINGFENCE_CPU", raising=False)
    monkeypatch.setattr(cpu, "FEATURES", OLD_NUMPY | changes)
    assert cpu.usable_levels()[-1] == best


@x86
def test_this_cpu_is_seen_as_llvm_sees_it(monkeypatch):
    monkeypatch.delenv("RINGFENCE_CPU", raising=False)
    has = llvm.get_host_cpu_features()
    expected = "x86-64-v4" if has["avx512vl"] else "x86-64-v3" if has["avx2"] else "x86-64"
    assert cpu.usable_levels()[-1] == expected


def test_an_unknown_level_is_refused(monkeypatch):
    monkeypatch.setenv("RINGFENCE_CPU", "avx2")
    with pytest.raises(InstallError, match=r"RINGFENCE_CPU must be one of .*, not 'avx2'"):
        cpu.usable_levels()


@pytest.mark.parametrize(
    "field", ["TYPE", "SIZE", "FLOAT_VALUE", "DATA", "NDIM", "DTYPE", "KIND", "BYTE_ORDER"]
)
def test_a_moved_field_is_noticed(field, monkeypatch):
    layout.check()
    monkeypatch.setattr(layout, field, getattr(layout, field) - layout.WORD)
    with pytest.raises(InstallError, match="cannot read the objects"):
        layout.check()
