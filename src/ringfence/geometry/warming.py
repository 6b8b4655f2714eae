"""Compile ahead of time, for programs that cannot wait later."""

import contextlib
import importlib
import pkgutil
import weakref
from typing import Any

from ringfence import kernels
from ringfence.kernels.compiler import Kernel

# What `Trigger`, `Polygon` and `Zones` call.
_FRAME_MODULES = (
    "affine",
    "box_tree",
    "crossing",
    "edge_tree",
    "index_build",
    "index_query",
    "movers",
    "predicates",
    "rings",
    "scene",
    "sieve",
)

# Indexing a shape with fewer vertices takes too little of a frame to notice.
LARGE = 1000

_unindexed: "weakref.WeakSet[Any]" = weakref.WeakSet()


def note_shape(shape: Any, vertices: int) -> None:
    """Have the next `warm_up` index a new shape, if it is large and still in use."""
    if vertices > LARGE:
        _unindexed.add(shape)


def warm_up() -> None:
    """Compile every kernel and finish indexing the shapes made so far, so that no call stalls.

    The first time on a machine this takes a while. After that the kernels load from a cache.
    """
    _compile([module.name for module in pkgutil.iter_modules(kernels.__path__)])
    _finish_indexes()


def compile_frame_kernels() -> None:
    """`warm_up`, without the hulls."""
    _compile(list(_FRAME_MODULES))
    _finish_indexes()


def _compile(modules: list[str]) -> None:
    for name in modules:
        for member in vars(importlib.import_module(f"{kernels.__name__}.{name}")).values():
            if isinstance(member, Kernel):
                member.compile()


def _finish_indexes() -> None:
    with contextlib.suppress(KeyError):
        while True:
            _unindexed.pop()._warm_up()
