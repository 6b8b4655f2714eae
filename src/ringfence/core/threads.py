"""The one thread pool. Kernels are serial and release the GIL; this runs them over ranges."""

import contextlib
import operator
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from ringfence.core.resources import usable_cpus
from ringfence.errors import InputError

Result = TypeVar("Result")

# Points that a thread takes at once: enough to dwarf the Python round a call, and few enough that
# a converted copy stays in the cache.
CHUNK = 1 << 17

# The pool starts a thread only when it has work and none is idle.
MAX_THREADS = 1024

_pool: ThreadPoolExecutor


def _new_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="ringfence")


_new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pool)  # The child has none of the parent's threads.


def thread_count(threads: int | None) -> int:
    """`threads`, else `RINGFENCE_THREADS`, else the CPUs that affinity and quota allow."""
    name = "threads"
    wanted: int | str
    if threads is not None:
        wanted = threads
    elif wanted := os.environ.get("RINGFENCE_THREADS", ""):
        name = "RINGFENCE_THREADS"
    else:
        return min(usable_cpus(), MAX_THREADS)
    with contextlib.suppress(TypeError, ValueError):
        count = int(wanted) if isinstance(wanted, str) else operator.index(wanted)
        if count >= 1:
            return min(count, MAX_THREADS)
    raise InputError(f"{name} must be a whole number of 1 or more, not {wanted!r}")


def run_ranges(
    work: Callable[[int, int], Result], size: int, *, chunk: int, threads: int | None
) -> list[Result]:
    """Call `work(start, stop)` over `range(size)` in chunks, and return the results in order.

    The calling thread takes chunks too, so it sees Ctrl-C between them, and it never waits for a
    thread that has not started. After a failure it waits for none.
    """
    if size <= chunk and (threads is None or thread_count(threads)):
        return [work(0, size)] if size else []
    starts = range(0, size, chunk)
    results: list[Any] = [None] * len(starts)
    chunks = iter(range(len(starts)))
    failed: list[BaseException] = []

    def take_chunks() -> None:
        try:
            for number in chunks:
                if failed:
                    return
                results[number] = work(starts[number], min(starts[number] + chunk, size))
        except BaseException as error:
            failed.append(error)

    helpers = []
    for _ in range(min(thread_count(threads), len(starts)) - 1):
        with contextlib.suppress(RuntimeError):  # No thread can start, or Python is exiting.
            helpers.append(_pool.submit(take_chunks))
    take_chunks()
    for helper in helpers:
        if not helper.cancel() and not failed:
            helper.result()
    if failed:
        raise failed[0]
    return results


def run_interruptibly(work: Callable[[], Result], *, size: int) -> Result:
    """Run one job that cannot be cut into chunks, so that Ctrl-C need not wait for its end.

    Under a million items it is over sooner than anyone notices, and runs in the calling thread.
    """
    if size < 1_000_000 or threading.current_thread() is not threading.main_thread():
        return work()
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    # Python would wait for a pool's thread at exit.
    thread = threading.Thread(target=run, name="ringfence-job", daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.1)  # Windows cannot interrupt an endless wait.
    return outcome.result()
