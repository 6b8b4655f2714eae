"""A table read whole, for its cells. Zones are made from such tables."""

import os

import pyarrow as pa

from ringfence.coordinates.resolve import ReadOptions
from ringfence.core.outlines import check_limits
from ringfence.errors import InputWarning
from ringfence.formats.dataset import find_files, open_points

_BATCH_ROWS = 2**17


def read_table(
    path: str | os.PathLike[str], *, layer: str | None = None, encoding: str | None = None
) -> tuple[pa.Table, list[InputWarning]]:
    """Any table that points are read from, whether or not it has coordinate columns.

    Cells of delimited text and of workbooks are text. Other formats keep their types and their
    schema's metadata. `layer` picks a workbook's sheet.
    """
    pattern = os.fspath(path)
    options = ReadOptions(layer=layer, encoding=encoding, cells_only=True)
    with open_points(find_files(pattern), options, root=pattern) as source:
        schema = source.layout.schema
        tables, rows = [], 0
        for piece in source.pieces(_BATCH_ROWS, None):
            tables.append(pa.Table.from_arrays(piece.load().table.columns, schema=schema))
            check_limits(zones=(rows := rows + len(tables[-1])))
        return pa.concat_tables([schema.empty_table(), *tables]), list(source.notes)
