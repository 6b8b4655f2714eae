"""Calling GDAL with our settings, which the program's other threads must not see."""

import contextlib
import ctypes
import functools
import re
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from ringfence.errors import InputError

KML_FIELDS = ("id", "Name", "description", "timestamp", "begin", "end", "snippet")
KML_STYLE = ("altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon")
_SETTINGS = {
    # Under their usual names, these would swallow the values of a file's own fields.
    **{f"LIBKML_{name.upper()}_FIELD": f"kml:{name}" for name in KML_FIELDS + KML_STYLE},
    "GML_DOWNLOAD_SCHEMA": "NO",
    "GML_DOWNLOAD_WFS_SCHEMA": "NO",  # Its older name.
    "GML_REGISTRY": "/vsimem/none",  # The usual one lists schemas on the web.
    "GML_SKIP_RESOLVE_ELEMS": "ALL",
    "GML_FIELDTYPES": "ALWAYS_STRING",  # Or 001 would become 1.
    "LIBKML_EXTERNAL_STYLE": "NO",
    "LIBKML_LAUNDER_FIELD_NAMES": "NO",  # Or every letter outside ASCII would become _.
    "LIBKML_READ_GROUND_OVERLAY": "NO",  # Or the frame of a picture would be a zone.
    "OGR_FLATGEOBUF_STREAM_BASE_IMPL": "YES",  # Its own Arrow reader garbles a missing geometry.
    "OGR_SQLITE_ALLOW_EXTERNAL_ACCESS": "NO",
}
_SHARED_SETTINGS_LOCK = threading.Lock()  # Taken only on Windows, which has no fork.
_this_thread = threading.local()


@contextlib.contextmanager
def calling_gdal() -> Iterator[None]:
    """Our settings for the length of one call, no warnings, and failure as an `InputError`."""
    with _settings(), _no_warnings():
        try:
            yield
        except (InputError, MemoryError):
            raise
        except (RuntimeError, OSError, ValueError, pa.ArrowException) as error:
            reason = str(error).partition("\n")[0].partition("; It might help")[0]
            reason = re.sub(r"\S*\.ringfence-\w+[/\\]", "", reason)[:200]  # The folder of our copy.
            raise InputError(
                f"GDAL cannot read it, and it may be cut off or damaged ({reason})"
            ) from error


@contextlib.contextmanager
def _settings() -> Iterator[None]:
    # Setting one again frees its old value, to which an open driver may still point.
    if getattr(_this_thread, "has_settings", False):
        yield
        return
    with _thread_settings(library) if (library := _library()) else _shared_settings():
        _this_thread.has_settings = True
        try:
            yield
        finally:
            _this_thread.has_settings = False


@functools.cache
def _library() -> ctypes.CDLL | None:
    """pyogrio's own GDAL, whose settings for one thread pyogrio does not wrap."""
    from pyogrio import _ogr

    library = ctypes.CDLL(_ogr.__file__)
    if not hasattr(library, "CPLSetThreadLocalConfigOption"):  # Windows looks in no dependency.
        return None
    library.CPLGetThreadLocalConfigOption.restype = ctypes.c_char_p
    return library


@contextlib.contextmanager
def _thread_settings(gdal: ctypes.CDLL) -> Iterator[None]:
    ours = {name.encode(): value.encode() for name, value in _SETTINGS.items()}
    before = {name: gdal.CPLGetThreadLocalConfigOption(name, None) for name in ours}
    try:
        for name, value in ours.items():
            gdal.CPLSetThreadLocalConfigOption(name, value)
        yield
    finally:
        for name, value in before.items():
            gdal.CPLSetThreadLocalConfigOption(name, value)


@contextlib.contextmanager
def _shared_settings() -> Iterator[None]:
    import pyogrio

    with _SHARED_SETTINGS_LOCK:
        before = {name: pyogrio.get_gdal_config_option(name) for name in _SETTINGS}
        try:
            pyogrio.set_gdal_config_options(_SETTINGS)
            yield
        finally:
            pyogrio.set_gdal_config_options(before)


class _OneThread:
    """In place of a warnings filter's pattern: it matches whatever one thread warns of."""

    def __init__(self) -> None:
        self.thread: int | None = threading.get_ident()

    def match(self, _message: str) -> bool:
        return threading.get_ident() == self.thread


@contextlib.contextmanager
def _no_warnings() -> Iterator[None]:
    """`catch_warnings` would silence every thread, and undo the filters that others add."""
    filters: Any = warnings.filters
    entry = ("ignore", pattern := _OneThread(), Warning, None, 0)
    filters.insert(0, entry)
    try:
        yield
    finally:
        pattern.thread = None  # Another thread may have copied the list.
        with contextlib.suppress(ValueError):
            filters.remove(entry)
