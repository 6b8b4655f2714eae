"""What a path leads to: local files of known formats, found in folders and zips, and vetted."""

import contextlib
import glob
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from ringfence.errors import (
    InputError,
    Option,
    naming,
)
from ringfence.files.atomic import scratch_folder
from ringfence.files.gdal.external_sources import refuse_pointer, self_contained_gml
from ringfence.files.gdal.integrity import strict_kml

MAX_UNZIPPED_BYTES = 16 * 2**30

_JSON = {".json", ".geojson", ".topojson", ".geojsonl", ".geojsons", ".ndjson", ".jsonl"}
_GDAL = {".shp", ".gpkg", ".sqlite", ".fgb", ".gdb", ".kml", ".gml", ".gpx", ".tab", ".dxf"}
_ARCHIVES = {".zip", ".kmz", ".shz"}
MAP_SUFFIXES = _JSON | _GDAL | _ARCHIVES

_SIDECARS = {
    ".shp": (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".shp.xml"),
    ".tab": (".dat", ".dbf", ".map", ".id", ".ind"),
    ".mif": (".mid",),
    ".gpkg": (".gpkg-wal", ".gpkg-shm", ".gpkg-journal", ".gpkg.aux.xml"),
    ".sqlite": (".sqlite-wal", ".sqlite-shm", ".sqlite-journal"),
}
_HEAD_BYTES = 2**16  # GDAL identifies a file by its first kilobytes.
_PLAIN_NAME = str.maketrans("!;?", "___")  # pyogrio reads these as parts of a URL.


class Dataset(NamedTuple):
    """A file that is safe to open, what to call it in a message, and how it starts."""

    path: Path
    label: str
    head: bytes

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def is_json(self) -> bool:
        start = self.head.lstrip(b"\xef\xbb\xbf\xff\xfe\x00\x1e \t\r\n")
        return self.suffix in _JSON or start.startswith(b"{")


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
def open_datasets(path: str | Path) -> Iterator[list[Dataset]]:
    """The file itself, or those of a known format in a folder or zip."""
    source = local_path(path)
    with contextlib.ExitStack() as stack:

        def scratch() -> Path:
            return stack.enter_context(scratch_folder())

        with naming(source):
            if source.suffix.lower() in _ARCHIVES:
                labels = _members(source, _unzip(source, scratch()), "**/*")
            elif source.is_dir() and source.suffix.lower() != ".gdb":
                labels = _members(source, source, "*")
            else:
                labels = {source: str(source)}
        yield [_vetted(member.absolute(), label, scratch) for member, label in labels.items()]


def _unzip(source: Path, folder: Path) -> Path:
    try:
        with zipfile.ZipFile(source) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNZIPPED_BYTES:
                raise InputError(
                    f"it unpacks to more than the limit of {MAX_UNZIPPED_BYTES:,} bytes: "
                    "unzip it first"
                )
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeDecodeError) as error:
        raise InputError(f"it is cut off or damaged ({error})") from error
    except RuntimeError as error:  # A password, or an unknown way of packing.
        raise InputError(f"it cannot be unzipped ({error})") from error
    return folder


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


def _vetted(path: Path, label: str, scratch: Callable[[], Path]) -> Dataset:
    with naming(label):
        dataset = Dataset(path, label, b"" if path.is_dir() else _head(path))
        if not dataset.head and not path.is_dir():
            raise InputError("it is empty")
        if dataset.is_json:
            return dataset
        refuse_pointer(path, dataset.head)
        if dataset.suffix not in _GDAL:
            known = ", ".join(sorted(_GDAL | {".geojson", ".topojson", ".parquet", ".zip", ".kmz"}))
            raise InputError(f"it is not in a known map format: use one of {known}")
        is_gml = b"opengis.net/gml" in dataset.head.partition(b"\0")[0]
        if is_gml or dataset.suffix == ".kml":
            # A copy has no schema beside it, which could include others from anywhere.
            data = self_contained_gml(path.read_bytes()) if is_gml else path.read_bytes()
            copy = scratch() / path.name.translate(_PLAIN_NAME)
            copy.write_bytes(strict_kml(data) if dataset.suffix == ".kml" else data)
            return dataset._replace(path=copy)
        if str(path) != str(path).translate(_PLAIN_NAME):
            return dataset._replace(path=_copy_with_sidecars(path, scratch()))
        return dataset


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _copy_with_sidecars(path: Path, folder: Path) -> Path:
    for each in (path, *_sidecars(path)):
        copy = shutil.copytree if each.is_dir() else shutil.copyfile
        copy(each, folder / each.name.translate(_PLAIN_NAME))
    return folder / path.name.translate(_PLAIN_NAME)


class _Named(Protocol):
    @property
    def name(self) -> str: ...

    def holds(self, kind: str) -> bool: ...


AnyLayer = TypeVar("AnyLayer", bound=_Named)


def choose_layer(
    path: str | Path, layers: Sequence[AnyLayer], name: str | None, kind: str
) -> AnyLayer:
    """The layer of that name, or else the only one that holds this kind of geometry."""
    if name is not None:
        fitting = [layer for layer in layers if layer.name == name]
        if not fitting:
            raise InputError(f"{path} has no layer {name!r}; its layers are {_listed(layers)}")
        if len(fitting) > 1:
            raise InputError(f"{path} has several layers named {name!r}: give one file alone")
        return fitting[0]
    fitting = list(layers) if len(layers) == 1 else [each for each in layers if each.holds(kind)]
    if not fitting:
        raise InputError(f"{path} has no {kind}s")
    if len(fitting) > 1:
        raise InputError(
            f"{path} has {len(fitting)} {kind} layers: choose with ",
            Option("points_layer" if kind == "point" else "layer"),
            f" from {_listed(fitting)}",
        )
    return fitting[0]


def _listed(layers: Sequence[_Named]) -> str:
    return ", ".join(repr(layer.name) for layer in layers)
