"""Turn LLVM code into a shared library that needs only CPython and the C library.

The linker is Zig's, which comes from PyPI and can link for an older C library than this machine's.
Only a build and a checkout import this module.
"""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import llvmlite.binding as llvm
import ziglang

from ringfence.native import cpu, loader

# Numba calls these through wrappers in its own extension module.
_C_FUNCTIONS = {
    f"numba_{name}{suffix}": f"{name}{suffix}"
    for name in ("frexp", "ldexp", "nextafter")
    for suffix in ("", "f")
}
# Numba takes `PyExc_ValueError` for the class itself, where CPython's is a pointer to it.
_NUMBAS_OWN = ("numba_", "NRT_", "PyExc_")

_SYSTEM = {"win32": "pc-windows-msvc", "darwin": "apple-macosx11.0"}.get(
    sys.platform, "unknown-linux-gnu"
)
_TRIPLE = f"{cpu.ARCHITECTURE}-{_SYSTEM}"


def object_code(kernel: str, entry: str, export: str, level: str) -> bytes:
    """Machine code for a CPU level, from the optimised LLVM code of a kernel and the raw code of
    its entry point. Only the symbol `export` can be seen from outside.

    Each kernel keeps its own copy of its helpers: Numba's names are unique only in one process.
    """
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine(
        cpu=level, opt=3, reloc="pic", codemodel="small"
    )
    module, called = llvm.parse_assembly(entry), llvm.parse_assembly(kernel)
    for each in (module, called):
        each.triple, each.data_layout = _TRIPLE, str(machine.target_data)
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    module.link_in(called)
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name == export:
            symbol.storage_class = "dllexport" if sys.platform == "win32" else "default"
        elif symbol.name == "_Py_NoneStruct" and sys.platform == "win32":
            symbol.storage_class = "dllimport"  # Unlike a function, data must be declared so.
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
        elif symbol.name in _C_FUNCTIONS:
            symbol.name = _C_FUNCTIONS[symbol.name]
        elif symbol.name.startswith(_NUMBAS_OWN):
            raise TypeError(f"{export} needs Numba for {symbol.name}")
    return machine.emit_object(module)


def link(objects: Iterable[bytes], name: str, *, scratch: Path, cache: Path) -> Path:
    """A library in `scratch`. Zig takes seconds to fill an empty `cache` with stubs of libc."""
    library = scratch / loader.file_name(name)
    names = []
    for number, code in enumerate(objects):
        names.append(f"{number}.o")
        (scratch / names[-1]).write_bytes(code)
    zig = Path(ziglang.__file__).with_name("zig")
    caches = {"ZIG_GLOBAL_CACHE_DIR": str(cache), "ZIG_LOCAL_CACHE_DIR": str(scratch)}
    done = subprocess.run(
        [zig, *_command(library.name), *names],
        cwd=scratch,
        env=caches | dict(os.environ),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"could not link {library.name}:\n{done.stderr}")
    return library


def _command(output: str) -> list[str]:
    """Zig's arguments. CPython's own symbols are found when the library is opened."""
    if sys.platform == "win32":
        # In MinGW's mode the linker reads the DLLs themselves, and needs no import libraries.
        python = Path(sys.base_prefix, "python{}{}.dll".format(*sys.version_info))
        system = Path(os.environ["SYSTEMROOT"], "System32")
        needed = map(str, [python, system / "ucrtbase.dll", system / "ntdll.dll"])
        return ["lld-link", "-lldmingw", "-dll", "-noentry", f"-out:{output}", *needed]
    shared = ["cc", "-shared", "-s", "-O2", "-o", output, "-target"]
    if sys.platform == "darwin":
        return [*shared, f"{cpu.ARCHITECTURE}-macos.11.0", "-undefined", "dynamic_lookup"]
    return [*shared, f"{cpu.ARCHITECTURE}-linux-gnu.2.17"]
