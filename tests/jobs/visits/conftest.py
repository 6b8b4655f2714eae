import pytest

from ringfence.jobs import stream
from ringfence.jobs.visits import fix_log


@pytest.fixture(params=["whole", "in small batches on disk"])
def batches(request, monkeypatch):
    if request.param != "whole":
        for module in stream, fix_log:
            monkeypatch.setattr(module, "BATCH_ROWS", 5)
        monkeypatch.setattr(fix_log, "_IN_MEMORY", 300)
