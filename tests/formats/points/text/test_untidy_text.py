import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ringfence.errors import InputError
from ringfence.formats.csv.records import Dialect, whole_records


@pytest.mark.parametrize(
    "text",
    [
        "0,0\n6,0.5\n-1,5",
        "0 0\r\n6   0.5\r\n\r\n-1\t5\r\n",
        "3\n0 0\n6 .5\n-1 5\n",
        "2\n3\n0 0\n6 .5\n-1 5\n",
        "# made by hand\n(0, 0),\n(6, 0.5),\n(-1, 5)\n",
        "[0, 0]\n[6, 0.5]\n[-1, 5]\n",
        "0;0\n6;0.5\n-1;5\n",
        "0;0\n6;0,5\n-1,0;5,0\n",
        "0,0 0,0\n6,0 0,5\n-1,0 5,0\n",
        "0.0e+00 0.0e+00 9\n6.0e+00 5.0e-01 9\n-1.0e+00 5.0e+00 9\n",
        "(0,00, 0,00, 1,00)\n(6,00, 0,50, 1,00)\n(-1,00, 5,00, 1,00)\n",
        '"0","0"\n"6","0.5"\n"-1","5"\n',
        "y x\n0 0\n0.5 6\n5 -1\n",
        "# lat lon\n0 0\n0.5 6\n5 -1\n",
    ],
)
def test_bare_lists(read, text):
    found = read(text)
    assert found.points == [(0, 0), (6, 0.5), (-1, 5)]
    assert "count" not in found.notes


def test_the_columns_of_a_bare_list(read):
    unity = "(1.00, 0.50, 2.00)\n(3.00, 0.50, 4.00)\n"
    assert read(unity).table.to_pylist()[0] == {"x": "1.00", "y": "0.50", "z": "2.00"}
    assert read(unity, plane="xz").points == [(1, 2), (3, 4)]
    assert read(unity, plane="xz", no_header=True).points == [(1, 2), (3, 4)]
    assert read("2,1\n4,3\n", lon="2", lat="1").points == [(1, 2), (3, 4)]
    assert read("0,1\n4,3\n", x="0", y="1").points == [(4, 3)]  # pandas' header.
    with pytest.raises(InputError, match="xz plane needs three"):
        read("1 2\n", plane="xz")


def test_a_long_list_loses_no_line(read):
    found = read("60002\n" + "1.25 2.5\n" * 60_000 + "oops\n")
    assert found.points == [(1.25, 2.5)] * 60_000 + [None]
    assert "count 60,002, but has 60,001" in found.notes


def test_no_header(read):
    found = read("1\tAlba, IT\t45.5\t9.5\t\n2\tB\t46\t10\tP\n", no_header=True, lon="4", lat="3")
    assert (found.table.column_names, found.points) == (list("12345"), [(9.5, 45.5), (10, 46)])
    assert read("a,,,1,2\nb,c,d,3,4\ne,f,g,5,6\n", no_header=True, x="4", y="5").points[0] == (1, 2)
    assert len(read(",,,,1,2\na,b,c,d,3,4\n" * 2, no_header=True, x="5", y="6").points) == 4


def test_ragged_rows(read):
    found = read('x,y,a,b\n1,2\n3,4,"p,\nq"\r\n\n5,6,r,s,,""\n7,8,,,,\n9,9,t,u')
    assert [list(row.values()) for row in found.table.to_pylist()] == [
        ["1", "2", "", ""],
        ["3", "4", "p,\nq", ""],
        ["5", "6", "r", "s"],
        ["7", "8", "", ""],
        ["9", "9", "t", "u"],
    ]
    assert "fewer cells" in found.notes


def split(text, size, width):
    pieces = [text[at : at + size].encode() for at in range(0, len(text), size)]
    blocks = whole_records(pieces, Dialect("\t"), 1, width, [])
    whole = "".join(block.data.decode() for block in blocks)
    return list(csv.reader(io.StringIO(whole, newline=""), delimiter="\t"))


