"""A JSON file as a table, with memory for only a batch of it.

The last row can add a column or change one's type. So the file is parsed once, into a scratch
file of columns, and the batches are made from that.
"""

import contextlib
import json
import pickle
import tempfile
from collections.abc import Iterator
from itertools import zip_longest
from operator import itemgetter, methodcaller
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from ringfence.cells.geometry.geojson import (
    as_feature,
    as_pairs,
    is_geojson,
    named_crss,
    positions,
    simple_geometries,
)
from ringfence.cells.geometry.wkb import encode_points
from ringfence.cells.properties import ColumnType, column_name, columns_of, id_name, properties_of
from ringfence.errors import InputError
from ringfence.formats.json.flat_lines import FlatLines
from ringfence.formats.json.stream import Piece, stream_rows

_SPOOL_BYTES = 2**22
_PIECES_A_BATCH = 16
_ID = None  # The key of the features' ids among the columns, which no property can have.

Columns = dict[Any, list[Any]]


class JsonTable:
    """Features, records or lists of numbers. Features have their geometry last, as WKB."""

    def __init__(self, spool: IO[bytes], *, numbered: bool, read_crs: bool) -> None:
        self.rows = 0
        self.crs_names: set[str] = set()
        self.has_geometry = False
        self._spool, self._pieces = spool, 0
        self._numbered, self._read_crs = numbered, read_crs
        self._types: dict[str | None, ColumnType] = {}
        self._header: list[str] | None = None  # For rows that are lists.

    def add(self, piece: Piece) -> None:
        rows, wkb = piece.rows, None
        if not self.rows and self._header is None:
            rows = self._begin(piece)
        if self._read_crs and self.has_geometry:
            self.crs_names |= named_crss(piece.containers)
        if not rows:
            return
        if self.has_geometry:
            columns, wkb = self._features(rows)
        elif self._header is None:
            columns = columns_of(self._all(dict, rows, "an object"))
        else:
            columns = self._lists(self._all(list, rows, "a list"))
        for name, values in columns.items():
            self._types.setdefault(name, ColumnType()).see(values)
        pickle.dump((len(rows), columns, wkb), self._spool)
        self.rows, self._pieces = self.rows + len(rows), self._pieces + 1

    def tables(self) -> Iterator[pa.Table]:
        """The rows in batches, of which there is at least one."""
        ids = [_ID] if _ID in self._types else []
        keys = ids + [key for key in self._types if key is not _ID]
        names = [id_name(self._types) if key is _ID else column_name(key) for key in keys]
        self._spool.seek(0)
        for start in range(0, max(self._pieces, 1), _PIECES_A_BATCH):
            count = min(_PIECES_A_BATCH, self._pieces - start)
            pieces = [pickle.load(self._spool) for _ in range(count)]
            table = pa.table([self._column(key, pieces) for key in keys], names)
            if self.has_geometry:
                wkb = pa.chunked_array([piece[2] for piece in pieces], pa.binary())
                name = "wkb_geometry" if "geometry" in names else "geometry"
                table = pa.table([*table.columns, wkb.combine_chunks()], [*names, name])
            yield table

    def flat_schema(self) -> pa.Schema | None:
        """The columns so far, if the rows are records whose fields each hold one kind of scalar."""
        is_flat = self._types and all(kind.is_scalar for kind in self._types.values())
        if self.has_geometry or self._header is not None or not is_flat:
            return None
        return pa.schema((column_name(name), kind.type) for name, kind in self._types.items())

    def _column(self, key: str | None, pieces: list[Any]) -> pa.Array:
        values: list[Any] = []
        for rows, columns, _ in pieces:
            values += columns.get(key) or [None] * rows
        return self._types[key].array(values)

    def _begin(self, piece: Piece) -> list[Any]:
        """Learn the kind of rows from the first, and return those that are no header."""
        rows = piece.rows
        self.has_geometry |= any(map(is_geojson, [*piece.containers, *rows[:1]]))
        if not self.has_geometry and rows and isinstance(first := rows[0], list):
            if not self._numbered and all(map(_is_word, first)) and len(set(first)) == len(first):
                self._header = first
                return rows[1:]
            self._header = [] if self._numbered or len(first) > 3 else ["x", "y", "z"]
        return rows

    def _all(self, kind: type, rows: list[Any], name: str) -> list[Any]:
        if set(map(type, rows)) == {kind}:
            return rows
        for number, row in enumerate(rows, self.rows):
            if row is not None and not isinstance(row, kind):
                raise InputError(f"it is JSON, but no table: item {number} is not {name}")
        return [row or kind() for row in rows]

    def _lists(self, rows: list[list[Any]]) -> Columns:
        header = self._header or []
        return {
            header[at] if at < len(header) else str(at + 1): list(values)
            for at, values in enumerate(zip_longest(*rows))
        }

    def _features(self, rows: list[Any]) -> tuple[Columns, pa.Array]:
        features = self._all(dict, rows, "a feature")
        if list(map(methodcaller("get", "type"), features)).count("Feature") < len(features):
            features = [as_feature(feature or {"geometry": None}) for feature in features]
        geometries = list(map(methodcaller("get", "geometry"), features))
        if self._read_crs:
            self.crs_names |= named_crss(features + geometries)
        ids, columns = properties_of(features, self.rows)
        own: Columns = {_ID: ids} if ids.count(None) < len(ids) else {}
        return own | columns, _to_wkb(geometries, self.rows)


