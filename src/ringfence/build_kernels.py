"""Compile every kernel and link them into one library for each CPU level, for a wheel or a bundle.

Run it as `python -m ringfence.build_kernels FOLDER [--portable]`.
"""

import argparse
import functools
import gc
import multiprocessing
import os
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from ringfence.core import resources
from ringfence.native import cpu, linker
from ringfence.native.compiler import all_kernels

_BYTES_A_WORKER = 700 << 20
# At Python's own threshold, collecting Numba's garbage takes 7% of the time.
_OBJECTS_A_COLLECTION = 100_000


def build(folder: Path, *, portable: bool) -> None:
    """Build the best level for this machine, or every level if `portable`.

    It sets Numba's environment variables, so it needs a process of its own.
    """
    for name in [name for name in os.environ if name.startswith("NUMBA_")]:
        del os.environ[name]
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        for level in cpu.LEVELS if portable else cpu.usable_levels()[-1:]:
            library = linker.link(_compile_all(level), level, scratch=scratch, cache=scratch)
            shutil.copy(library, folder)


def _compile_all(level: str) -> list[bytes]:
    # The workers' Numba then vectorises loops for this level, and not for this machine.
    os.environ.update(NUMBA_CPU_NAME=level, NUMBA_CPU_FEATURES="")
    batches = _batches()
    by_memory = max(1, resources.available_bytes() // _BYTES_A_WORKER)
    workers = min(resources.usable_cpus(), by_memory, len(batches))
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, spawn, gc.set_threshold, (_OBJECTS_A_COLLECTION,)) as pool:
        compiled = pool.map(functools.partial(_compile, level=level), batches)
        return [code for batch in compiled for code in batch]


def _batches() -> list[list[str]]:
    """The kernels by module, since a process compiles the helpers that they share only once.

    Later modules come first: they import the most, and a long batch should not start last.
    """
    modules: dict[str, list[str]] = {}
    for kernel in all_kernels():
        if not kernel.is_packaged:
            raise TypeError(f"{kernel.name} must be defined at the top level of its module")
        modules.setdefault(kernel.__module__, []).append(kernel.name)
    return list(modules.values())[::-1]


def _compile(names: list[str], level: str) -> list[bytes]:
    return [kernel.object_code(level) for kernel in all_kernels() if kernel.name in names]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--portable", action="store_true", help="build for every CPU level")
    build(**vars(parser.parse_args()))
