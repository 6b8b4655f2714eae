"""A layer that GDAL reads, from a vetted local file, in Arrow batches."""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.geometry.features import Features
from ringfence.cells.geometry.geometry_column import CurveError, GeometryColumn, to_shapes
from ringfence.coordinates.crs import CrsLike
from ringfence.coordinates.resolve import ReadOptions, lay_out
from ringfence.core.outlines import check_limits
from ringfence.errors import InputError
from ringfence.formats.gdal.safety import calling_gdal, vet
from ringfence.formats.input_file import InputFile
from ringfence.formats.layers import FieldPicker, Kind, Layer
from ringfence.formats.source import Source, batches_of
from ringfence.shapes.zone_tables import BATCH_ZONES, gather

_AUTOMATIC_KEYS = ("fid", "ogc_fid", "objectid")  # Primary keys that programs add by themselves.
_KINDS = {
    "point": (0, "Point"),
    "line": (1, "LineString|Curve$"),
    "polygon": (2, "Polygon|Surface"),
}
_OFFSET_AT_END = r"^(?:([+-]\d\d:\d\d)|.*?(Z?))$"
_BATCH_ROWS = 2**14
_HELD_BYTES = 2**25

Batches = Iterator[pa.RecordBatch]


class _Meta(TypedDict):
    """What we use of pyogrio's description of a layer."""

    crs: str | None
    geometry_name: str
    fid_column: str


class OpenLayer(NamedTuple):
    """`geometry` names the WKB column, and `size` counts the features, if that is known."""

    crs: str | None
    geometry: str
    schema: pa.Schema
    batches: Batches
    size: int | None


