"""A file that is one table, as a layer. Its zones are a column of geometry, or circles' centres."""

from dataclasses import replace

import pyarrow as pa

from ringfence.cells.geometry.features import Features
from ringfence.coordinates.crs import CrsLike
from ringfence.coordinates.resolve import ReadOptions
from ringfence.core.outlines import check_limits
from ringfence.errors import InputError, InputWarning, Option
from ringfence.formats import unpack
from ringfence.formats.layers import FieldPicker, Kind, Layer
from ringfence.formats.registry import EXCEL, load
from ringfence.formats.source import Source
from ringfence.shapes.zone_tables import features_of_table

_BATCH_ROWS = 2**17
_ALWAYS_HELD_BYTES = 2**28


class TableLayer(Layer):
    """Its `part` is a workbook's sheet."""

    has_parts = True

    def holds(self, kind: Kind) -> bool:
        return True

    def is_called(self, name: str) -> bool:
        return name.casefold() in (self.name.casefold(), self.file.stem.casefold())

    def rows(self, options: ReadOptions) -> Source:
        file = self.file
        if file.format is EXCEL:
            unpack.check_workbook(file)
        elif file.format.is_text and not options.cells_only:
            unpack.allow_streaming(file)
        options = replace(options, layer=self.part, encoding=file.encoding)
        source: Source = load(str(file.format.rows))(file, options)
        return source._replace(
            pieces=lambda rows, keep: (
                piece._replace(progress=piece.progress or file.progress())
                for piece in source.pieces(rows, keep)
            )
        )

    def features(self, *, crs: CrsLike | None, circles: bool, pick: FieldPicker | None) -> Features:
        if self.part and self.file.format is not EXCEL and not self.is_called(self.part):
            raise InputError("it is one table, and has no layers: leave out ", Option("layer"))
        table, notes = self.read_whole()
        # A delimiter at the end of every line makes a column with no name and no cells.
        if table.column_names[-1:] == [""] and table.columns[-1].unique().to_pylist() == [""]:
            table = table.remove_column(table.num_columns - 1)
        return features_of_table(table, circles=circles).noting(*notes)

    def read_whole(self) -> tuple[pa.Table, list[InputWarning]]:
        """The cells, with the schema's metadata, whether or not there are coordinate columns."""
        source = self.rows(ReadOptions(cells_only=True))
        if self.file.format.counts_rows:
            check_limits(zones=source.rows)
        schema = source.layout.schema
        tables, rows, size = [], 0, 0
        for piece in source.pieces(_BATCH_ROWS, None):
            tables.append(pa.Table.from_arrays(piece.load().table.columns, schema=schema))
            rows, size = rows + len(tables[-1]), size + tables[-1].nbytes
            check_limits(zones=rows)
            if size > _ALWAYS_HELD_BYTES and (stored := unpack.stored_size(self.file)):
                unpack.check_ratio(size, stored)  # Parquet and Arrow are compressed within.
        return pa.concat_tables([schema.empty_table(), *tables]), list(source.notes)
