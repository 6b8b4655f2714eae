"""The tables of a SQLite database that is no GeoPackage and no SpatiaLite.

A cell may have any type, whatever its column declares. GDAL would turn the text NA in a column of
numbers into 0, so these are read as JSON's records are, with no value changed.
"""

import itertools
from collections.abc import Sequence
from functools import cached_property

import pyarrow as pa

from ringfence.cells.geometry.features import Features
from ringfence.cells.geometry.geometry_column import geometry_types
from ringfence.coordinates.column_names import axis_pairs
from ringfence.coordinates.crs import CrsLike
from ringfence.coordinates.resolve import SAMPLE_ROWS, ReadOptions
from ringfence.formats.gdal.drivers import database_layers
from ringfence.formats.gdal.safety import open_sqlite, query_sqlite
from ringfence.formats.input_file import InputFile
from ringfence.formats.json.documents import Piece
from ringfence.formats.json.rows import JsonTable
from ringfence.formats.layers import FieldPicker, Kind, Layer
from ringfence.formats.source import Source

# Views and virtual tables are left out, since reading one runs whatever the file's author wrote.
_TABLES = (
    "SELECT name FROM sqlite_master "
    "WHERE type = 'table' AND rootpage > 0 AND name NOT GLOB 'sqlite_*'"
)
_CATALOGUES = {"gpkg_contents", "geometry_columns"}


def sqlite_layers(file: InputFile) -> Sequence[Layer]:
    names = [name for (name,) in query_sqlite(file.on_disk().absolute(), _TABLES)]
    if not names or _CATALOGUES.intersection(map(str.lower, names)):
        return database_layers(file)
    return [_SqliteTable(file, name) for name in names]


class _SqliteTable(Layer):
    def holds(self, kind: Kind) -> bool:
        sample = self._sample
        if kind == "point" and axis_pairs(sample.column_names):
            return True
        types = (name for column in sample.columns for name in geometry_types(column) or ())
        return any(kind in name.lower() for name in types)

    def is_empty(self) -> bool:
        return not len(self._sample)

    def rows(self, options: ReadOptions) -> Source:
        return self._read(None).source(options)

    def features(self, *, crs: CrsLike | None, circles: bool, pick: FieldPicker | None) -> Features:
        return self._read(None).features()

    @cached_property
    def _sample(self) -> pa.Table:
        return next(self._read(1).tables())

    def _read(self, most_pieces: int | None) -> JsonTable:
        table, quoted = JsonTable(), self.name.replace('"', '""')
        with open_sqlite(self.file.on_disk().absolute()) as database:
            cursor = database.execute(f'SELECT * FROM "{quoted}"')
            table.name_columns([column[0] for column in cursor.description])
            for rows in itertools.islice(
                iter(lambda: cursor.fetchmany(SAMPLE_ROWS), []), most_pieces
            ):
                table.add(Piece(list(map(_cells, rows)), []))
        return table


def _cells(row: tuple[object, ...]) -> list[object]:
    """Bytes become hexadecimal, in which WKB is read too."""
    return [cell.hex() if isinstance(cell, bytes) else cell for cell in row]
