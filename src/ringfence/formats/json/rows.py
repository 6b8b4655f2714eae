"""A JSON file as a table, with memory for only a batch of it.

The last row can add a column or change one's type. So the file is parsed once, into a spool of
columns, and the batches are made from that.
"""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, count, islice
from operator import methodcaller
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.geometry.features import Features
from ringfence.cells.geometry.geojson import (
    as_feature,
    is_geojson,
    named_crss,
)
from ringfence.cells.properties import ColumnType, column_name, columns_of, id_name, properties_of
from ringfence.coordinates.resolve import ReadOptions, lay_out
from ringfence.core.arrays import EXACT_INTEGERS
from ringfence.core.outlines import check_limits
from ringfence.errors import InputError, counted
from ringfence.formats.json.documents import Piece, stream_rows
from ringfence.formats.json.feature_layer import geojson_wkb, json_crs, with_geometry
from ringfence.formats.metadata import JsonObject
from ringfence.formats.source import SEGMENT, TRACK, LazyBatch, Source, batches_of
from ringfence.formats.spool import Spool
from ringfence.shapes.zone_tables import features_of_table

_PIECES_A_BATCH = 16
_FEATURES_A_PIECE = 2**10
_CELLS_A_BATCH = 2**21
_MOST_CELLS_A_VALUE = 16  # A table of records with different keys is mostly nulls.
_ARROW_BLOCK_BYTES = 2**22
_MOST_ARROW_COLUMNS = 2**8  # Arrow fills every column of a block, however few values it has.
# Where a line has its times, as togeojson, Leaflet, deck.gl and OGC's Moving Features write them.
_TIME_KEYS = ("coordTimes", "times", "timestamps", "datetimes", "time")
_ID = None  # The key of the features' ids among the columns, which no property can have.

Columns = dict[str | None, list[object]]
Row = TypeVar("Row", JsonObject, list[object])


class _Part(NamedTuple):
    """Rows as columns of Python's values. `share` is how much they are of their piece."""

    rows: int
    columns: Columns
    wkb: pa.Array | None
    share: float


