"""Long sheets from two programs, whole and with their XML edited."""

import datetime
import io
import random
import zipfile

import openpyxl
import pytest
import xlsxwriter

from ringfence.errors import InputError
from ringfence.formats.excel.reader import open_rows
from tests.formats.points.in_memory import opened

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
        with opened(open_rows, file.getvalue()) as source:
            return [
                row for piece in source.pieces(50, None) for row in piece.load().table.to_pylist()
            ]
    except InputError as error:
        return str(error)


@pytest.fixture(params=[with_inline_text, with_shared_text])
def book(request):
    return request.param()


def test_every_cell_is_read(book):
    found = rows(book)
    cells = [cell[2:] for cell in random_cells()][4:]
    assert [float(row[axis]) for row in found for axis in "xy"] == pytest.approx(
        [value for at, (value, _) in enumerate(cells) if at % 4 < 2], rel=1e-15
    )
    texts = [(row["a"], value) for row, (value, _) in zip(found, cells[2::4], strict=True)]
    assert all(text == value for text, value in texts if value in ("é", " a ", "a<b&c", "a\nb"))


def test_escapes_in_shared_text_are_decoded_once():
    given = [cell[2] for cell in random_cells()][6::4]
    found = [row["a"] for row in rows(with_shared_text())]
    assert found.count("_x0041_") == given.count("_x0041_") > 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"<row ", b'<!-- <row r="699"><c r="A699"><v>1</v></c></row> --><row '),
        (b"</row>", b"</row>" + b"".join(b'<row r="%d"></row>' % n for n in range(800, 3000))),
        (b"</sheetData>", b'</sheetData><!-- <mergeCell ref="A1:A700"/> -->'),
        (b'<dimension ref="A1:D', b'<dimension ref="A1:A'),
    ],
    ids=lambda xml: xml[:40],
)
def test_comments_empty_rows_and_a_wrong_size_change_nothing(book, old, new):
    assert rows(edited(book, old, new)) == rows(book)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"</row>", b"<c><v>1</v></c></row>", "beyond the header"),
        (b"</row>", b'<c r="F1"><v>1</v></c></row>', "beyond the header"),
        (b"</row>", b'<c r="A1"><v>1</v></c></row>', "out of order"),
        (b"</row>", b'</row><row r="5"><c r="A5"><v>1</v></c></row>', "out of order at row 5"),
        (b"</row>", b'</row><row r="800"/><row r="800"><c><v>1</v></c></row>', "out of order"),
        (b"</v>", b"</w>", "not a readable .xlsx"),
    ],
)
def test_a_late_fault_is_refused(book, old, new, message):
    assert message in rows(edited(book, old, new))


def test_a_late_merged_cell_fills_its_range(book):
    merge = b'</sheetData><mergeCells><mergeCell ref="A%d:A700"/></mergeCells>'
    top = next(row for row, *_ in random_cells() if row >= 600) + 1
    found = rows(edited(book, b"</sheetData>", merge % top))
    assert len({row["x"] for row in found[-50:]}) == 1
