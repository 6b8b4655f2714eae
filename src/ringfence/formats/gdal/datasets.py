"""What a path leads to: local files of known formats, found in folders and zips, and vetted."""

import contextlib
import glob
import gzip
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ringfence.errors import InputError, InputWarning, naming
from ringfence.formats.atomic import scratch_folder
from ringfence.formats.gdal.encodings import codec_named
from ringfence.formats.gdal.external_sources import refuse_pointer, self_contained_gml
from ringfence.formats.gdal.text_copies import Copies, mif_in_utf8, xml_in_utf8
from ringfence.formats.json.stream import LINE_SUFFIXES

MAX_UNZIPPED_BYTES = 16 * 2**30
#: Past its first 32 MiB, a file may unpack to this many times its size.
MAX_EXPANSION = 200

_JSON = {".json", ".geojson", ".topojson", ".tmj", *LINE_SUFFIXES}
_GDAL = {".shp", ".gpkg", ".sqlite", ".fgb", ".gdb", ".kml", ".gml", ".gpx", ".tab", ".mif", ".dxf"}
_ARCHIVES = {".zip", ".kmz", ".shz"}
MAP_SUFFIXES = _JSON | _GDAL | _ARCHIVES

_SIDECARS = {
    ".shp": (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".shp.xml"),
    ".tab": (".dat", ".dbf", ".map", ".id", ".ind"),
    ".mif": (".mid",),
    ".gpkg": (".gpkg-wal", ".gpkg-shm", ".gpkg-journal", ".gpkg.aux.xml"),
    ".sqlite": (".sqlite-wal", ".sqlite-shm", ".sqlite-journal"),
}
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # Others unpack with no bound on memory.
_HEAD_BYTES = 2**16  # GDAL identifies a file by its first kilobytes.
_PLAIN_NAME = str.maketrans("!;?", "___")  # pyogrio reads these as parts of a URL.


class Dataset(NamedTuple):
    """A file that is safe to open, what to call it in a message, and how it starts."""

    path: Path
    label: str
    head: bytes
    encoding: str | None = None  # As the user named it.
    notes: tuple[InputWarning, ...] = ()

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def is_json(self) -> bool:
        start = self.head.lstrip(b"\xef\xbb\xbf\xff\xfe\x00\x1e \t\r\n")
        return self.suffix in _JSON or start.startswith((b"{", b"["))

    @property
    def json_driver(self) -> str | None:
        """GDAL's driver for the kinds of JSON that it reads."""
        if re.search(rb'"geometryType"\s*:\s*"esri', self.head):
            return "ESRIJSON"
        return "TopoJSON" if re.search(rb'"type"\s*:\s*"Topology"', self.head) else None


def local_path(path: str | Path) -> Path:
    """The path, if it names something on this computer."""
    if "://" in str(path) or str(path).startswith("/vsi"):
        raise InputError(f"{path} is not a local file: download it first")
    if not Path(path).exists():
        raise InputError(f"{path}: no such file")
    return Path(path)


def files_read(path: str | Path) -> list[Path]:
    """Every existing file that opening this path may read, so that no output replaces one."""
    source = Path(path)
    if not source.is_dir():
        return [file for file in (source, *_sidecars(source)) if file.exists()]
    if source.suffix.lower() == ".gdb":
        return sorted(source.iterdir())
    return [file for member in _maps_in(source, "*") for file in files_read(member)]


def _sidecars(path: Path) -> list[Path]:
    suffixes = _SIDECARS.get(path.suffix.lower(), ())
    found = path.parent.glob(f"{glob.escape(path.stem)}.*") if suffixes else ()
    return sorted(file for file in found if file.name[len(path.stem) :].lower() in suffixes)


@contextlib.contextmanager
def open_datasets(path: str | Path, encoding: str | None = None) -> Iterator[list[Dataset]]:
    """The file itself, or those of a known format in a folder or zip."""
    source, encoding = local_path(path), encoding and codec_named(encoding)
    with contextlib.ExitStack() as stack:

        def scratch() -> Path:
            return stack.enter_context(scratch_folder())

        with naming(source):
            if source.suffix.lower() in _ARCHIVES:
                labels = _members(source, _unzip(source, scratch()), "**/*")
            elif source.suffix.lower() == ".gz":
                labels = {_gunzip(source, scratch()): str(source)}
            elif source.is_dir() and source.suffix.lower() != ".gdb":
                labels = _members(source, source, "*")
            else:
                labels = {source: str(source)}
        members = (Dataset(file.absolute(), label, b"", encoding) for file, label in labels.items())
        yield [_vetted(member, scratch) for member in members]


