import pickle

import numpy as np
import pyarrow as pa
import pytest

from ringfence.formats.spool import Spool

WHOLE = pa.table({"n": np.arange(1000), "text": pa.array(["a", "b"] * 500).dictionary_encode()})
ITEMS = [WHOLE[:0], WHOLE[3:10], {"key": [1, None]}, WHOLE, ("last", 2.5)]


@pytest.mark.parametrize("memory", [0, 30_000, 2**30])
def test_items_come_back_in_order_wherever_they_wait(memory):
    spool = Spool(ITEMS[:-1], memory=memory)
    assert list(spool) == ITEMS[:-1]
    spool.append(ITEMS[-1])
    assert len(spool) == len(ITEMS)
    assert list(zip(spool, spool, strict=True)) == list(zip(ITEMS, ITEMS, strict=True))
    assert list(pickle.loads(pickle.dumps(spool))) == ITEMS
    mapped = spool.mapped()
    del spool
    assert mapped == ITEMS
