import datetime
import io

import openpyxl
import pytest

from ringfence.errors import InputError
from ringfence.files.points.source import ReadOptions
from ringfence.files.points.xlsx_reader import open_xlsx


def read(book, **options):
    file = io.BytesIO()
    book.save(file)
    (piece,) = open_xlsx(file, ReadOptions(**options)).pieces(1000, None)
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
