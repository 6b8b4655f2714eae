import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ringfence.cells.group_labels import number_labels

FORMS = {
    "list": list,
    "unicode": np.array,
    "strided": lambda texts: np.array(texts).repeat(2)[::2],
    "objects": lambda texts: np.array(texts, object),
    "separate objects": lambda texts: np.array(texts).astype(object),
    "arrow": pa.array,
    "chunks": lambda texts: pa.chunked_array([texts[:3], texts[3:]]),
    "pandas": pd.Series,
    "categories": lambda texts: pd.Series(texts, dtype="category"),
    "polars": pl.Series,
    "polars categories": lambda texts: pl.Series(texts, dtype=pl.Categorical),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("size", "distinct"), [(9, 4), (6000, 300)])
def test_text_is_numbered_by_first_appearance(form, size, distinct):
    names = ["", *(f"é{number}" for number in range(distinct))]
    texts = [names[at] for at in np.random.default_rng(1).integers(0, distinct, size)]
    labels, numbers = number_labels(FORMS[form](texts), size)
    assert labels.tolist() == list(dict.fromkeys(texts))
    assert labels[numbers].tolist() == texts


def test_more_labels_than_the_first_table_holds():
    labels, numbers = number_labels(np.arange(70_000).astype("S5"), 70_000)
    assert (labels[-1], numbers.tolist()) == (b"69999", list(range(70_000)))
