"""Reading points from delimited text. Every cell stays text."""

import codecs
import contextlib
import csv
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO, NamedTuple

import pyarrow as pa
import pyarrow.csv

from ringfence.errors import (
    InputError,
    InputWarning,
    Note,
    Option,
)
from ringfence.files.points.csv_blocks import (
    Block,
    Dialect,
    count_lines,
    whole_records,
    without_padding,
)
from ringfence.files.points.source import (
    Batch,
    LazyBatch,
    PointSchema,
    ReadOptions,
    Source,
    lay_out,
    without_blank_rows,
)

MAX_TITLE_ROWS = 100

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp949")
_DELIMITERS = "\t;|,"  # Where a header holds several, the comma is most likely part of a name.
_SAMPLE_BYTES = 2**18
_JUDGED_BYTES = 2**16
_MOST_BLOCK_BYTES = 2**22
_ASCII_RUN = re.compile(rb"([\x01-\x7f]{8})[\x01-\x7f]+([\x01-\x7f]{8})")
_RECORD = re.compile(rf'(?:(?<![^{_DELIMITERS} \r\n])"(?:[^"]|"")*+"|[^\r\n])++(?:\r\n?|\n)?')


class _Header(NamedTuple):
    names: list[str]
    dialect: Dialect
    start: int
    stop: int


def open_csv(file: io.BufferedReader, options: ReadOptions, *, size: int | None) -> Source:
    """Read the header and a sample. `size` is the length of the file, if it has one."""
    stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    text = _Text(stream, options.encoding)  # type: ignore[arg-type]
    header = _find_header(text.sample, options)
    schema = pa.schema([(name, pa.string()) for name in header.names])
    body, line = text.sample[header.stop :], 1 + count_lines(text.sample, header.stop)
    row_bytes = len(body) // (count_lines(body) + 1) + 1

    block_bytes = _SAMPLE_BYTES
    texts = itertools.chain([body], iter(lambda: text.read(block_bytes), None))
    blocks = whole_records(texts, header.dialect, line)
    first = next(blocks, Block("\n", line))
    sample = _parse(first, schema, header.dialect)
    layout = lay_out(sample, options, dots_may_group=header.dialect.delimiter == ";")

    def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
        nonlocal block_bytes
        block_bytes = max(min(rows * row_bytes, _MOST_BLOCK_BYTES), 2**16)
        for block in itertools.chain([first], blocks):
            progress = file.tell() / size if size else None
            yield LazyBatch(partial(_load, block, layout, header.dialect), progress)

    return Source(layout, pieces, _notes(text, header), (size or 0) // row_bytes)


class _Text:
    """A stream's text, strictly decoded. Its encoding is judged by the first part beyond ASCII."""

    def __init__(self, stream: IO[bytes], encoding: str | None) -> None:
        self._stream = stream
        self._offset = 0
        self.notes: list[InputWarning] = []
        self._use(encoding or "ascii")
        self._is_known = encoding is not None
        self.sample = self._decode(self._read_bytes(_SAMPLE_BYTES)).removeprefix("\ufeff")

    def _use(self, encoding: str) -> None:
        try:
            "".encode(encoding)  # Codecs such as zlib, which make no text, fail here too.
            self._decoder = codecs.getincrementaldecoder(encoding)()
        except LookupError:
            raise InputError(Option("encoding", encoding), " is not an encoding's name") from None
        self.encoding, self._is_known = encoding, True

    def read(self, size: int) -> str | None:
        """More text, or None at the end."""
        data = self._read_bytes(size)
        text = self._decode(data)
        return text if data or text else None

    def _read_bytes(self, size: int) -> bytes:
        try:
            return self._stream.read(size)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"the gzip data is cut off or damaged ({error})") from error

    def _decode(self, data: bytes) -> str:
        if not self._is_known and (not data.isascii() or b"\0" in data):
            data += self._read_bytes(_JUDGED_BYTES)  # So that there is enough to judge by.
            self._use(_detect_encoding(data))
            if not self.encoding.startswith("utf"):
                self.notes.append(
                    Note(
                        f"The text was read as {self.encoding}; ",
                        Option("encoding"),
                        " changes that.",
                    )
                )
        self._offset += len(data)
        try:
            return self._decoder.decode(data, final=not data)
        except UnicodeDecodeError as error:
            position = self._offset - len(error.object) + error.start
            near = error.object[max(error.start - 20, 0) : error.end + 20]
            raise InputError(
                f"byte {position:,} is not {self.encoding} text, in {near!r}. If this is a table, "
                "name its encoding with ",
                Option("encoding"),
                ", such as cp1252 or cp949",
            ) from error
        except UnicodeError as error:
            raise InputError(
                f"not {self.encoding} text ({error}). Check ", Option("encoding")
            ) from error


