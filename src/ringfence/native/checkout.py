"""Run kernels with no build step: each is compiled and linked on first use, as for a wheel.

The libraries are kept in `__pycache__`, and trusted as far as the bytecode there is. Numba's own
dispatcher and cache would take a second to load in every process, would check arguments by other
rules than a wheel does, and would miss an edit to a helper in another file.
"""

import contextlib
import ctypes
import functools
import importlib.util
import os
import sys
from collections.abc import Callable
from pathlib import Path

from ringfence.errors import InstallError
from ringfence.native import cpu, loader

PACKAGE = Path(__file__).parents[1]
_CACHE = PACKAGE / "native" / "__pycache__"


def _version() -> str:
    """It changes with any kernel's file, since a kernel holds copies of helpers from all over."""
    files = [*PACKAGE.glob("native/[!.]*.py")]
    for package in loader.KERNEL_PACKAGES:
        files += PACKAGE.parent.joinpath(*package.split(".")).rglob("[!.]*.py")
    if (numba := importlib.util.find_spec("numba")) and numba.origin:
        files.append(Path(numba.origin))
    times = sorted(file.stat().st_mtime_ns for file in files)
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    return importlib.util.source_hash(repr((times, settings)).encode()).hex()


# Chosen before any kernel is imported, so that old code never goes into a newer version's folder.
_FOLDER = _CACHE / _version()


def kernel_library(name: str, code_for: Callable[[str], bytes], *, keep: bool) -> ctypes.CDLL:
    """The library with one kernel. `code_for(level)` compiles it if it is not in the cache."""
    level = cpu.usable_levels()[-1]
    cached = _FOLDER / loader.file_name(f"{name}-{level}")
    with contextlib.suppress(OSError):
        return ctypes.CDLL(str(cached))

    require_compiler("This copy of Ringfence has no compiled kernels")
    import shutil
    import tempfile

    from ringfence.native import linker

    _explain_the_wait()
    # Windows cannot delete a library that is open.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        with contextlib.suppress(OSError):
            _FOLDER.mkdir(parents=True, exist_ok=True)
        zig_cache = _CACHE / "zig" if os.access(_FOLDER, os.W_OK) else scratch
        library = linker.link([code_for(level)], name, scratch=scratch, cache=zig_cache)
        with contextlib.suppress(OSError):
            if keep:  # Other processes must see all of the file or none.
                Path(shutil.copy(library, _FOLDER / scratch.name)).replace(cached)
        return ctypes.CDLL(str(library))


@functools.cache
def _explain_the_wait() -> None:
    if sys.stderr and sys.stderr.isatty():
        print("Compiling Ringfence's kernels, as a checkout does after an edit.", file=sys.stderr)


def require_compiler(reason: str) -> None:
    if not all(map(importlib.util.find_spec, ("numba", "ziglang"))):
        raise InstallError(f'{reason}. To compile them: pip install "ringfence[compiler]"')