@dataclass
class GdalLayer(Layer):
    """A format that needs more care overrides the methods from `open_options` to `true_count`."""

    path: Path
    geometry_type: str = "Unknown"

    #: Whether GDAL keeps a primary key out of the fields.
    has_key: ClassVar[bool] = False
    #: What goes before the path, to name the only driver that may try it, as JSON's allow.
    prefix: ClassVar[str] = ""
    #: Fields that GDAL makes up.
    left_out: ClassVar[tuple[str, ...]] = ()

    def open_options(self) -> dict[str, str]:
        return {}

    def decoded_name(self, name: str) -> str:
        return name

    def decoded(self, column: pa.Array) -> pa.Array:
        return column

    def true_count(self, stated: int | None) -> int:
        """How many features it should give. It is not asked if GDAL gave all that are `stated`."""
        return stated or 0

    def holds(self, kind: Kind) -> bool:
        if kind == "track":
            return self.name == "track_points"  # As GDAL calls those of GPX.
        import shapely

        dimension, type_names = _KINDS[kind]
        if not self.geometry_type.startswith(("Unknown", "GeometryCollection")):
            return bool(re.search(type_names, self.geometry_type))
        return dimension in shapely.get_dimensions(to_shapes(self._straightened()))

    def is_empty(self) -> bool:
        with self._stream(1, columns=[]) as (_, _, batches):
            return next(batches, None) is None

    def rows(self, options: ReadOptions) -> Source:
        layer = self.file.stack.enter_context(self.open(_BATCH_ROWS))
        at = layer.schema.get_field_index(layer.geometry)
        name = layer.geometry if "geometry" in layer.schema.names else "geometry"
        tables = (
            table.set_column(at, name, table[at].cast(pa.binary()))
            for table in itertools.chain(map(pa.table, layer.batches), [layer.schema.empty_table()])
        )
        sample = next(tables)
        layout = lay_out(sample, options, geometry=at, geometry_crs=layer.crs)
        every, total = itertools.chain([sample], tables), layer.size or 0
        return Source(
            layout, lambda most, _: batches_of(layout, every, most, total), self.file.notes, total
        )

    def features(self, *, crs: CrsLike | None, circles: bool, pick: FieldPicker | None) -> Features:
        with self.open(BATCH_ZONES, pick) as layer:
            check_limits(zones=layer.size or 0)
            geometry = GeometryColumn(layer.geometry, crs=layer.crs)
            with contextlib.suppress(CurveError):
                return gather(layer.schema, layer.batches, geometry).noting(*self.file.notes)
        with self.open(_BATCH_ROWS, pick) as layer:
            table = pa.Table.from_batches(layer.batches, layer.schema)
        table = table.drop_columns(geometry.name).append_column(geometry.name, self._straightened())
        features = gather(table.schema, table.to_batches(BATCH_ZONES), geometry)
        return features.noting(*self.file.notes)

    @contextlib.contextmanager
    def open(self, batch_size: int, pick: FieldPicker | None = None) -> Iterator[OpenLayer]:
        size, names = self._header()
        picked = pick(names) if pick and names and "".join(names).isascii() else None
        columns = None if picked is None else [names[at] for at in picked]
        with self._stream(batch_size, columns=columns) as (meta, given, batches):
            kept, types, batches = self._columns(meta, given, batches)
            schema = pa.schema(
                pa.field(self.decoded_name(field.name), types.get(field.name, field.type))
                for field in map(given.field, kept)
            )

            def converted() -> Batches:
                rows = 0
                for batch in batches:
                    rows += len(batch)
                    cells = map(self.decoded, _validated(batch.select(kept)).columns)
                    yield pa.record_batch(list(cells), schema=schema)
                if (size is None or rows < size) and rows < (count := self.true_count(size)):
                    raise InputError(
                        f"it is cut off or damaged after {rows:,} of {count:,} features"
                    )

            crs = None if "undefined" in (meta["crs"] or "")[:40].lower() else meta["crs"]
            yield OpenLayer(crs, meta["geometry_name"] or "wkb_geometry", schema, converted(), size)

    @property
    def _address(self) -> str:
        return f"{self.prefix}{self.path}"

    def _straightened(self) -> pa.Array:
        """The WKB of every feature, with arcs turned into straight edges."""
        from pyogrio import raw

        with calling_gdal():
            blobs = raw.read(self._address, layer=self.name, columns=[], force_2d=True)[2]
        return pa.array(blobs, pa.large_binary())

    @contextlib.contextmanager
    def _stream(
        self, batch_size: int, *, columns: list[str] | None, geometry: bool = True
    ) -> Iterator[tuple[_Meta, pa.Schema, Batches]]:
        from pyogrio import raw

        opening = raw.open_arrow(
            self._address,
            self.name,
            columns=columns,
            read_geometry=geometry,
            return_fids=self.has_key,
            datetime_as_string=True,  # As timestamps, GDAL drops their offsets.
            batch_size=batch_size,
            use_pyarrow=True,
            **self.open_options(),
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

        if not self.file.format.counts_rows:
            return None, []
        with calling_gdal():
            header = read_info(self._address, self.name, **self.open_options())
        return header["features"] if header["features"] >= 0 else None, list(header["fields"])

    def _columns(
        self, meta: _Meta, schema: pa.Schema, batches: Batches
    ) -> tuple[list[int], dict[str, pa.DataType], Batches]:
        """The positions of the columns to keep, the types of those of times, and the batches."""
        key = schema.names[0] if self.has_key else None
        automatic = key if key and key.lower() in _AUTOMATIC_KEYS else None
        times = [f.name for f in schema if (f.metadata or {}).get(b"GDAL:OGR:type") == b"DateTime"]
        types, counts = dict[str, pa.DataType](), False
        if times or automatic:
            held, size = [], 0
            while size < _HELD_BYTES and (batch := next(batches, None)) is not None:
                held.append(batch)
                size += batch.get_total_buffer_size()
            if size < _HELD_BYTES:  # That is the whole layer, which need not be read twice.
                types, counts = _survey(held, times, automatic)
            else:
                with self._stream(65_536, columns=times, geometry=False) as (_, _, again):
                    types, counts = _survey(again, times, automatic)
            batches = itertools.chain(iter(held), batches)
        # A key that has no name is no column of the file's, and one may be a field as well.
        skip_key = key and (counts or not meta["fid_column"] or key in schema.names[1:])
        kept = [at for at, name in enumerate(schema.names) if name not in self.left_out]
        return kept[1:] if skip_key else kept, types, batches


def gdal_layers(file: InputFile, layer_class: type[GdalLayer] = GdalLayer) -> list[GdalLayer]:
    """The layers that have geometry."""
    import pyogrio

    path = file.on_disk().absolute() if layer_class.prefix else vet(file)
    with calling_gdal():
        found = pyogrio.list_layers(f"{layer_class.prefix}{path}")
    return [layer_class(file, name, path, kind) for name, kind in found if kind is not None]


def _validated(batch: pa.RecordBatch) -> pa.RecordBatch:
    try:
        batch.validate(full=True)
    except pa.ArrowInvalid as error:
        raise InputError("its text is not UTF-8, and it names no other encoding") from error
    return batch


def as_times(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """A whole column of ISO 8601 text, by the rule of `_survey`."""
    return text.cast(_time_type(_offsets(text.drop_null())))


def _survey(
    batches: Iterable[pa.RecordBatch], times: list[str], key: str | None
) -> tuple[dict[str, pa.DataType], bool]:
    """The type for each of `times`, and whether `key` does no more than count the rows from 1.

    Times that share an offset, or all lack one, are timestamps. Any others stay text, since a
    column of timestamps has one time zone.
    """
    offsets: dict[str, set[str | None]] = {name: set() for name in times}
    rows, counts = 0, key is not None
    for batch in batches:
        for name in times:
            offsets[name] |= _offsets(batch[name].drop_null())
        if counts:
            counts = np.array_equal(batch[key].to_numpy(), rows + 1 + np.arange(len(batch)))
        rows += len(batch)
    return {name: _time_type(found) for name, found in offsets.items()}, counts


def _offsets(text: pa.Array) -> set[str | None]:
    """The offsets that occur: "" for none, and None for text that is no timestamp."""
    ends = pc.unique(pc.utf8_slice_codeunits(text, -6)) if len(text) else text
    found = set(pc.replace_substring_regex(ends, _OFFSET_AT_END, r"\1\2").to_pylist())
    try:
        text.cast(_time_type(found))
    except pa.ArrowInvalid:  # Such as a leap second.
        return {None}
    return found


def _time_type(offsets: set[str | None]) -> pa.DataType:
    if len(offsets) > 1 or None in offsets:
        return pa.string()
    offset = next(iter(offsets), "")
    return pa.timestamp("ms", "UTC" if offset == "Z" else offset or None)
