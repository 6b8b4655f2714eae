"""Reading a sheet in bulk, against reading it a cell at a time."""

import datetime
import io
import random
import zipfile

import openpyxl
import pytest
import xlsxwriter

from ringfence.coordinates.resolve import ReadOptions
from ringfence.errors import InputError
from ringfence.formats.excel import plain_sheet, reader
from ringfence.formats.excel.reader import open_xlsx

VALUES = [None, 0, -7, 501, 10**19, 2.5, 1e-7, 1 / 3, True, "é", " a ", "a<b&c", "_x0041_", "a\nb"]
VALUES += [datetime.datetime(2024, 5, 1, 9, 30), "=1+1"]
FORMATS = ["General", "General", "00000", "0.00", "0", "yyyy-mm-dd hh:mm"]


def random_cells():
    rng = random.Random(0)
    yield from ((0, at, name, "General") for at, name in enumerate(["x", "y", "a", "b"]))
    for row in sorted(rng.sample(range(1, 700), 600)):
        yield from ((row, at, rng.uniform(-9, 9), "General") for at in (0, 1))
        for at in (2, 3):
            value = rng.choice(VALUES)
            yield row, at, value, rng.choice(FORMATS[:-1] if value == 10**19 else FORMATS)


def with_inline_text():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row, column, value, shown in random_cells():
        book.active.cell(row + 1, column + 1, value).number_format = shown
    book.save(file)
    return file


def with_shared_text():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet, styles = (
            book.add_worksheet(),
            {f: book.add_format({"num_format": f}) for f in FORMATS},
        )
        for row, column, value, shown in random_cells():
            sheet.write(row, column, value, styles[shown])
    return file


def edited(file, old, new):
    with zipfile.ZipFile(file) as source, zipfile.ZipFile(out := io.BytesIO(), "w") as target:
        for name in source.namelist():
            head, mark, tail = source.read(name).rpartition(old)
            target.writestr(
                name, head + (mark and new) + tail if "sheet1" in name else head + mark + tail
            )
    return out


def rows(file):
    try:
        with open_xlsx(file, ReadOptions()) as source:
            return [
                row for piece in source.pieces(50, None) for row in piece.load().table.to_pylist()
            ]
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("make", [with_inline_text, with_shared_text])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"<row ", b"<row "),
        (b"<row ", b'<!-- <row r="699"><c r="A699"><v>1</v></c></row> --><row '),
        (b"</row>", b"<c><v>1</v></c></row>"),
        (b"</row>", b'<c r="F1"><v>1</v></c></row>'),
        (b"</row>", b'<c r="A1"><v>1</v></c></row>'),
        (b"</v>", b"</w>"),
        (b"</row>", b"</row>" + b"".join(b'<row r="%d"></row>' % n for n in range(800, 3000))),
        (b"</sheetData>", b'</sheetData><mergeCells><mergeCell ref="C500:D600"/></mergeCells>'),
    ],
    ids=lambda xml: xml[:40],
)
def test_bulk_reading_gives_the_same_cells_or_error(monkeypatch, make, old, new):
    file, slow, table = edited(make(), old, new), [], reader._table
    monkeypatch.setattr(plain_sheet, "_CHUNK_BYTES", 2**14)
    monkeypatch.setattr(reader, "_table", lambda *given: slow.append(given[2]) or table(*given))
    found = rows(file)
    if old == new:
        assert len(found) == 600
        assert max(slow) <= 200
    monkeypatch.setattr(plain_sheet, "_chunks", lambda _: plain_sheet._expect(False))
    assert found == rows(file)
