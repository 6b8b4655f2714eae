"""What only a program that owns its process may do: take signals, hide modules, exit at once."""

import contextlib
import gc
import os
import re
import signal
import socket
import sys
import threading
import types
from typing import NoReturn

from ringfence.formats.atomic import abandon_all

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_REMOTE_FILE_SYSTEMS = tuple(f"pyarrow._{name}" for name in ("azurefs", "gcsfs", "hdfs", "s3fs"))
_UNUSED = ("pandas", "geopandas", *_REMOTE_FILE_SYSTEMS)


def say(message: str) -> None:
    """Print to standard error. Text from a file must not drive the terminal."""
    if sys.stderr is not None:  # Closed, it would send this to standard output, among the rows.
        print(
            _CONTROL.sub(lambda match: repr(match[0])[1:-1], message), file=sys.stderr, flush=True
        )


def start_lean() -> None:
    skip_unused_imports()
    # No command multiplies large matrices, and idle BLAS threads spin while we import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ["PROJ_NETWORK"] = "OFF"  # So `offline_proj` can work on every thread.
    gc.set_threshold(200_000, 100)  # Importing makes many objects and almost no garbage.


def import_arrow_undocumented() -> None:
    """Import pyarrow.compute without the parsing of docstrings that takes half of its time.

    If a later version needs more of the parser, this fails, and the next import is an ordinary one.
    """
    parser = types.ModuleType("pyarrow.vendored.docscrape")
    vars(parser)["NumpyDocString"] = lambda docstring: {"Parameters": []}
    sys.modules[parser.__name__] = parser
    with contextlib.suppress(Exception):
        import pyarrow.compute  # noqa: F401
    del sys.modules[parser.__name__]


def skip_unused_imports() -> None:
    """Stop pyarrow and pyogrio from importing large libraries only because they are installed.

    They remember the result for the life of the process, so library code must never call this.
    """
    sys.meta_path.insert(0, _Unused())


class _Unused:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in _UNUSED or (name == "pyproj" and _pyogrio_is_probing()):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def _pyogrio_is_probing() -> bool:
    probe = sys.modules.get("pyogrio._compat")
    return probe is not None and not hasattr(probe, "HAS_PYPROJ")


def stop_on_signals() -> None:
    """End on Ctrl-C or a kill at once, even while the main thread is inside GDAL or a kernel.

    Python runs a handler only between the main thread's bytecodes, but it reports each signal on a
    socket straight away, where another thread can wait for it.
    """
    # A closed standard stream leaves its number free, for the socket or an output to take.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(spare)
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno())
    names = [name for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    stops = [signal.Signals[name] for name in names]
    for number in stops:
        if signal.getsignal(number) != signal.SIG_IGN:  # nohup, or a job in the background.
            signal.signal(number, lambda *_: None)

    def watch() -> None:
        with reader, writer:
            while (number := reader.recv(1)[0]) not in stops:
                pass
            # Until that module is loaded, there is no worker to stop.
            for child in getattr(sys.modules.get("multiprocessing"), "active_children", list)():
                child.kill()
            abandon_all()
            os._exit(128 + number)

    threading.Thread(target=watch, daemon=True).start()


def shield_children() -> None:
    """Keep Ctrl-C, which a terminal sends to them too, from workers that would print a traceback.

    They inherit the blocked signal. The thread of `stop_on_signals` still takes it, and ends them.
    """
    if sys.platform != "win32":
        from multiprocessing import resource_tracker

        # The tracker would complain of the workers' locks, and starting it unblocks the signal.
        filters = [os.environ.get("PYTHONWARNINGS"), "ignore:resource_tracker"]
        os.environ["PYTHONWARNINGS"] = ",".join(filter(None, filters))
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def leave(status: int) -> NoReturn:
    """Exit without taking the interpreter apart, which is slow once Arrow is loaded."""
    if "distributed" in sys.modules:  # It has exit handlers that matter.
        sys.exit(status)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(status)