def _unzip(source: Path, folder: Path) -> Path:
    try:
        with zipfile.ZipFile(source) as archive:
            _check_unpacked(source, sum(member.file_size for member in archive.infolist()))
            if any(member.compress_type not in _ZIP_METHODS for member in archive.infolist()):
                raise InputError("it is packed by another method than Deflate: unzip it first")
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeDecodeError) as error:
        raise InputError(f"it is cut off or damaged ({error})") from error
    except RuntimeError as error:  # A password, or an unknown way of packing.
        raise InputError(f"it cannot be unzipped ({error})") from error
    return folder


def _gunzip(source: Path, folder: Path) -> Path:
    try:
        with gzip.open(source) as packed, (folder / source.stem).open("wb") as copy:
            while copy.write(packed.read(2**22)):
                _check_unpacked(source, copy.tell())
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"it is cut off, damaged or not gzip ({error})") from error
    return folder / source.stem


def _check_unpacked(source: Path, size: int) -> None:
    limit = min(MAX_UNZIPPED_BYTES, 2**25 + MAX_EXPANSION * source.stat().st_size)
    if size > limit:
        raise InputError(f"it unpacks to more than the limit of {limit:,} bytes: unzip it first")


def _maps_in(folder: Path, pattern: str) -> list[Path]:
    known = [
        path
        for path in sorted(folder.glob(pattern))
        if path.suffix.lower() in _GDAL | _JSON and not _is_hidden(path.relative_to(folder))
    ]
    # Beside a map, a plain .json is a note about it.
    return [path for path in known if path.suffix.lower() != ".json"] or known


def _is_hidden(member: Path) -> bool:
    """A Mac zips a shadow of each file and folder, under __MACOSX."""
    return any(part.startswith(".") or part == "__MACOSX" for part in member.parts)


def _members(source: Path, folder: Path, pattern: str) -> dict[Path, str]:
    if not (found := _maps_in(folder, pattern)):
        raise InputError("it holds no Shapefile, GeoPackage, GeoJSON, KML or other map")
    return {path: f"{source} ({path.relative_to(folder).as_posix()})" for path in found}


def _vetted(dataset: Dataset, scratch: Callable[[], Path]) -> Dataset:
    path = dataset.path
    with naming(dataset.label):
        dataset = dataset._replace(head=b"" if path.is_dir() else _head(path))
        if not dataset.head and not path.is_dir():
            raise InputError("it is empty")
        if dataset.is_json:
            return dataset
        if copies := _text_copies(dataset):
            name = scratch() / path.name.translate(_PLAIN_NAME)
            for suffix, data in copies.files.items():
                name.with_suffix(suffix).write_bytes(data)
            path = name.with_suffix(dataset.suffix)
            dataset = dataset._replace(path=path, head=_head(path), notes=copies.notes)
        refuse_pointer(path, dataset.head)
        if dataset.suffix not in _GDAL:
            known = ", ".join(sorted(_GDAL | {".geojson", ".topojson", ".parquet", ".zip", ".kmz"}))
            raise InputError(f"it is not in a known map format: use one of {known}, or a table")
        if b"opengis.net/gml" in dataset.head.partition(b"\0")[0]:
            # A copy has no schema beside it, which could include others from anywhere.
            copy = scratch() / path.name.translate(_PLAIN_NAME)
            copy.write_bytes(self_contained_gml(path.read_bytes()))
            return dataset._replace(path=copy)
        if str(path) != str(path).translate(_PLAIN_NAME):
            return dataset._replace(path=_copy_with_sidecars(path, scratch()))
        return dataset


def _text_copies(dataset: Dataset) -> Copies | None:
    if dataset.suffix == ".mif":
        return mif_in_utf8(dataset.path, dataset.encoding)
    if dataset.suffix in (".kml", ".gml", ".gpx"):
        return xml_in_utf8(dataset.path, dataset.head, dataset.encoding)
    return None


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _copy_with_sidecars(path: Path, folder: Path) -> Path:
    for each in (path, *_sidecars(path)):
        copy = shutil.copytree if each.is_dir() else shutil.copyfile
        copy(each, folder / each.name.translate(_PLAIN_NAME))
    return folder / path.name.translate(_PLAIN_NAME)
