import csv
import io
import random

import numpy as np
import pyarrow as pa
import pytest

from ringfence.formats.csv.writer import CsvWriter, TsvWriter
from ringfence.formats.result import ResultSchema, Rows


@pytest.mark.parametrize("kind", [CsvWriter, TsvWriter])
def test_cells_are_quoted_as_the_csv_module_quotes_them(kind):
    rng, pieces = random.Random(0), ["a", "é", "x" * 63, " ", '"', ",", "\t", "\n", "\r\n"]
    rows = [["".join(rng.choices(pieces, k=rng.randrange(4))) for _ in "ab"] for _ in range(2000)]
    own = pa.table(list(zip(*rows, strict=True)), names=["a", "b"])
    writer = kind(ResultSchema(own.schema, pa.table({"zone": ['z,"\t']}), pa.schema([])))
    keys = np.arange(len(rows)) % 2 - 1
    expected = io.StringIO()
    csv.writer(expected, delimiter=kind.delimiter, lineterminator="\n").writerows(
        [*row, "" if key else 'z,"\t'] for row, key in zip(rows, keys, strict=True)
    )
    assert (
        writer.encode(Rows(own.columns, keys, []))[0].to_pybytes().decode() == expected.getvalue()
    )
