"""Writing an Excel workbook of one sheet. The libraries for it take a Python call for each cell."""

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.json_text import to_wkt
from ringfence.cells.names import listing
from ringfence.cells.text_buffers import bytes_of
from ringfence.cells.to_text import to_text
from ringfence.errors import InputError, InputWarning, Note
from ringfence.formats.atomic import open_output
from ringfence.formats.excel.cells import Style, cells_of, text_cells
from ringfence.formats.kml.markup import glued
from ringfence.formats.results.result import ResultSchema, Rows
from ringfence.formats.spool import spool_beside

MOST_ROWS = 2**20 - 1  # Below the header.
MOST_COLUMNS = 2**14
MOST_CHARACTERS = 2**15 - 1
_CELLS_AT_ONCE = 2**17
_MOST_CELL_BYTES, _MOST_GROWTH = 150, 7  # Of a cell's markup, and of its text by escaping.

_HEAD = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_LINKS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-"
_FORMATS = {
    Style.INTEGER: "0",
    Style.DATE: r"yyyy\-mm\-dd",
    Style.DATE_TIME: r"yyyy\-mm\-dd\ hh:mm:ss",
    Style.MILLISECONDS: r"yyyy\-mm\-dd\ hh:mm:ss.000",
    Style.TIME: "hh:mm:ss",
}


def check_rows(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f"the result has more than the {MOST_ROWS:,} rows that an Excel sheet holds below its "
            "header. Write .csv or .parquet"
        )


