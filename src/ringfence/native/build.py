"""Compile every kernel into a folder, for a wheel or a bundle to carry.

Run it as `python -m ringfence.native.build FOLDER`.
"""

import json
import multiprocessing
import os
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from ringfence.native import key, store
from ringfence.native.compiler import all_kernels

# LLVM's names for x86-64-v3, which Intel's CPUs have had since 2013 and AMD's since 2015.
_X86_64_V3 = (
    *("avx", "avx2", "bmi", "bmi2", "crc32", "cx16", "f16c", "fma", "lzcnt", "movbe", "popcnt"),
    *("sahf", "sse3", "sse4.1", "sse4.2", "ssse3", "xsave"),
)


def build(folder: Path) -> None:
    """Replace `folder`. It sets Numba's environment variables, so it needs a process of its own."""
    for name in key.SETTINGS:
        os.environ.pop(name, None)
    cpu, features = _baseline(key.this_process().features)
    built = key.this_process()._replace(features=features)
    os.environ["NUMBA_CPU_NAME"] = cpu
    os.environ["NUMBA_CPU_FEATURES"] = ",".join(f"+{name}" for name in features)

    if (folder / store.KEY_FILE).exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True, exist_ok=True)
    batches = _batches()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = min(cores or 1, len(batches))
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        for compiled in pool.map(_compile, batches):
            for name, code in compiled.items():
                (folder / f"{name}.bin").write_bytes(store.seal(code, name, built))
    (folder / store.KEY_FILE).write_text(json.dumps(built._asdict(), indent=2))


def _baseline(features: list[str]) -> tuple[str, list[str]]:
    """A CPU that most machines of this kind can stand in for, this one among them."""
    return ("x86-64-v3", list(_X86_64_V3)) if set(features) >= set(_X86_64_V3) else ("generic", [])


def _batches() -> list[list[str]]:
    """The kernels by module, since a process compiles the helpers that they share only once.

    Later modules come first: they import the most, and a long batch should not start last.
    """
    modules: dict[str, list[str]] = {}
    for kernel in all_kernels():
        if not kernel.is_stored:
            raise TypeError(f"{kernel.name} must be defined at the top level of its module")
        modules.setdefault(kernel.__module__, []).append(kernel.name)
    return list(modules.values())[::-1]


def _compile(names: list[str]) -> dict[str, bytes]:
    return {kernel.name: kernel.object_code() for kernel in all_kernels() if kernel.name in names}


if __name__ == "__main__":
    build(Path(sys.argv[1]))
