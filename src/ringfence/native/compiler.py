"""The decorators that compile Python with Numba.

Compiled code allocates nothing: the caller passes outputs and large buffers, and small ones come
from `intrinsics.stack_array`. So Numba's reference counting is off, and an array costs nothing to
pass to a helper. A wheel carries the kernels linked, and never imports Numba.

Kernels are serial, as Numba's `parallel=True` aborts on concurrent calls and after `fork`.
"""

import functools
import importlib
import os
import threading
from collections.abc import Callable, Collection
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar, cast, get_args, get_type_hints

from ringfence.native import loader, numba_private
from ringfence.native.deferred import lazy_property, types
from ringfence.native.types import Array

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

_SCALARS = {float: "float64", int: "int64", bool: "boolean"}

if not loader.IS_LINKED:
    import ringfence.native.checkout  # noqa: F401  It must see the files before they are imported.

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
        self._symbol = self.name.replace(".", "__")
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
    def is_packaged(self) -> bool:
        """Whether a build finds it, under a name of its own. A test's kernel is not."""
        inside = self.__module__.startswith(loader.KERNEL_PACKAGES)
        return inside and "." not in self._function.__qualname__

    def compile(self) -> Callable[..., Result]:
        """Load or compile the machine code, and return it as a function."""
        with _lock:
            if self._entry is None:
                self._entry = self._load()
        return self._entry

    def _load(self) -> Callable[..., Result]:
        if loader.IS_LINKED and self.is_packaged:
            library = loader.linked_library()
        else:
            from ringfence.native import checkout

            library = checkout.kernel_library(self.name, self.object_code, keep=self.is_packaged)
        return loader.function(library, self._symbol, self._function.__name__)

    def compiled(self) -> numba_private.Compiled:
        """Compile afresh, as far as optimised LLVM code."""
        return numba_private.Compiled(self._function, _field_types(self._function))

    def object_code(self, level: str) -> bytes:
        from ringfence.native import entry_point, linker

        compiled, name = self.compiled(), self._function.__name__
        entry = entry_point.entry_code(compiled, symbol=self._symbol, name=name, nogil=self._nogil)
        return linker.object_code(compiled.llvm_code, entry, self._symbol, level)


def all_kernels(*, without: Collection[str] = ()) -> list[Kernel[..., Any]]:
    """Every kernel of the package, but for those in the subpackages or modules `without`."""
    import pkgutil

    modules = set()
    for package in map(importlib.import_module, loader.KERNEL_PACKAGES):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if module.name.split(".")[2] not in without:
                modules.add(importlib.import_module(module.name).__name__)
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
