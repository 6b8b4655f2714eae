"""Parquet and GeoParquet. Columns keep their types."""

import base64
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ringfence.cells.columns import is_text, register_periods
from ringfence.cells.geometry.geometry_column import GeometryColumn, crs_text, geometry_column
from ringfence.cells.row_sizes import MOST_BATCH_BYTES, bounded_slices
from ringfence.cells.take_cells import as_indices, take_cells
from ringfence.coordinates.crs import WGS84
from ringfence.coordinates.resolve import SAMPLE_ROWS, PointSchema, ReadOptions
from ringfence.errors import InputError, InputWarning
from ringfence.formats.arrow import damage_named, lay_out_typed
from ringfence.formats.atomic import open_output
from ringfence.formats.input_file import InputFile
from ringfence.formats.metadata import as_geoparquet, true_metadata, with_wkb_column
from ringfence.formats.result import ResultSchema, Rows, Writer
from ringfence.formats.source import LazyBatch, Source

# A file does not say how large its next cells are once they are decoded, since one long text may be
# stored once for many rows. So text is read in small steps, unless its dictionaries rule that out.
_MOST_STEP_ROWS = 2**11
_MOST_PLAIN_BYTES = 2**26
_FLAT_ENCODINGS = {"PLAIN", "PLAIN_DICTIONARY", "RLE_DICTIONARY", "RLE", "BIT_PACKED"}

# As a logical type prints. Before pyarrow 26, its `type` is "UNKNOWN" for both.
_SPATIAL_TYPES = ("Geometry", "Geography")

_MOST_CODED_ZONES = 2**13  # Each row group repeats the whole dictionary.
_REPEATS_SAMPLE_ROWS = 2**13
_MAGIC = b"PAR1"

# A footer is in Thrift's compact protocol, and its fields are numbered as in parquet.thrift.
_BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _STRUCT = 3, 4, 5, 6, 7, 8, 9, 12
_NUM_ROWS, _ROW_GROUPS = 3, 4

# The numbers that change with a row group's place in the file, by the fields that lead to them.
_Fields = Mapping[int, "str | _Fields"]
_COLUMN_METADATA: _Fields = {9: "offset", 10: "offset", 11: "offset"}
_ROW_GROUP: _Fields = {1: {2: "offset", 3: _COLUMN_METADATA}, 5: "offset", 7: "ordinal"}


