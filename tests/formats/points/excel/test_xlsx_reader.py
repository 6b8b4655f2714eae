import datetime
import io

import openpyxl
import pytest

from ringfence.errors import InputError
from ringfence.formats.excel.reader import open_rows
from tests.formats.points.in_memory import opened


def read(book, **options):
    file = io.BytesIO()
    book.save(file)
    with opened(open_rows, file.getvalue(), **options) as source:
        (piece,) = source.pieces(1000, None)
    return piece.load()


def test_cells_read_as_they_show():
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet("Sites")
    sheet.append(["Spring survey"])
    sheet.append(["zip", "day", "Lon", "Lat"])
    sheet.append([501, datetime.date(2024, 5, 1), 126.123456789012, "37,5"])
    sheet.append([])
    sheet.append(["NA"])
    sheet["A3"].number_format = "00000"
    batch = read(book)
    assert batch.table.to_pylist() == [
        {"zip": "00501", "day": "2024-05-01", "Lon": "126.123456789012", "Lat": "37,5"},
        {"zip": "NA", "day": "", "Lon": "", "Lat": ""},
    ]
    assert (batch.x[0], batch.y[0]) == (126.123456789012, 37.5)


def test_several_sheets_of_points_need_a_choice():
    book = openpyxl.Workbook()
    for x, title in enumerate(["May", "June"]):
        sheet = book.create_sheet(title)
        sheet.append(["x", "y"])
        sheet.append([x, 0])
    with pytest.raises(InputError, match=r"'May', 'June'.*points_layer="):
        read(book)
    assert read(book, layer="june").x.tolist() == [1]


def test_a_workbook_from_another_program(faults):
    with opened(open_rows, (faults / "x.xlsx").read_bytes()) as source:
        last = next(source.pieces(9, None)).load().table.to_pylist()[-1]
    assert list(last.values())[2:] == [
        *("2020-01-02", "a\r\nb", "00501", "36:00:00", "0.25", "owl", "00501-1234")
    ]


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (12345678, r"000\-00\-0000", "012-34-5678"),
        (5551234, r"[<=9999999]###\-####;\(###\)\ ###\-####", "555-1234"),
        (2125551234, r"[<=9999999]###\-####;\(###\)\ ###\-####", "(212) 555-1234"),
        (7, '"ID-"0000', "ID-0007"),
        (123456, "000", "123456"),
        (7, '0 "kg"', "7"),
        (1234567, "# ##0", "1234567"),
        (1234, "#,##0.00", "1234"),
        (1.25, "00", "1.25"),
        ("a_x005F_x000D_b", "General", "a_x000D_b"),
        ("#N/A", "General", "#N/A"),
    ],
)
def test_codes_keep_their_form_and_quantities_their_digits(value, number_format, text):
    book = openpyxl.Workbook()
    book.active.append(["x", "y", "cell"])
    book.active.append([1, 2, value])
    book.active["C2"].number_format = number_format
    assert read(book).table["cell"].to_pylist() == [text]


def test_merged_cells_fill_their_range():
    book = openpyxl.Workbook()
    sheet = book.active
    rows = [["Survey"], ["who", "Place"], [None, "x", "y", "note"], ["owl", 1, 2], [None, None, 3]]
    for row in rows:
        sheet.append(row)
    for cells in ("A1:H1", "A2:A3", "B2:C2", "A4:A5", "B4:B5"):
        sheet.merge_cells(cells)
    table = read(book).table
    assert table.to_pydict() == {
        "who": ["owl"] * 2,
        "x": ["1"] * 2,
        "y": ["2", "3"],
        "note": [""] * 2,
    }


def test_a_sheet_without_a_header():
    book = openpyxl.Workbook()
    book.active.append([1.5, 2.5])
    with pytest.raises(InputError, match="no_header=True"):
        read(book)
    assert read(book, no_header=True).y.tolist() == [2.5]
