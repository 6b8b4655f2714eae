"""Load and index ahead of time, for programs that cannot wait later."""

import contextlib
import importlib
import weakref
from typing import Protocol

from ringfence.core.lazy import delaying_fork, lazy_modules
from ringfence.native.compiler import all_kernels

# `Trigger`, `Polygon` and `Zones` call none of these.
_HULL_PACKAGES = {"enclose", "grouping", "hull", "space", "triangulate"}
# What `sample` and `area` would import in mid-frame.
_LIBRARIES = ("numpy.random", "shapely")

# Indexing a shape with fewer vertices takes too little of a frame to notice.
LARGE = 1000


class Indexed(Protocol):
    """A shape that builds its indexes on first use."""

    def _warm_up(self) -> None: ...


# By identity: hashing a shape reads all its vertices.
_unindexed: "weakref.WeakValueDictionary[int, Indexed]" = weakref.WeakValueDictionary()


def note_shape(shape: Indexed, vertices: int) -> None:
    """Have the next `warm_up` index a new shape, if it is large and still in use."""
    if vertices > LARGE:
        _unindexed[id(shape)] = shape


def warm_up() -> None:
    """Load every kernel and finish indexing the shapes made so far, so that no later call stalls.

    An installed package carries its kernels compiled. In an editable checkout this compiles them,
    once, and keeps them in a cache. With no shapes yet, it only loads the kernels.

    Examples
    --------
    >>> import ringfence as rf
    >>> level = rf.Polygon([(0, 0), (8, 0), (8, 6), (0, 6)])
    >>> rf.warm_up()
    >>> level.contains(3, 2)
    True
    """
    for kernel in all_kernels():
        kernel.compile()
    _finish_indexes()


def compile_frame_kernels() -> None:
    """`warm_up`, without the hulls."""
    for kernel in all_kernels(without=_HULL_PACKAGES):
        kernel.compile()
    _finish_indexes()


def _finish_indexes() -> None:
    with delaying_fork():
        for name in (*_LIBRARIES, *lazy_modules):
            importlib.import_module(name)
    with contextlib.suppress(KeyError):
        while True:
            _unindexed.popitem()[1]._warm_up()
