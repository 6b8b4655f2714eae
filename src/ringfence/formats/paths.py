"""Which files a path, folder, glob or URL stands for, and what the names of their folders say."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import IO, TypeVar, cast
from urllib.parse import unquote

from ringfence.errors import InputError
from ringfence.formats.registry import (
    ARROW,
    GEODATABASE,
    JSON,
    PARQUET,
    ZIP,
    format_named,
    suffix_of,
)

STDIN = "-"

AnyPath = TypeVar("AnyPath", bound=PurePath)

_PARTS = (*PARQUET.suffixes, *ARROW.suffixes, ".csv", ".tsv")
_URL = re.compile(r"[A-Za-z][A-Za-z\d+]+://")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# What shows each kind of table, and a call that reads it as its log says.
_LOGS = {
    "_delta_log/*.json": ("a Delta", "polars.read_delta"),
    "metadata/*.metadata.json*": ("an Iceberg", "polars.scan_iceberg"),
    ".hoodie/*": ("a Hudi", "Spark"),
}


class OpenFile(str):
    """A caller's file object. As a string it is what messages call it."""

    stream: IO[bytes] | IO[str]


def source_name(source: object) -> str | None:
    """What `find_files` takes for a path, a URL or an open file. None for anything else."""
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    if not callable(getattr(source, "read", None)):
        return None
    name = getattr(source, "name", None)
    file = OpenFile(display_name(name) if isinstance(name, str) else "the open file")
    file.stream = cast(IO[bytes], source)
    return file


def is_url(name: str) -> bool:
    return not isinstance(name, OpenFile) and _URL.match(name) is not None


def find_files(pattern: str, *, prefer_maps: bool = False) -> list[str]:
    """The files that a path, folder or glob stands for, with `part2` before `part10`.

    A folder stands for the tables at any depth in it. A folder of maps stands for itself, and its
    files are its layers, unless all are GPX. `prefer_maps` settles a folder that has both.
    """
    if isinstance(pattern, OpenFile) or is_url(pattern):
        return [pattern]
    path = Path(pattern)
    if "://" in pattern or (pattern.startswith("/vsi") and not is_table(pattern)):
        raise InputError(f"{display_name(pattern)} is not a local file or a plain URL")
    if pattern == STDIN or (path.exists() and not is_folder(path)):
        return [pattern]
    if path.is_dir():
        maps = maps_in(path)
        found = [] if maps and prefer_maps else _parts_in(path)
        if not (found or prefer_maps) and all(suffix_of(each) == ".gpx" for each in maps):
            found = maps
        if maps and not found:
            return [pattern]
        missing = "the folder holds no Parquet, Arrow or CSV files, and no map"
    else:
        found = [Path(name) for name in glob.glob(pattern, recursive=True)]  # noqa: PTH207
        missing = "no such file"
    if files := sorted((str(file) for file in found if file.is_file()), key=_natural_order):
        _refuse_logged_tables(filter(is_parquet, files))
        return files
    raise InputError(f"{pattern}: {missing}")


def files_read(path: str | Path) -> list[Path]:
    """Every existing file that opening this path may read, so that no output replaces one."""
    source = Path(path)
    if is_folder(source):
        return [file for member in maps_in(source) for file in files_read(member)]
    if source.is_dir():
        return sorted(source.iterdir())
    return [file for file in (source, *sidecars(source)) if file.exists()]


def display_name(file: str) -> str:
    """A URL keeps only its host and its file's name, since any other part may be a secret.

    >>> display_name("https://ann:secret@example.org/key/stops.csv?token=secret")
    'https://example.org/.../stops.csv'
    """
    if "://" not in file:
        return "standard input" if file == STDIN else str(file)
    scheme, _, rest = file.partition("://")
    place, _, query = rest.replace("#", "?").partition("?")
    authority, *folders = place.split("/")
    # An @ further on may end a password that has a slash or a question mark in it.
    is_sure = "@" not in "".join([*folders, query])
    host = authority.rpartition("@")[2] if is_sure else "..."
    name = folders[-1] if folders and format_named(folders[-1]) else ""
    between = ["..."] if len(folders) > bool(name) else []
    return f"{scheme}://" + "/".join(filter(None, [host, *between, name.rpartition("@")[2]]))