def open_rows(given: InputFile, options: ReadOptions) -> Source:
    register_periods()
    file = given.stack.enter_context(pa.OSFile(bytes(given.on_disk())))
    with damage_named():
        parquet, notes = _with_true_times(file)
        step = _step_rows(parquet.metadata)
        first = next(parquet.iter_batches(min(SAMPLE_ROWS, step), use_threads=False), None)
    schema = _declared_schema(parquet)
    sample = pa.Table.from_batches([first] if first else [], schema)
    layout = lay_out_typed(sample, options)
    row_bytes = sample.nbytes // max(len(sample), 1) + 1

    def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
        names = None if keep is None else _needed(layout, keep)
        read = schema if names is None else map(schema.field, names)
        rows = max(min(rows, MOST_BATCH_BYTES // row_bytes), 1)
        varied = [field.name for field in read if not _has_fixed_width(field.type)]
        steps = (
            batch
            for groups, size in _steps(file, parquet.metadata, varied, min(step, rows), rows)
            for batch in parquet.iter_batches(size, groups, names, use_threads=False)
        )
        done = 0
        for table in _put_together(steps, rows):
            for part in bounded_slices(table, rows):
                done += len(part)
                whole = part if names is None else _padded(part, schema)
                yield LazyBatch(partial(layout.batch, whole), done / parquet.metadata.num_rows)

    return Source(layout, pieces, notes, parquet.metadata.num_rows)


def _declared_schema(file: pq.ParquetFile) -> pa.Schema:
    """The file's schema. Arrow reads GEOMETRY and GEOGRAPHY as bytes, so `geo` restates them."""
    schema, column = file.schema_arrow, _declared_geometry(file)
    if column is None or column.encoding != "wkb" or column == geometry_column(schema):
        return schema
    return with_wkb_column(schema, column.name, {"edges": column.edges}, {"crs": column.crs})


def _declared_geometry(file: pq.ParquetFile) -> GeometryColumn | None:
    """What a file declares: in its metadata, or by the types GEOMETRY and GEOGRAPHY."""
    declared = geometry_column(file.schema_arrow)
    typed = {
        column.path: column.logical_type.to_json()
        for column in file.schema
        if column.path == column.name and str(column.logical_type).startswith(_SPATIAL_TYPES)
    }
    name = declared.name if declared else next(iter(typed), "")
    if name not in typed:
        return declared
    try:
        own = json.loads(typed[name])
        if declared and b"geo" in (file.schema_arrow.metadata or {}):
            column = declared
        else:  # Arrow's own marks repeat the type's CRS, without resolving it.
            column = GeometryColumn(name, crs=_crs(own.get("crs"), file.metadata.metadata))
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"the CRS of its column {name!r} cannot be read") from error
    if own["Type"] == "Geometry":
        return column
    return column._replace(edges=own.get("algorithm", "spherical").lower())


def _crs(crs: object, metadata: dict[bytes, bytes]) -> str | None:
    """The CRS of a GEOMETRY or GEOGRAPHY column, in any of the ways that Parquet spells it."""
    scheme, _, rest = crs.partition(":") if isinstance(crs, str) else ("", "", "")
    if scheme == "srid":
        return None if rest == "0" else f"EPSG:{rest}"
    if scheme == "projjson":
        return crs_text(json.loads(metadata[rest.encode()]))
    return crs_text(crs or WGS84)


def _opened(file: pa.NativeFile, int96_unit: str) -> pq.ParquetFile:
    # Unbuffered, a row group's whole column would be read at once, however large.
    return pq.ParquetFile(
        file,
        buffer_size=2**20,
        pre_buffer=False,
        page_checksum_verification=True,
        coerce_int96_timestamp_unit=int96_unit,
    )


def _with_true_times(file: pa.NativeFile) -> tuple[pq.ParquetFile, list[InputWarning]]:
    """INT96 holds any year to the nanosecond. Arrow's nanoseconds wrap outside 1677 to 2262."""
    coarse = _opened(file, "us")
    columns = [column.path for column in coarse.schema if column.physical_type == "INT96"]
    if not columns:
        return coarse, []
    fine = _opened(file, "ns")
    has_nanoseconds = is_far = False
    for micros, nanos in zip(_times(coarse, columns), _times(fine, columns), strict=True):
        has_nanoseconds |= bool((nanos != micros * 1000).any())  # Both wrap alike.
        is_far |= bool((np.abs(micros) >= 2**63 // 1000).any())
    if has_nanoseconds and is_far:
        lost = "Its times reach outside the years 1677 to 2262, so their nanoseconds were dropped."
        return coarse, [InputWarning(lost)]
    return fine if has_nanoseconds else coarse, []


def _times(parquet: pq.ParquetFile, columns: list[str]) -> Iterator[np.ndarray]:
    for batch in parquet.iter_batches(columns=columns, use_threads=False):
        arrays = batch.columns
        while arrays:
            array = arrays.pop()
            if isinstance(array, pa.StructArray):
                arrays += array.flatten()
            elif pa.types.is_nested(array.type):
                arrays.append(array.values)
            elif pa.types.is_timestamp(array.type):
                yield array.drop_null().view(pa.int64()).to_numpy()


def _step_rows(metadata: pq.FileMetaData) -> int:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    row_bytes = max(
        (group.total_byte_size // max(group.num_rows, 1) for group in groups), default=0
    )
    return max(min(_MOST_STEP_ROWS, MOST_BATCH_BYTES // (max(row_bytes, 0) + 1)), 1)


def _steps(
    file: pa.NativeFile, metadata: pq.FileMetaData, varied: list[str], least: int, most: int
) -> Iterator[tuple[list[int] | None, int]]:
    """Row groups (None for all), and how many of their rows to decode at once.

    `varied` names the columns whose cells differ in size.
    """
    paths = [metadata.schema.column(at).path for at in range(metadata.num_columns)]
    flat = [at for at, path in enumerate(paths) if path in varied]
    is_worth_a_look = metadata.num_rows >= 16 * least * metadata.num_row_groups
    if not (varied and is_worth_a_look and len(flat) == len(varied) == len(set(varied))):
        yield None, least if varied else most
        return
    coded = pq.ParquetFile(
        file, metadata=metadata, read_dictionary=varied, buffer_size=2**16, pre_buffer=False
    )
    for group in range(metadata.num_row_groups):
        yield [group], min(max(_safe_rows(coded, group, flat), least), most)


def _safe_rows(coded: pq.ParquetFile, group: int, columns: list[int]) -> int:
    """How many rows are sure to decode to a bounded size, or 0 if nothing tells.

    Plain cells take no more than their pages, and coded ones than their dictionary's longest.
    """
    chunks = [coded.metadata.row_group(group).column(at) for at in columns]
    if sum(chunk.total_uncompressed_size for chunk in chunks) > _MOST_PLAIN_BYTES or any(
        chunk.physical_type != "BYTE_ARRAY" or not _FLAT_ENCODINGS.issuperset(chunk.encodings)
        for chunk in chunks
    ):
        return 0
    longest = 1
    # The first row brings the whole dictionary with it.
    first = next(coded.reader.iter_batches(1, [group], columns, use_threads=False), None)
    for cells in first.columns if first else ():
        if not isinstance(cells, pa.DictionaryArray) or not len(cells.dictionary):
            return 0
        longest += pc.max(pc.binary_length(cells.dictionary)).as_py()
    return MOST_BATCH_BYTES // longest


def _has_fixed_width(kind: pa.DataType) -> bool:
    return pa.types.is_primitive(kind) or pa.types.is_decimal(kind)


def _put_together(steps: Iterator[pa.RecordBatch], rows: int) -> Iterator[pa.Table]:
    waiting: list[pa.RecordBatch] = []
    count = size = 0
    with damage_named():
        for batch in steps:
            waiting.append(batch)
            last = batch.get_total_buffer_size()
            count, size = count + len(batch), size + last
            if count + len(batch) > rows or size + last > MOST_BATCH_BYTES:
                yield pa.Table.from_batches(waiting)
                waiting, count, size = [], 0, 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def _needed(layout: PointSchema, keep: Sequence[str]) -> list[str] | None:
    names = layout.schema.names
    if len(set(names)) < len(names):
        return None
    return [name for at, name in enumerate(names) if at in layout.positions or name in keep]


def _padded(table: pa.Table, schema: pa.Schema) -> pa.Table:
    read, unread = set(table.column_names), pa.nulls(len(table))
    return pa.table(
        [table[name] if name in read else unread for name in schema.names], schema.names
    )


class _Number(NamedTuple):
    meaning: str
    start: int
    stop: int
    value: int


class RowGroup:
    """The one row group of a Parquet file that has no page index and no Bloom filter.

    Pages hold no positions, so to join such files only the footer needs mending.
    """

    def __init__(self, file: pa.Buffer, rows: int) -> None:
        self.rows = rows
        self.pages, self._footer = _pages_and_footer(file)
        self._numbers: list[_Number] = []
        fields = _top_fields(self._footer, self._numbers)
        start, self._stop = next(span for number, span in fields if number == _ROW_GROUPS)
        self._start = start + 1  # After the list's length.

    def described(self, offset: int, ordinal: int) -> bytes:
        """Its entry in the footer of a file where its pages start at `offset`."""
        parts, done = [], self._start
        for meaning, start, stop, value in self._numbers:
            # An offset of zero stands for none, and an ordinal has 16 bits.
            moved = (
                value and value + offset - len(_MAGIC) if meaning == "offset" else ordinal % 2**15
            )
            parts += [self._footer[done:start], _varint(2 * moved)]
            done = stop
        return b"".join([*parts, self._footer[done : self._stop]])


def _file_end(empty_file: pa.Buffer, groups: list[bytes], rows: int) -> bytes:
    """What follows the pages: the footer of a file without rows, with these row groups put in."""
    footer = _pages_and_footer(empty_file)[1]
    spans = dict(_top_fields(footer, []))
    count = len(groups)
    length = bytes([min(count, 15) << 4 | _STRUCT]) + (_varint(count) if count >= 15 else b"")
    footer = b"".join(
        [
            footer[: spans[_NUM_ROWS][0]],
            _varint(2 * rows),
            footer[spans[_NUM_ROWS][1] : spans[_ROW_GROUPS][0]],
            length,
            *groups,
            footer[spans[_ROW_GROUPS][1] :],
        ]
    )
    return footer + len(footer).to_bytes(4, "little") + _MAGIC


def _pages_and_footer(file: pa.Buffer) -> tuple[pa.Buffer, bytes]:
    start = len(file) - 8 - int.from_bytes(file[-8:-4].to_pybytes(), "little")
    return file[len(_MAGIC) : start], file[start:-8].to_pybytes()


def _top_fields(footer: bytes, found: list[_Number]) -> Iterator[tuple[int, tuple[int, int]]]:
    """Each field's number and where its value is, as far as the row groups."""
    at = number = 0
    while number < _ROW_GROUPS:
        number, start = number + (footer[at] >> 4), at + 1
        wanted = _ROW_GROUP if number == _ROW_GROUPS else {}
        at = _skip(footer, start, footer[at] & 15, wanted, found)
        yield number, (start, at)


def _skip(data: bytes, at: int, kind: int, wanted: "str | _Fields", found: list[_Number]) -> int:
    """Where the value at `at` ends. The numbers in it that are `wanted` are added to `found`."""
    if kind in (_I16, _I32, _I64):
        value, stop = _read_varint(data, at)
        if isinstance(wanted, str):
            found.append(_Number(wanted, at, stop, value // 2))
        return stop
    if kind == _STRUCT:
        assert not isinstance(wanted, str)
        number = 0
        while header := data[at]:
            number, at = number + (header >> 4), at + 1
            if header < 16:  # The field's number is too far from the last to fit in the header.
                doubled, at = _read_varint(data, at)
                number = doubled // 2
            if header & 15 >= _BYTE:  # A boolean is all in its header.
                at = _skip(data, at, header & 15, wanted.get(number, {}), found)
        return at + 1
    if kind == _LIST:
        count, kind, at = data[at] >> 4, data[at] & 15, at + 1
        if count == 15:
            count, at = _read_varint(data, at)
        for _ in range(count):
            at = _skip(data, at, max(kind, _BYTE), wanted, found)
        return at
    if kind == _BINARY:
        return sum(_read_varint(data, at))
    return at + {_BYTE: 1, _DOUBLE: 8}[kind]


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while (byte := data[at]) > 127:
        value, shift, at = value | (byte & 127) << shift, shift + 7, at + 1
    return value | byte << shift, at + 1


def _varint(value: int) -> bytes:
    """Thrift doubles a signed number first, to keep the lowest bit for its sign."""
    digits = bytearray()
    while value > 127:
        digits.append(value & 127 | 128)
        value >>= 7
    return bytes([*digits, value])


class ParquetWriter(Writer):
    """Each batch is encoded as a file of its own, on any thread, and becomes one row group.

    Arrow's writer encodes a file on one thread, and has no call that appends an encoded row group.
    """

    def __init__(self, form: ResultSchema) -> None:
        super().__init__(form)
        self._schema = form.with_distinct_names()
        if form.geometry is not None:
            self._schema = as_geoparquet(self._schema, form.geometry, form.crs)
        fields = list(self._schema)
        self._added = self._schema.names[len(form.own) : len(form.own) + form.lookup.num_columns]
        coded = len(form.lookup) <= _MOST_CODED_ZONES
        self._lookup = [_ZoneField(column, coded=coded) for column in form.lookup.columns]
        uncoded = [at for at, kind in enumerate(form.lookup.schema.types) if not is_text(kind)]
        taken = replace(form, lookup=form.lookup.select(uncoded)) if coded else form
        self.row_bytes = 2 * len(self._lookup) + taken.lookup_row_bytes()
        for at, field in enumerate(self._lookup, len(form.own)):
            fields[at] = fields[at].with_type(field.type)
        self._stored = pa.schema(fields)

    def encode(self, rows: Rows) -> RowGroup | None:
        if not len(rows.keys):
            return None
        indices = as_indices(rows.keys)
        looked_up = [field.take(indices) for field in self._lookup]
        columns = [*rows.own, *looked_up, *rows.measures]
        if (at := self.form.geometry) is not None and hasattr(columns[at].type, "storage_type"):
            columns[at] = columns[at].cast(columns[at].type.storage_type)
        table, file = pa.Table.from_arrays(columns, schema=self._stored), pa.BufferOutputStream()
        own = [name for name in self._stored.names if name not in self._added]
        with pq.ParquetWriter(
            file,
            self._stored,
            use_dictionary=self._added + [name for name in own if _repeats(table[name])],
            write_statistics=own + self._added[:1],
            write_page_index=False,
            store_schema=False,
        ) as writer:
            writer.write_table(table, row_group_size=len(table))
        return RowGroup(file.getvalue(), len(table))

    def save(self, encoded: Iterable[RowGroup | None], path: Path | None) -> list[InputWarning]:
        groups: list[bytes] = []
        with open_output(path) as file:
            rows, offset = 0, file.write(_MAGIC)
            for group in filter(None, encoded):
                groups.append(group.described(offset, len(groups)))
                rows, offset = rows + group.rows, offset + file.write(group.pages)
            file.write(_file_end(self._without_rows(rows), groups, rows))
        return []

    def _without_rows(self, rows: int) -> pa.Buffer:
        """A file with the schema and metadata for so many rows."""
        file = pa.BufferOutputStream()
        with pq.ParquetWriter(file, self._stored, store_schema=False) as writer:
            # Readers take the types from here, so they see strings and not our dictionaries.
            schema = self._schema.with_metadata(true_metadata(self._schema, rows))
            types = {b"ARROW:schema": base64.b64encode(schema.serialize())}
            writer.add_key_value_metadata((schema.metadata or {}) | types)
        return file.getvalue()


class _ZoneField:
    """One field of the zones. If `coded`, text is given as codes, which Parquet stores unread."""

    def __init__(self, column: pa.ChunkedArray, *, coded: bool) -> None:
        self._cells, self._dictionary, self.type = column.combine_chunks(), None, column.type
        if coded and is_text(column.type):
            encoded = self._cells.dictionary_encode()
            self._cells, self._dictionary = encoded.indices.cast(pa.int16()), encoded.dictionary
            self.type = pa.dictionary(pa.int16(), column.type)

    def take(self, indices: pa.Array) -> pa.Array:
        cells = take_cells(self._cells, indices)
        if self._dictionary is None:
            return cells
        return pa.DictionaryArray.from_arrays(cells, self._dictionary, safe=False)


def _repeats(column: pa.ChunkedArray) -> bool:
    """Whether a dictionary would pay. Trying one on coordinates doubles the time of a write."""
    sample = column[:_REPEATS_SAMPLE_ROWS]
    try:
        return 2 * len(pc.unique(sample)) <= len(sample)
    except pa.ArrowNotImplementedError:
        return False
