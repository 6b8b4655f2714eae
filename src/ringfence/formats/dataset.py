"""Opening points: a file of any supported kind, standard input, or a folder or glob of files.

Every path is opened as a local file. None is handed to a library that could take it for a URL.
"""

import contextlib
import glob
import io
import itertools
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from ringfence.coordinates.resolve import Batch, PointSchema, ReadOptions
from ringfence.errors import InputError, InputWarning, naming
from ringfence.formats.by_content import PARQUET_SUFFIXES, Content, open_content, open_map
from ringfence.formats.folders import folder_keys, refuse_logged_tables
from ringfence.formats.gdal.datasets import MAP_SUFFIXES
from ringfence.formats.source import LazyBatch, Source
from ringfence.formats.unpack import holds_tables

STDIN = "-"

_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_TEXT = [kind + packing for kind in (".csv", ".tsv") for packing in ("", ".gz", ".zst", ".bz2")]
_IN_FOLDERS = (*PARQUET_SUFFIXES, ".arrow", ".feather", *_TEXT)


def find_files(pattern: str) -> list[str]:
    """The files that a path, folder or glob stands for, with `part2` before `part10`."""
    path = Path(pattern)
    if pattern == STDIN or (path.exists() and not (path.is_dir() and path.suffix != ".gdb")):
        return [pattern]
    if path.is_dir():
        tables = (file for file in path.rglob("*") if file.name.lower().endswith(_IN_FOLDERS))
        # Spark and others keep their bookkeeping under names that start with . or _
        found = [f for f in tables if not any(p[0] in "._" for p in f.relative_to(path).parts)]
        missing = "the folder holds no Parquet, Arrow or CSV files"
    else:
        found = [Path(name) for name in glob.glob(pattern, recursive=True)]  # noqa: PTH207
        missing = "only local files are read: download it first" if "://" in pattern else ""
    if files := sorted((str(file) for file in found if file.is_file()), key=_natural_order):
        refuse_logged_tables(filter(is_parquet, files))
        return files
    raise InputError(f"{pattern}: {missing or 'no such file'}")


def is_parquet(file: str) -> bool:
    return file.lower().endswith(PARQUET_SUFFIXES)


def is_table(file: str) -> bool:
    """Whether the file is a plain table, which GDAL has no part in reading."""
    suffix = Path(file).suffix.lower()
    return suffix not in MAP_SUFFIXES or (suffix == ".zip" and holds_tables(Path(file)))


@contextlib.contextmanager
def open_points(
    files: Sequence[str], options: ReadOptions, *, root: str, like: PointSchema | None = None
) -> Iterator[Source]:
    """Open the files that `root` stands for as one table, laid out like the first or `like`."""
    with _open_part(files[0], options, root, like) as first:
        sources = [first.notes]

        def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
            for number, file in enumerate(files):
                later = _open_part(file, options, root, first.layout)
                with later if number else contextlib.nullcontext(first) as source:
                    for piece in source.pieces(rows, keep):
                        share = piece.progress
                        progress = None if share is None else (number + share) / len(files)
                        yield piece._replace(progress=progress)
                    if number:
                        sources.append(source.notes)

        yield Source(first.layout, pieces, _Notes(sources), first.rows * len(files))


@contextlib.contextmanager
def blaming(file: str) -> Iterator[None]:
    """`naming`, also for what Arrow raises."""
    with naming(display_name(file)):
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise InputError(f"Arrow could not process it ({str(error).strip()})") from error


def display_name(file: str) -> str:
    return "standard input" if file == STDIN else file


@contextlib.contextmanager
def _open_part(
    file: str, options: ReadOptions, root: str, like: PointSchema | None
) -> Iterator[Source]:
    with contextlib.ExitStack() as stack:
        with blaming(file):
            source = _open(file, options, stack)
            keys = folder_keys(file, root, source.layout.schema.names)
            schema = source.layout.schema
            for key in keys:
                schema = schema.append(pa.field(key, pa.string()))
            layout = replace(source.layout, schema=schema)
            if like is not None:
                _check_alike(layout, like)

        def load(read: Callable[[], Batch]) -> Batch:
            with blaming(file):
                table, x, y = read()
                for key, value in keys.items():
                    table = table.append_column(
                        key, pa.repeat(pa.scalar(value, pa.string()), len(table))
                    )
                return Batch(table if like is None else _conformed(table, like.schema), x, y)

        def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
            with blaming(file):
                for piece in source.pieces(rows, keep):
                    yield piece._replace(load=partial(load, piece.load), file=display_name(file))

        yield Source(like or layout, pieces, _Notes([source.notes, layout.notes]), source.rows)


def _open(file: str, options: ReadOptions, stack: contextlib.ExitStack) -> Source:
    if file.lower().endswith(_OTHER_SPREADSHEETS):
        raise InputError("this kind of spreadsheet is not read. Save it as .xlsx or CSV")
    if not is_table(file):
        return open_map(Path(file), options, stack)
    if file == STDIN:
        if sys.stdin is None or sys.stdin.closed:
            raise InputError("it is closed. Pipe a table in, or name a file")
        assert isinstance(sys.stdin.buffer, io.BufferedReader)
        return open_content(Content(sys.stdin.buffer, ""), options, stack)
    path = Path(file)
    content, status = Content(stack.enter_context(path.open("rb")), file), path.stat()
    if stat.S_ISREG(status.st_mode):
        content = content._replace(path=path, size=status.st_size)
    return open_content(content, options, stack)


class _Notes:
    """Several lists of notes as one, while readers are still adding to them."""

    def __init__(self, lists: list[Iterable[InputWarning]]) -> None:
        self._lists = lists

    def __iter__(self) -> Iterator[InputWarning]:
        return itertools.chain.from_iterable(self._lists)


def _check_alike(layout: PointSchema, first: PointSchema) -> None:
    names, wanted = layout.schema.names, first.schema.names
    if names != wanted and not (sorted(names) == sorted(wanted) == sorted(set(names))):
        differing = sorted(set(names) ^ set(wanted))[:6] or "their order"
        raise InputError(f"its columns differ from the first file's in {differing}. Run it apart")
    if layout.crs != first.crs or layout.lonlat != first.lonlat:
        raise InputError("its CRS differs from the first file's. Run it apart")


def _conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    if table.column_names != schema.names:
        table = table.select(schema.names)
    for at, (field, column) in enumerate(zip(schema, table.columns, strict=True)):
        if column.type in (field.type, pa.null()):
            continue
        try:
            same = column.cast(field.type)
            lossless = same.cast(column.type).equals(column)
        except pa.ArrowException:
            lossless = False
        if not lossless:
            raise InputError(
                f"column {field.name!r} holds {column.type}, but {field.type} in the first file. "
                "Run it apart"
            )
        table = table.set_column(at, field, same)
    return table


def _natural_order(name: str) -> list[str | int]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", name))]
