"""The CPU levels that kernels are compiled for, and which of them this machine can run.

x86-64 has the levels of its System V ABI: `x86-64-v3` adds AVX2 and FMA, and `x86-64-v4` adds
AVX-512. The bits are those of CPUID and XCR0, in volume 2 of Intel's Software Developer's Manual.
Every other architecture has one level.
"""

import ctypes
import os
import sys
from collections.abc import Callable

from ringfence.errors import InstallError
from ringfence.native.deferred import ir

if sys.platform == "win32":
    ARCHITECTURE = "x86_64" if "AMD64" in sys.version else "aarch64"
else:
    ARCHITECTURE = os.uname().machine.replace("arm64", "aarch64")

#: LLVM's names for the levels. Each can run the code of those before it.
LEVELS = ("x86-64", "x86-64-v3", "x86-64-v4") if ARCHITECTURE == "x86_64" else ("generic",)
#: The name of the library that holds `probe_module`.
PROBE = "cpuid"

_EAX, _EBX, _ECX = range(3)
_BASIC, _STRUCTURED, _EXTENDED = 1, 7, 0x8000_0001
_Bits = tuple[int, ...]
# For each level above the first: the CPUID bits by leaf and register, and the XCR0 bits, which
# say that the operating system saves the wider registers.
_NEEDS: dict[str, tuple[dict[tuple[int, int], _Bits], _Bits]] = {
    "x86-64-v3": (
        {
            # SSE3, SSSE3, FMA, CX16, SSE4.1, SSE4.2, MOVBE, POPCNT, XSAVE, OSXSAVE, AVX, F16C
            (_BASIC, _ECX): (0, 9, 12, 13, 19, 20, 22, 23, 26, 27, 28, 29),
            (_STRUCTURED, _EBX): (3, 5, 8),  # BMI1, AVX2, BMI2
            (_EXTENDED, _ECX): (0, 5),  # LAHF, LZCNT
        },
        (1, 2),
    ),
    "x86-64-v4": ({(_STRUCTURED, _EBX): (16, 17, 28, 30, 31)}, (5, 6, 7)),  # F, DQ, CD, BW, VL
}


def usable_levels(open_probe: Callable[[], ctypes.CDLL]) -> list[str]:
    """The levels that this CPU runs, the best last, and none above `RINGFENCE_CPU`."""
    highest = os.environ.get("RINGFENCE_CPU") or LEVELS[-1]
    if highest not in LEVELS:
        raise InstallError(f"RINGFENCE_CPU must be one of {', '.join(LEVELS)}, not {highest!r}")
    usable = [LEVELS[0]]
    for level in LEVELS[1 : LEVELS.index(highest) + 1]:
        if not _supports(open_probe(), level):
            break
        usable.append(level)
    return usable


def _supports(probe: ctypes.CDLL, level: str) -> bool:
    features, saved = _NEEDS[level]
    return (
        probe.cpuid(0, _EAX) >= _STRUCTURED
        and all(_has(probe.cpuid(*place), bits) for place, bits in features.items())
        and _has(probe.xcr0(), saved)  # Last, as it is an illegal instruction without OSXSAVE.
    )


def _has(word: int, bits: _Bits) -> bool:
    return all(word >> bit & 1 for bit in bits)


def probe_module() -> str:
    """LLVM code for `cpuid(leaf, register)` and `xcr0()`, since Python cannot ask the CPU."""
    module, word = ir.Module(), ir.IntType(32)

    cpuid = ir.Function(module, ir.FunctionType(word, [word, word]), "cpuid")
    builder, (leaf, wanted) = ir.IRBuilder(cpuid.append_basic_block()), cpuid.args
    declared = ir.FunctionType(ir.LiteralStructType([word] * 4), [word, word])
    operands = "={ax},={bx},={cx},={dx},{ax},{cx}"
    registers = builder.asm(declared, "cpuid", operands, [leaf, word(0)], side_effect=True)
    result = builder.extract_value(registers, _EAX)
    for register in (_EBX, _ECX):
        is_wanted = builder.icmp_unsigned("==", wanted, word(register))
        result = builder.select(is_wanted, builder.extract_value(registers, register), result)
    builder.ret(result)

    xcr0 = ir.Function(module, ir.FunctionType(word, []), "xcr0")
    builder, declared = ir.IRBuilder(xcr0.append_basic_block()), ir.FunctionType(word, [word])
    builder.ret(builder.asm(declared, "xgetbv", "={ax},{cx},~{dx}", [word(0)], side_effect=True))
    return str(module)
