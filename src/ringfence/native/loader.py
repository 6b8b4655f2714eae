"""Turn a kernel's object code into a Python function, with LLVM's linker and without Numba."""

import builtins
import ctypes
import functools
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from ringfence.native import numba_private

#: The symbol of the function that `entry_point.py` writes.
ENTRY = "ringfence_entry"

_METH_FASTCALL = 0x80

_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))
_keep_for_ever = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_IncRef", ctypes.pythonapi))


class _PyMethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def load(code: bytes, name: str) -> Callable[..., Any]:
    # An engine for each kernel: Numba's symbols are unique only in the process that made them.
    machine = _target().create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    # Asking for an address links the code. `finalize_object` would compile the empty module too.
    method = _PyMethodDef(name.encode(), engine.get_function_address(ENTRY), _METH_FASTCALL, None)
    _keep_for_ever((engine, code, method))  # Exit handlers and daemon threads may still call it.
    return _new_function(ctypes.addressof(method), (np.ndarray, tuple), None)


@functools.cache
def _target() -> Any:
    """This machine, with the symbols defined that LLVM would not find in the process."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    symbols = {"_Py_NoneStruct": id(None), **numba_private.c_functions()}
    for name, value in vars(builtins).items():
        if isinstance(value, type) and issubclass(value, BaseException):
            symbols[f"PyExc_{name}"] = id(value)
    for name, address in symbols.items():
        llvm.add_symbol(name, address)
    return llvm.Target.from_triple(llvm.get_process_triple())
