"""Stand-ins for Numba's objects. Importing Numba takes longer than most scripts run, and code that
is already compiled does not need it."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")

#: What must run before Numba compiles anything.
registrations: list[Callable[[], object]] = []


class Deferred:
    """Has the attributes of what `make` returns, and calls it when the first one is read."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._made = functools.cache(make)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Tools such as doctest probe every global for these.
            raise AttributeError(name)
        return getattr(self._made(), name)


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
