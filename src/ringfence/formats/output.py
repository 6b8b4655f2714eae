"""The format that a result is written in, and the conversions on the way to it."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from ringfence.coordinates.crs import CrsLike, parse_crs
from ringfence.errors import InputError, InputWarning, Option
from ringfence.formats.registry import FORMATS, load
from ringfence.formats.results.convert import (
    InferringWriter,
    NewWriter,
    ReprojectingWriter,
    check_source,
    check_target,
)
from ringfence.formats.results.result import ResultSchema, Writer

DRAFT_SUFFIX = ".arrows"
_WRITTEN = {suffix: each for each in FORMATS for suffix in each.written_as}


class OutputFormat(NamedTuple):
    """It can be pickled, for a cluster's workers."""

    suffix: str
    to_crs: CrsLike | None = None
    infer_types: bool = False

    @property
    def is_map(self) -> bool:
        """Whether every row needs a geometry."""
        return _WRITTEN[self.suffix].needs_geometry or self.to_crs is not None

    def writer(self, form: ResultSchema) -> Writer:
        new_writer: NewWriter = _DraftWriter
        if self.suffix != DRAFT_SUFFIX:
            new_writer = load(str(_WRITTEN[self.suffix].writer))
        if self.infer_types:
            new_writer = partial(InferringWriter, new_writer=new_writer)
        if self.to_crs is None:
            return new_writer(form)
        return ReprojectingWriter(form, new_writer=new_writer, to_crs=self.to_crs)

    def check_crs(self, crs: CrsLike | None) -> None:
        """Refuse now what `writer` would, for a job that makes its writer after the work."""
        if self.to_crs is not None:
            check_source(crs, self.to_crs)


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
