"""Open the library that a wheel carries, and make Python functions of the kernels in it."""

import ctypes
import functools
import os
from collections.abc import Callable
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any, NoReturn

import numpy as np

from ringfence.errors import InstallError
from ringfence.native import cpu, layout

#: The packages that define kernels.
KERNEL_PACKAGES = ("ringfence.kernels", "ringfence.cells.parsers")

_CHOSEN = os.environ.get("RINGFENCE_KERNELS")
#: The folder with a library for each CPU level. A checkout has none, unless it is told of one.
FOLDER = os.path.abspath(_CHOSEN or os.path.join(os.path.dirname(__file__), "linked"))
IS_LINKED = bool(_CHOSEN) or os.path.exists(FOLDER)

_METH_FASTCALL = 0x80

_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))
_keep_for_ever = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_IncRef", ctypes.pythonapi))
_check_layout_once = functools.cache(layout.check)


class _PyMethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def file_name(library: str) -> str:
    """Such as `x86-64-v3.cpython-311-x86_64-linux-gnu.so`, so that no other Python opens it."""
    return library + EXTENSION_SUFFIXES[0]


def _path(level: str) -> str:
    return os.path.join(FOLDER, file_name(level))


def built_levels() -> list[str]:
    return [level for level in cpu.LEVELS if os.path.exists(_path(level))]


@functools.cache
def linked_library() -> ctypes.CDLL:
    """The library of the best level that this CPU runs."""
    if not (built := built_levels()):
        raise InstallError(f"{FOLDER} has no kernels for this Python. Install Ringfence again.")
    usable = cpu.usable_levels()
    if not (suitable := [level for level in usable if level in built]):
        raise InstallError(
            f"Ringfence was built for {built[0]} CPUs, and only {usable[-1]} code can run here. "
            "Install it again on this machine, with pip's --force-reinstall and --no-cache-dir, "
            "or build it for every CPU by setting RINGFENCE_PORTABLE=1."
        )
    try:
        return ctypes.CDLL(_path(suitable[-1]))
    except OSError as error:
        raise InstallError(f"{error}. Install Ringfence again.") from error


def function(library: ctypes.CDLL, symbol: str, name: str) -> Callable[..., Any]:
    """The entry point that `entry_point.py` wrote, as a built-in function."""
    _check_layout_once()
    address = ctypes.cast(library[symbol], ctypes.c_void_p)
    method = _PyMethodDef(name.encode(), address, _METH_FASTCALL, None)
    _keep_for_ever(method)  # Exit handlers and daemon threads may still call it.
    return _new_function(ctypes.addressof(method), NEEDED_OBJECTS, None)


def _raise(pickled: bytes) -> NoReturn:
    """Raise a kernel's exception, which Numba keeps as a constant in the code."""
    import pickle

    kind, arguments, _place = pickle.loads(pickled)
    raise kind(*arguments or ())


#: What every entry point is given as its `self`.
NEEDED_OBJECTS = (np.ndarray, tuple, TypeError, _raise)
