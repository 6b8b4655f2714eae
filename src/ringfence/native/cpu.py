"""The CPU levels that kernels are compiled for, and which of them this machine can run.

x86-64 has the levels of its System V ABI: `x86-64-v3` adds AVX2 and FMA, and `x86-64-v4` adds
AVX-512. Every other architecture has one level. Python cannot ask the CPU, but NumPy has done so,
and has also checked that the operating system saves the wider registers.
"""

import os
import sys

from numpy._core._multiarray_umath import __cpu_features__ as FEATURES

from ringfence.errors import InstallError

if sys.platform == "win32":
    ARCHITECTURE = "x86_64" if "AMD64" in sys.version else "aarch64"
else:
    ARCHITECTURE = os.uname().machine.replace("arm64", "aarch64")

#: LLVM's names for the levels. Each can run the code of those before it.
LEVELS = ("x86-64", "x86-64-v3", "x86-64-v4") if ARCHITECTURE == "x86_64" else ("generic",)

# NumPy's name for each level above the first. Before 2.4 it names only the vector instructions.
_NEEDS = {
    "x86-64-v3": ("X86_V3", ("AVX2", "FMA3", "F16C")),
    "x86-64-v4": ("X86_V4", ("AVX512_SKX",)),
}


def usable_levels() -> list[str]:
    """The levels that this CPU runs, the best last, and none above `RINGFENCE_CPU`."""
    highest = os.environ.get("RINGFENCE_CPU") or LEVELS[-1]
    if highest not in LEVELS:
        raise InstallError(f"RINGFENCE_CPU must be one of {', '.join(LEVELS)}, not {highest!r}")
    usable = [LEVELS[0]]
    for level in LEVELS[1 : LEVELS.index(highest) + 1]:
        whole, parts = _NEEDS[level]
        if not FEATURES.get(whole, all(map(FEATURES.get, parts))):
            break
        usable.append(level)
    return usable