def is_parquet(file: str) -> bool:
    return format_named(display_name(file)) is PARQUET


def is_table(file: str) -> bool:
    """Whether its name rules out a map, so that GDAL has no part in reading it."""
    named = format_named(display_name(file))
    return named is None or not (named.layers or named is ZIP)


def is_folder(path: Path) -> bool:
    """A file geodatabase is a folder on disk, but counts as one file."""
    return path.is_dir() and format_named(path) is not GEODATABASE


def is_hidden(member: PurePath) -> bool:
    """A Mac zips a shadow of each file and folder, under __MACOSX."""
    return any(part.startswith(".") or part == "__MACOSX" for part in member.parts)


def maps_in(folder: Path) -> list[Path]:
    return [folder / name for name in maps_among(Path(file.name) for file in folder.iterdir())]


def maps_among(members: Iterable[AnyPath]) -> list[AnyPath]:
    """Those that are named as maps. Beside another map, a plain .json is a note about it."""
    maps = sorted(
        member
        for member in members
        if (named := format_named(member)) and named.layers and not is_hidden(member)
    )
    return [member for member in maps if not may_be_note(member)] or maps


def may_be_note(member: PurePath) -> bool:
    return suffix_of(member) == JSON.suffixes[0]


def sidecars(path: Path) -> list[Path]:
    """The files that are, or would be taken for, other parts of the map at this path."""
    named = format_named(path)
    if named is None or not named.sidecars or path.is_dir():
        return []
    found = path.parent.glob(f"{glob.escape(path.stem)}.*")
    return sorted(file for file in found if file.name[len(path.stem) :].lower() in named.sidecars)


def sidecar(path: Path, suffix: str) -> Path | None:
    """The file beside this one that has that suffix, in either letter case."""
    return next(filter(Path.exists, map(path.with_suffix, (suffix, suffix.upper()))), None)


def folder_keys(file: str, root: str, taken: Sequence[str]) -> dict[str, str | None]:
    """The columns that a partitioned data set keeps in folder names, such as year=2024."""
    folders = _parts_below(file, root)[:-1]
    pairs = (map(unquote, name.split("=", 1)) for name in folders if "=" in name)
    return {key: None if value == _HIVE_NULL else value for key, value in pairs if key not in taken}


def path_below(file: str, root: str) -> str:
    """What tells a file from the others of its folder or glob, as valid text.

    >>> path_below("rides/ann/monday.gpx", "rides/*/*.gpx")
    'ann/monday.gpx'
    """
    return os.fsencode("/".join(_parts_below(file, root))).decode(errors="backslashreplace")


def _parts_below(file: str, root: str) -> list[str]:
    given, (*folders, last) = Path(root).parts, Path(file).parts
    return [*(name for at, name in enumerate(folders) if given[at:][:1] != (name,)), last]


def _parts_in(folder: Path) -> list[Path]:
    tables = (file for file in folder.rglob("*") if suffix_of(file) in _PARTS)
    # Spark and others keep their bookkeeping under names that start with . or _
    return [f for f in tables if not any(part[0] in "._" for part in f.relative_to(folder).parts)]


def _natural_order(name: str) -> list[str | int]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", name))]


def _refuse_logged_tables(files: Iterable[str]) -> None:
    """Such a table's folder keeps the files of its earlier versions, and rows since deleted."""
    parents = {folder.resolve() for folder in {Path(file).parent for file in files}}
    for folder in sorted({above for parent in parents for above in (parent, *parent.parents)}):
        for pattern, (kind, reader) in _LOGS.items():
            if any(folder.glob(pattern)):
                raise InputError(
                    f"{folder} is {kind} table, and only its log knows which of its rows are "
                    f"current. Read it into a data frame, with {reader} for example, and give "
                    "that to rf.tag, rf.count or rf.hull"
                )
