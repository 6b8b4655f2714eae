"""Stand-ins for objects that are made on first use, such as Numba's. Importing Numba takes longer
than most scripts run, and code that is already compiled does not need it."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, overload

Result = TypeVar("Result")

#: What must run before Numba compiles anything.
registrations: list[Callable[[], object]] = []


class lazy_property(Generic[Result]):
    """`functools.cached_property` without its lock, which a forked child could inherit held.

    Threads that race may each do the work, but they all get the first result.
    """

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self._compute, self._name = compute, compute.__name__
        self.__doc__ = compute.__doc__

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type) -> Result: ...
    def __get__(self, instance: object, owner: type) -> Self | Result:
        if instance is None:
            return self
        return instance.__dict__.setdefault(self._name, self._compute(instance))


class Deferred:
    """Has the attributes of what `make` returns, and calls it when the first one is read."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._made = functools.cache(make)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Tools such as doctest probe every global for these.
            raise AttributeError(name)
        return vars(self).setdefault(name, getattr(self._made(), name))


def deferred_module(name: str) -> Any:
    return Deferred(functools.partial(importlib.import_module, name))


def registration(register: Callable[[], Result]) -> Callable[[], Result]:
    """Have a function that extends Numba run once, and only if something is compiled."""
    once = functools.cache(register)
    registrations.append(once)
    return once


ir = deferred_module("llvmlite.ir")
numba = deferred_module("numba")
types = deferred_module("numba.types")
extending = deferred_module("numba.extending")
