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
    for given in texts, [text for text in texts[: size // 3] for _ in range(3)]:
        labels, (_, numbers) = number_labels(FORMS[form](given), size)
        assert labels.tolist() == list(dict.fromkeys(given))
        assert labels[numbers].tolist() == given


def test_more_labels_than_the_first_table_holds():
    labels, (_, numbers) = number_labels(np.arange(70_000).astype("S5"), 70_000)
    assert (labels[-1], numbers.tolist()) == (b"69999", list(range(70_000)))


def test_equal_objects_are_one_label_whether_or_not_they_are_shared():
    nan, name = float("nan"), "".join(["o", "wl"])
    given = [name, nan, 1, "owl", name, float("nan"), 1.0, "1", nan]
    labels, (firsts, numbers) = number_labels(given, len(given))
    assert (firsts.tolist(), numbers.tolist()) == ([0, 1, 2, 7], [0, 1, 2, 0, 0, 1, 2, 3, 1])
    assert all(label is given[first] for label, first in zip(labels, firsts, strict=True))