@contextlib.contextmanager
def open_json_table(
    path: Path, *, layer: str | None, encoding: str | None, numbered: bool, read_crs: bool
) -> Iterator[JsonTable | FlatLines]:
    """`numbered` calls the items of lists 1, 2, 3. Without `read_crs`, `crs` members are unread."""
    pieces = stream_rows(path, layer=layer, encoding=encoding)
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool, contextlib.closing(pieces):
        table = JsonTable(spool, numbered=numbered, read_crs=read_crs)
        table.add(first := next(pieces))
        if encoding in (None, "utf-8") and not first.containers and (schema := table.flat_schema()):
            with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as other:
                if (lines := FlatLines(other)).read(path, schema):
                    yield lines
                    return
        for piece in pieces:
            table.add(piece)
        yield table


def _is_word(value: Any) -> bool:
    return isinstance(value, str) and value.strip()[:1].isalpha()


def _to_wkb(geometries: list[Any], first: int) -> pa.Array:
    """Each geometry as it was given, or null for one whose coordinates are unusable."""
    with contextlib.suppress(TypeError, KeyError, InputError):
        coordinates = list(map(itemgetter("coordinates"), geometries))
        if set(map(itemgetter("type"), geometries)) == {"Point"}:
            if set(map(len, coordinates)) == {2}:
                return encode_points(*as_pairs(positions(coordinates)).T)
    import shapely

    shapes = np.full(len(geometries), None, object)
    sizes = np.fromiter(map(_point_size, geometries), np.int64, len(geometries))
    for size in 2, 3:
        rows = np.flatnonzero(sizes == size)
        try:
            points = np.array([geometries[row]["coordinates"][:size] for row in rows], np.float64)
        except OverflowError as error:
            raise InputError("it has a coordinate that is too long to read") from error
        shapes[rows] = shapely.points(points.reshape(-1, size))
    for row in np.flatnonzero(sizes == 0):
        try:
            if list(simple_geometries(geometries[row])):
                shapes[row] = shapely.from_geojson(json.dumps(geometries[row]), "ignore")
        except InputError as error:
            raise error.at(f"feature {first + row}") from None
    return pa.array(shapely.to_wkb(shapes, flavor="iso"), pa.binary())


def _point_size(geometry: Any) -> int:
    """How many coordinates a plain point has, or 0 for anything else."""
    if type(geometry) is not dict or geometry.get("type") != "Point":
        return 0
    position = geometry.get("coordinates")
    if type(position) is not list or len(position) < 2:
        return 0
    if {type(position[0]), type(position[1])} - {int, float}:
        return 0
    return 3 if len(position) > 2 and type(position[2]) in (int, float) else 2
