"""Compressed files, and the one table in a zip, as streams of bytes."""

import bz2
import contextlib
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from ringfence.cells.names import find_column, listing
from ringfence.errors import InputError, Option
from ringfence.formats.gdal.datasets import MAP_SUFFIXES

# Real tables pack to a twentieth or so. Whatever goes far past that is refused, once it is large.
MAX_RATIO = 200
ALWAYS_UNPACKED_BYTES = 2**25

_TABLES = (".csv", ".tsv", ".psv", ".parquet", ".geoparquet", ".xlsx", ".arrow", ".feather")
_MAYBE_TABLES = (".txt", ".dat", ".xyz")
_PAPERS = re.compile(r"read.?me|licen[cs]e|citation|rights|copying|terms", re.IGNORECASE)
_FAULTS = (EOFError, OSError, zlib.error, zipfile.BadZipFile, pa.ArrowInvalid)

_CODECS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {
    "gzip": (rb"\x1f\x8b", lambda file: gzip.GzipFile(fileobj=file)),
    "bzip2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.BZ2File),
    "Zstandard": (
        rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
        lambda file: pa.CompressedInputStream(file, "zstd"),
    ),
}


def decompressed(file: io.BufferedReader) -> io.BufferedReader:
    """The file's content, or the file itself if it is not compressed."""
    for name, (magic, decoder) in _CODECS.items():
        if re.match(magic, file.peek(10)):
            packed = _Counted(file)
            # gzip cannot pack beyond about a thousand to one, and needs no limit.
            limited = None if name == "gzip" else packed
            return io.BufferedReader(_Unpacked(decoder(packed), name, limited))
    return file


def holds_tables(path: Path) -> bool:
    """Whether this is a zip of tables, and not of a map."""
    if not path.is_file():
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return bool(_tables_in(archive))
    except (*_FAULTS, UnicodeDecodeError, NotImplementedError):
        return False  # The reader of maps says what is wrong with it.


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except (zipfile.BadZipFile, UnicodeDecodeError) as error:
        raise InputError(f"the zip or .xlsx workbook is cut off or damaged ({error})") from error
    except NotImplementedError as error:
        raise InputError(f"it cannot be unzipped ({error})") from error


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return "[Content_Types].xml" in archive.namelist()


def check_sizes(members: list[zipfile.ZipInfo]) -> None:
    """`zipfile` gives no more of a member than its stated size."""
    _check_ratio(sum(m.file_size for m in members), sum(m.compress_size for m in members))


def choose_table(archive: zipfile.ZipFile, name: str | None) -> tuple[zipfile.ZipInfo, str | None]:
    """The table to read, and `name` again if that is left to pick a sheet."""
    tables = _tables_in(archive)
    names = [member.filename for member in tables]
    if not tables:
        raise InputError(f"the zip holds no table, only {listing(archive.namelist())}")
    if len(tables) == 1:
        return tables[0], name
    if name is None:
        choice = Option("points_layer")
        raise InputError(f"the zip holds several tables: {listing(names)}. Pick one with ", choice)
    stems = [PurePosixPath(each).stem for each in names]
    return tables[find_column(stems if name in stems else names, name, what="table")], None


@contextlib.contextmanager
def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[io.BufferedReader]:
    check_sizes([member])
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # `zipfile` unpacks the other methods with no bound on memory, or not at all.
        raise InputError("the zip is packed by another method than Deflate. Unzip it first")
    if member.flag_bits & 1:
        raise InputError("the zip has a password. Unzip it first")
    with _damage_named("zip"):
        stream = archive.open(member)
    with stream:
        yield io.BufferedReader(_Unpacked(stream, "zip", None))


def _tables_in(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Beside a map there is no table of points. Beside a table, a .json or .txt is a note."""
    paths = {member: PurePosixPath(member.filename) for member in archive.infolist()}
    suffixes = {
        member: path.suffix.lower()
        for member, path in paths.items()
        if not (member.is_dir() or _PAPERS.match(path.name))
        and not any(part.startswith(".") or part == "__MACOSX" for part in path.parts)
    }
    found = {*suffixes.values()}
    if found & (MAP_SUFFIXES - {".json", ".zip"}) or ".gdbtable" in found:
        return []
    tables = [member for member, suffix in suffixes.items() if suffix in _TABLES]
    if tables or ".json" in found:
        return tables
    return [member for member, suffix in suffixes.items() if suffix in _MAYBE_TABLES]


def _check_ratio(unpacked: int, packed: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED_BYTES, MAX_RATIO * packed):
        raise InputError(
            f"it unpacks to more than {MAX_RATIO} times its size, which is the limit. "
            "If you trust it, unpack it first"
        )


@contextlib.contextmanager
def _damage_named(codec: str) -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        if getattr(error, "errno", None):
            raise
        if "too much memory" in str(error):
            raise InputError("it was packed with too long a window. Unpack it first") from error
        raise InputError(f"the {codec} data is cut off or damaged ({error})") from error


class _Counted(io.RawIOBase):
    """A stream that knows how much of it was read, as a pipe does not."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._stream.readinto(buffer)
        self.count += size
        return size


class _Unpacked(_Counted):
    def __init__(self, stream: Any, codec: str, packed: _Counted | None) -> None:
        super().__init__(stream)
        self._codec, self._packed = codec, packed

    def readinto(self, buffer: Any) -> int:
        with _damage_named(self._codec):
            size = super().readinto(buffer)
        if self._packed is not None:
            _check_ratio(self.count, self._packed.count)
        return size
