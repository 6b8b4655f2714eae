"""PROJ's transformations, with no use of the network whatever the host program has set.

A CRS can name a datum grid by its URL, which PROJ fetches if its network is on, as conda's is by
default. pyproj can turn that off only for the whole process. So where it is on, the work goes to a
child process in which it is off.
"""

import functools
import os
import pickle
import subprocess
import sys
import threading
from typing import TYPE_CHECKING, Any

from ringfence.core.lazy import delaying_fork

if TYPE_CHECKING:
    import pyproj

_lock = threading.Lock()


def call_transformer(source: str, target: str, method: str, *arguments: object) -> Any:
    """Call a method of the `pyproj.Transformer` between two CRSs, east first."""
    with delaying_fork():
        from pyproj import network

        if not network.is_network_enabled():
            return _call_here(source, target, method, *arguments)
        with _lock:
            result = _call_in_child(source, target, method, *arguments)
    if isinstance(result, Exception):
        raise result
    return result


def _call_here(source: str, target: str, method: str, *arguments: object) -> Any:
    return getattr(_transformer(source, target), method)(*arguments)


@functools.lru_cache(maxsize=32)
def _transformer(source: str, target: str) -> "pyproj.Transformer":
    from pyproj import Transformer

    return Transformer.from_crs(source, target, always_xy=True)


def _call_in_child(*request: object) -> Any:
    child = _child_of(os.getpid())
    assert child.stdin is not None and child.stdout is not None
    try:
        pickle.dump(request, child.stdin)
        child.stdin.flush()
        return pickle.load(child.stdout)
    except BaseException:  # After Ctrl-C, its answer would be taken for that of the next call.
        child.kill()
        _child_of.cache_clear()
        raise


@functools.cache
def _child_of(_process: int) -> "subprocess.Popen[bytes]":
    """It ends when its input closes, as that does when this process ends."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PROJ_NETWORK": "OFF", "PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # A terminal's Ctrl-C is for the parent to deal with.
    )


def _serve() -> None:
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        try:
            result = _call_here(*pickle.load(sys.stdin.buffer))
        except Exception as error:
            result = error
        pickle.dump(result, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
