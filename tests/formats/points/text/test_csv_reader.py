import csv
import io

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ringfence.errors import InputError
from ringfence.formats.csv.reader import open_rows
from ringfence.formats.csv.records import MAX_RECORD, Dialect, whole_records
from ringfence.formats.csv.writer import CsvWriter
from ringfence.formats.result import ResultSchema, Rows
from tests.formats.points.in_memory import opened

CLEAN = 'name,lon,lat\nZürich,8.5,47.375\n"a, ""b""\nc",-3.125,4\n'
NAMES = ["Zürich", 'a, "b"\nc']

cells = st.text('ab ,;"\n\ré', max_size=6)


def read(data, **options):
    data = data.encode() if isinstance(data, str) else data
    with opened(open_rows, data, **options) as source:
        batches = [piece.load() for piece in source.pieces(1000, None)]
    table = pa.concat_tables(batch.table for batch in batches)
    return table, [point for b in batches for point in zip(b.x, b.y, strict=True)]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.rstrip(),
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")),
        f"Survey, spring\nExported: today\n,,\n{CLEAN}   \n,,\n,,,,\n",
        'sep=;\nname;lon;lat\r\nZürich;8,5;47,375\r\n"a, ""b""\nc";-3,125;4\r\n',
        'name, in full\tlon\tlat\rZürich\t8.5\t47.375\r"a, ""b""\nc"\t-3.125\t4\r',
        'name, lon, lat\nZürich, 8.5 , 47.375\n "a, ""b""\nc" , "-3.125", 4\n',
        '"name\nin full","lon","lat"\n"Zürich","8,5","47,375"\n"a, ""b""\nc","-3,125","4"\n',
        'name,lon,lat,,\nZürich,8.5,47.375,,\n"a, ""b""\nc",-3.125,4,,5" pipe\n',
    ],
)
def test_saved_forms(data):
    table, points = read(data)
    assert (table[0].to_pylist(), points) == (NAMES, [(8.5, 47.375), (-3.125, 4)])


@pytest.mark.parametrize(
    ("text", "x"),
    [
        ("x,y\n1.234,2\n", 1.234),
        ('x,y\n"1,234",2.5\n', 1234),
        ("x;y\n1.234;2,5\n", 1234),
        ("x;y\n1,234;2,5\n", 1.234),
        ("x;y\n1.234;2.5\n", 1.234),
        ("lon;lat\n1.234;2\n", 1.234),
    ],
)
def test_other_cells_tell_the_decimal_mark(text, x):
    assert read(text)[1][0][0] == x


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,1.5,2.5\nb,3,4\n", "no header.*'1.5' in column 2.*no_header=True"),
        ("id,note,p,q\na,b,1.5,2.5\n", "among 'p', 'q', 'id'"),
        (CLEAN.encode("utf-16-be").replace(b"\xfc", b"u"), "encoding='utf-16-be'"),
        ("id,x,y\na,1,2\nb,1", "line 3 has 2 cells.*cut off"),
        ("1 2\n3 4\n5", "last line.*cut off"),
        ("x\ty\tn\n1\t2\n3\t4\t5\t6\n", "line 3 has 4 cells"),
        ("just words\n", "no header"),
        ("x;y\n1.234;2\n", "'1.234'.*decimal="),
        ('x,y\n"1,234",2\n', "'1,234'.*decimal="),
        ("lon,lat\n1,2\n\n1,5,2,5\n", "line 4 has 4 cells"),
        ('id,x,y\n"a,1,2\n"b",3,4\n', "line 2: a cell starts with a quote"),
        ('x,y,id\n1,2,a\n1,2,"b\n3,4,c\n', "line 3: a cell starts with a quote"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("padding", range(2**18 - 16, 2**18 - 6))
@pytest.mark.parametrize("name", ["é", "서울"])
def test_utf8_that_starts_with_much_ascii(padding, name):
    table, _ = read(f"x,y,n\n1,2,{'a' * padding}{name}\n")
    assert table["n"][0].as_py()[padding:] == name


def test_options_settle_what_the_file_leaves_open():
    assert read("x;y\n1.234;2\n", decimal=",")[1] == [(1234, 2)]
    assert read('x "a b" y\n1 "c d" 2\n', delimiter=" ")[1] == [(1, 2)]
    assert read("x:y\n1:2\n", delimiter=":")[1] == [(1, 2)]
    assert read("n,x,y\nЯ,1,2\n".encode("cp1251"), encoding="cp1251")[0][0].to_pylist() == ["Я"]
    with pytest.raises(InputError, match="not an encoding"):
        read(CLEAN, encoding="zlib")


def test_a_long_record_is_read_and_an_endless_one_refused_early():
    assert len(read('x,y,n\n1,2,"' + "a\n" * 2**20 + '"\n')[0]["n"][0].as_py()) == 2**21
    taken = []

    def endless():
        yield '1,2,"'
        while True:
            taken.append(2**22)
            yield "a" * 2**22

    with pytest.raises(InputError, match=r"line 2 .* limit"):
        list(whole_records(map(str.encode, endless()), Dialect(","), 2, 2, []))
    assert sum(taken) <= MAX_RECORD + 2**22


@given(st.lists(st.tuples(cells, cells), min_size=1), st.integers(1, 9))
def test_blocks_end_where_records_do(rows, size):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    pieces = [text.getvalue()[at : at + size] for at in range(0, text.tell(), size)]
    blocks = whole_records(map(str.encode, pieces), Dialect(","), 1, 2, [])
    found = [
        tuple(row) for b in blocks for row in csv.reader(io.StringIO(b.data.decode(), newline=""))
    ]
    assert found == rows


@given(st.lists(cells, min_size=1))
def test_cells_survive_writing_and_reading(names):
    table = pa.table({"name": names, "x": ["1"] * len(names)})
    writer = CsvWriter(ResultSchema(table.schema, pa.table({"y": [2]}), pa.schema([])))
    lines, _ = writer.encode(Rows(table.columns, pa.array([0] * len(names)).to_numpy(), []))
    assert read(b"name,x,y\n" + lines.to_pybytes(), encoding="utf-8")[0][0].to_pylist() == names


@pytest.mark.parametrize("rows", [0, 60_000])
@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *[(name, "cp1252") for name in ("Zürich", "São Paulo", "café", "Åland", "20°C", "it’s €5")],  # noqa: RUF001
        *[(name, "cp949") for name in ("서울특별시", "부산 해운대구")],
        *[(name, "utf-8") for name in ("é", "Zürich", "서울", "€", "Ã", "😀")],
    ],
)
def test_one_word_tells_the_encoding_however_late(rows, name, encoding):
    table, _ = read(
        ("n,x,y\n" + "plain,1,2\n" * rows + f"{name},1,2\n" + "a,1,2\n" * rows).encode(encoding)
    )
    assert table["n"][rows].as_py() == name


@pytest.mark.parametrize("end", ["\n", "\r"])
def test_utf8_is_checked_to_the_last_byte_of_a_long_file(read, end):
    data = f"x,y,name{end}".encode() + f"1,2,{'한é' * 9}{end}".encode() * 20_000
    assert read(data).table["name"].to_pylist() == ["한é" * 9] * 20_000
    for bad in (b"\xff", b"\xed\xa0\x80", b"\xed\x95"):
        with pytest.raises(InputError, match=f"byte {len(data) + 4:,} is not utf-8"):
            read(data + b"1,2," + bad)
