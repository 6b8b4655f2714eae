"""Everything that decides a kernel's machine code, so that none is used where it is wrong."""

import functools
import importlib.machinery
import os
from importlib.util import source_hash
from pathlib import Path
from typing import NamedTuple

import llvmlite
import llvmlite.binding as llvm

from ringfence.native import numba_private

PACKAGE = Path(__file__).parents[1]
#: The folders that define kernels.
KERNEL_FOLDERS = ("kernels", "cells/parsers")

#: The environment variables that change what Numba emits.
SETTINGS = (
    "NUMBA_BOUNDSCHECK",
    "NUMBA_CPU_FEATURES",
    "NUMBA_CPU_NAME",
    "NUMBA_DEBUGINFO",
    "NUMBA_ENABLE_AVX",
    "NUMBA_LOOP_VECTORIZE",
    "NUMBA_OPT",
    "NUMBA_SLP_VECTORIZE",
)


class Key(NamedTuple):
    sources: str
    numba: str
    llvmlite: str
    python: str
    settings: str
    #: The CPU features that the code may use.
    features: list[str]


@functools.cache
def this_process() -> Key:
    """The key of code that is compiled here and now."""
    return Key(
        sources=digest(),
        numba=numba_private.version(),
        llvmlite=llvmlite.__version__,
        # Such as `cpython-311-x86_64-linux-gnu`: the version, the ABI and the platform.
        python=importlib.machinery.EXTENSION_SUFFIXES[0].split(".")[1],
        settings=" ".join(f"{name}={os.environ[name]}" for name in SETTINGS if name in os.environ),
        features=_features(),
    )


def sources() -> list[Path]:
    """Every module of compiled code. A kernel holds copies of helpers from any of them."""
    found = []
    for top in (*KERNEL_FOLDERS, "native"):
        for folder, inner, names in os.walk(PACKAGE / top):
            inner[:] = sorted(name for name in inner if name != "__pycache__")
            found += [Path(folder, name) for name in sorted(names) if _is_module(name)]
    return found


def digest() -> str:
    """A hash of the sources. Where they were stripped from an install, it matches nothing."""
    return source_hash(b"\0".join(path.read_bytes() for path in sources()) or os.urandom(8)).hex()


def mismatch(built: Key) -> str | None:
    """Why code with this key cannot run here, if it cannot."""
    here = this_process()
    if built.sources != here.sources:
        return "their source has changed"
    for name, part in (("Python", "python"), ("Numba", "numba"), ("llvmlite", "llvmlite")):
        if getattr(built, part) != getattr(here, part):
            return f"they were built for {name} {getattr(built, part)}, not {getattr(here, part)}"
    if built.settings != here.settings:
        return f"they were built without {here.settings}"
    if missing := sorted(set(built.features) - set(here.features)):
        return f"this CPU lacks {', '.join(missing)}"
    return None


def _is_module(name: str) -> bool:
    return name.endswith(".py") and name.removesuffix(".py").isidentifier()


def _features() -> list[str]:
    if (chosen := os.environ.get("NUMBA_CPU_FEATURES")) is not None:
        return sorted(name[1:] for name in chosen.split(",") if name.startswith("+"))
    try:
        return sorted(name for name, present in llvm.get_host_cpu_features().items() if present)
    except RuntimeError:  # LLVM cannot tell on every system.
        return []