def _detect_encoding(data: bytes) -> str:
    import chardet

    # Rows of numbers would drown the few words that tell.
    sample = _ASCII_RUN.sub(rb"\1\n\2", data)
    if len(data) >= _JUDGED_BYTES:  # Half a character at the end would speak against UTF-8.
        sample = sample[:_JUDGED_BYTES].rstrip(bytes(range(128, 256))) or sample
    found = chardet.detect(
        sample, max_bytes=_JUDGED_BYTES, include_encodings=_ENCODINGS, compat_names=False
    )
    # None means control codes, which UTF-8 will keep or refuse.
    return "utf-8" if found["encoding"] in (None, "ascii") else found["encoding"]


def _find_header(sample: str, options: ReadOptions) -> _Header:
    """The first record that names the coordinates. Those above it are titles."""
    delimiter = options.delimiter
    candidates = []
    for record in itertools.islice(_RECORD.finditer(sample), MAX_TITLE_ROWS + 1):
        if declared := re.fullmatch(r'"?sep=(.)"?\s*', record[0], re.IGNORECASE):
            delimiter = delimiter or declared[1]
            continue
        with contextlib.suppress(csv.Error):
            dialect = _sniff(record[0], delimiter)
            (names,) = csv.reader([without_padding(record[0], dialect)], delimiter=dialect[0])
            header = _Header(names, dialect, *record.span())
            if options.columns.fits(names):
                return header
            candidates.append(header)
    if not sample.strip():
        raise InputError("the file is empty")
    if options.cells_only:
        return _first_of_usual_width(candidates, sample)
    if not candidates:
        raise InputError(
            f"no header of separate columns in {sample[:60]!r}. A table needs a row of names, "
            "such as lon,lat; give an unusual separator with ",
            Option("delimiter"),
        )
    likeliest = max(candidates, key=lambda header: sum(map(bool, header.names)))
    options.columns.find(likeliest.names)  # Raises, with the names that are there.
    return likeliest


def _first_of_usual_width(candidates: list[_Header], sample: str) -> _Header:
    first = next(_RECORD.finditer(sample))
    alone = _Header([first[0].strip().strip('"')], Dialect("\t"), *first.span())
    if not candidates or re.fullmatch(r"\w+", alone.names[0]):
        return alone
    width = len(candidates[-1].names)
    filled = (h for h in candidates if len(h.names) == width < 2 * sum(map(bool, h.names)))
    return next(filled, candidates[0])


def _sniff(record: str, delimiter: str | None) -> Dialect:
    if delimiter:
        return Dialect(delimiter)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    # Sniffing takes quadratic time on some text, and a header's start says enough.
    found = sniffer.sniff(" ".join(record[:1000].splitlines()), _DELIMITERS)
    return Dialect(found.delimiter, bool(found.skipinitialspace))


def _notes(text: _Text, header: _Header) -> list[InputWarning]:
    notes = text.notes  # The same list, since an encoding may come to light later.
    if header.start:
        line = 1 + count_lines(text.sample, header.start)
        notes.append(Note(f"The header is on line {line}, and the lines above it were left out."))
    return notes


def _load(block: Block, layout: PointSchema, dialect: Dialect) -> Batch:
    return without_blank_rows(layout.batch(_parse(block, layout.schema, dialect)))


def _parse(block: Block, schema: pa.Schema, dialect: Dialect) -> pa.Table:
    # Arrow would take a mark at the start of any block for a byte-order mark.
    data = b"\n" + without_padding(block.text, dialect).encode()
    names = [str(position) for position in range(len(schema))]
    ragged = []

    def judge(row: pa.csv.InvalidRow) -> str:
        if not row.text.strip(f'{dialect.delimiter}" \t\x1a'):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        table = pa.csv.read_csv(
            pa.py_buffer(data),
            pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pa.csv.ParseOptions(
                delimiter=dialect.delimiter, newlines_in_values=True, invalid_row_handler=judge
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        if ragged:
            raise _ragged_row(ragged[0], block, dialect) from None
        raise
    return table.rename_columns(schema.names)


def _ragged_row(row: pa.csv.InvalidRow, block: Block, dialect: Dialect) -> InputError:
    text = without_padding(block.text, dialect)
    found = re.search(rf"(?<![^\r\n]){re.escape(row.text)}(?![^\r\n])", text)
    line = block.first_line + count_lines(text, found.start() if found else 0)
    mend = (
        f"Put quotes round any cell that holds {dialect.delimiter!r}"
        if row.actual_columns > row.expected_columns
        else "Complete or remove the line; the file may be cut off"
    )
    return InputError(
        f"line {line} has {row.actual_columns} cells where the header has "
        f"{row.expected_columns}: {row.text[:60]!r}. {mend}"
    )
