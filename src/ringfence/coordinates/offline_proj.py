"""PROJ's transformations, with no use of the network whatever the host program has set.

A CRS can name a datum grid by its URL, which PROJ fetches if its network is on, as conda's is by
default. Each thread has its own PROJ context, and the setting belongs to that. So where it is on,
the work goes to a thread of ours in which it is off.
"""

import functools
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from ringfence.core.lazy import delaying_fork

if TYPE_CHECKING:
    import pyproj

_lock = threading.Lock()


def call_transformer(source: str, target: str, method: str, *arguments: object) -> Any:
    """Call a method of the `pyproj.Transformer` between two CRSs, east first."""

    def call() -> Any:
        return getattr(_transformer(source, target), method)(*arguments)

    with delaying_fork():
        from pyproj.network import is_network_enabled

        with _lock:
            offline = _offline_thread(os.getpid()) if is_network_enabled() else None
        return call() if offline is None else offline.submit(call).result()


@functools.lru_cache(maxsize=32)
def _transformer(source: str, target: str) -> "pyproj.Transformer":
    """pyproj builds it again for each thread that uses it, in that thread's context."""
    from pyproj import Transformer

    return Transformer.from_crs(source, target, always_xy=True)


@functools.cache
def _offline_thread(_process: int) -> ThreadPoolExecutor:
    """A thread whose network is off. A forked process needs its own.

    pyproj's switch sets the caller's context, and also the default for threads that have none yet.
    So a second thread, which is then dropped, reads that default first and puts it back.
    """
    from pyproj.network import is_network_enabled, set_network_enabled

    offline = ThreadPoolExecutor(1, "ringfence-proj")
    offline.submit(is_network_enabled).result()  # Makes its context now, since that is slow.
    with ThreadPoolExecutor(1) as spare:
        default = spare.submit(is_network_enabled).result()
        try:
            offline.submit(set_network_enabled, False).result()
        finally:
            spare.submit(set_network_enabled, default).result()
    return offline
