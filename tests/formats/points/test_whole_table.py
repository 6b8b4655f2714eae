import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ringfence.formats.dataset import open_dataset

WKT = "POLYGON ((0 0, 4 0, 0 4, 0 0))"
CELLS = {"name": ["a", "b"], "outline": [WKT, ""]}


def read_table(path):
    with open_dataset(str(path), ["polygon"]) as layer:
        return layer.read_whole()


@pytest.mark.parametrize(
    "text",
    [
        f'name,outline\na,"{WKT}"\nb,\n',
        f"Districts, 2024;\nname;outline\na;{WKT}\n;\nb;\n",
        f"name\toutline\na\t{WKT}\nb\t\n",
    ],
)
def test_text_without_coordinates(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert read_table(tmp_path / "t.csv")[0].to_pydict() == CELLS


@pytest.mark.parametrize("cell", [WKT, f'"{WKT}"'])
def test_a_single_column(tmp_path, cell):
    (tmp_path / "t.csv").write_text(f"wkt\n{cell}\n")
    assert read_table(tmp_path / "t.csv")[0].to_pydict() == {"wkt": [WKT]}


def test_parquet_keeps_its_metadata(tmp_path):
    table = pa.table(CELLS, metadata={"origin": "survey"})
    pq.write_table(table, tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet")[0].equals(table, check_metadata=True)


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [list(CELLS), *zip(*CELLS.values(), strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx")[0].to_pydict() == CELLS
