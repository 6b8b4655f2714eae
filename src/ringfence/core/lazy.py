"""Work that is done on first use, in a way that is safe with threads and with `fork`."""

import concurrent.futures.thread  # noqa: F401
import contextlib
import importlib
import os
import threading
from collections.abc import Iterator

import ringfence.native.compiler  # noqa: F401
from ringfence.native.deferred import Deferred
from ringfence.native.deferred import lazy_property as lazy_property

# Seconds. Another library's hook could hold a lock that the busy thread needs.
_LONGEST_WAIT = 60

#: The name of every module that has a stand-in.
lazy_modules: list[str] = []

_busy_threads: list[int] = []
_changed = threading.Condition()


@contextlib.contextmanager
def delaying_fork() -> Iterator[None]:
    """Make another thread's `fork` wait. A child cannot finish a half-done import, nor take the
    locks that PROJ and GEOS hold during a call."""
    with _changed:
        _busy_threads.append(threading.get_ident())
    try:
        yield
    finally:
        with _changed:
            _busy_threads.remove(threading.get_ident())
            _changed.notify_all()


def lazy_module(name: str) -> Deferred:
    """Stand for a module, and import it when one of its names is first used.

    Importing all that a shape can do takes longer than a small script runs. Unlike an `import` in
    a function, this costs nothing on later calls, is safe with `fork`, and `warm_up` knows of it.
    """
    lazy_modules.append(name)
    return Deferred(delaying_fork()(lambda: importlib.import_module(name)))


def _before_fork() -> None:
    _changed.acquire()
    _changed.wait_for(lambda: set(_busy_threads) <= {threading.get_ident()}, _LONGEST_WAIT)


# Later hooks run first. The thread pool's and the compiler's take locks that a busy thread may
# need, so their modules are imported above.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_changed.release, after_in_child=_changed.release
    )
