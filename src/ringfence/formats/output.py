"""The format that a result is written in, and `infer_types` on the way to it."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import Column, holds_text
from ringfence.cells.to_text import to_text
from ringfence.coordinates.crs import CrsLike, parse_crs
from ringfence.errors import InputError, InputWarning, Option
from ringfence.formats.atomic import part_name, renames
from ringfence.formats.metadata import retyped
from ringfence.formats.registry import FORMATS, PARQUET, load
from ringfence.formats.result import ResultSchema, Rows, Writer
from ringfence.formats.spool import spool_beside

DRAFT_SUFFIX = ".arrows"
_WRITTEN = {suffix: each for each in FORMATS for suffix in each.written_as}
NewWriter = Callable[[ResultSchema], Writer]
# No leading zero or plus sign, as in postal codes and telephone numbers, and no code like 12E3.
_NUMBER = r"^-?((0|[1-9]\d*)(\.\d+)?|\.\d+)([eE][+-]\d\d?)?$"
_INTEGER = r"^(0|-?[1-9]\d*)$"
_NOT_SIGNIFICANT = r"^[-0.]+|\.?0*([eE].*)?$|\."
_FLOAT_DIGITS = 17

_INT, _FLOAT = pa.int64(), pa.float64()


class OutputFormat(NamedTuple):
    """It can be pickled, for a cluster's workers."""

    suffix: str
    to_crs: CrsLike | None = None  # What the job must reproject its geometry to.
    infer_types: bool = False
    compression: str | None = None  # That of a Parquet input.

    @property
    def is_map(self) -> bool:
        """Whether every row needs a geometry."""
        return _WRITTEN[self.suffix].needs_geometry or self.to_crs is not None

    def writer(self, form: ResultSchema) -> Writer:
        new_writer: NewWriter = _DraftWriter
        if self.suffix != DRAFT_SUFFIX:
            new_writer = load(str(_WRITTEN[self.suffix].writer))
        if self.suffix in PARQUET.written_as:
            new_writer = partial(load(str(PARQUET.writer)), compression=self.compression)
        return InferringWriter(form, new_writer) if self.infer_types else new_writer(form)


def output_format(
    path: Path | None, *, default: str, to_crs: CrsLike | None = None, infer_types: bool = False
) -> OutputFormat:
    """The format that a path names. `default` is the suffix for standard output or a device."""
    suffix = _suffix(path, default)
    written = _WRITTEN[suffix]
    infer_types = bool(infer_types) and written.is_typed
    if to_crs is None:
        return OutputFormat(suffix, written.only_crs, infer_types)
    check_target(to_crs)
    if written.only_crs and not parse_crs(to_crs).equals(written.only_crs, ignore_axis_order=True):
        raise InputError(
            f"{path}: this format is always in {written.only_crs}. Leave out ",
            Option("to_crs"),
            ", or write .gpkg, .shp, .fgb, .geojson or .parquet",
        )
    return OutputFormat(suffix, to_crs, infer_types)


def _suffix(path: Path | None, default: str) -> str:
    if path is None or (not path.suffix and path.exists() and not path.is_file()):
        return default
    for suffix in _WRITTEN:
        if path.name.lower().endswith(suffix):
            return suffix
    known = ", ".join(_WRITTEN)
    raise InputError(f"{path}: the extension gives the format, and must be one of {known}")


class _DraftWriter(Writer):
    """An Arrow stream, which unlike an Arrow file keeps every column exactly as it is."""

    def save(self, encoded: Iterable[pa.Table], path: Path | None) -> list[InputWarning]:
        assert path is not None
        with path.open("wb") as file, pa.ipc.new_stream(file, self.form.schema) as stream:
            for table in encoded:
                stream.write_table(table)
        return []


def check_target(to_crs: CrsLike) -> None:
    """Refuse what is no CRS of a map."""
    try:
        target = parse_crs(to_crs)
    except InputError as error:
        raise InputError(Option("to_crs"), ": ", *error.parts) from error
    if not (target.is_geographic or target.is_projected):
        raise InputError(
            Option("to_crs"),
            f" must be a geographic or projected CRS, such as EPSG:4326 or EPSG:32633, and "
            f"{target.name!r} is a {target.type_name}",
        )


