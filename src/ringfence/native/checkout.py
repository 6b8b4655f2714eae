"""Run kernels with no build step: Numba compiles each on first use, into a library of its own.

The libraries are kept in `__pycache__`, and trusted as far as the bytecode there is. Numba's own
cache would not do: it watches only a function's own file, and needs Numba in every process.
"""

import contextlib
import ctypes
import functools
import importlib.util
import os
from collections.abc import Callable
from pathlib import Path

from ringfence.errors import InstallError
from ringfence.native import cpu, loader, notice

PACKAGE = Path(__file__).parents[1]
#: The folders that define kernels.
KERNEL_FOLDERS = ("kernels", "cells/parsers")

_CACHE = Path(__file__).with_name("__pycache__")


def sources(*folders: str) -> list[Path]:
    found = []
    for top in folders:
        for folder, inner, names in os.walk(PACKAGE / top):
            inner[:] = sorted(name for name in inner if name != "__pycache__")
            found += [Path(folder, name) for name in sorted(names) if _is_module(name)]
    return found


def _is_module(name: str) -> bool:
    return name.endswith(".py") and name.removesuffix(".py").isidentifier()


def _digest() -> str:
    """A hash of all that decides the code. A kernel holds copies of helpers from any file."""
    numba = importlib.util.find_spec("numba")
    installed = numba and numba.origin and Path(numba.origin).stat().st_mtime
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    texts = [path.read_bytes() for path in sources(*KERNEL_FOLDERS, "native")]
    return importlib.util.source_hash(
        b"\0".join([repr((installed, settings)).encode(), *texts])
    ).hex()


#: First called while the files are those that are being imported.
digest_at_import = functools.cache(_digest)


@functools.cache
def best_level() -> str:
    def probe_code() -> bytes:
        from ringfence.native import linker

        return linker.probe_code()

    return cpu.usable_levels(lambda: _library(cpu.PROBE, probe_code, keep=True))[-1]


def kernel_library(name: str, code_for: Callable[[str], bytes], *, keep: bool) -> ctypes.CDLL:
    """The library with one kernel. `code_for(level)` compiles it if it is not in the cache."""
    return _library(f"{name}-{best_level()}", lambda: code_for(best_level()), keep=keep)


def _library(name: str, make_code: Callable[[], bytes], *, keep: bool) -> ctypes.CDLL:
    cached = _CACHE / digest_at_import() / loader.file_name(name)
    with contextlib.suppress(OSError):
        if keep:
            return ctypes.CDLL(str(cached))

    require_compiler("This copy of Ringfence has no compiled kernels")
    import tempfile

    from ringfence.native import linker

    notice.announce("a checkout does so once after each edit")
    with contextlib.suppress(OSError):
        _CACHE.mkdir(exist_ok=True)
    # Windows cannot delete a library that is open.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        zig_cache = _CACHE / "zig" if os.access(_CACHE, os.W_OK | os.X_OK) else scratch
        library = linker.link([make_code()], name, scratch=scratch, cache=zig_cache)
        is_current = _digest() == digest_at_import()  # Else it may mix old and new source.
        return ctypes.CDLL(
            str(cached if keep and is_current and _save(library, cached) else library)
        )


def _save(library: Path, cached: Path) -> bool:
    """Rename a whole copy into place, as other processes may be opening or writing it too."""
    draft = cached.with_name(f"{os.urandom(8).hex()}.tmp")
    try:
        cached.parent.mkdir(exist_ok=True)
        draft.write_bytes(library.read_bytes())
        draft.replace(cached)
    except OSError:
        with contextlib.suppress(OSError):
            draft.unlink()
        return False
    return True


def require_compiler(reason: str) -> None:
    if not all(map(importlib.util.find_spec, ("numba", "ziglang"))):
        raise InstallError(f'{reason}. To compile them: pip install "ringfence[compiler]"')
