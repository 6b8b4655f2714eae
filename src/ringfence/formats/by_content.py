"""Choosing a reader by a file's first bytes.

Each reader's library is imported only when a file needs it: start-up is most of a small job.
"""

import io
import re
import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from ringfence.coordinates.resolve import ReadOptions
from ringfence.errors import InputError, within
from ringfence.formats import unpack
from ringfence.formats.atomic import scratch_folder
from ringfence.formats.source import Source

PARQUET_SUFFIXES = (".parquet", ".geoparquet", ".pq", ".parq")

# A header such as [id],[lon],[lat] and rows such as [0, 5] are not taken for JSON.
_JSON = re.compile(rb'(\xef\xbb\xbf)?[\s\x1e]*(\{\s*["}]|\[\s*[\[{\]])')
_NOT_READ = {
    b"PARE": "it is encrypted Parquet, which is not read",
    b"FEA1": "it is Feather version 1, which is not read. Save it again as Feather or Parquet",
    b"\xd0\xcf\x11\xe0": "it is an old workbook, or has a password. Save it as plain .xlsx or CSV",
    b"\xfd7zXZ": "it is packed with xz. Unpack it first",
    b"7z\xbc\xaf": "it is packed with 7-Zip. Unpack it first",
    b"version https://git-lfs": "it is a Git LFS pointer, and not the file. Run git lfs pull",
}


class Content(NamedTuple):
    """Bytes to read. `path` and `size` are those of a plain file that holds just these bytes."""

    stream: io.BufferedReader
    name: str
    path: Path | None = None
    size: int | None = None

    def on_disk(self, stack: ExitStack, suffix: str = "") -> Path:
        """For the formats that are read from their end, or by name."""
        if self.path is not None and not suffix:
            return self.path
        path = stack.enter_context(scratch_folder()) / f"points{suffix}"
        with path.open("wb") as copy:
            shutil.copyfileobj(self.stream, copy)
        return path


def open_content(content: Content, options: ReadOptions, stack: ExitStack) -> Source:
    file, size = content.stream, content.size
    if (stream := unpack.decompressed(file)) is not file:
        content = Content(stream, re.sub(r"(?i)\.(gz|bz2|zstd?)$", "", content.name))
    if not stream.peek(4).startswith(b"PK\x03\x04"):
        source = _open_plain(content, options, stack)
        if size is None or stream is file:
            return source
        return source._replace(  # Only the packed file knows how far the reading is.
            pieces=lambda rows, keep: (
                piece._replace(progress=piece.progress or file.tell() / size)
                for piece in source.pieces(rows, keep)
            )
        )
    whole = stack.enter_context(content.on_disk(stack).open("rb"))
    archive = stack.enter_context(unpack.open_zip(whole))
    if unpack.is_workbook(archive):
        return _open_workbook(whole, options, stack)
    member, layer = unpack.choose_table(archive, options.layer)
    with within(member.filename):
        inner = Content(stack.enter_context(unpack.open_member(archive, member)), member.filename)
        options = replace(options, layer=layer)
        if inner.name.lower().endswith(".xlsx"):
            whole = stack.enter_context(inner.on_disk(stack).open("rb"))
            return _open_workbook(whole, options, stack)
        return _open_plain(inner, options, stack)


def open_map(path: Path, options: ReadOptions, stack: ExitStack) -> Source:
    from ringfence.formats.gdal.reader import open_point_layer

    return stack.enter_context(open_point_layer(path, options))


def _open_workbook(file: io.BufferedReader, options: ReadOptions, stack: ExitStack) -> Source:
    from ringfence.formats.excel.reader import open_xlsx

    return stack.enter_context(open_xlsx(file, options))


def _open_plain(content: Content, options: ReadOptions, stack: ExitStack) -> Source:
    start = content.stream.peek(64)
    if start.startswith(b"PAR1"):
        from ringfence.formats.parquet.reader import open_parquet

        return open_parquet(stack.enter_context(pa.OSFile(bytes(content.on_disk(stack)))), options)
    if start.startswith((b"ARROW1\0\0", b"\xff\xff\xff\xff")):
        from ringfence.formats.arrow import open_arrow_file, open_arrow_stream

        if not start.startswith(b"ARROW1"):
            return open_arrow_stream(content.stream, options)
        file = stack.enter_context(pa.OSFile(bytes(content.on_disk(stack))))
        return open_arrow_file(file, options)
    _refuse_other_formats(start, content.name)
    if _JSON.match(start):
        return open_map(content.on_disk(stack, ".json"), options, stack)
    from ringfence.formats.csv.reader import open_csv

    return open_csv(content.stream, options, size=content.size)


def _refuse_other_formats(start: bytes, name: str) -> None:
    for magic, message in _NOT_READ.items():
        if start.startswith(magic):
            raise InputError(message)
    if start and name.lower().endswith((*PARQUET_SUFFIXES, ".xlsx", ".arrow", ".feather")):
        raise InputError(
            f"it is not the {Path(name).suffix} file that its name says, and starts with "
            f"{start[:40]!r}. If it is text, rename it"
        )
