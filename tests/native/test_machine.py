"""What is asked of the CPU, of CPython and of NumPy before any kernel runs."""

import llvmlite.binding as llvm
import pytest

from ringfence.errors import InstallError
from ringfence.native import checkout, cpu, layout

x86 = pytest.mark.skipif(cpu.ARCHITECTURE != "x86_64", reason="needs x86-64")
EVERY_BIT = -1


class Probe:
    """A CPU with every feature but one. `missing` is a leaf, a register and a bit."""

    def __init__(self, missing=(None, None, 0), saved=0xE7):
        self.missing, self.saved = missing, saved

    def cpuid(self, leaf, register):
        if leaf == 0:
            return 13
        return EVERY_BIT ^ (1 << self.missing[2] if (leaf, register) == self.missing[:2] else 0)

    def xcr0(self):
        assert self.missing != (1, 2, 27), "an illegal instruction"
        return self.saved


@x86
@pytest.mark.parametrize(
    ("probe", "best"),
    [
        pytest.param(Probe(), "x86-64-v4", id="all"),
        pytest.param(Probe((7, 1, 31)), "x86-64-v3", id="no AVX-512VL"),
        pytest.param(Probe(saved=0x7), "x86-64-v3", id="the system does not save AVX-512"),
        pytest.param(Probe((7, 1, 5)), "x86-64", id="no AVX2"),
        pytest.param(Probe((1, 2, 12)), "x86-64", id="no FMA"),
        pytest.param(Probe((1, 2, 27)), "x86-64", id="no OSXSAVE"),
        pytest.param(Probe(saved=0x3), "x86-64", id="the system does not save AVX"),
    ],
)
def test_a_level_needs_every_feature(probe, best, monkeypatch):
    monkeypatch.delenv("RINGFENCE_CPU", raising=False)
    assert cpu.usable_levels(lambda: probe)[-1] == best


@x86
def test_this_cpu_is_seen_as_llvm_sees_it(monkeypatch):
    monkeypatch.delenv("RINGFENCE_CPU", raising=False)
    has = llvm.get_host_cpu_features()
    expected = "x86-64-v4" if has["avx512vl"] else "x86-64-v3" if has["avx2"] else "x86-64"
    assert checkout.best_level.__wrapped__() == expected


def test_an_unknown_level_is_refused(monkeypatch):
    monkeypatch.setenv("RINGFENCE_CPU", "avx2")
    with pytest.raises(InstallError, match=r"RINGFENCE_CPU must be one of .*, not 'avx2'"):
        cpu.usable_levels(Probe)


@pytest.mark.parametrize(
    "field", ["TYPE", "SIZE", "FLOAT_VALUE", "DATA", "NDIM", "DTYPE", "KIND", "BYTE_ORDER"]
)
def test_a_moved_field_is_noticed(field, monkeypatch):
    layout.check()
    monkeypatch.setattr(layout, field, getattr(layout, field) - layout.WORD)
    with pytest.raises(InstallError, match="cannot read the objects"):
        layout.check()