# A cell that is wholly in quotes is taken to be quoted.
bare = st.text('a "', max_size=5).filter(
    lambda cell: not cell.strip().endswith('"') or "a" in cell[:1]
)


@given(st.lists(st.tuples(bare, bare, st.just('5"') | bare), min_size=1), st.integers(1, 40))
def test_once_standard_quoting_is_ruled_out_each_line_is_a_row(rows, size):
    rows = [('"Alte Aue" bank', "", ""), *rows]
    text = "".join("\t".join(row) + "\n" for row in rows)
    assert split(text, size, 3) == list(map(list, rows))


quoted = st.text('a "\n\t', max_size=5)


@given(st.lists(st.tuples(quoted, st.text('a\t"', max_size=3), quoted)), st.integers(1, 40))
def test_a_spreadsheets_quotes_are_still_quotes(rows, size):
    text = io.StringIO()
    rows = [[first, "1", "2", "3", "4", "5", middle, last] for first, middle, last in rows]
    csv.writer(text, delimiter="\t").writerows(rows)
    assert split(text.getvalue(), size, 8) == rows


def test_standard_quoting_wins_where_the_lines_could_be_rows(read):
    found = read('x\ty\tnote\n1\t1\t"Order:\n2\t3\tboxes\n4\t5\tbags"\n2\t2\tok\n')
    assert found.table["note"].to_pylist() == ["Order:\n2\t3\tboxes\n4\t5\tbags", "ok"]
    assert "one cell" in found.notes


@pytest.mark.parametrize("between", [0, 60_000])
@pytest.mark.parametrize("order", [1, -1])
def test_quotes_that_are_used_in_both_ways_are_refused(read, between, order):
    first, last = ['1\t1\t"two\nlines"\n', '2\t2\t"Alte Aue" bank\n'][::order]
    with pytest.raises(InputError, match=f"line {between + 3 + (order == 1)}: quotes enclose"):
        read("x\ty\tnote\n" + first + "3\t3\tok\n" * between + last)


def test_a_bare_quote_may_come_late_and_never_be_closed(read, monkeypatch):
    monkeypatch.setattr("ringfence.formats.csv.records.MAX_RECORD", 2**17)
    rows = "3\t3\tok\n" * 100_000
    notes = read(f'x\ty\tnote\n{rows}1\t1\t"Old mill\n{rows}').table["note"].to_pylist()
    assert notes == ["ok"] * 100_000 + ['"Old mill'] + ["ok"] * 100_000


@pytest.mark.parametrize("line", ["1,5 2,5", "1.5;2.5", "(1.5, -2.5, 3e1)"])
def test_a_list_that_changes_its_notation_is_refused(read, line):
    with pytest.raises(InputError, match="not written like the first"):
        read("1.25 2.5\n" * 200 + line + "\n")


def test_bare_quotes_in_ragged_rows(read):
    found = read('x\ty\tn\tm\n1\t2\t"Old mill\n3\t4\tb\n5\t6\t30"\n7\t8\t"all"\n')
    assert found.table["n"].to_pylist() == ['"Old mill', "b", '30"', "all"]


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Москва", "cp1251"), ("똠방각하 서울특별시", "cp949"), ("東京都新宿区の①番地", "cp932")],
)
def test_an_encoding_that_was_guessed_gets_a_warning(read, tmp_path, word, encoding):
    (tmp_path / "1.csv").write_text("n,x,y\nplain,1,2\n")
    (tmp_path / "2.csv").write_text(f"n,x,y\n{word},1,2\n", encoding=encoding)
    found = read(tmp_path)
    assert found.table["n"].to_pylist() == ["plain", word]
    assert word.split()[0] in found.notes and "encoding=" in found.notes
    assert read(f"n,x,y\n{word},1,2\n").notes == ""


def test_rows_that_turn_short_come_in_batches_of_the_size_asked(read):
    found = read("x,y,n\n" + f"1,2,{'a' * 3000}\n" * 100 + "1,2,\n" * 50_000, rows=500)
    assert len(found.table) == 50_100
    assert max(map(len, found.batches)) <= 1000