class JsonTable:
    """Features, records or lists of numbers. Features have their geometry last, as WKB.

    `numbered` calls the items of lists 1, 2, 3. Without `read_crs`, `crs` members are unread. With
    `tracks`, a line that has times gives a row for each vertex.
    """

    def __init__(
        self, *, numbered: bool = False, read_crs: bool = False, tracks: bool = False
    ) -> None:
        self.rows = 0
        self.crs_names: set[str] = set()
        self.has_geometry = False
        self._parts: Spool[_Part] = Spool()
        self._by_arrow: Spool[pa.Table] | None = None
        self._numbered, self._read_crs, self._tracks = numbered, read_crs, tracks
        self._features_seen = 0
        self._types: dict[str | None, ColumnType] = {}
        self._header: list[str] | None = None  # For rows that are lists.

    def read(self, path: Path, layer: str | None, encoding: str | None) -> None:
        """Take all the rows from a file."""
        with contextlib.closing(stream_rows(path, layer=layer, encoding=encoding)) as pieces:
            self.add(first := next(pieces))
            is_lines = encoding in (None, "utf-8") and not first.containers
            if not (is_lines and self._read_by_arrow(path)):
                for piece in pieces:
                    self.add(piece)

    def name_columns(self, names: list[str]) -> None:
        """Say that every row will be a list of these."""
        self._header, self._types = names, {name: ColumnType() for name in names}

    def add(self, piece: Piece) -> None:
        rows = self._begin(piece) if not self.rows and self._header is None else piece.rows
        if self._read_crs and self.has_geometry:
            self.crs_names |= named_crss(piece.containers)
        if not rows:
            return
        if self.has_geometry and self._tracks:
            numbers = count(self._features_seen)
            self._features_seen += len(rows)
            fixes = chain.from_iterable(map(_fixes, self._as_features(rows), numbers))
            while some := list(islice(fixes, _FEATURES_A_PIECE)):
                self._add_rows(some)
        elif self.has_geometry:
            self._add_rows(self._as_features(rows))
        elif self._header is None:
            self._add_rows(self._all(dict, rows, "an object"))
        else:
            lists = self._all(list, rows, "a list")
            width, header = max(map(len, lists)), self._header
            names = header + [str(at + 1) for at in range(len(header), width)]
            self._add_rows([dict(zip(names, row, strict=False)) for row in lists])

    def _read_by_arrow(self, path: Path) -> bool:
        """Whether Arrow could read all of a UTF-8 file whose first lines have been added.

        It makes no Python object for a row, but takes only records of scalars. It is told each
        column's type, since it would take text for timestamps and round large integers.
        """
        is_flat = all(kind.is_scalar for kind in self._types.values())
        is_records = not self.has_geometry and self._header is None
        if not (is_flat and is_records and 0 < len(self._types) <= _MOST_ARROW_COLUMNS):
            return False
        schema = pa.schema((name, kind.type) for name, kind in self._types.items())
        tables: Spool[pa.Table] = Spool()
        rows = 0
        with path.open("rb") as file:
            while block := file.read(_ARROW_BLOCK_BYTES) + file.readline(_ARROW_BLOCK_BYTES):
                if (table := _parse_lines(block, schema)) is None:
                    return False
                tables.append(table)
                rows += len(table)
        self._by_arrow, self.rows = tables, rows
        return True

    def source(self, options: ReadOptions) -> Source:
        """The rows as points. Only the columns that a job uses are filled."""
        sample = next(self.tables())
        if self.has_geometry:
            at = sample.num_columns - 1
            crs = json_crs(sample[at], self.crs_names)
            layout = lay_out(sample, options, geometry=at, geometry_crs=crs)
        else:
            layout = lay_out(sample, options)
        axes = [layout.schema.names[at] for at in layout.positions if at is not None]

        def pieces(most: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
            tables = self.tables(None if keep is None else {*keep, *axes})
            return batches_of(layout, tables, most, self.rows)

        return Source(layout, pieces, rows=self.rows)

    def features(self) -> Features:
        """The rows as zones."""
        check_limits(zones=self.rows)
        return features_of_table(pa.concat_tables(self.tables()))

    def tables(self, keep: Collection[str] | None = None) -> Iterator[pa.Table]:
        """The rows in batches, at least one. Properties that are not in `keep` may be all null."""
        if self._by_arrow is not None:
            yield from self._by_arrow
            return
        names: dict[str | None, str] = {_ID: id_name(self._types)} if _ID in self._types else {}
        names |= {key: key for key in self._types if key is not _ID}
        wanted = {key for key, name in names.items() if keep is None or name in keep}
        parts: list[_Part] = []
        rows, pieces = 0, 0.0
        for part in self._parts:
            if pieces >= _PIECES_A_BATCH or rows * len(wanted) >= _CELLS_A_BATCH:
                yield self._table(parts, names, wanted)
                parts, rows, pieces = [], 0, 0.0
            parts.append(part)
            rows, pieces = rows + part.rows, pieces + part.share
        yield self._table(parts, names, wanted)

    def _table(
        self, parts: list[_Part], names: dict[str | None, str], wanted: set[str | None]
    ) -> pa.Table:
        filled = wanted.intersection(chain.from_iterable(part.columns for part in parts))
        rows, kinds = sum(part.rows for part in parts), [self._types[key].type for key in names]
        nulls = {kind: pa.nulls(rows, kind) for kind in set(kinds)}
        columns = [
            self._column(key, parts) if key in filled else nulls[kind]
            for key, kind in zip(names, kinds, strict=True)
        ]
        if not self.has_geometry:
            return pa.table(columns, list(names.values()))
        wkb = pa.chunked_array([part.wkb for part in parts], pa.binary()).combine_chunks()
        return with_geometry(columns, list(names.values()), wkb)

    def _column(self, key: str | None, parts: list[_Part]) -> pa.Array:
        values: list[object] = []
        for part in parts:
            values += part.columns.get(key) or [None] * part.rows
        return self._types[key].array(values)

    def _add_rows(self, rows: Sequence[JsonObject], share: float = 1) -> None:
        """Rows that share few keys are halved, so that the nulls grow no faster than the values."""
        if self._is_sparse(rows):
            self._add_rows(rows[: len(rows) // 2], share / 2)
            self._add_rows(rows[len(rows) // 2 :], share / 2)
            return
        wkb = None
        if self.has_geometry:
            columns, wkb = self._features(rows)
        else:
            columns = cast(Columns, columns_of(rows))
        for name, values in columns.items():
            if name not in self._types:
                self._types[name if name is _ID else column_name(name)] = ColumnType()
            self._types[name].see(values)
        self._parts.append(_Part(len(rows), columns, wkb, share))
        self.rows += len(rows)

    def _is_sparse(self, rows: Sequence[JsonObject]) -> bool:
        if self.has_geometry:
            rows = [each for row in rows if type(each := row.get("properties") or {}) is dict]
        width = len(set[str]().union(*rows))
        return width * len(rows) > _MOST_CELLS_A_VALUE * (sum(map(len, rows)) + len(rows))

    def _begin(self, piece: Piece) -> list[object]:
        """Learn the kind of rows from the first, and return those that are no header."""
        rows = piece.rows
        self.has_geometry |= any(map(is_geojson, [*piece.containers, *rows[:1]]))
        if not self.has_geometry and rows and isinstance(first := rows[0], list):
            if not self._numbered and all(map(_is_word, first)) and len(set(first)) == len(first):
                self._header = first
                return rows[1:]
            self._header = [] if self._numbered or len(first) > 3 else ["x", "y", "z"]
        return rows

    def _all(self, kind: type[Row], rows: list[object], name: str) -> list[Row]:
        if set(map(type, rows)) == {kind}:
            return cast(list[Row], rows)
        for number, row in enumerate(rows, self.rows):
            if row is not None and not isinstance(row, kind):
                raise InputError(f"it is JSON, but no table: item {number} is not {name}")
        return [row if isinstance(row, kind) else kind() for row in rows]

    def _as_features(self, rows: list[object]) -> list[JsonObject]:
        features = self._all(dict, rows, "a feature")
        if list(map(methodcaller("get", "type"), features)).count("Feature") < len(features):
            features = [as_feature(feature or {"geometry": None}) for feature in features]
        return features

    def _features(self, features: Sequence[JsonObject]) -> tuple[Columns, pa.Array]:
        geometries = list(map(methodcaller("get", "geometry"), features))
        if self._read_crs:
            self.crs_names |= named_crss([*features, *geometries])
        ids, columns = properties_of(features, self.rows)
        own: Columns = {_ID: ids} if ids.count(None) < len(ids) else {}
        return own | columns, geojson_wkb(geometries, self.rows)


def _parse_lines(block: bytes, schema: pa.Schema) -> pa.Table | None:
    """None if any line strays from the schema."""
    import pyarrow.json

    if not block.lstrip().startswith(b"{"):  # A first line that is null crashes Arrow 21.
        return None
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(block),
            pyarrow.json.ReadOptions(use_threads=False, block_size=2 * _ARROW_BLOCK_BYTES),
            pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except pa.ArrowException:
        return None
    floats = (column for column in table.columns if column.type == pa.float64())
    may_be_rounded = any((pc.max(pc.abs(each)).as_py() or 0) >= EXACT_INTEGERS for each in floats)
    return None if may_be_rounded else table


def _is_word(value: object) -> bool:
    return isinstance(value, str) and value.strip()[:1].isalpha()


def _fixes(feature: JsonObject, track: int) -> Iterator[JsonObject]:
    """A feature for each vertex of a line that has times, or else the feature itself.

    The fixes get the columns that GDAL gives those of GPX. Each line of a track is a segment.
    """
    match feature:
        case {
            "geometry": {
                "type": "LineString" | "MultiLineString" as kind,
                "coordinates": list(lines),
            },
            "properties": dict(fields),
        }:
            nested = fields.get("coordinateProperties")
            members = fields | nested if isinstance(nested, dict) else fields
            times = next((members[k] for k in _TIME_KEYS if isinstance(members.get(k), list)), None)
        case _:
            times = None
    if times is None:
        yield feature
        return
    if kind == "LineString":
        lines, times = [lines], [times]
    if len(lines) != len(times) or not all(isinstance(each, list) for each in (*lines, *times)):
        raise InputError(f"feature {track} needs a list of times for each of its lines")
    # Other lists, such as heart rates, would be repeated whole for every fix.
    own = {key: value for key, value in fields.items() if not isinstance(value, list | dict)}
    for segment, (line, moments) in enumerate(zip(lines, times, strict=True)):
        if len(line) != len(moments):
            raise InputError(
                f"feature {track} has a line of {counted(len(line), 'position')} and "
                f"{counted(len(moments), 'time')}"
            )
        for position, time in zip(line, moments, strict=True):
            yield {
                "geometry": {"type": "Point", "coordinates": position},
                "properties": own | {TRACK: track, SEGMENT: segment, "time": time},
            }
