"""The two decorators that compile Python with Numba, and the array types of their signatures.

Compiled code allocates nothing: the caller passes outputs and large buffers, and small ones come
from `intrinsics.stack_array`. So Numba's reference counting is off, and an array costs nothing to
pass to a helper.
"""

import contextlib
import functools
import hashlib
import importlib
import os
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import (
    Any,
    ClassVar,
    Generic,
    ParamSpec,
    TypeVar,
    cast,
    get_args,
    get_type_hints,
)

import llvmlite.binding as llvm
import numba
from numba import types
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from ringfence import kernels

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])


_SCALARS = {float: types.float64, int: types.int64, bool: types.boolean}

# An unset `fastmath` would be inherited from the caller.
_OPTIONS: dict[str, Any] = {
    "fastmath": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}

if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit a lock that nobody releases.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def helper(function: Function) -> Function:
    """Compile a function that only other compiled code calls. LLVM inlines the small ones."""
    return _helper(function, forceinline=False)


def inlined(function: Function) -> Function:
    """A `helper` that LLVM must inline: the body of a hot loop."""
    return _helper(function, forceinline=True)


def _helper(function: Function, *, forceinline: bool) -> Function:
    options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": forceinline}
    dispatcher: Any = numba.njit(**options)(function)
    compile_for = dispatcher.get_call_template
    # Numba would compile it again for each constant that is passed to it.
    dispatcher.get_call_template = lambda args, kws: compile_for(
        tuple(map(types.unliteral, args)), kws
    )
    return cast(Function, dispatcher)


class _QuickCache(FunctionCache):
    """Numba's own cache imports its whole compiler before it loads anything, which is half of a
    short script's run. Finished machine code needs only the runtime's symbols."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


class Kernel(Generic[Arguments, Result]):
    """A function that Python calls, compiled on first use for the one signature it is annotated
    with, and cached on disk."""

    #: Every kernel whose module has been imported.
    known: ClassVar[list["Kernel[..., Any]"]] = []

    def __init__(self, function: Callable[Arguments, Result], *, nogil: bool) -> None:
        self._function = function
        self._nogil = nogil
        self._dispatcher: Any = None
        self.__doc__, self.__module__ = function.__doc__, function.__module__
        Kernel.known.append(self)
        # Numba names its cache files after the function, and watches only that function's file.
        function.__qualname__ = f"{function.__name__}_{_build_digest()}"

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return (self._dispatcher or self.compile())(*args, **kwargs)

    def compile(self) -> Any:
        """Compile, or load from the cache, and return Numba's dispatcher."""
        with global_compiler_lock:
            if self._dispatcher is None:
                dispatcher: Any = numba.njit(nogil=self._nogil, **_OPTIONS)(self._function)
                with contextlib.suppress(RuntimeError):  # No folder is writable: run uncached.
                    dispatcher._cache = _QuickCache(self._function)
                try:
                    dispatcher.compile(_field_types(self._function))
                except OSError:
                    if not dispatcher.signatures:  # Otherwise only saving failed: a full disk.
                        raise
                dispatcher.disable_compile()
                self._dispatcher = dispatcher
        return self._dispatcher

    @functools.cached_property
    def unchecked(self) -> Callable[Arguments, Result]:
        """The machine code without Numba's type dispatch, which costs more than one point does.

        The caller answers for the dtype and layout of every array.
        """
        (compiled,) = self.compile().overloads.values()
        return compiled.entry_point


def all_kernels() -> list[Kernel[..., Any]]:
    """Every kernel of the package, in whichever folder it is."""
    for module in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}."):
        importlib.import_module(module.name)
    return [each for each in Kernel.known if each.__module__.startswith(kernels.__name__)]


def kernel(function: Callable[Arguments, Result]) -> Kernel[Arguments, Result]:
    """A `Kernel` that releases the GIL."""
    return Kernel(function, nogil=True)


def brief_kernel(function: Callable[Arguments, Result]) -> Kernel[Arguments, Result]:
    """A `Kernel` that ends sooner than the GIL could be released and taken again."""
    return Kernel(function, nogil=False)


def _field_types(annotated: Any) -> tuple[types.Type, ...]:
    hints = get_type_hints(annotated, include_extras=True)
    return tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")


def _numba_type(hint: Any) -> types.Type:
    if hasattr(hint, "__metadata__"):
        return hint.__metadata__[0]
    if hint in _SCALARS:
        return _SCALARS[hint]
    if get_args(hint):
        return types.BaseTuple.from_types([_numba_type(field) for field in get_args(hint)])
    # Numba converts no field of a named tuple, so its input arrays must really be read-only.
    return types.BaseTuple.from_types(_field_types(hint), hint)


@functools.cache
def _build_digest() -> str:
    """Everything that decides the machine code, so that no two builds share a cache file."""
    settings = [getattr(numba.config, name) for name in ("BOUNDSCHECK", "CPU_NAME", "CPU_FEATURES")]
    build = (numba.__version__, llvm.get_host_cpu_name(), settings)
    digest = hashlib.sha256(repr(build).encode())
    for source in sorted(Path(kernels.__path__[0]).rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]
