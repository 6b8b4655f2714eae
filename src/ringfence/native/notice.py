"""The one line that explains a wait for the compiler."""

import contextlib
import sys
from collections.abc import Callable, Iterator


def _tell_a_terminal(line: str) -> None:
    # A windowed program may have no standard error, or one that is closed.
    with contextlib.suppress(AttributeError, OSError, ValueError):
        if sys.stderr.isatty():
            print(line, file=sys.stderr, flush=True)


_listeners: list[Callable[[str], None]] = [_tell_a_terminal]
_told: list[Callable[[str], None]] = []


def announce(reason: str) -> None:
    tell = _listeners[-1]
    if tell not in _told:
        _told.append(tell)
        tell(f"Compiling Ringfence's kernels for this machine: {reason}.")


@contextlib.contextmanager
def sent_to(tell: Callable[[str], None]) -> Iterator[None]:
    """Give the line to `tell`, and not to the terminal."""
    _listeners.append(tell)
    try:
        yield
    finally:
        _listeners.remove(tell)
        if tell in _told:
            _told.remove(tell)
