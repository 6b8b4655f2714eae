"""Opening points: a file of any supported kind, standard input, or a folder or glob of files.

Every path is opened as a local file. None is handed to a library that could take it for a URL.
"""

import contextlib
import glob
import io
import re
import shutil
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from ringfence.errors import (
    InputError,
    naming,
)
from ringfence.files.atomic import scratch_folder
from ringfence.files.gdal.datasets import MAP_SUFFIXES
from ringfence.files.points.source import Batch, LazyBatch, PointSchema, ReadOptions, Source

STDIN = "-"

_PARQUET = (".parquet", ".geoparquet", ".pq", ".parq")
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_IN_FOLDERS = (*_PARQUET, ".csv", ".tsv", ".csv.gz", ".tsv.gz")


def find_files(pattern: str) -> list[str]:
    """The files that a path, folder or glob stands for, with `part2` before `part10`."""
    path = Path(pattern)
    if pattern == STDIN or (path.exists() and not (path.is_dir() and path.suffix != ".gdb")):
        return [pattern]
    if path.is_dir():
        tables = (file for file in path.rglob("*") if file.name.lower().endswith(_IN_FOLDERS))
        # Spark and others keep their bookkeeping under names that start with . or _
        found = [f for f in tables if not any(p[0] in "._" for p in f.relative_to(path).parts)]
        missing = "the folder holds no Parquet or CSV files"
    else:
        found = [Path(name) for name in glob.glob(pattern, recursive=True)]  # noqa: PTH207
        missing = "only local files are read: download it first" if "://" in pattern else ""
    if files := sorted((str(file) for file in found if file.is_file()), key=_natural_order):
        return files
    raise InputError(f"{pattern}: {missing or 'no such file'}")


def is_parquet(file: str) -> bool:
    return file.lower().endswith(_PARQUET)


def is_table(file: str) -> bool:
    """Whether the file is a plain table, which GDAL has no part in reading."""
    return Path(file).suffix.lower() not in MAP_SUFFIXES


@contextlib.contextmanager
def open_points(
    files: Sequence[str], options: ReadOptions, *, root: str, like: PointSchema | None = None
) -> Iterator[Source]:
    """Open the files that `root` stands for as one table, laid out like the first or `like`."""
    with _open_part(files[0], options, root, like) as first:

        def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
            for number, file in enumerate(files):
                later = _open_part(file, options, root, first.layout)
                with later if number else contextlib.nullcontext(first) as source:
                    for piece in source.pieces(rows, keep):
                        share = piece.progress
                        progress = None if share is None else (number + share) / len(files)
                        yield piece._replace(progress=progress)

        yield first._replace(pieces=pieces, rows=first.rows * len(files))


@contextlib.contextmanager
def blaming(file: str) -> Iterator[None]:
    """`naming`, also for what Arrow raises."""
    with naming(display_name(file)):
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise InputError(f"cut off or damaged ({str(error).strip()})") from error


def display_name(file: str) -> str:
    return "standard input" if file == STDIN else file


@contextlib.contextmanager
def _open_part(
    file: str, options: ReadOptions, root: str, like: PointSchema | None
) -> Iterator[Source]:
    with contextlib.ExitStack() as stack:
        with blaming(file):
            source = _open(file, options, stack)
            keys = _folder_keys(file, root, source.layout.schema.names)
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
                    table = table.append_column(key, pa.repeat(value, len(table)))
                return Batch(table if like is None else _conformed(table, like.schema), x, y)

        def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
            with blaming(file):
                for piece in source.pieces(rows, keep):
                    yield LazyBatch(partial(load, piece.load), piece.progress, display_name(file))

        yield Source(like or layout, pieces, source.notes, source.rows)


def _open(file: str, options: ReadOptions, stack: contextlib.ExitStack) -> Source:
    # Each reader's library is imported only when a file needs it: start-up is most of a small job.
    if file.lower().endswith(_OTHER_SPREADSHEETS):
        raise InputError("this kind of spreadsheet is not read. Save it as .xlsx or CSV")
    if not is_table(file):
        from ringfence.files.points.gdal_reader import open_point_layer

        return stack.enter_context(open_point_layer(Path(file), options))
    stream = sys.stdin.buffer if file == STDIN else stack.enter_context(Path(file).open("rb"))  # noqa: SIM115
    assert isinstance(stream, io.BufferedReader)
    status = None if file == STDIN else Path(file).stat()
    size = status.st_size if status and stat.S_ISREG(status.st_mode) else None
    start = stream.peek(4)[:4]
    if is_parquet(file) or start == b"PAR1":
        from ringfence.files.points.parquet_reader import open_parquet

        path = Path(file) if size is not None else _spooled(stream, stack)
        return open_parquet(stack.enter_context(pa.OSFile(bytes(path))), options)
    if file.lower().endswith(".xlsx") or start == b"PK\x03\x04":
        from ringfence.files.points.xlsx_reader import open_xlsx

        return open_xlsx(stream if size is not None else io.BytesIO(stream.read()), options)
    from ringfence.files.points.csv_reader import open_csv

    return open_csv(stream, options, size=size)


def _spooled(stream: io.BufferedReader, stack: contextlib.ExitStack) -> Path:
    """Parquet is read from its end, so a pipe's content must first go to a file."""
    path = stack.enter_context(scratch_folder()) / "points.parquet"
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path


def _folder_keys(file: str, root: str, taken: Sequence[str]) -> dict[str, str]:
    """The columns that a partitioned data set keeps in folder names, such as year=2024."""
    given = Path(root).parts
    folders = [name for at, name in enumerate(Path(file).parts[:-1]) if given[at:][:1] != (name,)]
    pairs = (map(unquote, name.split("=", 1)) for name in folders if "=" in name)
    return {key: value for key, value in pairs if key not in taken}


def _check_alike(layout: PointSchema, first: PointSchema) -> None:
    names, wanted = layout.schema.names, first.schema.names
    if names != wanted and not (sorted(names) == sorted(wanted) == sorted(set(names))):
        differing = sorted(set(names) ^ set(wanted))[:6] or "their order"
        raise InputError(f"its columns differ from the first file's in {differing}. Run it apart")
    if layout.crs != first.crs:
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