class XlsxWriter:
    def __init__(self, form: ResultSchema) -> None:
        if len(form.schema) > MOST_COLUMNS:
            raise InputError(
                f"the result has {len(form.schema):,} columns, and an Excel sheet holds "
                f"{MOST_COLUMNS:,}. Write .csv or .parquet"
            )
        self._form = form
        self.row_bytes = 2 * form.lookup_row_bytes()

    def encode(self, rows: Rows) -> pa.Table:
        return self._prepared(self._form.table(rows))

    def save(self, encoded: Iterable[pa.Table], path: Path | None) -> list[InputWarning]:
        empty = self._prepared(self._form.schema.empty_table())
        size = _Size(empty.column_names)
        # Rows come far faster than they are packed, so a result that is too large is soon refused.
        tables = spool_beside(path, map(size.add, encoded))
        with (
            open_output(path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        ):
            parts = {name: [(_HEAD + xml).encode()] for name, xml in _fixed_parts().items()}
            for name, pieces in (
                parts | {"xl/worksheets/sheet1.xml": _sheet(tables, size)}
            ).items():
                large = name not in parts and size.most_bytes >= zipfile.ZIP64_LIMIT
                with book.open(name, "w", force_zip64=large) as part:
                    part.writelines(pieces)
        return _time_notes(self._form.schema, size.fine_times)

    def _prepared(self, table: pa.Table) -> pa.Table:
        columns = table.columns
        for at, column in enumerate(columns):
            if at == self._form.geometry:
                columns[at] = to_wkt(column)
            elif pa.types.is_nested(column.type) or "binary" in str(column.type):
                columns[at] = to_text(column)
        return pa.table(columns, names=table.column_names)


class _Size:
    """What the top of a sheet says of the rest, and the limits that the rest must keep."""

    def __init__(self, names: list[str]) -> None:
        self.names, self.rows, self.most_bytes = names, 0, 2**24
        self.widths = [len(name) for name in names]
        self.fine_times: dict[str, None] = {}

    def add(self, table: pa.Table) -> pa.Table:
        check_rows(self.rows + len(table))
        for at, column in enumerate(table.columns):
            if pa.types.is_floating(column.type):
                self.widths[at] = max(self.widths[at], 11)
            else:
                self._measure(at, to_text(column))
            if getattr(column.type, "unit", "") in ("us", "ns") and "time" in str(column.type):
                if pc.max(pc.add(pc.microsecond(column), pc.nanosecond(column))).as_py():
                    self.fine_times[self.names[at]] = None
        self.rows += len(table)
        self.most_bytes += _MOST_CELL_BYTES * len(table) * table.num_columns
        return table

    def _measure(self, at: int, text: pa.Array) -> None:
        longest = pc.max(pc.utf8_length(text)).as_py() or 0
        self.widths[at] = max(self.widths[at], longest)
        self.most_bytes += _MOST_GROWTH * text.nbytes
        if 2 * longest <= MOST_CHARACTERS:
            return
        pairs = pc.count_substring_regex(text, r"[\x{10000}-\x{10FFFF}]")  # Two each, in UTF-16.
        too_long = pc.greater(pc.add(pc.utf8_length(text), pairs), MOST_CHARACTERS)
        if (row := pc.index(too_long, True).as_py()) >= 0:
            raise InputError(
                f"row {self.rows + row + 1} of column {self.names[at]!r} has more than the "
                f"{MOST_CHARACTERS:,} characters that a cell in Excel holds. Write .csv or .parquet"
            )


def _sheet(tables: Iterable[pa.Table], size: _Size) -> Iterator[bytes]:
    letters = [_letters(at) for at in range(len(size.names))]
    widths = "".join(
        f'<col min="{at}" max="{at}" width="{min(max(width, 7), 50) + 2}" customWidth="1"/>'
        for at, width in enumerate(size.widths, 1)
    )
    yield (
        f'{_HEAD}<worksheet {_MAIN}><dimension ref="A1:{letters[-1]}{size.rows + 1}"/>'
        '<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" '
        f'activePane="bottomLeft" state="frozen"/></sheetView></sheetViews><cols>{widths}</cols>'
        "<sheetData>"
    ).encode()
    header = text_cells(pa.array(size.names, pa.large_string()), Style.HEADER)
    yield _rows([header[at : at + 1] for at in range(len(header))], letters, 1)
    first = 2
    for table in tables:
        for batch in table.to_batches(max(_CELLS_AT_ONCE // len(letters), 256)):
            yield _rows(list(map(cells_of, batch.columns)), letters, first)
            first += len(batch)
    yield b"</sheetData></worksheet>"


def _rows(columns: list[pa.Array], letters: list[str], first: int) -> bytes:
    numbers = to_text(pa.array(np.arange(first, first + len(columns[0]))))
    cells = [
        glued(f'<c r="{letter}', numbers, '"', column).fill_null("")
        for letter, column in zip(letters, columns, strict=True)
    ]
    return bytes_of(glued('<row r="', numbers, '">', *cells, "</row>")).tobytes()


def _letters(column: int) -> str:
    """A column's name.

    >>> [_letters(at) for at in (0, 25, 26, 16383)]
    ['A', 'Z', 'AA', 'XFD']
    """
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def _time_notes(schema: pa.Schema, fine: Iterable[str]) -> list[InputWarning]:
    notes: list[InputWarning] = [
        Note(f"Excel has no time zones, so {field.name!r} has the clock time in {field.type.tz}.")
        for field in schema
        if getattr(field.type, "tz", None)
    ]
    if names := list(fine):
        notes.append(InputWarning(f"Excel cuts the times in {listing(names)} to milliseconds."))
    return notes


def _fixed_parts() -> dict[str, str]:
    def links(**targets: str) -> str:
        each = "".join(
            f'<Relationship Id="{kind}" Type="{_LINKS}/{kind}" Target="{target}"/>'
            for kind, target in targets.items()
        )
        return (
            f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{each}</Relationships>'
        )

    kinds = {"workbook": "sheet.main", "worksheets/sheet1": "worksheet", "styles": "styles"}
    overrides = "".join(
        f'<Override PartName="/xl/{part}.xml" '
        f'ContentType="{_TYPE}officedocument.spreadsheetml.{kind}+xml"/>'
        for part, kind in kinds.items()
    )
    return {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_TYPE}package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{overrides}</Types>',
        "_rels/.rels": links(officeDocument="xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_LINKS}"><bookViews><workbookView/>'
        '</bookViews><sheets><sheet name="Sheet1" sheetId="1" r:id="worksheet"/></sheets>'
        "</workbook>",
        "xl/_rels/workbook.xml.rels": links(worksheet="worksheets/sheet1.xml", styles="styles.xml"),
        "xl/styles.xml": _styles(),
    }


def _styles() -> str:
    """With `quotePrefix`, text stays text even when someone edits the cell."""
    codes = "".join(f'<numFmt numFmtId="{164 + s}" formatCode="{c}"/>' for s, c in _FORMATS.items())
    cells = "".join(
        f'<xf numFmtId="{164 + style if style in _FORMATS else 0}" '
        f'fontId="{style == Style.HEADER:d}" fillId="0" borderId="0" xfId="0" applyFont="1" '
        f'applyNumberFormat="1" quotePrefix="{style in (Style.TEXT, Style.HEADER):d}"/>'
        for style in Style
    )
    font = '<sz val="11"/><name val="Calibri"/></font>'
    return (
        f"<styleSheet {_MAIN}><numFmts>{codes}</numFmts><fonts><font>{font}<font><b/>{font}</fonts>"
        '<fills><fill><patternFill patternType="none"/></fill>'
        '<fill><patternFill patternType="gray125"/></fill></fills><borders><border/></borders>'
        '<cellStyleXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
        f"<cellXfs>{cells}</cellXfs>"
        '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
    )
