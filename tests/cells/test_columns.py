import pyarrow as pa
import pytest

from ringfence.cells.columns import flat_cells
from ringfence.cells.frames import as_frame
from ringfence.errors import InputError

CELLS = ["a", None, "longer than a view holds", "a"]
VIEWS = pa.array(CELLS, pa.string_view())
WRAPPED = pa.opaque(pa.string_view(), "name", "vendor").wrap_array(VIEWS)


@pytest.mark.parametrize(
    "cells",
    [
        pa.array(CELLS),
        VIEWS,
        WRAPPED,
        VIEWS.dictionary_encode(),
        pa.DictionaryArray.from_arrays([0, 1, 2, 3], WRAPPED),
    ],
)
def test_every_storage_of_text_is_flattened_alike(cells):
    for column in cells, pa.chunked_array([cells[:1], cells[:0], cells[1:]]):
        assert flat_cells(column) == pa.array(CELLS, pa.large_string())
        assert flat_cells(column, pa.binary()) == pa.array(CELLS, pa.binary())
    assert flat_cells(pa.chunked_array([], cells.type)) == pa.array([], pa.large_string())


def test_a_dict_with_columns_of_different_lengths_is_refused():
    with pytest.raises(InputError, match="'y' has 1 values, and 'x' has 2"):
        as_frame({"x": [1, 2], "y": [1]}).to_arrow()
