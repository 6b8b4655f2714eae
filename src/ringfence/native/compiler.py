"""The decorators that compile Python with Numba.

Compiled code allocates nothing: the caller passes outputs and large buffers, and small ones come
from `intrinsics.stack_array`. So Numba's reference counting is off, and an array costs nothing to
pass to a helper. Numba itself is imported only when a kernel's machine code is not in the store.
"""

import functools
import importlib
import os
import threading
from collections.abc import Callable, Collection
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar, cast, get_args, get_type_hints

from ringfence.native import key, loader, notice, numba_private, store
from ringfence.native.deferred import lazy_property, types
from ringfence.native.types import Array

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

_KERNEL_PACKAGES = tuple(f"ringfence.{name.replace('/', '.')}." for name in key.KERNEL_FOLDERS)
_SCALARS = {float: "float64", int: "int64", bool: "boolean"}

key.this_process()  # Now, while the files are those that are being imported.

_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit locks that nobody releases.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def helper(function: Function) -> Function:
    """Compile a function that only other compiled code calls. LLVM inlines the small ones."""
    return _helper(function, inline=False)


def inlined(function: Function) -> Function:
    """A `helper` that LLVM must inline: the body of a hot loop."""
    return _helper(function, inline=True)


def _helper(function: Function, *, inline: bool) -> Function:
    make = functools.partial(numba_private.new_helper, function, inline=inline)
    return cast(Function, numba_private.Callee(make))


class Kernel(Generic[Arguments, Result]):
    """A function that Python calls, with the one signature that it is annotated with. Its machine
    code is loaded, or else compiled, on first use."""

    #: Every kernel whose module has been imported.
    known: ClassVar[list["Kernel[..., Any]"]] = []

    def __init__(self, function: Callable[Arguments, Result], *, nogil: bool) -> None:
        self._function = function
        self._nogil = nogil
        self._entry: Any = None
        self.__doc__, self.__module__ = function.__doc__, function.__module__
        self.name = f"{self.__module__.removeprefix('ringfence.')}.{function.__name__}"
        Kernel.known.append(self)

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if kwargs:
            import inspect

            return self.compile()(*inspect.signature(self._function).bind(*args, **kwargs).args)
        return (self._entry or self.compile())(*args)

    @lazy_property
    def direct(self) -> Callable[Arguments, Result]:
        """The machine code with no Python frame before it, which costs more than one point does.

        It takes no keywords.
        """
        return self.compile()

    @property
    def is_stored(self) -> bool:
        """Whether the key covers its source, and its name is its own."""
        inside = self.__module__.startswith(_KERNEL_PACKAGES)
        return inside and "." not in self._function.__qualname__

    def compile(self) -> Callable[..., Result]:
        """Load or compile the machine code, and return it as a function."""
        with _lock:
            if self._entry is None:
                code = self._stored_code() if self.is_stored else self.object_code()
                self._entry = loader.load(code, self._function.__name__)
        return self._entry

    def library(self) -> Any:
        """Compile afresh, as far as optimised LLVM code: see its `get_llvm_str()`."""
        from ringfence.native.entry_point import add_entry

        entry = functools.partial(add_entry, name=self._function.__name__, nogil=self._nogil)
        return numba_private.compile_library(self._function, _field_types(self._function), entry)

    def object_code(self) -> bytes:
        return self.library().emit_native_object()

    def _stored_code(self) -> bytes:
        if (code := store.find(self.name)) is None:
            notice.announce(store.shipped_key()[1])
            code = self.object_code()
            if key.digest() == key.this_process().sources:  # Else it may mix old and new source.
                store.save(self.name, code)
        return code


def all_kernels(*, without: Collection[str] = ()) -> list[Kernel[..., Any]]:
    """Every kernel of the package, in whichever folder it is, but for the folders `without`."""
    modules = set()
    for source in key.sources():
        parts = source.relative_to(key.PACKAGE).with_suffix("").parts
        if parts[0] != "native" and parts[1] not in without:
            name = ".".join(["ringfence", *parts]).removesuffix(".__init__")
            modules.add(importlib.import_module(name).__name__)
    return [each for each in Kernel.known if each.__module__ in modules]


def kernel(function: Callable[Arguments, Result]) -> Kernel[Arguments, Result]:
    """A `Kernel` that releases the GIL."""
    return Kernel(function, nogil=True)


def brief_kernel(function: Callable[Arguments, Result]) -> Kernel[Arguments, Result]:
    """A `Kernel` that ends sooner than the GIL could be released and taken again."""
    return Kernel(function, nogil=False)


def _field_types(annotated: Any) -> tuple[Any, ...]:
    hints = get_type_hints(annotated, include_extras=True)
    return tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")


def _numba_type(hint: Any) -> Any:
    if hasattr(hint, "__metadata__"):
        kind = hint.__metadata__[0]
        return kind.numba_type() if isinstance(kind, Array) else kind
    if hint in _SCALARS:
        return getattr(types, _SCALARS[hint])
    if get_args(hint):
        return types.BaseTuple.from_types([_numba_type(field) for field in get_args(hint)])
    return types.BaseTuple.from_types(_field_types(hint), hint)
