"""The kernels that cut plain CSV, against Arrow's reader."""

import csv
import io
import random

import numpy as np
import pytest

from ringfence.errors import InputError
from ringfence.formats.csv import records as csv_blocks
from ringfence.formats.csv import records as csv_cells
from ringfence.formats.csv.records import Dialect, whole_records

PIECES = ["a", "1.5", "é", "x" * 70, " ", '"', ",", ";", "\t", "\n", "\r\n", "\ufeff"]


def random_text(rng, width, delimiter):
    """Well-formed rows, in half of the cases with a character put in or taken out."""
    out, pieces = io.StringIO(), PIECES[: rng.choice([4, 6, 12])]
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    end = rng.choice(["\n", "\r\n", "\r", "\n\n"])
    writer = csv.writer(out, delimiter=delimiter, quoting=quoting, lineterminator=end)
    for _ in range(rng.randrange(1, 12)):
        writer.writerow("".join(rng.choices(pieces, k=rng.randrange(4))) for _ in range(width))
    text = out.getvalue()
    at = rng.randrange(len(text))
    return rng.choice(
        [text, text, text[:at] + text[at + 1 :], text[:at] + rng.choice(PIECES) + text[at:]]
    )


def cells(text, width, dialect):
    names = list("abcd"[:width])
    try:
        blocks = whole_records([text.encode()], dialect, 1, width, [])
        tables = [csv_cells.parse_block(block, names, dialect)[0] for block in blocks]
    except InputError as error:
        return str(error)
    for table in tables:
        table.validate(full=True)
    return [row for table in tables for row in table.to_pylist()]


@pytest.mark.parametrize("delimiter", ",;\t ")
def test_plain_blocks_give_what_the_general_reader_gives(delimiter, monkeypatch):
    rng, dialect = random.Random(1), Dialect(delimiter)
    cases = [(random_text(rng, w, delimiter), w) for w in rng.choices([1, 2, 4], k=400)]
    general, read = [], csv_cells._read
    monkeypatch.setattr(csv_cells, "_read", lambda *given: general.append(1) or read(*given))
    fast = [cells(text, width, dialect) for text, width in cases]
    assert len(general) < 0.8 * len(cases)
    monkeypatch.setattr(csv_blocks, "_is_regular", lambda *_: False)
    for (text, width), found in zip(cases, fast, strict=True):
        assert found == cells(text, width, dialect), text


def test_a_long_block_keeps_every_cell():
    rows = np.random.default_rng(0).integers(0, 10 ** np.array([1, 9, 18]), (9000, 3)).astype(str)
    found = cells("".join(",".join(row) + "\n" for row in rows), 3, Dialect(","))
    assert [list(row.values()) for row in found] == rows.tolist()