class InferringWriter(Writer):
    """The last row can change a column's type, so the rows wait on disk until it has come."""

    def __init__(self, form: ResultSchema, new_writer: NewWriter) -> None:
        super().__init__(form)
        self._new_writer = new_writer
        self.row_bytes = max(new_writer(form).row_bytes, form.lookup_row_bytes())

    def save(self, encoded: Iterable[pa.Table], path: Path | None) -> list[InputWarning]:
        tables = spool_beside(path, encoded)
        schema = _inferred_schema(self.form.schema, tables)
        return _save_typed(tables, schema, self.form, self._new_writer, path)


def _save_typed(
    tables: Iterable[pa.Table],
    schema: pa.Schema,
    form: ResultSchema,
    new_writer: NewWriter,
    path: Path | None,
) -> list[InputWarning]:
    """Write tables of this form in the schema that was inferred for them."""
    writer = new_writer(ResultSchema(schema, pa.table({}), pa.schema([]), form.geometry, form.crs))
    rows = (
        Rows(_with_numbers(table, schema).columns, np.full(len(table), -1), []) for table in tables
    )
    return writer.save(map(writer.encode, rows), path)


def with_inferred_types(table: pa.Table) -> pa.Table:
    """What `InferringWriter` makes of a result that is whole in memory."""
    return _with_numbers(table, _inferred_schema(table.schema, [table]))


def _inferred_schema(schema: pa.Schema, tables: Iterable[pa.Table]) -> pa.Schema:
    """The schema, with numbers for the text columns that all these tables allow."""
    texts = [at for at, kind in enumerate(schema.types) if holds_text(kind)]
    possible, filled = {at: [_INT, _FLOAT] for at in texts}, set()
    for table in tables:
        for at, kinds in possible.items():
            if kinds and len(cells := _cells(table.column(at)).drop_null()):
                filled.add(at)
                possible[at] = [kind for kind in _types_that_hold(cells) if kind in kinds]
        if not any(possible.values()):
            break
    return retyped(schema, {at: possible[at][0] for at in filled if possible[at]})


def _with_numbers(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The table in the schema that `_inferred_schema` gave."""
    columns = [
        column if column.type == kind else _cells(column).cast(kind)
        for column, kind in zip(table.columns, schema.types, strict=True)
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def _cells(column: Column) -> pa.Array:
    cells = pc.ascii_trim(to_text(column), " ")
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _types_that_hold(cells: pa.Array) -> list[pa.DataType]:
    if not pc.all(pc.match_substring_regex(cells, _NUMBER)).as_py():
        return []
    whole = pc.match_substring_regex(cells, _INTEGER)
    try:
        integers = cells.filter(whole).cast(_INT)
    except pa.ArrowInvalid:
        return []
    kinds = [_INT] if len(integers) == len(cells) else []
    least, most = (end or 0 for end in pc.min_max(integers).as_py().values())
    long = cells.filter(pc.greater(pc.binary_length(cells), _FLOAT_DIGITS))
    digits = pc.binary_length(pc.replace_substring_regex(long, _NOT_SIGNIFICANT, ""))
    exact = max(-least, most) <= 2**53 and (pc.max(digits).as_py() or 0) <= _FLOAT_DIGITS
    return [*kinds, _FLOAT] if exact else kinds


def draft_format(final: OutputFormat) -> OutputFormat:
    """What workers write. All the parts have one schema, so types are inferred after the last."""
    return OutputFormat(DRAFT_SUFFIX) if final.infer_types else final


def place_parts(
    drafts: Iterable[Path], folder: Path, final: OutputFormat, form: ResultSchema
) -> list[InputWarning]:
    """Make the files that were written in `draft_format` the folder's parts, in order."""
    if final.infer_types:
        return _save_inferred(drafts, folder, final, form)
    for number, draft in enumerate(drafts):
        for file, place in renames(draft, folder / part_name(number, final.suffix)):
            file.rename(place)
    return []


def _save_inferred(
    drafts: Iterable[Path], folder: Path, final: OutputFormat, form: ResultSchema
) -> list[InputWarning]:
    new_writer = final._replace(infer_types=False).writer
    new_writer(form)  # It may refuse the form, and the work has not yet begun.
    drafts, notes = list(drafts), []
    schema = _inferred_schema(form.schema, _tables(drafts))
    for number, draft in enumerate(drafts):
        path = folder / part_name(number, final.suffix)
        notes += _save_typed(_tables([draft]), schema, form, new_writer, path)
        draft.unlink()
    return notes


def _tables(drafts: Iterable[Path]) -> Iterator[pa.Table]:
    for draft in drafts:
        with draft.open("rb") as file:
            yield from map(pa.table, pa.ipc.open_stream(file))
