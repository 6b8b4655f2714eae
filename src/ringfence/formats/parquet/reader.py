"""Reading Parquet and GeoParquet, in batches of bounded size."""

import json
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ringfence.cells.columns import register_periods
from ringfence.cells.geometry.geometry_column import GeometryColumn, crs_text, geometry_column
from ringfence.cells.row_sizes import MOST_BATCH_BYTES, bounded_slices
from ringfence.coordinates.crs import WGS84
from ringfence.coordinates.resolve import SAMPLE_ROWS, PointSchema, ReadOptions, lay_out_typed
from ringfence.errors import InputError, InputWarning
from ringfence.formats.arrow import damage_named
from ringfence.formats.input_file import InputFile
from ringfence.formats.metadata import with_wkb_column
from ringfence.formats.source import LazyBatch, Source, StoredFile

# A file does not say how large its next cells are once they are decoded, since one long text may be
# stored once for many rows. So text is read in small steps, unless its dictionaries rule that out.
_MOST_STEP_ROWS = 2**11
_MOST_PLAIN_BYTES = 2**26
_FLAT_ENCODINGS = {"PLAIN", "PLAIN_DICTIONARY", "RLE_DICTIONARY", "RLE", "BIT_PACKED"}

# As a logical type prints. Before pyarrow 26, its `type` is "UNKNOWN" for both.
_SPATIAL_TYPES = ("Geometry", "Geography")
_CODECS = {name: name for name in ("SNAPPY", "GZIP", "BROTLI", "ZSTD", "LZ4")}
_CODECS |= {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}


def open_rows(given: InputFile, options: ReadOptions) -> Source:
    register_periods()
    stored = StoredFile.at(given.on_disk())
    file = given.stack.enter_context(pa.OSFile(bytes(stored.path)))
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

    codec = _main_codec(parquet.metadata)
    return Source(layout, pieces, notes, parquet.metadata.num_rows, codec, [stored])


def _main_codec(metadata: pq.FileMetaData) -> str | None:
    """That of the first row group's largest column, by the name that Arrow's writer takes."""
    if not (metadata.num_rows and metadata.num_columns):
        return None
    chunks = map(metadata.row_group(0).column, range(metadata.num_columns))
    return _CODECS.get(max(chunks, key=lambda chunk: chunk.total_uncompressed_size).compression)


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
