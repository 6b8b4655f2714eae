"""Arrow's reading of JSON Lines gives the general reader's table, or leaves the file to it."""

import pyarrow as pa
import pytest

import ringfence as rf
from ringfence.formats.json import documents
from ringfence.formats.json import rows as json_rows
from ringfence.formats.json.rows import JsonTable

FIRST = b'{"n": 1, "x": 0.5, "day": "2024-01-02", "ok": true, "none": null}\n'
FITTING = [
    b'{"n": 9223372036854775807, "x": 3, "day": "2024-01-03T04:05:06Z", "ok": false}',
    b'{"x": 0.1234567890123456789012, "none": "00501", "n": null}',
    b'{"x": 4.9e-324}\r\n\r\n{}',
    '{"day": "Łódź \\ud83d\\ude00 \\" \\u0000"}'.encode(),
]
STRAYING = [
    b'{"n": 9223372036854775808}',
    b'{"n": 1.0}',
    b'{"n": "1"}',
    b'{"n": true}',
    b'{"x": 9007199254740993}',
    b'{"x": "0.5"}',
    b'{"x": 1e999}',
    b'{"ok": 1}',
    b'{"day": 7}',
    b'{"day": "a\tb"}',
    b'{"none": {"a": [1]}}',
    b'{"new": 1}',
    b'{"n": 1, "n": 2}',
    b'{"n":\n\n2}' * 40,
    b'[{"n": 5}]',
    b"null\n" * 80,
]
BY_VERSION = [b'{"n": 2}\nnull', b'{"x": 1} {"x": NaN}']  # Arrow's parser has changed.
BROKEN = [b'{"day": "\xff"}', b'{"day": "\\udc00"}', b'{"n": 1', b"7", b'{"n": 01}']


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "_PIECE_CHARACTERS", 200)
    monkeypatch.setattr(json_rows, "_ARROW_BLOCK_BYTES", 150)

    def read(line, end=FIRST):
        (path := tmp_path / "rows.jsonl").write_bytes(FIRST * 8 + line + b"\n" + end)
        rows = JsonTable()
        rows.read(path, None, None)
        table = pa.concat_tables(rows.tables())
        assert len(table) == rows.rows
        return rows._by_arrow is not None, (table.schema, repr(table.to_pydict()))

    return read


@pytest.mark.parametrize("line", FITTING + STRAYING + BY_VERSION)
def test_both_readers_give_one_table(read, monkeypatch, line):
    by_arrow, table = read(line)
    if line not in BY_VERSION:
        assert by_arrow == (line in FITTING)
    monkeypatch.setattr(JsonTable, "_read_by_arrow", lambda *_: False)
    assert read(line) == (False, table)


@pytest.mark.parametrize("end", [FIRST, b""])
@pytest.mark.parametrize("line", BROKEN)
def test_a_late_fault_is_refused(read, line, end):
    with pytest.raises(rf.InputError):
        read(line, end)
