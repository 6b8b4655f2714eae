"""Keeping GDAL to the file that it is given, with settings that other threads do not see.

A file could send GDAL to a server, or to any other file on this computer. GDAL picks a driver by
content, whatever the extension, and pyogrio cannot narrow that choice. So each file is vetted.
"""

import contextlib
import ctypes
import functools
import re
import shutil
import sqlite3
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from ringfence.errors import InputError
from ringfence.formats.input_file import InputFile, read_head
from ringfence.formats.paths import sidecars

_SETTINGS = {
    "GML_DOWNLOAD_SCHEMA": "NO",
    "GML_DOWNLOAD_WFS_SCHEMA": "NO",  # Its older name.
    "GML_REGISTRY": "/vsimem/none",  # The usual one lists schemas on the web.
    "GML_SKIP_RESOLVE_ELEMS": "ALL",
    "GML_FIELDTYPES": "ALWAYS_STRING",  # Or 001 would become 1.
    "OGR_FLATGEOBUF_STREAM_BASE_IMPL": "YES",  # Its own Arrow reader garbles a missing geometry.
    "OGR_SQLITE_ALLOW_EXTERNAL_ACCESS": "NO",
}
_SHARED_SETTINGS_LOCK = threading.Lock()  # Taken only on Windows, which has no fork.
# How GDAL knows virtual layers, web services, command pipelines and planetary labels.
_SIGNATURES = (
    b"<ogrvrtdatasource",
    b"<ogrwfsdatasource",
    b"wfs_capabilities",
    b"gdal_streamed_alg",
    b"://pds.nasa.gov",
    b"pds_version_id",
    b"lblsize",
)
_MAPINFO_SIGNATURES = (b"create view", b"isseamless")
_URL_MARKS = str.maketrans("!;?", "___")  # pyogrio reads these as parts of a URL.

_VIRTUAL = re.compile(r"\bvirtual\b.*\busing\b|\bogr_datasource_load_layers\b", re.I | re.DOTALL)
_SPATIAL_INDEX = re.compile(
    r'create virtual table (?:"(?:[^"]|"")+"|\w+) using '
    r"(?:rtree\([\w, ]+\)|Virtual(?:SpatialIndex|Elementary|KNN2?)\(\))",
    re.I,
)

_OLD_EPSG_ADDRESS = re.compile(rb"https?://www\.opengis\.net/gml/srs/epsg\.xml#")
_LINKED_SRS = re.compile(
    rb"""srsName(?!\s*=\s*["'](?:(?:EPSG|CRS|urn):|http://www\.opengis\.net/def/crs/|(?=["'])))""",
    re.I,
)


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
    with contextlib.ExitStack() as stack:
        if gdal := _library():
            ours = {name.encode(): value.encode() for name, value in _SETTINGS.items()}
            for name, value in ours.items():
                before = gdal.CPLGetThreadLocalConfigOption(name, None)
                stack.callback(gdal.CPLSetThreadLocalConfigOption, name, before)
                gdal.CPLSetThreadLocalConfigOption(name, value)
        else:
            stack.enter_context(_SHARED_SETTINGS_LOCK)
            stack.enter_context(shared_settings(_SETTINGS))
        yield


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
def shared_settings(settings: dict[str, str]) -> Iterator[None]:
    """Settings that every thread sees, GDAL's own among them."""
    import pyogrio

    before = {name: pyogrio.get_gdal_config_option(name) for name in settings}
    try:
        pyogrio.set_gdal_config_options(settings)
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
    filters = cast(list[object], warnings.filters)
    entry = ("ignore", pattern := _OneThread(), Warning, None, 0)
    filters.insert(0, entry)
    try:
        yield
    finally:
        pattern.thread = None  # Another thread may have copied the list.
        with contextlib.suppress(ValueError):
            filters.remove(entry)


def vet(file: InputFile) -> Path:
    """A path that GDAL may be given for this file: its own, or that of a harmless copy."""
    path = file.on_disk().absolute()
    head = b"" if path.is_dir() else read_head(path)
    text = head.partition(b"\0")[0]  # GDAL searches it as a C string.
    _refuse_pointer(path, head)
    suffix = file.format.suffixes[0]
    # These would reach a driver whose own checks have not been made.
    is_json = head.lstrip(b"\xef\xbb\xbf\xff\xfe\x00\x1e \t\r\n").startswith((b"{", b"["))
    if is_json or b"<kml" in text:
        raise InputError(f"it is not the {suffix} file that its name says")
    name = path.name.translate(_URL_MARKS)
    if path.suffix.lower() != suffix:
        name += suffix
    if b"opengis.net/gml" in text:
        # A copy has no schema beside it, which could include others from anywhere.
        copy = file.scratch() / name
        copy.write_bytes(_self_contained_gml(path.read_bytes()))
        return copy
    if str(path).translate(_URL_MARKS) == str(path.with_name(name)) == str(path):
        return path
    folder = file.scratch()
    (shutil.copytree if path.is_dir() else shutil.copyfile)(path, folder / name)
    for each in sidecars(path):
        shutil.copyfile(each, folder / each.name.translate(_URL_MARKS))
    return folder / name


def _refuse_pointer(path: Path, head: bytes) -> None:
    """Refuse a file that only says where the data is."""
    if head.startswith(b"SQLite format 3"):
        found = _has_virtual_table(path)
    else:
        signatures = _SIGNATURES + (_MAPINFO_SIGNATURES if path.suffix.lower() == ".tab" else ())
        text = head.partition(b"\0")[0].lower()
        found = any(signature in text for signature in signatures)
    if found:
        raise InputError(
            "it refers to another data source, which is never followed: "
            "give the file that holds the data"
        )


def _has_virtual_table(path: Path) -> bool:
    """Whether the database has one that is not a spatial index."""
    schema = [sql or "" for (sql,) in query_sqlite(path, "SELECT sql FROM sqlite_master")]
    return any(_VIRTUAL.search(sql) and not _SPATIAL_INDEX.fullmatch(sql) for sql in schema)


def query_sqlite(path: Path, sql: str) -> list[tuple[Any, ...]]:
    with open_sqlite(path) as database:
        return database.execute(sql).fetchall()


@contextlib.contextmanager
def open_sqlite(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            yield database
    except sqlite3.OperationalError as error:  # Such as another program's lock.
        raise InputError(f"SQLite cannot open it: {error}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"it is cut off or damaged ({error})") from error


def _self_contained_gml(data: bytes) -> bytes:
    """GML whose every CRS is a code that GDAL can look up without a server."""
    data = _OLD_EPSG_ADDRESS.sub(b"EPSG:", data)
    if _LINKED_SRS.search(data):
        raise InputError("its srsName is a link, which is never followed: use an EPSG code")
    return data
