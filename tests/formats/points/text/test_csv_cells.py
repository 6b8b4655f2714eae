"""The kernels that cut CSV, against Python's reader."""

import csv
import io
import random

import numpy as np
import pytest

from ringfence.errors import InputError
from ringfence.formats.csv.records import Dialect, parse_block, whole_records, without_padding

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
        tables = [parse_block(block, names, dialect)[0] for block in blocks]
    except InputError as error:
        return str(error)
    for table in tables:
        table.validate(full=True)
    return [row for table in tables for row in table.to_pylist()]


@pytest.mark.parametrize("delimiter", ",;\t ")
def test_blocks_give_what_pythons_reader_gives(delimiter):
    rng, dialect, compared = random.Random(1), Dialect(delimiter), 0

    def filled(rows):
        return [row for row in rows if "".join(row).strip(f'{delimiter}" \t')]

    for width in rng.choices([1, 2, 4], k=400):
        text = random_text(rng, width, delimiter)
        found = cells(text, width, dialect)
        lines = io.StringIO(without_padding(text, dialect), newline="")
        try:
            rows = filled(csv.reader(lines, delimiter=delimiter, strict=True))
        except csv.Error:
            assert isinstance(found, str) or delimiter == "\t", text  # There quotes may be bare.
            continue
        if any("".join(row[width:]).strip(" ") for row in rows):
            assert isinstance(found, str) or (delimiter == "\t" and '"' in text), text
        elif isinstance(found, str):
            assert "cut off" in found or (delimiter == "\t" and "quotes enclose" in found), text
        else:
            evened = filled((row + [""] * width)[:width] for row in rows)
            assert filled(list(row.values()) for row in found) == evened, text
            compared += 1
    assert compared > 250


def test_a_long_block_keeps_every_cell():
    rows = np.random.default_rng(0).integers(0, 10 ** np.array([1, 9, 18]), (9000, 3)).astype(str)
    found = cells("".join(",".join(row) + "\n" for row in rows), 3, Dialect(","))
    assert [list(row.values()) for row in found] == rows.tolist()
