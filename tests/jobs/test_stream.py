import threading
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pytest

from ringfence.coordinates.resolve import Batch, PointSchema
from ringfence.errors import InputError
from ringfence.formats.source import LazyBatch, Source
from ringfence.jobs import stream
from ringfence.jobs.stream import BATCH_ROWS, Preview


def counting_source(batches, *, bad=None):
    """Rows that count from 0 in batches of 100, and an event for each batch's loading."""
    events = [threading.Event() for _ in range(batches)]

    def load(number):
        events[number].set()
        if number == bad:
            raise InputError("damaged")
        x = np.arange(100.0) + 100 * number
        return Batch(pa.table({"x": x}), x, -x)

    def pieces(rows, keep):
        return (LazyBatch(partial(load, number)) for number in range(batches))

    return Source(PointSchema(pa.schema([])), pieces, rows=10 * BATCH_ROWS), events


@pytest.mark.parametrize("rows", [30, BATCH_ROWS])
def test_early_reading_is_bounded_and_keeps_every_row_in_order(monkeypatch, rows):
    monkeypatch.setattr(stream, "_PREVIEW_BYTES", 5000)
    source, loaded = counting_source(9)
    preview = Preview(source, None)
    with preview.reading_ahead():
        assert loaded[2].wait(10)
        assert not loaded[3].wait(0.05)
        batches = [piece.load() for piece in preview.source().pieces(rows, None)]
    assert max(len(batch.x) for batch in batches) <= rows
    assert [x for batch in batches for x in batch.table["x"].to_pylist()] == list(range(900))
    assert np.concatenate([-batch.y for batch in batches]).tolist() == list(range(900))


def test_a_fault_that_is_met_early_comes_after_the_rows_before_it():
    source, loaded = counting_source(9, bad=1)
    preview = Preview(source, None)
    with preview.reading_ahead():
        assert loaded[1].wait(10)
        pieces = preview.source().pieces(BATCH_ROWS, None)
        assert next(pieces).load().x[0] == 0
        with pytest.raises(InputError, match="damaged"):
            next(pieces)


def test_a_preview_reads_only_what_is_asked_for_and_gives_it_again():
    source, loaded = counting_source(4)
    preview = Preview(source, None)
    for _ in range(2):
        assert [batch.x[0] for batch in islice(preview.batches(), 2)] == [0, 100]
    assert not loaded[2].is_set()
    pieces = preview.source().pieces(BATCH_ROWS, None)
    assert [piece.load().x[0] for piece in pieces] == [0, 100, 200, 300]
