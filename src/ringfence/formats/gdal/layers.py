"""The one way in to GDAL: vetted local files, one layer, Arrow batches, and errors in our words."""

import contextlib
import itertools
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from ringfence.cells.geometry.geometry_column import parse_cells
from ringfence.errors import InputError, InputWarning, naming
from ringfence.formats.gdal.columns import AUTOMATIC_KEYS, survey, time_columns
from ringfence.formats.gdal.datasets import Dataset
from ringfence.formats.gdal.encodings import (
    choose_encoding,
    code_page,
    column_from_latin1,
    from_latin1,
)
from ringfence.formats.gdal.external_sources import check_json
from ringfence.formats.gdal.integrity import check_count, check_whole, sidecar
from ringfence.formats.gdal.settings import calling_gdal
from ringfence.formats.shapefile.dbf_reader import Dbf

_COUNTED = (".shp", ".gpkg", ".fgb", ".tab")  # Formats whose header gives the number of features.
_KEYED = (".gpkg", ".sqlite", ".gdb")  # Formats whose primary key GDAL keeps out of the fields.
_NOT_FIELDS = {".gml": {"lowerCorner", "upperCorner"}}
_KINDS = {
    "point": (0, "Point"),
    "line": (1, "LineString|Curve$"),
    "polygon": (2, "Polygon|Surface"),
}
_HELD_BYTES = 2**25

#: From the names of a layer's fields, the positions of those that are needed, or None for all.
FieldPicker = Callable[[list[str]], Collection[int] | None]


class Layer(NamedTuple):
    """An open layer. `geometry` names the WKB column, and `size` counts features, if known."""

    crs: str | None
    geometry: str
    schema: pa.Schema
    batches: Iterator[pa.RecordBatch]
    size: int | None
    notes: tuple[InputWarning, ...] = ()


