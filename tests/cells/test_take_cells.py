import numpy as np
import pyarrow as pa
import pytest

from ringfence.cells.take_cells import as_indices, take_cells

TEXTS = ["", "a", "서울특별시", "sixteen letters.", "seventeen letters", "x" * 100]
COLUMNS = {
    "string": pa.array(TEXTS),
    "large, with nulls": pa.array([None, *TEXTS, None], pa.large_string()),
    "sliced": pa.array([*TEXTS, None, "z"])[3:],
    "only empty": pa.array(["", None]),
    "chunked": pa.chunked_array([TEXTS[:2], TEXTS[2:]]),
    "int16": pa.array([-1, None, 7], pa.int16()),
    "uint64": pa.array([0, 2**64 - 1], pa.uint64())[1:],
    "float32": pa.array([None, 0.5, float("inf")], pa.float32()),
    "float16": pa.array([None, np.float16(0.5)], pa.float16()),
    "bool": pa.array([True, None, False]),
    "no zones": pa.array([], pa.string()),
}


@pytest.mark.parametrize("rows", [0, 9, 1003])
@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_cells_are_those_that_arrow_takes(column, rows):
    keys = np.random.default_rng(0).integers(-1, len(column), rows)
    taken = take_cells(column, as_indices(keys))
    taken.validate(full=True)
    assert taken.type == column.type
    assert taken.to_pylist() == column.take(pa.array(keys, mask=keys < 0)).to_pylist()


@pytest.mark.parametrize("name", ["string", "large, with nulls", "chunked", "no zones"])
def test_views_can_be_taken(name):
    column = COLUMNS[name][1:]
    keys = np.random.default_rng(0).integers(-1, len(column), 99)
    taken = take_cells(COLUMNS[name].cast(pa.string_view())[1:], as_indices(keys))
    taken.validate(full=True)
    assert taken.to_pylist() == column.take(pa.array(keys, mask=keys < 0)).to_pylist()
