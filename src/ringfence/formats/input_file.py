"""From a name to the files that it holds: through pipes, compression, zips and folders of maps.

A URL is downloaded first. No name is handed to a reader that could take it for one.
"""

import bz2
import contextlib
import gzip
import io
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, TYPE_CHECKING

import pyarrow as pa

from ringfence.cells.names import listing
from ringfence.errors import InputError, InputWarning
from ringfence.formats.atomic import scratch_folder
from ringfence.formats.paths import (
    STDIN,
    OpenFile,
    display_name,
    is_folder,
    is_hidden,
    is_url,
    maps_among,
    maps_in,
    may_be_note,
)
from ringfence.formats.registry import (
    EXCEL,
    GEODATABASE,
    ZIP,
    Format,
    format_named,
    identify,
    suffix_of,
    unpacked_name,
)

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# Real files pack up to about 100 times. What goes far past that is refused, once it is large.
MAX_RATIO = 200
ALWAYS_UNPACKED_BYTES = 2**22  # Parsed, JSON or XML may take 30 times as much.
MAX_SCRATCH_BYTES = 16 * 2**30

_HEAD_BYTES = 2**16  # GDAL identifies a file by its first kilobytes.
_COPY_BYTES = 2**22
_MAYBE_TABLES = (".txt", ".dat", ".xyz", ".wkt")
_PAPERS = re.compile(r"read.?me|licen[cs]e|citation|rights|copying|terms", re.IGNORECASE)
_FAULTS = (EOFError, OSError, UnicodeDecodeError, zlib.error, zipfile.BadZipFile, pa.ArrowInvalid)
_CODECS: dict[str, tuple[bytes, Callable[..., io.BufferedIOBase]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    "Zstandard": (
        rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
        lambda file: pa.CompressedInputStream(file, "zstd"),
    ),
}


@dataclass
class InputFile:
    """What every reader is given. Whatever it enters on `stack` is closed after the reading."""

    label: str  # What to call it in a message.
    name: str  # Its own name, without the suffix of any compression.
    opener: Callable[[], io.BufferedReader]
    stack: contextlib.ExitStack
    encoding: str | None = None  # As the user named it.
    path: Path | None = None  # A file on disk that holds just these bytes, if there is one.
    progress: Callable[[], float | None] = lambda: None  # The share that has been unpacked.
    packed_size: Callable[[], int] | None = None  # How many bytes it has been unpacked from.
    notes: list[InputWarning] = field(default_factory=list)  # What decoding it had to guess.

    @cached_property
    def stream(self) -> io.BufferedReader:
        return self.opener()

    @cached_property
    def format(self) -> Format:
        if self.path and self.path.is_dir():  # No other folder is taken for a file.
            return GEODATABASE
        if not (head := read_head(self.path) if self.path else self.stream.peek()):
            raise InputError("the file is empty")
        return identify(self.name, head)

    @property
    def size(self) -> int | None:
        return self.path.stat().st_size if self.path else None

    @property
    def stored_size(self) -> int | None:
        """The bytes that it took as the user gave it, or None for a pipe."""
        return self.packed_size() if self.packed_size else self.size

    @property
    def stem(self) -> str:
        return PurePath(self.name).stem

    def on_disk(self) -> Path:
        """A path, for a reader that seeks or goes by name. Any other source is copied there."""
        if self.path is None:
            path = self.scratch() / (PurePath(self.name).name or "input")
            with path.open("wb") as copy:
                while copy.write(self.stream.read(_COPY_BYTES)):
                    _check_scratch_size(copy.tell())
            self.path = path
            self.stream = self.stack.enter_context(path.open("rb"))
        return self.path

    def note(self, notes: list[InputWarning]) -> None:
        self.notes += [note.about(self.label) for note in notes]

    def scratch(self) -> Path:
        """A new, empty folder, which lasts as long as the reading."""
        return self.stack.enter_context(scratch_folder())


@contextlib.contextmanager
def refusing(faults: tuple[type[Exception], ...], cause: str) -> Iterator[None]:
    """Raise a library's complaints about a file as an `InputError`. The system's own pass."""
    try:
        yield
    except faults as error:
        if isinstance(error, InputError | MemoryError) or getattr(error, "errno", None):
            raise
        raise InputError(f"{cause} ({str(error).strip()})") from error


def read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _check_scratch_size(size: int) -> None:
    if size > MAX_SCRATCH_BYTES:
        raise InputError(
            f"it takes more than the limit of {MAX_SCRATCH_BYTES:,} bytes in the temporary "
            "folder. Give it as an unpacked local file"
        )


def open_files(source: str, encoding: str | None, stack: contextlib.ExitStack) -> list[InputFile]:
    """The file itself, or else the maps in a folder, or the maps or tables in a zip."""
    if source == STDIN:
        return _unwrapped(InputFile(display_name(source), "", _standard_input, stack, encoding))
    if isinstance(source, OpenFile):
        is_text = isinstance(source.stream.read(0), str)
        stream: io.BufferedReader = io.BufferedReader(_Borrowed(source.stream), _HEAD_BYTES)
        name, encoding = PurePath(source).name, "utf-8" if is_text else encoding
        return _unwrapped(InputFile(str(source), name, lambda: stream, stack, encoding))
    if is_url(source):
        return _unwrapped(_downloaded(source, encoding, stack))
    if not is_folder(path := Path(source)):
        return _unwrapped(_local_file(path, source, encoding, stack))
    return [
        _decompressed(_local_file(each, f"{source} ({each.name})", encoding, stack))
        for each in maps_in(path)
    ]


def allow_streaming(file: InputFile) -> None:
    """Lift our limit from gzip that is read in bounded memory. It has its own, of 1,032 to 1."""
    if isinstance(raw := file.stream.raw, _Unpacked) and raw.codec == "gzip":
        raw.packed = None


def check_ratio(unpacked: int, packed: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED_BYTES, MAX_RATIO * packed):
        raise InputError(
            f"it unpacks to more than the limit of {MAX_RATIO} times its size. "
            "If you trust it, unpack it first"
        )


def check_workbook(file: InputFile) -> None:
    """A workbook is a zip, and has the same limits."""
    _check_members(file, _open_zip(file).infolist())


def _standard_input() -> io.BufferedReader:
    if sys.stdin is None or sys.stdin.closed:
        raise InputError("it is closed. Pipe a table in, or name a file")
    assert isinstance(sys.stdin.buffer, io.BufferedReader)
    return sys.stdin.buffer


def _local_file(
    path: Path, label: str, encoding: str | None, stack: contextlib.ExitStack
) -> InputFile:
    def opener() -> io.BufferedReader:
        return stack.enter_context(path.open("rb"))

    is_pipe = not (path.is_file() or path.is_dir())
    return InputFile(label, path.name, opener, stack, encoding, None if is_pipe else path)


def _downloaded(url: str, encoding: str | None, stack: contextlib.ExitStack) -> InputFile:
    from ringfence.formats.download import download

    label = display_name(url)
    name = re.sub(r"[^\w.-]", "_", PurePosixPath(label).name) if format_named(label) else "download"
    if suffix_of(name) in (".shp", ".tab", ".mif"):
        raise InputError("it is one of several files that make a map. Give a zip of them all")
    path = stack.enter_context(scratch_folder()) / name
    download(url, path, _check_scratch_size)
    return _local_file(path, label, encoding, stack)


def _unwrapped(file: InputFile) -> list[InputFile]:
    file = _decompressed(file)
    if file.format not in (ZIP, EXCEL):
        return [file]
    archive = _open_zip(file)
    if "[Content_Types].xml" in archive.namelist():
        file.format = EXCEL
        return [file]
    return _members(file, archive)


def _decompressed(file: InputFile) -> InputFile:
    if file.path and file.path.is_dir():
        return file
    head = read_head(file.path) if file.path else file.stream.peek()
    for codec, (magic, decoder) in _CODECS.items():
        if re.match(magic, head):
            return _through(file, codec, decoder)
    return file


def _through(file: InputFile, codec: str, decoder: Callable[..., io.BufferedIOBase]) -> InputFile:
    packed, size = _Counted(file.stream), file.size
    return replace(
        file,
        name=unpacked_name(file.name),
        opener=lambda: io.BufferedReader(_Unpacked(decoder(packed), codec, packed)),
        path=None,
        progress=lambda: packed.count / size if size else None,
        packed_size=lambda: packed.count,
    )


def _open_zip(file: InputFile) -> zipfile.ZipFile:
    path = file.on_disk()
    with _damage_named("zip or .xlsx"):
        return file.stack.enter_context(zipfile.ZipFile(path))


def _members(file: InputFile, archive: zipfile.ZipFile) -> list[InputFile]:
    """The maps, or else the tables. Beside a table, a .json or .txt file is a note about it."""
    members = {
        PurePosixPath(member.filename): member
        for member in archive.infolist()
        if unpacked_name(member.filename) == member.filename  # Limits would multiply.
    }
    maps = maps_among({*members, *(folder for path in members for folder in path.parents)})
    tables = [path for path, member in members.items() if _is_table(path) and not member.is_dir()]
    sure = [path for path in tables if suffix_of(path) not in _MAYBE_TABLES]
    if maps and not (sure and all(map(may_be_note, maps))):
        return _extracted_maps(file, archive)
    if not tables:
        raise InputError(f"the zip holds no table or map, only {listing(archive.namelist())}")
    return [_streamed(file, archive, members[path]) for path in sure or tables]


def _is_table(member: PurePosixPath) -> bool:
    named = format_named(member)
    return bool(named and named.rows) and not (is_hidden(member) or _PAPERS.match(member.name))


def _extracted_maps(file: InputFile, archive: zipfile.ZipFile) -> list[InputFile]:
    """A map may have sidecars, so the whole zip is unpacked."""
    _check_members(file, archive.infolist())
    _check_scratch_size(sum(member.file_size for member in archive.infolist()))
    folder = file.scratch()
    with _damage_named("zip"):
        archive.extractall(folder)
    found = maps_among(path.relative_to(folder) for path in folder.rglob("*"))
    return [
        _local_file(folder / path, f"{file.label} ({path.as_posix()})", file.encoding, file.stack)
        for path in found
        if unpacked_name(path.name) == path.name and not is_folder(folder / path)
    ]


def _streamed(file: InputFile, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> InputFile:
    def opener() -> io.BufferedReader:
        _check_members(file, [member])
        with _damage_named("zip"):
            stream = file.stack.enter_context(archive.open(member))
        assert isinstance(stream, io.BufferedIOBase)
        return io.BufferedReader(_Unpacked(stream, "zip", None))

    label, size = f"{file.label} ({member.filename})", partial(_packed_size, file, [member])
    return InputFile(label, member.filename, opener, file.stack, file.encoding, packed_size=size)


def _packed_size(file: InputFile, members: list[zipfile.ZipInfo]) -> int:
    """What the members say, unless the zip is smaller or was itself unpacked from less."""
    return min(sum(member.compress_size for member in members), file.stored_size or 0)


def _check_members(file: InputFile, members: list[zipfile.ZipInfo]) -> None:
    """`zipfile` gives no more of a member than its stated size."""
    check_ratio(sum(member.file_size for member in members), _packed_size(file, members))
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        # `zipfile` unpacks the other methods with no bound on memory, or not at all.
        raise InputError("the zip is packed by another method than Deflate. Unzip it first")
    if any(member.flag_bits & 1 for member in members):
        raise InputError("the zip has a password. Unzip it first")


def _damage_named(codec: str) -> contextlib.AbstractContextManager[None]:
    other = "with too long a window" if codec == "Zstandard" else "in a way that is not read"
    faults = (*_FAULTS, NotImplementedError)
    return refusing(faults, f"the {codec} data is cut off or damaged, or was packed {other}")


class _Borrowed(io.RawIOBase):
    """A caller's file from where it stands, with text as UTF-8. Closing this leaves it open."""

    def __init__(self, stream: IO[bytes] | IO[str]) -> None:
        self._stream, self._left = stream, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        if not self._left:
            with refusing((UnicodeError,), "it was opened as text, and is not. Open it with 'rb'"):
                data = self._stream.read(len(view))
                self._left = data.encode() if isinstance(data, str) else data
        size = min(len(view), len(self._left))
        view[:size], self._left = self._left[:size], self._left[size:]
        return size


class _Counted(io.RawIOBase):
    """A stream that knows how much of it was read, as a pipe does not."""

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._stream = stream
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        size = self._stream.readinto(buffer)
        self.count += size
        return size


class _Unpacked(_Counted):
    """A decompressor's output, which may not outgrow what it has read of `packed`."""

    def __init__(self, stream: io.BufferedIOBase, codec: str, packed: _Counted | None) -> None:
        super().__init__(stream)
        self.codec, self.packed = codec, packed

    def readinto(self, buffer: "WriteableBuffer") -> int:
        with _damage_named(self.codec):
            size = super().readinto(buffer)
        if self.packed is not None:
            check_ratio(self.count, self.packed.count)
        return size