class GdalLayer(NamedTuple):
    """A layer that can be opened. The errors of `open` do not name the file."""

    dataset: Dataset
    name: str
    geometry_type: str
    pick: FieldPicker | None = None

    def holds(self, kind: str) -> bool:
        import shapely

        dimension, type_names = _KINDS[kind]
        if not self.geometry_type.startswith(("Unknown", "GeometryCollection")):
            return bool(re.search(type_names, self.geometry_type))
        with naming(self.dataset.label):
            return dimension in shapely.get_dimensions(parse_cells(self.straightened()))

    def is_empty(self) -> bool:
        with naming(self.dataset.label), self._stream(1, columns=[]) as (_, _, batches):
            return next(batches, None) is None

    def straightened(self) -> pa.Array:
        """The WKB of every feature, with arcs turned into straight edges."""
        from pyogrio import raw

        with calling_gdal():
            blobs = raw.read(_address(self.dataset), layer=self.name, columns=[], force_2d=True)[2]
        return pa.array(blobs, pa.large_binary())

    @contextlib.contextmanager
    def open(self, batch_size: int = 65_536, *, geometry: bool = True) -> Iterator[Layer]:
        size, names = self._header()
        codec, notes = self._encoding()
        options: dict[str, Any] = {"read_geometry": geometry}
        if self.dataset.suffix == ".shp":
            # Latin-1 hands over the bytes unchanged. GDAL would drop what it could not decode.
            options["encoding"] = "ISO-8859-1" if codec else "UTF-8"
        picked = self.pick(names) if self.pick and "".join(names).isascii() else None
        if names and picked is not None:  # pyogrio refuses to read nothing at all.
            options["columns"] = [names[at] for at in picked or [0]]
        with self._stream(batch_size, **options) as (meta, given, batches):
            kept, types, batches = self._columns(meta, given, batches)
            fields = [given.field(at) for at in kept]
            schema = pa.schema(
                pa.field(from_latin1(f.name, codec) if codec else f.name, types.get(f.name, f.type))
                for f in fields
            )

            def converted() -> Iterator[pa.RecordBatch]:
                rows = 0
                for batch in batches:
                    columns = _checked(batch.select(kept)).columns
                    if codec:
                        columns = [column_from_latin1(column, codec) for column in columns]
                    rows += len(batch)
                    yield pa.record_batch(columns, schema=schema)
                check_count(self.dataset.path, self.name, rows, size or 0)

            crs = None if "undefined" in (meta["crs"] or "")[:40].lower() else meta["crs"]
            column = meta["geometry_name"] or "wkb_geometry"
            named = tuple(note.about(self.dataset.label) for note in (*self.dataset.notes, *notes))
            yield Layer(crs, column, schema, converted(), size, named)

    @contextlib.contextmanager
    def _stream(
        self, batch_size: int, **options: Any
    ) -> Iterator[tuple[dict[str, Any], pa.Schema, Iterator[pa.RecordBatch]]]:
        from pyogrio import raw

        options |= {"return_fids": self.dataset.suffix in _KEYED, "datetime_as_string": True}
        opening = raw.open_arrow(
            _address(self.dataset), self.name, batch_size=batch_size, use_pyarrow=True, **options
        )

        def next_batch() -> pa.RecordBatch | None:
            with calling_gdal():
                return next(reader, None)

        with contextlib.ExitStack() as stack:
            with calling_gdal():
                meta, reader = stack.enter_context(opening)
            yield meta, reader.schema, iter(next_batch, None)

    def _header(self) -> tuple[int | None, list[str]]:
        """The number of features and the names of the fields, where they come cheaply."""
        from pyogrio import read_info

        if self.dataset.suffix not in _COUNTED:
            return None, []
        options = {"encoding": "ISO-8859-1"} if self.dataset.suffix == ".shp" else {}
        with calling_gdal():
            header = read_info(_address(self.dataset), self.name, **options)
        return header["features"] if header["features"] >= 0 else None, list(header["fields"])

    def _encoding(self) -> tuple[str | None, list[InputWarning]]:
        """That of a Shapefile's text, or None if it needs no decoding."""
        path = self.dataset.path
        table = sidecar(path, ".dbf") if self.dataset.suffix == ".shp" else None
        dbf = table and Dbf.open(table)
        if not dbf or (dbf.is_ascii() if self.dataset.encoding else dbf.is_utf8()):
            return None, []
        declared = code_page(cpg.read_bytes()[:100]) if (cpg := sidecar(path, ".cpg")) else None
        return choose_encoding(dbf.text, self.dataset.encoding, declared)

    def _columns(
        self, meta: dict[str, Any], schema: pa.Schema, batches: Iterator[pa.RecordBatch]
    ) -> tuple[list[int], dict[str, pa.DataType], Iterator[pa.RecordBatch]]:
        """The positions of the columns to keep, the types of those of times, and the batches."""
        key = schema.names[0] if self.dataset.suffix in _KEYED else None
        automatic = key if key and key.lower() in AUTOMATIC_KEYS else None
        times, types, counts = time_columns(schema), dict[str, pa.DataType](), False
        if times or automatic:
            held, size = [], 0
            while size < _HELD_BYTES and (batch := next(batches, None)) is not None:
                held.append(batch)
                size += batch.get_total_buffer_size()
            if size < _HELD_BYTES:  # That is the whole layer, which need not be read twice.
                types, counts = survey(held, times, automatic)
            else:
                with self._stream(65_536, columns=times, read_geometry=False) as (_, _, again):
                    types, counts = survey(again, times, automatic)
            batches = itertools.chain(iter(held), batches)
        # A key that has no name is no column of the file's, and one may be a field as well.
        skip_key = key and (counts or not meta["fid_column"] or key in schema.names[1:])
        left_out = _NOT_FIELDS.get(self.dataset.suffix, ())
        kept = [at for at, name in enumerate(schema.names) if name not in left_out]
        return kept[1:] if skip_key else kept, types, batches


def gdal_layers(dataset: Dataset) -> list[GdalLayer]:
    """The layers that have geometry."""
    import pyogrio

    with naming(dataset.label):
        if dataset.is_json:
            check_json(dataset.path)
        else:
            check_whole(dataset.path, dataset.head)
        with calling_gdal():
            found = pyogrio.list_layers(_address(dataset))
    return [GdalLayer(dataset, name, kind) for name, kind in found if kind is not None]


def _address(dataset: Dataset) -> str:
    """The path, for JSON behind the name of its driver, so that no other driver gets to try."""
    return f"{dataset.json_driver}:{dataset.path}" if dataset.is_json else str(dataset.path)


def _checked(batch: pa.RecordBatch) -> pa.RecordBatch:
    try:
        batch.validate(full=True)
    except pa.ArrowInvalid as error:
        raise InputError("its text is not UTF-8, and it names no other encoding") from error
    return batch
