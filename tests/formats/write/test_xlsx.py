import datetime as dt
import zipfile
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest

import ringfence as rf
from ringfence.formats.excel import writer
from ringfence.formats.excel.reader import cell_text


def cells(path):
    return [row[0] for row in openpyxl.load_workbook(path).active.iter_rows(min_row=2)]


def test_text_is_a_number_or_a_date_only_where_it_reads_back_unchanged(save):
    changed = {"12": 12, "-0.5": -0.5, "123456789012345": 123456789012345}
    changed |= {"0.30000000000000004": 0.1 + 0.2, "2024-02-29": dt.datetime(2024, 2, 29)}
    changed |= {"2024-02-29 23:59:59": dt.datetime(2024, 2, 29, 23, 59, 59)}
    kept = ["00501", "=1+1", "+1", "1.50", "1e5", " 12", "-0", "4111111111111111", "#N/A", "TRUE"]
    kept += ["2023-02-29", "1899-12-31", "0.1234567890123456789"]
    path, said = save("out.xlsx", {"=A2": [*changed, *kept]})
    assert [cell.value for cell in cells(path)] == [*changed.values(), *kept]
    assert {cell.data_type for cell in cells(path)[len(changed) :]} == {"s"}
    assert [cell_text(cell.value, cell.number_format) for cell in cells(path)] == [*changed, *kept]
    assert b"<f" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    assert not said


def test_control_characters_and_what_looks_like_their_escapes(save):
    texts = ["a\0\x1b\uffff", "_x0041_", "_x0041_x0042_", "_x0041\x01"]
    path, _ = save("out.xlsx", {"a": texts})
    assert [cell_text(cell.value, "") for cell in cells(path)] == texts


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([10**15 - 1, 10**15, None, -3], [10**15 - 1, str(10**15), None, -3]),
        ([1.5, float("nan"), float("inf")], [1.5, None, "inf"]),
        ([True, False], [True, False]),
        ([Decimal("1.5"), Decimal("1.000000000000001")], [1.5, "1.000000000000001"]),
        ([dt.date(1900, 3, 1), dt.date(1900, 2, 28)], [dt.datetime(1900, 3, 1), "1900-02-28"]),
        ([dt.datetime(1960, 1, 2, 3, 4, 5, 6000)], [dt.datetime(1960, 1, 2, 3, 4, 5, 6000)]),
        ([dt.time(13, 14, 15)], [dt.time(13, 14, 15)]),
    ],
)
def test_typed_cells_keep_their_type_if_excel_can_hold_them(save, column, expected):
    assert [cell.value for cell in cells(save("out.xlsx", {"a": column})[0])] == expected


def test_what_a_time_loses_is_said(save):
    path, said = save("out.xlsx", {"at": pa.array([1], pa.timestamp("us", "Asia/Tokyo"))})
    assert cells(path)[0].value == dt.datetime(1970, 1, 1, 9)
    assert "clock time in Asia/Tokyo" in said
    assert "'at' to milliseconds" in said


def test_excels_limits(save, monkeypatch):
    with pytest.raises(rf.InputError, match="1,048,575 rows"):
        save("out.xlsx", {"a": pa.nulls(2**20)}, batch=2**18)
    with pytest.raises(rf.InputError, match="row 3 of column 'a'"):
        save("out.xlsx", {"a": ["", "x" * 32767, "🦉" * 16384]})
    monkeypatch.setattr(writer, "MOST_COLUMNS", 1)
    with pytest.raises(rf.InputError, match="2 columns"):
        save("out.xlsx", {"a": [1], "b": [2]})
