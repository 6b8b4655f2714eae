"""Work on a stream of items that overlaps with making them, and with taking the results."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_WORKERS = 6  # One reader and one writer keep no more busy, and each holds an item.


def in_order(
    process: Callable[[Item], Result], items: Iterator[Item], threads: int
) -> Generator[tuple[Item, Callable[[], Result]], None, None]:
    """Each item, with a call that gives its result or raises its error.

    One thread makes the items and others process them, a few ahead of the caller. Closing this
    waits for those threads.

    >>> [outcome() for _, outcome in in_order(abs, iter([-1, -2, -3]), threads=2)]
    [1, 2, 3]
    """
    if threads == 1:
        yield from ((item, partial(process, item)) for item in items)
        return
    count = min(threads, MOST_WORKERS)
    with ThreadPoolExecutor(count) as workers, ThreadPoolExecutor(1) as reader:

        def read() -> tuple[Item, Callable[[], Result]] | None:
            item = next(items, None)
            return None if item is None else (item, workers.submit(process, item).result)

        ahead: deque[Future[tuple[Item, Callable[[], Result]] | None]]
        ahead = deque(reader.submit(read) for _ in range(count + 1))
        try:
            while started := ahead.popleft().result():
                ahead.append(reader.submit(read))
                yield started
        finally:
            for future in ahead:
                future.cancel()
